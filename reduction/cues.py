"""Whether a unit holds the kind of thing that a question asks for: a name, a count or an amount."""

from collections import Counter

import numpy as np

from .characters import DIGIT, LOWER, MONEY, STOP, UPPER, Characters, Flags, Floats, Ints, after, before, count_between
from .matching import SYNONYM, Matches
from .related import is_name
from .units import Units

_CENTURIES = [(ord(first) & 31) << 5 | ord(second) & 31 for first, second in ("19", "20")]  # as in `openings`
_BESIDE = 60  # characters
_OWN_NAME = 25  # a name that comes this often is the text's own subject, and no answer


def has_amount(units: Units) -> Flags:
    return count_between(units.chars.word_starts[_amounts(units.chars)], units.starts, units.ends) > 0


def counts_a_term(units: Units, matches: Matches) -> Floats:
    """From 0 to 1: a number that is not money stands beside a term, as in "4,100 full-time employees"."""
    chars = units.chars
    starts, ends = chars.word_starts, chars.word_ends
    # Every group of digits in "$1,250.5" is a word, and only the first has the sign.
    carries_on = (chars.kinds[starts - 2] == DIGIT) & np.isin(chars.codes[starts - 1], (ord(","), ord(".")))
    money = (chars.kinds[starts - 1] == MONEY) | (chars.kinds[starts - 2] == MONEY)
    in_prose = (chars.codes[ends] == ord(" ")) & (chars.kinds[ends + 1] == LOWER)
    counts = _amounts(chars) & in_prose & ~money[np.maximum.accumulate(np.arange(len(starts)) * ~carries_on)]
    return _beside_terms(units, matches, starts[counts], 32, 26)


def names_by_a_term(units: Units, matches: Matches) -> Floats:
    """From 0 to 1: near a term stand two capitalized words, and one of them is seldom written in lower case."""
    chars = units.chars
    capital = chars.kinds[chars.word_starts] == UPPER
    pairs = capital & after(capital) & (chars.kinds[chars.word_ends] != STOP)
    pairs |= capital & after(capital) & (chars.word_ends - chars.word_starts < 3)  # "Mr." or an initial
    words = ((pairs | before(pairs)) & (chars.word_ends - chars.word_starts > 2)).nonzero()[0]
    starts, terms = chars.word_starts[words], np.sort(matches.positions[matches.strengths > SYNONYM / 2])
    words = words[
        (count_between(terms, starts - _BESIDE, starts + _BESIDE) > 0) & ~np.isin(starts, terms, kind="table")
    ]
    starts, ends = chars.word_starts[words], chars.word_ends[words]
    spelt = [chars.text[start:end].title() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    names = {word for word, n in Counter(spelt).items() if n < _OWN_NAME and is_name(word)}
    starts = starts[np.fromiter(map(names.__contains__, spelt), bool, len(spelt))]
    beside = _beside_terms(units, matches, starts, _BESIDE, _BESIDE)
    # A name may have a line to itself, above or under its title.
    alone = (count_between(starts, units.starts, units.ends) > 0) & (units.sizes < _BESIDE)
    return np.maximum(beside, alone * np.maximum(np.roll(beside, 1), np.roll(beside, -1)))


def _amounts(chars: Characters) -> Flags:
    """The words that are numbers, other than a year or the day of a month."""
    starts, ends = chars.word_starts, chars.word_ends
    marked = (
        (chars.codes[starts - 1] == ord(".")) | (chars.kinds[starts - 1] == MONEY) | (chars.codes[ends] == ord("%"))
    )
    year = (ends - starts == 4) & np.isin(chars.openings >> 5, _CENTURIES)
    amounts: Flags = (chars.kinds[starts] == DIGIT) & (marked | (ends - starts > 2) & ~year)
    return amounts


def _beside_terms(units: Units, matches: Matches, positions: Ints, back: int, ahead: int) -> Floats:
    near = count_between(positions, matches.positions - back, matches.positions + ahead) > 0
    near &= matches.terms < len(matches.query.words)
    strengths = matches.strengths[near] * np.take(matches.query.stress, matches.terms[near])
    strongest = np.zeros(len(units))
    np.maximum.at(strongest, units.holding(matches.positions[near]), strengths)
    return strongest
