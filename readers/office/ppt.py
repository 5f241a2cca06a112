"""PowerPoint 97 to 2003, by Microsoft's [MS-PPT]. anydoc gives no slide numbers, and reads 10⁶ as 106."""

from collections.abc import Iterator
from itertools import groupby
from struct import unpack_from

from ...core.errors import InputError
from ..document import Content, by_place, heading, paragraphs, unread
from ..marks import PLAIN, Look, Stretch, comment, without_private, written
from ..table import table
from .package import ENCRYPTED

_NOTES_OF, _PAGE, _LIST, _OUTLINE_TEXT, _TEXT, _WIDE, _STYLE, _NARROW = 1009, 1011, 4080, 3998, 3999, 4000, 4001, 4008
_STRING, _PLACEHOLDER, _OBJECT, _TAGS, _COMMENT = 4026, 3011, 3009, 5003, 12000
_GROUP, _SHAPE, _SHAPE_KIND, _POSITION, _MORE_OPTIONS = 0xF003, 0xF004, 0xF00A, 0xF00F, 0xF122
_TITLES, _PICTURE, _FONT, _RUNNING = (0, 6), 75, 4023, (7, 8, 9, 10)
# The size of the field that each mask stands for, in the order of the fields. Tab stops (0) give their own.
_PARAGRAPH = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2, 0x100: 2}
_PARAGRAPH |= {0x400: 2, 0x8000: 2, 0x100000: 0, 0x10000: 2, 0xE0000: 2, 0x200000: 2}
_CHARACTER = {0xFFFF: 2, 0x10000: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2, 0x40000: 4, 0x80000: 2}

Fonts = dict[int, str]
Record = tuple[int, int, memoryview]  # kind, instance and body


def read_ppt(data: bytes, user: bytes) -> Content:
    token, edit = unpack_from("<12x2I", user)
    if token == 0xF3D1C4DF:
        raise InputError(ENCRYPTED)
    view, offsets = memoryview(data), _directory(data, edit)

    def stored(number: int) -> memoryview:
        return next(_records(view[offsets[number] :]))[2]

    deck = stored(unpack_from("<I", data, edit + 24)[0])
    fonts = {n: str(body[:64], "utf-16-le", "replace").split("\0")[0] for kind, n, body in _all(deck) if kind == _FONT}
    lists = {n: body for kind, n, body in _records(deck) if kind == _LIST}
    notes = {}
    for number, _, outline in _pages(lists.get(2, view[:0]), fonts):
        for owner in _find(stored(number), _NOTES_OF):
            notes[unpack_from("<I", owner)[0]] = paragraphs(_blocks(stored(number), outline, fonts))
    slides, pictures = [], 0
    for number, identity, outline in _pages(lists[0], fonts):
        body = stored(number)
        # A title and its bullets are kept in the outline, whether or not a shape points to them.
        blocks = sorted(
            [*_blocks(body, outline, fonts), *filter(None, outline)], key=lambda text: not text.startswith("# ")
        )
        slides.append(paragraphs([*blocks, f"Notes: {notes[identity]}" if notes.get(identity) else ""]))
        pictures += sum(record[:2] == (_SHAPE_KIND, _PICTURE) for record in _all(body))
    return by_place((f"slide {n}", text) for n, text in enumerate(slides, 1)).without(unread(pictures))


def _directory(data: bytes, edit: int) -> dict[int, int]:
    """Where each object lies. Each save adds to the file, and what it replaced must not be read."""
    offsets: dict[int, int] = {}
    while True:
        earlier, at = unpack_from("<2I", data, edit + 16)
        end, at = at + 8 + unpack_from("<I", data, at + 4)[0], at + 8
        while at < end:
            count, first = divmod(unpack_from("<I", data, at)[0], 1 << 20)
            for number, offset in enumerate(unpack_from(f"<{count}I", data, at + 4), first):
                offsets.setdefault(number, offset)
            at += 4 + 4 * count
        if not 0 < earlier < edit:
            return offsets
        edit = earlier


def _records(data: memoryview) -> Iterator[Record]:
    at = 0
    while at + 8 <= len(data):
        head, kind, size = unpack_from("<2HI", data, at)
        yield kind, -1 if head & 15 == 15 and kind != _LIST else head >> 4, data[at + 8 : at + 8 + size]
        at += 8 + size


def _all(data: memoryview) -> Iterator[Record]:
    for record in _records(data):
        yield record
        if record[1] == -1 or record[0] == _TAGS:
            yield from _all(record[2])


def _find(data: memoryview, kind: int) -> list[memoryview]:
    return [body for found, _, body in _all(data) if found == kind]


def _pages(data: memoryview, fonts: Fonts) -> Iterator[tuple[int, int, list[str]]]:
    """Each slide's stored number, its identity and its texts in the outline."""
    pages: list[list[Record]] = []
    for record in _records(data):
        if record[0] == _PAGE:
            pages.append([])
        pages[-1].append(record)
    for first, *rest in pages:
        number, identity = unpack_from("<I8xI", first[2])
        yield number, identity, _texts(rest, fonts)


def _blocks(data: memoryview, outline: list[str], fonts: Fonts) -> Iterator[str]:
    for kind, instance, body in _records(data):
        if kind == _GROUP and _is_table(body):
            shapes = [shape for _, _, shape in _records(body)][1:]
            cells = [(unpack_from("<2i", at), s) for s in shapes for at in _find(s, _POSITION) if _find(s, _TEXT)]
            columns = sorted({left for (left, _), _ in cells})
            rows = groupby(sorted(cells, key=lambda cell: cell[0][1]), key=lambda cell: cell[0][1])
            texts = ({left: " ".join(_texts(list(_all(shape)), fonts)) for (left, _), shape in row} for _, row in rows)
            yield table([row.get(left, "") for left in columns] for row in texts)
        elif kind == _SHAPE:
            for index in (unpack_from("<I", link)[0] for link in _find(body, _OUTLINE_TEXT)):
                yield from outline[index : index + 1]
                outline[index : index + 1] = [""]
            if not any(role[4] in _RUNNING for role in _find(body, _PLACEHOLDER)):
                yield from (text for text in _texts(list(_all(body)), fonts) if text != "*")  # "*" stands for a field.
        elif kind == _COMMENT:
            strings = {n: str(text, "utf-16-le", "replace") for found, n, text in _records(body) if found == _STRING}
            yield comment(strings.get(0), strings.get(1, ""))
        elif instance == -1 or kind == _TAGS:
            yield from _blocks(body, outline, fonts)


def _is_table(group: memoryview) -> bool:
    return any(b"\x9f\x03" in bytes(options) for options in _find(next(_records(group))[2], _MORE_OPTIONS))


def _texts(records: list[Record], fonts: Fonts) -> list[str]:
    found: list[dict[int, memoryview]] = []
    for kind, _, body in records:
        if kind == _TEXT:
            found.append({})
        if found:
            found[-1][kind] = body
    texts = []
    for parts in found:
        units = parts[_WIDE] if _WIDE in parts else str(parts.get(_NARROW, b""), "latin-1").encode("utf-16-le")
        text = without_private(written(_stretches(bytes(units), parts.get(_STYLE), fonts))).replace("\v", "\n")
        texts.append(heading(1, text) if parts[_TEXT][0] in _TITLES else text.strip())
    return texts


def _stretches(units: bytes, style: memoryview | None, fonts: Fonts) -> Iterator[Stretch]:
    """The style lists the paragraphs, and then the runs, of which only the font and a raised position matter."""
    at = done = 0
    for fields, head in ((_PARAGRAPH, "<I2xI"), (_CHARACTER, "<2I")) if style else ():
        done = 0
        while style and done < len(units) + 2 and at + 8 <= len(style):
            count, mask = unpack_from(head, style, at)
            at += 10 if fields is _PARAGRAPH else 8
            font = fonts.get(int.from_bytes(style[at + 2 * bool(mask & 0xFFFF) :][:2], "little"), "")
            for bits, size in fields.items():
                at += (size or 2 + 4 * unpack_from("<H", style, at)[0]) if mask & bits else 0
            if fields is _CHARACTER:
                position = unpack_from("<h", style, at - 2)[0] if mask & 0x80000 and at <= len(style) else 0
                text = str(units[done : done + count * 2], "utf-16-le", "replace")
                yield Look("", "^" if position > 0 else "_" if position else "", font if mask & 0x10000 else ""), text
            done += count * 2
    yield PLAIN, str(units[done:], "utf-16-le", "replace")
