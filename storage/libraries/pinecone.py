"""Pinecone as a LangChain vector store, on the official client.

langchain-pinecone holds that client four major versions back, and downgrades `packaging` with it.
"""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self
from uuid import uuid4

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from ...core.errors import InputError, missing_extra

_MOST_RECORDS = 1000  # in one upsert or delete; also the most matches whose metadata fits one reply
_MOST_REQUEST_BYTES = 1_900_000  # of 2 MB
_MOST_METADATA_BYTES = 40_000


def pinecone_store(index: str, embeddings: Embeddings | None, key: str | None = None) -> VectorStore:
    """An existing Pinecone index, by name or host. The key is PINECONE_API_KEY by default. It connects on first use."""
    if embeddings is None:
        raise InputError("Pinecone needs an embedding model. Name one, such as text-embedding-3-small.")
    return PineconeStore(index, embeddings, key)


class PineconeStore(VectorStore):
    def __init__(self, index: str, embeddings: Embeddings, key: str | None = None) -> None:
        self.index, self._embeddings, self._key = index, embeddings, key

    @property
    def embeddings(self) -> Embeddings:
        return self._embeddings

    @cached_property
    def host(self) -> str:
        """Where the index is, once it has answered: a library must not be bound to a mistyped address."""
        self._client.describe_index_stats()
        return str(self._client.host)

    @cached_property
    def _client(self) -> Any:
        try:
            from pinecone import Pinecone
        except ImportError as error:
            raise missing_extra("pinecone", "Pinecone") from error
        if not (key := self._key or os.environ.get("PINECONE_API_KEY")):
            raise InputError("Pinecone needs a key. Set PINECONE_API_KEY.")
        is_host = "." in self.index or ":" in self.index  # a name holds neither
        return Pinecone(api_key=key).index(host=self.index) if is_host else Pinecone(api_key=key).index(name=self.index)

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        namespace: str = "",
        **kwargs: Any,
    ) -> list[str]:
        texts = list(texts)
        ids = ids or [str(uuid4()) for _ in texts]
        tags = [{**tag, "text": text} for tag, text in zip(metadatas or [{}] * len(texts), texts, strict=True)]
        if any(len(json.dumps(tag, ensure_ascii=False).encode()) > _MOST_METADATA_BYTES for tag in tags):
            raise InputError("A text is over Pinecone's 40 KB of metadata. Split it into shorter ones.")
        rows = zip(ids, self._embeddings.embed_documents(texts), tags, strict=True)
        for batch in _batches({"id": id, "values": list(map(float, row)), "metadata": tag} for id, row, tag in rows):
            self._client.upsert(vectors=batch, namespace=namespace)
        return ids

    def delete(self, ids: list[str] | None = None, *, namespace: str = "", **kwargs: Any) -> bool:
        ids = ids or []
        for at in range(0, len(ids), _MOST_RECORDS):
            try:
                self._client.delete(ids=ids[at : at + _MOST_RECORDS], namespace=namespace)
            except Exception as error:
                # A namespace exists only once it has had a record.
                if getattr(error, "status_code", None) != 404 or "namespace" not in str(error).lower():
                    raise
        return True

    def similarity_search(
        self, query: str, k: int = 4, *, filter: dict[str, Any] | None = None, namespace: str = "", **kwargs: Any
    ) -> list[Document]:
        reply = self._client.query(
            vector=list(map(float, self._embeddings.embed_query(query))),
            top_k=min(k, _MOST_RECORDS),
            filter=filter,
            namespace=namespace,
            include_metadata=True,
        )
        tags = {match.id: dict(match.metadata or {}) for match in reply.matches}
        return [Document(tag.pop("text", ""), id=id, metadata=tag) for id, tag in tags.items()]

    @classmethod
    def from_texts(
        cls, texts: list[str], embedding: Embeddings, metadatas: list[dict[str, Any]] | None = None, **kwargs: Any
    ) -> Self:
        store = cls(kwargs.pop("index"), embedding)
        store.add_texts(texts, metadatas, **kwargs)
        return store


def _batches(records: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    total = 0
    for record in records:
        size = len(json.dumps(record))
        if batch and (len(batch) == _MOST_RECORDS or total + size > _MOST_REQUEST_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(record)
        total += size
    if batch:
        yield batch
