"""The knowledge base: files go in, and cited passages come out."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import file_digest
from pathlib import Path

from ... import reduction
from ...core.defaults import MAIN_MODEL
from ...core.errors import InputError
from ...readers import read, walk
from ...readers.limits import FILE_BYTES
from . import fulltext
from .excerpts import Excerpt, Found, excerpts, outline, select
from .files import Chunk, LibraryFile
from .library import Library

_PASSAGE_TOKENS = 250
_CANDIDATE_BUDGETS = 8  # `reduce` chooses among matches of this many times the budget
_MOST_SPARE_TOKENS = 30_000


@dataclass
class Ingested:
    added: list[Path] = field(default_factory=list)
    replaced: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)
    failed: list[tuple[Path, str]] = field(default_factory=list)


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
        report = Ingested()
        with self._writing(user) as file:
            for path in walk([paths] if isinstance(paths, str | Path) else paths):
                try:
                    outcome = _store(file, path)
                except InputError as error:
                    outcome = "failed"
                    report.failed.append((path, str(error)))
                else:
                    self._embed(file)
                    getattr(report, outcome).append(path)
                if progress:
                    progress(path, outcome)
        return report

    def search(
        self,
        query: str,
        *,
        budget: int = 2000,
        user: str | None = None,
        terms: Sequence[str] = (),
        model: str = MAIN_MODEL,
    ) -> Found:
        """The best passages across the documents that `user` may see, cited and within `budget` tokens."""
        if not query.strip():
            raise InputError("The query is empty. Say what to search for.")
        if budget < 1:
            raise InputError(f"A budget of {budget} tokens holds nothing. Give a budget of 1 or more.")
        reduce = partial(reduction.reduce, objective=query, terms=terms, model=model)
        words = reduction.search_terms(" ".join([query, *terms]))
        limit = max(min(_CANDIDATE_BUDGETS * budget, budget + _MOST_SPARE_TOKENS) // _PASSAGE_TOKENS, 32)
        with self._visible(user) as visible, ExitStack() as snapshots:
            files = list(visible.values())
            for file in files:
                snapshots.enter_context(file.transaction("DEFERRED"))
            by_words = {file: _by_words(file, words, limit) for file in files}
            # `reduce` ranks by words, so what is found by meaning has a share of the budget to itself.
            share = budget // 4 if any(by_words.values()) else budget
            by_meaning = self._by_meaning(files, query, share)
            first = select(_excerpts(by_meaning, files), partial(reduce, budget=share))
            rest = _excerpts({file: by_words[file] - by_meaning.get(file, set()) for file in files}, files)
        left = budget - (reduction.count_tokens(first.text, model) + 2 if first.text else 0)
        second = select(rest, partial(reduce, budget=left)) if left > 0 else Found()
        return Found("\n\n".join(filter(None, [first.text, second.text])), first.passages + second.passages)

    def documents(self, user: str | None = None) -> list[StoredDocument]:
        """The user's own documents, then the shared ones."""
        with self._visible(user) as files:
            stored = [(row.key, owner) for owner, file in files.items() for row in file.documents()]
        return [StoredDocument(Path(key).name, key, owner) for key, owner in stored]

    def remove(self, name_or_path: str | Path, user: str | None = None) -> None:
        """Remove one of the user's own documents or, with no user, a shared one."""
        name = _storable(Path(name_or_path))
        with self._visible(user) as files:
            file = files.get(user)
            named = file.keys_ending(os.sep + name) if file else []
            if len(named) > 1:
                raise InputError(f"Several documents are called {name!r}. Give a path, such as {named[0]!r}.")
            key = named[0] if named else _key(Path(name_or_path))
            if not (file and file.documents("key = ?", key)):
                whose = "shared document" if user is None else "document of this user"
                raise InputError(f"No {whose} is called {name!r}. List the documents to see their names.")
            self._delete(file, key)

    def _by_meaning(self, files: list[LibraryFile], query: str, budget: int) -> dict[LibraryFile, set[Chunk]]:
        """As many of the closest passages as `budget` holds, and at least one."""
        if not (self._vectors and files and budget):
            return {}
        vector, limit = self._vectors.embedder.query(query), max(budget // _PASSAGE_TOKENS, 1)
        hits = [(file, *hit) for file in files for hit in self._vectors.nearest(file, query, vector, limit)]
        closest = sorted(hits, key=lambda hit: -hit[2])[:limit]
        return {file: {chunk for owner, chunk, _ in closest if owner is file} for file in files}


def _store(file: LibraryFile, path: Path) -> str:
    key, digest = _key(path), _digest(path)
    old = file.documents("key = ?", key)
    if old and digest and old[0].digest == digest:
        return "unchanged"
    document = read(path)
    texts = [document.text[start:end] for start, end in reduction.split(document.text, _PASSAGE_TOKENS)]
    file.put(key, digest, outline(document), texts)
    return "replaced" if old else "added"


def _digest(path: Path) -> str:
    """Empty for a file that cannot be hashed quickly: `read` then says what is wrong with it."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= FILE_BYTES:
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return ""


def _key(path: Path) -> str:
    """One key however the folder is spelled. A link to a file keeps its own name, which citations show."""
    return _storable(Path(os.path.realpath(path.parent), path.name))


def _storable(path: Path) -> str:
    return str(path).encode(errors="backslashreplace").decode()


def _by_words(file: LibraryFile, words: list[str], limit: int) -> set[Chunk]:
    """The passages that match best, with their neighbours: an answer often lies just beside the words."""
    ids = fulltext.best(file.db, words, limit)
    return set(file.chunks({id + step for id in ids for step in (-1, 0, 1)}))


def _excerpts(chunks: dict[LibraryFile, set[Chunk]], files: list[LibraryFile]) -> list[Excerpt]:
    return [excerpt for file, own in chunks.items() for excerpt in excerpts(file, own, files)]
