"""A column of dates as people write them."""

import re
from datetime import datetime

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:size]: n for n, name in enumerate(_MONTHS, 1) for size in (3, 4, 9)}
_TIME = (
    r"(?:,?[ T]?(?<!\d)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?(?:Z|UTC)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_LAYOUTS = [
    re.compile(layout + _TIME, re.I | re.A)
    for layout in (
        r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?[日号])?",
        rf"(?P<either>\d\d?)[-/](?P<other>\d\d?)[-/]{_YEAR}",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|(?<=\d\d\.\d\d\.)\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<name>[a-z]{{3,9}})\.?,?[- ]{_YEAR}",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
        rf"(?P<name>{'|'.join(_MONTH_NUMBERS)})\.?,?[- ](?P<year>\d{{4}})",
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?", re.A)
DAY_FIRST, MONTH_FIRST = "day first", "month first"


def _parts(cell: str) -> dict[str, str] | None:
    return next((found.groupdict() for layout in _LAYOUTS if (found := layout.fullmatch(cell))), None)


def is_date(cell: str) -> bool:
    return _parts(cell) is not None


class Dates:
    """What the cells of one column say about how its dates are written."""

    def __init__(self, cells: list[str]) -> None:
        self._cells = cells
        self._distinct = dict.fromkeys(cells)
        self._parts = {cell: parts for cell in self._distinct if not _ISO.fullmatch(cell) and (parts := _parts(cell))}
        self.orders: set[str] = set()  # those that some cell proves
        self._open = ""
        for cell, parts in self._parts.items():
            if "either" in parts:
                first, second = int(parts["either"]), int(parts["other"])
                if (first > 12) != (second > 12):
                    self.orders.add(DAY_FIRST if first > 12 else MONTH_FIRST)
                elif first != second and first <= 12:
                    self._open = self._open or cell

    def doubt(self, elsewhere: set[str]) -> str:
        """A cell such as 01/02/2024, if neither this column nor the others show which part is the month."""
        return "" if len(self.orders or elsewhere) == 1 else self._open

    def read(self, elsewhere: set[str]) -> tuple[str, list[str]]:
        """The SQL type, and each cell as SQL reads it: empty where it is no date."""
        day_first = (self.orders or elsewhere) == {DAY_FIRST}
        read = {cell: _moment(cell, self._parts.get(cell), day_first) for cell in self._distinct}
        kind = "TIMESTAMP" if any(len(value) > 10 for value in read.values()) else "DATE"
        return kind, list(map(read.__getitem__, self._cells))


def _moment(cell: str, parts: dict[str, str] | None, day_first: bool) -> str:
    try:
        if parts is None:
            return cell if _ISO.fullmatch(cell) and datetime.fromisoformat(cell) else ""
        if "either" in parts:
            day, month = int(parts["either"]), int(parts["other"])
            if month > 12 or (day <= 12 and not day_first):
                day, month = month, day
        else:
            day, month = int(parts.get("day", 1)), int(parts.get("month") or _MONTH_NUMBERS[parts["name"].lower()])
        year, hour = int(parts["year"]), int(parts["hour"] or 0)
        if len(parts["year"]) == 2:
            year += 2000 if year < 69 else 1900  # as POSIX has it
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
        second, _, fraction = (parts["second"] or "0").partition(".")
        moment = datetime(year, month, day, hour, int(parts["minute"] or 0), int(second), int(f"{fraction:0<6.6}"))
    except (ValueError, KeyError):
        return ""
    return str(moment).removesuffix(" 00:00:00")
