"""OpenDocument text, sheets and slides, from their XML. anydoc reads $120¹ as $1201 and miscounts clauses."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.errors import InputError
from .. import limits
from ..document import Content, by_place, heading, joined, one_line, paragraphs, unread
from ..marks import PLAIN, Look, Stretch, comment, is_symbol_font, marked, without_private, written
from ..plain import by_section
from ..table import table
from .cells import Rows, digits, fill_merged, sheet
from .docx import with_margins
from .numbering import spell
from .package import ENCRYPTED, Element, Package, local, parse, text_in

_O, _S, _T, _TABLE, _D = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "text", "table", "drawing")
)
_CLASS = "{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class"
_N = "{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}"
_FAMILY = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}font-family"
_UNSEEN = {"tracked-changes", "annotation", "forms", "title", "desc", "ruby-text", "number", "page-thumbnail"}
_SIGN, _WORDED = re.compile("[$€£¥￥]"), re.compile(r"[^\d\s.,()$€£¥￥-]")
_SHOWN = re.compile(r"(\D*)(\d[\d.,'\s]{0,30}?)(?:[.,](\d{1,20}))?(\D*)")
_RUNNING = {"header", "footer", "date-time", "page-number"}


def read_package(package: Package) -> Content:
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise InputError(ENCRYPTED)
    styles = [package.xml("styles.xml")] if "styles.xml" in package else []
    return _OpenReader([*styles, package.xml("content.xml")], package).read()


def read_flat(data: bytes) -> Content:
    return _OpenReader([parse(data)], None).read()


class _OpenReader:
    def __init__(self, roots: list[Element], package: Package | None) -> None:
        self._roots, self._package = roots, package
        self._body = roots[-1].findall(_O + "body/*")[-1]
        styles = [style for root in roots for style in root.iterfind("*/*") if style.get(_S + "name")]
        self._styles = {style.get(_S + "name"): style for style in styles}
        self._fonts = {s.get(_S + "name"): s.get(_FAMILY, "").strip("'") for s in styles if s.tag == _S + "font-face"}
        self._scales = any(
            n.get(_N + "display-factor") and n.get(_N + "decimal-places") == "3" for s in styles for n in s
        )
        self._outline = next((s.get(_S + "name", "") for s in styles if s.tag == _T + "outline-style"), "")
        self._changes = {region.get(_T + "id"): region for region in self._body.iter(_T + "changed-region")}
        self._counts: dict[str, list[int]] = {}
        self._looks: dict[str | None, Look] = {None: PLAIN}
        self._change = ""
        self._notes: list[str] = []
        self._unread: Counter[str] = Counter()

    def read(self) -> Content:
        if local(self._body) == "spreadsheet":
            content = joined(map(self._sheet, self._body.iterchildren(_TABLE + "table")))
        elif pages := self._body.findall(_D + "page"):
            content = by_place((f"slide {number}", self._slide(page)) for number, page in enumerate(pages, 1))
        else:
            blocks = list(self._blocks(self._body))
            edges = [block for root in self._roots for block in self._blocks(root.iterfind(f"*/{_S}master-page"))]
            content = with_margins(by_section(blocks, self._notes), edges)
        return content.without(*(unread(count, thing) for thing, count in self._unread.items()))

    def _slide(self, page: Element) -> str:
        blocks = sorted(self._blocks(page), key=lambda block: not block.startswith("# "))
        return paragraphs([*blocks, *map(self._comment, page.iterchildren("{*}annotation"))])

    def _sheet(self, element: Element) -> Content:
        self._notes = list(self._blocks(element.iterchildren(_TABLE + "shapes")))
        return sheet(element.get(_TABLE + "name", ""), self._rows(element, self._notes), self._notes)

    def _blocks(self, parent: Iterable[Element], style: str = "", depth: int = -1) -> Iterator[str]:
        for element in parent:
            tag = local(element)
            if tag in ("p", "h"):
                yield from self._paragraph(element, is_listed=depth >= 0)
            elif tag == "list":
                yield from self._list(element, element.get(_T + "style-name", style), depth + 1)
            elif tag == "table":
                nested: list[str] = []
                yield table(self._rows(element, nested))
                yield from nested
            elif tag == "notes":
                yield (notes := paragraphs(self._blocks(element))) and f"Notes: {notes}"
            elif tag == "frame":
                yield from self._frame(element)
            elif tag not in _UNSEEN:
                yield from self._blocks(element, style, depth)

    def _frame(self, frame: Element) -> Iterator[str]:
        """A frame holds the same thing in several forms, the best first."""
        if frame.get(_CLASS) in _RUNNING or not len(frame):
            return
        first = frame[0]
        if first.tag == _D + "image":
            sizes = (re.match(r"([\d.]+)(in|cm)", value) for key, value in frame.items() if key.endswith(("h", "ght")))
            self._unread["picture"] += all(float(s[1]) > (1 if s[2] == "in" else 2.54) for s in sizes if s)
        elif local(first).startswith("object"):
            part = first.get("{http://www.w3.org/1999/xlink}href", "").removeprefix("./").rstrip("/") + "/content.xml"
            root = self._package.xml(part) if self._package and part in self._package else first
            self._package, package = None, self._package  # An object cannot lead back to itself.
            source = [text_in(note) for note in root.iterfind(".//{*}semantics/{*}annotation")]  # an equation's
            texts = source or [*self._blocks(root.iterfind(".//{*}title/{*}p")), *self._blocks(root.iter("{*}table"))]
            self._package = package
            self._unread["embedded object"] += not any(texts)
            yield from texts
        else:
            text = paragraphs(self._blocks([first]))
            yield heading(1, text) if frame.get(_CLASS) == "title" else text

    def _list(self, element: Element, style: str, depth: int) -> Iterator[str]:
        if not depth and element.get(_T + "continue-numbering") != "true" and not element.get(_T + "continue-list"):
            self._counts.pop(style, None)
        for item in element:
            is_counted = local(item) == "list-item" and len(item) and local(item[0]) != "list"
            marker = self._marker(style, depth, item.get(_T + "start-value")) if is_counted else ""
            for block in self._blocks(item, style, depth):
                hashes, space, rest = block.partition(" ")
                yield hashes + space + marker + rest if set(hashes) == {"#"} else marker + block
                marker = ""
            if marker not in ("", "- "):
                yield marker.strip()

    def _marker(self, style: str, depth: int, start: str | None = None) -> str:
        levels = [*self._styles.get(style, ())][: depth + 1]
        if len(levels) <= depth or (_S + "num-format") not in levels[-1].attrib:
            return "- " * (style != self._outline)
        counts = self._counts.setdefault(style, [])
        del counts[depth + 1 :]
        is_first = len(counts) <= depth
        counts += [int(level.get(_T + "start-value", 1)) for level in levels[len(counts) :]]
        counts[depth] = int(start) if start else counts[depth] + (not is_first)
        kinds = [level.get(_S + "num-format", "")[:1] or "none" for level in levels]
        numbers = list(map(spell, counts, kinds))[-int(levels[-1].get(_T + "display-levels", 1)) :]
        text = levels[-1].get(_S + "num-prefix", "") + ".".join(numbers) + levels[-1].get(_S + "num-suffix", "")
        return f"{text} " if numbers[-1] else ""

    def _paragraph(self, element: Element, is_listed: bool) -> Iterator[str]:
        shapes: list[Element] = []
        text = without_private(written(self._inline(element, self._look(element.get(_T + "style-name")), shapes)))
        if text.strip() and element.tag == _T + "h":
            level = max(int(element.get(_T + "outline-level", 1)), 1)
            yield heading(level, ("" if is_listed else self._marker(self._outline, level - 1)) + text)
        elif text.strip():
            yield text
        yield from self._blocks(shapes)

    def _inline(self, parent: Element, look: Look, shapes: list[Element]) -> Iterator[Stretch]:
        def stretch(text: str | None) -> Stretch:
            return Look(look.change or self._change, look.level, look.font), re.sub(r"[ \t\n]+", " ", text or "")

        yield stretch(parent.text)
        for child in parent:
            tag = local(child)
            if tag in ("s", "tab", "line-break"):
                yield stretch("")[0], "\n" if tag == "line-break" else " "
            elif tag == "note":
                body = " ".join(self._blocks(child.iterchildren(_T + "note-body")))
                self._notes.append(f"[^{len(self._notes) + 1}]: {one_line(body)}")
                yield PLAIN, f"[^{len(self._notes)}]"
            elif tag == "annotation":
                self._notes.append(f"[^c{len(self._notes) + 1}]: {self._comment(child)}")
                yield PLAIN, f"[^c{len(self._notes)}]"
            elif tag in ("change", "change-start", "change-end"):
                yield PLAIN, self._track(tag, self._changes.get(child.get(_T + "change-id")))
            elif tag in ("fieldmark", "control"):
                self._unread["form field"] += 1
            elif str(child.tag).startswith(_D):
                shapes.append(child)
            elif tag not in _UNSEEN:
                own = self._look(child.get(_T + "style-name"))
                yield from self._inline(child, Look(*(a or b for a, b in zip(own, look, strict=True))), shapes)
            yield stretch(child.tail)

    def _track(self, tag: str, region: Element | None) -> str:
        """Deleted text is kept elsewhere, and its place has only a mark. An insertion has a mark at each end."""
        kind = "" if region is None or not len(region) else local(region[0])
        if kind == "insertion" or (kind == "deletion" and tag != "change"):
            self._change = "" if tag == "change-end" else "inserted" if kind == "insertion" else "deleted"
        elif kind == "deletion" and region is not None:
            return marked("deleted", "\n".join(self._blocks(region[0][1:])))
        return ""

    def _comment(self, element: Element) -> str:
        return comment(element.findtext("{*}creator"), " ".join(map(text_in, element.iter(_T + "p"))))

    def _look(self, name: str | None) -> Look:
        if name not in self._looks:
            self._looks[name] = PLAIN  # Ends a circle of styles that are based on each other.
            if (style := self._styles.get(name)) is not None:
                change, level, font = self._look(style.get(_S + "parent-style-name"))
                for given in style.iterchildren(_S + "text-properties"):
                    if line := given.get(_S + "text-line-through-style") or given.get(_S + "text-line-through-type"):
                        change = "" if line == "none" else "struck"
                    if position := given.get(_S + "text-position"):
                        level = "" if position[0] == "0" else "_" if position.startswith(("sub", "-")) else "^"
                    change = "hidden" if given.get(_T + "display") == "none" else change
                    font = self._fonts.get(face := given.get(_S + "font-name", font), face)
                self._looks[name] = Look(change, level, font)
        return self._looks[name]

    def _rows(self, element: Element, asides: list[str]) -> Rows:
        """The rows of a table. What its cells hold besides their text, such as another table, goes to `asides`."""
        rows: Rows = []
        merges, total = [], 0
        for row in _table_rows(element):
            cells: list[str] = []
            column = 0
            for cell in row:
                times = int(cell.get(_TABLE + "number-columns-repeated", 1))
                if text := self._cell(cell, asides):
                    limits.check(total + column + times, limits.TABLE_CELLS, "cells in a table")
                    cells += [""] * (column - len(cells)) + [text] * times
                    if span := cell.get(_TABLE + "number-rows-spanned"):
                        merges.append((len(rows), len(rows) + int(span), column))
                column += times
            # Empty rows are repeated to the end of the sheet.
            times = min(int(row.get(_TABLE + "number-rows-repeated", 1)), limits.SHEET_ROWS + 1 if cells else 50)
            total += len(cells) * times
            limits.check(total, limits.TABLE_CELLS, "cells in a table")
            limits.check(len(rows) + times, limits.SHEET_ROWS, "rows in a sheet")
            rows += [cells.copy() for _ in range(times)]
        fill_merged(rows, merges)
        return rows

    def _cell(self, cell: Element, asides: list[str]) -> str:
        if len(cell) == 1 and not len(cell[0]) and not self._change and not cell[0].get(_T + "style-name"):
            text = cell[0].text or ""
        else:
            others = [child for child in cell if child.tag == _TABLE + "table" or str(child.tag).startswith(_D)]
            text = " ".join(self._blocks(child for child in cell if child not in others))
            asides += self._blocks(others)
            asides += (f"At {one_line(text)}: {self._comment(note)}" for note in cell.iterchildren(_O + "annotation"))
        kind, value = cell.get(_O + "value-type"), cell.get(_O + "value", "")
        # A sheet's text is rounded for display, so its value is taken.
        if kind == "date":
            text = cell.get(_O + "date-value", text).replace("T", " ").removesuffix(" 00:00:00")
        elif value and kind == "percentage":
            text = f"{float(value) * 100:.15g}%"
        elif value and kind in ("float", "currency") and not re.fullmatch(r"0\d+", text):
            text = _unrounded(text, value, cell.get(_O + "currency", ""), self._scales)
        look = self._look(cell.get(_TABLE + "style-name"))
        return written([(look, text)]) if look.change or is_symbol_font(look.font) else text


def _unrounded(shown: str, value: str, currency: str, may_scale: bool) -> str:
    """The stored number with the words that are shown around it, unless they name a scale, as in 1.2M."""
    if shown == value or shown in ("TRUE", "FALSE"):
        return "" if shown == "NaN" else digits(shown)  # A chart's missing point is NaN.
    if _WORDED.search(shown) and (parts := _SHOWN.fullmatch(shown.strip())):
        before, whole, decimals, after = parts.groups("")
        figure, size = int(re.sub(r"\D", "", whole + decimals)), abs(float(value))
        is_grouped = len(decimals) == 3 and not may_scale  # 1.234 t may be 1234 t, or 1234 shown in thousands.
        if abs(size * 10 ** len(decimals) - figure) <= 0.51 or (is_grouped and abs(size - figure) <= 0.51):
            number = whole if whole.isdecimal() and not decimals and figure == size else digits(value.lstrip("-"))
            is_signed = value[0] != "-" or re.search(r"(?i)[-−(]|\bcr\b|贷", before + after)
            return ("" if is_signed else "-") + before + number + after
    return (sign[0] if (sign := _SIGN.search(shown)) else currency) + digits(value)


def _table_rows(parent: Element) -> Iterator[Element]:
    for child in parent:
        if child.tag == _TABLE + "table-row":
            yield child
        elif "row" in local(child):
            yield from _table_rows(child)
