"""Word 97 to 2003, restyled so that anydoc keeps what it would drop. `converted` says how.

The offsets and codes are those of Microsoft's [MS-DOC].
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from struct import unpack_from
from typing import Any

from ...core.errors import InputError
from .. import limits
from ..document import Content, tidy, unread
from ..marks import comment, in_font, is_symbol_font
from .compound import rewrite, stream
from .converted import convert
from .docx import with_margins
from .package import ENCRYPTED

_STYLES, _RUNS, _FONTS, _PIECES, _LISTS = 0xA2, 0xFA, 0x112, 0x1A2, 0x2EA  # where the header says that each table lies
_BOLD, _ITALIC, _STRUCK, _IGNORED = b"\x35\x08", b"\x36\x08", b"\x37\x08", b"\x38\x08"
_DELETED, _INSERTED, _DOUBLY_STRUCK, _LEVEL, _SYMBOL = b"\x00\x08", b"\x01\x08", b"\x53\x2a", b"\x48\x2a", b"\x09\x6a"
_FONT, _HIDDEN = b"\x4f\x4a", b"\x3c\x08"
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*[\x14\x15]|[\0-\6\x08\x0e-\x1d\x1f]")


def read_doc(file: Any) -> Content:
    word = bytearray(stream(file, "WordDocument"))
    version, flags = unpack_from("<2xH6xH", word)
    if flags & 0x100:
        raise InputError(ENCRYPTED)
    if version < 0xC0:
        raise InputError("it is in the format of Word 95 or earlier. Save it as .docx.")
    name = "1Table" if flags & 0x200 else "0Table"
    tables = stream(file, name)

    def part(at: int) -> bytes:
        start, size = unpack_from("<2I", word, at)
        return tables[start : start + size]

    if int.from_bytes(part(_LISTS)[:4], "little") > len(part(_LISTS)):
        raise ValueError("anydoc would reserve memory for all these lists, and abort the process")
    text = _text(word, part(_PIECES))
    # After the body come the footnotes, margins, macros, comments, endnotes, and the text boxes of body and margins.
    ends = pairwise(accumulate(unpack_from("<8I", word, 0x4C), initial=0))
    stories = [_paragraphs(text[start * 2 : end * 2]) for start, end in list(ends)[2:]]
    notes = [*stories[4], *(comment("", remark) for remark in stories[2])]

    spare = [byte for byte in b"`~\\@<>=+*&" if bytes([byte, 0]) not in text]
    signs, lost = _restyle(word, part(_RUNS), _fonts(part(_FONTS)), spare)
    for styles in part(_STYLES), part(_PIECES)[: _piece_table(part(_PIECES))]:
        plain = re.sub(rb"[\x35\x36](?=\x08[\x01\x81])", _IGNORED[:1], styles)
        tables = tables.replace(styles, plain.replace(_LEVEL + b"\1", _ITALIC + b"\1"), 1)
    rewrite(file, "WordDocument", bytes(word))
    rewrite(file, name, tables)
    objects = len({path[1] for path in file.listdir() if path[0] == "ObjectPool" and len(path) > 2})
    found = with_margins(convert(file.fp.getvalue(), "doc", notes, signs), stories[0] + stories[5])
    fields = sum(text.count(name.encode("utf-16-le")) for name in ("FORMCHECKBOX", "FORMDROPDOWN"))
    return found.without(unread(lost, "symbol"), unread(fields, "form field"), unread(objects, "embedded object"))


def _piece_table(pieces: bytes) -> int:
    at = 0
    while pieces[at] == 1:
        at += 3 + unpack_from("<H", pieces, at + 1)[0]
    return at + 5


def _text(word: bytearray, pieces: bytes) -> bytes:
    """All of the file's characters, in UTF-16, by whose units the format counts."""
    at = _piece_table(pieces)
    count = (len(pieces) - at - 4) // 12
    text = bytearray()
    for index, (first, end) in enumerate(pairwise(unpack_from(f"<{count + 1}I", pieces, at))):
        (start,) = unpack_from("<2xI", pieces, at + 4 * (count + 1) + 8 * index)
        if start & 1 << 30:
            start = (start - (1 << 30)) // 2
            text += word[start : start + end - first].decode("cp1252", "replace").encode("utf-16-le")
        else:
            text += word[start : start + (end - first) * 2]
        if len(text) > len(word) * 2:
            raise ValueError("the pieces overlap")
    return bytes(text)


def _paragraphs(text: bytes) -> list[str]:
    lines = tidy(_FIELD_CODE.sub("", text.decode("utf-16-le", "replace"))).replace("\x1e", "-")
    return [line.strip() for line in re.split("[\n\x07\x0b\x0c]", lines) if line.strip()]


def _fonts(table: bytes) -> list[str]:
    names, at = [], 4
    while at < len(table):
        names.append(table[at + 40 : at + 1 + table[at]].decode("utf-16-le", "replace").partition("\0")[0])
        at += 1 + table[at]
    return names


def _restyle(word: bytearray, index: bytes, fonts: list[str], spare: list[int]) -> tuple[dict[int, str], int]:
    """Change each run's properties in place. A symbol becomes a character that the text does not use."""
    stand_ins: dict[str, int] = {}
    lost = 0
    count = (len(index) - 4) // 8
    for page in {number % (1 << 22) * 512 for number in unpack_from(f"<{count}I", index, 4 * (count + 1))}:
        runs = word[page + 511]
        spans = pairwise(unpack_from(f"<{runs + 1}I", word, page))
        groups = [page + 2 * half for half in word[page + 4 * runs + 4 : page + 5 * runs + 4]]
        for span, group in zip(spans, groups, strict=True):
            for at, is_wide, sign in (
                _symbols(word, *span, dict(_properties(word, group)), fonts) if group > page else ()
            ):
                if is_wide:
                    word[at : at + 2] = sign.encode("utf-16-le")
                elif sign in stand_ins or spare:
                    word[at] = stand_ins[sign] = stand_ins.get(sign) or spare.pop(0)
                else:
                    lost += 1
        for group in set(groups) - {page}:
            _restyle_run(word, dict(_properties(word, group)))
    return {byte: sign for sign, byte in stand_ins.items()}, lost


def _symbols(
    word: bytearray, start: int, end: int, places: dict[bytes, int], fonts: list[str]
) -> Iterator[tuple[int, bool, str]]:
    """Where each of a run's symbols is, whether it has two bytes, and what it shows."""
    if not (at := places.get(_SYMBOL) or places.get(_FONT)):
        return
    number, code = unpack_from("<2H", word, at + 2)
    font = fonts[number] if number < len(fonts) else ""
    if _SYMBOL in places:
        yield start, False, in_font(font, chr(code))
    elif is_symbol_font(font):
        is_wide = word[start + 1] in (0, 0xF0)
        limits.spend(max(end - start, 0), limits.CHARACTERS // 100, "symbols")
        for at in range(start, end, 1 + is_wide):
            stored = chr(int.from_bytes(word[at : at + 1 + is_wide], "little"))
            if stored > " " and (sign := in_font(font, stored)) != stored:
                yield at, is_wide, sign


def _restyle_run(word: bytearray, places: dict[bytes, int]) -> None:
    def is_on(code: bytes) -> bool:
        return code in places and word[places[code] + 2] in (1, 0x81)

    changes = {_BOLD: _IGNORED, _ITALIC: _IGNORED, _INSERTED: _BOLD}
    # A property cannot be added, so deleted and hidden text show as struck.
    for code, new in (_DOUBLY_STRUCK, _STRUCK), (_DELETED, _STRUCK), (_HIDDEN, _STRUCK), (_LEVEL, _ITALIC):
        if is_on(code):
            changes[code] = new
    for code, new in changes.items():
        if code in places:
            word[places[code] : places[code] + 2] = new


def _properties(word: bytearray, group: int) -> Iterator[tuple[bytes, int]]:
    """The code of each of a run's properties, and where it stands. The code says how long its value is."""
    at, end = group + 1, group + 1 + word[group]
    while at + 2 < end:
        yield bytes(word[at : at + 2]), at
        at += 2 + (1, 1, 2, 4, 2, 2, 1 + word[at + 2], 3)[word[at + 1] >> 5]
