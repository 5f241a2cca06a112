"""Guesses at the rows that repeat the amounts of others with no word such as "Total". A total must confirm them."""

from collections.abc import Container, Iterator
from itertools import product
from math import isclose

_DEEPEST = 3  # levels of subtotals
_NEAR = 24  # rows in a group, where only some rows have one


def with_siblings(parts: list[int], values: list[float], totals: Container[int]) -> list[int]:
    """Often only the first part says "of which". The next rows may be parts too, while they fit in the whole."""
    rows: list[int] = []
    marked, room, is_open = set(parts), 0.0, False
    for row, value in enumerate(values):
        is_open = row in marked or (is_open and row not in totals and 0 < value <= room + 1e-6)
        room = room - value if is_open else value
        rows += [row] * is_open
    return rows


def pivots(amounts: dict[int, float]) -> Iterator[list[int]]:
    """The subtotals, if every row is in a group and all groups are as deep. They stand above their rows, or below."""
    stated = [(row, amount) for row, amount in amounts.items() if amount]
    for depth in range(1, _DEEPEST + 1):
        for rows in stated, stated[::-1]:
            heads: list[int] = []
            owed: list[float] = []  # what each open group still lacks
            for row, amount in rows:
                if len(owed) < depth:
                    heads.append(row)
                    owed.append(amount)
                    continue
                owed = [rest - amount for rest in owed]
                while owed and abs(owed[-1]) < 1e-4:
                    owed.pop()
            if not owed and len(rows) > len(heads) + len(heads) // depth:
                yield heads


def parents(amounts: dict[int, float]) -> Iterator[list[int]]:
    """The rows that are the sum of the next few, as accounts are of their subaccounts, and then of the last few."""
    for least, rows in product((2, 1), (list(amounts), list(amounts)[::-1])):
        found: list[int] = []
        below: list[float] = []
        largest = 0
        for row in reversed(rows):
            sizes = range(least, len(below) + 1) if amounts[row] else ()
            if size := next((size for size in sizes if isclose(sum(below[:size]), amounts[row])), 0):
                found.append(row)
                largest = max(largest, size)
            else:
                below = [amounts[row], *below[:_NEAR]]
        if largest > 1:  # Two equal neighbours alone are no outline.
            yield sorted(found)
