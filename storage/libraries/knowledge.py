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
from .library import Library
from .shelf import Piece, Shelf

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
        with self._writing(user) as shelf:
            for path in walk([paths] if isinstance(paths, str | Path) else paths):
                try:
                    outcome = _store(shelf, path)
                except InputError as error:
                    outcome = "failed"
                    report.failed.append((path, str(error)))
                else:
                    self._embed(shelf)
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
            shelves = list(visible.values())
            for shelf in shelves:
                snapshots.enter_context(shelf.transaction("DEFERRED"))
            by_words = {shelf: _by_words(shelf, words, limit) for shelf in shelves}
            # `reduce` ranks by words, so what is found by meaning has a share of the budget to itself.
            share = budget // 4 if any(by_words.values()) else budget
            by_meaning = self._by_meaning(shelves, query, share)
            first = select(_excerpts(by_meaning, shelves), partial(reduce, budget=share))
            rest = _excerpts({shelf: by_words[shelf] - by_meaning.get(shelf, set()) for shelf in shelves}, shelves)
        left = budget - (reduction.count_tokens(first.text, model) + 2 if first.text else 0)
        second = select(rest, partial(reduce, budget=left)) if left > 0 else Found()
        return Found("\n\n".join(filter(None, [first.text, second.text])), first.passages + second.passages)

    def documents(self, user: str | None = None) -> list[StoredDocument]:
        """The user's own documents, then the shared ones."""
        with self._visible(user) as shelves:
            stored = [(entry.key, owner) for owner, shelf in shelves.items() for entry in shelf.entries()]
        return [StoredDocument(Path(key).name, key, owner) for key, owner in stored]

    def remove(self, name_or_path: str | Path, user: str | None = None) -> None:
        """Remove one of the user's own documents or, with no user, a shared one."""
        name = _storable(Path(name_or_path))
        with self._visible(user) as shelves:
            shelf = shelves.get(user)
            named = shelf.keys_ending(os.sep + name) if shelf else []
            if len(named) > 1:
                raise InputError(f"Several documents are called {name!r}. Give a path, such as {named[0]!r}.")
            key = named[0] if named else _key(Path(name_or_path))
            if not (shelf and shelf.entries("key = ?", key)):
                whose = "shared document" if user is None else "document of this user"
                raise InputError(f"No {whose} is called {name!r}. List the documents to see their names.")
            self._delete(shelf, key)

    def _by_meaning(self, shelves: list[Shelf], query: str, budget: int) -> dict[Shelf, set[Piece]]:
        """As many of the closest passages as `budget` holds, and at least one."""
        if not (self._vectors and shelves and budget):
            return {}
        vector, limit = self._vectors.embedder.query(query), max(budget // _PASSAGE_TOKENS, 1)
        hits = [(shelf, *hit) for shelf in shelves for hit in self._vectors.nearest(shelf, query, vector, limit)]
        closest = sorted(hits, key=lambda hit: -hit[2])[:limit]
        return {shelf: {piece for owner, piece, _ in closest if owner is shelf} for shelf in shelves}


def _store(shelf: Shelf, path: Path) -> str:
    key, digest = _key(path), _digest(path)
    old = shelf.entries("key = ?", key)
    if old and digest and old[0].digest == digest:
        return "unchanged"
    document = read(path)
    texts = [document.text[start:end] for start, end in reduction.split(document.text, _PASSAGE_TOKENS)]
    shelf.put(key, digest, outline(document), texts)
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


def _by_words(shelf: Shelf, words: list[str], limit: int) -> set[Piece]:
    """The passages that match best, with their neighbours: an answer often lies just beside the words."""
    ids = fulltext.best(shelf.db, words, limit)
    return set(shelf.pieces({id + step for id in ids for step in (-1, 0, 1)}))


def _excerpts(pieces: dict[Shelf, set[Piece]], shelves: list[Shelf]) -> list[Excerpt]:
    return [excerpt for shelf, own in pieces.items() for excerpt in excerpts(shelf, own, shelves)]
