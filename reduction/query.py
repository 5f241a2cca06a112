"""The terms of an objective and of the phrases that come with it, numbered and stressed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from .terms import content_words, is_unspaced, stems

_MOST_TERMS = 400
_PLAIN = 4  # words
_TOPIC_STRESS = 1.5
_ASIDE = 0.6  # the stress on what follows the question, such as how to answer it
_GUESS = 0.35  # and on the single words behind an abbreviation
_TOPIC = re.compile(r"\D{1,50}?[:：]")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_JOINED = re.compile(r"\b([A-Za-z]{1,2}&[A-Za-z]{1,2})\b")  # "R&D" is one word


@dataclass(frozen=True)
class Query:
    numbers: dict[str, int]  # of the terms, by their stems
    words: list[str]  # each term as the query spells it: a word, or one ideograph
    stress: list[float]  # how much the query means each
    common: list[int]  # the terms that are English words and not names, so that they may have synonyms
    pairs: list[tuple[int, int]]  # terms that are neighbours; their numbers follow those of `words`
    phrases: list[list[int]]  # the terms of the objective and of each phrase, in order

    @property
    def is_plain(self) -> bool:
        """It has only a few terms, which leaves much to other signs."""
        return len(self.words) <= _PLAIN

    def forms(self, phrase: list[int]) -> list[int]:
        """The terms that stand for a phrase's words. An ideograph alone is seldom a word, so its pairs do."""
        neighbours = set(pairwise(phrase))
        pairs = {
            n: pair
            for n, pair in enumerate(self.pairs, len(self.words))
            if pair in neighbours and all(is_unspaced(self.words[term]) for term in pair)
        }
        return [*pairs, *set(phrase).difference(*pairs.values())]


def parse(phrases: Sequence[str], guesses: Sequence[str]) -> Query:
    """The first phrase is the objective. The `guesses` spell out its abbreviations."""
    numbers: dict[str, int] = {}
    words, stress, numbered = [], [], []
    for phrase in (*phrases, *guesses):
        spelt, terms = _words(phrase), []
        stressed = _stress(phrase) if phrase in phrases else dict.fromkeys(spelt, _GUESS)
        for word, stem in zip(spelt, stems(spelt), strict=True):
            if stem not in numbers and len(numbers) < _MOST_TERMS:
                numbers[stem] = len(numbers)
                words.append(word)
                stress.append(stressed.get(word, _ASIDE))
            if stem in numbers:
                terms.append(numbers[stem])
        numbered.append(terms)
    names = {word.lower() for word in _NAME.findall(phrases[0].split(":", 1)[-1])}
    common = [n for n, word in enumerate(words) if re.fullmatch("[a-z]{3,}", word) and word not in names]
    pairs = list(dict.fromkeys(pair for terms in numbered for pair in pairwise(terms)))[:_MOST_TERMS]
    return Query(numbers, words, stress, common, pairs, numbered[: len(phrases)])


def _stress(query: str) -> dict[str, float]:
    """The words up to the query's last question mark, with more stress on a topic, as in "Rent: when is it due?"."""
    asked = "".join(re.split("[?？]", query)[:-1]) or query
    topic = _TOPIC.match(query)
    return dict.fromkeys(_words(asked), 1.0) | dict.fromkeys(_words(topic[0] if topic else ""), _TOPIC_STRESS)


def _words(query: str) -> list[str]:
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
