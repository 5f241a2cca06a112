"""Plain text and Markdown."""

from ..errors import InputError
from .document import Content, by_heading, tidy

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]


def decode(data: bytes) -> str:
    """The text that the bytes hold, with Unix line ends."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise InputError("it is not text in a known encoding. Save it as UTF-8.")
    return tidy(str(match))


def plain(data: bytes) -> Content:
    return decode(data), ()


def markdown(data: bytes) -> Content:
    return by_heading(decode(data))
