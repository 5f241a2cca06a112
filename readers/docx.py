"""Word. python-docx opens the package; its own text leaves out insertions, text boxes and notes, so we walk the XML."""

import re
from collections.abc import Iterator

import docx
from docx.opc.part import Part
from lxml import etree

from .document import Content, by_heading, heading, one_line, paragraphs
from .numbering import Numbering, W, setting
from .office import Element, checked, parse
from .table import table

_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_OPERATORS = {_MATH + "num": "({})", _MATH + "den": "/({})", _MATH + "sup": "^({})", _MATH + "sub": "_({})"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a text box's second copy
_UNSEEN = {_FALLBACK, W + "del", W + "moveFrom", W + "pPr", W + "rPr", W + "rt"}
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_NOTES = {"footnote": "", "endnote": "e", "comment": "c"}  # the prefix of each kind's marks
_REFERENCES = {f"{W}{kind}Reference": prefix for kind, prefix in _NOTES.items()}


def read_docx(data: bytes) -> Content:
    main = docx.Document(checked(data)).part
    parts: dict[str, list[Part]] = {}
    for link in main.rels.values():
        if not link.is_external:
            parts.setdefault(link.reltype.rpartition("/")[2], []).append(link.target_part)

    def roots(kind: str) -> list[Element]:
        return [parse(part.blob) for part in parts.get(kind, [])] or [etree.Element("absent")]

    reader = _Reader(roots("styles")[0], Numbering(roots("numbering")[0]))
    blocks = list(reader.blocks(main.element))
    notes = [
        f"[^{prefix}{note.get(W + 'id')}]: {text}"
        for kind, prefix in _NOTES.items()
        for note in roots(kind + "s")[0].iterchildren(W + kind)
        if (text := one_line(" ".join(reader.blocks(note))))
    ]
    # A letterhead may be the only place that names the sender, so each header and footer stands once.
    margins = [block for root in roots("header") + roots("footer") for block in reader.blocks(root)]
    margins = [block for block in dict.fromkeys(margins) if not re.fullmatch(r"(?i)(page|of|[\W\d第页共])*", block)]
    text, places = by_heading(paragraphs(blocks))
    if not (extra := paragraphs(notes + margins)):
        return text, places
    return paragraphs([text, extra]), ((*places, (len(text) + 2, "notes")) if places else ())


class _Reader:
    def __init__(self, styles: Element, numbering: Numbering) -> None:
        self._styles = {style.get(W + "styleId"): style for style in styles.iter(W + "style")}
        self._numbering = numbering
        self._formats: dict[str, tuple[str, str, str]] = {}

    def blocks(self, parent: Element) -> Iterator[str]:
        """The paragraphs and tables under an element, through content controls and other wrappers."""
        for element in _find(parent, W + "p", W + "tbl"):
            if element.tag == W + "p":
                yield from self._paragraph(element)
            else:
                yield from self._table(element)

    def _paragraph(self, element: Element, in_cell: bool = False) -> Iterator[str]:
        boxes: list[Element] = []
        text = "".join(_inline(element, boxes))
        outline, list_id, level = self._format(element)
        if text.strip():
            text = (self._numbering.advance(list_id, int(level or 0)) if list_id else "") + text
            yield heading(int(outline) + 1, text) if outline not in ("", "9") and not in_cell else text
        for box in boxes:
            yield from self.blocks(box)

    def _format(self, paragraph: Element) -> tuple[str, str, str]:
        """A paragraph's outline level, list and level in the list: its own, or else its style's."""
        if not len(paragraph) or paragraph[0].tag != W + "pPr":
            return "", "", ""
        return _over(paragraph, self._style(setting(paragraph[0], "pStyle")))

    def _style(self, name: str) -> tuple[str, str, str]:
        if name not in self._formats:
            self._formats[name] = ("", "", "")  # Ends a circle of styles that are based on each other.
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
                for part in _find(cell, W + "p", W + "tbl"):
                    if part.tag == W + "p":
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


def _inline(parent: Element, boxes: list[Element]) -> Iterator[str]:
    """The text of a paragraph as it reads with all changes accepted. Its text boxes go to `boxes`."""
    for child in parent:
        tag = child.tag
        if tag in (W + "t", _MATH + "t"):
            raised = setting(parent, "rPr", "vertAlign") == "superscript" and (child.text or " ")[0].isdigit()
            yield "^" * raised + (child.text or "")  # 10^6 must not read as 106.
        elif tag in _CHARACTERS:
            yield _CHARACTERS[tag]
        elif tag in _OPERATORS:
            yield _OPERATORS[tag].format("".join(_inline(child, boxes)))
        elif tag in _REFERENCES:
            yield f"[^{_REFERENCES[tag]}{child.get(W + 'id')}]"
        elif tag == W + "txbxContent":
            boxes.append(child)
        elif tag not in _UNSEEN:
            yield from _inline(child, boxes)
