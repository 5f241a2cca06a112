"""Plain text and Markdown, and the step from bytes to text that all text formats share."""

import math
import re

from ..core.errors import InputError
from .document import Content, by_heading, tidy

_TWO_HIGH_BYTES = re.compile(rb"[\x81-\xfe][0-9]?[\x81-\xfe]")
_NOT_WESTERN = re.compile(r"[À-ÿ]{6}|Ã[¡-¿]|â€")  # another alphabet, or damaged UTF-8
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x1a\x1c-\x1e]")


def decode(data: bytes) -> str:
    """The text that the bytes hold, with Unix line ends."""
    from charset_normalizer import from_bytes

    # A lone accent and the letter after it also spell a rare Chinese character, and the library prefers that reading.
    chinese = ["gb18030"] if not data.isascii() and _TWO_HIGH_BYTES.search(data) else []
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252", *chinese]
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # Valid Unicode is no accident, however odd its text looks.
    match = next((m for m in matches if m.encoding.startswith("utf")), matches.best())
    if match is None or _is_garbled(str(match), match.encoding):
        raise InputError("it is neither a known format nor text in a known encoding. Save it as PDF or UTF-8 text.")
    return tidy(str(match).removeprefix("\ufeff"))


def _is_garbled(text: str, encoding: str) -> bool:
    """Nearly any bytes decode as Windows-1252, so the result has to look like text. A stray NUL does."""
    start = text[:8192]
    if encoding == "cp1252" and _NOT_WESTERN.search(start):
        return True
    return len(_CONTROL.findall(start)) > 2 + len(start) // 20


def read_text(data: bytes) -> Content:
    return decode(data), ()


def read_markdown(data: bytes) -> Content:
    return by_heading(decode(data))
