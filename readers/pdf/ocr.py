"""The text in scans and pictures, recognised on this machine by the `ocr` extra."""

import io
import statistics
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from ...core.errors import missing_extra
from .. import limits
from ..document import Content, by_place
from ..formats import can_recognise
from .columns import Cell
from .layout import Line, Page, is_prose, page_texts

LONG_SIDE = 2000  # pixels, which is the most that the recogniser looks at
_MARK = "(Recognised from an image, so it may hold errors.)"
_ONE_AT_A_TIME = threading.Lock()  # One page takes every core.


def read_image(data: bytes) -> Content:
    if not can_recognise():
        raise missing_extra("ocr", "it is a picture, so it")
    from PIL import Image, ImageOps

    def frames() -> Iterator[Image.Image]:
        for index in range(count):
            file.seek(index)
            limits.check(file.width * file.height, limits.PIXELS, "pixels")
            image = ImageOps.exif_transpose(file).convert("RGBA")
            yield Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")

    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit is lower.
    try:
        file = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP"])
    except Image.DecompressionBombError:
        limits.check(limits.PIXELS + 1, limits.PIXELS, "pixels")
    count = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
    limits.check(count, limits.PAGES, "pages")
    return by_place((f"p. {number}", text) for number, text in enumerate(recognised(frames(), count), 1))


def recognised(images: Iterable[Any], count: int) -> list[str]:
    """The text of each page, which says that it was recognised."""
    from rich.console import Console
    from rich.progress import Progress

    with _ONE_AT_A_TIME:
        is_watched = sys.stderr is not None and sys.stderr.isatty()
        with Progress(
            console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not is_watched
        ) as bar:
            pages = [_page(image) for image in bar.track(images, count, description="Recognising text")]
    return [text and f"{_MARK}\n\n{text}" for text in page_texts(pages)]


@cache
def _recogniser() -> Any:
    from rapidocr import RapidOCR

    # Its default models come with it. It would turn single lines over, and so 6 into 9: we turn whole pages.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0})


def _page(image: Any) -> Page:
    if image.height > image.width * 2.5 and image.height > LONG_SIDE:
        return _long_page(image)
    best: tuple[float, list[Any]] = (-1, [])
    for turn in 0, 180, 90, 270:
        result = _recogniser()(image.rotate(turn, expand=True))
        found = list(zip(result.boxes.tolist(), result.txts, result.scores, strict=True)) if len(result) else []
        letters = sum(len(text) for _, text, _ in found)
        sure = sum(len(text) for (a, b, _, d), text, score in found if score > 0.85 and b[0] - a[0] > d[1] - a[1])
        best = max(best, (sure, found), key=lambda entry: entry[0])
        if sure >= letters * 0.6:
            break
    return Page(_lines([(box, text) for box, text, score in best[1] if score > 0.5 and text.strip()]), *image.size)


def _long_page(image: Any) -> Page:
    """A receipt or a long screenshot would be shrunk past reading, so it is read in parts that overlap."""
    step, lines = max(image.width, LONG_SIDE // 2), []
    for top in range(0, image.height, step):
        start = max(top - 100, 0)
        for line in _page(image.crop((0, start, image.width, min(top + step + 100, image.height)))).lines:
            if top <= start + line.top < top + step:
                lines.append(Line(line.cells, start + line.top, start + line.bottom))
    return Page(lines, *image.size)


def _lines(found: list[tuple[list[list[float]], str]]) -> list[Line]:
    """Pieces of text, each with its four corners, as lines in reading order."""
    if not found:
        return []
    # A page seldom lies straight. The widest pieces show its slope best.
    widest = sorted((box for box, _ in found), key=lambda box: box[0][0] - box[1][0])[: len(found) // 5 + 1]
    slope = statistics.median((b[1] - a[1] + c[1] - d[1]) / max(b[0] - a[0] + c[0] - d[0], 1) for a, b, c, d in widest)
    usual = statistics.median(d[1] - a[1] for (a, _, _, d), _ in found)
    pieces = []
    for (a, b, c, d), text in found:
        x, y = (a[0] + c[0]) / 2, (a[1] + c[1]) / 2
        middle, size = y - slope * x, d[1] - a[1] if d[1] - a[1] > usual * 1.5 else usual
        cell = Cell(a[0] + slope * y, b[0] + slope * y, text.strip())
        pieces.append(Line([cell], middle - size / 2, middle + size / 2))
    pieces.sort(key=lambda piece: piece.top + piece.bottom)
    return [row for column in _columns(pieces) for row in _rows(column)]


def _columns(pieces: list[Line]) -> Iterator[list[Line]]:
    """Where prose stands on both sides of the page's middle, the left comes first, down to a line that spans both."""
    middle = (min(piece.left for piece in pieces) + max(piece.right for piece in pieces)) / 2
    bands: list[list[Line]] = [[]]
    for piece in pieces:
        if piece.left < middle - piece.size and middle + piece.size < piece.right:
            bands += [piece], []
        else:
            bands[-1].append(piece)
    run: list[Line] = []
    for band in bands:
        sides = [[piece for piece in band if (piece.left + piece.right < middle * 2) == left] for left in (True, False)]
        if all(sum(map(is_prose, side)) > max(len(side) / 2, 2) for side in sides):
            yield from (run, *sides)
            run = []
        else:
            run += band
    yield run


def _rows(pieces: list[Line]) -> Iterator[Line]:
    rows: list[list[Line]] = []
    for piece in pieces:
        if rows and piece.top + piece.bottom - rows[-1][0].top - rows[-1][0].bottom < piece.size * 0.9:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    for row in rows:
        cells: list[Cell] = []
        for cell in sorted(piece.cells[0] for piece in row):
            if cells and cell.left - cells[-1].right < row[0].size * 0.3:
                cell = Cell(cells[-1].left, cell.right, f"{cells[-1].text} {cell.text}")
                cells.pop()
            cells.append(cell)
        yield Line(cells, row[0].top, row[0].bottom)
