"""A source as the page shows it. All slicing happens here, since JavaScript counts an emoji as two characters."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Literal, NamedTuple

from ..core.material import Material
from ..core.trace import ExecutionTrace, Source, Span, merged
from ..reduction import count_tokens

Mark = Literal["kept", "read", "unread"]

_INK = re.compile(r"\S")
_START = itemgetter(1)
_LABEL = re.compile(r"^\[([^\[\]\n]+)\]\n", re.MULTILINE)
_BLOCK = 4000  # characters that the browser lays out together, and only when they come into view


class Piece(NamedTuple):
    start: int
    mark: Mark
    text: str


class Block(NamedTuple):
    place: str  # if one begins here
    pieces: list[Piece]


class Sheet:
    def __init__(self, source: Source, text: Material, kept: Sequence[Span], read: Sequence[Span]) -> None:
        self.source, self.text = source, text
        # A label is the name and then the place. The name may be shortened in it, and may hold commas.
        first = text.places[0][1]
        self.name = first if first == source.name else ", ".join(first.split(", ")[: source.name.count(", ") + 1])
        self.places = [(offset, label[len(self.name) + 2 :]) for offset, label in text.places]
        self._kept, self._read = self._own(kept), self._own(read)
        self._seen = merged(self._kept + self._read)
        self.cited: set[Span] = set()
        self.covered: list[Span] = []  # what each request read, from its first character to its last

    def share(self, mark: Mark) -> float:
        return sum(end - start for start, end, each in self.stretches() if each == mark) / len(self.text)

    def extents(self) -> Iterator[tuple[int, int, str]]:
        """The whole text as ranges, each with its place."""
        for (start, place), (end, _) in pairwise([*self.places, (len(self.text), "")]):
            yield start, end, place

    def stretches(self) -> Iterator[tuple[int, int, Mark]]:
        """The whole text as ranges, each with one mark."""
        for start, end in pairwise(sorted({0, len(self.text), *_edges(self._kept + self._read)})):
            yield start, end, self._mark(start)

    def blocks(self) -> Iterator[Block]:
        places, starts = dict(self.places), list(self._block_starts())
        edges = {*starts, len(self.text), *_edges([*self._kept, *self._read, *self.cited, *self.covered])}
        ranges = pairwise(sorted(edges))
        for number, group in groupby(ranges, lambda each: bisect_right(starts, each[0]) - 1):
            pieces = [Piece(start, self._mark(start), self.text[start:end]) for start, end in group]
            yield Block(places.get(starts[number], ""), pieces)

    def seen_within(self, start: int, end: int) -> list[tuple[int, int]]:
        near = self._seen[bisect_right(self._seen, start, key=itemgetter(2)) : bisect_left(self._seen, end, key=_START)]
        parts = ((max(span.start, start), min(span.end, end)) for span in near)
        return [(a, b) for a, b in parts if _INK.search(self.text, a, b)]

    def place_at(self, offset: int) -> str:
        return self.places[bisect_right(self.places, offset, key=itemgetter(0)) - 1][1]

    def _own(self, spans: Sequence[Span]) -> list[Span]:
        return merged(span for span in spans if span.source == self.source.id)

    def _mark(self, offset: int) -> Mark:
        return "kept" if _holds(self._kept, offset) else "read" if _holds(self._read, offset) else "unread"

    def _block_starts(self) -> Iterator[int]:
        for start, end, _ in self.extents():
            yield start
            while end - start > _BLOCK * 3 // 2:
                cuts = (self.text.rfind(mark, start + _BLOCK // 2, start + _BLOCK) + 1 for mark in "\n。 ")
                yield (start := next(filter(None, cuts), start + _BLOCK))


def sheets_of(trace: ExecutionTrace, texts: Mapping[str, Material]) -> Iterator[Sheet]:
    """The run's sources, and then for each document of the knowledge base the passages that the run was given."""
    kept, read = [span for receipt in trace.receipts for span in receipt.kept], trace.read_spans()
    yield from (Sheet(source, texts[source.id], kept, read) for source in trace.sources)
    found: dict[str, list[Material]] = defaultdict(list)
    for step in trace.steps:
        _, *labelled = _LABEL.split(Material.of(step.output) if step.agent == "Researcher" else "")
        for label, passage in zip(labelled[::2], labelled[1::2], strict=True):
            found[label.partition(", ")[0]].append(Material.from_source("", passage.strip() or "…", [(0, label)]))
    for name, passages in found.items():
        text = Material.of(passages)
        source = Source(id=f"knowledge {name}", name=name, tokens=count_tokens(text), length=len(text))
        yield Sheet(source, text, [Span(source.id, 0, len(text))], [])


def _edges(spans: Sequence[Span]) -> Iterator[int]:
    return (edge for span in spans for edge in (span.start, span.end))


def _holds(spans: Sequence[Span], offset: int) -> bool:
    at = bisect_right(spans, offset, key=_START)
    return at > 0 and offset < spans[at - 1].end
