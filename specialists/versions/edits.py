"""Of the equally short ways to state a difference, the one that a reader would give."""

from .alignment import Gap
from .wording import Wording


def tidied(a: Wording, b: Wording, edits: list[Gap], stretch: Gap) -> list[Gap]:
    """Join edits that only a chance word or two holds apart, and let whole sentences come and go whole."""
    joined: list[Gap] = []
    for edit in edits:
        while joined and (between := edit.i0 - joined[-1].i1) <= 3:
            if between > min(_size(edit), _size(joined[-1])) or edit.j0 - joined[-1].j1 != between:
                break
            last = joined.pop()
            edit = Gap(last.i0, edit.i1, last.j0, edit.j1)
        joined.append(edit)
    for n, edit in enumerate(joined):
        if edit.i0 == edit.i1 or edit.j0 == edit.j1:
            earliest = joined[n - 1].i1 if n else stretch.i0
            latest = joined[n + 1].i0 if n + 1 < len(joined) else stretch.i1
            side = (b, edit.j0, edit.j1) if edit.i0 == edit.i1 else (a, edit.i0, edit.i1)
            shift = _shift(*side, room=range(earliest - edit.i0, latest - edit.i1 + 1))
            joined[n] = Gap(*(edge + shift for edge in edit))
    return [part for n, edit in enumerate(joined) for part in _split(a, b, edit, joined[n - 1].i1 if n else stretch.i0)]


def _shift(wording: Wording, first: int, last: int, room: range) -> int:
    """How far to slide words that only one version has, so that they begin where a sentence does."""
    keys, sentence = wording.keys, wording.sentence_of(first)
    for start in wording.bounds[sentence : sentence + 2]:
        low, high, size = min(start, first), max(start, first), last - first
        if start - first in room and keys[low:high] == keys[low + size : high + size]:
            return start - first
    return 0


def _size(edit: Gap) -> int:
    return max(edit.i1 - edit.i0, edit.j1 - edit.j0)


def _split(a: Wording, b: Wording, edit: Gap, earliest: int) -> list[Gap]:
    """Part a sentence that came or went from an edit in the next, when the two begin with the same words."""
    i0, i1, j0, j1 = edit
    for wording, first, last in ((a, i0, i1), (b, j0, j1)):
        if first < last and i0 < i1 and j0 < j1:
            start, following = (wording.bounds[wording.sentence_of(token)] for token in (first, last - 1))
            back, size = first - start, following - start
            is_same = wording.keys[start:first] == wording.keys[following : following + back]
            if size and back and is_same and back <= i0 - earliest and first + size < last:
                x, y = (size, 0) if wording is a else (0, size)
                return [Gap(i0 - back, i0 - back + x, j0 - back, j0 - back + y), Gap(i0 + x, i1, j0 + y, j1)]
    return [edit]
