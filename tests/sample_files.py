"""Small files of each format, built in memory."""

import io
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
