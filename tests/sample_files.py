"""Small files of each format, built in memory."""

import io
import struct
import zipfile

import docx
import openpyxl
from reportlab.pdfgen.canvas import Canvas

WORD_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def pdf(*pages, **options):
    """Each page is a list of (x, y from the bottom, text) or (x, y, text, font size)."""
    canvas = Canvas(io.BytesIO(), pagesize=(612, 792), **options)
    for page in pages:
        for x, y, text, *size in page:
            canvas.setFont("Helvetica", size[0] if size else 10)
            canvas.drawString(x, y, text)
        canvas.showPage()
    return canvas.getpdfdata()


def column(lines, x=72, y=680, step=12):
    return [(x, y - step * n, line) for n, line in enumerate(lines)]


def word(*blocks):
    """A document from pieces of WordprocessingML."""
    document = docx.Document()
    document.element.body[:0] = list(docx.oxml.parse_xml(f"<w:body {WORD_NAMESPACES}>{''.join(blocks)}</w:body>"))
    return document


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.title = "Q1"
    for row in rows:
        book.active.append(row)
    return book


def edited(archive, part, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(file, "w") as target:
        assert old in source.read(part)
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new) if name == part else source.read(name))
    return file.getvalue()


def archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name, data in members.items():
            target.writestr(name, data)
    return file.getvalue()


def epub(*chapters, styles=""):
    """The chapters are stored in the reverse of their reading order."""
    numbers = range(len(chapters))
    items = "".join(f'<item id="c{n}" href="c{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b/i.opf"/></rootfiles></container>',
            "b/i.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
            "b/style.css": styles,
            **{f"b/c{n}.xhtml": f"<html><head><title/></head><body>{chapters[n]}</body></html>" for n in numbers[::-1]},
        }
    )


def compound(tree):
    """Microsoft's old container, from nested dictionaries of names and bytes."""
    last, entries, small, large = 0xFFFFFFFE, [], (bytearray(), [], 64), (bytearray(), [], 512)

    def store(data, area):
        sectors, chain, size = area
        first, count = len(chain), -(-len(data) // size)
        sectors += data.ljust(count * size, b"\0")
        chain += [*range(first + 1, first + count), last][:count]
        return first if count else last

    def add(name, value, sibling=-1):
        entries.append(entry := {"name": name, "kind": 1, "sibling": sibling, "child": -1, "start": 0, "size": 0})
        number = len(entries) - 1
        if isinstance(value, dict):
            for key in sorted(value, key=lambda key: (len(key), key.upper()), reverse=True):
                entry["child"] = add(key, value[key], entry["child"])
        else:
            entry.update(kind=2, start=store(value, small if len(value) < 4096 else large), size=len(value))
        return number

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers) + b"\xff" * (-4 * len(numbers) % 512)

    def record(name, kind, sibling, child, start, size):
        fields = name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, sibling, child, start, size
        return struct.pack("<64sH2B3i36xIQ", *fields)

    add("Root Entry", tree)
    entries[0].update(kind=5, start=store(bytes(small[0]), large), size=len(small[0]))
    index, directory = store(table(small[1]), large), store(b"".join(record(**entry) for entry in entries), large)
    own = range(len(large[1]), len(large[1]) + len(large[1]) // 127 + 1)
    fields = 62, 3, 0xFFFE, 9, 6, len(own), directory, 4096, index, len(table(small[1])) // 512, last
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x2I4x4I4x", *fields) + table(own)[:436]
    return header + large[0] + table(large[1] + [0xFFFFFFFD] * len(own))


def outlook(properties, attachments=(), sent=0, is_inner=False):
    """An Outlook message. A property is text or bytes, by its number. An attached message is a dictionary."""

    def streams(given):
        kinds = {str: "001F", bytes: "0102", dict: "000D"}
        return {
            f"__substg1.0_{tag}{kinds[type(value)]}": value.encode("utf-16-le") if isinstance(value, str) else value
            for tag, value in given.items()
        }

    tree = streams(properties) | {f"__attach_version1.0_#{n:08X}": streams(one) for n, one in enumerate(attachments)}
    tree["__properties_version1.0"] = bytes(24 if is_inner else 32) + struct.pack("<2HIQ", 0x40, 0x39, 6, sent)
    return tree if is_inner else compound(tree)
