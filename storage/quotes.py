"""Finding spans of sources in other text: to store a prompt without a second copy, and to prove a reading."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ..core.trace import Span, merged
from .archive import Archive

Recipe = list[str | Span]

_TELLING_LINE = re.compile(r"[^\n]{12,}\n*")  # a shorter one could match by chance


def to_recipe(text: str, spans: Sequence[Span], archive: Archive) -> Recipe:
    """The text as its own words and references to the spans that it quotes."""
    recipe: Recipe = []
    cursor = 0
    for span, quote in _quotes(spans, archive):
        if len(words := quote.strip()) > 80 and (at := text.find(words, cursor)) >= 0:
            start = span.start + len(quote) - len(quote.lstrip())
            recipe += [text[cursor:at], Span(span.source, start, start + len(words))]
            cursor = at + len(words)
    return [*recipe, text[cursor:]]


def from_recipe(recipe: Recipe, archive: Archive) -> str:
    return "".join(part if isinstance(part, str) else archive.text(part[0])[part[1] : part[2]] for part in recipe)


def found_in(text: str, spans: Sequence[Span], archive: Archive) -> list[Span]:
    """The parts of the spans that a request really holds, after middleware, redaction and the last cut."""
    found = []
    for span, quote in _quotes(spans, archive):
        if quote.strip() in text:
            found.append(span)
        else:
            lines = (line for line in _TELLING_LINE.finditer(quote) if line[0].strip() in text)
            found += [Span(span.source, span.start + line.start(), span.start + line.end()) for line in lines]
    return merged(found)


def _quotes(spans: Iterable[Span], archive: Archive) -> Iterator[tuple[Span, str]]:
    """Each span with its text, split where a citation label may have been put in."""
    for source, start, end in spans:
        text = archive.text(source)
        first = bisect_right(text.places, start, key=lambda place: place[0])
        last = bisect_left(text.places, end, key=lambda place: place[0])
        for a, b in pairwise([start, *(offset for offset, _ in text.places[first:last]), end]):
            yield Span(source, a, b), text[a:b]
