"""Excel before 2007, through xlrd."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import xlrd  # type: ignore[import-untyped]

from ...core.errors import InputError
from .. import limits
from ..document import Content, joined, one_line, unread
from ..marks import Look, comment, is_symbol_font, written
from .cells import BUILT_IN, fill_merged, number_format, sheet
from .package import ENCRYPTED

_OBJECT = re.compile(rb"\x5d\0..\x15\0\x12\0(.)\0", re.S)


def read_xls(stream: bytes) -> Content:
    try:
        book = xlrd.open_workbook(
            file_contents=stream, formatting_info=True, ragged_rows=True, on_demand=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise InputError(ENCRYPTED) from error
        raise
    # A chart draws cells, which are read. A picture or a text box is known by the record that introduces it.
    kinds = _OBJECT.findall(stream)
    return joined(_sheets(book)).without(unread(kinds.count(b"\x08")), unread(kinds.count(b"\x06"), "text shape"))


def _sheets(book: Any) -> Iterator[Content]:
    def look(font: int) -> Look:
        given = book.font_list[font]
        return Look("struck" * given.struck_out, ("", "^", "_")[given.escapement % 3], given.name)

    def shown(row: int, column: int, kind: int, value: Any) -> str:
        if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
            return ""
        number, font = styles[page.cell_xf_index(row, column)]
        if runs := page.rich_text_runlist_map.get((row, column)):
            ends = pairwise([(0, font), *runs, (len(value), font)])
            return one_line(written((look(run_font), value[start:end]) for (start, run_font), (end, _) in ends))
        if kind == xlrd.XL_CELL_TEXT:
            text = one_line(value)
        elif kind == xlrd.XL_CELL_ERROR:
            text = xlrd.error_text_from_code.get(value, "#N/A")
        else:
            text = ("FALSE", "TRUE")[value] if kind == xlrd.XL_CELL_BOOLEAN else number(f"{value:.15g}")
        return written([(look(font), text)]) if font in unusual else text

    unusual = {n for n, font in enumerate(book.font_list) if font.struck_out or is_symbol_font(font.name)}
    formats = {key: entry.format_str or "" for key, entry in book.format_map.items()} | BUILT_IN
    styles = [
        (number_format(formats.get(xf.format_key, ""), bool(book.datemode)), xf.font_index) for xf in book.xf_list
    ]
    for index in range(book.nsheets):
        page = book.sheet_by_index(index)
        limits.check(page.nrows * page.ncols, limits.TABLE_CELLS, "cells in a table")
        rows = [
            [shown(row, n, *cell) for n, cell in enumerate(zip(page.row_types(row), page.row_values(row), strict=True))]
            for row in range(page.nrows)
        ]
        fill_merged(rows, (merge[:3] for merge in page.merged_cells))
        notes = (f"{xlrd.cellname(*at)}: {comment(note.author, note.text)}" for at, note in page.cell_note_map.items())
        yield sheet(page.name, rows, notes)
        book.unload_sheet(index)
