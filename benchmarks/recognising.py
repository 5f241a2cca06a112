"""How many of a report's figures are recognised, on the right rows, when its pages are scanned.

    python benchmarks/recognising.py REPORT.pdf [--pages 10] [--skip 0] [--rough]

It takes the pages with the most rows of figures, renders them to images, and reads those with the `ocr` extra. The
truth is PDFium's own text. A figure counts if it is on one line with its row's label, in its order and with its sign.
`--rough` makes a poor scan: 150 dots an inch, grey, tilted by a degree, and saved as a JPEG of low quality.
"""

import argparse
import io
import re
import time
from difflib import SequenceMatcher

import pypdfium2

from context_engine.readers import read_bytes

FIGURE = re.compile(r"\(?\d(?:[\d,.]*\d)?")


def letters(text):
    return re.sub("[^a-z]", "", text.lower())


def rows(page):
    """Each line that has a label and ends with at least two figures."""
    for line in page.get_textpage().get_text_range().splitlines():
        line = " ".join(line.split())
        label = re.sub(r"[\s\d$%(),.—-]*$", "", line)
        if len(letters(label)) > 2 and len(figures := FIGURE.findall(line[len(label) :])) > 1:
            yield letters(label), figures


def scan(page, rough):
    image, file = page.render(scale=(150 if rough else 200) / 72).to_pil(), io.BytesIO()
    if rough:
        image.convert("L").rotate(1, resample=3, fillcolor=255).save(file, "JPEG", quality=40)
    else:
        image.save(file, "PNG")
    return file.getvalue()


def found(label, figures, lines):
    """The figures of a row on the best line that has its label. That line then serves no other row."""

    def shared(line):
        return sum(block.size for block in SequenceMatcher(None, figures, FIGURE.findall(line)).get_matching_blocks())

    best = max(
        (line for line in lines if SequenceMatcher(None, label, letters(line)).ratio() > 0.9), key=shared, default=""
    )
    if best:
        lines.remove(best)
    return shared(best)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("report")
    parser.add_argument("--pages", type=int, default=10)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--rough", action="store_true")
    options = parser.parse_args()
    document = pypdfium2.PdfDocument(options.report)
    tables = sorted(((n, list(rows(page))) for n, page in enumerate(document)), key=lambda entry: -len(entry[1]))
    right = total = 0
    start = time.process_time()
    for index, truth in sorted(tables[options.skip :][: options.pages]):
        lines = read_bytes(scan(document[index], options.rough), "page").text.splitlines()
        counts = [found(label, figures, lines) for label, figures in truth]
        missed = [row for row, count in zip(truth, counts, strict=True) if count < len(row[1])]
        right, total = right + sum(counts), total + sum(len(figures) for _, figures in truth)
        print(f"p. {index + 1}: {len(truth)} rows, wrong: {missed or 'none'}", flush=True)
    seconds = (time.process_time() - start) / options.pages
    print(f"{right} of {total} figures ({right / total:.1%}) on the right rows, in {seconds:.1f} s of CPU a page")


if __name__ == "__main__":
    main()
