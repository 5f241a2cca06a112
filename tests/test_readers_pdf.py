import io
import sys
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph
from sample_files import column, pdf

from context_engine.core.errors import InputError
from context_engine.readers import can_recognise, read, read_bytes

FRUITS = ["Apples", "Pears", "Plums", "Figs", "Dates"]


def text_of(*pages):
    return read_bytes(pdf(*pages), "a.pdf").text


def body(fruit):
    return column([f"{fruit} sold well.", f"{fruit} are in stock.", f"{fruit} ship today."])


def test_labels_count_empty_pages_too_and_a_piped_pdf_is_recognised():
    document = read_bytes(pdf([(72, 700, "One")], [], [(72, 700, "Three")]), "stdin")
    assert (document.text, document.labels) == ("One\n\nThree", [(0, "stdin, p. 1"), (5, "stdin, p. 3")])


def test_a_running_header_stands_once_and_page_numbers_go():
    pages = [[(72, 760, "Acme annual report"), *body(f), (300, 30, f"Page {n} of 5")] for n, f in enumerate(FRUITS, 1)]
    text = text_of(*pages)
    assert text.count("Acme annual report") == 1 and "Page" not in text
    assert all(line in text for fruit in FRUITS for _, _, line in body(fruit))


@pytest.mark.parametrize("pattern", ["Invoice 100{}", "Question {}", "Lot {} was sold.", "Total due: {}0.50"])
@pytest.mark.parametrize("y", [760, 30])
def test_content_in_the_margin_stays_though_only_its_number_changes(pattern, y):
    text = text_of(*([(72, y, pattern.format(n)), *body(fruit)] for n, fruit in enumerate(FRUITS, 1)))
    assert all(pattern.format(n) in text for n in range(1, 6))


@pytest.mark.parametrize("step", [12, 24])
def test_a_table_header_stays_on_every_page(step):
    pages = [column(["Item Price", *(f"{fruit} {n}" for n in range(9))], y=750, step=step) for fruit in FRUITS]
    assert text_of(*pages).count("Item Price") == 5


def test_a_table_drawn_column_by_column_has_a_row_on_each_line():
    page = column(["Item", "Tea", "Milk"]) + column(["Price", "3", "2"], x=200) + column(["Stock", "40", "7"], x=300)
    assert text_of(page) == "| Item | Price | Stock |\n| Tea | 3 | 40 |\n| Milk | 2 | 7 |"


def test_a_table_stays_whole_across_gaps_and_subheadings():
    page = [(72, 700, "Item"), (300, 700, "2024"), (72, 688, "Tea"), (300, 688, "30.5")]
    page += [(72, 660, "Costs:"), (72, 648, "Rent"), (300, 648, "12.0"), (72, 620, "Profit"), (300, 620, "18.5")]
    assert text_of(page) == "| Item | 2024 |\n| Tea | 30.5 |\n| Costs: |  |\n| Rent | 12.0 |\n| Profit | 18.5 |"


def test_a_table_of_words_is_not_run_together_like_prose():
    page = []
    for x, y, fruit in column(FRUITS):
        page += [(x, y, f"{fruit} from the orchard"), (x + 125, y, "kept in the cold store until the spring")]
    assert len(text_of(page).splitlines()) == 5


@pytest.mark.parametrize(("text_angle", "page_angle"), [(90, 0), (270, 0), (90, 90), (0, 90)])
def test_text_on_its_side_is_read_in_order(text_angle, page_angle):
    canvas = Canvas(io.BytesIO(), pagesize=(600, 600))
    canvas.setPageRotation(page_angle)
    canvas.translate(300, 300)
    canvas.rotate(text_angle)
    for x, y, fruit in column(FRUITS, x=0, y=0, step=14):
        canvas.drawString(x, y, fruit)
        canvas.drawString(x + 100, y, "12.50")
    assert read_bytes(canvas.getpdfdata(), "a.pdf").text.splitlines() == [f"| {fruit} | 12.50 |" for fruit in FRUITS]


def test_wrapped_lines_join_and_two_columns_stay_apart():
    left = ["The supplier shall deliver the goods to the", "Buyer within thirty days of the signed docu-", "ment."]
    right = ["Either party may end this agreement with", "notice."]
    text = text_of([(72, 720, "Terms", 20), *column(left), *column(right, x=320)])
    assert [line for line in text.splitlines() if line] == [
        "# Terms",
        "The supplier shall deliver the goods to the Buyer within thirty days of the signed document.",
        "Either party may end this agreement with notice.",
    ]


def test_without_the_extra_a_scan_is_refused_and_a_scanned_page_among_others_is_reported(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)

    def scan(*, cover):
        canvas = Canvas(io.BytesIO())
        if cover:
            canvas.drawString(72, 700, "Cover letter")
            canvas.showPage()
        canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)
        canvas.drawString(72, 20, "Scanned by phone")
        return canvas.getpdfdata()

    with pytest.raises(InputError, match=r'scan.* pip install "\.\[ocr\]"'):
        read_bytes(scan(cover=False), "a.pdf")
    document = read_bytes(scan(cover=True), "a.pdf")
    assert document.text.endswith("its text was not read.)")
    assert document.skipped[0].startswith("a.pdf: the scan on p. 2 was not read. That needs the ocr extra.")


def test_threads_read_at_the_same_time():
    files = [pdf(*[body(fruit)] * 4) for fruit in FRUITS] * 10
    with ThreadPoolExecutor(8) as pool:
        documents = list(pool.map(read_bytes, files, ["a.pdf"] * len(files)))
    assert documents == [read_bytes(file, "a.pdf") for file in files]


def test_raised_and_struck_figures_stay_apart_and_an_underline_is_no_strike():
    canvas = Canvas(io.BytesIO())
    text = canvas.beginText(72, 700)
    for words, size, rise in [("About 10", 12, 0), ("6", 8, 4), (" tonnes of CO", 12, 0), ("2", 8, -2), (".", 12, 0)]:
        text.setFont("Helvetica", size)
        text.setRise(rise)
        text.textOut(words)
    canvas.drawText(text)
    canvas.drawString(72, 650, "3060 days")
    canvas.line(72, 653.5, 85, 653.5)
    canvas.line(86, 648.5, 130, 648.5)
    canvas.drawString(72, 600, "Label on a chart")
    canvas.line(20, 603.5, 400, 603.5)
    lines = read_bytes(canvas.getpdfdata(), "a.pdf").text.split("\n")
    assert [line for line in lines if line] == ["About 10^6 tonnes of CO2.", "{struck: 30}60 days", "Label on a chart"]


def test_a_figure_set_to_the_right_is_in_the_column_whose_name_is_set_to_the_left():
    page = [(72, 700, "Item"), (200, 700, "Debit"), (300, 700, "Credit")]
    page += [(72, 688, "Rent"), (262, 688, "900.00"), (72, 676, "Refund"), (362, 676, "120.00")]
    assert text_of(page) == "| Item | Debit | Credit |\n| Rent | 900.00 |  |\n| Refund |  | 120.00 |"


def test_tick_boxes_and_comments_are_read_and_a_picture_is_reported():
    canvas = Canvas(io.BytesIO())
    for x, label, is_ticked in (72, "Yes", False), (200, "No", True):
        canvas.acroForm.checkbox(name=label, x=x, y=698, size=12, checked=is_ticked)
        canvas.drawString(x + 16, 700, label)
    canvas.textAnnotation("Check this", Rect=(72, 600, 90, 620), relative=0)
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 72, 100, 300, 200)
    document = read_bytes(canvas.getpdfdata(), "a.pdf")
    assert document.text == "☐ Yes ☑ No\n\n{comment: Check this}"
    assert document.skipped == ("a.pdf: the pictures on p. 1 were not read.",)


def test_ligatures_that_the_font_does_not_name_are_restored(public_data):
    document = read(public_data / "files/ebay_2023q2_earnings.pdf")
    assert all(words in document.text for words in ["Gross profit", "free cash flow", "Officer", "offerings"])
    assert not document.skipped and "{struck" not in document.text


@pytest.mark.slow
@pytest.mark.skipif(not can_recognise(), reason="needs the ocr extra")
@pytest.mark.parametrize(("kind", "angle"), [("PDF", 1.5), ("PNG", 90)])
def test_a_scan_is_recognised_with_its_figures_in_their_columns(kind, angle, capfd):
    rows = [("Item", "Debit", "Credit"), ("Rent", "1,900.00", ""), ("Refund", "", "120.00"), ("Tea", "7.50", "")]
    page = [(72 + 90 * x, 740 - 16 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    image, file = pypdfium2.PdfDocument(pdf(page))[0].render(scale=3, crop=(0, 640, 250, 0)).to_pil(), io.BytesIO()
    image.rotate(angle, resample=3, expand=True, fillcolor="white").save(file, kind)
    document = read_bytes(file.getvalue(), "scan")
    mark, table = document.text.split("\n\n")
    assert "Recognised" in mark and table.splitlines() == [f"| {' | '.join(row)} |" for row in rows]
    assert document.places == ((0, "p. 1"),) and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("font", "width"), [("Times-Roman", 130), ("Courier", 200), ("Courier", 420)])
def test_justified_prose_is_not_taken_for_a_table(font, width):
    words = "The subcontractor indemnifies us.\xa0 Notwithstanding anything, responsibilities are irrevocable. " * 6
    canvas, paragraph = Canvas(io.BytesIO()), Paragraph(words, ParagraphStyle("", fontName=font, alignment=TA_JUSTIFY))
    paragraph.wrapOn(canvas, width, 700)
    paragraph.drawOn(canvas, 72, 100)
    assert read_bytes(canvas.getpdfdata(), "a.pdf").text.split() == words.split()


@pytest.mark.parametrize(
    ("lines", "are_headings"),
    [
        (["$500", "9/29/17 9/29/18", "25%", "$1.2B", "* * *"], False),
        (
            [
                "The figures that are given below reflect a number of",
                "estimates, and the results may differ from them.",
            ],
            False,
        ),
        (["2023 Outlook", "eBay Inc. Measures of Financial Performance", "Acme Inc.", "agenda"], True),
    ],
)
def test_large_type_makes_a_heading_of_a_title_but_not_of_a_figure_or_a_sentence(lines, are_headings):
    large = [(72, 700 - 60 * n, line, 14) for n, line in enumerate(lines)]
    text = text_of([*large, *column([f"{fruit} sold well in every one of the shops." for fruit in FRUITS], y=300)])
    assert all(line in text and (f"# {line}" in text) == are_headings for line in lines)
