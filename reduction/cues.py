"""Whether a unit holds the kind of thing that a question asks for: a name, a count or an amount."""

import numpy as np

from .characters import DIGIT, LOWER, MONEY, UPPER, Characters, Flags, Floats, Ints, after, before, count_between
from .matching import Matches
from .related import vocabulary
from .units import Units

_OWN_NAME = 40  # a name that comes this often is the text's own subject, and no answer


def has_amount(units: Units) -> Flags:
    return count_between(units.chars.word_starts[_amounts(units.chars)], units.starts, units.ends) > 0


def counts_a_term(units: Units, matches: Matches) -> Floats:
    """From 0 to 1: a number that is not money stands just before a term, as in "4,100 full-time employees"."""
    chars = units.chars
    starts, ends = chars.word_starts, chars.word_ends
    # Every group of digits in "$1,250.5" is a word, and only the first has the sign.
    carries_on = (chars.kinds[starts - 2] == DIGIT) & np.isin(chars.codes[starts - 1], (ord(","), ord(".")))
    money = (chars.kinds[starts - 1] == MONEY) | (chars.kinds[starts - 2] == MONEY)
    in_prose = (chars.codes[ends] == ord(" ")) & (chars.kinds[ends + 1] == LOWER)
    counts = _amounts(chars) & in_prose & ~money[np.maximum.accumulate(np.arange(len(starts)) * ~carries_on)]
    return _beside_terms(units, matches, starts[counts], 32, 0)


def names_by_a_term(units: Units, matches: Matches) -> Floats:
    """From 0 to 1: near a term stands a capitalized word, beside another, that the text never has in lower case."""
    chars = units.chars
    words, _, which, counts = vocabulary(chars)
    capital = chars.kinds[chars.word_starts] == UPPER
    proper = (np.bincount(which, capital[words]) == counts) & (counts < _OWN_NAME)
    names = words[proper[which] & (before(capital) | after(capital))[words]]
    return _beside_terms(units, matches, chars.word_starts[names], 60, 60)


def _amounts(chars: Characters) -> Flags:
    """The words that are numbers, other than a year or the day of a month."""
    starts, ends = chars.word_starts, chars.word_ends
    marked = (
        (chars.codes[starts - 1] == ord(".")) | (chars.kinds[starts - 1] == MONEY) | (chars.codes[ends] == ord("%"))
    )
    amounts: Flags = (chars.kinds[starts] == DIGIT) & (ends - starts != 4) & ((ends - starts > 2) | marked)
    return amounts


def _beside_terms(units: Units, matches: Matches, positions: Ints, back: int, ahead: int) -> Floats:
    near = count_between(positions, matches.positions - back, matches.positions + ahead) > 0
    strongest = np.zeros(len(units))
    np.maximum.at(strongest, units.holding(matches.positions[near]), matches.strengths[near].astype(float))
    return strongest
