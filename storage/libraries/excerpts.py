"""From stored passages to cited text: `reduce` chooses among them, and its spans are traced back to the documents."""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import PurePath
from typing import TYPE_CHECKING

from ...readers import Document
from .shelf import Entry, Piece, Shelf

if TYPE_CHECKING:
    from ...reduction import Reduction

_GAP = "\n\n"


@dataclass(frozen=True)
class Passage:
    """A kept span. `start` and `end` are offsets into the text that `read(path)` gave when it was ingested."""

    name: str
    path: str
    label: str
    start: int
    end: int


@dataclass(frozen=True)
class Found:
    """Cited text, empty when nothing relevant is stored."""

    text: str = ""
    passages: list[Passage] = field(default_factory=list)


@dataclass(frozen=True)
class Excerpt:
    """An unbroken stretch of one place in one document."""

    source: Passage
    text: str


def excerpts(shelf: Shelf, pieces: Iterable[Piece], shelves: Iterable[Shelf]) -> Iterator[Excerpt]:
    """The pieces in reading order, joined where they touch and cut where the citation changes."""
    for document, group in groupby(sorted(set(pieces)), attrgetter("document")):
        (entry,) = shelf.entries("id = ?", document)
        name = _distinct_name(entry, shelves)
        labels = Document(name, "", tuple(map(tuple, json.loads(entry.details)))).labels
        for _, numbered in groupby(enumerate(group), lambda pair: pair[1].id - pair[0]):
            run = [piece for _, piece in numbered]
            start, text = run[0].start, "".join(piece.text for piece in run)
            end = start + len(text)
            inside = labels[bisect_right(labels, start, key=itemgetter(0)) - 1 : bisect_right(labels, (end, ""))]
            edges = [start, *(at for at, _ in inside[1:]), end]
            for (_, label), a, b in zip(inside, edges, edges[1:], strict=False):
                yield Excerpt(Passage(name, entry.key, label, a, b), text[a - start : b - start])


def _distinct_name(entry: Entry, shelves: Iterable[Shelf]) -> str:
    """The file's name, with as many folders as tell it from the others of that name."""
    parts = PurePath(entry.key).parts
    namesakes = "SELECT key FROM documents WHERE name = ? AND key != ?"
    rivals = [PurePath(key).parts for s in shelves for (key,) in s.db.execute(namesakes, (entry.name, entry.key))]
    depth = next((n for n in range(1, len(parts)) if all(rival[-n:] != parts[-n:] for rival in rivals)), len(parts))
    return PurePath(*parts[-depth:]).as_posix()


def select(candidates: list[Excerpt], reduce: Callable[..., "Reduction"]) -> Found:
    """What `reduce` keeps of the candidates, laid end to end."""
    texts, offsets, at = [], [], 0
    for excerpt, following in zip(candidates, [*candidates[1:], None], strict=False):
        source = excerpt.source
        touches = following and (following.source.path, following.source.start) == (source.path, source.end)
        texts.append(excerpt.text + ("" if touches else _GAP))
        offsets.append(at)
        at += len(texts[-1])
    if not texts:
        return Found()
    cut = reduce("".join(texts), places=[(at, e.source.label) for at, e in zip(offsets, candidates, strict=True)])
    passages = []
    for start, end in cut.spans:
        for index in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
            text, source = candidates[index].text, candidates[index].source
            a, b = max(start - offsets[index], 0), min(end - offsets[index], len(text))
            if text[a:b].strip():
                passages.append(Passage(source.name, source.path, source.label, source.start + a, source.start + b))
    return Found(cut.text.strip(), passages) if passages else Found()
