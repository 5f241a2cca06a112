"""What a text says in other words than the query's: near synonyms, and the phrases behind abbreviations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from .characters import SPACE, UPPER, Characters, Floats, Ints
from .meaning import LONGEST_WORD, Vectors, norms, word_vectors
from .sentences import Span
from .terms import content_words
from .tokens import encoding_for

Expansion = tuple[str, str, list[int]]  # an abbreviation, its phrase, and where each use of the phrase ends

_UNRELATED, _SAME = 0.18, 0.8  # cosines
_ALIKE = 0.21  # an abbreviation and its phrase
_MOST_WORDS = 30_000  # more distinct words than this are identifiers, and the rarest are left out
_MOST_ABBREVIATIONS = 8
_SHORT_WORD = re.compile(r"\b(?:[A-Za-z]{1,2}&[A-Za-z]{1,2}\b|[A-Z]{3,5}(?=s?\b)|[a-z]{3,4}\b)", re.ASCII)


@dataclass(frozen=True)
class Likeness:
    """How each word of a text relates to the words of a query."""

    words: Ints  # their numbers among the text's words
    nearest: Ints  # the query's word that is closest in meaning
    closeness: Floats  # to that word, from 0 to 1
    along: Floats  # the length of the word's vector in the direction of the whole query
    squares: Vectors  # its whole length, squared


def likeness(chars: Characters, query: Sequence[str]) -> Likeness:
    """Each distinct word is looked up once, so the cost grows with the vocabulary and not with the text."""
    words, firsts, which, counts = _vocabulary(chars)
    vectors = word_vectors(_spelt(chars, firsts))
    asked = word_vectors(" ".join(word[:LONGEST_WORD] for word in query))
    products, lengths = np.vecdot(vectors[:, None], asked), norms(vectors)  # `@` would start BLAS threads
    cosines = products / norms(asked)
    closeness = _closeness(cosines.max(1) / lengths)
    rarity = np.log1p(len(words) / 15 / counts)
    along, squares = products.sum(1) * rarity, (lengths * rarity) ** 2
    return Likeness(words, cosines.argmax(1)[which], closeness[which], along[which], squares[which])


def synonyms(query: Iterable[str], words: Iterable[str]) -> dict[str, float]:
    """Those of the `words` that are like one of the query's in meaning, each with its closeness from 0 to 1."""
    asked, known = ([word for word in each if word.isascii() and word.isalpha()] for each in (query, words))
    if not (asked and known):
        return {}
    first, second = (word_vectors(" ".join(word[:LONGEST_WORD] for word in each)) for each in (asked, known))
    closeness = _closeness((np.vecdot(second[:, None], first) / norms(first)).max(1) / norms(second))
    return {known[at]: float(closeness[at]) for at in closeness.nonzero()[0]}


def _closeness(cosines: Floats) -> Floats:
    return np.clip((cosines - _UNRELATED) / (_SAME - _UNRELATED), 0, 1)


def _vocabulary(chars: Characters) -> tuple[Ints, Ints, Ints, Ints]:
    """The Latin words worth looking up, one of each distinct word, which of those each is, and their counts."""
    sizes, starts = chars.word_ends - chars.word_starts, chars.word_starts
    words = ((sizes > 2) & (chars.kinds.take(starts) >= UPPER) & (chars.codes.take(starts) < 128)).nonzero()[0]
    starts, sizes = starts[words], sizes[words].astype(np.uint64)
    # A word is told by its length and its first eight letters, which are read as one number.
    letters = np.append(chars.codes.astype(np.uint8) | 32, np.zeros(8, np.uint8))
    eights = np.ndarray(len(chars.codes), "<u8", letters, strides=(1,))
    keys = (eights[starts] << (64 - 8 * np.minimum(sizes, 8))) + sizes
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    examples = np.empty(len(counts), np.intp)
    examples[which] = words

    # Passing names are many, slow to look up and without synonyms. They have a capital in mid-sentence.
    named = (chars.kinds[starts] == UPPER) & (chars.kinds[starts - 1] == SPACE) & (chars.kinds[starts - 2] >= UPPER)
    wanted = (counts > 2) | (np.bincount(which, named) < counts)
    if len(counts) > _MOST_WORDS:
        wanted[np.argsort(-counts, kind="stable")[_MOST_WORDS:]] = False
    kept = wanted[which]
    return words[kept], examples[wanted], (wanted.cumsum() - 1)[which[kept]], counts[wanted]


def _spelt(chars: Characters, words: Ints) -> str:
    """The words in lower case, with a space between them."""
    starts = chars.word_starts[words]
    sizes = np.minimum(chars.word_ends[words] - starts, LONGEST_WORD) + 1
    ends = sizes.cumsum()
    codes = chars.codes.take(np.arange(sizes.sum()) + (starts - ends + sizes).repeat(sizes))
    codes[ends - 1] = ord(" ")
    return str(codes[:-1].tobytes(), "utf-32-le").lower()


def spelt_out(chars: Characters, query: str) -> Iterator[Expansion]:
    """The abbreviations of the query that the text spells out."""
    shorts = dict.fromkeys(word.upper() for word in dict.fromkeys(_SHORT_WORD.findall(query)) if _is_abbreviation(word))
    for short in list(shorts)[:_MOST_ABBREVIATIONS]:
        uses = {phrase: spans for phrase, spans in _with_initials(chars, short).items() if _is_term(phrase)}
        if uses and (phrase := _meant(short, uses, chars.text)):
            yield short, phrase, [end for _, end in uses[phrase]]


def _meant(short: str, uses: dict[str, list[Span]], text: str) -> str | None:
    """Many phrases have the initials by chance. The right one is defined so, alike in meaning, or far the commonest."""
    likely = nlargest(20, uses, key=lambda phrase: len(uses[phrase]))
    for phrase in likely:
        if any(short in text[end : end + 10] and "(" in text[end : end + 3] for _, end in uses[phrase]):
            return phrase
    vectors = np.array([word_vectors(words[:200]).sum(0) for words in (short, *likely)])
    cosines = np.vecdot(vectors[1:], vectors[0]) / norms(vectors[1:]) / norms(vectors[0])
    if cosines.max() > _ALIKE:
        return likely[int(cosines.argmax())]
    count, others = len(uses[likely[0]]), sum(map(len, uses.values())) - len(uses[likely[0]])
    return likely[0] if count > others and (count > 2 or "&" in short) else None


def is_name(word: str) -> bool:
    """Whether the word is seldom written in lower case."""
    lower, title = _tokens(word.lower()), _tokens(word.title())
    return len(lower) > 1 or (len(title) == 1 and title < lower)


def _is_abbreviation(word: str) -> bool:
    upper, given = _tokens(word.upper()), _tokens(word)
    return "&" in word or (len(upper), upper) <= (len(given), given)


def _tokens(word: str) -> list[int]:
    """A tokenizer's table is in order of frequency, so it knows that "CEO" is commoner than "ceo"."""
    return encoding_for("").encode_ordinary(f" {word[:LONGEST_WORD]}")


def _is_term(phrase: str) -> bool:
    words = content_words(phrase)
    return len(words) > 1 and phrase.startswith(words[0]) and phrase.endswith(words[-1])


def _with_initials(chars: Characters, short: str) -> dict[str, list[Span]]:
    initials, letters = chars.openings >> 10, short.replace("&", "A")
    at = (initials[: 1 - len(letters)] == ord(letters[0]) & 31).nonzero()[0]
    for place, letter in enumerate(letters[1:], 1):
        at = at[initials[at + place] == ord(letter) & 31]
    shape = re.compile(r",?[\s-]".join("and" if letter == "&" else f"{letter}[a-z]+" for letter in short), re.I)
    uses: dict[str, list[Span]] = {}
    for start, end in zip(chars.word_starts[at].tolist(), chars.word_ends[at + len(letters) - 1].tolist(), strict=True):
        if shape.fullmatch(chars.text, start, end):
            uses.setdefault(" ".join(chars.text[start:end].lower().split()), []).append((start, end))
    return uses
