"""Which column each cell of a page's table stands in."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..table import has_figures, row_line

_FIGURE = re.compile(r"[^A-Za-z\u3000-\u9fff]*")
_MOST_COLUMNS = 60


class Cell(NamedTuple):
    left: float
    right: float
    text: str


def grid(rows: Sequence[Sequence[Cell]]) -> str:
    """The rows as a table. "" if their cells do not stand in columns."""
    rows = [_whole_figures(row) for row in rows]
    width = max(map(len, rows))
    if not 1 < width <= _MOST_COLUMNS or sum(len(row) > 1 for row in rows) < max(2, len(rows) * 0.4):
        return ""
    fullest = zip(*(row for row in rows if len(row) == width), strict=True)
    columns = [Cell(min(cell.left for cell in cells), max(cell.right for cell in cells), "") for cells in fullest]
    if any(one.right > other.left for one, other in pairwise(columns)):  # The gaps do not line up.
        return ""
    ends = [row[-1] for row in rows if len(row) > 1]
    if all(end.text[0].islower() and end.right > columns[-1].right - 2 for end in ends):  # justified prose
        return ""
    placed = [_placed(row, columns) for row in rows]
    # A title that spans columns stays a plain line. Further down, such a row shows that the columns are wrong.
    start = max((index + 1 for index, row in enumerate(placed) if not row), default=0)
    # Two rows of words alone are a header that a gap parts from its table.
    if start > min(4, len(rows) - 2) or (len(rows) - start == 2 and not has_amounts(placed[-1])):
        return ""
    body = [*range(start, len(rows))]
    if has_amounts(placed[start]):  # The header is then above a line that spans columns, such as "(In millions)".
        body[:0] = [index for index in range(start) if all(placed[index][1:] or [""])][-1:]
    titles = [" ".join(cell.text for cell in row) for index, row in enumerate(rows[:start]) if index != body[0]]
    return "\n".join([*titles, *(row_line(placed[index]) for index in body)])


def _whole_figures(row: Sequence[Cell]) -> list[Cell]:
    """Reports set a currency sign at the left of its column, and a bracket or a percent sign past its right."""
    cells: list[Cell] = []
    for cell in row:
        if cells and (cells[-1].text in ("$", "€", "£", "¥", "(", "•") or cell.text in ("%", ")", ")%")):
            cells[-1] = Cell(cells[-1].left, cell.right, f"{cells[-1].text} {cell.text}")
        elif cells and cells[-1].text.endswith((" $", " €", " £", " ¥")):
            before = cells[-1]
            cells[-1:] = before._replace(text=before.text[:-2]), cell._replace(text=f"{before.text[-1]} {cell.text}")
        else:
            cells.append(cell)
    return cells


def _placed(row: list[Cell], columns: list[Cell]) -> list[str]:
    """A row's text by column, or nothing if two cells fall in one column or one spans two."""
    if len(row) == len(columns):
        return [cell.text for cell in row]
    texts = [""] * len(columns)
    for cell in row:
        is_figure = _FIGURE.fullmatch(cell.text)
        under = [n for n, column in enumerate(columns) if column.left < cell.right and cell.left < column.right]
        # Figures are set to the right of their column, and words to its left.
        before = sum(column.right <= cell.left for column in columns)
        index = under[-1 if is_figure else 0] if under else min(max(before - bool(is_figure), 0), len(columns) - 1)
        if texts[index] or (len(under) > 1 and under[0]):
            return []
        texts[index] = cell.text
    return texts


def has_amounts(row: list[str]) -> bool:
    return has_figures(cell.replace(" ", "") for cell in row[1:])
