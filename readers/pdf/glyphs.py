"""A page's characters and where they stand, through PDFium. Each look-up is slow, so most lines get only a few."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium  # type: ignore[import-untyped]

from ..marks import PLAIN, Look, Stretch, written
from .columns import Cell
from .layout import Line
from .words import HYPHEN, Unnamed

_LINE = re.compile(rf"[^\s\0{HYPHEN}](?:[^\r\n{HYPHEN}]*[^\s\0{HYPHEN}])?{HYPHEN}?")
_WORD = re.compile(r"\S+(?:\r\n\S+)*")
_MARKER = re.compile(r"\W|\(?\w{1,4}[.)]|\d+(?:\.\d){1,3}|o")
_FIGURE = re.compile(r"\d+")


class Box(NamedTuple):
    """In points from the top left corner of the page as it is shown."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def size(self) -> float:
        return self.bottom - self.top


class Glyphs:
    def __init__(self, page: Any, text_page: Any) -> None:
        self._turns, self._bounds, self._handle = page.get_rotation() // 90, page.get_bbox(), text_page.raw
        self._rect = pdfium.FS_RECTF()
        self._text: str = text_page.get_text_range(errors="replace")
        # PDFium counts in UTF-16.
        is_wide = max(self._text, default="") > "\uffff"
        self._units = [*accumulate((1 + (c > "\uffff") for c in self._text), initial=0)] if is_wide else None
        self._strikes: dict[int, list[Box]] = defaultdict(list)

    def shown(self, left: float, bottom: float, right: float, top: float) -> Box:
        """A rectangle that is given as the file gives it."""
        x0, y0, x1, y1 = self._bounds
        left, top, right, bottom, width, height = left - x0, y1 - top, right - x0, y1 - bottom, x1 - x0, y1 - y0
        for _ in range(self._turns):
            left, top, right, bottom, width, height = height - bottom, left, height - top, right, height, width
        return Box(left, top, right, bottom)

    def lines(self, rules: Iterable[Box], unnamed: Unnamed) -> Iterator[Line]:
        """`rules` are the level strokes on the page. One that runs through text strikes it out."""
        for rule in rules:
            self._strikes[round((rule.top + rule.bottom) / 2)].append(rule)
        self._text = re.sub(HYPHEN, lambda match: self._unnamed(match.start(), unnamed), self._text)
        spans: list[tuple[int, int]] = []
        for match in _LINE.finditer(self._text):
            for start, end in self._level_spans(*match.span()):
                # PDFium ends a line at a raised figure.
                if spans and self._touches(spans[-1][1] - 1, start):
                    last, first = self._box(spans[-1][1] - 1), self._box(start)
                    if first.left - last.right > max(first.size, last.size) * 0.2:  # a new word
                        self._text = self._text[: start - 1] + " " + self._text[start:]
                    start = spans.pop()[0]
                spans.append((start, end))
        return (self._line(*span) for span in spans)

    def _unnamed(self, offset: int, unnamed: Unnamed) -> str:
        """PDFium has one mark for a hyphen that ends a line and for a glyph whose letters the font does not give."""
        index = self._index(offset)
        if pdfium.FPDFText_GetUnicode(self._handle, index):
            return HYPHEN
        box, (left, right, bottom, top) = self._box(offset), (ctypes.c_double() for _ in range(4))
        pdfium.FPDFText_GetCharBox(self._handle, index, left, right, bottom, top)
        sides = box.right - box.left, right.value - left.value, top.value - bottom.value
        return unnamed.stand_in(tuple(round(side / max(box.size, 1), 3) for side in sides))

    def _level_spans(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """On a sparse page PDFium takes a column of single digits for vertical writing: 40 over 7 would read as 407."""
        first, last = self._box(start), self._box(end - 1)
        size, bottom = max(first.size, last.size, 1), first.bottom
        if abs(last.bottom - bottom) >= size * 0.8 and self._is_level(start, end):
            for match in re.compile(r"\S").finditer(self._text, start, end):
                below, is_sideways = self._box(match.start()).bottom, self._is_sideways(match.start())
                if is_sideways != self._is_sideways(start) or (not is_sideways and abs(below - bottom) > size * 0.8):
                    yield start, start + len(self._text[start : match.start()].rstrip())
                    start, bottom = match.start(), below
        yield start, end

    def _is_level(self, start: int, end: int) -> bool:
        """Neither turned nor in a script that really is written downwards."""
        is_turned = self._turns or pdfium.FPDFText_GetCharAngle(self._handle, self._index(start))
        return not is_turned and max(self._text[start:end]) < "\u3000"

    def _is_sideways(self, offset: int) -> bool:
        """As a narrow column's title may be. Each of its letters stands above the last, and none is raised."""
        angle = pdfium.FPDFText_GetCharAngle(self._handle, self._index(offset))
        return bool(abs(math.sin(angle + self._turns * math.pi / 2)) > 0.5)

    def _touches(self, offset: int, following: int) -> bool:
        one, other = self._box(offset), self._box(following)
        size = max(one.size, other.size)
        return -size * 0.2 < other.left - one.right < size * 0.5 and abs(other.bottom - one.bottom) < size * 0.7

    def _line(self, start: int, end: int) -> Line:
        text = self._text[start:end].replace("\r\n", "").replace("\r", "")
        boxes = self._box(start), self._box((start + end) // 2), self._box(end - 1)
        # A bullet, an initial or a footnote's mark has a size of its own, and a space may have none.
        middle = sorted(boxes, key=lambda box: box.size)[1]
        left, right, size = boxes[0].left, boxes[2].right, middle.size
        band = range(round(middle.top + size * 0.3), round(middle.top + min(size, 99) * 0.7) + 1)
        # A chart's grid runs on past the text.
        strikes = [r for y in band for r in self._strikes.get(y, ()) if left - size < r.left and r.right < right + size]
        is_one_run = pdfium.FPDFText_CountRects(self._handle, self._index(start), end - start) < 2
        if is_one_run and not strikes and right - left < len(text) * size * 0.56:
            return Line([Cell(left, right, text)], middle.top, middle.bottom)
        return Line(list(self._cells(start, end, size, strikes)), middle.top, middle.bottom)

    def _cells(self, start: int, end: int, size: float, strikes: list[Box]) -> Iterator[Cell]:
        words = [(w, self._box(w.start()), self._box(w.end() - 1)) for w in _WORD.finditer(self._text, start, end)]
        gaps = [(following[1].left - word[2].right) / size for word, following in pairwise(words)]
        # Justified prose has gaps of one width, however wide. A typist also leaves two spaces after a sentence.
        is_prose = sum(word[0].islower() for word, _, _ in words[1:]) * 2 > len(gaps) > 0
        least = max(0.8, min(gaps) * 2.5) if is_prose and len(gaps) > 1 else 0.8
        stretches: list[Stretch] = []
        left = words[0][1].left
        for index, (word, first, last) in enumerate(words):
            parts = list(self._looks(word, first, last, strikes))
            if stretches:
                stretches.append((Look(parts[0][0].change) if stretches[-1][0].change else PLAIN, " "))
            stretches += parts
            is_marker = not index and _MARKER.fullmatch(word[0])
            if index == len(gaps) or gaps[index] > max(least, 3 if is_marker else 1.5 * word[0].endswith((".", ":"))):
                yield Cell(left, last.right, written(stretches))
                stretches, left = [], words[min(index + 1, len(gaps))][1].left

    def _looks(self, word: re.Match[str], first: Box, last: Box, strikes: list[Box]) -> Iterator[Stretch]:
        figures = _FIGURE.finditer(self._text, *word.span())
        probes = (last, *(self._box(figure.end() - 1) for figure in figures))
        is_even = not strikes and all(abs(box.bottom - first.bottom) < 0.5 for box in probes)
        if is_even or self._is_sideways(word.start()):
            yield PLAIN, word[0].replace("\r\n", "")
            return
        offsets = [offset for offset in range(*word.span()) if not self._text[offset].isspace()]
        glyphs = [(round(self._box(offset).size), self._baseline(offset), offset) for offset in offsets]
        size, base, _ = max(glyphs)
        for own_size, baseline, offset in glyphs:
            box, rise = self._box(offset), (base - baseline) / max(first.size, last.size, 1)
            across = (rule for rule in strikes if rule.left < (box.left + box.right) / 2 < rule.right)
            is_struck = any(0.1 < (baseline - (rule.top + rule.bottom) / 2) / max(box.size, 1) < 0.5 for rule in across)
            level = "^" if rise > 0.15 else "_" if rise < -0.08 and own_size < size else ""
            yield Look("struck" * is_struck, level), self._text[offset]

    def _index(self, offset: int) -> int:
        units = self._units[offset] if self._units else offset
        return int(pdfium.FPDFText_GetCharIndexFromTextIndex(self._handle, units))

    def _box(self, offset: int) -> Box:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._handle, self._index(offset), rect)
        return self.shown(rect.left, rect.bottom, rect.right, rect.top)

    def _baseline(self, offset: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium.FPDFText_GetCharOrigin(self._handle, self._index(offset), x, y)
        return self.shown(x.value, y.value, x.value, y.value).top
