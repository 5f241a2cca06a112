"""A reference that follows its clause to a new number has not changed."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from .alignment import Gap, Match
from .numbering import Marker
from .wording import Wording

_PART = re.compile(r"\d+(?:\.\d+)*|(?<=[(（])\w+|\b[IVXL]+\b|\b[A-Z]\b|[一二三四五六七八九十百零〇]+")
_REACH = 6  # tokens after a clause's number within which its two versions must meet


class Renumbering:
    """Which number each clause had, and which it has now."""

    def __init__(self, a: Wording, b: Wording, matches: list[Match]) -> None:
        self._a, self._b, self._matches = a, b, sorted(matches)
        old, new = _by_token(a), _by_token(b)
        self._pairs: dict[tuple[str, str], list[tuple[Marker, Marker]]] = defaultdict(list)
        for token, markers in old.items():
            twins = [twin for n in range(token, token + _REACH) if (twin := self._twin(n)) is not None][:1]
            found = next((new[n] for twin in twins for n in range(twin, twin - _REACH, -1) if n in new), [])
            for before, after in zip(markers[::-1], found[::-1], strict=False):
                self._pairs[before.clause, before.label].append((before, after))
        self.count = sum(x.label != y.label for pairs in self._pairs.values() for x, y in pairs)

    def explains(self, gap: Gap) -> bool:
        """Whether the difference lies in a reference that still points at the same clause."""
        old, new = _reference(self._a, gap.i0, gap.i1), _reference(self._b, gap.j0, gap.j1)
        if not old or not new:
            return False
        was, now = self._a.text[slice(*old)], self._b.text[slice(*new)]
        if _PART.sub("#", was).split() != _PART.sub("#", now).split():
            return False
        labels = zip(self._renumbered(*old), _PART.findall(now), strict=False)
        return _PART.findall(was) != _PART.findall(now) and all(label in allowed for allowed, label in labels)

    def left_behind(self) -> Iterator[tuple[int, int]]:
        """The references of the new version that read as before, though their clause has another number now."""
        headings = {marker.opening for marker in self._a.markers}
        for start, end in self._a.references if self.count else ():
            twin = self._twin(self._a.token_at(start))
            new = None if twin is None or start in headings else _reference(self._b, twin, twin + 1)
            labels = _PART.findall(self._a.text, start, end)
            if new and labels == _PART.findall(self._b.text, *new):
                now = zip(labels, self._renumbered(start, end), strict=True)
                yield from [new] * any(label not in allowed for label, allowed in now)

    def _renumbered(self, start: int, end: int) -> list[set[str]]:
        """What each number of a reference in the old version is called in the new."""
        markers = self._a.markers
        own = markers[n - 1] if (n := bisect_left(markers, start, key=lambda marker: marker.start)) else None
        clause = (own.clause or own.label) if own else ""
        labels = []
        for part in _PART.finditer(self._a.text, start, end):
            is_item = self._a.text[part.start() - 1] in "(（"
            clause = clause if is_item else part[0]
            pairs = self._pairs.get((clause if is_item else "", part[0]), [])
            # Numbers start again in a schedule, so the one meant is the first or one near by.
            n = bisect_left(pairs, start, key=lambda pair: pair[0].start)
            meant = pairs[:2] + pairs[max(n - 1, 0) : n + 1]
            labels.append({after.label for _, after in meant} or {self._within(part[0])})
        return labels

    def _within(self, label: str) -> str:
        """5.2 goes where 5 goes, even if it has no number of its own in the text."""
        head, dot, rest = label.partition(".")
        return next((after.label + dot + rest for _, after in self._pairs.get(("", head), []) if dot), label)

    def _twin(self, token: int) -> int | None:
        n = bisect_right(self._matches, token, key=lambda match: match.i) - 1
        return m.j + token - m.i if n >= 0 and token < (m := self._matches[n]).i + m.size else None


def _by_token(wording: Wording) -> dict[int, list[Marker]]:
    markers = defaultdict(list)
    for marker in wording.markers:
        markers[wording.token_at(marker.end)].append(marker)
    return markers


def _reference(wording: Wording, first: int, last: int) -> tuple[int, int] | None:
    """The reference that holds these tokens. With none, the one that holds the token before."""
    if not last:
        return None
    start, end = wording.starts[min(first, last - 1)], wording.ends[last - 1]
    n = bisect_right(wording.references, start, key=lambda span: span[0]) - 1
    return wording.references[n] if n >= 0 and end <= wording.references[n][1] else None
