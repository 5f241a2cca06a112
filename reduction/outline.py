"""What a part of a text needs above it to be understood alone."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.places import united
from .characters import DIGIT, Ints
from .lines import ROW, TURN
from .sentences import Span, last_break
from .shapes import CLAUSE, MEASURE
from .units import SAME_LINE, SPEAKER, Units, find_units

_ROOM = 450  # for one lead-in, in characters with an ideograph as four: about 150 tokens of a table's header
_OPENING = 90  # characters of a clause
_MEASURE = 120  # characters of a line that says what a table counts in
_LOOK_AHEAD = 2000  # characters of the last part that show what it begins with
_NEAR = 6000  # characters; a line that only looks like a heading is not trusted farther
_SECTIONS = ("#", "part", "article", "chinese", "number")  # the styles of number that have a rank, highest first
_CLAUSE_OPENINGS = [ord(first) for first in "#(（§PSACIN第一二三四五六七八九十"]
_DATE_FIELDS = ("Date:", "Sent:", "日期", "时间")
_DATE = re.compile(
    r"\b(?:19|20)\d\d(?:[-/.年]\d\d?[-/.月]\d)|\d\d?(?:[-/.]\d\d?[-/.]|,? (?:[A-Z]\w{2,8} )?)(?:19|20)\d\d\b"
)


def lead_ins(text: str, parts: Sequence[Span]) -> list[list[Span]]:
    """For each part, the earlier spans that it stands under: headings, clauses, a date, a speaker, a table's head."""
    reach = max((start for start, _ in parts), default=0)
    if not text[:reach].strip():
        return [[] for _ in parts]
    units = find_units(text[: reach + _LOOK_AHEAD])
    firsts = np.minimum(units.ends.searchsorted([start for start, _ in parts], "right"), len(units) - 1).tolist()
    outlines = dict(_outlines(units, sorted(set(firsts))))
    dates = _dates(units)
    rows = (units.tables >= 0).nonzero()[0]
    found = []
    for (start, end), unit in zip(parts, firsts, strict=True):
        # The part's first table may open further down, under a title that the part before has.
        table = next(
            (units.tables.item(row) for row in rows[rows.searchsorted(unit) :][:1] if units.starts[row] < end), -1
        )
        spans = [_measure(units, line) for line in (units.measures(table) if table >= 0 else []) if line < unit]
        room = _ROOM - sum(last - first for first, last in spans)
        for line, longest in dict(_needs(units, unit, table, outlines[unit], dates)).items():
            first, last = units.starts.item(line), units.ends.item(line)
            if (first, last) in spans:
                continue
            width = units.sizes.item(line) / (last - first)
            if last - first > (most := int(min(longest, room) / width)):
                last = first + len(text[first : last_break(text, first, first + most)].rstrip())
            if first < last <= start and room >= 15:
                spans.append((first, last))
                room -= int(width * (last - first)) + 4
        found.append(united(spans))
    return found


def _measure(units: Units, line: int) -> Span:
    """A short line whole, or the stretch of a long one that names the measure, which is often its end."""
    text, first, last = units.chars.text, units.starts.item(line), units.ends.item(line)
    if last - first > _MEASURE and (stated := MEASURE.search(text, first, last)):
        first = max(first, text.find(" ", max(stated.start() - 20, 0), stated.start()) + 1, stated.start() - 20)
    return first, last if last - first <= _MEASURE else last_break(text, first, first + _MEASURE)


def _needs(units: Units, unit: int, table: int, outline: list[int], dates: Ints) -> Iterator[tuple[int, int]]:
    """The units that one depends on, the most needed first, each with the most characters worth showing."""
    if table >= 0:
        yield from ((line, _ROOM) for line in units.table_head(table))
    above = [
        units.speakers.item(unit),
        units.citations.item(unit),
        *dates[: dates.searchsorted(unit, "right")][-1:].tolist(),
    ]
    heading = units.headings.item(unit)
    if heading > max(outline, default=-1) and units.starts[unit] - units.starts[heading] < _NEAR:
        above.append(heading)
    yield from ((line, _OPENING) for line in (*above, *reversed(outline)) if line >= 0)


def _outlines(units: Units, wanted: list[int]) -> Iterator[tuple[int, list[int]]]:
    """The sections and clauses that are open at each wanted unit. A style of number that comes back closes its own."""
    chars, opening = units.chars, units.chars.codes[units.starts]
    likely = (np.isin(opening, _CLAUSE_OPENINGS) | (chars.kinds[units.starts] == DIGIT)) & (units.roles != ROW)
    numbered = likely.nonzero()[0].tolist()[::-1]
    levels: list[tuple[str, int]] = []
    for unit in wanted:
        while numbered and numbered[-1] <= unit:
            line = numbered.pop()
            if clause := CLAUSE.match(units.text(line)):
                style = _style(clause, units.text(levels[-1][1]) if levels else "")
                closed = (depth for depth, (other, _) in enumerate(levels) if _closes(style, other))
                levels[next(closed, len(levels)) :] = [(style, line)]
        # An item such as "(2)" has no end mark, and may be a footnote. It is over once a heading follows, or much text.
        last = levels[-1][1] if levels else unit
        over = units.headings[unit] > last or units.starts[unit] - units.starts[last] > _NEAR // 2
        yield unit, [line for style, line in levels if not over or style.startswith(_SECTIONS)]


def _style(clause: re.Match[str], previous: str) -> str:
    if clause["hashes"]:
        return clause["hashes"]
    if clause["number"]:
        return "number" + "." * clause["number"].count(".")
    # "(i)" after "(h)" is a letter, and "(v)" after "(iv)" is not.
    if previous.startswith(("(h)", "(iv)", "(ix)")) and clause[0][1:3] in ("i)", "v)", "x)"):
        return "letter" if previous[1] == "h" else "roman"
    return clause.lastgroup or ""


def _closes(style: str, other: str) -> bool:
    """Whether a new section in `style` ends an open one in the `other`."""
    rank, other_rank = (
        next((n for n, name in enumerate(_SECTIONS) if s.startswith(name)), len(_SECTIONS)) for s in (style, other)
    )
    return rank < other_rank or other.startswith(style)


def _dates(units: Units) -> Ints:
    """The short lines that date the turns or messages under them. A turn that only mentions a date is not one."""
    spoken = (units.roles == SPEAKER) | (units.roles == TURN)
    short = (units.sizes < 60) & (units.breaks != SAME_LINE) & (units.roles != ROW) & (spoken.mean() > 0.05)
    lines = [line for line in short.nonzero()[0].tolist() if _DATE.search(units.text(line))]
    return np.array([line for line in lines if not spoken[line] or units.text(line).startswith(_DATE_FIELDS)], np.intp)
