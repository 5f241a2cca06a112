"""PDF: the lines of each page and where they stand, through PDFium."""

import ctypes
import math
import re
import statistics
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

import pypdfium2  # type: ignore[import-untyped]
import pypdfium2.raw as pdfium  # type: ignore[import-untyped]

from ..core.errors import InputError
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


def _upright_text(page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
    """PDFium scrambles the lines of text that lies on its side, such as a wide table, so the page is turned first."""
    text_page = page.get_textpage()
    count = text_page.count_chars()
    angles = [pdfium.FPDFText_GetCharAngle(text_page.raw, index) for index in range(0, count, count // 15 + 1)]
    rotation = statistics.mode([-round(math.degrees(angle) / 90) % 4 * 90 for angle in angles] or [0])
    if rotation == page.get_rotation():
        return text_page
    text_page.close()
    page.set_rotation(rotation)
    return page.get_textpage()


def _lines(page: pypdfium2.PdfPage) -> Iterator[Line]:
    with closing(_upright_text(page)) as text_page:
        glyphs = _Glyphs(page, text_page.raw)
        text = text_page.get_text_range(errors="replace")
        offset = end = 0
        for match in _LINE.finditer(text):
            start = offset + _units(text[end : match.start()])
            offset, end = start + _units(match[0]), match.end()
            yield from glyphs.lines(match[0], start)


class _Glyphs:
    """Where a page's characters stand. Each look-up is slow, so most lines get only a few."""

    def __init__(self, page: pypdfium2.PdfPage, handle: object) -> None:
        self._turns, self._bounds, self._handle = page.get_rotation() // 90, page.get_bbox(), handle
        self._rect = pdfium.FS_RECTF()

    def lines(self, text: str, start: int) -> Iterator[Line]:
        line = self._line(text, start)
        first, bottom = 0, self._box(start)[3]
        drop = abs(self._box(start + _units(text) - 1)[3] - bottom)
        if drop < line.size * 0.8 or not self._is_level(text, start):
            yield line
            return
        # On a sparse page PDFium takes a column of single digits for vertical writing: 40 over 7 would read as 407.
        for index, character in enumerate(text):
            if not character.isspace() and abs((below := self._box(start + index)[3]) - bottom) > line.size * 0.8:
                yield self._line(text[first:index].rstrip(), start + first)
                first, bottom = index, below
        yield self._line(text[first:], start + first)

    def _line(self, text: str, start: int) -> Line:
        length = _units(text)
        boxes = self._box(start), self._box(start + length // 2), self._box(start + length - 1)
        # A bullet, an initial or a footnote's mark has a size of its own, and a space may have none.
        _, top, _, bottom = sorted(boxes, key=lambda box: box[3] - box[1])[1]
        return Line(text, boxes[0][0], boxes[2][2], top, bottom, self._has_cells(start, length, bottom - top))

    def _has_cells(self, start: int, length: int, size: float) -> bool:
        """Whether a wide gap parts the line, other than after a list's marker."""
        first = pdfium.FPDFText_GetCharIndexFromTextIndex(self._handle, start)
        runs = []
        left, top, right, bottom = (ctypes.c_double() for _ in range(4))
        for index in range(pdfium.FPDFText_CountRects(self._handle, first, length)):
            pdfium.FPDFText_GetRect(self._handle, index, left, top, right, bottom)
            runs.append(sorted((bottom.value, top.value) if self._turns % 2 else (left.value, right.value)))
        runs.sort()
        return any(b[0] - a[1] > size * 0.9 and a[1] - runs[0][0] > size * 2 for a, b in pairwise(runs))

    def _is_level(self, text: str, start: int) -> bool:
        """Neither turned nor in a script that really is written downwards."""
        index = pdfium.FPDFText_GetCharIndexFromTextIndex(self._handle, start)
        return not self._turns and max(text) < "\u3000" and not pdfium.FPDFText_GetCharAngle(self._handle, index)

    def _box(self, offset: int) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, from the top left corner of the page as it is shown."""
        (x0, y0, x1, y1), rect = self._bounds, self._rect
        index = pdfium.FPDFText_GetCharIndexFromTextIndex(self._handle, offset)
        pdfium.FPDFText_GetLooseCharBox(self._handle, index, rect)
        left, top, right, bottom = rect.left - x0, y1 - rect.top, rect.right - x0, y1 - rect.bottom
        width, height = x1 - x0, y1 - y0
        for _ in range(self._turns):
            left, top, right, bottom, width, height = height - bottom, left, height - top, right, height, width
        return left, top, right, bottom


def _units(text: str) -> int:
    """PDFium counts in UTF-16."""
    return len(text.encode("utf-16-le")) // 2
