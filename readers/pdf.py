"""PDF: the lines of each page and where they stand, through PDFium."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
import pypdfium2.raw as pdfium

from ..errors import InputError
from . import limits
from .document import Content, by_place
from .layout import HYPHEN, Line, Page, page_texts

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even across documents.
_LINE = re.compile(rf"[^\s\0{HYPHEN}](?:[^\r\n{HYPHEN}]*[^\s\0{HYPHEN}])?{HYPHEN}?")
_IMAGE_ONLY = "(This page is an image, and its text was not read.)"


def read_pdf(data: bytes) -> Content:
    # PDFium mends a file that was cut off, and would pass its first pages off as the whole.
    _, end_mark, tail = data.rpartition(b"%%EOF")
    if not end_mark or b" obj" in tail:
        raise InputError("it is cut off or not a PDF file. Save or download it again.")
    with _ONE_AT_A_TIME, closing(_open(data)) as document:
        limits.check(len(document), limits.PAGES, "pages")
        pages, scans, characters = [], set(), 0
        for index in range(len(document)):
            with closing(document[index]) as page:
                pages.append(Page(list(_lines(page)), *page.get_size()))
                size = sum(len(line.text) for line in pages[-1].lines)
                if size < 40 and _is_scan(page):  # A scanner may stamp its name on each page.
                    scans.add(index)
            characters += size
            limits.check(characters, limits.CHARACTERS, "characters")
    if not characters or len(scans) == len(pages):
        raise InputError("it has no text layer, as with a scan. Run OCR on it first, with ocrmypdf for example.")
    texts = page_texts(pages)
    return by_place((f"p. {n + 1}", f"{text}\n{_IMAGE_ONLY}" if n in scans else text) for n, text in enumerate(texts))


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise InputError("it is encrypted. Save a copy with no password.") from error
        raise


def _is_scan(page: pypdfium2.PdfPage) -> bool:
    width, height = page.get_size()
    images = (image.get_bounds() for image in page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((right - left) * (top - bottom) for left, bottom, right, top in images) > width * height / 2)


def _lines(page: pypdfium2.PdfPage) -> Iterator[Line]:
    """Only each line's first and last character are measured: a call for every character would be 20 times slower."""
    turns, (x0, y0, x1, y1) = page.get_rotation() // 90, page.get_bbox()
    rect = pdfium.FS_RECTF()
    with closing(page.get_textpage()) as characters:
        handle = characters.raw

        def box(offset: int) -> tuple[float, float, float, float]:
            """Left, top, right and bottom, from the top left corner of the page as it is shown."""
            pdfium.FPDFText_GetLooseCharBox(handle, pdfium.FPDFText_GetCharIndexFromTextIndex(handle, offset), rect)
            left, top, right, bottom = rect.left - x0, y1 - rect.top, rect.right - x0, y1 - rect.bottom
            width, height = x1 - x0, y1 - y0
            for _ in range(turns):
                left, top, right, bottom, width, height = height - bottom, left, height - top, right, height, width
            return left, top, right, bottom

        text = characters.get_text_range(errors="replace")
        offset = end = 0
        for match in _LINE.finditer(text):
            start = offset + _units(text[end : match.start()])
            offset, end = start + _units(match[0]), match.end()
            (left, top, _, bottom), (_, last_top, right, last_bottom) = box(start), box(offset - 1)
            # A bullet or a footnote's mark has a size of its own.
            size = max(min(bottom - top, last_bottom - last_top), 1)
            yield Line(match[0], left, right, min(top, last_top), max(bottom, last_bottom), size)


def _units(text: str) -> int:
    """PDFium counts in UTF-16."""
    return len(text.encode("utf-16-le")) // 2
