"""From stored chunks to cited text: `reduce` chooses among them, and its spans are traced back to the documents."""

import json
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, pairwise
from operator import attrgetter, itemgetter
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ...core.places import GAP, label_line, stretches
from ...core.trace import Span, merged
from ...readers import Document
from .library_file import Chunk, LibraryFile

if TYPE_CHECKING:
    from ...reduction import Reduction

_TABLE = re.compile(r"^(?P<header>\|.*\n(?:\|[-:| ]+\n)?)(?:\|.*\n?)++", re.M)


@dataclass(frozen=True)
class Passage:
    """A stretch of one place. `start` and `end` are offsets into the text that `read(path)` gave at its ingest."""

    name: str
    path: str
    label: str
    start: int
    end: int
    place: str = ""
    text: str = ""


@dataclass(frozen=True)
class Found:
    """Cited text, empty when nothing relevant is stored."""

    text: str = ""
    passages: list[Passage] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """The queries for which nothing relevant came."""
    unknown_names: list[str] = field(default_factory=list)
    """The names in the queries that none of the documents holds."""


@dataclass(frozen=True)
class Excerpt:
    """A passage, with what it takes to mark the text that is left out around it."""

    document: tuple[Path, int]  # a path alone may be that of a shared and of a private one
    passage: Passage
    starts_in_table: bool
    ends_document: bool

    def part(self, start: int, end: int) -> "Excerpt":
        """The part between two offsets of the document."""
        whole = self.passage
        text = whole.text[start - whole.start : end - whole.start]
        is_last = self.ends_document and not whole.text[end - whole.start :].strip()
        return replace(self, passage=replace(whole, start=start, end=end, text=text), ends_document=is_last)


def outline(document: Document) -> str:
    """What a chunk needs from the rest of its document: the places, and each table's (title, body, end) offsets."""
    text, tables = document.text, []
    for table in _TABLE.finditer(text):
        before = text[max(table.start() - 200, 0) : table.start()]
        title = table.start() - len(before) + before.rstrip().rfind("\n") + 1
        is_title = (title == 0 or text[title - 1] == "\n") and text[title] != "|"
        tables.append((title if is_title else table.start(), table.end("header"), table.end()))
    return json.dumps({"places": document.places, "tables": tables, "skipped": document.skipped})


def excerpts(file: LibraryFile, chunks: Iterable[Chunk], visible: Sequence[LibraryFile]) -> Iterator[Excerpt]:
    """The chunks in reading order, each under its table's header, joined where they touch and cut at each place."""
    for document, group in groupby(sorted(chunks), attrgetter("document")):
        (row,) = file.documents("id = ?", document)
        name, details = _distinct_name(row.key, visible), json.loads(row.details)
        spans = [Span(row.key, chunk.start, chunk.start + len(chunk.text)) for chunk in group]
        headers = [Span(row.key, *header) for span in spans if (header := _header(details["tables"], span.start))]
        for _, first, last in merged([*spans, *headers]):
            text = file.text(document, first, last + 1)
            for start, end, place in stretches(details["places"], first, last):
                ((_, label),) = Document(name, "", ((0, place),) if place else ()).labels
                passage = Passage(name, row.key, label, start, end, place, text[start - first : end - first])
                in_table = _header(details["tables"], start) is not None
                yield Excerpt((file.path, document), passage, in_table, end == first + len(text))


def _header(tables: list[list[int]], offset: int) -> tuple[int, int] | None:
    if index := bisect_left(tables, offset, key=itemgetter(0)):
        title, body, end = tables[index - 1]
        if offset < end:
            return title, body
    return None


def _distinct_name(key: str, files: Sequence[LibraryFile]) -> str:
    """The file's name, with as many folders as tell it from the others of that name."""
    parts = PurePath(key).parts
    for depth in range(1, len(parts)):
        ending = PurePath(*parts[-depth:])
        if all(other == key for file in files for other in file.keys_ending(f"{os.sep}{ending}")):
            return ending.as_posix()
    return key


def select(candidates: list[Excerpt], reduce: Callable[..., "Reduction"]) -> tuple[list[Excerpt], bool]:
    """What `reduce` keeps of the candidates, laid end to end, and whether it matched its objective in them."""
    texts, offsets = [], [0]
    for excerpt, following in pairwise([*candidates, None]):
        assert excerpt
        texts.append(excerpt.passage.text + _seam(excerpt, following))
        offsets.append(offsets[-1] + len(texts[-1]))
    cut = reduce("".join(texts), places=[(at, e.passage.label) for at, e in zip(offsets, candidates, strict=False)])
    kept = []
    for start, end in cut.spans:
        for index in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
            whole = candidates[index].passage
            shift = whole.start - offsets[index]
            kept.append(candidates[index].part(max(start + shift, whole.start), min(end + shift, whole.end)))
    return [excerpt for excerpt in kept if excerpt.passage.text.strip()], cut.matched


def _seam(first: Excerpt, second: Excerpt | None) -> str:
    """What stands for the text that follows `first`, so that distant passages are not ranked as neighbours."""
    if second and _touch(first, second):
        return ""
    if second and second.starts_in_table:
        return f"| {GAP} |\n" if first.passage.text.endswith("\n") else f"\n| {GAP} |\n"
    return "\n\n" if first.ends_document else f"\n\n{GAP}\n\n"


def _touch(first: Excerpt, second: Excerpt) -> bool:
    return first.document == second.document and second.passage.start <= first.passage.end


def united(kept: Iterable[list[Excerpt]]) -> list[Excerpt]:
    """Each character once: the documents in the order in which they first come, and each in reading order."""
    documents: dict[tuple[Path, int], list[Excerpt]] = {}
    for excerpt in chain(*kept):
        documents.setdefault(excerpt.document, []).append(excerpt)
    result = []
    for own in documents.values():
        reached = 0
        for excerpt in sorted(own, key=lambda each: (each.passage.start, -each.passage.end)):
            if excerpt.passage.end > reached:
                result.append(excerpt.part(max(excerpt.passage.start, reached), excerpt.passage.end))
                reached = excerpt.passage.end
    return result


def cited(kept: list[Excerpt]) -> str:
    """The passages under their labels, with each gap marked."""
    parts: list[str] = []
    shown = None
    for excerpt, following in pairwise([*kept, None]):
        assert excerpt
        passage = excerpt.passage
        if (excerpt.document, passage.label) != shown:
            parts.append(("\n" if parts and not parts[-1].endswith("\n") else "") + label_line(passage.label))
            shown = excerpt.document, passage.label
        parts.append(passage.text)
        if not (excerpt.ends_document or (following and _touch(excerpt, following))):
            parts.append(("" if passage.text.endswith("\n") else "\n") + GAP + ("\n" if following else ""))
    return "".join(parts)
