"""The parts of a document that name many things and say little: contents, lists of exhibits, forms and signatures."""

import re

import numpy as np

from .characters import DIGIT, SPACE, UPPER, Flags, Floats
from .units import SAME_LINE, Units

_FORM_MARKS = [re.compile(re.escape(mark)) for mark in ("☐", "☒", "/s/")]
_FORM = 0.2  # a cover or a signature is often the only place that gives an address or an officer's name


def boilerplate(units: Units) -> Floats:
    """From 0 for the body of the text to 1 for an index."""
    text = units.chars.text
    marks = np.array([found.start() for mark in _FORM_MARKS for found in mark.finditer(text)], np.intp)
    forms = _around(np.bincount(units.holding(marks), minlength=len(units)) > 0) >= 2
    return np.where(_contents(units) | _numbered_titles(units), 1, _FORM * forms)


def _contents(units: Units) -> Flags:
    """A run of lines that each end in words and then a page number, with the numbers rising."""
    chars = units.chars
    last = np.maximum(chars.word_ends.searchsorted(units.ends, "right") - 1, 0)
    starts = np.append(chars.word_starts, 0)[last]
    lines = ((chars.kinds[starts] == DIGIT) & (units.ends - starts < 4) & (starts > units.starts + 4)).nonzero()[0]
    starts = starts[lines]
    after_words = (chars.kinds[starts - 2] >= UPPER) | (chars.codes[starts - 2] == ord("."))
    paged = (chars.kinds[starts - 1] == SPACE) & after_words | (chars.codes[starts - 3] == ord("."))
    lines, starts = lines[paged], starts[paged]
    digits = chars.codes[units.ends[lines, None] - np.arange(1, 4)] * (
        starts[:, None] < units.ends[lines, None] - range(3)
    )
    pages = (digits * 100 ** np.arange(3)).sum(1)
    rising = np.zeros(len(units), bool)
    steps = (np.diff(pages) >= 0) & (np.diff(lines) < 4)
    rising[lines[1:][steps]] = rising[lines[:-1][steps]] = True
    return _around(rising) >= 7


def _numbered_titles(units: Units) -> Flags:
    """A run of numbered lines in which many words are capitalized, as the names of documents are."""
    words, capitals = units.words, units.capitals
    numbered = (units.chars.kinds[units.starts] == DIGIT) & (units.breaks != SAME_LINE)
    entries = numbered & (words > 3) & (3 * capitals > words)
    return (_around(entries) >= 4) & (_around(capitals) > 0.4 * _around(words))


def _around(values: np.ndarray) -> Floats:
    """The sum over each unit and the six on either side of it."""
    return np.convolve(values, np.ones(13))[6:-6]
