"""The process in which one query runs. It is started as a script, and imports nothing from the package.

DuckDB's own limits do not cover every allocation, and cannot stop a function that is under way. A process can be
capped and killed, and takes nothing else with it.
"""

import datetime
import faulthandler
import json
import marshal
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # Nothing spills to disk.
    "threads": 1,  # so that rows that tie come in the same order each time
}
# What people and models write from habit with SQLite. DuckDB's own LIKE would miss "North" for 'north', and not say so.
_HABITS = [
    '"~~"(text, pattern) AS text::VARCHAR ILIKE pattern',
    '"!~~"(text, pattern) AS text::VARCHAR NOT ILIKE pattern',
    "substr(text, a) AS substring(text::VARCHAR, a), (text, a, b) AS substring(text::VARCHAR, a, b)",
    "iif(test, a, b) AS if(test, a, b)",
    "julianday(moment) AS julian(moment::TIMESTAMP) - 0.5",
    "total(number) AS coalesce(sum(number), 0)",
]
_GENERATORS = {"range", "generate_series", "unnest"}
_CATALOGUE = re.compile(r"(?i)(?:duckdb|pragma|sqlite|pg)_|current_setting$|getenv$")
_ONLY_SELECT = "Only one SELECT over the tables is allowed"
_LONGEST_CELL = 2000


def main() -> None:
    sys.path[:] = sys.argv[1:]
    import duckdb

    database = duckdb.connect(config=_SETTINGS)
    sql, tables, seconds, memory, most_rows = marshal.loads(sys.stdin.buffer.read())
    faulthandler.dump_traceback_later(seconds + 5, exit=True)  # in case the parent is gone
    with suppress(ImportError, ValueError, OSError):  # Windows and macOS have only DuckDB's limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    try:
        database.execute(f"SET memory_limit = '{memory}B'; SET ieee_floating_point_ops = false")
        database.execute("SET error_on_division_by_zero = false; SET lock_configuration = true")
        nodes = _checked(database, sql)
        for name, columns in tables.items():
            _load(database, name, columns)
        database.execute("".join(f"CREATE MACRO {habit};" for habit in _HABITS))
        reply = _rows(database.execute(_widened(sql, nodes)), most_rows) | _names_used(nodes)
    except (duckdb.OutOfMemoryException, MemoryError):
        reply = {"error": f"It needs more than {memory >> 20:,} MB of memory"}
    except (duckdb.Error, ValueError, OverflowError, RecursionError) as error:
        reply = {"error": str(error).split("\n\nLINE ")[0][:500]}
    sys.stdout.buffer.write(json.dumps(reply).encode())


def _checked(database: Any, sql: str) -> list[dict[str, Any]]:
    """The nodes of the query's syntax tree, from DuckDB's own parser, if it only reads tables."""
    tree = json.loads(database.execute("SELECT json_serialize_sql(?)", [sql]).fetchone()[0])
    if tree["error"] and tree["error_type"] == "parser":
        raise ValueError(tree["error_message"])
    if tree["error"] or len(tree["statements"]) != 1:
        raise ValueError(_ONLY_SELECT)
    nodes = list(_nodes(tree))
    for node in nodes:
        name = node.get("function_name") or node.get("table_name") or ""
        if node.get("type") == "TABLE_FUNCTION" and node["function"].get("function_name") not in _GENERATORS:
            raise ValueError(f"{_ONLY_SELECT}, and no {node['function'].get('function_name')}()")
        if _CATALOGUE.match(name) or (node.get("type") == "BASE_TABLE" and node["schema_name"] not in ("", "main")):
            raise ValueError(f"{_ONLY_SELECT}, and no {name}")
    return nodes


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)


def _widened(sql: str, nodes: list[dict[str, Any]]) -> str:
    """DuckDB's REAL keeps seven digits, and its bare NUMERIC three decimals. Whoever casts so means to lose none."""
    narrow = {
        (node["query_location"], node["query_location_length"])
        for node in nodes
        if node.get("type_name", "").upper() in ("FLOAT", "DECIMAL") and not node.get("children")
    }
    text = sql.encode()
    for start, length in sorted(narrow, reverse=True):
        text = text[:start] + b"DOUBLE" + text[start + length :]
    return text.decode()


def _names_used(nodes: list[dict[str, Any]]) -> dict[str, Any]:
    names = [name for node in nodes for name in (*node.get("column_names", ()), *node.get("using_columns", ()))]
    return {"names": names, "uses_all": any(node.get("class") == "STAR" for node in nodes)}


def _load(database: Any, table: str, columns: list[tuple[str, str, bytes | None]]) -> None:
    """Each column arrives as one string, a cell to a line, which DuckDB splits faster than Python can hand it rows."""
    cells = [None if lines is None else lines.decode() for _, _, lines in columns]
    database.execute(f"CREATE TABLE lines AS SELECT {', '.join(f'?::VARCHAR c{n}' for n in range(len(cells)))}", cells)
    split = ", ".join(f"unnest(string_split(c{n}, chr(10))) c{n}" for n in range(len(cells)))
    # Text becomes a narrow DECIMAL many times faster, but products of narrow ones overflow.
    typed = ", ".join(
        f"nullif(c{n}, '')::{kind}::{kind.replace('(18,', '(38,')} AS {name}"
        for n, (name, kind, _) in enumerate(columns)
    )
    database.execute(f"CREATE TABLE {table} AS SELECT {typed} FROM (SELECT {split} FROM lines); DROP TABLE lines")


def _rows(cursor: Any, most_rows: int) -> dict[str, Any]:
    header = [column[0] for column in cursor.description]
    rows = [list(map(_shown, row)) for row in cursor.fetchmany(max(most_rows * 10 // max(len(header), 10), 1))]
    count = len(rows)
    while more := cursor.fetchmany(10_000):
        count += len(more)
    return {"header": header, "rows": rows, "count": count}


def _shown(value: object) -> str | None:
    if isinstance(value, float):
        value = Decimal(f"{value:.15g}")  # The digits after these are noise.
    if isinstance(value, Decimal):
        whole, _, fraction = f"{value:f}".partition(".")
        return f"{whole}.{fraction[:2]}{fraction[2:].rstrip('0')}" if fraction else whole
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, list):
        value = ", ".join(_shown(item) or "NULL" for item in value[:_LONGEST_CELL])
    text = None if value is None else str(value)
    return f"{text[:_LONGEST_CELL]}… (cut short)" if text and len(text) > _LONGEST_CELL else text


if __name__ == "__main__":
    main()
