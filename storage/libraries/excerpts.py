"""From stored passages to cited text: `reduce` chooses among them, and its spans are traced back to the documents."""

import json
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import PurePath
from typing import TYPE_CHECKING

from ...readers import Document
from .files import Chunk, LibraryFile

if TYPE_CHECKING:
    from ...reduction import Reduction

_TABLE = re.compile(r"^(?P<header>\|.*\n(?:\|[-:| ]+\n)?)(?:\|.*\n?)++", re.M)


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
    starts_in_table: bool
    ends_document: bool


def outline(document: Document) -> str:
    """What a passage needs from the rest of its document: the places, and each table's (title, body, end) offsets."""
    text, tables = document.text, []
    for table in _TABLE.finditer(text):
        before = text[max(table.start() - 200, 0) : table.start()]
        title = table.start() - len(before) + before.rstrip().rfind("\n") + 1
        is_title = (title == 0 or text[title - 1] == "\n") and text[title] != "|"
        tables.append((title if is_title else table.start(), table.end("header"), table.end()))
    return json.dumps({"places": document.places, "tables": tables})


def excerpts(file: LibraryFile, chunks: Iterable[Chunk], files: Iterable[LibraryFile]) -> Iterator[Excerpt]:
    """The chunks in reading order, joined where they touch and cut where the citation changes."""
    for document, group in groupby(sorted(chunks), attrgetter("document")):
        (row,) = file.documents("id = ?", document)
        name, details = _distinct_name(row.key, files), json.loads(row.details)
        places = details["places"]
        for start, end in _stretches(group, details["tables"]):
            first, last = bisect_right(places, start, key=itemgetter(0)), bisect_left(places, end, key=itemgetter(0))
            inside = tuple((max(at - start, 0), place) for at, place in places[max(first - 1, 0) : last])
            labels = Document(name, "", inside).labels
            edges = [*(start + at for at, _ in labels), end]
            for (_, label), a, b in zip(labels, edges, edges[1:], strict=False):
                text, in_table = file.text(document, a, b + 1), _header(details["tables"], a) is not None
                yield Excerpt(Passage(name, row.key, label, a, b), text[: b - a], in_table, len(text) == b - a)


def _stretches(chunks: Iterable[Chunk], tables: list[list[int]]) -> list[tuple[int, int]]:
    """Merged spans of the chunks, and of the title and header of each table that one starts in."""
    spans = [(chunk.start, chunk.start + len(chunk.text)) for chunk in chunks]
    merged: list[tuple[int, int]] = []
    for start, end in sorted([*spans, *filter(None, (_header(tables, start) for start, _ in spans))]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _header(tables: list[list[int]], offset: int) -> tuple[int, int] | None:
    if index := bisect_left(tables, offset, key=itemgetter(0)):
        title, body, end = tables[index - 1]
        if offset < end:
            return title, body
    return None


def _distinct_name(key: str, files: Iterable[LibraryFile]) -> str:
    """The file's name, with as many folders as tell it from the others of that name."""
    parts = PurePath(key).parts
    for depth in range(1, len(parts)):
        ending = PurePath(*parts[-depth:])
        if all(other == key for file in files for other in file.keys_ending(f"{os.sep}{ending}")):
            return ending.as_posix()
    return key


def select(candidates: list[Excerpt], reduce: Callable[..., "Reduction"]) -> Found:
    """What `reduce` keeps of the candidates, laid end to end."""
    texts, offsets, at = [], [], 0
    for excerpt, following in zip(candidates, [*candidates[1:], None], strict=False):
        texts.append(excerpt.text + _seam(excerpt, following))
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
    return Found(cut.text.removeprefix("…\n").strip(), passages) if passages else Found()


def _seam(first: Excerpt, second: Excerpt | None) -> str:
    """What stands for the text that follows `first`. Kept or dropped by `reduce`, it leaves the gap marked."""
    if second and (first.source.path, first.source.end) == (second.source.path, second.source.start):
        return ""
    if second and second.starts_in_table:
        return "| … |\n" if first.text.endswith("\n") else "\n| … |\n"
    return "\n\n" if first.ends_document else "\n\n…\n\n"
