"""A source as the page shows it. All slicing happens here, since JavaScript counts an emoji as two characters."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Literal, NamedTuple

from ..core.material import Material
from ..core.trace import ExecutionTrace, Source, Span, merged

Mark = Literal["kept", "read", "unread"]

_BLOCK = 4000  # characters that the browser lays out together, and only when they come into view


class MarkedText(NamedTuple):
    start: int
    mark: Mark
    text: str


class SourceBlock(NamedTuple):
    place: str  # if one begins here
    texts: list[MarkedText]


class SourceView:
    def __init__(self, number: int, source: Source, text: Material, trace: ExecutionTrace) -> None:
        self.number, self.source, self.text = number, source, text
        # A label is the name and then the place. The name may be shortened in it, and may hold commas.
        first = text.places[0][1]
        self.name = first if first == source.name else ", ".join(first.split(", ")[: source.name.count(", ") + 1])
        self.places = [(offset, label[len(self.name) + 2 :]) for offset, label in text.places]
        self._kept = self.own(span for receipt in trace.receipts for span in receipt.kept)
        self._read = self.own(trace.read_spans())
        # A link can lead only to where one marked text ends and the next begins.
        self._targets = {edge for call in trace.calls for edge in _edges(self.own(call.read))}
        self._targets |= {edge for c in trace.citations if c.source_id == source.id for edge in (c.start, c.end)}

    def own(self, spans: Iterable[Span]) -> list[Span]:
        return merged(span for span in spans if span.source == self.source.id)

    def share(self, mark: Mark) -> float:
        return sum(end - start for start, end, each in self.stretches() if each == mark) / len(self.text)

    def stretches(self) -> Iterator[tuple[int, int, Mark]]:
        """The whole text as ranges, each with one mark."""
        for start, end in pairwise(sorted({0, len(self.text), *_edges(self._kept + self._read)})):
            yield start, end, self._mark(start)

    def blocks(self) -> Iterator[SourceBlock]:
        places, starts = dict(self.places), list(self._block_starts())
        ranges = pairwise(sorted({*starts, len(self.text), *_edges(self._kept + self._read), *self._targets}))
        for number, group in groupby(ranges, lambda each: bisect_right(starts, each[0]) - 1):
            texts = [MarkedText(start, self._mark(start), self.text[start:end]) for start, end in group]
            yield SourceBlock(places.get(starts[number], ""), texts)

    def place_at(self, offset: int) -> str:
        return self.places[bisect_right(self.places, offset, key=itemgetter(0)) - 1][1]

    def _mark(self, offset: int) -> Mark:
        return "kept" if _holds(self._kept, offset) else "read" if _holds(self._read, offset) else "unread"

    def _block_starts(self) -> Iterator[int]:
        for start, end in pairwise([*(offset for offset, _ in self.places), len(self.text)]):
            yield start
            while end - start > _BLOCK * 3 // 2:
                cuts = (self.text.rfind(mark, start + _BLOCK // 2, start + _BLOCK) + 1 for mark in "\n。 ")
                yield (start := next(filter(None, cuts), start + _BLOCK))


def _edges(spans: Sequence[Span]) -> Iterator[int]:
    return (edge for span in spans for edge in (span.start, span.end))


def _holds(spans: Sequence[Span], offset: int) -> bool:
    at = bisect_right(spans, offset, key=itemgetter(1))
    return at > 0 and offset < spans[at - 1].end
