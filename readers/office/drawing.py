"""What Word, Excel and PowerPoint draw alike: text in shapes, tables, charts, diagrams and pictures."""

from collections.abc import Iterable, Iterator

from ..document import Content, heading, paragraphs, unread
from ..marks import PLAIN, Look, Stretch, in_font, without_private, written
from ..table import table
from .cells import number_format
from .equations import MATH, equation
from .package import FALLBACK, Element, Package, R, local, text_in

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_RUNNING = {"ftr", "hdr", "dt", "sldNum"}
_ICON = 914_400  # an inch. A picture that is no higher or no wider is a logo, a signature or a rule.


class Drawings:
    """Reads the drawings of a package, and counts what it cannot."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._pictures = self.objects = 0

    def report(self, content: Content) -> Content:
        return content.without(unread(self._pictures), unread(self.objects, "embedded object"))

    def blocks(self, parent: Iterable[Element], part: str) -> Iterator[str]:
        for element in parent:
            tag = local(element)
            if tag == "sp":
                placeholder = element.find("*/*/{*}ph")
                role = None if placeholder is None else placeholder.get("type")
                if role not in _RUNNING:
                    yield heading(1, shape_text(element)) if role in ("title", "ctrTitle") else shape_text(element)
            elif element.tag == A + "tbl":
                yield _table(element)
            elif tag in ("chart", "relIds"):
                target = self._package.linked(part, element.get(R + "id") or element.get(R + "dm"))
                read = _chart if tag == "chart" else shape_text
                text = read(self._package.xml(target)) if target else ""
                self.objects += not text
                yield text
            elif tag == "pic":
                size = element.find(f".//{A}xfrm/{A}ext")
                self._pictures += size is None or min(int(size.get("cx", 0)), int(size.get("cy", 0))) > _ICON
            elif tag in ("oleObj", "OLEObject"):
                self.objects += 1
            elif tag == "imagedata":  # a picture from before 2007, unless it only shows an object
                self._pictures += next(element.iterancestors("{*}object"), None) is None
            elif element.tag != FALLBACK and tag != "txbxContent":
                yield from self.blocks(element, part)


def shape_text(element: Element) -> str:
    lines = (without_private(written(map(_stretch, paragraph))) for paragraph in element.iter(A + "p"))
    return "\n".join(line for line in map(str.strip, lines) if line)


def _stretch(element: Element) -> Stretch:
    if element.tag == A + "br":
        return PLAIN, "\n"
    if (text := element.findtext(A + "t")) is None:
        return PLAIN, "".join(map(equation, element.iter(MATH + "oMath")))
    if (style := element.find(A + "rPr")) is None:
        return PLAIN, text
    for font in style.iterchildren(A + "latin", A + "sym"):
        if (name := font.get("typeface")) and (local(font) == "latin" or min(text or " ") > "\uf000"):
            text = in_font(name, text)
    level = {"0": "", "-": "_"}.get(style.get("baseline", "0")[:1], "^")
    return Look("" if style.get("strike", "noStrike") == "noStrike" else "struck", level), text


def _table(element: Element) -> str:
    rows: list[list[str]] = []
    for row in element.iter(A + "tr"):
        cells = enumerate(row.iter(A + "tc"))
        rows.append([rows[-1][n] if rows and c.get("vMerge") in ("1", "true") else shape_text(c) for n, c in cells])
    return table(rows)


def _chart(chart: Element) -> str:
    """A chart's title, and its figures with a row for each point."""
    # Series that have the same categories share a table.
    tables: dict[tuple[tuple[str, str], ...], list[tuple[str, dict[str, str]]]] = {}
    for series in chart.iter(_C + "ser"):
        if values := _points(series, "val", "yVal"):
            categories = {index: str(int(index) + 1) for index in values} | _points(series, "cat", "xVal")
            name = text_in(series.find(f"{_C}tx//{_C}v")) or "Value"
            tables.setdefault(tuple(categories.items()), []).append((name, values))
    title = " ".join(filter(None, map(shape_text, chart.iter(_C + "title"))))
    blocks = [title and f"Chart: {title}"]
    for labels, columns in tables.items():
        rows = [[label, *(values.get(index, "") for _, values in columns)] for index, label in labels]
        blocks.append(table([["Category", *(name for name, _ in columns)], *rows]))
    return paragraphs(blocks).replace("\n\n", "\n", bool(title))


def _points(series: Element, *tags: str) -> dict[str, str]:
    points: dict[str, str] = {}
    for axis in series.iterchildren(*(_C + tag for tag in tags)):
        style = axis.findtext(f".//{_C}formatCode")
        show = number_format(style) if style else str
        for level in axis.findall(f".//{_C}lvl") or [axis]:
            own = {point.get("idx", "0"): show(point.findtext(_C + "v") or "") for point in level.iter(_C + "pt")}
            group = ""
            for index in points:  # An outer category, such as a year, is stored only with its first point.
                group = own.get(index, group)
                points[index] = f"{group} {points[index]}"
            points = own | points
    return points
