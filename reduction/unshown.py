"""Figures and dates that follow in one step from those beside them, where an answer shows no working."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import accumulate, combinations, islice, permutations

from .equations import is_year
from .figures import Figure
from .numerals import NUMBER, Number, read_number, spelt_numbers

Length = tuple[int, str, int, int]  # of time: where it starts, its unit, its months and its days

# Among enough candidates one fits any figure. This is how often a wrong figure may fit by chance.
_CHANCE = 0.04
_LENGTHS = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "year": (12, 0)}  # in months and days
_LENGTHS |= {"天": (0, 1), "日": (0, 1), "周": (0, 7), "个月": (1, 0), "年": (12, 0)}
_LENGTH = re.compile(rf"\)?[ -]?(?:calendar |full |additional )?({'|'.join(_LENGTHS)})", re.IGNORECASE)


def follows(figure: Figure, beside: Sequence[Figure], scales: set[int]) -> float | None:
    """Its exact value, if it is a difference, sum, mean, product, ratio or change of the figures beside it."""
    years = [float(other.numbers[0].value) for other in beside if other.numbers and is_year(other)]
    years += [other.dates[0][0] for other in beside if other.dates and other.dates[0][0]]
    operands = [other.numbers[0] for other in beside if other.numbers and not is_year(other)]
    for number in figure.numbers:
        value, slack = float(number.value), float(number.slack) or 0.5
        if is_year(figure):
            results = {year + sign * float(n.value) for year in years for n in operands for sign in (1, -1)}
            return value if value in results else None
        results = set(_percents(operands) if number.is_percent else _amounts(operands, number, scales))
        if figure.text.isdecimal():
            results |= {abs(a - b) for a, b in combinations(years, 2)}
            results |= {abs((a - b).days) for a, b in combinations(_days(beside), 2)}
        rivals = {round(result / slack / 2) for result in results if value / 2 <= result <= value * 2}
        is_telling = len(rivals) <= 2 or len(rivals) * 2 * slack <= _CHANCE * 1.5 * value
        if is_telling and (fits := [result for result in results if abs(result - value) <= slack * 1.000001]):
            return min(fits, key=lambda result: abs(result - value))
    return None


def follows_in_time(figure: Figure, beside: Sequence[Figure], text: str) -> bool:
    """Whether a date follows from a date beside it and a length of time in the text, or from two such lengths."""
    steps = {(months, days) for _, _, months, days in islice(lengths(text), 12)}
    steps |= {(a[0] + b[0], a[1] + b[1]) for a, b in combinations(steps, 2)}
    for start in _days(beside):
        for months, days, sign in ((*step, sign) for step in steps for sign in (1, -1)):
            with suppress(ValueError, OverflowError):
                year, month = divmod(start.year * 12 + start.month - 1 + sign * months, 12)
                end = date(year, month + 1, 1) + timedelta(start.day - 1 + sign * days)
                # A term ends on its anniversary or the day before, as its contract counts.
                for y, m, d in (day.timetuple()[:3] for day in (end, end - timedelta(1))):
                    if {(y, m, d), (y, m, 0), (0, m, d)} & set(figure.dates):
                        return True
    return False


def is_same_length(before: str, text: str, in_source: Callable[[], list[Length]]) -> bool:
    """Whether the text opens with a length of time that it or the source gives in another unit: 2 years, 24 months."""
    near = list(lengths(before + text))
    own = [length for length in near if length[0] == len(before)]
    return any(other[2:] == length[2:] and other[1] != length[1] for length in own for other in near + in_source())


def _percents(operands: list[Number]) -> Iterator[float]:
    shares = [float(number.value) for number in operands if number.is_percent]
    yield from _sums(shares)
    yield from (100 - share for share in shares)
    yield from (abs(a - b) for a, b in combinations(shares, 2))
    for a, b in permutations([float(n.value) for n in operands if n.value and not n.is_percent], 2):
        yield from (100 * a / b, 100 * abs(a - b) / b)


def _amounts(operands: list[Number], result: Number, scales: set[int]) -> Iterator[float]:
    amounts = [number for number in operands if number.value and not number.is_percent]
    shares = [float(number.value) for number in operands if number.is_percent]
    if result.scale == 1:  # "up 2.2 points"
        yield from (abs(a - b) for a, b in combinations(shares, 2))
        yield from (float(a.value / b.value) for a, b in permutations(amounts, 2))
    # The figures of a table and those of the sentence below it may differ in whether they name their scale.
    for unit in {1, *scales, *(number.scale for number in amounts)}:
        values = [float(number.value) * (unit if number.scale == 1 else 1) for number in amounts]
        results = [*_sums(values), *(value * share / 100 for value in values for share in shares)]
        results += [each for a, b in combinations(values, 2) for each in (abs(a - b), a + b, (a + b) / 2)]
        yield from (each / (unit if result.scale == 1 else 1) for each in results)
    yield from (float(a.value * b.value) for a, b in combinations(amounts, 2))


def _sums(values: list[float]) -> Iterator[float]:
    """The total and the mean of each run of neighbours."""
    for first in range(len(values)):
        for count, total in list(enumerate(accumulate(values[first:]), 1))[1:]:
            yield from (total, total / count)


def _days(figures: Sequence[Figure]) -> list[date]:
    days = []
    for reading in (reading for figure in figures for reading in figure.dates):
        with suppress(ValueError):
            days.append(date(*reading))
    return days


def lengths(text: str) -> Iterator[Length]:
    numbers = [(found, number) for found in NUMBER.finditer(text) for number in read_number(found)]
    for found, number in [*numbers, *spelt_numbers(text)]:
        if number.value < 1000 and (unit := _LENGTH.match(text, found.end())):
            months, days = _LENGTHS[unit[1].casefold()]
            yield found.start(), unit[1], round(months * number.value), round(days * number.value)
