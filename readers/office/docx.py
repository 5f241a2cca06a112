"""Word, from its XML: the libraries leave out tracked changes, raised figures or symbols."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from ...core.places import MARGINS
from .. import limits
from ..document import Content, heading, joined, one_line, paragraphs
from ..formats import content
from ..marks import PLAIN, Look, Stretch, comment, without_private, written
from ..plain import by_section
from ..table import table
from .drawing import Drawings
from .equations import MATH, equation
from .numbering import Numbering, W, setting
from .package import FALLBACK, Element, Package, R

_UNSEEN = {FALLBACK, W + "pPr", W + "rPr", W + "rt", W + "sdtPr", W + "instrText", W + "delInstrText"}
_CHANGES = {W + "del": "deleted", W + "moveFrom": "deleted", W + "ins": "inserted", W + "moveTo": "inserted"}
_SWITCHES = {W + "strike": "struck", W + "dstrike": "struck", W + "vanish": "hidden"}
_LEVELS = {"superscript": "^", "subscript": "_"}
_OFF = ("0", "false", "off")
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_NOTES = {"footnote": "", "endnote": "e", "comment": "c"}  # the prefix of each kind's marks
_REFERENCES = {f"{W}{kind}Reference": prefix for kind, prefix in _NOTES.items()}
_P, _R, _T, _DELETED, _RPR, _VAL = (W + tag for tag in ("p", "r", "t", "delText", "rPr", "val"))


def read_package(package: Package) -> Content:
    reader = _WordReader(package)
    blocks = list(reader.blocks(reader.open(package.main)))
    notes = []
    for kind, prefix in _NOTES.items():
        for part in package.related(package.main, kind + "s"):
            for note in reader.open(part).iterchildren(W + kind):
                if text := one_line(" ".join(reader.blocks(note))):
                    text = comment(note.get(W + "author"), text) if kind == "comment" else text
                    notes.append(f"[^{prefix}{note.get(W + 'id')}]: {text}")
    skipped = reader.drawings.report(Content("")).skipped  # A letterhead's logo is not worth a warning.
    edges = (b for part in package.related(package.main, "header", "footer") for b in reader.blocks(reader.open(part)))
    return with_margins(by_section(blocks, notes), edges).without(*skipped)


def with_margins(body: Content, blocks: Iterable[str]) -> Content:
    """A letterhead may be the only place that names the sender, so each header and footer stands once."""
    worded = [block for block in dict.fromkeys(blocks) if not re.fullmatch(r"(?i)(page|of|[\W\d第页共])*", block)]
    return joined([body, Content(paragraphs(worded), ((0, MARGINS),))])


class _WordReader:
    def __init__(self, package: Package) -> None:
        def root(kind: str) -> Element:
            return next(map(package.xml, package.related(package.main, kind)), etree.Element("absent"))

        self.drawings = Drawings(package)
        self._package, self._part = package, ""
        self._styles = {style.get(W + "styleId"): style for style in root("styles").iter(W + "style")}
        self._numbering = Numbering(root("numbering"))
        self._formats: dict[str, tuple[str, str, str]] = {}
        self._looks: dict[str, Look] = {}

    def open(self, part: str) -> Element:
        self._part = part
        return self._package.xml(part)

    def blocks(self, parent: Element) -> Iterator[str]:
        """The paragraphs and tables under an element, through content controls and other wrappers."""
        for element in _find(parent, _P, W + "tbl", W + "altChunk"):
            if element.tag == _P:
                yield from self._paragraph(element)
            elif element.tag == W + "tbl":
                yield from self._table(element)
            elif part := self._package.linked(self._part, element.get(R + "id")):  # a web page that Word shows in place
                with limits.nested():
                    yield content(self._package.read(part), part).text

    def _paragraph(self, element: Element, in_cell: bool = False) -> Iterator[str]:
        drawings: list[Element] = []
        outline, list_id, level = self._format(element)
        style = setting(element, "pPr", "pStyle")
        text = without_private(written(self._inline(element, self._style_look(style), drawings)))
        if list_id and _is_counted(element, text):
            marker = self._numbering.advance(list_id, int(level or 0))
            text = marker + text if text.strip() else marker.strip("- ")
        if text.strip():
            yield heading(int(outline) + 1, text) if outline not in ("", "9") and not in_cell else text
        for drawing in drawings:
            yield from self.drawings.blocks(drawing, self._part)
            for box in _find(drawing, W + "txbxContent"):
                yield from self.blocks(box)

    def _inline(self, parent: Element, look: Look, drawings: list[Element]) -> Iterator[Stretch]:
        for child in parent:
            tag = child.tag
            if tag == _R:
                yield from self._inline(child, look, drawings)
            elif tag == _RPR:
                look = self._look(child, look)
            elif tag in (_T, _DELETED):
                yield look, child.text or ""
            elif tag in _CHANGES:
                yield from self._inline(child, look._replace(change=_CHANGES[tag]), drawings)
            elif tag in _CHARACTERS:
                yield look, _CHARACTERS[tag]
            elif tag == W + "sym":
                yield look._replace(font=child.get(W + "font", "")), chr(int(child.get(W + "char", "20"), 16))
            elif tag in _REFERENCES:
                yield PLAIN, f"[^{_REFERENCES[tag]}{child.get(W + 'id')}]"
            elif str(tag).startswith(MATH):
                yield look, equation(child)
            elif tag == W + "ffData":
                yield look, _choice(child)
            elif tag in (W + "drawing", W + "pict", W + "object"):
                drawings.append(child)
            elif tag == W + "txbxContent":
                drawings.append(parent)
            elif tag not in _UNSEEN:
                yield from self._inline(child, look, drawings)

    def _look(self, properties: Element, look: Look) -> Look:
        change, level, font = look
        for entry in properties:
            if (tag := entry.tag) == W + "rStyle":
                style = self._style_look(entry.get(_VAL, ""))
                change, level, font = change or style.change, style.level or level, style.font or font
            elif tag == W + "rFonts":
                font = entry.get(W + "asciiTheme") or entry.get(W + "ascii", font)
            elif tag == W + "vertAlign":
                level = _LEVELS.get(entry.get(_VAL, ""), "")
            elif tag == W + "position" and entry.get(_VAL, "").isdecimal() and int(entry.get(_VAL, "")) > 5:
                level = "^"
            elif tag in _SWITCHES and change != "deleted":
                is_on = entry.get(_VAL) not in _OFF
                change = _SWITCHES[tag] if is_on else "" if change == _SWITCHES[tag] else change
        return Look(change, level, font)

    def _style_look(self, name: str) -> Look:
        if name not in self._looks:
            self._looks[name] = PLAIN  # Ends a circle of styles that are based on each other.
            if (style := self._styles.get(name)) is not None:
                base, properties = self._style_look(setting(style, "basedOn")), style.find(_RPR)
                self._looks[name] = base if properties is None else self._look(properties, base)
        return self._looks[name]

    def _format(self, paragraph: Element) -> tuple[str, str, str]:
        """A paragraph's outline level, list and level in the list: its own, or else its style's."""
        if not len(paragraph) or paragraph[0].tag != W + "pPr":
            return "", "", ""
        return _over(paragraph, self._style(setting(paragraph[0], "pStyle")))

    def _style(self, name: str) -> tuple[str, str, str]:
        if name not in self._formats:
            self._formats[name] = ("", "", "")
            if (style := self._styles.get(name)) is not None:
                outline, list_id, level = _over(style, self._style(setting(style, "basedOn")))
                if named := re.fullmatch(r"title|heading ([1-9])", setting(style, "name").lower()):
                    outline = str(int(named[1] or 1) - 1)
                self._formats[name] = outline, list_id, level
        return self._formats[name]

    def _table(self, element: Element) -> Iterator[str]:
        """A table, then the tables inside its cells. A cell that is merged downwards repeats, so each row is whole."""
        rows: list[list[str]] = []
        nested: list[str] = []
        for row in _find(element, W + "tr"):
            cells = [""] * min(int(setting(row, "trPr", "gridBefore") or 0), 64)
            for cell in _find(row, W + "tc"):
                text = ""
                for part in _find(cell, _P, W + "tbl"):
                    if part.tag == _P:
                        text += " ".join(self._paragraph(part, in_cell=True)) + " "
                    else:
                        nested += self._table(part)
                merge = cell.find(f"{W}tcPr/{W}vMerge")
                if merge is not None and merge.get(W + "val") != "restart" and rows and len(cells) < len(rows[-1]):
                    text = text.strip() or rows[-1][len(cells)]
                cells += [text] + [""] * (min(int(setting(cell, "tcPr", "gridSpan") or 1), 64) - 1)
            rows.append(cells)
        yield table(rows)
        yield from nested


def _is_counted(paragraph: Element, text: str) -> bool:
    """Word numbers the clauses that stay, so references to them still hold. An empty one has its number too."""
    if text.strip():
        return not text.startswith("{deleted") or paragraph.find(f"{W}pPr/{W}rPr/{W}del") is None
    return next(paragraph.iter(W + "del", W + "moveFrom", W + "vanish", W + "sectPr"), None) is None and not any(
        merge.get(_VAL) != "restart" for merge in paragraph.iterfind(f"../{W}tcPr/{W}vMerge")
    )


def _over(element: Element, base: tuple[str, str, str]) -> tuple[str, str, str]:
    return (
        setting(element, "pPr", "outlineLvl") or base[0],
        setting(element, "pPr", "numPr", "numId") or base[1],
        setting(element, "pPr", "numPr", "ilvl") or base[2],
    )


def _find(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants that have one of the tags."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _find(child, *tags)


def _choice(field: Element) -> str:
    """The state of a form's tick box or list, which is not in the text."""
    if (box := field.find(W + "checkBox")) is not None:
        states = [state.get(_VAL) for tag in ("checked", "default") for state in box.iterchildren(W + tag)]
        return "☑" if states and states[0] not in _OFF else "☐"
    entries = [entry.get(_VAL, "") for entry in field.iter(W + "listEntry")]
    chosen = int(setting(field, "ddList", "result") or setting(field, "ddList", "default") or 0)
    return entries[chosen] if chosen < len(entries) else ""
