"""What is laid over a PDF's page and is not in its text: filled-in fields, comments and strikes."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2.raw as pdfium  # type: ignore[import-untyped]

from ..document import one_line
from ..marks import comment
from .columns import Cell
from .glyphs import Box, Glyphs
from .layout import Line

_NO_COMMENT = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)


class Annotations:
    def __init__(self, page: Any, form: Any, glyphs: Glyphs) -> None:
        self.strikes: list[Box] = []
        self._fields: list[tuple[Box, str, str]] = []
        self._comments: list[str] = []
        for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
            annotation = pdfium.FPDFPage_GetAnnot(page, index)
            try:
                self._add(annotation, form, glyphs)
            finally:
                pdfium.FPDFPage_CloseAnnot(annotation)

    def fill(self, lines: list[Line]) -> list[str]:
        """Put each field into the line that it stands on, beside its label. Gives what has no line."""
        rest = []
        by_height = {y: line for line in reversed(lines) for y in _heights(line)} if self._fields else {}
        for box, name, value in self._fields:
            middle = round((box.top + box.bottom) / 2)
            if line := next(filter(None, (by_height.get(middle + step) for step in (0, 2, -2, 4, -4))), None):
                line.add([Cell(box.left, box.right, value if value in "☐☑" else f"{{field {name}: {value}}}")])
            else:
                rest.append(f"{{field {name}: {value}}}")
        return rest + self._comments

    def _add(self, annotation: Any, form: Any, glyphs: Glyphs) -> None:
        kind, rect = pdfium.FPDFAnnot_GetSubtype(annotation), pdfium.FS_RECTF()
        if kind in _NO_COMMENT:
            return
        pdfium.FPDFAnnot_GetRect(annotation, rect)
        box = glyphs.shown(rect.left, rect.bottom, rect.right, rect.top)
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            name = _string(pdfium.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
            name = name or _string(pdfium.FPDFAnnot_GetFormFieldName, form, annotation).rpartition(".")[2]
            if pdfium.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
                value = "☑" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "☐"
            else:
                value = _string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)
                value = value or _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"V")
            if value:
                self._fields.append((box, name, value))
            return
        if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
            self.strikes += [glyphs.shown(*quad) for quad in _quads(annotation)] or [box]
        if text := _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"):
            self._comments.append(comment(_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"T"), text))


def _heights(line: Line) -> range:
    return range(round(line.top), round(line.top + min(line.size, 50)) + 1)


def _quads(annotation: Any) -> Iterator[tuple[float, float, float, float]]:
    quad = pdfium.FS_QUADPOINTSF()
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield min(xs), min(ys), max(xs), max(ys)


def _string(function: Callable[..., int], *arguments: object) -> str:
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return one_line(buffer.raw[:-2].decode("utf-16-le", "replace"))
