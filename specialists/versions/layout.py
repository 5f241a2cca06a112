"""The differences that layout accounts for.

Once the lines are wrapped anew, a footer or a clause's number may stand in the middle of one, and a line may end in the
middle of a word. So what one version sets aside, the other may show as words.
"""

from .alignment import Gap
from .wording import Wording

_CONTEXT = 30  # tokens. Where words repeat, a difference can be found a little to either side of where it is.
_MOST_PIECES = 4  # that chance matches cut one difference into


def without_layout(a: Wording, b: Wording, gaps: list[Gap]) -> list[Gap]:
    """Those of a passage's differences that are not of layout."""
    if len(gaps) > _MOST_PIECES and _is_layout(a, b, gaps[0], gaps[-1]):
        return []
    real, n = [], 0
    while n < len(gaps):
        near = [gap for gap in gaps[n : n + _MOST_PIECES] if gap.i0 - gaps[n].i1 <= _CONTEXT]
        excused = next((size for size, last in enumerate(near, 1) if _is_layout(a, b, gaps[n], last)), 0)
        real += [gaps[n]] * (not excused)
        n += excused or 1
    return real


def _is_layout(a: Wording, b: Wording, first: Gap, last: Gap) -> bool:
    i0, i1, j0, j1 = first.i0, last.i1, first.j0, last.j1
    while min(i0, j0) > 0 and first.i0 - i0 < _CONTEXT and a.keys[i0 - 1] == b.keys[j0 - 1]:
        i0, j0 = i0 - 1, j0 - 1
    while i1 < len(a.keys) and j1 < len(b.keys) and i1 - last.i1 < _CONTEXT and a.keys[i1] == b.keys[j1]:
        i1, j1 = i1 + 1, j1 + 1
    if not (a.has_layout(i0, i1) or b.has_layout(j0, j1)):
        return False
    (old, old_skips), (new, new_skips) = a.spelling(i0, i1), b.spelling(j0, j1)
    pending, seen = [(0, 0)], set()
    while pending:
        x, y = at = pending.pop()
        if at == (len(old), len(new)):
            return True
        if at not in seen:
            seen.add(at)
            pending += [(end, y) for end in old_skips.get(x, ())] + [(x, end) for end in new_skips.get(y, ())]
            if old[x : x + 1] == new[y : y + 1] != "":
                pending.append((x + 1, y + 1))
    return False
