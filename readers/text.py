"""Plain text and Markdown, and the step from bytes to text that all text formats share."""

import codecs
import re
from contextlib import suppress
from itertools import islice

from ..core.errors import InputError
from .document import Content, by_heading, tidy

_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8", "gb18030", "big5hkscs", "cp932", "euc_jis_2004"]
_ENCODINGS += ["cp949", "cp1250", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256"]
# With little to go on the library ranks all almost alike, and £3 would read as Ł3.
_ODDS = {"cp1252": 2, "gb18030": 2, "iso8859-2": 0.9, "mac-roman": 0.9}
_ODDS |= dict.fromkeys(["cp874", "cp1254", "koi8-r", "cp866", "cp850"], 0.6)
_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][\x40-\xff]*")
# English has only quotation marks and signs, which the library would take for letters: “A” for Japanese, × for Ч.
_LETTER = re.compile(
    rb"[^\0-\x80\x85\x91-\x97\xa0\xa3\xa5\xa7\xa9\xae\xb0-\xb2\xb5\xb7\xbc-\xbe\xd7]"
    rb"|[\xa1-\xff][\xa1-\xff]|[\xa1-\xaf\xb1\xb7-\xff][A-Za-z]"
)
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x1a\x1c-\x1e]")
# Senders name an old standard and use the larger one that replaced it, as browsers know.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}


def decode(data: bytes) -> str:
    """The text that the bytes hold, with Unix line ends."""
    with suppress(UnicodeError):
        text = _decoded(data)
        if len(_CONTROL.findall(text, 0, 8192)) <= 2 + min(len(text), 8192) // 20:  # A stray NUL is still text.
            return text
    raise InputError("it is neither a known format nor text in a known encoding. Save it as PDF or UTF-8 text.")


def _decoded(data: bytes) -> str:
    is_wide = b"\0" in data[:4096] or data.startswith((codecs.BOM_LE, codecs.BOM_BE))
    if not is_wide and (text := _as_utf8(data)) is not None:
        return text
    if not is_wide and not _LETTER.search(data):
        return tidy(data.decode("cp1252"))
    import chardet

    # In a table, the figures would drown the few words that tell the encoding.
    words = data if is_wide else b"\n".join(dict.fromkeys(word[0] for word in islice(_WORD.finditer(data), 5000)))
    guesses = chardet.detect_all(
        words, ignore_threshold=True, include_encodings={*_ENCODINGS, *_ODDS}, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _ODDS.get(guess["encoding"] or "", 1))
    return tidy(data.decode(best["encoding"] or "utf-8").removeprefix("\ufeff"))


def decode_declared(data: bytes, charset: str | None) -> str:
    """Text that names its charset, as a web page or an e-mail does."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup(
            (charset or "").lower().removeprefix("x-").replace("windows-", "cp").replace("31j", "932")
        ).name
        # Programs name the first two when they do not know, and a file that is saved again as UTF-8 keeps its label.
        if name not in ("ascii", "iso8859-1", "utf-16") and (data.isascii() or _as_utf8(data) is None):
            return tidy(data.decode(_SUPERSETS.get(name, name)))
    return decode(data)


def _as_utf8(data: bytes) -> str | None:
    """UTF-8 is no accident, and a damaged byte or two must not garble the rest."""
    text = data.decode("utf-8-sig", "replace")
    damaged = "\ufffd" in text and text.count("\ufffd") - data.count("\ufffd".encode())
    return None if damaged and damaged * 8 > len(text) - len(text.encode("ascii", "ignore")) else tidy(text)


def read_text(data: bytes) -> Content:
    return Content(decode(data))


def read_markdown(data: bytes) -> Content:
    return by_heading(decode(data))
