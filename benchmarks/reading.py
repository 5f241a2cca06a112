"""Time each reader on a small file and on one ten times larger, beside markitdown.

    python benchmarks/reading.py [--peer PYTHON] [SUFFIX ...]

PYTHON is the interpreter of an environment that holds `markitdown[pdf,docx,pptx,xlsx,xls,outlook]`. The files are
generated from a fixed seed; LibreOffice writes the old formats and OpenDocument, which are left out without it. Each
figure is the least CPU time of three reads, in a process that has already imported the reader.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
from reportlab.pdfgen.canvas import Canvas

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sample_files import archive, epub, outlook

OURS = "from context_engine.readers import read"
PEER = "from markitdown import MarkItDown; read = MarkItDown().convert"
TIMER = """
import sys, time, timeit
print(min(timeit.repeat(lambda: read(sys.argv[1]), "import gc; gc.enable()", time.process_time, repeat=3, number=1)))
"""
WORDS = ["revenue", "supplier", "contract", "quarter", "growth", "the", "of", "and", "delivery", "margin", "café"]
HEADER = ["Item", "Region", "Units", "Price", "Note"]
rng = random.Random(0)


def sentence(words=12):
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + "."


def rows(count):
    return [[f"A{n}", rng.choice(WORDS), rng.randrange(999), rng.random(), sentence(4)] for n in range(count)]


def write_pdf(path, pages):
    canvas = Canvas(str(path))
    for page in range(pages):
        for line in range(45):
            canvas.drawString(60, 760 - 15 * line, sentence(10))
        canvas.drawString(280, 30, f"Page {page + 1}")
        canvas.showPage()
    canvas.save()


def write_docx(path, sections):
    document = docx.Document()
    for _ in range(sections):
        document.add_heading(sentence(3))
        for _ in range(8):
            document.add_paragraph(sentence(40))
        for row, values in zip(document.add_table(4, 5).rows, [HEADER, *rows(3)], strict=True):
            for cell, value in zip(row.cells, values, strict=True):
                cell.text = str(value)
    document.save(path)


def write_pptx(path, slides):
    deck = pptx.Presentation()
    for _ in range(slides):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = sentence(3)
        slide.placeholders[1].text = "\n".join(sentence() for _ in range(5))
        slide.notes_slide.notes_text_frame.text = sentence(30)
    deck.save(path)


def write_xlsx(path, count):
    book = openpyxl.Workbook()
    for row in [HEADER, *rows(count)]:
        book.active.append(row)
    book.save(path)


def write_html(path, sections):
    def section():
        table = "".join("<tr>" + "".join(f"<td>{v}</td>" for v in row) + "</tr>" for row in [HEADER, *rows(3)])
        text = "".join(f"<p>{sentence(20)} <a href='/more'>{sentence(3)}</a></p>" for _ in range(8))
        return f"<section><h2>{sentence(3)}</h2>{text}<table>{table}</table></section>"

    path.write_text("<!doctype html><body>" + "".join(section() for _ in range(sections)), "utf-8")


def write_csv(path, count):
    path.write_text("\n".join(",".join(map(str, row)) for row in [HEADER, *rows(count)]), "utf-8")


def write_json(path, count):
    path.write_text(json.dumps([dict(zip(HEADER, row, strict=True)) for row in rows(count)], indent=2), "utf-8")


def write_text(path, sections):
    path.write_text("".join(f"# {sentence(3)}\n\n{sentence(150)}\n\n" for _ in range(sections)), "utf-8")


def write_lines(path, count):
    path.write_text("\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in rows(count)), "utf-8")


def write_xml(path, count):
    records = ("".join(f"<{k}>{v}</{k}>" for k, v in zip(HEADER, row, strict=True)) for row in rows(count))
    path.write_text("<items>" + "\n".join(f"<item>{record}</item>" for record in records) + "</items>", "utf-8")


def write_notebook(path, count):
    cells = [{"cell_type": ["code", "markdown"][n % 2], "source": [sentence() + "\n"] * 5} for n in range(count)]
    path.write_text(json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 5}, indent=1), "utf-8")


def write_epub(path, chapters):
    path.write_bytes(epub(*(f"<h1>{sentence(3)}</h1>" + f"<p>{sentence(60)}</p>" * 40 for _ in range(chapters))))


def write_zip(path, count):
    write_html(path, 5)
    path.write_bytes(archive({f"{n}.html": path.read_bytes() for n in range(count)}))


def write_outlook(path, count):
    body = "\r\n\r\n".join(sentence(40) for _ in range(count))
    path.write_bytes(outlook({"0C1F": "a@example.com", "0037": sentence(3), "1000": body}))


def write_mailbox(path, count):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.com", sentence(3)
    message.set_content(sentence(150))
    path.write_bytes((b"From a@example.com Fri Mar 15 09:30:00 2024\n" + bytes(message) + b"\n") * count)


def write_transcript(path, count):
    cues = (f"00:00.000 --> 00:01.000\n<v Speaker {rng.randrange(3)}>{sentence()}\n\n" for _ in range(count))
    path.write_text("WEBVTT\n\n" + "".join(cues), "utf-8")


def converted(write, suffix):
    def write_and_convert(path, size):
        write(source := path.with_suffix(suffix), size)
        command = ["soffice", "--headless", "--convert-to", path.suffix[1:], "--outdir", path.parent, source]
        subprocess.run(command, check=True, capture_output=True)

    return write_and_convert if shutil.which("soffice") else None


# markitdown converts these. It passes the others through as text, or refuses them.
COMPARED = {"pdf", "docx", "pptx", "xlsx", "xls", "html", "csv", "epub", "ipynb", "msg", "zip"}
FORMATS = [
    ("pdf", write_pdf, 10, "pages"),
    ("docx", write_docx, 30, "sections"),
    ("pptx", write_pptx, 30, "slides"),
    ("xlsx", write_xlsx, 1000, "rows"),
    ("html", write_html, 100, "sections"),
    ("csv", write_csv, 10_000, "rows"),
    ("json", write_json, 5000, "records"),
    ("md", write_text, 1000, "sections"),
    ("txt", write_text, 1000, "sections"),
    ("jsonl", write_lines, 5000, "records"),
    ("xml", write_xml, 2000, "records"),
    ("ipynb", write_notebook, 200, "cells"),
    ("epub", write_epub, 5, "chapters"),
    ("zip", write_zip, 5, "pages"),
    ("msg", write_outlook, 50, "paragraphs"),
    ("mbox", write_mailbox, 100, "messages"),
    ("vtt", write_transcript, 1000, "cues"),
    *((suffix, converted(write_docx, ".docx"), 30, "sections") for suffix in ("doc", "rtf", "odt")),
    *((suffix, converted(write_xlsx, ".xlsx"), 1000, "rows") for suffix in ("xls", "ods")),
    *((suffix, converted(write_pptx, ".pptx"), 30, "slides") for suffix in ("ppt", "odp")),
]


def milliseconds(python, setup, path):
    return 1000 * float(subprocess.check_output([python, "-c", setup + TIMER, path]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("suffixes", nargs="*")
    options = parser.parse_args()
    print("| Format | Small file | Ours, small / 10× (ms) | markitdown, small / 10× (ms) | Speed-up, small / 10× |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write, size, unit in FORMATS:
            if not write or suffix not in (options.suffixes or [suffix]):
                continue
            paths = [Path(folder, f"{scale}.{suffix}") for scale in (1, 10)]
            for path in paths:
                write(path, size * int(path.stem))
            ours = [milliseconds(sys.executable, OURS, path) for path in paths]
            theirs = [milliseconds(options.peer, PEER, path) for path in paths if options.peer and suffix in COMPARED]
            ratios = [their / our for their, our in zip(theirs, ours, strict=False)]
            cells = [" / ".join(f"{figure:,.1f}" for figure in figures) for figures in (ours, theirs, ratios)]
            print(f"| {suffix} | {size:,} {unit} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
