"""The documents that one search looks at: those of a user's own file and of the shared one, or some of them."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

from ... import reduction
from ...core.errors import InputError
from . import fulltext
from .excerpts import Excerpt, excerpts
from .library_file import Chunk, LibraryFile

DocumentId = tuple[int, int]  # the number of a file, and the id of a document in it
Documents = frozenset[DocumentId]

_MOST_TERMS = 48


class Corpus:
    def __init__(self, files: Sequence[LibraryFile], patterns: Sequence[str]) -> None:
        self.files = files
        ids, keys = [], []
        for number, file in enumerate(files):
            for id, key in file.listing():
                ids.append((number, id))
                keys.append(key)
        self.paths = dict(zip(ids, _plain("\0".join(keys)).split("\0"), strict=False))
        self.chosen = [self._matching(pattern) for pattern in patterns]
        self.scope: Documents | None = frozenset().union(*self.chosen) if patterns else None
        if self.scope:
            self.paths = {each: self.paths[each] for each in sorted(self.scope)}
        self._mentions: dict[str, dict[DocumentId, fulltext.Mentions] | None] = {}

    def __len__(self) -> int:
        return len(self.paths)

    def terms(self, query: str) -> list[str]:
        return reduction.search_terms(query)[:_MOST_TERMS]

    def titled(self, term: str) -> list[DocumentId]:
        """The documents with a term in their name or their folder's, where words may be joined: `bestbuy23.pdf`."""
        start, end = ("(?<![a-z])" if term.isascii() else ""), ("(?![a-z])" if term.isascii() and len(term) < 4 else "")
        word = re.compile(rf"{start}{re.escape(term)}{end}[^/]*(?:/[^/]*)?$")
        return [each for each, path in self.paths.items() if term in path and word.search(path)]

    def mentions(self, term: str) -> dict[DocumentId, fulltext.Mentions] | None:
        """The documents that hold a term. None when they are too many to tell anything."""
        if term not in self._mentions:
            rows = [fulltext.mentions(file.db, term) for file in self.files]
            found = {(number, id): each for number, own in enumerate(rows) for id, each in (own or {}).items()}
            self._mentions[term] = None if None in rows else {each: found[each] for each in found if each in self.paths}
        return self._mentions[term]

    def mentioning(self, terms: Sequence[str]) -> Documents:
        """The documents that hold all the terms."""
        return frozenset.intersection(*(frozenset(self.mentions(term) or ()) for term in terms))

    def holds(self, word: str, documents: Documents | None = None) -> bool:
        """Whether a word is in any of some documents, or in the text or the name of any at all."""
        term, among = word.lower(), documents or self.scope
        in_text = any(fulltext.holds(file.db, term, ids_in(among, number)) for number, file in enumerate(self.files))
        return in_text or (documents is None and bool(self.titled(term)))

    def sample(self, term: str, document: DocumentId) -> str:
        """Some of a document's text around a term."""
        file = self.files[document[0]]
        return "\n".join(chunk.text for chunk in file.chunks(fulltext.holding(file.db, term, document[1])))

    def size(self, documents: Iterable[DocumentId]) -> int:
        """In chunks."""
        return sum(len(self.files[number].chunk_ids(id)) for number, id in documents)

    def whole(self, documents: Documents) -> list[Excerpt]:
        chunks: list[list[Chunk]] = [[] for _ in self.files]
        for number, id in documents:
            chunks[number] += self.files[number].chunks(self.files[number].chunk_ids(id))
        return self.excerpts(chunks)

    def best(self, terms: Sequence[str], documents: Documents | None, limit: int) -> list[Excerpt]:
        """The chunks that match best, with their neighbours: an answer often lies just beside the words."""
        chunks = []
        for number, file in enumerate(self.files):
            ids = fulltext.best(file.db, terms, limit, ids_in(documents, number))
            chunks.append(file.chunks({id + step for id in ids for step in (-1, 0, 1)}))
        return self.excerpts(chunks)

    def excerpts(self, chunks: Sequence[Iterable[Chunk]]) -> list[Excerpt]:
        """`chunks` has those of each file."""
        return [each for file, own in zip(self.files, chunks, strict=True) for each in excerpts(file, own, self.files)]

    def _matching(self, pattern: str) -> Documents:
        """A pattern is compared with the file's name, and as many folders as it has. Plain text may be any part."""
        wanted = _plain(pattern.strip()).removeprefix("./")
        depth = wanted.count("/") + 1
        endings = ((each, "/".join(path.split("/")[-depth:])) for each, path in self.paths.items())
        if found := frozenset(each for each, name in endings if wanted in name or fnmatchcase(name, wanted)):
            return found
        if found := frozenset(each for each, path in self.paths.items() if f"/{wanted.strip('/')}/" in path):
            return found  # a folder
        examples = ", ".join(Path(key).name for file in self.files for _, key in file.listing(5))
        remedy = f"Give part of a stored name, such as {examples}" if examples else "Ingest some documents first"
        raise InputError(f"No document's name matches {pattern!r}. {remedy}.")


def ids_in(documents: Documents | None, file: int) -> list[int] | None:
    return None if documents is None else sorted(id for number, id in documents if number == file)


def _plain(path: str) -> str:
    """macOS stores an accent apart from its letter, and people type them as one."""
    return normalize("NFC", path).casefold().replace(os.sep, "/")
