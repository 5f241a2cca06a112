"""The arithmetic that shows whether a row sums up others."""

from collections.abc import Callable, Sequence
from itertools import accumulate

NEAR = 24  # how many rows, and how many earlier totals, back a total's first row is looked for

Statistic = Callable[[list[float]], float]


class Sums:
    """Running sums of each column, without the rows that were found to be totals. Rows are asked about in order."""

    def __init__(self, numbers: Sequence[list[str]]) -> None:
        self._written, self.width = numbers, len(numbers)
        self._values = [[float(value or 0) for value in column] for column in numbers]
        self._running = [list(accumulate(column, initial=0.0)) for column in self._values]
        self._largest = [max(map(abs, column)) for column in self._values]
        self._data = [[0.0] for _ in numbers]
        self._left_out: set[int] = set()

    def _reach(self, row: int) -> None:
        for data, values in zip(self._data, self._values, strict=True):
            data[-1:] = accumulate(values[len(data) - 1 : row], initial=data[-1])

    def leave_out(self, row: int) -> None:
        self._reach(row)
        self._left_out.add(row)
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
        ends = [height, *(n for n in range(row + 3, min(row + NEAR, height)) if candidates.get(n) == candidates[row])]
        return row < height - 2 and any(
            self._agrees(row, [sums[end] - sums[row + 1] for sums in self._running], end - row, surely=True)
            for end in ends
        )

    def is_blank(self, row: int) -> bool:
        return not any(column[row] for column in self._written)

    def states(self, row: int, statistic: Statistic, rows: range) -> bool:
        """Whether the row is that statistic of the data in `rows`, as rounded, in half of the columns that it fills."""
        agrees = []
        for written, values in zip(self._written, self._values, strict=True):
            if written[row]:
                data = [values[n] for n in rows if written[n] and n not in self._left_out]
                rounding = 10.0 ** -len(written[row].partition(".")[2]) / 2 + abs(values[row]) * 1e-9
                agrees.append(len(data) > 1 and abs(statistic(data) - values[row]) <= rounding)
        return sum(agrees) * 2 >= max(len(agrees), 1)

    def is_largest(self, row: int, start: int) -> bool:
        """Whether the row could be a total that is out of date: in some column no row it would cover is larger."""
        return any(
            values[row] and abs(values[row]) >= (max(map(abs, values[max(start, row - NEAR) : row]), default=largest))
            for values, largest in zip(self._values, self._largest, strict=True)
        )
