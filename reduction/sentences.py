"""The sentences, rows and headings of a stretch of text. Unlike `units`, it costs little on a short one."""

import re
from collections.abc import Iterator

from .shapes import CLAUSE, OPENER, SENTENCE_END

Span = tuple[int, int]

_SCRAP = 25  # bytes, so that an ideograph counts as three letters
_LONGEST = 700  # characters
_UNWRAPPED = 250  # no margin is this wide, so a longer line ended by choice
_FIGURES = re.compile(r"[\d)%—–]\s+[$€£(−-]*\s*[\d—–][\d,.]*\s?\)?\s?%?\)?$")
_ITEM_ENDS = (";", "；", "; and", "; or")
_BREAKS = (("; ", "；", ";\n"), (". ", "。", ": ", " | "), (", ", "，", ",\n"), ("\n",), (" ", ","))
_INK = re.compile(r"\S")


def passages(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    """The spans that can be cited: each sentence, row, heading or list item, with scraps joined and long ones cut."""
    found: list[Span] = []
    scrap = False
    for first, last in sentences(text, start, len(text) if end is None else end):
        while last - first > _LONGEST:
            cut = last_break(text, first, min(first + _LONGEST, last - _SCRAP))
            found.append((first, first + len(text[first:cut].rstrip())))
            first, scrap = next(_INK.finditer(text, cut)).start(), False
        # A scrap that opens a line introduces what follows. Any other belongs to what it follows.
        joins = scrap or (found and _is_scrap(text, first, last) and text.find("\n", found[-1][1], first) < 0)
        if joins and _may_join(text, found[-1], (first, last)):
            first = found.pop()[0]
        found.append((first, last))
        scrap = _is_scrap(text, first, last)
    if scrap and len(found) > 1 and _may_join(text, *found[-2:]):
        found[-2:] = [(found[-2][0], found[-1][1])]
    return found


def sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Each sentence, row, heading or list item of the range, whatever its length, without the white space around it."""
    for first, last, is_row in _blocks(text, start, end):
        if not is_row:
            for stop in SENTENCE_END.finditer(text, first, last):
                if ink := _INK.search(text, stop.end(), last):
                    yield first, stop.end()
                    first = ink.start()
        yield first, last


def last_break(text: str, start: int, limit: int) -> int:
    """Where to cut a sentence that runs past `limit`: after a clause if possible, else between words."""
    for marks in _BREAKS:
        ends = [at + len(mark) for mark in marks if (at := text.rfind(mark, (start + limit + 1) // 2, limit)) >= 0]
        if ends:
            return max(ends)
    return limit


def _may_join(text: str, above: Span, below: Span) -> bool:
    """Not when that is too long, or would put one speaker's words under another's name."""
    opener = text.find("\n", above[1], below[0]) >= 0 and OPENER.match(f"\n{text[slice(*below)]}\n")
    return below[1] - above[0] <= _LONGEST and not (opener and opener.lastgroup == "turn")


def _is_scrap(text: str, start: int, end: int) -> bool:
    return end - start < _SCRAP and _width(text[start:end], 2) < _SCRAP


def _width(line: str, extra: int = 1) -> int:
    """The length, with `extra` more for each wide character."""
    return len(line) if line.isascii() else len(line) + extra * (len(line.encode(errors="replace")) - len(line)) // 2


def _blocks(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """The lines, with the hard-wrapped ones joined, and whether each is a row."""
    window = f"\n{text[start:end]}\n"
    lines = window.splitlines(keepends=True)[1:]
    margin = min(max(0.7 * max(map(len, lines)), 30), 64)
    at, first, last, above, kind = start, -1, -1, "", ""
    for raw in lines:
        if line := raw.strip():
            opener = OPENER.match(window, at - start)
            opens = (opener and opener.lastgroup) or ""
            if not (
                above and kind not in ("row", "heading", "citation", "mark") and _runs_on(above, line, opens, margin)
            ):
                if first >= 0:
                    yield first, last, kind == "row"
                first, kind = (
                    at + raw.index(line[0]),
                    "" if opens == "row" and "。" in line and line[0] != "|" else opens,
                )
            last = at + len(raw.rstrip())
        above = line
        at += len(raw)
    if first >= 0:
        yield first, last, kind == "row"


def _runs_on(above: str, line: str, opens: str, margin: float) -> bool:
    """Whether a line carries on the one above: that one ran to the margin, or stopped in mid-sentence."""
    if opens and not (opens == "turn" and line[0].islower() and " " in line.partition(":")[0] and len(above) >= margin):
        return False
    if line[0].islower() or above[-1] == ",":
        return len(above) > 20 or above[-1] == ","
    if above[-1] in ":：" or _FIGURES.search(above[-30:]) or _FIGURES.search(line[-30:]):
        return False
    if CLAUSE.match(line) and (line[0] != "(" or above.endswith(_ITEM_ENDS)):
        return False
    return margin <= _width(above) < _UNWRAPPED
