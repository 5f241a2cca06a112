"""Citations: a line `[label]` above the text that comes from that place."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter

Places = Sequence[tuple[int, str]]


def label_line(label: str) -> str:
    """A label stays on one line, whatever a file or sheet is called."""
    return f"[{' '.join(label.split())}]\n"


def cite(text: str, places: Places, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, whole, with a line `[label]` wherever the place changes."""
    end = len(text) if end is None else min(end, len(text))
    first = bisect_right(places, start, key=itemgetter(0))
    inside = places[first : bisect_left(places, end, key=itemgetter(0))]
    edges = [(start, places[first - 1][1] if first else ""), *inside]
    pieces: list[str] = []
    shown = ""
    for (at, label), until in zip(edges, [*(at for at, _ in inside), end], strict=True):
        piece = text[at:until]
        if label and label != shown and piece.strip():
            pieces.append(("\n" if pieces and not pieces[-1].endswith("\n") else "") + label_line(label))
            shown = label
        if piece:
            pieces.append(piece)
    return "".join(pieces)
