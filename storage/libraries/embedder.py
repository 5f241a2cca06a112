"""An embedding model, and the judgement of whether two texts are close in meaning."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from ...core.errors import ContextEngineError, explain
from ...core.material import storable
from ...core.settings import name_of
from ...reduction import clip

Floats = NDArray[np.float32]

# Unrelated texts have a cosine near 0 with one model and near 0.75 with another. These show where a model's zero is.
_UNRELATED = (
    "The heron stood in the shallows until the tide turned.",
    "Fold the egg whites into the batter and bake for forty minutes.",
    "Tenants must give notice in writing before the first of the month.",
    "The compiler reports an error when a variable is used before it is set.",
    "She won the final set after saving two match points.",
    "Glaciers carved these valleys during the last ice age.",
    "这座石桥建于明代，桥头有两棵老槐树。",
    "乐队下周在体育馆排练，门票已经售完。",
)
CLOSE = 0.28  # about where unrelated passages end with all-MiniLM-L6-v2 and e5-small-v2 alike


class Embedder:
    def __init__(self, embeddings: Embeddings, scrub: Callable[[str], str] = str) -> None:
        self._embeddings, self.scrub = embeddings, scrub
        self.name = name_of(embeddings)
        self.query = lru_cache(64)(self._query)  # a batch asks the same thing for every file

    def passages(self, texts: Sequence[str]) -> Floats:
        with reported(f"The embedding model {self.name}"):
            return _unit(self._embeddings.embed_documents([*map(self.scrub, texts)]))

    def _query(self, text: str) -> Floats:
        with reported(f"The embedding model {self.name}"):
            vector: Floats = _unit([self._embeddings.embed_query(sendable(self.scrub(text)))])[0]
        return vector

    def closeness(self, query: Floats, passages: Floats) -> Floats:
        """Cosines on a scale that suits any model: 0 for an unrelated text and 1 for the same text."""
        zero = min(float(np.median(self._unrelated @ query)), 0.99)
        return np.asarray((passages @ query - zero) / (1 - zero), dtype=np.float32)

    @property
    def fingerprint(self) -> list[float]:
        """The vector of a fixed sentence. It tells apart two models, or two sizes of one, that share a name."""
        return [round(float(value), 5) for value in self._unrelated[0]]

    def is_same(self, name: str, fingerprint: list[float]) -> bool:
        ours = self._unrelated[0]
        return name == self.name and len(ours) == len(fingerprint) and bool(np.linalg.norm(ours - fingerprint) < 0.3)

    @cached_property
    def _unrelated(self) -> Floats:
        return self.passages(_UNRELATED)


def sendable(query: str) -> str:
    """The opening of a query, which any model can take: short, and with no lone surrogate."""
    return clip(storable(query), 500)


def _unit(vectors: list[list[float]]) -> Floats:
    rows = np.array(vectors, dtype=np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return rows


@contextmanager
def reported(service: str) -> Iterator[None]:
    """Each provider has errors of its own; the caller gets one kind, on one line."""
    try:
        yield
    except ContextEngineError:
        raise
    except Exception as error:
        cause = explain(error)[:300].rstrip(".")
        raise ContextEngineError(f"{service} failed: {cause}. Check its key and address, and try again.") from error
