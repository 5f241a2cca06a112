"""From the positioned lines of a PDF to text: no running headers, whole rows, whole paragraphs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ..document import heading, paragraphs
from .columns import Cell, grid, has_amounts
from .words import HYPHEN, mend_words

_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:page|p\.|seite|第)?\s*\d+\s*页?(?:\s*(?:of|/|sur|von|[,，]?\s*共)\s*\d+\s*页?)?\W*"
)
_ITEM = re.compile(r"[•●▪◦■☐☒*–\uf000-\uf0ff-]|\(?(?:\d{1,2}|[a-z]|[ivx]+)[.)]\s|\d+(?:\.\d+)+\.?\s+[A-Z]")
_CHINESE = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
_WORD = re.compile(r"[^\W\d_]{2}|[\u4e00-\u9fff]")


class Line:
    """Positions are in points from the page's top left corner."""

    def __init__(self, cells: list[Cell], top: float, bottom: float) -> None:
        self.cells: list[Cell] = []
        self.top, self.bottom = top, bottom
        self.size = max(bottom - top, 1)  # the height of the type
        self.add(cells)

    def add(self, cells: list[Cell]) -> None:
        self.cells = sorted(self.cells + cells) if self.cells else cells
        self.text = " ".join(cell.text for cell in self.cells)
        self.left, self.right, self.has_cells = self.cells[0].left, self.cells[-1].right, len(self.cells) > 1


@dataclass
class Page:
    lines: list[Line]
    width: float
    height: float


def page_texts(pages: list[Page]) -> list[str]:
    sizes: Counter[int] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[round(line.size)] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    running = _running(pages, body_size)
    texts = [
        _text(_rows([line for line in page.lines if line not in running], page.width), body_size) for page in pages
    ]
    return mend_words(texts)


def _running(pages: list[Page], body_size: float) -> set[Line]:
    """The lines in the margins that repeat from page to page, unchanged but for the page's number.

    The first of each stays, unless it is only a page number, so no wording is lost.
    """
    repeats: dict[tuple[str, str, int | None], dict[int, Line]] = defaultdict(dict)
    for number, page in enumerate(pages, 1):
        for line in _margins(page):
            repeats[line.text, "", None][number] = line
            for digits in re.finditer(r"(?<!\d)\d{1,5}(?!\d)", line.text):
                before, after, lag = line.text[: digits.start()], line.text[digits.end() :], number - int(digits[0])
                is_small = line.size < body_size * 1.1
                if _PAGE_NUMBER.fullmatch(line.text) or (lag >= 0 and is_small and _may_be_folio(before, after)):
                    repeats[before, after, lag][number] = line
    running: set[Line] = set()
    for (_, _, page_lag), lines in repeats.items():
        numbers = list(lines)
        step = 2 if len({number % 2 for number in numbers}) == 1 else 1  # Left and right pages may differ.
        is_steady = len(numbers) >= 0.8 * ((numbers[-1] - numbers[0]) / step + 1)
        is_common = len(numbers) >= (3 if page_lag is not None else max(3, 0.3 * len(pages)))
        if is_steady and (is_common or len(numbers) == len(pages) == 2):
            first, *rest = lines.values()
            running.update(rest, [first] if page_lag is not None and _PAGE_NUMBER.fullmatch(first.text) else [])
    for page in pages:
        if running.issuperset(page.lines):  # With no body between them, these lines are the body.
            running.difference_update(line for line in page.lines if not _PAGE_NUMBER.fullmatch(line.text))
    return running


def _may_be_folio(before: str, after: str) -> bool:
    """Whether a number stands as a page's does. "Question 3" and "Lot 3 was sold." also count up with the pages."""
    if after.endswith((".", "。", "?")) or re.fullmatch(r"\w+\W*", before + after):
        return False
    return not before or not after or bool(re.search(r"(?i)(\bpage|第)\s*$", before))


def _margins(page: Page) -> Iterator[Line]:
    """The few lines at the top and the bottom that a gap sets off. A table's repeated header has no such gap."""
    lines = sorted(page.lines, key=lambda line: line.top)
    for edge in lines[:4], lines[:-5:-1]:
        for count, (outer, inner) in enumerate(pairwise(edge), 1):
            if page.height * 0.12 < outer.top and outer.bottom < page.height * 0.86:
                break
            if _gap(outer, inner) > outer.size * 0.8:
                if not _starts_rows(outer, inner, edge[count + 1 :]):
                    yield from (line for line in edge[:count] if len(line.text) < 300)
                break


def _gap(one: Line, other: Line) -> float:
    return max(one.top, other.top) - min(one.bottom, other.bottom)


def _starts_rows(outer: Line, inner: Line, further: list[Line]) -> bool:
    """In a table with roomy rows, the gap under the header is no wider than the next."""
    return bool(further) and abs(_gap(outer, inner) - _gap(inner, further[0])) < 2


def _rows(lines: list[Line], page_width: float) -> list[Line]:
    """Put the cells of a table that was drawn column by column back into their rows."""
    rows: list[Line] = []
    by_height: dict[int, Line] = {}

    def row_of(line: Line) -> Line | None:
        height = round(line.bottom)
        row = by_height.get(height) or by_height.get(height - 1) or by_height.get(height + 1)
        is_cell = line.right - line.left < page_width / 5
        return row if row and is_cell and len(row.cells) < 100 and row.right < line.left else None

    for line in lines:
        if row := row_of(line):
            row.add(line.cells)
        elif not (rows and _wraps(rows[-1], line)):
            rows.append(line)
            if not is_prose(line):  # Beside a column of prose stands another column, not its cells.
                by_height[round(line.bottom)] = line
    return rows


def _wraps(row: Line, line: Line) -> bool:
    """If the line is the rest of a long cell in the row above, join the two."""
    if line.has_cells or not -line.size / 2 < line.top - row.bottom < line.size * 0.4:
        return False
    for index, cell in enumerate(row.cells[1:], 1):
        if abs(cell.left - line.left) < line.size * 2 and 32 <= len(cell.text) < 3000 and cell.text[-1] not in ".。":
            row.cells[index] = cell._replace(text=cell.text + " " * (cell.text[-1] != HYPHEN) + line.text)
            row.bottom = line.bottom
            row.add([])
            return True
    return False


def is_prose(line: Line) -> bool:
    """Long, and without the wide spaces of a table's row."""
    letters = len(line.text) + (0 if line.text.isascii() else len(_CHINESE.findall(line.text)))
    return letters >= 32 and not line.has_cells and line.right - line.left < letters * line.size * 0.56


def _text(lines: list[Line], body_size: float) -> str:
    gaps = sorted(gap for above, line in pairwise(lines) if (gap := line.top - above.bottom) > -line.size / 2)
    leading = max(gaps[len(gaps) // 4], 0) if gaps else 0
    blocks: list[list[Line]] = []
    in_tables = set(_table_rows(lines))
    for line in lines:
        if line in in_tables or (blocks and _continues(blocks[-1][-1], line, leading, body_size)):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return paragraphs(_heading(block, below, body_size) or _block(block) for block, below in pairwise([*blocks, []]))


def _table_rows(lines: list[Line]) -> Iterator[Line]:
    """The lines that carry a table on past a gap or a subheading. A part of a table must not pass for the whole."""
    for above, below in pairwise(index for index, line in enumerate(lines) if line.has_cells):
        row, following, between = lines[above], lines[below], lines[above + 1 : below]
        is_near = len(between) <= 4 and 0 < following.top - row.top < row.size * (4 + 2 * len(between))
        lines_up = any(abs(cell.right - following.right) < row.size * 2 for cell in row.cells[1:])
        is_clear = all(line.right < following.cells[-1].left and line.text[-1] != "." for line in between)
        if is_near and lines_up and is_clear and has_amounts([cell.text for cell in following.cells]):
            yield from (*between, following)


def _continues(above: Line, line: Line, leading: float, body_size: float) -> bool:
    if above.text.endswith(HYPHEN):
        return True
    if _is_large(above, body_size) != _is_large(line, body_size):
        return False
    # Tables space their rows freely, and stay in one piece.
    room = 0.35 if is_prose(above) or is_prose(line) else 1.5
    return -line.size * 3 < line.top - above.bottom < min(leading, line.size * 1.5) + line.size * room


def _is_large(line: Line, body_size: float) -> bool:
    return line.size > body_size * 1.2


def _heading(lines: list[Line], below: list[Line], body_size: float) -> str:
    """The block as a heading, if it is one. A chart's figures and the lines of a notice may be in large type too."""
    text = " ".join(line.text for line in lines)
    if not _is_large(lines[0], body_size) or len(lines) > 2 or len(text) > 150 or not _WORD.search(text):
        return ""
    openings = [text, *(line.text for line in below[:1] if _is_large(line, body_size))]
    if is_prose(lines[0]) and (text[-1] in ",，。" or any(opening.partition(" ")[0].islower() for opening in openings)):
        return ""
    return heading(1 if lines[0].size > body_size * 1.6 else 2, text)


def _block(lines: list[Line]) -> str:
    rows = [index for index, line in enumerate(lines) if line.has_cells]
    if rows and (table := grid([line.cells for line in lines[rows[0] : rows[-1] + 1]])):
        return "\n".join(filter(None, [_run_on(lines[: rows[0]]), table, _run_on(lines[rows[-1] + 1 :])]))
    return _run_on(lines)


def _run_on(lines: list[Line]) -> str:
    if not lines:
        return ""
    edge = max(line.right for line in lines)
    return lines[0].text + "".join(_joint(above, line, edge) + line.text for above, line in pairwise(lines))


def _joint(above: Line, line: Line, edge: float) -> str:
    """What stands between two lines: a line break, unless a sentence ran on because the line was full."""
    last, first = above.text[-1], line.text[0]
    if last == HYPHEN:
        return ""
    if not is_prose(above) or line.has_cells or last in ".:!?。：！？" or _ITEM.match(line.text):
        return "\n"
    next_word = line.size * (1 if _CHINESE.match(first) else 0.55 * len(line.text.partition(" ")[0]))
    is_full = above.right + next_word + line.size > edge
    is_row = last.isdigit() or last in "%)"
    if not (is_full or first.islower()) or (is_row and (not first.islower() or line.text[-1] in "0123456789%)")):
        return "\n"
    return "" if _CHINESE.match(last) or _CHINESE.match(first) else " "
