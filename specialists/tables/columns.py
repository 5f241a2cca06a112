"""Giving each column of a table one type."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from .dates import Dates, is_date
from .figures import Figures, is_figure
from .totals import is_total_label

TEXT = "VARCHAR"

DASHES = {"", "-", "--", "–", "—", "——", "/", "$-", "$ -", "$—", "$ —", "€ -", "- €"}
_NO_VALUE = re.compile(r"(?i)n/?a|n\.[am]\.|n/?m|null|none|nan|tb[cd]|unknown|\?+|#.+|=.+|无|暂无|不适用|待定|未知")
_CODE = re.compile(r"(?!(?:USD|EUR|GBP|CHF|CNY|RMB|JPY)\d)[A-Za-z]+[-_]?\d[\w-]*", re.ASCII)  # such as A-17
_SAMPLE = 200


@dataclass
class Column:
    name: str
    type: str  # in SQL
    values: list[str]  # as SQL reads them, with NULL as ""
    written: list[str]
    unit: str = ""  # "%", a currency or a measure
    doubts: list[str] = field(default_factory=list)  # what anyone who uses the column must be told

    @property
    def is_number(self) -> bool:
        return self.type not in (TEXT, "DATE", "TIMESTAMP")

    @property
    def is_text(self) -> bool:
        return self.type == TEXT


def type_columns(names: list[str], cells: list[list[str]]) -> list[Column]:
    readings = [_reading(column) for column in cells]
    marks = {max(r.votes, key=r.votes.__getitem__) for r in readings if isinstance(r, Figures) and r.votes}
    orders = {order for reading in readings if isinstance(reading, Dates) for order in reading.orders}
    columns = []
    for name, written, reading in zip(names, cells, readings, strict=True):
        column = Column(name, TEXT, written, written)
        if isinstance(reading, Figures):
            _as_numbers(column, reading, marks)
        elif reading and (cell := reading.doubt(orders)):
            column.doubts.append(
                f"is kept as text, because nothing shows whether {cell} has the day or the month first"
            )
        elif reading:
            column.type, column.values = reading.read(orders)
        columns.append(column)
    return columns


def _reading(cells: list[str]) -> Figures | Dates | None:
    """A column is of numbers, or of dates, when at least half of the cells that say something are."""
    sample = _telling(cells[:: len(cells) // _SAMPLE + 1]) or _telling(cells)
    if sample and sum(map(is_date, sample)) * 2 >= len(sample):
        return Dates(cells)
    if any(map(_CODE.fullmatch, sample)) and all(cell.isdecimal() or _CODE.fullmatch(cell) for cell in sample):
        return None
    if sample and sum(map(is_figure, sample)) * 2 >= len(sample):
        figures = Figures(cells)
        return None if figures.are_codes else figures
    return None


def _telling(cells: Iterable[str]) -> list[str]:
    filled = (cell for cell in cells if cell not in DASHES)
    return list(
        islice((cell for cell in filled if not _NO_VALUE.fullmatch(cell) and not is_total_label(cell)), _SAMPLE)
    )


def _as_numbers(column: Column, figures: Figures, marks_elsewhere: set[str]) -> None:
    mark, guessed = figures.decimal_mark(marks_elsewhere)
    column.type, column.values = figures.read(mark)
    if guessed:
        name = "point" if mark == "." else "comma"
        column.doubts.append(f"is read with a decimal {name}, though {guessed} could be meant the other way")
    units = [unit for unit in figures.units if unit]
    if len(units) > 1 or (units == ["%"] and len(figures.units) > 1):
        mixed = " and ".join(unit or "plain numbers" for unit in figures.units)
        column.doubts.append(f"mixes {mixed}, which are not converted")
    elif units:
        column.unit = units[0]
    if figures.is_scaled:
        column.doubts.append("has scales such as k, M or 万, which are multiplied out")
