"""The check that each figure of an answer is in its evidence or is worked out from it, and worked out right."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise, product
from math import isclose, isfinite
from typing import Literal, NamedTuple

from .equations import Side, equations, is_year, without_markup
from .figures import Evidence, Figure, figures, is_count, without_labels
from .numerals import Number
from .unshown import follows, follows_in_time

_CONSTANTS = {*range(13), 24, 30, 52, 60, 100, 360, 365, 366, 10**3, 10**4, 10**6, 10**8, 10**9}
# A formula in words has its constants, and a ratio is judged against 1.
_COMMON = re.compile(r"(?:[01](?:\.0+)?x?|12[ -]months?|36[056][ -]days?|52[ -]weeks?|100%|0%)(?![\w%]|[.,]\d)")
_HEDGE = re.compile(
    r"(?:(?P<above>over|above|more than|at least|exceed\w+|超过?|逾|>)|(?P<below>nearly|almost|under|below|less than|近|<)"
    r"|about|around|roughly|approx\S*|some|close to|约为?|[~≈]) ?(?:[-−+]|US)?[$€£¥]?$",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"\n\s*|[.!?] +(?=[^a-z\d])|。")
_ROUNDS = 6  # how many results deep an answer may use a figure before it works it out
_NEIGHBOURS = 12


class Unverified(NamedTuple):
    kind: Literal["figure", "arithmetic"]
    text: str
    at: tuple[int, int]  # in the answer
    message: str  # for the model that wrote it


def unverified(answer: str, evidence: str) -> list[Unverified]:
    """Each wrong sum, and each figure that is neither in the evidence nor worked out from it, in order.

    The evidence is all that the writer may take a figure from, the question included.
    """
    text, origins = without_markup(answer)
    found = []
    for start, end, right in sorted(_Audit(without_labels(text), Evidence(evidence)).faults()):
        at = (origins[start], origins[end - 1] + 1)
        said = " ".join(text[start:end].split())
        if right:
            found.append(Unverified("arithmetic", answer[slice(*at)], at, f"{said} is wrong: it comes to {right}."))
        else:
            message = f"{said} is not in the evidence. Correct it, show its working as an equation, or leave it out."
            found.append(Unverified("figure", answer[slice(*at)], at, message))
    return found


class _Results:
    """Values that were worked out, in each unit that an answer may state them in."""

    def __init__(self) -> None:
        self._sorted: dict[bool, list[float]] = {False: [], True: []}

    def add(self, value: float, is_percent: bool) -> None:
        if isfinite(value):
            insort(self._sorted[is_percent], abs(value))

    def near(self, number: Number, give: float = 0) -> list[float]:
        values, value = self._sorted[number.is_percent], float(number.value)
        slack = (float(number.slack) or 0.5) + value * (give + 1e-12)
        return values[bisect_left(values, value - slack) : bisect_right(values, value + slack)]


class _Audit:
    def __init__(self, text: str, evidence: Evidence) -> None:
        self.text, self.evidence, self.results = text, evidence, _Results()
        self.figures = figures(text)
        self.sound: set[int] = set()  # where the figures start that are borne out
        self.ends = [found.end() for found in _SENTENCE_END.finditer(text)]
        self.sentences = [bisect_right(self.ends, figure.start) for figure in self.figures]
        self._known_units: dict[int, set[int]] = {}
        self._scaled: dict[Decimal, list[Number]] = {}
        for number in (number for figure in self.figures for number in figure.numbers if number.scale > 1):
            self._scaled.setdefault(number.value / number.scale, []).append(number)

    def faults(self) -> Iterator[tuple[int, int, str]]:
        """Where each fault stands and, for a wrong sum, the right value."""
        chains = list(equations(self.text, self.figures))
        waiting = [side for chain in chains for side in chain if side.is_worked]
        self.sound = {figure.start for side in waiting for figure in side.operands if _is_constant(figure, side)}
        stated = {side.operands[0].start for chain in chains for side in chain if len(chain) > 1 and not side.is_worked}
        self._admit(stated_only=True)
        for _ in range(_ROUNDS):
            before = len(self.sound), len(waiting)
            waiting = [side for side in waiting if not self._work(side)]
            for chain in chains:
                self._accept(chain)
            self._admit(skipping=stated)
            if before == (len(self.sound), len(waiting)):
                break
        told: set[int] = set()
        for chain in chains:
            for working, result in self._wrong(chain):
                told |= {figure.start for figure in result.operands}
                yield min(working.start, result.start), max(working.end, result.end), self._right(working, result)
        # A result whose operand is at fault is not a second fault.
        told |= {s.operands[0].start for chain in chains if any(s in waiting for s in chain) for s in _results(chain)}
        yield from ((f.start, f.end, "") for f in self.figures if f.start not in self.sound and f.start not in told)

    def _admit(self, stated_only: bool = False, skipping: frozenset[int] | set[int] = frozenset()) -> None:
        for index, figure in enumerate(self.figures):
            if figure.start in self.sound:
                continue
            if self._is_stated(figure) if stated_only else self._is_worked(figure):
                self.sound.add(figure.start)
            elif not stated_only and figure.start not in skipping and self._follows(index):
                self._keep(figure)

    def _is_stated(self, figure: Figure) -> bool:
        if self.evidence.has(figure) or _COMMON.match(self.text, figure.start) or is_count(figure, self.text):
            return True
        around = self.text[max(figure.start - 2, 0) : figure.start] + self.text[figure.end : figure.end + 2]
        if _is_constant(figure) and re.search("[×*/÷]", around):
            return True
        for number in self._readings(figure):
            face = Number(number.value / number.scale)
            # An extract may have lost the line that gives a table's unit.
            is_cell = len(face.value.normalize().as_tuple().digits) > 2 and not self.evidence.scales_of(face.value)
            if self.evidence.near(number) or (number.scale > 1 and is_cell and self.evidence.near(face)):
                return True
        return False

    def _is_worked(self, figure: Figure) -> bool:
        return any(map(self.results.near, self._readings(figure)))

    def _readings(self, figure: Figure) -> list[Number]:
        """Its numbers. "About 5,100" stands for a wider range than "5,100", and "over 5,100" for the range above."""
        hedge = _HEDGE.search(self.text, max(figure.start - 20, 0), figure.start)
        if not hedge or is_year(figure):
            return list(figure.numbers)
        wider = []
        for number in figure.numbers:
            last = Decimal(10) ** int(number.value.normalize().as_tuple().exponent)
            half = max(number.slack, min(last / 2, number.value / 20))
            shift = half if hedge["above"] else -half if hedge["below"] else 0
            wider += [number, replace(number, value=number.value + shift, slack=half)]
        return wider

    def _follows(self, index: int) -> bool:
        figure, own = self.figures[index], self.sentences[index]
        nearby = range(max(index - _NEIGHBOURS, 0), min(index + _NEIGHBOURS + 1, len(self.figures)))
        sound = [i for i in nearby if self.figures[i].start in self.sound]
        if not figure.numbers:
            return bool(figure.dates) and follows_in_time(figure, [self.figures[i] for i in sound], self.text[:20000])
        hedged = replace(figure, numbers=tuple(self._readings(figure)))
        # A list or a table has a line for each figure, so the last try reaches further.
        is_listed = self.text[self.ends[own - 1] if own else 0 :][:1] in tuple("|-*")
        for reach in (0, 1, 6) if is_listed else (0, 1):
            beside = [self.figures[i] for i in sound if abs(self.sentences[i] - own) <= reach]
            if follows(hedged, beside, self.evidence.scales):
                return True
        start = max(figure.start - 200, 0)
        moved = replace(figure, end=figure.end - start)
        return follows_in_time(moved, [], self.text[start : figure.end + 200])

    def _keep(self, figure: Figure) -> None:
        """It is borne out, and may be repeated."""
        self.sound.add(figure.start)
        for number in figure.numbers[:1]:
            self.results.add(float(number.value), number.is_percent)
            self.results.add(float(number.value / number.scale), False)

    def _work(self, side: Side) -> bool:
        """Take in the results of an expression, if all its operands are borne out."""
        if any(figure.start not in self.sound for figure in side.operands):
            return False
        for values in self._operands(side):
            for step in set(side.steps(values)):
                for form in self._forms(side, step):
                    self.results.add(*form)
        return True

    def _accept(self, chain: list[Side]) -> None:
        grounded = [s for s in chain if s.is_worked and all(figure.start in self.sound for figure in s.operands)]
        for result in _results(chain):
            if result.operands[0].start not in self.sound and any(self._gives(side, result) for side in grounded):
                self._keep(result.operands[0])

    def _wrong(self, chain: list[Side]) -> Iterator[tuple[Side, Side]]:
        worked = [side for side in chain if side.is_worked]
        for result in _results(chain):
            working = min(worked, key=lambda side: (side.start > result.start, abs(side.start - result.start)))
            # What was read across words may be misread, so it counts only against a figure with no other support.
            is_named = result.start < working.start and (is_year(result.operands[0]) or len(chain) > 2)
            is_open = (working.is_sure and not is_named) or result.operands[0].start not in self.sound
            if is_open and not any(self._gives(side, result) for side in worked) and self._right(working, result):
                yield working, result
                return
        for first, second in pairwise(worked):
            if first.is_sure and second.is_sure and not self._agree(first, second) and self._right(first, second):
                yield first, second
                return

    def _agree(self, first: Side, second: Side) -> bool:
        """The second side may also carry on from the first, as in "5 − 3 = 2 × 100"."""
        ours = [form for values in self._operands(first) for form, _ in self._forms(first, _last(first, values))]
        theirs = [abs(v) for values in self._operands(second) for v in (values[0], _last(second, values))]
        return any(isclose(abs(a), b, rel_tol=0.01 + self._give(second)) for a in ours for b in theirs) or self._gives(
            first, replace(second, operands=second.operands[:1])
        )

    def _gives(self, side: Side, result: Side) -> bool:
        outcomes = _Results()
        for values in self._operands(side):
            value = _last(side, values)
            if value <= 0 or not result.is_negative:  # a fall is often given without its sign
                for form in self._forms(side, value):
                    outcomes.add(*form)
                    if result.operands[0].numbers[0].scale > 1 and not form[1] and len(self._units(side)) == 1:
                        outcomes.add(form[0] * result.operands[0].numbers[0].scale, False)
        numbers = self._readings(result.operands[0])
        return any(map(outcomes.near, numbers)) or any(outcomes.near(n, self._give(side)) for n in numbers)

    def _give(self, side: Side) -> float:
        """By what share the result may differ, because it was computed before its operands were rounded."""
        values = next(self._operands(side))
        whole, give = _last(side, values), 0.0
        for at, figure in enumerate(side.operands):
            number = figure.numbers[0]
            if whole and number.value and not _is_constant(figure, side):
                exact = [*self.results.near(number), *map(float, self.evidence.near(number))]
                share = max((abs(value / float(number.value) - 1) for value in exact), default=0)
                give += abs(_last(side, [*values[:at], values[at] * (1 + share), *values[at + 1 :]]) / whole - 1)
        return give if isfinite(give) else 0

    def _operands(self, side: Side) -> Iterator[list[float]]:
        """The operands' values, in each way that their units and brackets can be meant."""
        numbers = [figure.numbers[0] for figure in side.operands]
        scales = {number.scale for number in numbers}
        # With one scale throughout, it may be left aside. Beside a scale, a bare figure may be in a table's unit.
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
                elif number.scale == 1 and not _is_constant(figure, side):
                    value *= unit
                values.append(value)
            yield values

    def _units(self, side: Side) -> set[int]:
        """The scales that its figures have: their own, or those that the evidence or the answer gives them."""
        numbers = [figure.numbers[0] for figure in side.operands if not _is_constant(figure, side)]
        bare = {number.value for number in numbers if number.scale == 1 and not number.is_percent}
        if side.start not in self._known_units:
            named = {n.scale for face in bare for n in self._scaled.get(face, ())}
            self._known_units[side.start] = {1, *named}.union(*map(self.evidence.scales_of, bare))
        return self._known_units[side.start] | {number.scale for number in numbers}

    def _forms(self, side: Side, value: float) -> Iterator[tuple[float, bool]]:
        """A value as an amount in each unit, and as a percentage."""
        numbers = [figure.numbers[0] for figure in side.operands]
        is_bare = all(number.scale == 1 for number in numbers)
        for unit in self._units(side):
            yield (value * unit if is_bare else value / unit), False
            if value >= 1000 * unit and is_bare:
                yield value / unit, False
        yield value * 100, True
        is_ratio = re.search(r"[/÷]\s*+(?!\d\d?(?![\d.,]))", self.text[side.start : side.end])
        if not is_ratio or any(number.is_percent or number.value == 100 for number in numbers):
            yield value, True

    def _right(self, working: Side, result: Side) -> str:
        """The value of the working, in the unit and about the precision of the result that was given for it."""
        value, number = _last(working, next(self._operands(working))), result.operands[0].numbers[0]
        if result.is_worked:
            number = Number(Decimal(abs(value) if isfinite(value) else 0))
        forms = [form for form, is_percent in self._forms(working, value) if is_percent == number.is_percent]
        if not isfinite(value) or not forms:
            return ""
        if number.scale > 1 and len(self._units(working)) == 1:
            forms.append(value * number.scale)
        nearest = min(
            forms, key=lambda form: abs(abs(form) - float(number.value)) / (abs(form) + float(number.value) or 1)
        )
        face = nearest / number.scale
        digits = f"{face:,.{2 if abs(face) >= 10 else 4}f}".rstrip("0").rstrip(".")
        unit = result.operands[0].text.lstrip("0123456789.,)") if number.scale > 1 else ""
        return digits + ("%" if number.is_percent else unit)


def _results(chain: list[Side]) -> list[Side]:
    return [side for side in chain if not side.is_worked]


def _last(side: Side, values: list[float]) -> float:
    return (side.steps(values) or [float("nan")])[-1]


def _is_constant(figure: Figure, side: Side | None = None) -> bool:
    """One that needs no evidence. The number of terms is one, for a mean."""
    if not figure.numbers or figure.numbers[0].scale > 1:
        return False
    number = figure.numbers[0]
    if number.is_percent:
        return number.value == 100
    return number.value in _CONSTANTS or (side is not None and number.value == len(side.operands) - 1)
