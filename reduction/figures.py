"""The check that a text's figures, dates and identifiers are in its source, however either one writes them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from ..core.places import LABEL
from .numerals import NUMBER, SCALE_WORDS, Date, Number, dates, mended, read_number, spelt_numbers

# A name with a digit in it, such as INV-20417 or a3f9c2, or a chain of numbers, such as 10.0.0.7 or 555-0142-77.
_IDENTIFIER = re.compile(
    r"(?<![A-Za-z\d])(?:(?=[A-Za-z_#/-]{0,40}\d)[A-Za-z][A-Za-z\d]*+(?:[-_/][A-Za-z\d]++|\.\d++)*+(?!,\d{3})"
    r"|\d++[A-Za-z]++\d[A-Za-z\d-]*+|\d++(?:\.\d++){2,}+(?!,\d)|\d++(?:-\d++){2,}+)"
)
# These look like identifiers or numbers, but are ordinary ways to write a period, a form's name or an amount.
_NO_FIGURE = re.compile(
    r"(?<![a-z\d])(?:(?:[QH][1-4]|[1-4][QH])(?![a-z])(?:\d\d\b)?|(?-i:\d\d?-[A-Z])(?![a-z\d])"
    r"|(?:FY|CY|USD|EUR|GBP|RMB|CNY|JPY|Rs|No|x|(?:mid|late|early|pre|post|top|year|end|[a-z]+-of)-)(?=\d))",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(
    r"(?<![A-Za-z])(?:(?:Q[1-4])?(?:FY|CY) ?['’]?|[Ff]iscal (?:year )?['’]?|[1-4][QH]['’]?|[QH][1-4] ?['’]|['’])"
    r"(\d\d)(?![\d%'’]|[.,]\d)|(?<=(?<!\d)(?:19|20)\d\d[-–/])(\d\d)\b(?![-/]\d)"
)
_FIRST_CELL = re.compile(r"(?<=^\|) *(\d{1,3}) *(?=\|)", re.MULTILINE)
_NUMBERING = re.compile(
    r"^[ \t>#*-]{0,12}(?:\(?\d{1,3}[.)](?!\d| ?[-−+×*/÷=] ?[\d$(])|\d{1,3}、|Step \d\d?\b)"
    r"|(?<=[\s:;,。])\(\d{1,2}\)(?= ?[^\W\d])",
    re.MULTILINE,
)
_CITATION = re.compile(rf"(?<!\":)(?<!\": ){LABEL}|【[^】\n]{{1,300}}】")
_CLAUSE = re.compile(
    r"(?:(?:§|\b(?:section|clause|article|paragraph)s?) ?|(?<![\d.,])(?=[\d.]{1,12}\([a-z]{1,4}\)))"
    r"(?P<number>\d{1,3}(?:\.\d{1,3}){0,4})(?!\d)(?P<mark>\([a-z]{1,4}\))?(?:\(\w{1,4}\))*",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^[ \t#*]*+(?:§|section|clause|article)? ?(\d{1,3}(?:\.\d{1,3})*+)[.)\s]", re.I | re.M)
# Commas that part cells, as in a CSV row, and not thousands.
_CELLS = re.compile(r"(?<=[^\d\s],)[-\d.,]++|(?<![\d.,])(?!\d{1,3}(?:,\d{3})++(?:\.\d+)?(?!,?\w))\d[\d.]*+,[\d.,]++")
_TABLE_UNIT = re.compile(
    r"\b(thousand|million|billion)s\b|(?:\bin|[$€£(]) ?(thousand|million|billion|mn|bn|m)\b"
    r"|(000)s?\b(?<=['’$€£]000)|(?<![\d.])([千万亿]|百万)[美港欧]?元",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"\n|\. |。")
_OPENS_NUMBER, _NUMBER_GOES_ON = re.compile(r"(?<![\d.,])"), re.compile(r"[.,]?\d")


@dataclass(frozen=True)
class Figure:
    """A number, a date or an identifier that a text states, with each way to read it."""

    start: int
    end: int
    text: str
    numbers: tuple[Number, ...] = ()
    dates: tuple[Date, ...] = ()
    name: str = ""  # the identifier that it is, or is a part of
    clause: tuple[str, str] | None = None  # the "3.2" and the "(c)" of a reference that it is a part of


def unsupported(summary: str, source: str) -> list[str]:
    """The figures, dates and identifiers of `summary` that are not in `source`, each once."""
    claims, evidence = plain(summary), Evidence(source)
    missing = (found for found in figures(without_labels(claims)) if not evidence.has(found))
    return list(dict.fromkeys(found.text for found in missing if not is_count(found, claims)))


def plain(text: str) -> str:
    if text.isascii():
        return text
    # NFKC would glue a footnote mark or a fraction to the figure before it.
    return unicodedata.normalize("NFKC", re.sub("[²³¹⁰-⁹¼-¾①-⑳]", " ", text.replace("，", ", ").replace("\u2011", "-")))


def without_labels(text: str) -> str:
    """The text, as long as it was, with blanks for its citations and the numbers of its lists."""
    rank = 0

    def unless_ranks(cell: re.Match[str]) -> str:
        """A table's first cells that count up from 1 number its rows."""
        nonlocal rank
        rank = int(cell[1]) if int(cell[1]) in (1, rank + 1) else 0
        return _blank(cell) if rank else cell[0]

    return _FIRST_CELL.sub(unless_ranks, _NUMBERING.sub(_blank, _CITATION.sub(_unless_numbers, text)))


def figures(text: str) -> list[Figure]:
    """All that a plain text states, in order."""
    found = [Figure(start, end, text[start:end], dates=tuple(days)) for start, end, days in dates(text)]
    letters = list(text)
    for date in found:
        letters[date.start : date.end] = " " * len(date.text)
    rest = "".join(letters)
    found += [Figure(*m.span(), m[0], (Number(_full_year(m)),)) for m in _SHORT_YEAR.finditer(rest)]
    rest = _NO_FIGURE.sub(_blank, _SHORT_YEAR.sub(_blank, rest))
    found += [Figure(*m.span(), m[0], name=m[0]) for m in _IDENTIFIER.finditer(rest)]
    rest = _IDENTIFIER.sub(_blank, rest)
    found += [Figure(*m.span(), m[0], tuple(read_number(m))) for m in NUMBER.finditer(rest)]
    for words, number in spelt_numbers(rest):
        # A text may count things itself ("three risks"), so of its numbers in words only amounts and rates are checked.
        if number.is_percent or (number.value > 100 and number.is_amount):
            found.append(Figure(*words.span(), words[0], (number,)))
    names = {i: m[0] for m in _IDENTIFIER.finditer(text) for i in range(*m.span())}
    clauses = {i: (m["number"], m["mark"] or "") for m in _CLAUSE.finditer(text) for i in range(*m.span())}
    found = [replace(f, name=f.name or names.get(f.start, ""), clause=clauses.get(f.start)) for f in found]
    return sorted(found, key=lambda figure: figure.start)


def is_count(figure: Figure, text: str) -> bool:
    """Whether it is the number of items that the text goes on to list, in its sentence or on the lines below."""
    after = text[figure.end : figure.end + 5000]
    if not figure.text.isdecimal() or len(figure.text) > 2 or text[: figure.start][-1:] in tuple("$€£¥"):
        return False
    if not re.match(r"\**(?: (?!(?:hour|day|week|month|year)s?\b)[A-Za-z]| ?[个项种家位名条类次])", after):
        return False
    line, _, below = after.partition("\n")
    listed = re.split(r"[:(—]", _SENTENCE_END.split(_CITATION.sub("", line))[0], maxsplit=1)[1:]
    counts = {len(re.split(marks, items)) for items in listed for marks in (";", ", |、", ",? and |, |[、和及]")}
    block = re.split(r"\n\n(?![-*•|\d\s])", below.strip("\n"))[0]
    counts |= {len(re.findall(r"^(?:[-*•] |\d+[.)、])", block, re.M)), len(re.findall(r"^\|", block, re.M)) - 2}
    return int(figure.text) in counts - {0, 1}


class Evidence:
    """Everything in a source that can support a figure. Reading is slow, so each kind is read when it is needed."""

    def __init__(self, source: str) -> None:
        self._text = plain(re.sub(r"\[#\d+\]", " ", source))
        self._sentences: dict[str, Evidence] = {}

    def has(self, figure: Figure) -> bool:
        # Most figures are copied, and the one sentence that holds a figure proves it.
        if (sentence := self._likely_sentence(figure.text)) not in self._sentences:
            self._sentences[sentence] = Evidence(sentence)
        return self._sentences[sentence]._has(figure) or self._has(figure) or self._has_clause(figure)

    def near(self, number: Number) -> list[Decimal]:
        """The values that round to a number, in the unit that a table gives them."""
        value, slack = number.value, number.slack
        if number.is_percent:
            # A table may leave the sign to its header, but a figure with no sign is not taken for one when rounded.
            found = _within(self._percents, value, slack)
            is_cell = value not in found and (_within(self._bare, value / 100, 0) or self._is_cell(value))
            return found + ([value] if is_cell else [])
        found = _within(self._values, value, slack) + ([value] if _within(self._percents, value * 100, 0) else [])
        for scale in self.scales if value >= 1000 and (number.scale > 1 or int(value * 100) % 10_000 == 0) else ():
            if value >= scale / 10:
                found += [cell * scale for cell in _within(self._bare, value / scale, slack / scale)]
        return found

    def scales_of(self, face: Decimal) -> set[int]:
        """The scales that a figure may have which is written without its own."""
        return self.scales | {n.scale for n in self._numbers if n.scale > 1 and n.value == face * n.scale}

    @cached_property
    def scales(self) -> set[int]:
        """Those that tables state, as in "in millions"."""
        return {SCALE_WORDS.get("".join(unit).lower(), 1000) for unit in set(_TABLE_UNIT.findall(self._text))}

    def _is_cell(self, value: Decimal) -> bool:
        """Whether it stands alone, and is not the day of a date or the count of something."""
        if not _within(self._bare, value, 0):
            return False
        alone = re.finditer(rf"(?<![\d.]){re.escape(str(value))}(?![1-9]| [a-z]{{3}})", self._mended)
        return any(not any(start <= found.start() < end for start, end, _ in self._dated) for found in alone)

    def _likely_sentence(self, written: str) -> str:
        text, start = self._text, -1
        while (start := text.find(written, start + 1)) >= 0:
            end = start + len(written)
            if _OPENS_NUMBER.match(text, start) and not _NUMBER_GOES_ON.match(text, end):
                before, after = text[max(start - 200, 0) : start], text[end : end + 200]
                return _SENTENCE_END.split(before)[-1] + written + _SENTENCE_END.split(after)[0]
        return ""

    def _has(self, figure: Figure) -> bool:
        if any(map(self.near, figure.numbers)) or any(map(self._has_date, figure.dates)):
            return True
        if figure.name and _squeeze(figure.name) in self._names:
            return True
        if figure.numbers:
            spellable = (n for n in figure.numbers if n.value == int(n.value) or "点" in self._text)
            return any(_within(self._worded, number.value, number.slack) for number in spellable)
        return not figure.dates and self._has_compound(figure.name)

    def _has_date(self, date: Date) -> bool:
        year, month, day = date
        if any(date in ((y, m, d), (y, m, 0), (0, m, d)) for y, m, d in self._dates):
            return True
        # "Years ended June 30," may stand above "2023 2022".
        split = any(not y and m == month and day in (0, d) for y, m, d in self._dates)
        return split and bool(_within(self._values, Decimal(year), 0))

    def _has_compound(self, name: str) -> bool:
        """A summary coins them: "under-18", "COVID-19-related", "revenue_2022" as a key."""
        parts = re.split(r"[-_/]", name)
        while len(parts) > 1 and parts[-1].isalpha() and parts[-1].islower():
            parts.pop()
        if _squeeze("".join(parts)) in self._names:
            return True
        coined = len(parts) > 1 and all(part.isdecimal() or (part.isalpha() and not part.isupper()) for part in parts)
        numbers = (Decimal(part) for part in parts if part.isdecimal())
        return coined and all(_within(self._values, n, 0) or _within(self._worded, n, 0) for n in numbers)

    def _has_clause(self, figure: Figure) -> bool:
        """A reference is put together from headings, and a part of a text may begin at "(c)", below its heading."""
        if not figure.clause:
            return False
        number, mark = figure.clause
        first = _HEADING.search(self._text)
        if mark and mark in self._text[: first.start() if first else None]:
            return True
        headings, (above, _, last) = set(_HEADING.findall(self._text)), number.rpartition(".")
        return {above, last} <= headings

    @cached_property
    def _mended(self) -> str:
        return mended(self._text)

    @cached_property
    def _numbers(self) -> list[Number]:
        distinct = {(m[0], m["shared"], m["parts"]): m for m in NUMBER.finditer(self._mended)}
        return [number for found in distinct.values() for number in read_number(found)]

    @cached_property
    def _values(self) -> list[Decimal]:
        values = {number.value for number in self._numbers} | {number.value / number.scale for number in self._numbers}
        return sorted(values | set(self._bare))

    @cached_property
    def _percents(self) -> list[Decimal]:
        spelt = [number for _, number in spelt_numbers(self._mended)] if "分之" in self._text else []
        return sorted({number.value for number in (*self._numbers, *spelt) if number.is_percent})

    @cached_property
    def _bare(self) -> list[Decimal]:
        """Those with no unit of their own, which a table's header may give them."""
        cells = {Decimal(cell) for row in _CELLS.findall(self._text) for cell in re.findall(r"\d+(?:\.\d+)?", row)}
        return sorted(cells | {n.value for n in self._numbers if n.scale == 1 and not n.is_percent})

    @cached_property
    def _worded(self) -> list[Decimal]:
        """Values that are not written in digits, or not in full."""
        spelt = (number for _, number in spelt_numbers(self._mended) if not number.is_percent)
        values = {value for number in spelt for value in (number.value, number.value / number.scale)}
        values |= set(map(_full_year, _SHORT_YEAR.finditer(self._text)))
        return sorted(values | {Decimal(year) for year, _, _ in self._dates if year})

    @cached_property
    def _dates(self) -> set[Date]:
        return {date for _, _, readings in self._dated for date in readings}

    @cached_property
    def _dated(self) -> list[tuple[int, int, list[Date]]]:
        return list(dates(self._mended))

    @cached_property
    def _names(self) -> set[str]:
        spaced = re.findall(r"\b[A-Za-z]{1,12}+[ #]{1,2}\d++(?:\.\d++)*+[A-Za-z]?", self._text)
        return {part for name in set(_IDENTIFIER.findall(self._text)) for part in _name_parts(name)} | {
            _squeeze(name) for name in spaced
        }


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _unless_numbers(brackets: re.Match[str]) -> str:
    """Amounts or a sum in brackets are claims. "[3]" and "[10-k.pdf, p. 23]" are citations."""
    rest = NUMBER.sub("", brackets[0])
    is_claim = re.fullmatch(r"[^\w#]*", rest) and re.search(r"\d{3}|\.\d|[-+*/×÷−] |\(", brackets[0])
    return brackets[0] if is_claim else _blank(brackets)


def _full_year(short: re.Match[str]) -> Decimal:
    year = int(short[1] or short[2])
    return Decimal(year + (2000 if year < 70 else 1900))


def _squeeze(name: str) -> str:
    return re.sub(r"[-_/ #]", "", name).lower().removeprefix("v")


def _name_parts(name: str) -> Iterator[str]:
    """An identifier, and each run of its parts, so that "INV-204" is found in "files/INV-204_final"."""
    yield _squeeze(name)
    parts = re.split(r"[-_/]", name)[:12]
    yield from (_squeeze("".join(parts[a:b])) for b in range(len(parts) + 1) for a in range(b))


def _within(values: list[Decimal], value: Decimal, slack: Decimal | int) -> list[Decimal]:
    return values[bisect_left(values, value - slack) : bisect_right(values, value + slack)]
