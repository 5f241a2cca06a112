"""Headers and footers, when versions are compared."""

import docx
import pytest
from contracts import clauses
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from context_engine.readers import read, read_bytes
from context_engine.specialists.versions import compare

LINES = ["Supply Agreement", *(body.split(". ")[0] + " is Confidential." for body in clauses(6))]


def word(footer, header=""):
    document = docx.Document()
    for line in LINES:
        document.add_paragraph(line)
    document.sections[0].header.paragraphs[0].text = header
    document.sections[0].footer.paragraphs[0].text = footer
    document.save("a.docx")
    return read("a.docx")


def pdf(footer, header="", lines_a_page=3):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas("a.pdf")
    for page, start in enumerate(range(0, len(LINES), lines_a_page), 1):
        canvas.drawString(60, 810, header)
        for row, line in enumerate(LINES[start : start + lines_a_page]):
            canvas.drawString(60, 700 - 40 * row, line)
        if not footer.isascii():
            canvas.setFont("STSong-Light", 12)
        canvas.drawString(60, 30, footer.format(page))
        canvas.showPage()
    canvas.save()
    return read("a.pdf")


def compared(old, new):
    comparison = compare(old.text, new.text, old.places, new.places)
    assert comparison.related
    return [change.kind for change in comparison.changes], *comparison.headers


@pytest.mark.parametrize("lines_a_page", [3, 10])
@pytest.mark.parametrize("header", ["", "Acme Ltd", LINES[0]])
@pytest.mark.parametrize(
    ("footer", "printed"), [("Confidential", "Confidential"), ("Draft", "Draft - Page {}"), ("保密", "保密 第 {} 页")]
)
def test_the_same_footer_in_word_and_pdf_is_neither_a_change_nor_a_remark(footer, printed, header, lines_a_page):
    a, b = word(footer, header), pdf(printed, header, lines_a_page)
    assert compared(a, b) == compared(b, a) == ([], [], [])


@pytest.mark.parametrize("make", [word, pdf])
def test_a_changed_footer_is_a_remark(make):
    assert compared(word("Version 2"), make("Version 3")) == ([], ["Version 2"], ["Version 3"])


def test_a_footer_that_went_is_a_remark_though_the_body_has_its_words():
    assert compared(word("Confidential"), word("")) == ([], ["Confidential"], [])


def test_a_footnote_is_wording_and_a_footer_is_not():
    def rtf(note, footer):
        text = rf"{{\rtf1{{\footer {footer}\par}}{' '.join(LINES)}{{\footnote Within {note} days.}}\par}}"
        return read_bytes(text.encode(), "a.rtf")

    assert compared(rtf(30, "Draft"), rtf(60, "Final")) == (["changed"], ["Draft"], ["Final"])
