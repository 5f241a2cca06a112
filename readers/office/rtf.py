"""RTF, restyled so that anydoc keeps what it would drop. `converted` says how."""

import re

from ..document import Content, unread
from ..marks import in_font, is_symbol_font
from .converted import COMMENT, MARGIN, convert

_WORDS = {b"b": b"ul", b"i": b"ul", b"revised": b"b", b"deleted": rb"b%s\strike", b"super": b"i", b"nosupersub": b"i0"}
_WORDS |= {b"sub": b"i0", b"v": b"strike"}  # Hidden text must not pass for text in force.
# An escaped backslash is matched only to be passed over.
_WORD = re.compile(rb"\\(?:\\|(b|i|revised|deleted|super|nosupersub|sub|up|v)(-?\d+)?(?![a-z\d]))")
_ASIDE = re.compile(rb"\{(?:\\\*)?\\(annotation|header|footer)[lrf]?(?![a-z])")
_FONT = re.compile(rb"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{\\\*[^{}]{0,99}\}|\s){0,12}+([A-Za-z][\w ]{0,30}?) ?[;{]")
_FIELD = re.compile(rb'\\field\s*\{\\\*\\fldinst[^{}]{0,99}?\{?[^{}]{0,200}?SYMBOL (\d+) \\\\f "([^"]{1,40})"')


def read_rtf(data: bytes) -> Content:
    if not data.rstrip(b"\0\r\n\t\x1a ").endswith(b"}"):
        raise EOFError
    data = _WORD.sub(_restyled, data.removeprefix(b"\xef\xbb\xbf").lstrip())
    data = _ASIDE.sub(lambda aside: rb"{\footnote" + _escaped(COMMENT if aside[1] == b"annotation" else MARGIN), data)
    data = _FIELD.sub(lambda field: _signs(field[2], bytes([int(field[1]) % 256])) + field[0], data)
    fonts = data[: data.find(b"\\par", data.find(b"\\fonttbl"))][:200_000]
    symbols = {number: name for number, name in _FONT.findall(fonts) if is_symbol_font(name.decode())}
    if symbols:
        run = rb"(\\f(%s)(?:\\(?!f\d|u-?\d|par|plain|cell)[a-z]+-?\d*){0,30}+ ?)"
        run += rb"((?:(?:\\u(?:\d{1,3}|61\d{3}) ?)?\\'\w\w|[^\\{};])++)(?=[\\}])"  # A sign may come twice.
        data = re.sub(run % b"|".join(symbols), lambda m: m[1] + _signs(symbols[m[2]], m[3]), data)
    return convert(data, "rtf").without(unread(data.count(b"FORMCHECKBOX") + data.count(b"FORMDROPDOWN"), "form field"))


def _restyled(match: re.Match[bytes]) -> bytes:
    word, number = match[1], match[2] or b""
    if word == b"up":  # raised by so many half points
        return rb"\i" if int(number or 6) > 5 else rb"\i0"
    return b"\\" + _WORDS[word].replace(b"%s", number) + number if word else match[0]


def _signs(font: bytes, text: bytes) -> bytes:
    text = re.sub(rb"\\u(61\d{3}) ?\\'\w\w", lambda code: rb"\'%02x" % (int(code[1]) % 256), text)  # the private area
    codes = re.sub(rb"\\'([\da-fA-F]{2})|[\r\n]|\\u\d+ ?", lambda code: bytes.fromhex((code[1] or b"").decode()), text)
    return _escaped(in_font(font.decode("latin-1"), codes.decode("latin-1")))


def _escaped(text: str) -> bytes:
    return rb"{\uc0%s}" % b"".join(rb"\u%d " % unit for unit in memoryview(text.encode("utf-16-le")).cast("h"))
