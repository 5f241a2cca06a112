"""What a model is told about tables so that it can write a query: as much as a small budget holds."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from ...reduction import count_tokens, search_terms
from .columns import Column
from .table import Table, quoted, shortened

_MOST_VALUES = 12  # in a column whose values are all shown
_MOST_MATCHES = 8
_SAMPLE_ROWS = 3


def describe(tables: Sequence[Table], question: str, budget: int, count: Callable[[str], int] = count_tokens) -> str:
    """Each table's columns, types, values and first rows. What the question's words point to gets room first."""
    terms = set(search_terms(question))

    def bearing(text: str) -> int:
        return len(terms.intersection(search_terms(text.replace("_", " "))))

    def table_bearing(table: Table) -> int:
        labels = next((column.values[:50] for column in table.columns if column.is_text), [])
        return bearing(" ".join([table.place, table.title, *(column.name for column in table.columns), *labels]))

    # Each line has a rank, which says when it gets room, and a position.
    lines: list[tuple[tuple[int, ...], tuple[int, int], str]] = []
    ranked = sorted(range(len(tables)), key=lambda n: -table_bearing(tables[n]))
    for rank, n in enumerate(ranked):
        table = tables[n]
        wanted = [bearing(column.name) for column in table.columns]
        lines.append(((rank // 4, 0, rank), (n, -1), f"\n\n{table.caption}"))
        for m, column in enumerate(table.columns):
            urgency = 1 if wanted[m] or m < 2 else 2
            lines.append(((rank // 4, urgency, rank, -wanted[m]), (n, 2 * m), _column(column)))
            if rank < 12 and (values := _values(column, question, terms)):
                lines.append(((rank // 4, urgency if bearing(values) else 3, rank, 1), (n, 2 * m + 1), values))
        for m, extra in enumerate([_sample(table), *(f"\n{note}" for note in table.notes)], 2 * len(table.columns)):
            lines.append(((rank // 4, 1 if "_totals" in extra else 4, rank, 1), (n, m), extra))

    room = budget - 20
    kept: dict[tuple[int, int], str] = {}
    for _, (n, m), line in sorted(lines, key=lambda line: line[0]):
        belongs = m < 0 or ((n, -1) in kept and (m % 2 == 0 or m >= 2 * len(tables[n].columns) or (n, m - 1) in kept))
        if belongs and room > 0 and (cost := count(line) + 1) <= room:
            kept[n, m], room = line, room - cost
    if any((n, 2 * m) not in kept for n, table in enumerate(tables) for m in range(len(table.columns))):
        kept[len(tables), 0] = f"\n\nSome tables or columns are not shown. There are {len(tables)} tables."
    return "".join(kept[position] for position in sorted(kept)).strip()


def _column(column: Column) -> str:
    facts = [re.sub(r"\(.*", "", column.type)]
    if column.unit:
        facts.append("percent: 12.5 means 12.5%" if column.unit == "%" else f"in {column.unit}")
    if not all(column.values):
        facts.append(f"{column.values.count(''):,} NULL")
    if column.type in ("DATE", "TIMESTAMP") and any(column.values):
        facts.append(f"{min(filter(None, column.values))} to {max(column.values)}")
    return f"\n{quoted(column.name)} {', '.join([*facts, *column.doubts])}"


def _values(column: Column, question: str, terms: set[str]) -> str:
    """All the values of a short column. Of a long one, those that the question names, as the table spells them."""
    if not column.is_text or not (distinct := dict.fromkeys(filter(None, column.values))):
        return ""
    if len(distinct) <= _MOST_VALUES and max(map(len, distinct)) <= 80:
        return f"; values: {_listed(list(distinct))}"
    asked = question.lower()
    found = list(islice(_holding(list(distinct), terms), 2000))
    found.sort(key=lambda cell: (cell.lower() not in asked, -sum(term in cell.lower() for term in terms), len(cell)))
    return f"; {len(distinct):,} distinct" + f", such as {_listed(found[:_MOST_MATCHES])}" * bool(found)


def _holding(cells: list[str], terms: set[str]) -> Iterator[str]:
    """The short cells in which a word begins with one of the terms, those with the rarest term first."""
    text = "\n".join(cell for cell in cells if len(cell) <= 60)
    lowered = text.lower()
    seen = set()
    for term in sorted(
        (term for term in terms if len(term) > 1 and term in lowered), key=lambda t: (lowered.count(t), t)
    ):
        for found in islice(re.finditer(rf"(?i)(?<![a-z\d]){re.escape(term)}", text), 500):
            start, end = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.end())
            if start not in seen:
                seen.add(start)
                yield text[start : end if end >= 0 else None]


def _listed(cells: list[str]) -> str:
    return ", ".join("'" + cell.replace("'", "''") + "'" for cell in cells)


def _sample(table: Table) -> str:
    rows = zip(*(column.values[:_SAMPLE_ROWS] for column in table.columns), strict=True)
    return "".join(f"\n| {' | '.join(shortened(cell, 30) or 'NULL' for cell in row)} |" for row in rows)
