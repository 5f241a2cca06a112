"""Where the terms of a query occur in a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from .characters import FOREIGN, Characters, Floats, Ints
from .related import Likeness, likeness, spelt_out
from .terms import content_words, is_unspaced, stems

Occurrences = tuple[Ints, Ints, Ints, Floats]  # terms, starts, ends and strengths

_MOST_TERMS = 400
_MOST_MEANINGS = 64
_TOPIC = re.compile(r"\D{1,50}?[:：]")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_JOINED = re.compile(r"\b([A-Za-z]{1,2}&[A-Za-z]{1,2})\b")  # "R&D" is one word
PLAIN_QUESTION = 4  # words
SYNONYM = 0.35  # what the closest of other words counts for, where the query's own word counts for 1
_ASIDE = 0.6  # the stress on what follows the question, such as how to answer it
_GUESS = 0.35  # and on the single words behind an abbreviation
_NEAR = 6  # the most characters between the two words of a pair: room for " of " or " and "


@dataclass(frozen=True)
class Matches:
    words: list[str]  # each term as the query spells it: a word, or one ideograph
    pairs: list[tuple[int, int]]  # terms that are neighbours in the query; their numbers follow those of `words`
    phrases: list[list[int]]  # the terms of each query, in order
    stress: list[float]  # how much the query means each word
    terms: Ints  # with `positions` and `strengths`, every occurrence of a term or a pair
    positions: Ints
    strengths: NDArray[np.float32]  # 1 for the word itself, and less for one like it
    likeness: Likeness | None

    def share_found(self) -> float:
        """The share of the first query's words that occur, or of the other queries' words if that is larger."""
        found = np.bincount(self.terms[self.strengths == 1], minlength=len(self.words) + len(self.pairs)) > 0
        number_of = {pair: number for number, pair in enumerate(self.pairs, len(self.words))}
        shares = []
        for phrases in (self.phrases[:1], self.phrases[1:]):
            words: dict[int, bool] = {}
            for phrase in phrases:
                for at, term in enumerate(phrase):
                    # An ideograph alone is seldom a word, so it counts as found only beside its neighbour.
                    forms = [term]
                    if is_unspaced(self.words[term]):
                        around = pairwise(phrase[max(at - 1, 0) : at + 2])
                        forms = [number_of[pair] for pair in around if pair in number_of] or forms
                    words[term] = words.get(term, False) or any(found[form] for form in forms)
            shares.append(sum(words.values()) / max(len(words), 1))
        return max(shares)

    def forms(self, phrase: list[int]) -> list[int]:
        """The terms that stand for a phrase's words. An ideograph alone is seldom a word, so its pairs do."""
        neighbours = set(pairwise(phrase))
        pairs = {
            n: pair
            for n, pair in enumerate(self.pairs, len(self.words))
            if pair in neighbours and all(is_unspaced(self.words[term]) for term in pair)
        }
        return [*pairs, *set(phrase).difference(*pairs.values())]


def _query_words(query: str) -> list[str]:
    words: list[str] = []
    pieces = _JOINED.split(query)
    for word in chain(*(content_words(piece) if at % 2 == 0 else [piece.upper()] for at, piece in enumerate(pieces))):
        if is_unspaced(word):
            words += word
        elif year := re.fullmatch(r"[a-z]{1,2}((?:19|20)\d\d)", word):  # FY2022
            words += [word, year[1]]
        else:
            words.append(word)
    return words


def find_matches(chars: Characters, queries: Sequence[str], *, by_meaning: bool) -> Matches:
    expansions = list(spelt_out(chars, " ".join(queries))) if by_meaning else []
    numbers, words, phrases, stress = _terms(queries, [phrase for _, phrase, _ in expansions])
    pairs = list(dict.fromkeys(pair for phrase in phrases for pair in pairwise(phrase)))[:_MOST_TERMS]
    found = [_find_words(chars, numbers), _find_ideographs(chars, numbers)]
    joined = [(word, [m.end() for m in re.finditer(word, chars.text)]) for word in words if "&" in word]
    for short, uses in (*joined, *((short, uses) for short, _, uses in expansions)):
        if (term := numbers.get(stems([short])[0])) is not None:
            at = np.array(uses, np.intp)
            found.append((np.full(len(at), term), at - 1, at, np.ones(len(at))))
    like = None
    # A name has no synonyms.
    names = {word.lower() for word in _NAME.findall(queries[0].split(":", 1)[-1])}
    common = [
        n for n, word in enumerate(words) if len(word) > 2 and word.isascii() and word.isalpha() and word not in names
    ]
    # A long query that the text has word for word gains nothing from synonyms, and they are the slowest step.
    verbatim = len(words) > PLAIN_QUESTION and set(common).issubset(found[0][0].tolist())
    if by_meaning and common and not verbatim:
        like = likeness(chars, [words[number] for number in common[:_MOST_MEANINGS]])
        close = like.closeness.nonzero()[0]
        at, nearest = like.words[close], np.array(common)[like.nearest[close]]
        found.append((nearest, chars.word_starts[at], chars.word_ends[at], SYNONYM * like.closeness[close]))

    # In order of position, where a word that was found twice counts as the term itself.
    once = np.unique(np.concatenate([starts for _, starts, _, _ in found]), return_index=True)[1]
    terms, starts, ends, strengths = (np.concatenate(column)[once] for column in zip(*found, strict=True))
    pair_numbers = np.full((len(words), len(words)), -1, np.int16)
    for number, pair in enumerate(pairs, len(words)):
        pair_numbers[pair] = number
    paired = pair_numbers[terms[:-1], terms[1:]]
    at = ((paired >= 0) & (starts[1:] - ends[:-1] <= _NEAR)).nonzero()[0]
    return Matches(
        words,
        pairs,
        phrases[: len(queries)],
        stress,
        np.concatenate((terms, paired[at])),
        np.concatenate((starts, starts[at])),
        np.concatenate((strengths, strengths[at] * strengths[at + 1]), dtype=np.float32),
        like,
    )


def _terms(
    queries: Sequence[str], guesses: Sequence[str]
) -> tuple[dict[str, int], list[str], list[list[int]], list[float]]:
    """The number of each stem, and `Matches.words`, `.phrases` and `.stress`."""
    numbers: dict[str, int] = {}
    words, phrases, stress = [], [], []
    for query in (*queries, *guesses):
        spelt, phrase = _query_words(query), []
        stressed = dict.fromkeys(spelt, _GUESS) if query in guesses else _stress(query)
        for word, stem in zip(spelt, stems(spelt), strict=True):
            if stem not in numbers and len(numbers) < _MOST_TERMS:
                numbers[stem] = len(numbers)
                words.append(word)
                stress.append(stressed.get(word, _ASIDE))
            if stem in numbers:
                phrase.append(numbers[stem])
        phrases.append(phrase)
    return numbers, words, phrases, stress


def _stress(query: str) -> dict[str, float]:
    """The words up to the query's last question mark, with more stress on a topic, as in "Rent: when is it due?"."""
    asked = "".join(re.split("[?？]", query)[:-1]) or query
    topic = _TOPIC.match(query)
    return dict.fromkeys(_query_words(asked), 1.0) | dict.fromkeys(_query_words(topic[0] if topic else ""), 1.5)


def _find_ideographs(chars: Characters, numbers: dict[str, int]) -> Occurrences:
    ideographs = {ord(stem): number for stem, number in numbers.items() if is_unspaced(stem)}
    table = np.full(0x10000, -1, np.int16)
    table[list(ideographs)] = list(ideographs.values())
    terms = table.take(chars.codes.take(chars.ideographs))
    at = chars.ideographs[terms >= 0]
    # The end is set back so that only the very next character is near enough to make a pair.
    return terms[terms >= 0].astype(np.intp), at, at + 1 - _NEAR, np.ones(len(at))


def _find_words(chars: Characters, numbers: dict[str, int]) -> Occurrences:
    """Only the few words that open as some term does are cut out and stemmed."""
    wanted = np.zeros((32, 32, 32), bool)
    wanted[FOREIGN] = wanted[:, FOREIGN] = wanted[:, :, FOREIGN] = True
    for stem in numbers:
        # A short stem's last letter may change: "use", "using".
        wanted[
            tuple(min(ord(letter), 127) & 31 for letter in stem[: 3 if len(stem) > 3 or stem[-1] not in "ei" else 2])
        ] = True
    likely = wanted.ravel().take(chars.openings).nonzero()[0]
    starts, ends, text = chars.word_starts[likely], chars.word_ends[likely], chars.text
    spelt = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    distinct = list(set(spelt))
    number_of = {word: numbers.get(stem, -1) for word, stem in zip(distinct, stems(distinct), strict=True)}
    terms = np.fromiter(map(number_of.__getitem__, spelt), np.intp, len(spelt))
    found = terms >= 0
    return terms[found], starts[found], ends[found], np.ones(found.sum())
