"""A batch's results as a spreadsheet: a row a file, and a column for each field, its quote and its place."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

Cell = str | float | date | None
Rows = Iterable[list[Cell]]

_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")  # in XML
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_LONGEST_TEXT = 32_767  # Excel's limits for a cell
_EXACT_BELOW = 10**15
_FIRST_DAY = date(1900, 3, 1)


def rows(lines: Iterable[dict[str, Any]], schema: dict[str, Any] | None) -> Iterator[list[Cell]]:
    """The header, then each line of the results. With no fields, the whole output is the one value."""
    fields = (schema or {}).get("properties") or {}

    def own(*names: str) -> list[str]:
        return [f"({name})" if name in fields else name for name in names]

    names = list(fields or ["answer"])
    evidence = own(*(f"{name} {part}" for name in names for part in ("quote", "place")))
    yield list(map(_cell, [*own("file"), *names, *own("error", "warnings"), *evidence, *own("thread")]))
    for line in lines:
        output = line["output"] if line["status"] == "completed" else None
        found = output if isinstance(output, dict) else {}
        values = [_typed(found.get(name), kind) for name, kind in fields.items()] if fields else [output]
        error = None if line["status"] == "completed" else line["error"] or "The run paused. Resume its thread."
        cited = [cell for name in fields or [None] for cell in _evidence(line.get("citations", ()), name)]
        yield list(map(_cell, [line["source"], *values, error, "\n".join(line["warnings"]), *cited, line["thread_id"]]))


def _evidence(citations: Iterable[dict[str, Any]], field: str | None) -> tuple[str, str]:
    """The quotes and their places, a line for each."""
    spans = dict.fromkeys(
        (" ".join(cited["quote"].split()), cited["place"])
        for cited in citations
        if field is None or f"{cited['field']}.".startswith(f"{field}.")
    )
    return "\n".join(quote for quote, _ in spans), "\n".join(place for _, place in spans)


def _typed(value: Any, kind: Any) -> Any:
    """JSON has no dates, so the schema says which texts are."""
    choices = [kind, *kind.get("anyOf", ())] if isinstance(kind, dict) else []
    if isinstance(value, str) and any(isinstance(each, dict) and each.get("format") == "date" for each in choices):
        with suppress(ValueError):
            return day if (day := date.fromisoformat(value)) >= _FIRST_DAY else value
    return value


def _cell(value: Any) -> Cell:
    if value is None or isinstance(value, date | float) or (isinstance(value, int) and abs(value) < _EXACT_BELOW):
        return value
    parts = value if isinstance(value, list) else [value]
    text = "; ".join(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in parts)
    text = _UNWRITABLE.sub("\ufffd", text.replace("\r\n", "\n"))
    return (text if len(text) < _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 2]}…") or None


def _csv(table: Rows) -> bytes:
    """Excel takes a file for UTF-8 only by its byte order mark, and text for a formula even in quotes."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in table
    )
    return text.getvalue().encode("utf-8-sig")


def _xlsx(table: Iterable[list[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book, data = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "B2"
    for number, row in enumerate(table):
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for column, (cell, value) in enumerate(zip(cells, row, strict=True), 1):
            if isinstance(value, str):
                cell.data_type = "s"  # or openpyxl would store "=…" as a formula, and "#N/A" as an error
                cell.alignment = Alignment(horizontal="left", vertical="top")
                if _FORMULA.match(value):
                    cell.quotePrefix = True  # so that it stays text when someone edits it
            if number == 0:
                cell.font = Font(bold=True)
                sheet.column_dimensions[get_column_letter(column)].width = 24
        sheet.append(cells)
    book.save(data)
    return data.getvalue()


FORMATS: dict[str, Callable[[Rows], bytes]] = {".csv": _csv, ".xlsx": _xlsx}
