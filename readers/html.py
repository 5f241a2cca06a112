"""Web pages: the main content, without scripts and menus."""

import re
from functools import lru_cache
from itertools import islice

from lxml import etree

from ..core.errors import InputError
from . import limits
from .document import Content, by_heading, heading, one_line, paragraphs, unread
from .marks import PLAIN, Look, Stretch, in_font, without_private, written
from .office.numbering import spell
from .table import table
from .text import decode_declared

Element = etree._Element

_UNSEEN = {"title", "script", "style", "template", "svg", "nav", "iframe", "annotation", "rt"}
_MENU_ROLES = {"navigation", "menu", "menubar", "search", "contentinfo"}
_MENU_NAME = re.compile(r"nav|menu|sidebar|breadcrumb|footer|header|skip|share|\btoc\b|table-of-contents", re.I)
_NOT_SHOWN = re.compile(r"display\s*:\s*none", re.I)
_CHARSET = re.compile(rb"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""")
_STRUCK = re.compile(r"(?i)text-decoration[\w-]*\s*:[^;]{0,40}line-through")
_RAISED = re.compile(r"(?i)vertical-align\s*:\s*super")
_LOWERED = re.compile(r"(?i)vertical-align\s*:\s*sub")
# These also lay a page out, so they raise only a few characters that follow a word.
_LIFTED = re.compile(
    r"(?i)vertical-align\s*:\s*(?:text-)?top|(?<![\w-])(?:top\s*:\s*-|(?:bottom|vertical-align)\s*:\s*[0.]*+[1-9])"
)
_FONT = re.compile(r"""(?i)font-family\s*:[\s"']*(symbol|w[a-z]+dings(?: \d)?)""")
_COUNTED = re.compile(r"list-style(?:-type)?\s*:[^;]{0,20}?\b(?:(lower|upper)-(alpha|latin|roman)|decimal)")
_SELECTOR = re.compile(r"[\w\s.#>-]+")
_SELECTED = re.compile(r"[.#]?[\w-]+")
_CHANGES = {"del": "deleted", "ins": "inserted", "s": "struck", "strike": "struck"}
_LEVELS = {"sup": "^", "sub": "_"}
_MATH = {"mfrac": "({})/({})", "msqrt": "√({})", "mroot": "root({1}, {0})", "msup": "{}^({})", "msub": "{}_({})"}
_MATH["msubsup"] = "{}_({})^({})"
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "figcaption"}
_BLOCKS |= {"ul", "ol", "dl", "dt", "dd", "details", "summary", "address", "form", "fieldset", "center", "hr", "button"}
_BLOCKS |= {"textarea", "table", "caption", "tr", "td", "th"}


def read_html(data: bytes) -> Content:
    content, pictures = web_page(data)
    if not content.text and re.search(rb"(?i)<script", data):
        raise InputError("it holds no text until its scripts run. Print it to PDF from a browser.")
    return content.without(unread(pictures))


def web_page(
    data: bytes, styles: str = "", charset: str | None = None, is_message: bool = False
) -> tuple[Content, int]:
    """A page's content, and how many pictures it shows. All of a message is content, its footer too."""
    declared = _CHARSET.search(data[:4096])
    source = decode_declared(data, charset or (declared[1].decode() if declared else None))
    limits.check(source.count("<"), limits.XML_TAGS, "tags")
    # Browsers show what follows these end tags; libxml2 drops some of it. XHTML may close any tag in itself.
    source = re.sub(r"(?i)</(?:body|html)\s*>|<(?:title|script|style)\b[^<>]*/>", "", source)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(source.encode(), parser)
    if parser.error_log.filter_from_fatals():  # It stops at its depth limit and returns what it has.
        raise RecursionError
    if root is None:
        return Content(""), 0
    _restyle(root, styles + "".join(style.text or "" for style in root.iter("style")), is_message)
    title = "" if styles or is_message else heading(1, root.findtext("head/title") or "")
    mains = [main for main in root.xpath("//main | //*[@role='main']") if main.get("hidden") is None]
    if len(mains) == 1 and not is_message and (text := _text(mains[0])):
        root = mains[0]
    else:
        text = _text(root)
    has_title = text.startswith("# ") or "\n# " in text
    pictures = sum(min(_number(i, "width", 999), _number(i, "height", 999)) > 96 for i in root.iter("img"))
    return by_heading(without_private(text if has_title or not text else paragraphs([title, text]))), pictures


def _restyle(root: Element, styles: str, is_message: bool) -> None:
    """Give each element a `look`, from its own style or from the rules that name it by tags, classes and ids."""
    rules = {".line-through": [([{".line-through"}], "text-decoration:line-through")]}  # Tailwind's, in another file
    for rule in styles.split("}"):
        selectors, _, style = rule.rpartition("{")
        if _matters(style):
            for selector in filter(_SELECTOR.fullmatch, re.split(r"[{;]|\*/|<!--", selectors)[-1].split(",")):
                if steps := [set(names) for step in selector.split() if (names := _SELECTED.findall(step))]:
                    rules.setdefault(min(steps[-1]), []).append((steps, style))
    own_only = "//*[@style or @face or contains(@class, 'line-through')]"
    for element in root.iter("*") if len(rules) > 1 else root.xpath(own_only):
        named = (rule for name in _names(element) for rule in rules.get(name, ())[:20])
        own = element.get("style", "") + (f";font-family:{face}" if (face := element.get("face")) else "")
        if not _matters(style := ";".join([own, *(style for steps, style in named if _is_selected(element, steps))])):
            continue
        if element.text and (font := _FONT.search(style)):
            element.text = in_font(font[1], element.text)
        if element.tag == "ol" and (counted := _COUNTED.search(style)):
            first = {"roman": "i", None: "1"}.get(counted[2], "a")
            element.set("type", first.upper() if counted[1] == "upper" else first)
        if _STRUCK.search(style):
            element.set("data-look", "s")
        elif element.tag in ("span", "font", "a", "small", "i", "b", "em"):
            if _RAISED.search(style) or (_LIFTED.search(style) and _is_mark(element)):
                element.set("data-look", "sup")
            elif _LOWERED.search(style):
                element.set("data-look", "sub")
    for element in root.iter("footer") if is_message else ():
        element.tag = "div"


@lru_cache(maxsize=256)  # A page repeats a few styles many times.
def _matters(style: str) -> bool:
    return any(pattern.search(style) for pattern in (_STRUCK, _RAISED, _LOWERED, _LIFTED, _FONT, _COUNTED))


def _names(element: Element) -> set[str]:
    return {str(element.tag), f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split())}


def _is_selected(element: Element, steps: list[set[str]]) -> bool:
    above = map(_names, islice(element.iterancestors(), 12))
    return steps[-1] <= _names(element) and all(any(step <= names for names in above) for step in steps[-2::-1])


def _is_mark(element: Element) -> bool:
    before = element.getprevious()
    text = next(element.iterancestors()).text if before is None else before.tail or before.text
    return _size(element) < 5 and (text or "")[-1:].isalnum()


def _text(element: Element, look: Look = PLAIN) -> str:
    return paragraphs(_blocks(element, look))


def _alone(element: Element) -> str:
    """The text of an element itself, where `_text` gives that of what it holds."""
    page = _Page(PLAIN)
    page.add(element, "")
    page.end_paragraph()
    return " ".join(page.blocks)


def _look(element: Element, outer: Look) -> Look:
    tag = element.get("data-look") or str(element.tag)
    if tag in _CHANGES or tag in _LEVELS:
        return Look(_CHANGES.get(tag, outer.change), _LEVELS.get(tag, outer.level))
    return outer


def _blocks(element: Element, look: Look) -> list[str]:
    page = _Page(look)
    page.add_children(element)
    page.end_paragraph()
    return page.blocks


class _Page:
    """Collects finished blocks, and the pieces of the paragraph in progress."""

    def __init__(self, look: Look) -> None:
        self.blocks: list[str] = []
        self._pieces: list[Stretch] = []
        self._look = look
        self._marker = ""

    def end_paragraph(self) -> None:
        if self._pieces:
            if text := "\n".join(map(one_line, written(self._pieces).split("\n"))).strip():
                self.blocks.append(self._marker + text)
                self._marker = ""
            self._pieces.clear()

    def add_children(self, parent: Element) -> None:
        if parent.text:
            self._pieces.append((self._look, parent.text.replace("\n", " ")))
        number = _number(parent, "start") - 1
        for child in parent:
            if child.tag == "li":
                number = _number(child, "value", default=number + 1)
            if not _is_clutter(child):
                outer, self._look = self._look, _look(child, self._look)
                self.add(child, spell(number, parent.get("type", "")) + ". " if parent.tag == "ol" else "- ")
                self._look = outer
            if child.tail:
                self._pieces.append((self._look, child.tail.replace("\n", " ")))

    def add(self, element: Element, marker: str) -> None:
        tag = element.tag
        if tag == "br":
            self._pieces.append((self._look, "\n"))
        elif tag in ("input", "select"):
            self._pieces.append((self._look, _field(element)))
        elif tag in _MATH:
            parts = [_text(element)] if tag == "msqrt" else [_alone(part) for part in element]
            self._pieces.append((self._look, _MATH[tag].format(*parts, "", "", "")))
        elif tag in _HEADINGS:
            self._add_blocks(heading(_HEADINGS[tag], _text(element, self._look).strip("#¶\u200b ")))
        elif tag == "pre":
            for line_break in element.iter("br"):
                line_break.tail = "\n" + (line_break.tail or "")
            for inner in element.iterdescendants("del", "s", "strike", "sup"):
                inner.text = written([(_look(inner, PLAIN), inner.text or "")])
            code = "".join(map(str, element.itertext())).strip("\n")
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
            self._add_blocks(f"{fence}\n{code}\n{fence}" if code.strip() else "")
        elif tag == "table" and (tables := _tables(element, self._look)):
            self._add_blocks(*tables)
        elif tag in _BLOCKS or tag == "li":
            self.end_paragraph()
            self._marker = marker if tag == "li" else self._marker
            self.add_children(element)
            self.end_paragraph()
            self._marker = "" if tag == "li" else self._marker
        else:
            self.add_children(element)

    def _add_blocks(self, *texts: str) -> None:
        self.end_paragraph()
        self.blocks += texts


def _field(element: Element) -> str:
    """What was entered in a form's field."""
    kind = element.get("type", "text").lower()
    if element.tag == "select":
        return "".join(f" {option.text or ''} " for option in element.iterfind(".//option[@selected]"))
    if kind in ("checkbox", "radio"):
        return "☐ " if element.get("checked") is None else "☑ "
    return (
        "" if kind in ("hidden", "password", "submit", "button", "reset", "image") else f" {element.get('value', '')} "
    )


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


def _tables(element: Element, look: Look) -> list[str]:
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
            blocks = _blocks(cell, _look(cell, _look(tr, look)))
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
