"""Plain text and Markdown, and the step from bytes to text that all text formats share."""

import codecs
import re
from contextlib import suppress

from ..core.errors import InputError
from .document import Content, by_heading, tidy

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5hkscs", "cp932"]
_ENCODINGS += ["euc_jis_2004", "iso2022_jp_2", "cp949", "cp1250", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256"]
_ENCODINGS += ["koi8-r"]
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
# Senders name an old standard and use the larger one that replaced it, as browsers know.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}


def decode(data: bytes) -> str:
    """The text that the bytes hold, with Unix line ends."""
    import chardet

    # The library judges by the start of what it is given, and a table's first accent may be far down.
    clue = 0 if data.isascii() else next(_NOT_ASCII.finditer(data)).start()
    guesses = chardet.detect_all(
        data[max(clue - 1000, 0) // 4 * 4 :], ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    # With little to go on it ranks the code pages almost alike, and £3 would read as Ł3.
    best = max(guesses, key=lambda guess: guess["confidence"] * (2 if guess["encoding"] == "cp1252" else 1))
    try:
        return tidy(data.decode(best["encoding"] or "utf-8").removeprefix("\ufeff"))
    except UnicodeError as error:
        raise InputError(
            "it is neither a known format nor text in a known encoding. Save it as PDF or UTF-8 text."
        ) from error


def decode_declared(data: bytes, charset: str | None) -> str:
    """Text that names its charset, as a web page or an e-mail does. A name that is wrong is passed over."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset or "").name
        if name not in ("ascii", "iso8859-1", "cp1252"):  # These are also what a program says when it does not know.
            return tidy(data.decode(_SUPERSETS.get(name, name)).removeprefix("\ufeff"))
    return decode(data)


def read_text(data: bytes) -> Content:
    return Content(decode(data))


def read_markdown(data: bytes) -> Content:
    return by_heading(decode(data))
