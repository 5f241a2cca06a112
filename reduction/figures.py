"""The check that a summary's figures, dates and identifiers are in its source, however either one writes them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from ..core.places import LABEL
from .numerals import NUMBER, SCALE_WORDS, Date, Number, dates, read_number, spelt_numbers

# A name with a digit in it, such as INV-20417 or a3f9c2, or a chain of numbers, such as 10.0.0.7 or 555-0142-77.
_IDENTIFIER = re.compile(
    r"(?<![A-Za-z\d])(?:(?=[A-Za-z_#/-]{0,40}\d)[A-Za-z][A-Za-z\d]*+(?:[-_/][A-Za-z\d]++|\.\d++)*+(?!,\d{3})"
    r"|\d++[A-Za-z]++\d[A-Za-z\d-]*+|\d++(?:\.\d++){2,}+(?!,\d)|\d++(?:-\d++){2,}+)"
)
# These look like identifiers but are ordinary ways to write a period or an amount.
_PERIOD = re.compile(r"\b(?:[QH][1-4]|[1-4]Q)(?![a-z])(?:\d\d\b)?", re.IGNORECASE)
_PREFIX = re.compile(
    r"(?:\b|(?<=[^\x00-\x7f]))(?:FY|CY|USD|EUR|GBP|RMB|CNY|JPY|Rs|No|x"
    r"|(?:mid|late|early|pre|post|top|year|end|[a-z]+-of)-)(?=\d)",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(r"\b(?:FY|CY) ?'?(\d\d)\b|(?<=\b(?:19|20)\d\d[-–/])(\d\d)\b(?![-/]\d)")
_NUMBERING = re.compile(
    r"^[ \t>#*-]{0,12}(?:\(?\d{1,3}[.)](?!\d)|\d{1,3}、)|(?<=[\s:;,。])\(\d{1,2}\)(?= ?[^\W\d])", re.MULTILINE
)
_CITATION = re.compile(rf"(?<!\":)(?<!\": ){LABEL}|【[^】\n]{{1,300}}】")
# Commas that part cells, as in a CSV row, and not thousands.
_CELLS = re.compile(r"(?<=[^\d\s],)[-\d.,]++|(?<![\d.,])(?!\d{1,3}(?:,\d{3})++(?:\.\d+)?(?!,?\w))\d[\d.]*+,[\d.,]++")
_TABLE_UNIT = re.compile(
    r"\b(thousand|million|billion)s\b|(?:\bin|[$€£(]) ?(thousand|million|billion|mn|bn|m)\b"
    r"|(000)s?\b(?<=['’$]000)|([千万亿]|百万)[美港欧]?元",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\b([a-z_]*+\d(?:[.,]?\w)*+)(?=( [a-z]+|.?))", re.ASCII | re.IGNORECASE)
_SENTENCE_END = re.compile(r"\n|\. |。")


@dataclass
class _Source:
    """Everything in a source that can support a figure."""

    values: list[Decimal] = field(default_factory=list)  # as written, with any scale word applied; sorted
    bare: list[Decimal] = field(default_factory=list)  # those that a table's "in millions" may scale; sorted
    scales: set[int] = field(default_factory=set)
    dates: set[Date] = field(default_factory=set)
    days: set[Date] = field(default_factory=set)  # written without a year, as in a table's header
    names: set[str] = field(default_factory=set)


def unsupported(summary: str, source: str) -> list[str]:
    """The figures, dates and identifiers of `summary` that are not in `source`, each once."""
    claims = _NUMBERING.sub(" ", _CITATION.sub(_unless_numbers, _plain(summary)))
    if not any(map(str.isdigit, claims)) and not any(_large_spelt(claims)):
        return []
    source = _plain(source)
    # Reading a source is slow. Most figures are copied, and the few sentences that hold them prove it.
    return _missing(claims, _read(_likely_sentences(claims, source))) and _missing(claims, _read(source))


def _likely_sentences(claims: str, source: str) -> str:
    """For each figure, the first sentence that has it with the same next word, or else has it at all."""
    spans = set()
    for figure, after in set(_FIGURE.findall(claims)):
        places = (
            re.search(rf"{re.escape(figure)}(?<!\d.{{{len(figure)}}}){end}", source) for end in (re.escape(after), "")
        )
        if found := next(filter(None, places), None):
            start = max(source.rfind(mark, 0, found.start()) for mark in ("\n", ". ", "。")) + 1
            end = _SENTENCE_END.search(source, found.end())
            spans.add((start, end.end() if end else len(source)))
    return "\n;\n".join(source[start:end] for start, end in sorted(spans))


def _missing(claims: str, known: _Source) -> list[str]:
    missing: list[str] = []
    claims = _IDENTIFIER.sub(lambda name: " " if _squeeze(name[0]) in known.names else name[0], claims)
    rest = list(claims)
    for start, end, readings in dates(claims):
        rest[start:end] = " " * (end - start)
        if not any(_has_date(known, date) for date in readings):
            missing.append(claims[start:end])
    claims = _PREFIX.sub(" ", _PERIOD.sub(" ", _SHORT_YEAR.sub(_full_year, "".join(rest))))

    missing += [name for name in _IDENTIFIER.findall(claims) if not _has_name(known, name)]
    claims = _IDENTIFIER.sub(" ", claims)
    missing += [m[0].strip() for m in NUMBER.finditer(claims) if not any(_has_number(known, n) for n in read_number(m))]
    missing += [words for words, number in _large_spelt(claims) if not _has_number(known, number)]
    return list(dict.fromkeys(missing))


def _plain(text: str) -> str:
    # NFKC would glue a footnote mark or a fraction to the figure before it.
    return unicodedata.normalize("NFKC", re.sub("[²³¹⁰-⁹¼-¾①-⑳]", " ", text.replace("，", ", ").replace("\u2011", "-")))


def _unless_numbers(brackets: re.Match[str]) -> str:
    """A list of amounts in brackets is a claim. "[3]" and "[10-k.pdf, p. 23]" are citations."""
    return brackets[0] if re.fullmatch(r"\[[-\d\s.,$%]*(?:\d{3}|\.\d)[-\d\s.,$%]*\]", brackets[0]) else " "


def _full_year(short: re.Match[str]) -> str:
    return f" 20{short[1] or short[2]}"


def _large_spelt(text: str) -> Iterator[tuple[str, Number]]:
    """A summary may count things itself ("three risks"), so of its numbers in words only amounts are checked."""
    return ((words, number) for words, number in spelt_numbers(text) if number.value > 100 and number.is_amount)


def _read(text: str) -> _Source:
    known = _Source()
    for _, _, readings in dates(text):
        for year, month, day in readings:
            known.dates |= {(year, month, day), (year, month, 0), (0, month, day)}
            if not year:
                known.days.add((0, month, day))
    known.names = {part for name in set(_IDENTIFIER.findall(text)) for part in _name_parts(name)}
    known.names |= {_squeeze(name) for name in re.findall(r"\b[A-Za-z]{1,12}+[ #]{1,2}\d++(?:\.\d++)*+[A-Za-z]?", text)}

    distinct = {m[0]: m for m in NUMBER.finditer(text)}
    numbers = [number for m in distinct.values() for number in read_number(m)]
    numbers += [number for _, number in spelt_numbers(text)]
    values = {number.value for number in numbers} | {number.value / number.scale for number in numbers}
    values |= {number.value / 100 for number in numbers if number.is_percent}
    values |= {Decimal(_full_year(m)) for m in _SHORT_YEAR.finditer(text)}
    values |= {Decimal(cell) for cells in _CELLS.findall(text) for cell in re.findall(r"\d+(?:\.\d+)?", cells)}
    values |= {Decimal(part) for date in known.dates for part in date if part}
    known.values = sorted(values)
    known.bare = sorted({number.value for number in numbers if number.scale == 1 and not number.is_percent})
    known.scales = {SCALE_WORDS.get("".join(unit).lower(), 1000) for unit in set(_TABLE_UNIT.findall(text))}
    return known


def _has_date(known: _Source, date: Date) -> bool:
    year, month, day = date
    if date in known.dates:
        return True
    # "Years ended June 30," may stand above "2023 2022".
    split = any(m == month and day in (0, d) for _, m, d in known.days)
    return split and _holds(known.values, Decimal(year), Decimal(0))


def _squeeze(name: str) -> str:
    return re.sub(r"[-_/ #]", "", name).lower().removeprefix("v")


def _name_parts(name: str) -> set[str]:
    """An identifier, and each run of its parts, so that "INV-204" is found in "files/INV-204_final"."""
    parts = re.split(r"[-_/]", name)[:12]
    return {_squeeze(name)} | {_squeeze("".join(parts[a:b])) for b in range(len(parts) + 1) for a in range(b)}


def _has_name(known: _Source, name: str) -> bool:
    if _squeeze(name) in known.names:
        return True
    # A summary coins compounds: "under-18", "COVID-19-related", "revenue_2022" as a key.
    parts = re.split(r"[-_/]", name)
    while len(parts) > 1 and parts[-1].isalpha() and parts[-1].islower():
        parts.pop()
    if _squeeze("".join(parts)) in known.names:
        return True
    coined = len(parts) > 1 and all(part.isdigit() or (part.isalpha() and not part.isupper()) for part in parts)
    return coined and all(_holds(known.values, Decimal(part), Decimal(0)) for part in parts if part.isdigit())


def _has_number(known: _Source, number: Number) -> bool:
    value, slack = number.value, number.slack
    if _holds(known.values, value, slack) or (number.is_percent and _holds(known.bare, value / 100, Decimal(0))):
        return True
    return value >= 1000 and any(
        _holds(known.bare, value / scale, slack / scale)
        for scale in known.scales
        if value >= scale / 10 and (number.scale > 1 or value % 100 == 0)
    )


def _holds(values: list[Decimal], value: Decimal, slack: Decimal) -> bool:
    at = bisect_left(values, value - slack)
    return at < len(values) and values[at] <= value + slack
