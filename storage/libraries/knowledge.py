"""The knowledge base: files go in, and cited passages come out."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import file_digest
from pathlib import Path

from ... import readers, reduction
from ...core.defaults import MAIN_MODEL
from ...core.errors import InputError
from ...readers.limits import FILE_BYTES
from .corpus import Corpus, ids_in
from .excerpts import Excerpt, Found, outline
from .library import Library
from .library_file import CHUNK_TOKENS, LibraryFile
from .searching import Search


@dataclass
class Ingested:
    added: list[Path] = field(default_factory=list)
    replaced: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)
    failed: list[tuple[Path, str]] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    """What could not be read in the files that are stored, such as a scanned page."""
    database: Path | None = None
    """The file that holds the documents, and from which the text of the replaced ones was erased."""


@dataclass(frozen=True)
class StoredDocument:
    """`user` is None for a shared document."""

    name: str
    path: str
    user: str | None


class KnowledgeStore(Library):
    """Documents under `home`, shared or private to a user. Safe for many threads and processes."""

    namespace = "KnowledgeStore"
    folder = "knowledge"

    def ingest(
        self,
        paths: str | Path | Iterable[str | Path],
        *,
        user: str | None = None,
        progress: Callable[[Path, str], None] | None = None,
    ) -> Ingested:
        """Store files and folders. `progress` hears of each file: added, replaced, unchanged or failed."""
        with self._writing(user) as file:
            report = Ingested(database=file.path)
            for path in readers.walk([paths] if isinstance(paths, str | Path) else paths):
                try:
                    outcome, skipped = _store(file, path)
                except InputError as error:
                    outcome = "failed"
                    report.failed.append((path, str(error)))
                else:
                    self._embed(file)
                    getattr(report, outcome).append(path)
                    report.skipped += [(path, sentence) for sentence in skipped]
                if progress:
                    progress(path, outcome)
        return report

    def search(
        self,
        query: str | Sequence[str],
        *,
        documents: str | Sequence[str] = (),
        budget: int = 2000,
        user: str | None = None,
        terms: Sequence[str] = (),
        model: str = MAIN_MODEL,
    ) -> Found:
        """The best passages across the documents that `user` may see, cited and within `budget` tokens.

        Several queries share the budget. `documents` are patterns, one of which a document's name must match.
        """
        queries, patterns, terms = ([given] if isinstance(given, str) else given for given in (query, documents, terms))
        if not (queries := list(dict.fromkeys(each for each in queries if each.strip()))):
            raise InputError("The query is empty. Say what to search for.")
        if budget < 1:
            raise InputError(f"A budget of {budget} tokens holds nothing. Give a budget of 1 or more.")
        with self._visible(user) as files, ExitStack() as snapshots:
            for file in files.values():
                snapshots.enter_context(file.transaction("DEFERRED"))
            corpus = Corpus(list(files.values()), patterns)
            return Search(corpus, queries, terms, budget, model, partial(self._nearest, corpus)).run()

    def overview(self, user: str | None = None, limit: int = 50) -> tuple[int, list[str]]:
        """How many documents `user` may see, and up to `limit` of their names: the user's own first, newest first."""
        with self._visible(user) as files:
            names = [Path(key).name for file in files.values() for _, key in file.listing(limit)]
            return sum(file.count() for file in files.values()), names[:limit]

    def documents(self, user: str | None = None) -> list[StoredDocument]:
        """The user's own documents, then the shared ones."""
        with self._visible(user) as files:
            stored = [(row.key, owner) for owner, file in files.items() for row in file.documents()]
        return [StoredDocument(Path(key).name, key, owner) for key, owner in stored]

    def remove(self, name_or_path: str | Path, user: str | None = None) -> Path:
        """Erase one of the user's own documents or, with no user, a shared one. Gives the file that held it."""
        name = _escaped(Path(name_or_path))
        with self._visible(user) as files:
            file = files.get(user)
            named = file.keys_ending(os.sep + name) if file else []
            if len(named) > 1:
                raise InputError(f"Several documents are called {name!r}. Give a path, such as {named[0]!r}.")
            key = named[0] if named else _key(Path(name_or_path))
            if not (file and (file.documents("key = ?", key) or file.is_erasing(key))):
                whose = "shared document" if user is None else "document of this user"
                raise InputError(f"No {whose} is called {name!r}. List the documents to see their names.")
            return self._delete(file, key)

    def _nearest(self, corpus: Corpus, query: str, budget: int) -> list[Excerpt]:
        """As many of the chunks that the embedding model finds closest as `budget` holds, and at least one."""
        if not (self._vectors and corpus.files):
            return []
        vector, limit = self._vectors.embedder.query(query), max(budget // CHUNK_TOKENS, 1)
        hits = [
            (closeness, number, chunk)
            for number, file in enumerate(corpus.files)
            for chunk, closeness in self._vectors.nearest(file, query, vector, limit, ids_in(corpus.scope, number))
        ]
        closest = sorted(hits, reverse=True)[:limit]
        return corpus.excerpts([[chunk for _, n, chunk in closest if n == own] for own in range(len(corpus.files))])


def _store(file: LibraryFile, path: Path) -> tuple[str, Sequence[str]]:
    """The outcome, and what could not be read. Better readers make a file new, as new bytes do."""
    key, digest = _key(path), _digest(path)
    reading = f"{digest} {readers.VERSION}"
    partial_reading = f"{reading} {readers.can_recognise()}"  # installing OCR may make it whole
    old = file.documents("key = ?", key)
    if old and digest and old[0].digest in (reading, partial_reading):
        return "unchanged", json.loads(old[0].details)["skipped"]
    document = readers.read(path)
    texts = [document.text[start:end] for start, end in reduction.split(document.text, CHUNK_TOKENS)]
    is_same_file = bool(old and digest) and old[0].digest.startswith(digest)
    file.put(key, partial_reading if document.skipped else reading, outline(document), texts, keep_same=is_same_file)
    return "replaced" if old else "added", document.skipped


def _digest(path: Path) -> str:
    """Empty for a file that cannot be hashed quickly: `read` then says what is wrong with it."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= FILE_BYTES:
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return ""


def _key(path: Path) -> str:
    """One key however the folder is spelled. A link to a file keeps its own name, which citations show."""
    return _escaped(Path(os.path.realpath(path.parent), path.name))


def _escaped(path: Path) -> str:
    """Names that differ only in bytes that are no text stay different."""
    return str(path).encode(errors="backslashreplace").decode()
