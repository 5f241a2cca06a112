"""What pagination puts into a text: page numbers, and running headers and footers."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from ...core.places import MARGINS, Places, stretches

_LINE = re.compile(r"\S(?:[^\n\f]*\S)?")
_PARAGRAPH = re.compile(r".+(?:\n.+)*")
_MARGIN = re.compile(r".{0,120}[^\n.,;:。，；：]")
_PAGE = r"(?:page|p\.|seite)\s*\d+(?:\s*(?:of|/|von)\s*\d+)?|第\s*\d+\s*页(?:\W{0,3}共\s*\d+\s*页)?"
_PAGE_NUMBER = re.compile(rf"(?i)\W*(?:{_PAGE})\W*|[-–—]\s*\d+\s*[-–—]")
_WITH_PAGE_NUMBER = re.compile(rf"(?i)(?<![a-z])(?:{_PAGE})")
_BARE_NUMBER = re.compile(r"(?:[A-Z]-)?(\d{1,4})(?:\s*(?:of|/)\s*\d+)?")
_DIGITS = re.compile(r"\d{1,9}")
_SHORTEST_PAGE = 150  # characters
_LONGEST_HEADER = 250
_MOST_LINES = 4  # in a header or a footer


def page_starts(places: Places) -> list[int]:
    return [offset for offset, place in places if re.search(r"\bp\. \d+$", place)]


def marked_margins(text: str, places: Places) -> list[re.Match[str]]:
    """The lines of a word processor's headers and footers."""
    marked = [(start, end) for start, end, place in stretches(places, 0, len(text)) if place.endswith(MARGINS)]
    return [line for span in marked for line in _LINE.finditer(text, *span)]


def find_margins(text: str, places: Places, other: str, other_places: Places) -> list[tuple[int, int]]:
    """The headers and footers that stand only once: a word processor's, and those on a PDF's first page.

    The latter are not marked. They show by being the other version's, or by missing from a version without pages.
    """
    if marked := marked_margins(text, places):
        return [line.span() for line in marked]
    starts, theirs = page_starts(places), marked_margins(other, other_places)
    blocks = list(_PARAGRAPH.finditer(text, *starts[:2]))
    known = "|".join(map(re.escape, sorted({_bare(line[0]) for line in theirs}, key=len, reverse=True)))
    edges = [block for block in blocks[:2] + blocks[2:][-2:] if known and not re.sub(known, "", _bare(block[0]))]
    if len(starts) > 1 and not page_starts(other_places):
        words = " ".join(other[: theirs[0].start() if theirs else None].split())
        outer = [block for block in blocks[:1] + blocks[1:][-1:] if _MARGIN.fullmatch(block[0])]
        edges += [block for block in outer if " ".join(block[0].strip("# ").split()) not in words]
    return sorted({block.span() for block in edges})


def missing_from(other: str, lines: list[str]) -> list[str]:
    """The running lines that a text lacks, whatever their page numbers."""
    words = _bare(other) if lines else ""
    return [line for line in lines if _bare(line) not in words]


def _bare(text: str) -> str:
    return re.sub(r"[\s#|·•–—-]+", "", _WITH_PAGE_NUMBER.sub("", text))


def furniture(
    text: str, breaks: Sequence[int], margins: Sequence[tuple[int, int]]
) -> tuple[list[tuple[int, int]], list[str]]:
    """Where the page numbers and running lines stand, and the running lines' words. `breaks` are known page starts."""
    found = list(_LINE.finditer(text))
    lines, starts = [line[0] for line in found], [line.start() for line in found]
    numbers = {n for n, line in enumerate(lines) if len(line) < 40 and _PAGE_NUMBER.fullmatch(line)}
    numbers |= _counting(lines, starts)

    alike = defaultdict(list)
    for n, line in enumerate(lines):
        if len(line) <= _LONGEST_HEADER and n not in numbers and line[0] != "|":
            alike[_DIGITS.sub("0", line)].append(n)
    repeated = [group for group in alike.values() if len(group) > 1 and _is_running(group, lines, starts)]
    headers = [group for group in repeated if _marks_pages(group, lines)]

    # Lines that repeat are furniture when they stand at the edges of pages, and nowhere else.
    breaks = [*breaks, *(feed.start() for feed in re.finditer("\f", text))]
    edges = {n - side for offset in breaks for n in [bisect_left(starts, offset)] for side in (0, 1)}
    taken = numbers.union(*headers)
    pages = max(len(breaks), len(numbers), *map(len, headers))
    for ring in range(_MOST_LINES):
        near = edges | {0, len(lines) - 1} | {n + side for n in taken for side in (-1, 1)}
        more = [
            group
            for group in repeated
            if group[0] not in taken
            and pages
            and len(group) >= (pages / 3 if ring else min(pages / 3, 5))  # A chapter may have a header of its own.
            and sum(n in near for n in group) >= 0.7 * len(group)
        ]
        headers += more
        taken.update(*more)
    spans = sorted({*margins, *(found[n].span() for n in taken)})
    return spans, [text[start:end] for start, end in margins] + [lines[group[0]] for group in headers]


def _counting(lines: list[str], starts: list[int]) -> set[int]:
    """Lines that hold only a number, each one more than the last and a page further on."""
    pages: set[int] = set()
    seen: dict[int, list[int]] = defaultdict(list)
    for n, line in enumerate(lines):
        if len(line) < 14 and (found := _BARE_NUMBER.fullmatch(line)):
            number = int(found[1])
            for earlier in seen[number - 1][-2:]:  # A file that was printed again has two sets of numbers.
                is_far = earlier in pages or starts[n] - starts[earlier] >= _SHORTEST_PAGE
                pages |= {earlier, n} if is_far and number < 1900 and n - earlier > 1 else set()
            seen[number].append(n)
    return pages


def _is_running(group: list[int], lines: list[str], starts: list[int]) -> bool:
    """The lines are a page apart, and the same but for one number that counts up."""
    if sum(starts[b] - starts[a] < _SHORTEST_PAGE for a, b in pairwise(group)) > len(group) // 4:
        return False
    figures = zip(*(map(int, _DIGITS.findall(lines[n])) for n in group), strict=True)
    varying = [column for column in figures if len(set(column)) > 1]
    return not varying or (len(varying) == 1 and sum(b - a == 1 for a, b in pairwise(varying[0])) * 2 >= len(group))


def _marks_pages(group: list[int], lines: list[str]) -> bool:
    """A line that says which page it is on, or keeps falling in the middle of sentences that are not the same."""
    line = lines[group[0]]
    if _WITH_PAGE_NUMBER.search(line) and line != lines[group[1]] and line[-1] not in ".。":
        return True
    if len(group) < 3 or line[0].islower() or line[-1] in ".,;:。，；：":
        return False
    around = {(lines[n - 1], lines[n + 1]) for n in group if 0 < n < len(lines) - 1}
    cuts = {(a[-12:], b[:12]) for a, b in around if (a[-1].isalpha() or a[-1] == ",") and b[0].islower()}
    return min(len({a for a, _ in cuts}), len({b for _, b in cuts})) >= max(2, len(group) / 3)
