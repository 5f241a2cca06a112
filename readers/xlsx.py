"""Excel: every sheet, with its values at full precision."""

import datetime
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from zipfile import ZipFile

import openpyxl
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel

from . import limits
from .document import Content, by_place, heading, paragraphs
from .office import checked
from .table import has_figures, table

_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_NO_RESULT = re.compile(rb"</f>(?!\s*<v[^>]*>[^<])|<\w+:f[ >]")
_LITERAL = re.compile(r'"[^"]*"|\\.|_.|\[[^\]]*\]')


def read_xlsx(data: bytes) -> Content:
    # openpyxl warns of each feature that it would lose on saving. `catch_warnings` is not safe among threads.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")
    return by_place(_sheets(data))


def _sheets(data: bytes) -> Iterator[tuple[str, str]]:
    archive = ZipFile(checked(data))
    results = openpyxl.load_workbook(checked(data), read_only=True, data_only=True, keep_links=False)
    # Programs that write formulas without working them out store nothing or 0, and ask Excel to do it.
    uncalculated = any(b'fullCalcOnLoad="1"' in archive.read(n) for n in archive.namelist() if "/workbook.xml" in n)
    formulas = None
    for sheet in results.worksheets:
        xml = archive.read(sheet._worksheet_path)  # type: ignore[attr-defined]
        rows = [[_shown(cell) for cell in row] for row in _cells(sheet)]
        if (_FORMULA if uncalculated else _NO_RESULT).search(xml):
            formulas = formulas or openpyxl.load_workbook(checked(data), read_only=True, keep_links=False)
            _show_formulas(rows, formulas[sheet.title], unknown=("", "0", "0%") if uncalculated else ("",))
        _fill_merged(rows, xml)
        if text := paragraphs(map(table, _tables(rows))):
            yield f"sheet {sheet.title}", paragraphs([heading(1, sheet.title), text])


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state a size that is too small, and openpyxl would stop there.
    total = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        total += len(row)
        limits.check(number, limits.SHEET_ROWS, "rows in a sheet")
        limits.check(total, limits.TABLE_CELLS, "cells in a table")
        yield row


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return " " if cell.data_type == "str" else ""  # A formula whose result is blank does have a result.
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return shown_number(value, cell.number_format) if cell.has_style else _digits(value)
    return _moment(value)


def shown_number(value: float, style: str) -> str:
    """A number with what its format says about its meaning, but not rounded."""
    kind, before, after = _meaning(style)
    if kind == "date":
        return _moment(from_excel(value))
    if kind == "code" and isinstance(value, int):
        return str(value).zfill(len(style))
    return before + _digits(value * 100 if kind == "percent" else value) + after


@lru_cache(maxsize=256)
def _meaning(style: str) -> tuple[str, str, str]:
    """The kind of number that a format shows, and the signs before and after it."""
    if is_date_format(style):
        return "date", "", ""
    if set(style) == {"0"}:
        return "code", "", ""
    if "%" in _LITERAL.sub("", style):
        return "percent", "", "%"
    # In [$€-407] and [$-409] the dollar is only syntax.
    currency = re.search(r"(?<=\[\$)[^\]-]+|(?<![\[_])[$€£¥￥]", style)
    return "number", currency[0] if currency else "", "%" if re.search(r"(?<!_)%", style) else ""


def _digits(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"  # Excel's own precision


def _moment(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).removesuffix(" 00:00:00")


def _show_formulas(rows: list[list[str]], sheet: Any, unknown: tuple[str, ...]) -> None:
    for row, cells in zip(rows, _cells(sheet), strict=True):
        for column, cell in enumerate(cells):
            if cell.data_type == "f" and row[column] in unknown:
                row[column] = getattr(cell.value, "text", cell.value if isinstance(cell.value, str) else "")


def _fill_merged(rows: list[list[str]], xml: bytes) -> None:
    """Repeat a cell that is merged downwards, so that each row is whole. openpyxl's fast mode omits merges."""
    for letters, first, last in _MERGE.findall(xml):
        column = column_index_from_string(letters.decode()) - 1
        top, *below = rows[int(first) - 1 : int(last)] or [[]]
        for row in below:
            if column < len(top) and any(row):
                row.extend([""] * (column + 1 - len(row)))
                row[column] = top[column]


def _tables(rows: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    """Split a sheet where figures are followed by an empty row and then by a new header, or a title and one."""
    current: list[list[str]] = []
    gap, after_figures = None, False
    for row in rows:
        cells = [cell for cell in row if cell.strip()]
        if not cells and gap is None:
            gap = len(current)
        elif len(cells) > 1:
            figures = has_figures(cells)
            if gap is not None and after_figures and not figures:
                yield current[:gap]
                current = current[gap:]
            gap, after_figures = None, figures
        if cells:
            current.append(row)
    yield current
