"""Finding the tables in a text: `| a | b |` lines, or else JSON records or pasted CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from typing import Any

_ROWS = re.compile(r"^ {0,3}\|.*+(?:\n {0,3}\|.*+)*+", re.M)
_BARE_ROWS = re.compile(r"^[^|\n]*+\|.*+\n[ :]*+-[-: ]*+\|[-|: ]++(?:\n.*\|.*+)*+", re.M)  # Markdown without outer bars
_RULE = re.compile(r"[\s|]*+:?-++:?(?:\s*+\|\s*+:?-++:?)*+[\s|]*+")
_BAR = re.compile(r"(?<!\\)\|")
_PADDING = re.compile(r"  (?:(?!\|)|(?<!\|  ))")
_EMPHASIS = re.compile(r"(\*\*|__|`)(.+?)\1")
_LEADS_IN = (":", "：", "?", "？")
_PARAGRAPH = re.compile(r"^.*\S.*+(?:\n.*\S.*+)*+", re.M)


@dataclass
class Grid:
    """Cells as written, by column. The first cell of each is its header, unless the table has none."""

    start: int
    end: int
    columns: list[list[str]]
    surely_headed: bool = False

    @property
    def first_row(self) -> list[str]:
        return [column[0] for column in self.columns]


def find_grids(text: str, breaks: Sequence[int] = ()) -> list[Grid]:
    """`breaks` are the offsets at which pages begin. A table that runs on under the same header is one table."""
    grids: list[Grid] = []
    pages = set(breaks)
    for grid in _records(text) or _barred(text) or _separated(text):
        last = grids[-1] if grids and grid.start in pages else None
        if last and last.first_row == grid.first_row and not text[last.end : grid.start].strip():
            last.end = grid.end
            for column, more in zip(last.columns, grid.columns, strict=True):
                column += more[1:]
        else:
            grids.append(grid)
    return grids


def title_above(text: str, start: int, limit: int) -> str:
    """The few short lines between `limit` and the table at `start`."""
    lines = [line.strip("#* \t\r") for line in text[max(limit, start - 600) : start].split("\n") if line.strip()]
    short = takewhile(lambda line: len(line) < 160, reversed(lines[-3:]))
    return " / ".join(reversed(list(short)))


def _barred(text: str) -> list[Grid]:
    blocks = list(_ROWS.finditer(text)) or ("|" in text and list(_BARE_ROWS.finditer(text))) or []
    grids = []
    for block in blocks:
        lines = block[0].split("\n", 2)
        ruled = len(lines) > 1 and bool(_RULE.fullmatch(lines[1]))
        columns = (not ruled and _as_read(block[0])) or _as_typed(block[0])
        if columns:
            grids.append(Grid(*block.span(), columns, ruled))
    return grids


def _as_read(block: str) -> list[list[str]] | None:
    """The columns of a table exactly as the readers write one. One split of it all is far quicker than one a row."""
    height, width = block.count("\n") + 1, block.partition("\n")[0].count(" | ") + 1
    cells = block[2:-2].replace(" |\n| ", " | \n | ").split(" | ")
    if (block[:2], block[-2:]) != ("| ", " |") or len(cells) != height * (width + 1) - 1:
        return None
    if cells[width :: width + 1].count("\n") != height - 1 or ("  " in block and _PADDING.search(block)):
        return None
    if "\\|" in block:
        cells = [cell.replace("\\|", "|") for cell in cells]
    return [cells[column :: width + 1] for column in range(width)]


def _as_typed(block: str) -> list[list[str]]:
    lines = _EMPHASIS.sub(r"\2", block).split("\n")
    if len(lines) > 1 and _RULE.fullmatch(lines[1]):
        del lines[1]
    rows = [_BAR.split(line.strip().removeprefix("|").removesuffix("|")) for line in lines]
    return _columns([[cell.replace("\\|", "|") for cell in row] for row in rows])


def _columns(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[" ".join(cell.split()) for cell in column] for column in zip_longest(*rows, fillvalue="")]


def _separated(text: str) -> list[Grid]:
    grids = []
    for block in _PARAGRAPH.finditer(text):
        for separator in "\t;,":
            if block[0].count(separator) > 1 and (found := _delimited(block[0], separator)):
                grids.append(Grid(block.start() + found[0], block.end(), found[1]))
                break
    return grids


def _delimited(block: str, separator: str) -> tuple[int, list[list[str]]] | None:
    """Rows of one width, under at most three other lines. Lines of prose that match by chance end as sentences do."""
    try:
        rows = list(csv.reader(io.StringIO(block, newline=""), delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    body = list(takewhile(lambda row: len(row) == len(rows[-1]), reversed(rows)))[::-1]
    del body[: body[0][-1].endswith(_LEADS_IN)]  # The line that introduces a table may hold a comma.
    above = len(rows) - len(body)
    if above > 3 or len(body) < 2 or len(body[0]) < 2:
        return None
    if any(len(row) > 1 and not row[-1].endswith(_LEADS_IN) for row in rows[:above]) or not all(
        map(_could_head, body[0])
    ):
        return None
    return sum(len(line) + 1 for line in block.split("\n", above)[:above]), _columns(body)


def _could_head(cell: str) -> bool:
    return len(cell.split()) < 7 and not re.search(r"[a-z]{4}[.?!]$|[。？！:：]$", cell)


def _records(text: str) -> list[Grid]:
    """Each list of objects in a JSON document, or the objects of JSON Lines."""
    if not re.match(r"\s*[\[{]\s*[{\"]", text):
        return []
    for document in (text, f"[{','.join(filter(str.strip, text.split(chr(10))))}]"):
        try:
            value = json.loads(document, parse_int=str, parse_float=str, strict=False)
            return [Grid(0, len(text), _by_key(records), surely_headed=True) for records in _lists(value)]
        except (ValueError, RecursionError):
            continue
    return []


def _lists(value: Any) -> Iterator[list[dict[str, str]]]:
    if isinstance(value, dict):
        for member in value.values():
            yield from _lists(member)
    elif isinstance(value, list) and any(value) and all(isinstance(item, dict) for item in value):
        yield [dict(_flat(item)) for item in value]


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, str | None):
            yield prefix + key, value or ""
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def _by_key(records: list[dict[str, str]]) -> list[list[str]]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    return _columns([keys, *([record.get(key, "") for key in keys] for record in records)])
