"""The one layout for the tables of every format: title lines, then a `| a | b |` line per row, header first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from . import limits
from .document import one_line, paragraphs

_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-+(]?[$€£¥]?\d[\d.,]*[%)]?$")
# A large table is handled as one string with these separators, which is many times as fast as a list of cells.
CELL, ROW = "\x1f", "\x1e"
_PADDING = re.compile(f" (?:[ {CELL}{ROW}]|(?<=[{CELL}{ROW}] ))")
_ASCII_SPACES = "\t\n\r\v\f\x1c\x1d"
_SPACES = _ASCII_SPACES + "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def table(rows: Iterable[Sequence[str]]) -> str:
    """Lay out rows of cells, without the rows and columns that are empty."""
    given = list(rows)
    # A merged cell repeats, so a small file can hold a vast table.
    limits.check(sum(map(len, chain.from_iterable(given))), limits.CHARACTERS, "characters")
    return packed_table(ROW.join(CELL.join(map(one_line, row)) for row in given))


def packed_table(cells: str) -> str:
    """The same for cells that are joined by `CELL`, in rows that are joined by `ROW`."""
    rows = [row for row in _trimmed(cells).split(ROW) if row.strip(CELL)]
    start = _header_index([row.split(CELL) for row in rows[:30]])
    titles = [one_line(row) for row in rows[:start]]
    if not (rows := _squared(rows[start:])):
        return ""
    if len(rows) > 2 and (header := _joint_header(*(row.split(CELL) for row in rows[:3]))):
        rows[:2] = [CELL.join(header)]
    body = ROW.join(rows).replace("|", "\\|").replace(CELL, " | ").replace(ROW, " |\n| ")
    return "\n".join([*titles, f"| {body} |"])


def packed_tables(cells: str) -> str:
    """The same for a sheet, which may hold one table under another."""
    return paragraphs(packed_table(ROW.join(part)) for part in _parts(cells.split(ROW)))


def _parts(rows: list[str]) -> Iterator[list[str]]:
    """Split where figures are followed by an empty row and then by a new header, or a title and one."""

    def wide(among: range) -> int | None:
        return next((n for n in among if sum(map(bool, rows[n].split(CELL))) > 1), None)

    start = after = 0
    header = wide(range(len(rows)))
    for gap in [index for index, row in enumerate(rows) if not row.strip(CELL)]:
        if gap < after:
            continue
        before, after = wide(range(gap - 1, start - 1, -1)), wide(range(gap + 1, len(rows))) or len(rows)
        if before is not None and after < len(rows):
            goes_on = rows[after] == rows[header or 0] and not any(row.strip(CELL) for row in rows[gap:after])
            if has_figures(rows[before].split(CELL)) and not has_figures(rows[after].split(CELL)) and not goes_on:
                yield rows[start:gap]
                start, header = gap, after
    yield rows[start:]


def row_line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _trimmed(cells: str) -> str:
    for space in _ASCII_SPACES if cells.isascii() else _SPACES:
        cells = cells.replace(space, " ")
    if _PADDING.search(cells):
        cells = re.sub("  +", " ", cells)
        for separator in CELL, ROW:
            cells = cells.replace(" " + separator, separator).replace(separator + " ", separator)
    return cells.strip(" ")


def _squared(rows: list[str]) -> list[str]:
    """Rows of one width, without the columns that are empty."""
    counts = [row.count(CELL) for row in rows]
    last = max(counts, default=0)
    limits.check((last + 1) * len(rows), limits.TABLE_CELLS, "cells in a table")
    if min(counts, default=0) < last:
        rows = [row + CELL * (last - count) for row, count in zip(rows, counts, strict=True)]
    empty = set(range(last + 1))
    for row in rows:
        cells = row.split(CELL)
        if not (empty := {column for column in empty if not cells[column]}):
            return rows
    return [CELL.join([cell for column, cell in enumerate(row.split(CELL)) if column not in empty]) for row in rows]


def has_figures(row: Iterable[str]) -> bool:
    """Whether a row holds amounts. A year is a label."""
    return any(map(_FIGURE.match, row))


def _header_index(rows: list[list[str]]) -> int:
    """Rows above the header fill a single cell, or two when they are notes such as "Exported: | today"."""
    filled = [[column for column, cell in enumerate(row) if cell] for row in rows]
    widest = max(filled, key=len, default=[])
    if len(widest) < 2:
        return 0
    for index, columns in enumerate(filled):
        is_title = len(columns) == 1 and (columns[0] <= widest[0] or len(widest) > 2)
        is_note = len(columns) == 2 and columns[0] <= widest[0] and len(widest) > 2
        if not (is_title or (is_note and rows[index][columns[0]].endswith((":", "：")))):
            return index
    return 0


def _joint_header(upper: list[str], lower: list[str], data: list[str]) -> list[str] | None:
    """One header from two rows, when the upper names groups of columns: "2023" over "Sales" and "Profit"."""
    if "" not in upper[1:] or not all(lower[1:]) or has_figures(lower) or not has_figures(data):
        return None
    has_corner = len({upper[0], lower[0]} - {""}) < 2  # one label for the first column, on either row
    if not has_corner and upper[1] and not any(upper[upper.index("") :]):
        return None  # A header that stops short, over a row of data that has no figures.
    corner, groups = (upper[:1], upper[1:]) if has_corner else ([], upper)
    if not (groups[0] or groups[-1]) or not (has_corner or upper.count("") * 3 >= len(upper)):
        return None
    step = 1 if groups[0] else -1  # A group's name stands over its first column, or else over its last.
    name = ""
    groups = [name := cell or name for cell in groups[::step]][::step]
    return [": ".join(dict.fromkeys(filter(None, pair))) for pair in zip(corner + groups, lower, strict=True)]
