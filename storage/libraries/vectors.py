"""Finding passages by meaning. Their vectors are in the library file itself, or in a LangChain vector store."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from heapq import nlargest
from operator import itemgetter
from typing import Any
from uuid import UUID, uuid5

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from ...core.errors import InputError
from .embedder import CLOSE, Embedder, Floats, reported, sendable
from .fulltext import IDS_PER_DOCUMENT, among
from .library_file import Chunk, LibraryFile
from .pinecone import PineconeStore

log = logging.getLogger(__name__)
_BATCH = 128
_DEEP = 200
_WIDEST = 4096


class Vectors:
    def __init__(
        self, embeddings: Embeddings | None, store: VectorStore | None, namespace: str, scrub: Callable[[str], str]
    ) -> None:
        # A vector store embeds with its own model, whichever other one it is offered.
        if (embeddings := getattr(store, "embeddings", None) or embeddings) is None:
            raise InputError("The vector store does not say which model it embeds with. Name the embedding model too.")
        self.embedder = Embedder(embeddings, scrub)
        self._store = store
        self._scope = {"namespace": namespace} if "Pinecone" in type(store).__name__ else {}

    @property
    def store_name(self) -> str | None:
        if isinstance(self._store, PineconeStore):
            with reported("Pinecone"):
                return f"the Pinecone index at {self._store.host}"
        return None if self._store is None else type(self._store).__name__

    def check(self, file: LibraryFile) -> None:
        """Refuse a file that another model embedded, or whose vectors are elsewhere."""
        if (model := file.setting("model")) is None:
            return
        if not self.embedder.is_same(*model):
            other = "a different model of that name" if model[0] == self.embedder.name else self.embedder.name
            raise InputError(
                f"This library was embedded with {model[0]} ({len(model[1])} dimensions), not with {other}. "
                "Use that model, or remove the content and add it again."
            )
        if (store := file.setting("vector_store")) != self.store_name:
            raise InputError(
                f"This library keeps its vectors in {store or 'its own file'}, not in "
                f"{self.store_name or 'its own file'}. Use the same setting, or remove the content and add it again."
            )

    def update(self, file: LibraryFile) -> None:
        """Embed the passages that have no vector yet. Each step can be repeated, so a crash loses nothing."""
        self.purge(file)
        while chunks := _waiting(file):
            self._claim(file)
            texts = [self.embedder.scrub(chunk.text) for chunk in chunks]
            blobs: Sequence[bytes | None] = [None] * len(chunks)
            if self._store is None:
                blobs = [row.tobytes() for row in self.embedder.passages(texts)]
            else:
                key = file.setting("id")
                tags = [{"shelf": key, "passage": str(chunk.id)} for chunk in chunks]
                with reported("The vector store"):
                    self._store.add_texts(texts, tags, ids=[_id(key, chunk.id) for chunk in chunks], **self._scope)
            with file.transaction():
                for chunk, blob in zip(chunks, blobs, strict=True):
                    if file.chunks([chunk.id]):
                        file.db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", (chunk.id, blob))
                    elif self._store is not None:  # another process removed it meanwhile
                        file.db.execute("INSERT OR IGNORE INTO stale VALUES (?)", (chunk.id,))

    def purge(self, file: LibraryFile) -> None:
        """Delete from the vector store what was deleted from the file."""
        if stale := file.db.execute("SELECT passage FROM stale").fetchall():
            self._drop(file, stale)
            with file.transaction():
                file.db.executemany("DELETE FROM stale WHERE passage = ?", stale)

    def erase(self, file: LibraryFile) -> None:
        self._drop(file, file.db.execute("SELECT id FROM passages UNION SELECT passage FROM stale").fetchall())

    def nearest(
        self, file: LibraryFile, text: str, query: Floats, limit: int, documents: Sequence[int] | None = None
    ) -> list[tuple[Chunk, float]]:
        """Up to `limit` chunks of `documents`, or of all, that are close to `text`, whose vector is `query`."""
        self.check(file)
        if _waiting(file):
            log.warning("Some of the library is not embedded, and is found by its words alone. Ingest again to fix it.")
        if file.setting("model") is None:
            return []
        if self._store is None:
            ids = self._scan(file, query, limit, documents)
        elif documents is None:
            ids = self._ask(self._store, file, text, limit)
        else:  # the store does not know a chunk's document
            wanted = set(documents)
            ids = [id for id in self._ask(self._store, file, text, _DEEP) if id // IDS_PER_DOCUMENT in wanted][:limit]
        if not (chunks := file.chunks(ids)):
            return []
        if self._store is None:
            read = "SELECT vector FROM vectors WHERE passage = ?"
            vectors = _matrix([file.db.execute(read, (chunk.id,)).fetchone()[0] for chunk in chunks])
        else:  # stores disagree on what a score means, and even on whether more is better
            vectors = self.embedder.passages([chunk.text for chunk in chunks])
        scored = zip(chunks, self.embedder.closeness(query, vectors).tolist(), strict=True)
        return [(chunk, closeness) for chunk, closeness in scored if closeness >= CLOSE]

    def _claim(self, file: LibraryFile) -> None:
        settings: dict[str, Any] = {"model": [self.embedder.name, self.embedder.fingerprint]}
        if self.store_name:
            settings["vector_store"] = self.store_name
        with file.transaction():
            self.check(file)
            rows = [(name, json.dumps(value)) for name, value in settings.items()]
            file.db.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", rows)

    def _drop(self, file: LibraryFile, rows: list[tuple[int]]) -> None:
        assert self._store is not None
        key = file.setting("id")
        for at in range(0, len(rows), _BATCH):
            with reported("The vector store"):
                self._store.delete([_id(key, chunk) for (chunk,) in rows[at : at + _BATCH]], **self._scope)

    def _scan(self, file: LibraryFile, query: Floats, limit: int, documents: Sequence[int] | None) -> list[int]:
        best: list[tuple[int, float]] = []
        cursor = file.db.execute(f"SELECT passage, vector FROM vectors {among('passage', documents)}")
        while rows := cursor.fetchmany(512):
            ids, blobs = zip(*rows, strict=True)
            best = nlargest(limit, [*best, *zip(ids, (_matrix(blobs) @ query).tolist(), strict=True)], itemgetter(1))
        return [chunk for chunk, _ in best]

    def _ask(self, store: VectorStore, file: LibraryFile, text: str, limit: int) -> list[int]:
        """Ids alone are taken from the store, and looked up in this file, so no filter is trusted with privacy."""
        key = file.setting("id")
        (wanted,) = file.db.execute("SELECT count(*) FROM (SELECT 1 FROM vectors LIMIT ?)", (limit,)).fetchone()

        def ask(k: int, **options: Any) -> tuple[list[int], int]:
            hits = store.similarity_search(sendable(self.embedder.scrub(text)), k=k, **options, **self._scope)
            return [int(hit.metadata["passage"]) for hit in hits if hit.metadata.get("shelf") == key], len(hits)

        # LangChain has no common filter. Most stores take a mapping and some a function; the rest raise or ignore it.
        for dialect in ({"shelf": key}, lambda hit: hit.metadata.get("shelf") == key):
            with suppress(Exception):
                own, total = ask(limit, filter=dialect)
                if own and (len(own) == total or len(own) >= wanted):
                    return own
        k = 4 * limit
        with reported("The vector store"):
            while True:
                own, total = ask(k)
                if len(own) >= wanted or total < k or k >= _WIDEST:
                    return own[:limit]
                k = min(4 * k, _WIDEST)


def _waiting(file: LibraryFile) -> list[Chunk]:
    """The next passages to embed. They are embedded in order, so these follow the last one that has a vector."""
    find = "SELECT * FROM passages WHERE id > (SELECT coalesce(max(passage), 0) FROM vectors) ORDER BY id LIMIT ?"
    return [Chunk(*row) for row in file.db.execute(find, (_BATCH,))]


def _id(file: str, chunk: int) -> str:
    """A UUID, which is the one form of id that every store accepts."""
    return str(uuid5(UUID(file), str(chunk)))


def _matrix(blobs: Sequence[bytes]) -> Floats:
    return np.frombuffer(b"".join(blobs), dtype=np.float32).reshape(len(blobs), -1)
