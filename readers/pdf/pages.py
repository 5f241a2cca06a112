"""PDF: each page's text, or else the text that is recognised in it."""

import ctypes
import logging
import math
import re
import statistics
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pypdfium2  # type: ignore[import-untyped]
import pypdfium2.raw as pdfium  # type: ignore[import-untyped]

from ...core.errors import InputError, missing_extra
from .. import limits
from ..archives import inner_file
from ..document import Content, by_place, joined, paragraphs
from ..formats import can_recognise
from ..marks import without_private
from .annotations import Annotations
from .glyphs import Glyphs
from .layout import Page, page_texts
from .ocr import LONG_SIDE, recognised
from .words import Unnamed

_ONE_AT_A_TIME = threading.RLock()  # PDFium is not thread-safe, even across documents.
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ue000-\uefff\ufffd\U000f0000-\U000f0fff]")
logging.getLogger("pypdfium2").addHandler(logging.NullHandler())  # It would print its warnings about forms.
_NOT_READ = "(This page is an image, and its text was not read.)"


@dataclass
class _ReadPage:
    page: Page
    notes: list[str]
    is_scan: bool
    has_picture: bool


def read_pdf(data: bytes) -> Content:
    # PDFium mends a file that was cut off, and would pass its first pages off as the whole.
    _, end_mark, tail = data.rpartition(b"%%EOF")
    if not end_mark or b" obj" in tail:
        raise InputError("it is cut off or not a PDF file. Save or download it again.")
    unnamed = Unnamed()
    with _ONE_AT_A_TIME, closing(_open(data)) as document:
        limits.check(len(document), limits.PAGES, "pages")
        if (form := document.get_formtype()) != pdfium.FORMTYPE_NONE:
            document.init_forms()
        readings = [_read(document, index, unnamed) for index in range(len(document))]
        files = [(file.get_name(), bytes(file.get_data())) for file in _attachments(document)]
    texts = [without_private(text) for text in unnamed.named(page_texts([reading.page for reading in readings]))]
    scans = [index for index, reading in enumerate(readings) if reading.is_scan]
    if scans and can_recognise():
        for index, text in zip(scans, recognised(_images(data, scans), len(scans)), strict=True):
            texts[index], readings[index].has_picture = text or texts[index], not text
        scans = []
    elif scans and not files and all(reading.is_scan or not reading.page.lines for reading in readings):
        raise missing_extra("ocr", "it has no text layer, as with a scan, so it")
    for index in scans:
        texts[index] += f"\n{_NOT_READ}"
    pictures = [index for index, reading in enumerate(readings) if reading.has_picture]
    content = by_place((f"p. {n + 1}", paragraphs([text, *readings[n].notes])) for n, text in enumerate(texts)).without(
        _on_pages(scans, f"the scan on {{}} was not read. {missing_extra('ocr', 'That')}"),
        _on_pages(pictures, "the pictures on {} were not read."),
        "its XFA form was not read. Print it to PDF from Acrobat." * (form == pdfium.FORMTYPE_XFA_FULL),
    )
    return joined([content, *(inner_file(file, name, "Attachment") for name, file in files)])


def _on_pages(indexes: list[int], sentence: str) -> str:
    more = f" and {len(indexes) - 10} more" if len(indexes) > 10 else ""
    numbers = ", ".join(str(index + 1) for index in indexes[:10])
    return numbers and sentence.format(f"{'pp.' if len(indexes) > 1 else 'p.'} {numbers}{more}")


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise InputError("it is encrypted. Save a copy with no password.") from error
        raise


def _attachments(document: pypdfium2.PdfDocument) -> Iterator[Any]:
    for file in map(document.get_attachment, range(document.count_attachments())):
        size = ctypes.c_ulong()
        pdfium.FPDFAttachment_GetFile(file, None, 0, size)
        limits.spend(size.value, limits.UNPACKED_BYTES, "bytes uncompressed")
        if size.value and not file.get_name().endswith(".joboptions"):  # a printer's settings
            yield file


def _read(document: pypdfium2.PdfDocument, index: int, unnamed: Unnamed) -> _ReadPage:
    with closing(document[index]) as page, closing(_upright_text(page)) as text_page:
        glyphs, (width, height) = Glyphs(page, text_page), page.get_size()
        annotations = Annotations(page, document.formenv, glyphs)
        strokes = [glyphs.shown(*bounds) for bounds in _bounds(page, pdfium.FPDF_PAGEOBJ_PATH)]
        lines = list(glyphs.lines([box for box in strokes if box.size < 2.5] + annotations.strikes, unnamed))
        pictures = [
            abs(r - x) * abs(t - y) / (width * height) for x, y, r, t in _bounds(page, pdfium.FPDF_PAGEOBJ_IMAGE)
        ]
    notes = annotations.fill(lines)
    text = "".join(line.text for line in lines)
    limits.spend(len(text), limits.CHARACTERS, "characters")
    if len(_NOT_TEXT.findall(text)) > max(len(text) * 0.3, 20):  # Its font does not say which letters it draws.
        return _ReadPage(Page([], width, height), notes, is_scan=True, has_picture=False)
    # A scanner may stamp its name on each page. Letters may also be drawn as outlines.
    is_scan = (len(text) < 100 and sum(pictures) > 0.5) or (not text and (sum(pictures) > 0.04 or len(strokes) > 50))
    # One that fills a page with text on it is a background, or a scan that has its text already.
    has_picture = not is_scan and any(0.04 < share < (0.85 if len(text) > 200 else 9) for share in pictures)
    return _ReadPage(Page(lines, width, height), notes, is_scan, has_picture)


def _bounds(page: pypdfium2.PdfPage, kind: int) -> Iterator[list[float]]:
    """The left, bottom, right and top of each object of a kind. A group counts as a picture if it holds one."""
    sides = [ctypes.c_float() for _ in range(4)]
    for index in range(pdfium.FPDFPage_CountObjects(page.raw)):
        thing = pdfium.FPDFPage_GetObject(page.raw, index)
        found = pdfium.FPDFPageObj_GetType(thing)
        if found == kind or (
            found == pdfium.FPDF_PAGEOBJ_FORM and kind == pdfium.FPDF_PAGEOBJ_IMAGE and _has_image(thing)
        ):
            pdfium.FPDFPageObj_GetBounds(thing, *sides)
            yield [side.value for side in sides]


def _has_image(group: Any) -> bool:
    things = (pdfium.FPDFFormObj_GetObject(group, index) for index in range(pdfium.FPDFFormObj_CountObjects(group)))
    return any(pdfium.FPDFPageObj_GetType(thing) == pdfium.FPDF_PAGEOBJ_IMAGE or _has_image(thing) for thing in things)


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


def _images(data: bytes, indexes: list[int]) -> Iterator[Any]:
    """Recognising is slow, so other threads may read their files meanwhile."""
    with _ONE_AT_A_TIME:
        document = _open(data)
    try:
        for index in indexes:
            with _ONE_AT_A_TIME, closing(document[index]) as page:
                bitmap = page.render(scale=LONG_SIDE / max(page.get_size()), draw_annots=False)
                image = bitmap.to_pil().convert("RGB")
                bitmap.close()
            yield image
    finally:
        with _ONE_AT_A_TIME:
            document.close()
