"""What a text says in other words than the query's: near synonyms, and the phrases behind abbreviations."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .characters import UPPER, Characters, Floats, Ints
from .meaning import norms, word_vectors
from .terms import content_words

_UNRELATED, _SAME = 0.18, 0.8  # cosines
_MOST_WORDS = 30_000  # more distinct words than this are identifiers, and the rarest are left out
_MOST_ABBREVIATIONS = 8
_ABBREVIATION = re.compile(r"\b(?:[A-Z]{3,5}|[A-Z]{1,2}&[A-Z]{1,2})(?=s?\b)", re.ASCII)


@dataclass(frozen=True)
class Likeness:
    """How each word of a text relates to the words of a query."""

    words: Ints  # their numbers among the text's words
    nearest: Ints  # the query's word that is closest in meaning
    closeness: Floats  # to that word, from 0 to 1
    along: Floats  # the length of the word's vector in the direction of the whole query
    squares: Floats  # its whole length, squared


def likeness(chars: Characters, query: Sequence[str]) -> Likeness:
    """Each distinct word is looked up once, so the cost grows with the vocabulary and not with the text."""
    words, firsts, which, counts = vocabulary(chars)
    spans = zip(chars.word_starts[firsts].tolist(), chars.word_ends[firsts].tolist(), strict=True)
    vectors, asked = word_vectors([chars.text[start:end].lower() for start, end in spans]), word_vectors(query)
    products, lengths = np.vecdot(vectors[:, None], asked), norms(vectors)  # `@` would start BLAS threads
    cosines = products / norms(asked)
    closeness = np.clip((cosines.max(1) / lengths - _UNRELATED) / (_SAME - _UNRELATED), 0, 1)
    rarity = np.log1p(len(words) / 15 / counts)
    columns = cosines.argmax(1), closeness, products.sum(1) * rarity, (lengths * rarity) ** 2
    return Likeness(words, *(column[which] for column in columns))


def vocabulary(chars: Characters) -> tuple[Ints, Ints, Ints, Ints]:
    """The Latin words of three letters or more, one of each distinct word, which of those each is, and their counts."""
    sizes, starts = chars.word_ends - chars.word_starts, chars.word_starts
    words = ((sizes > 2) & (chars.kinds.take(starts) >= UPPER) & (chars.codes.take(starts) < 128)).nonzero()[0]
    # A word is told by its length and its first eight letters, which are read as one number.
    letters = np.append(chars.codes.astype(np.uint8) | 32, np.zeros(8, np.uint8))
    eights = np.ndarray(len(chars.codes), "<u8", letters, strides=(1,))
    lengths = sizes[words].astype(np.uint64)
    keys = (eights[starts[words]] << (64 - 8 * np.minimum(lengths, 8))) + lengths
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(counts) > _MOST_WORDS:
        common = np.isin(which, np.argsort(-counts, kind="stable")[:_MOST_WORDS])
        words = words[common]
        _, which, counts = np.unique(keys[common], return_inverse=True, return_counts=True)
    examples = np.empty(len(counts), np.intp)
    examples[which] = words
    return words, examples, which, counts


def spelt_out(chars: Characters, query: str) -> Iterator[str]:
    """For each abbreviation, a phrase with its initials that the text defines, repeats or capitalizes."""
    for short in list(dict.fromkeys(_ABBREVIATION.findall(query)))[:_MOST_ABBREVIATIONS]:
        initials, letters = chars.openings >> 10, short.replace("&", "A")
        at = (initials[: 1 - len(letters)] == ord(letters[0]) & 31).nonzero()[0]
        for place, letter in enumerate(letters[1:], 1):
            at = at[initials[at + place] == ord(letter) & 31]
        shape = re.compile(r",?[\s-]".join("and" if letter == "&" else f"{letter}[a-z]+" for letter in short), re.I)
        votes: Counter[str] = Counter()
        for start, end in zip(chars.word_starts[at], chars.word_ends[at + len(letters) - 1], strict=True):
            if shape.fullmatch(phrase := chars.text[start:end]):
                defined = short in chars.text[end : end + 10]
                votes[" ".join(phrase.lower().split())] += 1 + phrase.istitle() + 9 * defined
        for phrase, count in votes.most_common(5):
            words = content_words(phrase)
            if count > 1 and len(words) > 1 and phrase.startswith(words[0]) and phrase.endswith(words[-1]):
                yield phrase
                break
