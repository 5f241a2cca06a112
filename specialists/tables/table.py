"""From the cells of a table to its typed data, with an account of whatever was set apart or could not be read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count, pairwise

from ...core.places import Places, stretches
from .columns import DASHES, TEXT, Column, type_columns
from .dates import is_date
from .figures import UNIT, is_figure
from .grids import Grid, find_grids, title_above
from .remarks import find_remarks
from .totals import find_totals

_UNIT = re.compile(r"(?i)thousand|[mb]illion|000|[$€£]|[万亿千]元|单位")
_EXAMPLES = 3


@dataclass
class Table:
    name: str  # t1, t2 and so on
    columns: list[Column]
    source: int  # which of the texts holds it
    start: int
    end: int
    place: str = ""
    title: str = ""
    totals: list[Column] = field(default_factory=list)  # the rows that add up others, which SQL has as t1_totals
    notes: list[str] = field(default_factory=list)  # what was set apart
    doubts: list[str] = field(default_factory=list)  # what anyone who uses the table must be told

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def caption(self) -> str:
        """A unit is often named in the title, or over the first column."""
        corner = self.columns[0].name if _UNIT.search(self.columns[0].name) else ""
        title = " / ".join(line for line in self.title.split(" / ") if not self.place.endswith(f"sheet {line}"))
        about = "; ".join(filter(None, [self.place, shortened(title, 160), corner]))
        return f"{self.name}: {len(self):,} rows, {len(self.columns)} columns" + f" ({about})" * bool(about)


def read_tables(sources: Iterable[tuple[str, Places]]) -> list[Table]:
    """The tables of several texts, each given with its (offset, place) pairs."""
    tables: list[Table] = []
    for source, (text, places) in enumerate(sources):
        end = 0
        for grid in find_grids(text, [offset for offset, _ in places]):
            table = Table(f"t{len(tables) + 1}", [], source, grid.start, grid.end)
            table.place = _place([label for _, _, label in stretches(places, grid.start, grid.end)])
            table.title, end = title_above(text, grid.start, end), grid.end
            _fill(table, grid)
            tables.append(table)
    return tables


def quoted(name: str) -> str:
    """A name as SQL takes it."""
    return '"' + name.replace('"', '""') + '"'


def _place(labels: list[str]) -> str:
    """A table that runs through several places, such as ranges of lines, goes by its file's name."""
    return labels[0] if labels[0] == labels[-1] else labels[0].rpartition(", ")[0]


def _fill(table: Table, grid: Grid) -> None:
    header, cells = grid.first_row, grid.columns
    if grid.surely_headed or _is_headed(cells):
        cells = _without_repeats(header, [column[1:] for column in cells])
    else:
        header = [""] * len(header)
        table.doubts.append("The first row is counted as data, because it holds figures and no headings.")
    if _opens_with_units(cells):
        units = [f"{name} in {unit}" for name, (unit, *_) in zip(header, cells, strict=True) if unit not in DASHES]
        table.notes.append(f"Units: {shortened(', '.join(units), 500)}.")
        cells = [column[1:] for column in cells]
    if remarks := find_remarks(cells, table.title.split(" / ")):
        table.notes.append(f"Notes under the table: {shortened(' '.join(remarks.values()), 500)}")
        is_data = [row not in remarks for row in range(len(cells[0]))]
        cells = [list(compress(column, is_data)) for column in cells]
    columns = type_columns(_names(header), cells)

    unread = [column.written if column.is_text else _unread(column) for column in columns]
    labels = [cells for cells in unread if cells]
    totals, doubts = find_totals(labels, [column.values for column in columns if column.is_number])
    table.doubts += doubts
    if totals:
        is_data = [row not in totals for row in range(len(cells[0]))]
        table.totals = [_totals_of(column, list(totals)) for column in columns]
        columns = [_rows_of(column, is_data) for column in columns]
        named = _examples([label or "(no label)" for label in totals.values()])
        table.notes.append(f"Totals rows are set apart in {table.name}_totals, so that none is counted twice: {named}.")

    table.columns = list(columns)
    for column in columns:
        if not column.is_text and (failed := [cell for cell in _unread(column) if cell]):
            kind = "number" if column.is_number else "date"
            cause = f"1 cell that is no {kind}" if len(failed) == 1 else f"{len(failed):,} cells that are no {kind}s"
            column.doubts.append(f"has {cause}, left out as NULL: {_examples(failed)}")
        if column.is_text and (spellings := _in_two_cases(column.values)):
            column.doubts.append(f"has values that differ only in case, which = and GROUP BY keep apart: {spellings}")
        if column.doubts and not column.is_text:
            name = _names([*(other.name for other in table.columns), f"{column.name} (as written)"])[-1]
            table.columns.append(Column(name, TEXT, column.written, column.written))


def _is_headed(cells: list[list[str]]) -> bool:
    """A first row is data if it has a figure or a date wherever the second has, other than years or 1, 2, 3."""
    pairs = [column[:2] for column in cells if len(column) > 1 and (is_figure(column[1]) or is_date(column[1]))]
    if not pairs or not all(is_figure(a) if is_figure(b) else is_date(a) for a, b in pairs):
        return True
    heads = [head for head, _ in pairs]
    in_order = all(map(str.isdecimal, heads)) and all(int(b) == int(a) + 1 for a, b in pairwise(heads))
    return all(re.fullmatch(r"(?:19|20)\d\d(?:\.?[01]\d)?", head) for head in heads) or (in_order and len(heads) > 2)


def _without_repeats(header: list[str], cells: list[list[str]]) -> list[list[str]]:
    """Exports repeat the header on each page, and so do files that were joined."""
    if len(header) < 2 or header[0] not in cells[0] or header[-1] not in cells[-1]:
        return cells
    is_data = [list(row) != header for row in zip(*cells, strict=True)]
    return [list(compress(column, is_data)) for column in cells]


def _opens_with_units(cells: list[list[str]]) -> bool:
    pairs = [column[:2] for column in cells if len(column) > 1 and column[0] not in DASHES]
    return bool(pairs) and all(re.fullmatch(UNIT, unit.strip("()[]（）")) and is_figure(below) for unit, below in pairs)


def _names(header: Sequence[str]) -> list[str]:
    """Each column as headed. A blank one is `column3`, and a second "Price" is "Price_2". SQL ignores case."""
    taken = {name.lower() for name in header}
    names: dict[str, str] = {}
    for position, heading in enumerate(header, 1):
        name = stem = heading.replace("\0", " ") or f"column{position}"
        if name.lower() in names or (not heading and name in taken):
            name = next(n for i in count(2) if (n := f"{stem}_{i}").lower() not in taken and n.lower() not in names)
        names[name.lower()] = name
    return list(names.values())


def _unread(column: Column) -> list[str]:
    """Row by row, the words of each cell that got no value, or an empty list if there are none."""
    if column.values is column.written or all(column.values):
        return []
    cells = ["" if value or cell in DASHES else cell for cell, value in zip(column.written, column.values, strict=True)]
    return cells if any(cells) else []


def _in_two_cases(cells: list[str]) -> str:
    if len(set(cells[:1000])) > 900:  # names or keys, by which nobody groups
        return ""
    distinct = dict.fromkeys(cells)
    last = dict(zip(map(str.lower, distinct), distinct, strict=True))
    twins = ([cell, last[cell.lower()]] for cell in distinct if last[cell.lower()] != cell)
    return _examples(next(twins)) if len(last) < len(distinct) else ""


def _rows_of(column: Column, kept: list[bool]) -> Column:
    written = list(compress(column.written, kept))
    values = written if column.values is column.written else list(compress(column.values, kept))
    return replace(column, values=values, written=written)


def _totals_of(column: Column, rows: list[int]) -> Column:
    written, values = [column.written[row] for row in rows], [column.values[row] for row in rows]
    totals = Column(column.name, column.type, values, written)
    return replace(totals, type=TEXT, values=written) if _unread(totals) and not any(values) else totals


def _examples(cells: list[str]) -> str:
    distinct = list(dict.fromkeys(cells))
    more = f" and {len(distinct) - _EXAMPLES:,} more" * (len(distinct) > _EXAMPLES)
    return ", ".join(f'"{shortened(cell, 40)}"' for cell in distinct[:_EXAMPLES]) + more


def shortened(text: str, length: int) -> str:
    """No word or number is cut in half: half an address or a card number would get past redaction."""
    return text if len(text) <= length else re.sub(r"[\d ()+-]*[!-~]*$", "", text[:length]) + "…"
