"""A text as arrays of characters and words, so that no Python loop has to walk it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .terms import MARKS, UNSPACED

Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

# The order matters: `kind <= NEWLINE` is white space, and `kind >= DIGIT` is part of a word.
SPACE, NEWLINE, OTHER, MONEY, STOP, IDEOGRAPH, DIGIT, UPPER, LOWER = range(9)
FOREIGN = 31  # stands for any character outside ASCII in a word's `opening`


@cache
def _kinds() -> NDArray[np.uint8]:
    plane = np.arange(0x10000, dtype=np.uint32).view("U1")
    kinds = np.full(len(plane), OTHER, np.uint8)
    kinds[np.strings.isalpha(plane)] = UPPER
    kinds[np.strings.islower(plane)] = LOWER
    kinds[np.strings.isdecimal(plane)] = DIGIT
    for ranges, kind in ((MARKS, LOWER), (UNSPACED, IDEOGRAPH)):
        for first, last in ranges:
            kinds[ord(first) : ord(last) + 1] = kind
    kinds[np.strings.isspace(plane)] = SPACE
    kinds[[ord(mark) for mark in "\n\r\f\u2028\u2029"]] = NEWLINE
    kinds[[ord(mark) for mark in ".!?。！？।"]] = STOP
    kinds[[ord(mark) for mark in "$€£¥￥₹"]] = MONEY
    return kinds


@dataclass(frozen=True)
class Characters:
    text: str
    codes: NDArray[np.uint32]  # with line ends added, so that looking just past either end is safe
    kinds: NDArray[np.uint8]
    word_starts: Ints
    word_ends: Ints
    openings: NDArray[np.uint32]  # the first three characters from each word's start, five bits each, ignoring case
    ideographs: Ints

    def fewest_tokens(self) -> int:
        """No token runs across a space into the next word, so the text has at least this many."""
        return int(np.count_nonzero(self.codes.take(self.word_starts - 1) == ord(" ")))


def scan(text: str) -> Characters:
    codes = np.frombuffer((text + "\n\n\n").encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = _kinds().take(codes, mode="clip")
    in_word = np.concatenate(([False], kinds >= DIGIT))
    edges = (in_word[1:] != in_word[:-1]).nonzero()[0]
    starts, ends = edges[::2].copy(), edges[1::2]
    first, second, third = (np.minimum(codes[shift:].take(starts), 127) & 31 for shift in range(3))
    return Characters(
        text, codes, kinds, starts, ends, first << 10 | second << 5 | third, (kinds == IDEOGRAPH).nonzero()[0]
    )


def count_between(positions: Ints, starts: Ints, ends: Ints) -> Ints:
    """How many of the sorted `positions` lie in each range."""
    return positions.searchsorted(ends) - positions.searchsorted(starts)


def latest(flags: Flags) -> Ints:
    """For each item, the index of the last flagged item up to it, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def before(flags: Flags) -> Flags:
    """Each item's predecessor's flag."""
    return np.concatenate(([False], flags[:-1]))


def after(flags: Flags) -> Flags:
    """Each item's successor's flag."""
    return np.concatenate((flags[1:], [False]))
