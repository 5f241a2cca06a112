"""What every kind of workbook shares: what a number's format says, and how a sheet is laid out."""

import datetime
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain

from .. import limits
from ..document import Content, heading, paragraphs, tidy
from ..table import CELL, ROW, packed_tables

Rows = list[list[str]]

# The formats that a file names by number alone. 27 to 36 and 50 to 58 are the East Asian dates and times.
BUILT_IN = dict.fromkeys([*range(14, 18), 22, *range(27, 37), *range(50, 59)], "yyyy-mm-dd")
BUILT_IN |= {9: "0%", 10: "0%", 46: "[h]:mm:ss", 47: "mm:ss.0"} | dict.fromkeys([*range(18, 22), 45], "h:mm:ss")

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|General|Standard|G/\w+', re.I)
_CURRENCY = re.compile(r"(?<=\[\$)[^\]-]+|(?<![\[_])(?:[A-Z]{0,2}\$|[€£¥￥₹₩₽₺])")  # The $ of [$€-407] is syntax.
_NAMED = re.compile(r'" ?(USD|EUR|GBP|CHF|JPY|CNY|RMB|[美欧日港]?元) ?"')
# Words after a number that is shown as stored. In `0,"K"` and `0"."0,"万"` they name a scale that the value lacks.
_UNIT = re.compile(r'(?:General|[#,]*[0#](?:\.[0#]+)?)(?:_.)?((?:"[^"\d]*"|\\\D|[ x\u4e00-\u9fff])+)(?:_.)?(?:;|$)')
# Words before a number, as in `"RM"#,##0` and `"INV-"0000`, and the digits that it is padded to.
_PREFIX = re.compile(r'(?:\[[^\]]*\]|_.|\\?-)*((?:"[^"\d]*"|\\\D)+)(?:\*.| )*(?=[#0]|General)(0+(?=$|;))?')
_SCALED = re.compile(r'^(?:""|\\ |[^"!\\])*[0#](,+)(?:_.|\\? )*$')  # with no word that names the scale


@lru_cache(maxsize=256)
def number_format(style: str, from_1904: bool = False) -> Callable[[str], str]:
    """Shows a stored number with what its format says about its meaning, but not rounded."""
    code = _LITERAL.sub("", style)
    currency = found[0] if (found := _CURRENCY.search(style)) else ""
    bare = style.replace(currency, "") if currency else style
    before, width = _prefix(bare)
    unit, sections = _unit(bare), bare.split(";")
    # In `0" Dr";0" Cr"`, a word of its own stands for the minus sign.
    minus = _unit(sections[1]) if sections[1:] and not re.search("[-<>=]", re.sub(r"\[\$.*?]", "", bare)) else ""
    minus = minus if minus != unit and any(map(str.isalpha, minus)) else ""
    if before.strip() == unit or before.strip() not in sections[:2][-1].replace("\\", ""):  # as in `"Up "0;"Down "0`
        before, width = "", 0
    after = "%" if re.search(r"(?<!_)%", style) else unit and f" {unit}"
    # A sheet that shows 1234567 as 1,235 says "in thousands" somewhere above it.
    scale = 1000 ** len(found[1]) if (found := _SCALED.search(sections[0])) else 1
    is_clock = not re.search("(?i)[yd]|aaa", code) and re.search("(?i)[hs]", code)
    is_moment = re.search("(?i)[ymdhs]|aaa", code) and not re.search("[#?]|(?<![s.0])0", code.partition(";")[0])

    @lru_cache(maxsize=4096)  # Dates and rates repeat down a column.
    def shown(value: str) -> str:
        try:
            if is_moment:
                days, places = float(value), code.partition(";")[0].count("0")
                if "[" in code or (is_clock and days < 366 and (places or days >= 1)):
                    return _duration(days, places)
                return _moment(days, from_1904)
            if "%" in code:
                return f"{float(value) * 100:.15g}%"
            value = f"{float(value) / scale:.15g}" if scale > 1 else value
        except (ValueError, OverflowError):
            return value
        if minus and value.startswith("-"):
            return f"{currency}{digits(value[1:])} {minus}"
        return before + currency + digits(value).zfill(width) + after

    if set(style) == {"0"}:
        return lambda value: whole.zfill(len(style)) if (whole := digits(value)).isdecimal() else whole
    return shown if is_moment or before or currency or after or minus or scale > 1 else digits


def _prefix(style: str) -> tuple[str, int]:
    found = _PREFIX.match(style)
    words = re.sub(r'["\\]', "", found[1]).lstrip() if found else ""
    return (words, len(found[2] or "")) if found and any(map(str.isalpha, words)) else ("", 0)


def _unit(style: str) -> str:
    found = _UNIT.match(re.sub(r'^(?:\[[^\]]*\]|""|[\\ ]|[_*].)+', "", style)) or _NAMED.search(style)
    return re.sub(r'["\\]', "", found[1]).strip() if found else ""


def digits(value: str) -> str:
    """A stored number at Excel's own precision, so that 0.1 + 0.2 is 0.3."""
    if len(value) < 16 and "E" not in value and not value.endswith(".0"):
        return value
    try:
        return value if value.isdecimal() else f"{float(value):.15g}"
    except ValueError:
        return value


def _moment(days: float, from_1904: bool) -> str:
    # Excel counts a 29 February 1900.
    start = datetime.datetime(1904, 1, 1) if from_1904 else datetime.datetime(1899, 12, 31 if days < 60 else 30)
    moment = start + datetime.timedelta(seconds=round(days * 86400))
    return str(moment.time()) if 0 <= days < 1 else str(moment).removesuffix(" 00:00:00")


def _duration(days: float, places: int) -> str:
    minutes, seconds = divmod(round(abs(days) * 86400, places), 60)
    return (
        f"{'-' * (days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:0{2 + bool(places) + places}.{places}f}"
    )


def fill_merged(rows: Rows, merges: Iterable[tuple[int, int, int]]) -> None:
    """Repeat a cell that is merged downwards, so that each row is whole. A merge is (top, below the end, column)."""
    work = 0
    for first, end, column in merges:
        top, *below = rows[first:end] or [[]]
        work += len(below)
        limits.check(work, limits.TABLE_CELLS, "cells in a table")
        for row in below:
            if column < len(top) and any(row):
                row.extend([""] * (column + 1 - len(row)))
                row[column] = top[column]


def sheet(name: str, rows: Rows, notes: Iterable[str] = ()) -> Content:
    """A sheet's tables, and then its comments and drawings."""
    # A shared string repeats, so a small file can hold a vast table.
    limits.check(sum(map(len, chain.from_iterable(rows))), limits.CHARACTERS, "characters")
    text = paragraphs([packed_tables(ROW.join(map(CELL.join, rows))), *notes])
    return Content(text and tidy(paragraphs([heading(1, name), text])), ((0, f"sheet {name}"),))
