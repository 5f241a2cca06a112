"""CSV and TSV, whatever the separator."""

import csv
import io
import re
from collections import Counter

from ..core.errors import InputError
from . import limits
from .document import Content
from .table import CELL, ROW, packed_tables
from .text import decode

_FENCE = re.compile(r"```\w*\n")
_EXCEL_HINT = re.compile(r'"?sep=([^\n"])"?\n', re.I)
_EITHER_WAY = re.compile(rf"(?<=[{CELL}{ROW}])-?[1-9]\d{{0,2}},\d{{3}}(?=[{CELL}{ROW}]|$)")
# A cell that shows which mark is the decimal one: 2,5 or 2.50 or 0,125 or 1,234,567. A date such as 1.2.2024 does not.
_ONE_WAY = re.compile(rf"(?<![\d.,])(?:\d+[.,]\d\d?|0,\d+|\d+[.,]\d{{3}}[.,]\d+)(?: ?[%€])?(?:[{CELL}{ROW}]|$)")


def read_csv(data: bytes, usual: str = ",") -> Content:
    text = decode(data).replace(CELL, " ").replace(ROW, " ")
    if fenced := _FENCE.match(text):  # as a chat model gives a table
        text = text[fenced.end() :].rstrip().removesuffix("```")
    # The module's limit on a cell is 128 KB, and can only be raised for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    hint = _EXCEL_HINT.match(text)
    separator = hint[1] if hint else _separator(text[:65536], usual)
    cells = _cells(text[hint.end() :] if hint else text, separator)
    return Content(packed_tables(cells)).without(_doubt(cells) if separator == ";" else "")


def read_tsv(data: bytes) -> Content:
    return read_csv(data, usual="\t")


def _doubt(cells: str) -> str:
    """Spreadsheets part cells by semicolons where the comma is the decimal mark, which the text no longer shows."""
    if not (found := _EITHER_WAY.search(cells)) or _ONE_WAY.search(cells):
        return ""
    return f"Its cells are parted by semicolons, so {found[0]} may have a decimal comma. It is taken for thousands."


def _separator(sample: str, usual: str) -> str:
    """The one that gives most rows the same width. `csv.Sniffer` is misled by titles and by decimal commas."""

    def agreement(separator: str) -> float:
        rows = [row for row in csv.reader(io.StringIO(sample), delimiter=separator) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values()) / len(rows) if widths else 0

    scores = {separator: agreement(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    # A title or two may lack the separator, but a column of prose holds one only here and there.
    return best if scores[best] >= 0.5 or (scores[best] >= 0.25 and not scores[usual]) else usual


def _cells(text: str, separator: str) -> str:
    def parse(*, strict: bool) -> str:
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
        return ROW.join(map(CELL.join, rows))

    try:
        if '"' in text:
            return parse(strict=True)
    except csv.Error as error:
        if separator != "\t":  # Many programs write TSV with no quoting, so there a quotation mark is just text.
            if "end of data" in str(error):
                raise InputError("it ends inside a quoted cell. Close the quote, or export it again.") from error
            return parse(strict=False)
    return text.replace(separator, CELL).replace("\n", ROW)
