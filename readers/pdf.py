"""PDF, through PDFium."""

import threading

import pypdfium2

from .document import Content, by_place

_PDFIUM = threading.Lock()


def pdf(data: bytes) -> Content:
    with _PDFIUM, pypdfium2.PdfDocument(data) as document:
        return by_place((f"p. {n}", page.get_textpage().get_text_range()) for n, page in enumerate(document, 1))
