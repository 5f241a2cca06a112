"""Finding spans of sources in other text: to store a prompt without a second copy, and to prove a reading."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..core.places import NUMBERED
from ..core.trace import Span, merged
from .archive import Archive

Recipe = list[Any]  # words and spans, and last perhaps where the passages' labels stand

_TELLING_LINE = re.compile(r"[^\n]{12,}\n*")  # a shorter one could match by chance


def to_recipe(text: str, spans: Sequence[Span], archive: Archive) -> Recipe:
    """The text as its own words and references to the spans that it quotes."""
    recipe: Recipe = []
    pieces = NUMBERED.split(text)
    text, cursor = "".join(pieces[::2]), 0
    labels = _runs(zip(map(len, pieces[::2]), map(int, pieces[1::2]), strict=False))
    for span, quote in _quotes(spans, archive, text):
        if len(words := quote.strip()) > 80 and (at := text.find(words, cursor)) >= 0:
            start = span.start + len(quote) - len(quote.lstrip())
            recipe += [text[cursor:at], Span(span.source, start, start + len(words))]
            cursor = at + len(words)
    return [*recipe, text[cursor:], *[{"labels": labels}] * bool(labels)]


def from_recipe(recipe: Recipe, archive: Archive) -> str:
    labels = recipe[-1]["labels"] if isinstance(recipe[-1], dict) else []
    parts = recipe[:-1] if labels else recipe
    text = "".join(part if isinstance(part, str) else archive.text(part[0])[part[1] : part[2]] for part in parts)
    pieces, at = [], 0
    for first, lengths in labels:
        for number, length in enumerate(map(int, lengths.split()), first):
            pieces += [text[at : at + length], f"[#{number}] "]
            at += length
    return "".join([*pieces, text[at:]])


def found_in(text: str, spans: Sequence[Span], archive: Archive) -> list[Span]:
    """The parts of the spans that a request really holds, after middleware, redaction and the last cut."""
    found, text = [], NUMBERED.sub("", text)
    for span, quote in _quotes(spans, archive, text):
        if quote.strip() in text:
            found.append(span)
        else:
            lines = (line for line in _TELLING_LINE.finditer(quote) if line[0].strip() in text)
            found += [Span(span.source, span.start + line.start(), span.start + line.end()) for line in lines]
    return merged(found)


def _runs(labels: Iterable[tuple[int, int]]) -> list[tuple[int, str]]:
    """Labels that follow each other, as the first one's number and the length of the text before each."""
    runs: list[tuple[int, list[int]]] = []
    following = 0
    for length, number in labels:
        if number != following:
            runs.append((number, []))
        runs[-1][1].append(length)
        following = number + 1
    return [(first, " ".join(map(str, lengths))) for first, lengths in runs]


def _quotes(spans: Iterable[Span], archive: Archive, text: str) -> Iterator[tuple[Span, str]]:
    """Each span with its words: whole if the text has it so, or else cut where a place's name may have been put in."""
    for span in spans:
        source = archive.text(span.source)
        if (words := source[span.start : span.end]).strip() in text:
            yield span, words
        else:
            yield from ((origin.span, source[origin.at : origin.end]) for origin in source.within(span.start, span.end))
