"""XML as its text: a line for each record or paragraph, with the names of its fields."""

from collections.abc import Iterator

from lxml import etree

from .document import Content, one_line, tidy
from .marks import PLAIN, Look, Stretch, written
from .office.package import Element, local, parse
from .text import read_text

_LOOKS = {"sup": Look(level="^"), "superscript": Look(level="^"), "sub": Look(level="_"), "ins": Look("inserted")}
_LOOKS |= {"del": Look("deleted"), "strike": Look("struck")}
_RECORD = 1200


def read_xml(data: bytes) -> Content:
    try:
        root = parse(data.lstrip())
    except etree.XMLSyntaxError:
        return read_text(data)  # A fragment or a template says the most as it is.
    return Content(tidy("\n".join(_lines(root))))


def _lines(element: Element) -> list[str]:
    name = local(element)
    if element.attrib:
        name += " (" + ", ".join(f"{key.rpartition('}')[2]}: {one_line(value)}" for key, value in element.items()) + ")"
    if not len(element):
        return [f"{name}: {text}" if (text := one_line(element.text or "")) else name]
    if (element.text or "").strip() or any((child.tail or "").strip() for child in element):
        return [f"{name}: {one_line(written(_inline(element, PLAIN)))}"]
    children = [_lines(child) for child in element]
    lines = [line for child in children for line in child]
    if len(children) <= 40 and not any(map(len, element)) and sum(map(len, lines)) < _RECORD:
        return [f"{name}: {{{'; '.join(lines)}}}"]
    return [f"{name}:", *lines]


def _inline(element: Element, look: Look) -> Iterator[Stretch]:
    """Two figures that only a tag parts must not join."""
    yield look, element.text or ""
    for child in element:
        own = _LOOKS.get(local(child))
        gap = "" if own or local(child) in ("b", "i", "em", "strong", "bold", "italic", "span") else " "
        yield look, gap
        yield from _inline(child, own or look)
        yield look, gap + (child.tail or "")
