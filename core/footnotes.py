"""An answer with its citations as numbered notes, for the terminal, the page and `--out`."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from .trace import Citation, Doubt


class Segment(NamedTuple):
    """A stretch of the answer. One with `numbers` is a bracket such as `[10-k.pdf, p. 23]`, to be shown as those."""

    text: str
    numbers: tuple[int, ...] = ()
    doubt: Doubt | None = None


class Footnoted(NamedTuple):
    segments: list[Segment]  # joined, they are the text
    notes: list[Citation]  # note 1 is the first; a span has one note, however often it is cited
    fields: dict[str, list[int]]  # under a schema, the numbers of each field's notes


def footnoted(text: str, citations: Sequence[Citation], doubts: Sequence[Doubt] = ()) -> Footnoted:
    """Notes are numbered in reading order. For an answer under a schema, `text` is empty."""
    numbers: dict[tuple[str, str, str, int, int], int] = {}
    notes: list[Citation] = []
    brackets: dict[tuple[int, int], dict[int, None]] = {}
    fields: dict[str, list[int]] = {}
    for cited in sorted(citations, key=lambda cited: cited.at or (len(text), 0)):
        span = (cited.source_id, cited.source, cited.place, cited.start, cited.end)
        number = numbers.setdefault(span, len(notes) + 1)
        if number > len(notes):
            notes.append(cited)
        if cited.field is not None:
            if number not in fields.setdefault(cited.field, []):
                fields[cited.field].append(number)
        elif cited.at:
            brackets.setdefault(cited.at, {})[number] = None

    doubted = {i: doubt for doubt in doubts if doubt.at and doubt.field is None for i in range(*doubt.at)}
    edges = {0, len(text)} | {edge for doubt in doubted.values() for edge in doubt.at or ()}
    edges -= {i for start, end in brackets for i in range(start, end)}  # a bracket is never cut
    edges |= {edge for at in brackets for edge in at}
    segments = []
    for start, end in pairwise(sorted(edge for edge in edges if edge <= len(text))):
        doubt = next((doubted[i] for i in range(start, end) if i in doubted), None)
        segments.append(Segment(text[start:end], tuple(brackets.get((start, end), ())), doubt))
    return Footnoted(segments, notes, fields)


def leaves(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each value of an answer under a schema, with the name that its citations have, such as `parties.0.name`."""
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value if isinstance(value, str) else "" if value is None else json.dumps(value)
