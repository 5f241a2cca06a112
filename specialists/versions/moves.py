"""Finding the passages that left one place and turned up in another, edited or not."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from .alignment import Gap, Match, align, runs
from .wording import Wording

_RUN = 3  # tokens in the runs by which sentences are likened
_SHORTEST = 6  # tokens in a move
_ALIKE = 0.6  # of a moved passage is unchanged
_COMMON = 12  # a run in more sentences than this says nothing about where one went


class _Leftovers:
    """One version's sentences that have no twin in the same place of the other."""

    def __init__(self, wording: Wording, spans: list[tuple[int, int]]) -> None:
        self.gap = {s: gap for gap, (first, last) in enumerate(spans) for s in range(first, last)}
        self.runs = {s: set(runs(wording.sentence(s), _RUN)) for s in self.gap}
        self.holders: dict[int, list[int]] = defaultdict(list)
        self.whole = {tuple(wording.sentence(s)): s for s in self.gap}
        self.in_gap = [set(runs(wording.keys[wording.bounds[x] : wording.bounds[y]], _RUN)) for x, y in spans]
        self._wording = wording
        for s, found in self.runs.items():
            for run in found:
                self.holders[run].append(s)

    def links(self, other: "_Leftovers") -> Iterator[tuple[int, int]]:
        """Each sentence with the one elsewhere that is most like it, unless what stands in its place is as like it."""
        for s, found in self.runs.items():
            if (stays := len(found & other.in_gap[self.gap[s]])) < len(found):
                holders = (other.holders.get(run, ()) for run in found)
                votes = Counter(t for sentences in holders if len(sentences) <= _COMMON for t in sentences)
                twin = other.whole.get(tuple(self._wording.sentence(s))) if len(found) >= _SHORTEST else None
                for t in [t for t, _ in votes.most_common(1)] if twin is None else [twin]:
                    shared = len(found & other.runs[t])
                    its_stay = len(other.runs[t] & self.in_gap[other.gap[t]])
                    if shared > max(stays, its_stay) and shared >= 0.35 * len(found):
                        yield s, t


def find_moves(a: Wording, b: Wording, gaps: list[Gap]) -> list[Gap]:
    """The moved passages, in tokens, among gaps that are counted in sentences."""
    left, right = _Leftovers(a, [gap[:2] for gap in gaps]), _Leftovers(b, [gap[2:] for gap in gaps])
    blocks: list[Gap] = []
    for s, t in sorted({*left.links(right), *((s, t) for t, s in right.links(left))}):
        last = blocks[-1] if blocks else None
        # A sentence or two may have been added to a moved clause, struck from it, or changed past recognition.
        if (
            last
            and s - last.i1 <= 2
            and -1 <= t - last.j1 <= 2
            and (left.gap[s], right.gap[t]) == (left.gap[last.i0], right.gap[last.j0])
        ):
            blocks[-1] = Gap(last.i0, s + 1, last.j0, max(t + 1, last.j1))
        else:
            blocks.append(Gap(s, s + 1, t, t + 1))

    moves = []
    free_a, free_b = set(left.gap), set(right.gap)
    for i0, i1, j0, j1 in sorted(blocks, key=lambda block: a.bounds[block.i0] - a.bounds[block.i1]):
        if free_a.issuperset(range(i0, i1)) and free_b.issuperset(range(j0, j1)):
            # Headings and short sentences are too common to be linked, but travel with their clause.
            while i0 - 1 in free_a and j0 - 1 in free_b and _alike(a, b, Gap(i0 - 1, i0, j0 - 1, j0)):
                i0, j0 = i0 - 1, j0 - 1
            while i1 in free_a and j1 in free_b and _alike(a, b, Gap(i1, i1 + 1, j1, j1 + 1)):
                i1, j1 = i1 + 1, j1 + 1
            if a.bounds[i1] - a.bounds[i0] >= _SHORTEST and _alike(a, b, move := Gap(i0, i1, j0, j1)):
                moves.append(_trimmed(a, b, in_tokens(a, b, move)))
                free_a.difference_update(range(i0, i1))
                free_b.difference_update(range(j0, j1))
    return moves


def without_boilerplate(a: Wording, b: Wording, twins: list[Match]) -> list[Match]:
    """A stock sentence may be paired with the wrong one of its copies. What lies between would seem to have moved."""
    counts = Counter(runs(a.keys, _SHORTEST) + runs(b.keys, _SHORTEST))

    def is_its_own(twin: Match) -> bool:
        return any(2 in map(counts.get, runs(a.sentence(s), _SHORTEST)) for s in range(twin.i, twin.i + twin.size))

    return [twin for twin in twins if twin.size > 4 or is_its_own(twin)]


def in_tokens(a: Wording, b: Wording, gap: Gap) -> Gap:
    return Gap(a.bounds[gap.i0], a.bounds[gap.i1], b.bounds[gap.j0], b.bounds[gap.j1])


def _alike(a: Wording, b: Wording, block: Gap) -> bool:
    i0, i1, j0, j1 = in_tokens(a, b, block)
    return 2 * sum(match.size for match in align(a.keys[i0:i1], b.keys[j0:j1], [_RUN])) >= _ALIKE * (i1 - i0 + j1 - j0)


def _trimmed(a: Wording, b: Wording, move: Gap) -> Gap:
    """Where a full stop is missing, a moved sentence runs into a neighbour, which has not moved."""
    i0, i1, j0, j1 = move
    if matches := [match for match in align(a.keys[i0:i1], b.keys[j0:j1], [_RUN]) if match.size >= _RUN]:
        first, last = matches[0], matches[-1]
        end_a, end_b = i0 + last.i + last.size, j0 + last.j + last.size
        if min(i1 - end_a, j1 - end_b) == 0:
            i1, j1 = end_a, end_b
        if min(first.i, first.j) == 0 and max(first.i, first.j) > _RUN:
            i0, j0 = i0 + first.i, j0 + first.j
    return Gap(i0, i1, j0, j1)
