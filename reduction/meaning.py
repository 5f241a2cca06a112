"""What English words mean, as WordLlama's static vectors.

Only two data files of its wheel are read. Importing the package would set up logging, and load pydantic and a client
that downloads models.
"""

import json
import threading
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import tiktoken
from numpy.typing import NDArray
from safetensors.numpy import load_file

from .characters import Ints
from .terms import content_words, fold

Vectors = NDArray[np.float32]

LONGEST_WORD = 24  # letters
_FIRST_BYTE, _FIRST_PIECE = 3, 259  # token numbers
_lock = threading.Lock()


class _Vocabulary:
    """The tokenizer and each token's vector."""

    def __init__(self) -> None:
        home = Path(str(distribution("wordllama").locate_file("wordllama")))
        pieces = json.loads((home / "tokenizers/l2_supercat_tokenizer_config.json").read_bytes())
        # The pieces are numbered in the order of their merges, as tiktoken's are.
        ranks = {bytes([byte]): _FIRST_BYTE + byte for byte in range(256)} | {
            piece.replace("▁", " ").encode(): rank
            for piece, rank in pieces["model"]["vocab"].items()
            if rank >= _FIRST_PIECE
        }
        self.encoding = tiktoken.Encoding("wordllama", pat_str=" [^ ]*", mergeable_ranks=ranks, special_tokens={})
        self._stored = load_file(home / "weights/l2_supercat_256.safetensors")["embedding.weight"]
        self.opens_word = np.zeros(len(self._stored), bool)
        self.opens_word[[rank for piece, rank in ranks.items() if piece[0] == ord(" ")]] = True
        # Widening every vector from half precision would slow the start, so each is widened when it is first met.
        self.table = np.empty(self._stored.shape, np.float32)
        self._rows, self._used = np.full(len(self._stored), -1), 0

    def rows(self, tokens: Ints) -> Ints:
        """Where the tokens' vectors are in `table`."""
        new = np.bincount(tokens[self._rows[tokens] < 0]).nonzero()[0]
        first, self._used = self._used, self._used + len(new)
        self.table[first : self._used], self._rows[new] = self._stored[new], np.arange(first, self._used)
        return self._rows[tokens]


_vocabulary = cache(_Vocabulary)


def word_vectors(words: str) -> Vectors:
    """A row for each of the words, which are parted by single spaces. The more a word says, the longer its vector."""
    with _lock:
        vocabulary = _vocabulary()
        tokens = np.array(vocabulary.encoding.encode_ordinary(f" {words}" if words else ""), np.intp)
        rows = vocabulary.rows(tokens)
    starts = vocabulary.opens_word[tokens].nonzero()[0]
    pieces = np.diff(starts, append=len(tokens))
    vectors = vocabulary.table.take(rows[starts], axis=0)
    for place in range(1, pieces.max(initial=0)):
        longer = (pieces > place).nonzero()[0]
        vectors[longer] += vocabulary.table.take(rows[starts[longer] + place], axis=0)
    return vectors


def norms(vectors: Vectors) -> Vectors:
    found: Vectors = np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-9))
    return found


def similarity(query: str, texts: Sequence[str]) -> list[float]:
    """How close each short text is to the query in meaning: about 0 when unrelated or not English, and at most 1."""
    words = (
        " ".join(word[:LONGEST_WORD] for word in map(fold, content_words(text)) if word.isascii())
        for text in (query, *texts)
    )
    sums = np.array([word_vectors(own).sum(0) for own in words])
    sums /= norms(sums)[:, None]
    return [float(cosine) for cosine in np.vecdot(sums[1:], sums[0])]
