"""Excel: every sheet, with its values at full precision.

Cells are found by a pattern, many times as fast as by an XML parser. The fast libraries drop number formats, without
which 7% is 0.07 and a Chinese date is 45366.
"""

import html
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from lxml import etree

from ...core.errors import InputError
from .. import limits
from ..document import Content, joined
from ..marks import PLAIN, Look, comment, is_symbol_font, written
from .cells import BUILT_IN, Rows, fill_merged, number_format, sheet
from .drawing import Drawings
from .package import Element, Package, R, local, parse

_CELL = re.compile(
    r'<c\b(?: r="([A-Z]{1,3})\d+")?([^<>]*+)>'
    r"(?:(?<=/>)|<v>([^<&]*+)</v></c>|<is><t>([^<&_]*+)</t></is></c>|((?:[^<]++|<(?!/?c\b))*+)</c>)|<(row\b[^<>]*+)>"
)
_ADDRESS = re.compile(r'\sr="([A-Z]{1,3})\d+"')
_ROW_NUMBER = re.compile(r' r="(\d+)"')
_SETTING = re.compile(r"""(\w+)\s*=\s*["']([^"']*)""")
_FORMULA = re.compile(r"<f\b[^<>]*?(?:/>|>([^<]*)</f>)")
_VALUE = re.compile(r"<v\b[^<>/]*>([^<]*)</v>")
_ONE_TEXT = re.compile(r"<is><t\b[^<>/]*>([^<]*)</t></is>")
_MERGE = re.compile(r'<mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_SLICE = 100_000


def read_package(package: Package) -> Content:
    if package.main.endswith(".bin"):
        raise InputError("the .xlsb format is not supported. Save it as .xlsx.")
    book, drawings = _Book(package), Drawings(package)
    sheets = []
    for entry in book.root.iterfind("{*}sheets/*"):
        name, part = entry.get("name", ""), package.linked(package.main, entry.get(R + "id"))
        if not part:
            sheets.append(Content("").without(entry.get(R + "id", "") and f"sheet {name} is missing from the file."))
            continue
        drawings.objects += len(package.related(part, "oleObject", "package"))
        drawn = (b for p in package.related(part, "drawing") for b in drawings.blocks(package.xml(p), p))
        sheets.append(sheet(name, book.rows(part), [*_comments(package, part), *drawn]))
        limits.check(sum(len(done.text) for done in sheets), limits.CHARACTERS, "characters")
    return drawings.report(joined(sheets))


def _comments(package: Package, part: str) -> Iterator[str]:
    """Excel also stores each threaded comment, with its replies, as one of these."""
    for root in map(package.xml, package.related(part, "comments")):
        authors = {str(n): author.text or "" for n, author in enumerate(root.iterfind("{*}authors/*"))}
        for note in root.iterfind("{*}commentList/*"):
            author, text = authors.get(note.get("authorId", ""), ""), "".join(map(_rich_text, note))
            if author.startswith("tc="):  # It then begins with a notice for older versions.
                author, text = "", text.split("\n\n", 2)[-1]
            yield f"{note.get('ref')}: {comment(author, text)}"


class _Book:
    def __init__(self, package: Package) -> None:
        def parts(kind: str) -> Iterator[Element]:
            return map(package.xml, package.related(package.main, kind))

        def is_set(tag: str, name: str) -> bool:
            return any(element.get(name) in ("1", "true") for element in self.root.iterchildren("{*}" + tag))

        self._package, self.root = package, package.xml(package.main)
        self._strings = [_rich_text(entry) for root in parts("sharedStrings") for entry in root]
        self._styles = {str(n): style for root in parts("styles") for n, style in enumerate(_styles(root))}
        self._reader = lru_cache(maxsize=4096)(self._new_reader)
        self._from_1904 = is_set("workbookPr", "date1904")
        # Programs that write formulas without working them out store nothing or 0, and ask Excel to do it.
        self._placeholders = ("", "0") if is_set("calcPr", "fullCalcOnLoad") else ("",)

    def rows(self, part: str) -> Rows:
        xml = _usual_spelling(self._package.read(part))
        rows: Rows = []
        start, last, cells = 0, xml.rfind("</row>"), 0
        while start < last:
            end = xml.find("</row>", min(start + _SLICE, last)) + 6
            limits.check(xml.count("<", start, end), limits.XML_TAGS // 10, "tags in a row")
            if found := self._alike_rows(xml[start:end], len(rows) + 1):
                rows += found
                cells += len(found) * len(found[0])
            else:
                cells = self._add_rows(xml[start:end], rows, cells)
            limits.check(len(rows), limits.SHEET_ROWS, "rows in a sheet")
            limits.check(cells, limits.TABLE_CELLS, "cells in a table")
            start = end
        merges = _MERGE.findall(xml, start)
        fill_merged(rows, ((int(top) - 1, int(end), _column(letters)) for letters, top, end in merges))
        return rows

    def _alike_rows(self, xml: str, first: int) -> Rows:
        """In a long table each row is spelled like the fullest, so that whole columns can be read at once."""
        sample = xml.split("</row>", 20)
        model = _CELL.findall(max(sample[:-1], key=lambda row: row.count("</c>")))[1:]
        if len(sample) <= 20 or any(not c[0] or c[4] or _column(c[0]) != n for n, c in enumerate(model)):
            return []
        pattern = r'<row r="(\d++)"[^<>]*+>'
        for letters, settings, _, text, _, _ in model:
            value = "<is><t>([^<&_]*+)</t></is>" if text else "<v>([^<&]*+)</v>"
            pattern += rf'(?:<c r="{letters}\d++"(?:{re.escape(settings)}>{value}</c>|[^<>/]*+/>))?+'
        found = re.findall(pattern + "</row>", xml) if 0 < len(model) <= 200 else []
        if len(found) != xml.count("<row") or int(found[-1][0]) != first + len(found) - 1:
            return []
        readers = [self._reader(settings) for _, settings, *_ in model]
        columns = list(zip(*found, strict=True))[1:]
        shown = ([value and read(value) for value in column] for read, column in zip(readers, columns, strict=True))
        return list(map(list, zip(*shown, strict=True)))

    def _add_rows(self, xml: str, rows: Rows, cells: int) -> int:
        """Read cell by cell. Gives the number of cells so far."""
        row: list[str] = []
        for letters, settings, value, text, inner, new_row in _CELL.findall(xml):
            if new_row:
                cells += len(row)
                number = int(found[1]) if (found := _ROW_NUMBER.search(new_row)) else 0
                limits.check(number, limits.SHEET_ROWS, "rows in a sheet")
                limits.check(cells, limits.TABLE_CELLS, "cells in a table")
                rows += [[] for _ in range(number - len(rows) - 1)]
                rows.append(row := [])
                continue
            if not letters and (address := _ADDRESS.search(settings)):
                letters, settings = address[1], settings.replace(address[0], "")
            read = self._reader(settings)
            shown = self._unusual(inner, settings, read) if inner else (value or text) and read(value or text)
            if letters and (column := _column(letters)) != len(row):
                if not shown:
                    continue
                row += [""] * (column - len(row))
            row.append(shown)
        return cells + len(row)

    def _new_reader(self, settings: str) -> Callable[[str], str]:
        """What turns the stored value of each cell with this type and style into its text."""
        given = dict(_SETTING.findall(settings))
        style, look = self._styles.get(given.get("s", "0"), ("", PLAIN))
        readers: dict[str, Callable[[str], str]] = {
            "n": number_format(style, self._from_1904),
            "s": lambda index: self._strings[int(index)],
            "b": lambda value: "TRUE" if value in ("1", "true") else "FALSE",
            "d": lambda value: re.sub(r" 00:00:00[.0]*Z?$", "", value.replace("T", " ")),
        }
        read = readers.get(given.get("t", "n"), str)
        return (lambda value: written([(look, read(value))])) if look.change or is_symbol_font(look.font) else read

    def _unusual(self, inner: str, settings: str, read: Callable[[str], str]) -> str:
        if "<is" in inner:
            if text := _ONE_TEXT.fullmatch(inner):
                return read(_unescaped(html.unescape(text[1])))
            return read("".join(map(_rich_text, parse(f"<c>{inner}</c>".encode()).iterchildren("is"))))
        value = html.unescape(found[1]).strip() if (found := _VALUE.search(inner)) else ""
        # A formula whose result is blank does have a result.
        if value in self._placeholders and (value or '"str"' not in settings) and (formula := _FORMULA.search(inner)):
            return "=" + html.unescape(formula[1] or "")
        return value and read(_unescaped(value))


def _usual_spelling(data: bytes) -> str:
    """A sheet's XML as Excel spells it: UTF-8, double quotes, no prefixes, comments or CDATA."""
    if not re.match(rb"(?:\xef\xbb\xbf)?(?:<\?xml[^>]*>)?\s*<(?:\w+:)?\w+\s+[\w:]+=\"", data) or b"<!" in data:
        data = etree.tostring(parse(data), encoding="utf-8")
    xml = data.decode()
    if prefix := re.search(r"<(\w+:)worksheet\b", xml[:500]):
        xml = xml.replace("<" + prefix[1], "<").replace("</" + prefix[1], "</")
    if not re.search(r"sheet\s*>\s*$|/>\s*$", xml[-200:]):
        raise EOFError
    return xml


@lru_cache(maxsize=20_000)
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters[:3]))) - 1


def _styles(root: Element) -> Iterator[tuple[str, Look]]:
    """Each style's number format, and its font."""
    formats = BUILT_IN | {int(e.get("numFmtId", 0)): e.get("formatCode", "") for e in root.iterfind("{*}numFmts/*")}
    looks = {str(index): _look(font) for index, font in enumerate(root.iterfind("{*}fonts/*"))}
    for style in root.iterfind("{*}cellXfs/*"):
        yield formats.get(int(style.get("numFmtId", 0)), ""), looks.get(style.get("fontId", ""), PLAIN)


def _look(font: Element | None) -> Look:
    given = {local(entry): entry.get("val", "1") for entry in (() if font is None else font)}
    level = {"superscript": "^", "subscript": "_"}.get(given.get("vertAlign", ""), "")
    return Look(
        "struck" if given.get("strike") in ("1", "true") else "", level, given.get("rFont") or given.get("name", "")
    )


def _rich_text(element: Element) -> str:
    if len(element) == 1 and not len(element[0]):
        return _unescaped(element[0].text or "")
    runs = element.iterchildren("{*}t", "{*}r")  # without the guide to pronunciation
    return _unescaped(written((_look(run.find("{*}rPr")), run.findtext("{*}t") or run.text or "") for run in runs))


def _unescaped(text: str) -> str:
    """Excel writes a control character as _x000D_."""
    return _ESCAPE.sub(lambda match: max(chr(int(match[1], 16)), " "), text) if "_x" in text else text
