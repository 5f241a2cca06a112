"""Running one read-only query over tables, within limits on time, memory and the size of the result."""

import json
import marshal
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from .columns import Column
from .table import Table, quoted

SECONDS = 20.0
MEMORY = 1 << 30  # bytes, and more in proportion to the tables
MOST_COLUMNS = 1000
_PER_COLUMN = 1 << 16  # DuckDB sets memory aside for a column, however short
MOST_ROWS = 10_000  # of ten columns

# What Python and DuckDB need in order to start. The rest of the environment, which holds keys, stays behind.
_PASSED_ON = ("SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "TZ")


class QueryError(InputError):
    """The query is wrong, is not allowed, or went past a limit."""


@dataclass(frozen=True)
class Rows:
    """The result of a query."""

    header: list[str]
    rows: list[list[str | None]]  # the first ones, if there are very many
    count: int  # of them all
    tables: list[Table]  # those that the query names
    columns: list[Column]  # those that it reads
    doubts: list[str]  # about both

    def remarks(self) -> list[str]:
        """What a reader of the result needs to know: which tables it comes from, its units, and what is in doubt."""
        lines = [line for table in self.tables for line in (table.caption, *table.notes)]
        units = {"%": "is in percent (12.5 means 12.5%)"}
        lines += [f"{quoted(c.name)} {units.get(c.unit, f'is in {c.unit}')}." for c in self.columns if c.unit]
        return list(dict.fromkeys([*lines, *self.doubts]))

    def text(self, most_rows: int = MOST_ROWS) -> str:
        """The rows as a table, under a line that says how many there are and whether any are left out."""
        rows = self.rows[:most_rows]
        size = f"{self.count:,} row{'s' * (self.count != 1)}"
        if len(rows) < self.count:
            size += f", of which only the first {len(rows):,} are shown"
        lines = (
            " | ".join("NULL" if cell is None else " ".join(cell.split()).replace("|", "\\|") for cell in row)
            for row in [list[str | None](self.header), *rows]
        )
        return "\n".join([f"Result ({size}):", *(f"| {line} |" for line in lines)])


def run_query(tables: Sequence[Table], sql: str, seconds: float = SECONDS) -> Rows:
    """Run one SELECT, in DuckDB's dialect. Raises `QueryError` with the cause."""
    named = set(re.findall(r"\b(t\d+)(?:_totals)?\b", sql.lower()))
    used = [table for table in tables if table.name in named]
    if wide := [table.name for table in used if len(table.columns) > MOST_COLUMNS]:
        raise QueryError(
            f"{wide[0]} has more than {MOST_COLUMNS:,} columns. Save the ones that you need as a new file."
        )
    data = {table.name: _packed(table.columns) for table in used}
    data |= {f"{table.name}_totals": _packed(table.totals) for table in used if table.totals}
    size = sum(len(lines or b"") + _PER_COLUMN for columns in data.values() for _, _, lines in columns)
    request = (sql.encode(errors="replace").decode(), data, seconds, MEMORY + 16 * size, MOST_ROWS)
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-S", str(Path(__file__).with_name("sandbox.py")), *sys.path],
            input=marshal.dumps(request),
            capture_output=True,
            timeout=seconds,
            env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise QueryError(f"The query took more than {seconds:g} seconds. Write a simpler one.") from None
    if not process.stdout:
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200] or "it ran out of memory"
        raise QueryError(f"The query stopped ({cause}). Write a simpler one.")
    reply = json.loads(process.stdout)
    if "error" in reply:
        cause = " ".join(reply["error"].split()).rstrip(".!?")
        if len(named) > len(used) or "Table with name" in cause:
            known = f"The tables are t1 to t{len(tables)}" if len(tables) > 1 else "The only table is t1"
            cause = f"{cause.partition('! Did you mean')[0]}. {known}"
        raise QueryError(f"The query failed: {cause}. Correct it.")
    read = {name.lower() for name in reply["names"]}
    columns = [(t, c) for t in used for c in t.columns if reply["uses_all"] or c.name.lower() in read]
    doubts = [f"{table.place or table.name}: {doubt}" for table in used for doubt in table.doubts]
    doubts += [f"{t.place or t.name}: The column {quoted(c.name)} {doubt}." for t, c in columns for doubt in c.doubts]
    return Rows(reply["header"], reply["rows"], reply["count"], used, [column for _, column in columns], doubts)


def _packed(columns: list[Column]) -> list[tuple[str, str, bytes | None]]:
    return [
        (quoted(column.name), column.type, "\n".join(column.values).encode(errors="replace") if column.values else None)
        for column in columns
    ]
