"""Lining up two sequences, in time that grows with their length even when they repeat themselves."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_EXACT = 1_000_000  # the most pairs of items for which the longest common subsequence is worked out
_DEEPEST = 8


class Match(NamedTuple):
    """`a[i : i + size] == b[j : j + size]`"""

    i: int
    j: int
    size: int


class Gap(NamedTuple):
    """`a[i0:i1]` stands where `b[j0:j1]` does."""

    i0: int
    i1: int
    j0: int
    j1: int


def align(a: list[int], b: list[int], widths: Sequence[int]) -> list[Match]:
    """The stretches that are the same, in order.

    A run of items that occurs once on each side anchors the rest. `widths` are the lengths of run to try.
    """
    matches: list[Match] = []

    def add(i: int, j: int, size: int) -> None:
        if matches and (last := matches[-1]).i + last.size == i and last.j + last.size == j:
            matches[-1] = Match(last.i, last.j, last.size + size)
        elif size:
            matches.append(Match(i, j, size))

    def visit(a: list[int], b: list[int], i: int, j: int, depth: int) -> None:
        head = _common(a, b, 0, 0)
        tail = _common(a[head:][::-1], b[head:][::-1], 0, 0)
        add(i, j, head)
        a, b, i, j = a[head : len(a) - tail], b[head : len(b) - tail], i + head, j + head
        if a and b:
            anchors = next(filter(None, (_anchors(a, b, width) for width in widths if depth < _DEEPEST)), [])
            found = anchors or (_longest_common(a, b) if len(a) * len(b) <= _EXACT else list(_nearest(a, b, widths[0])))
            x = y = 0
            for match in [*found, Match(len(a), len(b), 0)] if found else []:
                if match.i > x and match.j > y:
                    visit(a[x : match.i], b[y : match.j], i + x, j + y, depth + 1)
                add(i + match.i, j + match.j, match.size)
                x, y = match.i + match.size, match.j + match.size
        add(i + len(a), j + len(b), tail)

    visit(a, b, 0, 0, 0)
    return matches


def gaps(matches: list[Match], length_a: int, length_b: int) -> Iterator[Gap]:
    i = j = 0
    for match in [*matches, Match(length_a, length_b, 0)]:
        if match.i > i or match.j > j:
            yield Gap(i, match.i, j, match.j)
        i, j = match.i + match.size, match.j + match.size


def runs(items: list[int], width: int) -> list[int]:
    """A hash of each run of `width` items."""
    return items if width == 1 else list(map(hash, zip(*(items[n:] for n in range(width)), strict=False)))


def _common(a: list[int], b: list[int], i: int, j: int) -> int:
    """How many items are the same from `a[i]` and `b[j]` on."""
    size, step, most = 0, 1, min(len(a) - i, len(b) - j)
    while step := min(step, most - size):
        if a[i + size : i + size + step] == b[j + size : j + size + step]:
            size, step = size + step, step * 2
        else:
            most, step = size + step - 1, step // 2
    return size


def _anchors(a: list[int], b: list[int], width: int) -> list[Match]:
    """The longest chain of runs that occur once on each side, in the same order."""
    runs_a, runs_b = runs(a, width), runs(b, width)
    counts_a, counts_b = Counter(runs_a), Counter(runs_b)
    where = {run: j for j, run in enumerate(runs_b) if counts_b[run] == 1}
    pairs = [(i, where[run]) for i, run in enumerate(runs_a) if run in where and counts_a[run] == 1]
    # In text that repeats, a unique run is an accident, such as the same word put in at two unrelated places.
    if len(pairs) * 20 < min(len(a), len(b)) and len(counts_a) * 2 < len(a):
        return []
    ends: list[int] = []
    chains: list[int] = []
    previous = []
    for n, (_, j) in enumerate(pairs):
        length = bisect_left(ends, j)
        previous.append(chains[length - 1] if length else -1)
        ends[length : length + 1], chains[length : length + 1] = [j], [n]
    anchors: list[Match] = []
    n = chains[-1] if chains else -1
    while n >= 0:
        i, j = pairs[n]
        if anchors and (last := anchors[-1]).i - i == last.j - j <= width:
            anchors[-1] = Match(i, j, last.size + last.i - i)
        elif not anchors or min(anchors[-1].i - i, anchors[-1].j - j) >= width:
            anchors.append(Match(i, j, width))
        n = previous[n]
    return [m for m in reversed(anchors) if a[m.i : m.i + m.size] == b[m.j : m.j + m.size]]  # Hashes can collide.


def _longest_common(a: list[int], b: list[int]) -> list[Match]:
    """The longest common subsequence, with each row of the usual table held as the bits of one integer."""
    places: dict[int, int] = {}
    for i, item in enumerate(a):
        places[item] = places.get(item, 0) | 1 << i
    rows = [everything := (1 << len(a)) - 1]
    for item in b:
        shared = rows[-1] & places.get(item, 0)
        rows.append((rows[-1] + shared | rows[-1] - shared) & everything)
    matches = []
    i, j = len(a), len(b)
    while i and j:
        if a[i - 1] == b[j - 1]:
            i, j = i - 1, j - 1
            matches.append(Match(i, j, 1))
        elif rows[j] >> (i - 1) & 1:
            i -= 1
        else:
            j -= 1
    return matches[::-1]


def _nearest(a: list[int], b: list[int], width: int) -> Iterator[Match]:
    """After each difference, carry on from the nearest place where both sides agree again."""
    width = max(width, 3)
    i = j = 0
    while True:
        seen_a: dict[tuple[int, ...], int] = {}
        seen_b: dict[tuple[int, ...], int] = {}
        for step in range(max(len(a) - i, len(b) - j) - width + 1):
            run_a, run_b = tuple(a[i + step : i + step + width]), tuple(b[j + step : j + step + width])
            seen_a.setdefault(run_a, i + step)
            seen_b.setdefault(run_b, j + step)
            starts = [(seen_a[r], seen_b[r]) for r in (run_a, run_b) if len(r) == width and r in seen_a and r in seen_b]
            if starts:
                # Where text repeats, several places agree. The best leaves both sides the same length to go.
                starts += [(i + step, j + step)] * (run_a == run_b)
                i, j = min(starts, key=lambda start: (abs(len(a) - start[0] - len(b) + start[1]), -sum(start)))
                break
        else:
            return
        yield (match := Match(i, j, _common(a, b, i, j)))
        i, j = i + match.size, j + match.size
