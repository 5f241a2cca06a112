"""The check that each figure of an answer is in its evidence or is worked out from it, and worked out right.

It cannot see a figure of the evidence that is put to the wrong use or given the wrong unit, a right sum by the wrong
formula, a rise that is called a fall, or a small number in words.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

from .calculator import Calculator, is_constant
from .equations import Side, equations, is_year, without_markup
from .figures import Evidence, Figure, figures, is_count, without_labels
from .numerals import Number
from .unshown import follows, follows_in_time, is_same_length, lengths

# A year has its days and months, and a ratio is judged against 1.
_COMMON = re.compile(
    r"(?<![$€£¥])(?:(?P<measure>12[ -]months?|36[056][ -]days?|52[ -]weeks?|100%|0%|1[ -](?:day|week|month|year))"
    r"|[01](?:\.0+)?x?)(?![\w%]|[.,]\d)"
)
_HEDGE = re.compile(
    r"(?:(?P<above>over|above|more than|at least|exceed\w+|超过?|逾|>)"
    r"|(?P<below>nearly|almost|under|below|less than|近|<)"
    r"|about|around|roughly|approx\S*|some|close to|约为?|[~≈]) ?(?:[-−+]|US)?[$€£¥]?$",
    re.IGNORECASE,
)
_POINTS = re.compile("point|pp|pt|bp|点")
_SENTENCE_END = re.compile(r"\n\s*|[.!?] +(?=[^a-z\d])|。")
_ROUNDS = 6  # how many results deep an answer may use a figure before it works it out
_NEIGHBOURS = 12


class Unverified(NamedTuple):
    kind: Literal["figure", "arithmetic"]
    text: str  # on one line, without Markdown or LaTeX
    at: tuple[int, int]  # in the answer
    message: str  # for the model that wrote it


def unverified(answer: str, evidence: str) -> list[Unverified]:
    """Each wrong sum, and each figure that is neither in the evidence nor worked out from it, in order.

    The evidence is all that the writer may take a figure from, the question included.
    """
    text, origins = without_markup(answer)
    found = []
    for start, end, right in sorted(_Audit(without_labels(text), evidence).faults()):
        at = (origins[start], origins[end - 1] + 1)
        said = " ".join(text[start:end].split())
        if right:
            found.append(Unverified("arithmetic", said, at, f"{said} is wrong: it comes to {right}."))
        else:
            message = f"{said} is not in the evidence. Correct it, show its working as an equation, or leave it out."
            found.append(Unverified("figure", said, at, message))
    return found


class _Audit:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.evidence, self.figures = text, Evidence(source), figures(text)
        self.source_lengths = cache(lambda: list(lengths(source)))  # read only if a length of time needs them
        self.calculator = Calculator(text, self.figures, self.evidence)
        self.chains = list(equations(text, self.figures))
        self.sound: set[int] = set()  # where the figures start that are borne out
        worked = [side for chain in self.chains for side in chain if side.is_worked]
        self.free = {figure.start for side in worked for figure in side.operands if is_constant(figure, side)}
        self.starts = [0, *(found.end() for found in _SENTENCE_END.finditer(text))]
        self.sentences = [bisect_right(self.starts, figure.start) - 1 for figure in self.figures]

    def faults(self) -> Iterator[tuple[int, int, str]]:
        """Where each fault stands and, for a wrong sum, the right value."""
        self._bear_out()
        told: set[int] = set()
        for chain in self.chains:
            for working, result in self._wrong(chain):
                if right := self.calculator.in_words(working, None if result.is_worked else result.operands[0]):
                    told |= {figure.start for figure in result.operands}
                    yield min(working.start, result.start), max(working.end, result.end), right
                    break
            # A result whose operand is at fault is not a second fault.
            if not all(self._is_grounded(side) for side in chain if side.is_worked):
                told |= {result.operands[0].start for result in _results(chain)}
        yield from ((f.start, f.end, "") for f in self.figures if f.start not in self.sound and f.start not in told)

    def _bear_out(self) -> None:
        """From the evidence outward, so that two equations cannot vouch for each other."""
        waiting = [side for chain in self.chains for side in chain if side.is_worked]
        results = {result.operands[0].start for chain in self.chains for result in _results(chain)}
        self.sound = self.free | {figure.start for figure in self.figures if self._is_stated(figure)}
        for _ in range(_ROUNDS):
            before = len(self.sound), len(waiting)
            for side in filter(self._is_grounded, waiting):
                self.calculator.work_out(side)
            waiting = [side for side in waiting if not self._is_grounded(side)]
            for chain in self.chains:
                grounded = [side for side in chain if side.is_worked and self._is_grounded(side)]
                for result in _results(chain):
                    if not self._is_grounded(result) and self._comes_of(result, grounded):
                        self._keep(result.operands[0])
            for index, figure in enumerate(self.figures):
                if figure.start in self.sound:
                    continue
                if any(map(self.calculator.outcomes.near, self._readings(figure))):
                    self.sound.add(figure.start)
                elif figure.start not in results and self._follows(index):
                    self._keep(figure)
            if before == (len(self.sound), len(waiting)):
                return

    def _wrong(self, chain: list[Side]) -> Iterator[tuple[Side, Side]]:
        worked = [side for side in chain if side.is_worked]
        for result in _results(chain):
            working = min(worked, key=lambda side: (side.start > result.start, abs(side.start - result.start)))
            # What may be misread, such as the name in "Tier 1 = 5 + 3 = 8", is a fault only if it has no other support.
            is_name = result.start < working.start and (is_year(result.operands[0]) or len(chain) > 2)
            is_open = (working.is_sure and not is_name) or not self._is_grounded(result)
            if is_open and not self._comes_of(result, worked):
                yield working, result
        for first, second in pairwise(worked):
            if first.is_sure and second.is_sure and not self.calculator.agree(first, second):
                yield first, second

    def _is_grounded(self, side: Side) -> bool:
        return all(figure.start in self.sound for figure in side.operands)

    def _comes_of(self, result: Side, worked: list[Side]) -> bool:
        numbers = self._readings(result.operands[0])
        return any(self.calculator.gives(side, numbers, result.is_negative) for side in worked)

    def _keep(self, figure: Figure) -> None:
        """It is borne out, and may be repeated."""
        self.sound.add(figure.start)
        for number in figure.numbers[:1]:
            self.calculator.outcomes.add(float(number.value), number.is_percent)
            self.calculator.outcomes.add(float(number.value / number.scale), False)

    def _is_stated(self, figure: Figure) -> bool:
        if self.evidence.has(figure) or self._is_common(figure) or is_count(figure, self.text):
            return True
        around = self.text[max(figure.start - 2, 0) : figure.start] + self.text[figure.end : figure.end + 2]
        if is_constant(figure) and re.search("[×*/÷]", around):  # in a formula of words
            return True
        is_operand = any(figure in side.operands for chain in self.chains for side in chain if side.is_worked)
        if is_operand and any(map(self.calculator.borrowed_scales, figure.numbers)):
            return True
        for number in self._readings(figure):
            face = Number(number.value / number.scale)
            # An extract may have lost the line that gives a table's unit.
            is_cell = number.scale > 1 and len(face.value.normalize().as_tuple().digits) > 2
            if self.evidence.near(number) or (
                is_cell and not self.evidence.scales_of(face.value) and self.evidence.near(face)
            ):
                return True
        return False

    def _is_common(self, figure: Figure) -> bool:
        """A measure that is its sentence's only figure is the claim itself, unless it is a threshold."""
        if not (common := _COMMON.match(self.text, figure.start)) or common.end() < figure.end:
            return False
        is_alone = self.sentences.count(bisect_right(self.starts, figure.start) - 1) == 1
        return not (common["measure"] and is_alone) or bool(self._hedge(figure))

    def _hedge(self, figure: Figure) -> re.Match[str] | None:
        return _HEDGE.search(self.text, max(figure.start - 20, 0), figure.start)

    def _readings(self, figure: Figure) -> list[Number]:
        """Its numbers. "About 5,100" stands for a wider range than "5,100", and "over 5,100" for the range above."""
        if not (hedge := self._hedge(figure)) or is_year(figure):
            return list(figure.numbers)
        wider = []
        for number in figure.numbers:
            last = Decimal(10) ** int(number.value.normalize().as_tuple().exponent)
            half = max(number.slack, min(last / 2, number.value / 20))
            shift = half if hedge["above"] else -half if hedge["below"] else 0
            wider += [number, replace(number, value=number.value + shift, slack=half)]
        return wider

    def _follows(self, index: int) -> bool:
        """Whether it follows from the figures of its own sentence, or else from those of the next ones too."""
        figure, own = self.figures[index], self.sentences[index]
        nearby = range(max(index - _NEIGHBOURS, 0), min(index + _NEIGHBOURS + 1, len(self.figures)))
        sound = [i for i in nearby if self.figures[i].start in self.sound and self.figures[i].start not in self.free]
        before, after = self.text[max(figure.start - 600, 0) : figure.start], self.text[figure.start :][:600]
        if not figure.numbers:
            return bool(figure.dates) and follows_in_time(figure, [self.figures[i] for i in sound], before + after)
        hedged = replace(figure, numbers=tuple(self._readings(figure)))
        is_listed = self.text.startswith(tuple("|-*"), self.starts[own])  # with a line for each figure
        groups = [[i for i in sound if abs(self.sentences[i] - own) <= reach] for reach in (0, 1, 6)[: 2 + is_listed]]
        # In a long sentence, the two that follow it are its likely operands: "up 4.5% (5,121 against 4,900)".
        for group in [[i for i in groups[0] if index < i <= index + 2], *groups]:
            if (exact := follows(hedged, [self.figures[i] for i in group], self.evidence.scales)) is not None:
                self.calculator.outcomes.add(exact, figure.numbers[0].is_percent)
                return True
        nearest = [self.figures[i] for i in sorted(sound, key=lambda i: abs(i - index))]
        return self._is_gap(hedged, nearest) or is_same_length(before[-100:], after[:100], self.source_lengths)

    def _is_gap(self, figure: Figure, nearest: list[Figure]) -> bool:
        """Points are the gap between two percentages, which may stand further off, and may have been rounded."""
        if not _POINTS.search(figure.text):
            return False
        shares = [n for other in nearest for n in other.numbers[:1] if n.is_percent and not _POINTS.search(other.text)]
        written = list(dict.fromkeys(shares))[:5]
        exact = [max(self.calculator.outcomes.near(n) or [float(n.value)], key=_digits) for n in written]
        gaps = [abs(a - b) for values in (exact, [float(n.value) for n in written]) for a, b in combinations(values, 2)]
        return any(abs(gap - float(n.value)) <= n.slack for gap in gaps for n in figure.numbers if n.is_percent)


def _digits(value: float) -> int:
    return len(repr(value))


def _results(chain: list[Side]) -> list[Side]:
    return [side for side in chain if not side.is_worked]
