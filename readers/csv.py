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


def read_csv(data: bytes, usual: str = ",") -> Content:
    text = decode(data).replace(CELL, " ").replace(ROW, " ")
    if fenced := _FENCE.match(text):  # as a chat model gives a table
        text = text[fenced.end() :].rstrip().removesuffix("```")
    # The module's limit on a cell is 128 KB, and can only be raised for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    if hint := _EXCEL_HINT.match(text):
        return Content(packed_tables(_cells(text[hint.end() :], hint[1])))
    return Content(packed_tables(_cells(text, _separator(text[:65536], usual))))


def read_tsv(data: bytes) -> Content:
    return read_csv(data, usual="\t")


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
