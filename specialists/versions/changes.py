"""Comparing two versions: first sentence by sentence, then word by word where the sentences differ."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from ...core.places import Places
from .alignment import Gap, Match, align, gaps
from .edits import tidied
from .layout import without_layout
from .moves import find_moves, in_tokens, without_boilerplate
from .pages import find_margins, marked_margins, missing_from, page_starts
from .renumbering import Renumbering
from .wording import Vocabulary, Wording

_WORD_RUNS = (8, 3)
_RELATED = 0.3  # of the shorter text is also in the other


class Extent(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Change:
    """`before` and `after` are whole sentences, by offset. The side that lacks them has an empty span at the spot.

    `edits` pairs the words that went with those that came. An edit in a moved passage is a change of its own.
    """

    kind: Literal["changed", "added", "removed", "moved"]
    before: Extent
    after: Extent
    edits: list[tuple[Extent, Extent]] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]  # in the order of the new version
    related: bool  # If not, these are two documents and not two versions, and `changes` is empty.
    renumbered: int = 0  # how many clauses have a new number
    left_behind: list[Extent] = field(default_factory=list)  # references in the new version that kept an old number
    headers: tuple[list[str], list[str]] = ([], [])  # the running lines, left aside, that only one version has


def compare(before: str, after: str, before_places: Places = (), after_places: Places = ()) -> Comparison:
    """Every change of wording. The places, as a reader gives them, show pages, headers and footers."""
    vocabulary = Vocabulary()
    pages_a, pages_b = page_starts(before_places), page_starts(after_places)
    a = Wording(before, pages_a, find_margins(before, before_places, after, after_places), vocabulary)
    b = Wording(after, pages_b, find_margins(after, after_places, before, before_places), vocabulary)
    numbers: dict[tuple[int, ...], int] = {}
    old, new = (
        [numbers.setdefault(tuple(w.keys[start:end]), len(numbers)) for start, end in pairwise(w.bounds)]
        for w in (a, b)
    )
    same = align(old, new, [1, 2])
    # A word or two that stand alone, as a heading does, can be the same by chance.
    twins = [m for m in same if a.bounds[m.i + m.size] - a.bounds[m.i] > 3]
    moves = find_moves(a, b, unlike := list(gaps(twins, len(old), len(new))))
    if moves and len(firm := without_boilerplate(a, b, twins)) < len(twins):
        twins = firm
        moves = find_moves(a, b, unlike := list(gaps(twins, len(old), len(new))))
    moved_a, moved_b = sorted(move[:2] for move in moves), sorted(move[2:] for move in moves)

    matches = [Match(a.bounds[i], b.bounds[j], a.bounds[i + size] - a.bounds[i]) for i, j, size in twins]
    stretches = [*moves]
    for gap in (in_tokens(a, b, gap) for gap in unlike):
        stretches += _paired(a, b, _outside(gap.i0, gap.i1, moved_a), _outside(gap.j0, gap.j1, moved_b))
    differences: list[list[Gap]] = []
    for i0, i1, j0, j1 in stretches:
        found = align(a.keys[i0:i1], b.keys[j0:j1], _WORD_RUNS)
        matches += [Match(i0 + i, j0 + j, size) for i, j, size in found]
        differences.append([Gap(i0 + w, i0 + x, j0 + y, j0 + z) for w, x, y, z in gaps(found, i1 - i0, j1 - j0)])
    if not _are_related(matches, len(a.keys), len(b.keys)):
        return Comparison([], related=False)

    renumbering = Renumbering(a, b, matches)
    changes = [Change("moved", _with_number(a, *move[:2]), _with_number(b, *move[2:])) for move in moves]
    for stretch, found_there in zip(stretches, differences, strict=True):
        real = [gap for gap in without_layout(a, b, found_there) if not renumbering.explains(gap)]
        changes += _by_sentence(a, b, tidied(a, b, real, stretch))
    changes += _shifted_cells(a, b, same)
    if not (pages_a or pages_b):  # A PDF's reader joins the words that line ends cut, and cannot know their hyphens.
        changes += _by_sentence(a, b, list(_hyphens(a, b, sorted(matches))))
    changes.sort(key=lambda change: (change.after.start, change.kind != "moved", change.before.start))
    # Unless a reader has marked them, running lines may have been wrapped into the other version's sentences.
    is_marked = marked_margins(before, before_places) or marked_margins(after, after_places)
    in_a, in_b = ("\n".join(w.headers) if is_marked else w.text for w in (a, b))
    headers = missing_from(in_b, a.headers), missing_from(in_a, b.headers)
    return Comparison(changes, True, renumbering.count, [Extent(*span) for span in renumbering.left_behind()], headers)


def _outside(start: int, end: int, moved: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """What is left of a range without the moved passages. If nothing is, an empty range."""
    inside = moved[bisect_left(moved, (start, 0)) : bisect_left(moved, (end, 0))]
    edges = [start, *(edge for span in inside for edge in span), end]
    return [(x, y) for x, y in zip(edges[::2], edges[1::2], strict=True) if x < y] or [(start, start)]


def _paired(a: Wording, b: Wording, old: list[tuple[int, int]], new: list[tuple[int, int]]) -> Iterator[Gap]:
    """Pair the pieces that moves have cut a gap into, where they meet when the moved passages are taken out."""
    if len(old) == len(new) == 1:
        yield Gap(*old[0], *new[0])
        return
    xs, ys = ([n for start, end in pieces for n in range(start, end)] for pieces in (old, new))
    found = align([a.keys[n] for n in xs], [b.keys[n] for n in ys], _WORD_RUNS)
    twins = [(xs[m.i + n], ys[m.j + n]) for m in found if m.size > 2 for n in range(m.size)]
    i, j = old[0][0], new[0][0]
    old, new = old[::-1], new[::-1]
    for x, y in [*twins, (len(a.keys), len(b.keys))]:
        while (old and x >= old[-1][1]) or (new and y >= new[-1][1]):
            end_a, end_b = old and x >= old[-1][1], new and y >= new[-1][1]
            i1 = old.pop()[1] if end_a else _cut(a, x, i)
            j1 = new.pop()[1] if end_b else _cut(b, y, j)
            yield Gap(i, i1, j, j1)
            i, j = old[-1][0] if end_a and old else i1, new[-1][0] if end_b and new else j1


def _cut(wording: Wording, token: int, earliest: int) -> int:
    return max(wording.bounds[wording.sentence_of(token)], earliest) if token < len(wording.keys) else earliest


def _shifted_cells(a: Wording, b: Wording, twins: list[Match]) -> Iterator[Change]:
    """Rows with the same words in other columns, as when a debit becomes a credit."""
    if "|" in a.text and "|" in b.text:
        for s, t in ((i + n, j + n) for i, j, size in twins for n in range(size)):
            old, new = a.row(s), b.row(t)
            if old and new:
                was, now = ([not cell.strip() for cell in w.text[x:y].split("|")] for w, (x, y) in ((a, old), (b, new)))
                if was != now and sorted(was) == sorted(now):
                    yield Change("changed", Extent(*old), Extent(*new), [(Extent(*old), Extent(*new))])


def _hyphens(a: Wording, b: Wording, matches: list[Match]) -> Iterator[Gap]:
    """Words that gained or lost a hyphen where no line ends, as "re-sign" and "resign"."""
    for i, j, size in matches:
        for n, (old, new) in enumerate(zip(a.tokens[i : i + size], b.tokens[j : j + size], strict=True)):
            if old != new and (old + new).replace("-", "").isalpha() and old.count("-") != new.count("-"):
                yield Gap(i + n, i + n + 1, j + n, j + n + 1)


def _are_related(matches: list[Match], length_a: int, length_b: int) -> bool:
    """Any two long texts share single words, so there only phrases count."""
    shortest = 1 if max(length_a, length_b) < 100 else 4
    return sum(match.size for match in matches if match.size >= shortest) >= _RELATED * min(length_a, length_b)


def _by_sentence(a: Wording, b: Wording, edits: list[Gap]) -> Iterator[Change]:
    groups: list[tuple[Gap, list[Gap]]] = []
    for edit in edits:
        old, new = _context(a, b, edit)
        # Words that go from one sentence to the next are one change, though the two quotes only touch.
        reach = bool(groups) and _are_swapped(a, b, groups[-1][1][-1], edit)
        if groups and (old[0] < (last := groups[-1][0]).i1 + reach or new[0] < last.j1 + reach):
            groups[-1] = (
                Gap(min(old[0], last.i0), max(old[1], last.i1), min(new[0], last.j0), max(new[1], last.j1)),
                groups[-1][1],
            )
            groups[-1][1].append(edit)
        else:
            groups.append((Gap(*old, *new), [edit]))
    for (i0, i1, j0, j1), inside in groups:
        words = [(_span(a, edit.i0, edit.i1), _span(b, edit.j0, edit.j1)) for edit in inside]
        kind: Literal["added", "removed", "changed"] = "added" if i0 == i1 else "removed" if j0 == j1 else "changed"
        yield Change(kind, _with_number(a, i0, i1), _with_number(b, j0, j1), words)


def _are_swapped(a: Wording, b: Wording, x: Gap, y: Gap) -> bool:
    return a.keys[x.i0 : x.i1] == b.keys[y.j0 : y.j1] and b.keys[x.j0 : x.j1] == a.keys[y.i0 : y.i1]


def _context(a: Wording, b: Wording, edit: Gap) -> tuple[tuple[int, int], tuple[int, int]]:
    """The sentences around an edit. Where one version's sentence goes on, the other's quote goes on too."""
    i0, i1, j0, j1 = edit
    if a.parts_at(i0) and a.parts_at(i1) and b.parts_at(j0) and b.parts_at(j1):
        return (i0, i1), (j0, j1)
    old, new = _sentences(a, i0, i1), _sentences(b, j0, j1)
    lead, trail = old[0] < i0 or new[0] < j0, old[1] > i1 or new[1] > j1
    return _sentences(a, i0 - lead, i1 + trail), _sentences(b, j0 - lead, j1 + trail)


def _sentences(wording: Wording, first: int, last: int) -> tuple[int, int]:
    """A range of tokens, widened to whole sentences. An empty one between two sentences stays empty."""
    first, last = max(first, 0), min(last, len(wording.keys))
    start = first if first == len(wording.keys) else wording.bounds[wording.sentence_of(first)]
    return start, wording.bounds[bisect_left(wording.bounds, last)]


def _span(wording: Wording, first: int, last: int) -> Extent:
    if first < last:
        return Extent(wording.starts[first], wording.ends[last - 1])
    at = wording.starts[first] if first < len(wording.starts) else wording.ends[-1] if wording.ends else 0
    return Extent(at, at)


def _with_number(wording: Wording, first: int, last: int) -> Extent:
    """The span of whole sentences, with the clause's number if one stands before them."""
    start, end = _span(wording, first, last)
    n = bisect_left(wording.markers, wording.ends[first - 1] if first else 0, key=lambda marker: marker.start)
    if first < last and n < len(wording.markers):
        start = min(start, wording.markers[n].start)
    return Extent(start, end)
