"""Where the terms of a query occur in a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from Stemmer import Stemmer  # type: ignore[import-not-found]

from .characters import FOREIGN, Characters, Ints
from .terms import content_words, fold, is_unspaced

_MOST_TERMS = 400
_STEM = 7
_NEAR = 6  # the most characters between the two words of a pair: room for " of " or " and "


@dataclass(frozen=True)
class Matches:
    words: list[str]  # each term as the query spells it: a word, or one ideograph
    pairs: list[tuple[int, int]]  # terms that are neighbours in the query; their numbers follow those of `words`
    phrases: list[list[int]]  # the terms of each query, in order
    terms: Ints  # with `positions`, every occurrence of a term or a pair
    positions: Ints

    def share_found(self) -> float:
        """The share of the first query's words that occur, or of the other queries' words if that is larger."""
        found = np.bincount(self.terms, minlength=len(self.words) + len(self.pairs)) > 0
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


def _stems(words: Sequence[str]) -> list[str]:
    stems: list[str] = Stemmer("english", 0).stemWords([fold(word) for word in words])
    return [stem[:_STEM] if stem.isalpha() else stem for stem in stems]


def _query_words(query: str) -> list[str]:
    words: list[str] = []
    for word in content_words(query):
        if is_unspaced(word):
            words += word
        elif year := re.fullmatch(r"[a-z]{1,2}((?:19|20)\d\d)", word):  # FY2022
            words += [word, year[1]]
        else:
            words.append(word)
    return words


def find_matches(chars: Characters, queries: Sequence[str]) -> Matches:
    numbers: dict[str, int] = {}
    words, phrases = [], []
    for query in queries:
        spelt, phrase = _query_words(query), []
        for word, stem in zip(spelt, _stems(spelt), strict=True):
            if stem not in numbers and len(numbers) < _MOST_TERMS:
                numbers[stem] = len(numbers)
                words.append(word)
            if stem in numbers:
                phrase.append(numbers[stem])
        phrases.append(phrase)
    pairs = list(dict.fromkeys(pair for phrase in phrases for pair in pairwise(phrase)))[:_MOST_TERMS]

    if not words:
        return Matches(words, pairs, phrases, np.empty(0, np.intp), np.empty(0, np.intp))
    terms, starts, ends = _find_words(chars, numbers)
    if ideographs := {ord(stem): number for stem, number in numbers.items() if is_unspaced(stem)}:
        table = np.full(0x10000, -1, np.intp)
        table[list(ideographs)] = list(ideographs.values())
        found: Ints = table.take(chars.codes.take(chars.ideographs))
        at = chars.ideographs[found >= 0]
        order = np.argsort(np.concatenate((starts, at)), kind="stable")
        # The end is set back so that only the very next character is near enough to make a pair.
        ends = np.concatenate((ends, at + 1 - _NEAR))[order]
        terms = np.concatenate((terms, found[found >= 0]))[order]
        starts = np.concatenate((starts, at))[order]

    pair_numbers = np.full((len(words), len(words)), -1, np.int16)
    for number, pair in enumerate(pairs, len(words)):
        pair_numbers[pair] = number
    paired = pair_numbers[terms[:-1], terms[1:]]
    close = ((paired >= 0) & (starts[1:] - ends[:-1] <= _NEAR)).nonzero()[0]
    return Matches(
        words, pairs, phrases, np.concatenate((terms, paired[close])), np.concatenate((starts, starts[close]))
    )


def _find_words(chars: Characters, numbers: dict[str, int]) -> tuple[Ints, Ints, Ints]:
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
    number_of = {word: numbers.get(stem, -1) for word, stem in zip(distinct, _stems(distinct), strict=True)}
    terms = np.fromiter(map(number_of.__getitem__, spelt), np.intp, len(spelt))
    found = terms >= 0
    return terms[found], starts[found], ends[found]
