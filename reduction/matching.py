"""Where the terms of a query occur in a text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .characters import FOREIGN, Characters, Floats, Ints
from .query import Query, parse
from .related import Expansion, Likeness, likeness, spelt_out
from .terms import is_unspaced, stems

Occurrences = tuple[Ints, Ints, Ints, Floats]  # terms, starts, ends and strengths

_MOST_MEANINGS = 64
SYNONYM = 0.35  # what the closest of other words counts for, where the query's own word counts for 1
_NEAR = 6  # the most characters between the two words of a pair: room for " of " or " and "


@dataclass(frozen=True)
class Matches:
    query: Query
    terms: Ints  # with `positions` and `strengths`, every occurrence of a term or a pair
    positions: Ints
    strengths: NDArray[np.float32]  # 1 for the word itself, and less for one like it
    likeness: Likeness | None

    def share_found(self) -> float:
        """The share of the first query's words that occur, or of the other queries' words if that is larger."""
        found = (
            np.bincount(self.terms[self.strengths == 1], minlength=len(self.query.words) + len(self.query.pairs)) > 0
        )
        number_of = {pair: number for number, pair in enumerate(self.query.pairs, len(self.query.words))}
        shares = []
        for phrases in (self.query.phrases[:1], self.query.phrases[1:]):
            words: dict[int, bool] = {}
            for phrase in phrases:
                for at, term in enumerate(phrase):
                    # An ideograph alone is seldom a word, so it counts as found only beside its neighbour.
                    forms = [term]
                    if is_unspaced(self.query.words[term]):
                        around = pairwise(phrase[max(at - 1, 0) : at + 2])
                        forms = [number_of[pair] for pair in around if pair in number_of] or forms
                    words[term] = words.get(term, False) or any(found[form] for form in forms)
            shares.append(sum(words.values()) / max(len(words), 1))
        return max(shares)


def find_matches(chars: Characters, phrases: Sequence[str], *, by_meaning: bool) -> Matches:
    expansions = list(spelt_out(chars, " ".join(phrases))) if by_meaning else []
    query = parse(phrases, [phrase for _, phrase, _ in expansions])
    found = [_find_words(chars, query.numbers), _find_ideographs(chars, query.numbers)]
    found += _find_abbreviations(chars, query, expansions)
    # A long query that the text has word for word gains nothing from synonyms, and they are the slowest step.
    verbatim = not query.is_plain and set(query.common).issubset(found[0][0].tolist())
    like = None
    if by_meaning and query.common and not verbatim:
        like = likeness(chars, [query.words[term] for term in query.common[:_MOST_MEANINGS]])
        close = like.closeness.nonzero()[0]
        at, nearest = like.words[close], np.take(query.common, like.nearest[close])
        found.append((nearest, chars.word_starts[at], chars.word_ends[at], SYNONYM * like.closeness[close]))
    return Matches(query, *_with_pairs(query, found), like)


def _with_pairs(query: Query, found: list[Occurrences]) -> tuple[Ints, Ints, NDArray[np.float32]]:
    """The terms, positions and strengths, with those of the pairs. A word found twice counts as it was found first."""
    once = np.unique(np.concatenate([starts for _, starts, _, _ in found]), return_index=True)[1]
    terms, starts, ends, strengths = (np.concatenate(column)[once] for column in zip(*found, strict=True))
    pair_numbers = np.full((len(query.words), len(query.words)), -1, np.int16)
    for number, pair in enumerate(query.pairs, len(query.words)):
        pair_numbers[pair] = number
    paired = pair_numbers[terms[:-1], terms[1:]]
    at = ((paired >= 0) & (starts[1:] - ends[:-1] <= _NEAR)).nonzero()[0]
    return (
        np.concatenate((terms, paired[at])),
        np.concatenate((starts, starts[at])),
        np.concatenate((strengths, strengths[at] * strengths[at + 1]), dtype=np.float32),
    )


def _find_abbreviations(chars: Characters, query: Query, expansions: list[Expansion]) -> Iterator[Occurrences]:
    """Where one is spelt out, and where one such as "R&D" stands, which is several words of the text."""
    joined = [(word, "", [use.end() for use in re.finditer(word, chars.text)]) for word in query.words if "&" in word]
    for short, _, uses in (*joined, *expansions):
        if (term := query.numbers.get(stems([short])[0])) is not None:
            ends = np.array(uses, np.intp)
            yield np.full(len(ends), term), ends - 1, ends, np.ones(len(ends))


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
