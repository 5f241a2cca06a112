"""Does an answer's arithmetic again, in each way that its units, brackets and rounding can be meant."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product
from math import isclose, isfinite

from .equations import Side
from .figures import Evidence, Figure
from .numerals import Number

_CONSTANTS = {*range(13), 24, 30, 52, 60, 100, 360, 365, 366, 10**3, 10**4, 10**6, 10**8, 10**9}


def is_constant(figure: Figure, side: Side | None = None) -> bool:
    """One that needs no evidence. The number of terms is one, for a mean."""
    if not figure.numbers or figure.numbers[0].scale > 1:
        return False
    number = figure.numbers[0]
    if number.is_percent:
        return number.value == 100
    if side and side.only_adds:
        return number.value in (0, 1, 100)
    return number.value in _CONSTANTS or (side is not None and number.value == len(side.operands) - 1)


class Outcomes:
    """Values that were worked out, without their signs: amounts, and percentages."""

    def __init__(self) -> None:
        self._sorted: dict[bool, list[float]] = {False: [], True: []}

    def add(self, value: float, is_percent: bool) -> None:
        if isfinite(value):
            insort(self._sorted[is_percent], abs(value))

    def near(self, number: Number, leeway: float = 0) -> list[float]:
        values, value = self._sorted[number.is_percent], float(number.value)
        slack = (float(number.slack) or 0.5) + value * (leeway + 1e-12)
        return values[bisect_left(values, value - slack) : bisect_right(values, value + slack)]


class Calculator:
    def __init__(self, text: str, stated: Sequence[Figure], evidence: Evidence) -> None:
        self.outcomes = Outcomes()
        self._text, self._evidence = text, evidence
        self._scales: dict[Decimal, set[int]] = {}  # that the answer gives a figure somewhere
        self._units_at: dict[int, set[int]] = {}
        for number in (number for figure in stated for number in figure.numbers):
            self._scales.setdefault(number.value / number.scale, set()).add(number.scale)

    def work_out(self, side: Side) -> None:
        """Add the result of each of its operations to the outcomes."""
        for step in {step for values in self._operands(side) for step in side.steps(values)}:
            for form in self._forms(side, step):
                self.outcomes.add(*form)

    def gives(self, side: Side, result: Sequence[Number], is_negative: bool = False) -> bool:
        """Whether it comes to any reading of the result. A fall may be given without its sign."""
        outcomes = Outcomes()
        for value in map(side.value, self._operands(side)):
            for form in self._forms(side, value, result[0].scale) if value <= 0 or not is_negative else ():
                outcomes.add(*form)
        return any(map(outcomes.near, result)) or any(outcomes.near(each, self._leeway(side)) for each in result)

    def agree(self, first: Side, second: Side) -> bool:
        """The second side may also carry on from the first, as in "5 − 3 = 2 × 100"."""
        ours = [abs(form) for values in self._operands(first) for form, _ in self._forms(first, first.value(values))]
        theirs = [abs(second.value(values)) for values in self._operands(second)]
        tolerance = 0.001 + self._leeway(first) + self._leeway(second)
        is_equal = any(isclose(a, b, rel_tol=tolerance) for a in ours for b in theirs)
        return is_equal or self.gives(first, second.operands[0].numbers)

    def in_words(self, side: Side, given: Figure | None) -> str:
        """Its value, in the unit of the result that was given for it. Empty if it has none."""
        value = side.value(next(self._operands(side)))
        if not isfinite(value):
            return ""
        unit = ""
        if given:
            number, size = given.numbers[0], float(given.numbers[0].value)
            forms = [form for form, kind in self._forms(side, value, number.scale) if kind == number.is_percent]
            value = min(forms, key=lambda form: abs(abs(form) - size) / (abs(form) + size or 1)) / number.scale
            unit = "%" if number.is_percent else given.text.lstrip("0123456789.,)") * (number.scale > 1)
        return f"{value:,.{2 if abs(value) >= 10 else 4}f}".rstrip("0").rstrip(".") + unit

    def borrowed_scales(self, number: Number) -> set[int]:
        """Those of the answer's scales that put a bare operand in the evidence: "$428.8 - $204.7 = $224.1 million"."""
        stated = set().union(*self._scales.values()) - {1} if number.scale == 1 and not number.is_percent else set()
        return {
            scale for scale in stated if self._evidence.near(Number(number.value * scale, scale, number.slack * scale))
        }

    def _leeway(self, side: Side) -> float:
        """By what share a result may differ, because it was computed before its operands were rounded."""
        values = next(self._operands(side))
        whole, leeway = side.value(values), 0.0
        for at, figure in enumerate(side.operands):
            number = figure.numbers[0]
            if whole and float(number.value) and not is_constant(figure, side):
                exact = [*self.outcomes.near(number), *map(float, self._evidence.near(number))]
                share = max((abs(value / float(number.value) - 1) for value in exact), default=0)
                leeway += abs(side.value([*values[:at], values[at] * (1 + share), *values[at + 1 :]]) / whole - 1)
        return leeway if isfinite(leeway) else 0

    def _operands(self, side: Side) -> Iterator[list[float]]:
        """The operands' values, the plainest reading first."""
        numbers = [figure.numbers[0] for figure in side.operands]
        scales = {number.scale for number in numbers}
        # One scale throughout may be left aside (0). Beside a scale, a bare figure may be in a table's unit.
        units = [1, *([0] if len(scales - {1}) == 1 else []), *(self._units(side) - {1} if len(scales) > 1 else ())]
        percents = (100, 1) if any(number.is_percent for number in numbers) else (1,)
        for unit, percent, minus in product(units, percents, (-1, 1) if any(side.bracketed) else (1,)):
            values = []
            for figure, number, is_bracketed in zip(side.operands, numbers, side.bracketed, strict=True):
                value = float(number.value) * (minus if is_bracketed else 1)
                if number.is_percent:
                    value /= percent
                elif not unit:
                    value /= number.scale
                elif number.scale == 1 and not is_constant(figure, side):
                    value *= unit
                values.append(value)
            yield values

    def _units(self, side: Side) -> set[int]:
        """The scales that its figures have: their own, or those that the evidence or the answer gives them."""
        if side.start not in self._units_at:
            units = {1}
            for number in (figure.numbers[0] for figure in side.operands if not is_constant(figure, side)):
                units.add(number.scale)
                if number.scale == 1 and not number.is_percent:
                    units |= self._scales.get(number.value, set()) | self._evidence.scales_of(number.value)
                    units |= self.borrowed_scales(number)
            self._units_at[side.start] = units
        return self._units_at[side.start]

    def _forms(self, side: Side, value: float, stated_scale: int = 1) -> Iterator[tuple[float, bool]]:
        """A value as an amount in each unit, and as a percentage. With no unit known, the stated one is believed."""
        numbers, units = [figure.numbers[0] for figure in side.operands], self._units(side)
        is_bare = all(number.scale == 1 for number in numbers)
        for unit in units if len(units) > 1 else {1, stated_scale}:
            yield (value * unit if is_bare else value / unit), False
            if is_bare and value >= 1000 * unit:
                yield value / unit, False
        yield value * 100, True
        is_ratio = re.search(r"[/÷]\s*+(?!\d\d?(?![\d.,]))", self._text[side.start : side.end])
        if not is_ratio or any(number.is_percent or number.value == 100 for number in numbers):
            yield value, True
