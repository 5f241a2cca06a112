"""Taking personal data out of requests, and keys out of messages."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import cycle

from .material import storable

# LangChain's detectors rely on `\b`, which finds no edge between a Chinese character and a letter or a digit, and
# take quadratic time on a long word. So they get each candidate alone.
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]++@[\w.-]+", re.ASCII)
_IP = re.compile(r"(?<![\w.])(?:(?:\d{1,3}\.){3}\d{1,3}|[\dA-Fa-f]{4}(?::[\dA-Fa-f]{0,4}){2,7})(?!\w|\.\d)", re.ASCII)
_SECTION = re.compile(r"(?:\b(?:sections?|clauses?|articles?|paragraphs?|version|release)|§|第|版本) ?$", re.IGNORECASE)
_HEADING = re.compile(r"(?m)^[1-9]\d?(?:\.(?:[1-9]|1\d)){3}\.? +[^\W\da-z]")

_BEFORE = r"(?<![\d$€£¥￥])(?<!\d\.)"
_AFTER = r"(?!\d|\.\d| ?(?:[%元万亿股吨]|[美欧日港]元|(?:USD|EUR|RMB|CNY|dollars|euros|yuan|shares)\b))"
_CARD = r"(?=[3-6]|2[2-7])(?:\d{14,19}|\d{4}[ -](?:\d{4}[ -]\d{4}[ -]\d{4}|\d{6}[ -]\d{4,5}))"
_LONG_CARD = r"62\d\d(?:[ -]\d{4}){3}[ -]\d{3}"
_NUMBERS = [
    ("ID", r"[1-9]\d{5} ?(?:19|20)\d\d[01]\d[0-3]\d ?\d{3}[\dXx]"),  # a Chinese resident's
    ("ID", r"\d{3}-\d\d-\d{4}(?!-\d)"),  # a US social security number
    ("CREDIT_CARD", _CARD),  # LangChain's detector knows only 16 digits: American Express has 15, UnionPay up to 19
    ("CREDIT_CARD", _LONG_CARD),
    ("PHONE", r"(?:(?:\+|00)?86[ -]?)?1[3-9]\d(?!\d\d0{6})[ -]?\d{4}[ -]?\d{4}"),  # not a round amount
    ("PHONE", r"(?:0\d{2,3}-|\(0\d{2,3}\) ?)\d{3,4}[ -]?\d{4}|0[1-9]\d{1,3} (?:\d{3,4} \d{4}|\d{6,8})"),
    ("PHONE", r"(?:\+?1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[.-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}"),
    ("PHONE", r"\+[1-9](?:[ .-]?\(?\d\)?){9,14}"),
]
# Digits that only the words before them tell from an amount.
_ANNOUNCED = [
    ("PHONE", r"\b(?:(?:tele|cell)?phone|tel|mobile|cell|fax)(?: number| no)?\W{0,2}(?:[:.]| is)"),
    ("PHONE", r"\b(?:call|text) me (?:at|on)|电话|手机号|传真"),
    ("ID", r"\b(?:ssn|social security number|passport(?: number| no)?|id (?:number|card))(?: is)?|身份证|护照"),
]
_ANNOUNCED_NUMBER = r"[号码是为 :：\"#.]{0,5}(?!\d{4}[ .-]\d\d?[ .-]\d\d?\b)([A-Z]{0,2}\(?\d(?:\)?[ .-]?\d){6,17})"
_MOBILE = re.compile(r"1[3-9]\d{9}")
_AMOUNT = re.compile(r"-\d+|-?\d+\.\d+|[1-9]\d{8}|(?!86|1[3-9]\d{9}$)[1-9]\d{10,}|\d+0{6}")  # and no phone number
_NEAR = 2000  # characters
_JSON_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4}|[nrt])")
_LONGEST = 320  # characters of an e-mail address


def redact(text: str) -> str:
    """The text without e-mail and IP addresses, and card, phone and ID numbers."""
    text, cursor, pieces = storable(text), 0, []
    for start, end, kind in sorted(_findings(text), key=lambda found: (found[0], -found[1])):
        if start >= cursor:
            pieces += [text[cursor:start], f"[REDACTED_{kind}]"]
        cursor = max(cursor, end)
    return "".join([*pieces, text[cursor:]])


def outside_personal_data(text: str, at: int) -> int:
    """The offset, moved back if a cut there would leave halves of an address or a number that pass for harmless."""
    base = max(at - _LONGEST, 0)
    starts = (base + start for start, end, _ in _findings(text[base : at + _LONGEST]) if start < at - base < end)
    return min(starts, default=at)


def _findings(text: str) -> Iterator[tuple[int, int, str]]:
    from langchain.agents.middleware.pii import detect_email, detect_ip  # loads all of `langchain.agents`

    text = _JSON_ESCAPE.sub(lambda escape: " " * len(escape[0]), text if text.isascii() else text.translate(_plain()))
    for match in _EMAIL.finditer(text) if "@" in text else ():
        start = max(match.start(), text.index("@", match.start()) - 64)
        candidate = re.sub(r"(?<=\w)'", "_", text[start : min(match.end(), start + _LONGEST)])
        yield from ((start + found["start"], start + found["end"], "EMAIL") for found in detect_email(candidate))
    for match in _IP.finditer(text):
        at = match.start()
        if detect_ip(match[0]) and not (_SECTION.search(text, max(at - 12, 0), at) or _HEADING.match(text, at)):
            yield *match.span(), "IP"
    for kind, pattern in _patterns():
        for match in pattern.finditer(text):
            if _passes_luhn(match[1]) if kind == "CREDIT_CARD" else not _is_among_amounts(text, *match.span(1)):
                yield *match.span(1), kind


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    numbers = [(kind, rf"(?=[\d+(]){_BEFORE}({number})") for kind, number in _NUMBERS]
    numbers += [(kind, f"(?:{words}){_ANNOUNCED_NUMBER}") for kind, words in _ANNOUNCED]
    return [(kind, re.compile(pattern + _AFTER, re.ASCII | re.IGNORECASE)) for kind, pattern in numbers]


@cache
def _plain() -> dict[int, str]:
    """One ASCII character for each full-width form, accented letter, space and hyphen, so that offsets hold."""
    table = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
    table |= {code: "x" for code in range(0xC0, 0x250) if chr(code).isalpha()}
    return table | str.maketrans(dict(zip("\u00a0\u2009\u202f\u3000\u2010\u2011\u2012\u2013", "    ----", strict=True)))


def _is_among_amounts(text: str, start: int, end: int) -> bool:
    """Eleven bare digits in a table are a mobile number or billions. The column's other cells tell which."""
    if end - start != 11 or not text[start:end].isdigit():
        return False
    above, below = text[max(start - _NEAR, 0) : start].split("\n"), text[end : end + _NEAR].split("\n")
    row = above[-1] + below[0]
    separator = max("|\t,;", key=row.count)
    rows = (line.split(separator) for line in above[:-1][-10:] + below[1:11])
    column = above[-1].count(separator)
    cells = [cells[column].strip() for cells in rows if len(cells) == row.count(separator) + 1 > 1]
    amounts = sum(bool(_AMOUNT.fullmatch(cell)) for cell in cells)
    return amounts >= max(2, sum(bool(_MOBILE.fullmatch(cell)) for cell in cells))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(sum(divmod(digit * weight, 10)) for digit, weight in zip(digits, cycle((1, 2)))) % 10 == 0
