"""Telling the rows that add up other rows from data. A label raises the question, and arithmetic settles it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import isclose

_ENGLISH = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt"
_CHINESE = r"[合总小共總] ?[计計]|总和|汇总|总额"
_ALONE = re.compile(rf"(?i)\W*(?:{_ENGLISH}|{_CHINESE})\W*(?:[(（].*[)）])?")
_WITHIN = re.compile(rf"(?i)^\W*(?:{_ENGLISH})\b|\b(?:{_ENGLISH})\W*$|{_CHINESE}")
_ALSO_A_NAME = re.compile(r"(?i)total|sum|汇总")
_STATISTIC = re.compile(r"(?i)(?:average|avg|mean|平均值?)\W*")
_HINTS = ("total", "sum", "gesamt", "计", "計", "总", "average", "avg", "mean", "平均")
_AS_DATA = 'The row "{}" is counted as data, because other rows do not add up to it.'
_SUSPECT = 'The row "{}" equals the sum of all the others. It is counted as data, so leave it out if it is a total.'
_TRIAL = 100
_NEAR = 24  # how many rows, and how many earlier totals, back a total's first row is looked for


def is_total_label(cell: str) -> bool:
    return len(cell) < 80 and bool(_WITHIN.search(cell))


def find_totals(labels: Sequence[list[str]], numbers: Sequence[list[str]]) -> tuple[dict[int, str], list[str]]:
    """The rows that are totals, each with its label, and what is doubtful about the choice.

    `labels` holds the cells that are no number or date, and `numbers` the values, both by column.
    """
    if not numbers or len(numbers[0]) < 2:
        return {}, []
    last = len(numbers[0]) - 1
    candidates = _candidates(labels)
    if labels and last > 2 and not any(column[last] for column in labels):
        candidates[last] = ""
    if not candidates:
        return {}, [_SUSPECT.format(labels[0][row]) for row in (0, last) if labels and _is_sum_of_rest(numbers, row)]
    # A label that keeps coming back is judged once, by its first rows, so that no coincidence decides a row.
    trial = dict(sorted(candidates.items())[:_TRIAL])
    totals, doubts = _judge(trial, labels, _Sums(numbers), {})
    times, as_total = Counter(trial.values()), Counter(totals.values())
    verdicts = {label: as_total[label] * 2 > count for label, count in times.items() if count > 2}
    # So are labels that only hold the word, such as a range of products: if few of them add up, they are all names.
    within = {label for label in times.keys() - verdicts.keys() if not _ALONE.fullmatch(label)}
    if len(within) > 9 and sum(map(as_total.__getitem__, within)) * 4 < len(within):
        verdicts = {label: False for label in candidates.values() if not _ALONE.fullmatch(label)} | verdicts
    if verdicts or len(trial) < len(candidates):
        totals, doubts = _judge(candidates, labels, _Sums(numbers), verdicts)
        doubts += [_AS_DATA.format(label) for label in verdicts if not verdicts[label] and _ALONE.fullmatch(label)]
    return totals, list(dict.fromkeys(doubts))[:3]


def _is_sum_of_rest(numbers: Sequence[list[str]], row: int) -> bool:
    """As a total is that goes by another name, such as "World" or "All"."""
    stated = [column for column in numbers if float(column[row] or 0)]
    halves = (isclose(2 * float(column[row]), sum(map(float, filter(None, column)))) for column in stated)
    return len(numbers[0]) > 3 and bool(stated) and all(halves)


def _judge(
    candidates: dict[int, str], labels: Sequence[list[str]], sums: "_Sums", verdicts: dict[str, bool]
) -> tuple[dict[int, str], list[str]]:
    last = len(labels[0]) - 1
    totals: dict[int, str] = {}
    doubts, after_totals = [], [0]
    for row, label in sorted(candidates.items()):
        alone = bool(_ALONE.fullmatch(label))
        # A company or a product called Total has a country or a category of its own, as the other rows do.
        others = [column for column in labels if column[row] != label]
        described = any(column[row] not in ("", column[row - 1]) and column[row][0] != "=" for column in others)
        sparse = any(not column[row] and column[row - 1] for column in others)
        if label in verdicts:
            is_total = verdicts[label]
        elif _STATISTIC.fullmatch(label):
            is_total = not described and sums.is_mean(row)
        elif alone and not described and sums.is_blank(row):  # as formulas are, in a workbook that a program wrote
            is_total = True
        elif not label:
            is_total = sums.adds_up(row, [0], surely=True)
        else:
            trusted = alone or sparse or bool(totals)
            starts = [*after_totals[:-_NEAR:-1], 0]
            if trusted or sums.width > 1:
                starts += range(max(row - _NEAR, 0), row - 1)
            is_total = (alone or sparse or not described) and (
                sums.adds_up(row, starts, surely=described or not trusted, single=trusted and not described)
                or (alone and sums.heads(row, candidates))
            )
            if not is_total and alone:
                is_total = not _ALSO_A_NAME.fullmatch(label) or (
                    (sparse or (row in (0, last) and not described)) and sums.is_largest(row, after_totals[-1])
                )
                if is_total:
                    doubts.append(f'The row "{label}" is taken for a total, but the rows do not add up to it.')
            if not is_total and not described and (alone or row == last or sparse):
                doubts.append(_AS_DATA.format(label))
        if is_total:
            totals[row] = label
            after_totals.append(row + 1)
            sums.leave_out(row)
    return totals, doubts


def _candidates(labels: Sequence[list[str]]) -> dict[int, str]:
    found: dict[int, str] = {}
    for column in labels:
        text = "\n".join(column).lower().replace(" ", "")
        if any(hint in text for hint in _HINTS):
            named = {cell for cell in set(column) if is_total_label(cell) or _STATISTIC.fullmatch(cell)}
            found = {row: cell for row, cell in enumerate(column) if cell in named} | found
    return found


class _Sums:
    """Running sums of each column, without the rows that were found to be totals. Rows are asked about in order."""

    def __init__(self, numbers: Sequence[list[str]]) -> None:
        self._written, self.width = numbers, len(numbers)
        self._values = [[float(value or 0) for value in column] for column in numbers]
        self._running = [list(accumulate(column, initial=0.0)) for column in self._values]
        self._largest = [max(map(abs, column)) for column in self._values]
        self._data = [[0.0] for _ in numbers]
        self._left_out = 0

    def _reach(self, row: int) -> None:
        for data, values in zip(self._data, self._values, strict=True):
            data[-1:] = accumulate(values[len(data) - 1 : row], initial=data[-1])

    def leave_out(self, row: int) -> None:
        self._reach(row)
        self._left_out += 1
        for data in self._data:
            data.append(data[-1])

    def _agrees(self, row: int, sums: list[float], rows: int, surely: bool) -> bool:
        """Rates and prices do not add up, so one column is enough unless the label leaves a doubt."""
        agreeing = stated = 0
        for written, values, total in zip(self._written, self._values, sums, strict=True):
            if value := values[row]:
                step = 10.0 ** -len(written[row].partition(".")[2])
                rounding = min(step * rows / 2, abs(value) / 200)
                stated += 1
                agreeing += abs(value - total) <= rounding + abs(value) * 1e-9
        return agreeing > 0 and (not surely or agreeing * 2 >= stated)

    def adds_up(self, row: int, starts: list[int], surely: bool, single: bool = False) -> bool:
        """Whether the row is the sum of the rows from one of `starts` to it. One row may do only if `single`."""
        self._reach(row)
        return any(
            self._agrees(row, [data[row] - data[start] for data in self._data], row - start, surely or start == row - 1)
            for start in dict.fromkeys(starts)
            if start < row - (not single)
        )

    def heads(self, row: int, candidates: dict[int, str]) -> bool:
        """Whether the row is the sum of the rows under it, to the end or to the next row with its label."""
        height = len(self._values[0])
        ends = [height, *(n for n in range(row + 3, min(row + _NEAR, height)) if candidates.get(n) == candidates[row])]
        return row < height - 2 and any(
            self._agrees(row, [sums[end] - sums[row + 1] for sums in self._running], end - row, surely=True)
            for end in ends
        )

    def is_blank(self, row: int) -> bool:
        return not any(column[row] for column in self._written)

    def is_mean(self, row: int) -> bool:
        self._reach(row)
        rows = row - self._left_out
        is_near_the_end = row > len(self._values[0]) - 4
        return rows > 2 and is_near_the_end and self._agrees(row, [d[row] / rows for d in self._data], 1, surely=True)

    def is_largest(self, row: int, start: int) -> bool:
        """Whether the row could be a total that is out of date: in some column no row it would cover is larger."""
        return any(
            values[row] and abs(values[row]) >= (max(map(abs, values[max(start, row - _NEAR) : row]), default=largest))
            for values, largest in zip(self._values, self._largest, strict=True)
        )
