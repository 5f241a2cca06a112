"""PowerPoint: each slide's title, text, tables, charts, diagrams and notes."""

from collections.abc import Iterator

import pptx
from pptx.slide import Slide

from .document import Content, by_place, heading, paragraphs
from .office import Element, checked, parse
from .table import table

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_DIAGRAM = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_RUNNING = {"ftr", "hdr", "dt", "sldNum"}


def read_pptx(data: bytes) -> Content:
    slides = pptx.Presentation(checked(data)).slides
    return by_place((f"slide {number}", _slide(slide)) for number, slide in enumerate(slides, 1))


def _slide(slide: Slide) -> str:
    blocks = sorted(_blocks(slide.element, slide), key=lambda block: not block.startswith("# "))
    if slide.has_notes_slide and (notes := paragraphs(_blocks(slide.notes_slide.element, slide))):
        blocks.append(f"Notes: {notes}")
    return paragraphs(blocks)


def _blocks(parent: Element, slide: Slide) -> Iterator[str]:
    for element in parent:
        if element.tag == _P + "sp":
            placeholder = element.find(f"{_P}nvSpPr/{_P}nvPr/{_P}ph")
            role = None if placeholder is None else placeholder.get("type")
            if role not in _RUNNING:
                yield heading(1, _text(element)) if role in ("title", "ctrTitle") else _text(element)
        elif element.tag == _A + "tbl":
            yield _table(element)
        elif element.tag == _C + "chart":
            yield _chart(parse(slide.part.related_part(element.get(_R + "id", "")).blob))
        elif element.tag == _DIAGRAM:
            yield _text(parse(slide.part.related_part(element.get(_R + "dm", "")).blob))
        elif element.tag != _FALLBACK:
            yield from _blocks(element, slide)


def _text(element: Element) -> str:
    lines = ("".join(map(_run, paragraph.iter(_A + "t", _A + "br"))) for paragraph in element.iter(_A + "p"))
    return "\n".join(line for line in map(str.strip, lines) if line)


def _run(element: Element) -> str:
    if element.tag == _A + "br":
        return "\n"
    text, style = element.text or "", element.getprevious()
    raised = text[:1].isdigit() and style is not None and style.get("baseline", "0")[:1] not in "0-"
    return "^" * raised + text  # 10^6 must not read as 106.


def _table(element: Element) -> str:
    rows: list[list[str]] = []
    for row in element.iter(_A + "tr"):
        cells = enumerate(row.iter(_A + "tc"))
        rows.append([rows[-1][n] if rows and cell.get("vMerge") in ("1", "true") else _text(cell) for n, cell in cells])
    return table(rows)


def _chart(chart: Element) -> str:
    """A chart's title, and its figures with a row for each point."""
    blocks = [" ".join(_text(title) for title in chart.iter(_C + "title"))]
    # Series that have the same categories share a table.
    tables: dict[tuple[tuple[str, str], ...], list[tuple[str, dict[str, str]]]] = {}
    for series in chart.iter(_C + "ser"):
        values = _points(series, "val", "yVal")
        categories = {index: str(int(index) + 1) for index in values} | _points(series, "cat", "xVal")
        name = series.findtext(f"{_C}tx//{_C}v") or "Value"
        tables.setdefault(tuple(categories.items()), []).append((name, values))
    for labels, columns in tables.items():
        rows = [[label, *(values.get(index, "") for _, values in columns)] for index, label in labels]
        blocks.append(table([["Category", *(name for name, _ in columns)], *rows]))
    return paragraphs(blocks)


def _points(series: Element, *tags: str) -> dict[str, str]:
    points: dict[str, str] = {}
    for axis in series.iterchildren(*(_C + tag for tag in tags)):
        style = axis.findtext(f".//{_C}formatCode") or ""
        for point in axis.iter(_C + "pt"):
            index, value = point.get("idx", "0"), _shown(point.findtext(_C + "v") or "", style)
            points[index] = f"{value} {points.get(index, '')}"  # Categories may have several levels.
    return points


def _shown(value: str, style: str) -> str:
    if style in ("", "General") or not value.lstrip("-").replace(".", "", 1).isdigit():
        return value
    from .xlsx import shown_number  # Only a chart with dates or percentages pays for openpyxl.

    return shown_number(float(value), style)
