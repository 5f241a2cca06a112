"""What stands out in a text whatever the question: amounts, its main subjects and tables, and unusual records."""

import numpy as np

from .characters import DIGIT, MONEY, Floats, Ints, count_between
from .lines import HEADING, ROW, TURN
from .units import SAME_LINE, Units

_STRETCH = 170  # tokens of the budget for each stretch of the text that a summary must touch
_TOP = 1200  # characters
_MONEY_AFTER = np.array([ord(unit) for unit in "元亿万€"])
_PLACES = np.arange(1, 9)


def summary_scores(units: Units, figures: float) -> Floats:
    """How much each unit would add to a summary of the whole text."""
    prose = units.roles != ROW
    amounts = _amounts(units)
    # A line at the very top that gives a figure is a headline, which is the author's own summary.
    headlines = (amounts > 0) & units.fragments & (units.words > 2) & (units.starts < _TOP)
    scores: Floats = (
        6 * headlines
        + figures * amounts * np.where(prose, 1, 0.2) * np.where(units.fragments, 0.5, 1)
        + _centrality(units)
        + 0.3 * (units.breaks != SAME_LINE) * prose
        + np.exp(-6 * units.starts / units.ends[-1])
        - 0.8 * np.abs(np.log(units.sizes / 100))
        - 1.5 * (units.roles == HEADING)
        - 0.5 * (units.fragments & (units.roles != TURN))
        + 8 * unusual(units)
    )
    return scores


def covering(units: Units, scores: Floats, budget: int) -> Ints:
    """The units from best to worst, but with the best of each stretch of the text first."""
    order = np.argsort(-scores, kind="stable")
    stretch = units.starts[order] * max(4, budget // _STRETCH) // units.ends[-1]
    leaders = np.sort(np.unique(stretch, return_index=True)[1])
    # In a report, one row or one line from its tables says little and costs a whole header.
    sentences = (units.roles != ROW) & ~units.fragments
    if units.sizes[sentences].sum() > 0.3 * units.sizes.sum():
        leaders = leaders[sentences[order[leaders]] | (leaders == 0)]
    return np.concatenate((order[leaders], np.delete(order, leaders)))


def unusual(units: Units) -> Floats:
    """From 0 to 1: in a log or a list of records, how rare a unit's wording is apart from its numbers. In prose, 0."""
    chars = units.chars
    has_digit = (chars.kinds.take(chars.word_starts) == DIGIT) | (chars.kinds.take(chars.word_ends - 1) == DIGIT)
    has_digit |= (chars.kinds.take(chars.word_starts + 1) == DIGIT) | (chars.kinds.take(chars.word_ends - 2) == DIGIT)
    wording = _total(units, chars.openings.astype(np.int64) ** 2 * ~has_digit)
    repeats = _repeats(wording + count_between(chars.ideographs, units.starts, units.ends))
    routine = units.sizes[(repeats > 5) & (wording > 0)].sum() / units.sizes.sum()
    rarity: Floats = routine * (routine > 0.5) / np.sqrt(repeats)
    return rarity


def main_tables(units: Units) -> Floats:
    """From 0 to 1 for each row: how many rows of its table hold a figure that the text gives again elsewhere."""
    chars = units.chars
    ends = chars.word_ends[chars.kinds.take(chars.word_ends - 1) == DIGIT]
    ends = ends[chars.kinds.take(ends + 1) != DIGIT]
    digits = chars.codes.take(ends[:, None] - _PLACES, mode="wrap")
    inside = np.logical_and.accumulate((digits >= ord(",")) & (digits <= ord("9")), axis=1)
    long = inside[:, 4]  # a shorter figure, or a year, recurs by chance
    repeated = ends[long][_repeats(((digits * inside)[long] * 61**_PLACES).sum(1)) > 1]
    rows = units.tables >= 0
    echoes = count_between(repeated, units.starts, units.ends + 1) > 0
    per_table = np.bincount(units.tables[rows & echoes], minlength=len(units))
    weight: Floats = rows * (0.2 + 0.8 * np.minimum(per_table[units.tables] / 12, 1))
    return weight


def _amounts(units: Units) -> Floats:
    """Sums of money, percentages and precise figures, which a date or a page number is not."""
    chars = units.chars
    numbers = chars.kinds.take(chars.word_starts) == DIGIT
    starts, ends = chars.word_starts[numbers], chars.word_ends[numbers]
    is_money = (chars.kinds[starts - 1] == MONEY) | (chars.codes[ends, None] == _MONEY_AFTER).any(1)
    is_percent = (chars.codes[ends] == ord("%")) | (chars.codes[ends + 1] == ord("p")) & (
        chars.codes[ends + 2] == ord("e")
    )
    is_decimal = (chars.codes[starts - 1] == ord(".")) & (chars.kinds[starts - 2] == DIGIT)
    money, percent, decimal, cents = (
        count_between(starts[which], units.starts, units.ends)
        for which in (is_money, is_percent, is_decimal, is_decimal & (ends - starts == 2))
    )
    amounts: Floats = (
        2.0 * (money + percent > 0)
        + np.log1p(np.minimum(money, 4) * 2)
        + 0.7 * np.log1p(np.minimum(decimal, 4))
        + (cents > 0)
    )
    return amounts


def _centrality(units: Units) -> Floats:
    """How much a unit uses the text's recurring words. Short words are mostly grammar, so they are left out."""
    chars = units.chars
    long = chars.word_ends - chars.word_starts > 5
    frequency = np.bincount(chars.openings[long], minlength=1 << 15).take(chars.openings) * long
    weight, count = _total(units, np.log(np.maximum(frequency, 1))), _total(units, long)
    if len(at := chars.ideographs):
        pair_frequency = _repeats(chars.codes[at] << 16 | chars.codes[at + 1])
        weight = weight + _total(units, np.log(pair_frequency), at)
        count = count + count_between(at, units.starts, units.ends)
    centrality = weight / (count + 4)
    scaled: Floats = 1.5 * centrality / max(centrality.max(), 1e-9)
    return scaled


def _total(units: Units, values: np.ndarray, positions: Ints | None = None) -> np.ndarray:
    """The sum over each unit of a value for each word, or for each of `positions`."""
    positions = units.chars.word_starts if positions is None else positions
    running = np.concatenate(([0], values.cumsum()))
    totals: np.ndarray = running[positions.searchsorted(units.ends)] - running[positions.searchsorted(units.starts)]
    return totals


def _repeats(keys: np.ndarray) -> Ints:
    """How often each key occurs."""
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which]
