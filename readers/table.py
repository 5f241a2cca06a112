"""The one layout for the tables of every format: title lines, then a `| a | b |` line per row, header first."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from . import limits
from .document import one_line

_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)[-+(]?[$€£¥]?\d[\d.,]*[%)]?$")


def table(rows: Iterable[Sequence[str]]) -> str:
    """Lay out rows of cells, without the rows and columns that are empty."""
    given = list(rows)
    # A merged cell or a shared string repeats, so a small file can hold a vast table.
    limits.check(sum(map(len, chain.from_iterable(given))), limits.CHARACTERS, "characters")
    body = [row for cells in given if any(row := [" ".join(cell.split()) for cell in cells])]
    start = _header_index(body)
    titles = [one_line(" ".join(row)) for row in body[:start]]
    del body[:start]
    width = max(map(len, body), default=0)
    limits.check(width * len(body), limits.TABLE_CELLS, "cells in a table")
    for row in body:
        row.extend([""] * (width - len(row)))
    used = [column for column in range(width) if any(row[column] for row in body)]
    if len(used) < width:
        body = [[row[column] for column in used] for row in body]
    if len(body) > 2 and (header := _joint_header(*body[:3])):
        body[:2] = [header]
    return "\n".join([*titles, *map(_line, body)])


def has_figures(row: Iterable[str]) -> bool:
    """Whether a row holds amounts. A year is a label."""
    return any(map(_FIGURE.match, row))


def _header_index(rows: list[list[str]]) -> int:
    """Rows above the header fill a single cell, or two when they are notes such as "Exported: | today"."""
    filled = [[column for column, cell in enumerate(row) if cell] for row in rows[:30]]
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
    corner, groups = (upper[:1], upper[1:]) if has_corner else ([], upper)
    if not (groups[0] or groups[-1]) or not (has_corner or upper.count("") * 3 >= len(upper)):
        return None
    step = 1 if groups[0] else -1  # A group's name stands over its first column, or else over its last.
    name = ""
    groups = [name := cell or name for cell in groups[::step]][::step]
    return [": ".join(dict.fromkeys(filter(None, pair))) for pair in zip(corner + groups, lower, strict=True)]


def _line(row: list[str]) -> str:
    line = " | ".join(row)
    if line.count("|") >= len(row):
        line = " | ".join(cell.replace("|", "\\|") for cell in row)
    return f"| {line} |"
