"""Taking personal data out of requests, and keys out of messages."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import cycle

from langchain.agents.middleware.pii import detect_email, detect_ip

from ..material import storable

# Runs of ASCII, or of its full-width forms, that hold an `@` or a digit. LangChain's detectors rely on `\b`, which
# finds no edge between a Chinese character and a digit, so they get each run alone.
_RUN = re.compile(r"[ -~０-９＠Ａ-Ｚａ-ｚ．－＋]+")
_WORD = re.compile(r"\S{1,300}")
_CARD = re.compile(
    r"(?<![\d.,])(?:\d{13,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5}))(?!\d|[.,]\d)"
)
_PATTERNS = {
    "ID": re.compile(
        r"(?<!\d)(?:[1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]"  # a Chinese resident's
        r"|\d{3}-\d\d-\d{4})(?!\d)"  # a US social security number
    ),
    "PHONE": re.compile(
        r"(?<![\d$])(?<!\d[.,])(?:(?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}|0\d{2,3}-\d{7,8}"
        r"|(?:\+?1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}|\+[1-9](?:[ -]?\(?\d\)?){7,14})(?!\d|[.,]\d)"
    ),
}
_KEY = re.compile(r"\b(?:sk|pk|pcsk)[-_][\w*-]{8,}|(?<=://)[^/\s@]+(?=@)|(?<=Bearer )\S+")


def redact(text: str) -> str:
    """The text without e-mail and IP addresses, and card, phone and ID numbers."""
    return _RUN.sub(_redact_run, storable(text))


def without_keys(text: str, *keys: str | None) -> str:
    for key in keys:
        text = text.replace(key, "[KEY]") if key and len(key) > 5 else text
    return _KEY.sub("[KEY]", text)


def _redact_run(run: re.Match[str]) -> str:
    text, cursor, pieces = run[0], 0, []
    for start, end, kind in sorted(_findings(unicodedata.normalize("NFKC", text)), key=lambda f: (f[0], -f[1])):
        if start >= cursor:
            pieces += [text[cursor:start], f"[REDACTED_{kind}]"]
        cursor = max(cursor, end)
    return "".join([*pieces, text[cursor:]])


def _findings(text: str) -> Iterator[tuple[int, int, str]]:
    for word in _WORD.finditer(text):
        if "@" in word[0] or word[0].count(".") >= 3 or word[0].count(":") >= 3:
            for found in (*detect_email(word[0]), *detect_ip(word[0])):
                yield word.start() + found["start"], word.start() + found["end"], found["type"].upper()
    for kind, pattern in _PATTERNS.items():
        yield from ((*match.span(), kind) for match in pattern.finditer(text))
    # LangChain's card detector knows only 16 digits; American Express has 15 and UnionPay up to 19.
    yield from ((*match.span(), "CREDIT_CARD") for match in _CARD.finditer(text) if _passes_luhn(match[0]))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(sum(divmod(digit * weight, 10)) for digit, weight in zip(digits, cycle((1, 2)))) % 10 == 0
