"""Citations: a line `[label]` above the text that comes from that place."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

Places = Sequence[tuple[int, str]]

GAP = "…"
MARGINS = "header or footer"  # the place of a word processor's running text
NUMBERED = re.compile(r"\[#([1-9]\d{0,5})\] ")  # stands before a passage in a prompt
# A label may hold brackets, as in "scan[1].pdf". A JSON array of strings, objects or arrays is not one.
LABEL = r"""\[(?!["{\[])(?:[^\[\]\n]|\[[^\[\]\n]{0,40}\]){1,300}+\]"""


def label_line(label: str) -> str:
    """A label stays on one line, whatever a file or sheet is called."""
    return f"[{' '.join(label.split())}]\n"


def stretches(places: Places, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """The range cut wherever a place begins, each stretch with its label. Before the first place that is empty."""
    first = bisect_right(places, start, key=itemgetter(0))
    label = places[first - 1][1] if first else ""
    for offset, following in places[first : bisect_left(places, end, key=itemgetter(0))]:
        if offset > start:
            yield start, offset, label
        start, label = offset, following
    if end > start:
        yield start, end, label


def united(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same characters, as the fewest ranges, in order."""
    result: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def cite(text: str, places: Places, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, whole, with a line `[label]` wherever the place changes."""
    pieces: list[str] = []
    shown = ""
    for first, last, label in stretches(places, start, len(text) if end is None else min(end, len(text))):
        piece = text[first:last]
        if label and label != shown and piece.strip():
            pieces.append(("\n" if pieces and not pieces[-1].endswith("\n") else "") + label_line(label))
            shown = label
        pieces.append(piece)
    return "".join(pieces)
