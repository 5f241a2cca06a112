"""Web pages: the main content, without scripts and menus."""

import re

from lxml import etree

from ..core.errors import InputError
from . import limits
from .document import Content, by_heading, heading, one_line, paragraphs
from .table import table
from .text import decode

Element = etree._Element

_UNSEEN = {"title", "script", "style", "template", "svg", "nav", "select", "iframe", "annotation", "rt"}
_MENU_ROLES = {"navigation", "menu", "menubar", "search", "contentinfo"}
_MENU_NAME = re.compile(r"nav|menu|sidebar|breadcrumb|footer|header|skip|share|\btoc\b|table-of-contents", re.I)
_NOT_SHOWN = re.compile(r"display\s*:\s*none", re.I)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "figcaption"}
_BLOCKS |= {"ul", "ol", "dl", "dt", "dd", "details", "summary", "address", "form", "fieldset", "center", "hr", "button"}
_BLOCKS |= {"table", "caption", "tr", "td", "th"}


def read_html(data: bytes) -> Content:
    # Browsers show what follows these end tags; libxml2 drops some of it.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", decode(data))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(source.encode(), parser)
    if parser.error_log.filter_from_fatals():  # It stops at its depth limit and returns what it has.
        raise RecursionError
    if root is None:
        return "", ()
    title = heading(1, root.findtext("head/title") or "")
    mains = [main for main in root.xpath("//main | //*[@role='main']") if main.get("hidden") is None]
    text = (_text(mains[0]) if len(mains) == 1 else "") or _text(root)
    if not text and root.find(".//script") is not None:
        raise InputError("it holds no text until its scripts run. Print it to PDF from a browser.")
    has_title = text.startswith("# ") or "\n# " in text
    return by_heading(text if has_title or not text else paragraphs([title, text]))


def _text(element: Element) -> str:
    return paragraphs(_blocks(element))


def _blocks(element: Element) -> list[str]:
    page = _Page()
    page.add_children(element)
    page.end_paragraph()
    return page.blocks


class _Page:
    """Collects finished blocks, and the pieces of the paragraph in progress."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._pieces: list[str] = []
        self._marker = ""

    def end_paragraph(self) -> None:
        if self._pieces:
            if text := "\n".join(map(one_line, "".join(self._pieces).split("\n"))).strip():
                self.blocks.append(self._marker + text)
                self._marker = ""
            self._pieces.clear()

    def add_children(self, parent: Element) -> None:
        if parent.text:
            self._pieces.append(parent.text.replace("\n", " "))
        number = _number(parent, "start") - 1
        for child in parent:
            if child.tag == "li":
                number = _number(child, "value", default=number + 1)
            if not _is_clutter(child):
                self._add(child, f"{number}. " if parent.tag == "ol" else "- ")
            if child.tail:
                self._pieces.append(child.tail.replace("\n", " "))

    def _add(self, element: Element, marker: str) -> None:
        tag = element.tag
        if tag == "br":
            self._pieces.append("\n")
        elif tag in _HEADINGS:
            self._add_blocks(heading(_HEADINGS[tag], _text(element).strip("#¶\u200b ")))
        elif tag == "pre":
            for line_break in element.iter("br"):
                line_break.tail = "\n" + (line_break.tail or "")
            code = "".join(map(str, element.itertext())).strip("\n")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
            self._add_blocks(f"{fence}\n{code}\n{fence}" if code.strip() else "")
        elif tag == "table" and (tables := _tables(element)):
            self._add_blocks(*tables)
        elif tag in _BLOCKS or tag == "li":
            self.end_paragraph()
            self._marker = marker if tag == "li" else self._marker
            self.add_children(element)
            self.end_paragraph()
            self._marker = "" if tag == "li" else self._marker
        else:
            if tag == "sup" and (element.text or " ").lstrip("-−")[:1].isdigit():
                self._pieces.append("^")  # 10^6 must not read as 106.
            self.add_children(element)

    def _add_blocks(self, *texts: str) -> None:
        self.end_paragraph()
        self.blocks += texts


def _is_clutter(element: Element) -> bool:
    tag = element.tag
    if tag in _UNSEEN or element.get("role") in _MENU_ROLES or _NOT_SHOWN.search(element.get("style", "")):
        return True
    if tag == "noscript":
        return len("".join(map(str, element.itertext()))) < 300  # "Please enable JavaScript", not a forum's posts
    if tag == "footer" and next(element.iterancestors("article", "main", "section", "blockquote"), None) is None:
        return True
    # A name alone proves little: a restaurant's menu is content. A site's menu is mostly links.
    if tag in ("div", "ul", "header", "footer", "aside", "section") and (
        tag == "aside" or _MENU_NAME.search(f"{tag} {element.get('class')} {element.get('id')}")
    ):
        linked = sum(_size(link) for link in element.iter("a") if link.get("href"))
        return linked > 0.6 * _size(element) and element.find(".//h1") is None and element.find(".//table") is None
    return False


def _is_table(block: str) -> bool:
    return block.endswith(" |") and block.rpartition("\n")[2].startswith("| ")


def _size(element: Element) -> int:
    return sum(len(text.strip()) for text in element.itertext())


def _number(element: Element, attribute: str, default: int = 1) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def _tables(element: Element) -> list[str]:
    """The table, then the tables inside its cells. Nothing when it only lays the page out."""
    rows = element.xpath("thead/tr") + element.xpath("tr | tbody/tr | form/tr") + element.xpath("tfoot/tr")
    cells = [[cell for cell in row.iterchildren("td", "th") if not _is_clutter(cell)] for row in rows]
    has_header = any(cell.tag == "th" for row in cells for cell in row)
    holds_sections = next(element.iterdescendants("table", "h1", "h2", "pre"), None) is not None
    is_layout = element.get("role") == "presentation" or (holds_sections and not has_header)
    # Sloppy markup puts text outside the cells, which a grid would lose.
    stray = element.xpath("(. | thead | tbody | tfoot | tr | */tr)/text()[normalize-space()]") if rows else True
    if is_layout or stray or sum(map(len, cells)) < 2:
        return []
    nested: list[str] = []
    grid: list[list[str]] = []
    hanging: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell spans, and its text
    total = 0
    for index, (tr, row) in enumerate(zip(rows, cells, strict=True)):
        hanging = {column: span for column, span in hanging.items() if span[0] >= index}
        line = {column: text for column, (_, text) in hanging.items()}
        column = 0
        for cell in [] if _is_clutter(tr) else row:
            while column in line:
                column += 1
            blocks = _blocks(cell)
            nested += (block for block in blocks if _is_table(block))
            text = " ".join(block for block in blocks if not _is_table(block))
            last = index + _number(cell, "rowspan") - 1
            for offset in range(min(_number(cell, "colspan") or 1, 100)):
                line[column + offset] = "" if offset else text
                if last > index:
                    hanging[column + offset] = last, line[column + offset]
        grid.append([line.get(column, "") for column in range(max(line, default=-1) + 1)])
        total += len(grid[-1])
        limits.check(total, limits.TABLE_CELLS, "cells in a table")
    captions = [one_line(_text(caption)) for caption in element.iterchildren("caption")]
    return ["\n".join([*captions, table(grid)]), *nested]
