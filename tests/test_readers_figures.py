"""Units, signs and numbers that a file shows but does not store as text."""

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from sample_files import saved, workbook

from context_engine.readers import read_bytes

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
LEVEL = '<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'


def in_excel(value, style):
    book = workbook([["Item", "Value"], ["a", value]])
    book.active["B2"].number_format = style
    return read_bytes(saved(book), "a.xlsx").text.split("| a | ")[1].removesuffix(" |")


def open_document(body, styles=""):
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "style", "text", "table")
    )
    parts = f"<office:styles>{styles}</office:styles><office:body><office:text>{body}</office:text></office:body>"
    return read_bytes(f"<office:document {names}>{parts}</office:document>".encode(), "a.fodt")


def number(paragraph, list_id):
    paragraph._p.get_or_add_pPr().append(parse_xml(f'<w:numPr {W}><w:numId w:val="{list_id}"/></w:numPr>'))


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (-5, '0.00" Dr";0.00" Cr"', "5 Cr"),
        (5, '0.00" Dr";0.00" Cr"', "5 Dr"),
        (-5, '0" kg";[Red]0" kg"', "-5 kg"),
        (-5, '0" kg";\\(0" kg"\\)', "-5 kg"),
        (-5, '"Up "0;"Down "0', "-5"),
        (1500, '"RM"#,##0.00', "RM1500"),
        (-15, '_-"Rp"* #,##0_-;\\-"Rp"* #,##0_-', "Rp-15"),
        (15, '"EUR "0', "15 EUR"),
        (3, '"Year "0', "Year 3"),
        (7, '"INV-"0000', "INV-0007"),
        (2.5, "0.0x", "2.5 x"),
    ],
)
def test_a_number_has_the_words_that_its_format_shows_for_its_sign(value, style, text):
    assert in_excel(value, style) == text


@pytest.mark.parametrize(
    ("days", "style", "text"), [(0.0009, "mm:ss.0", "0:01:17.8"), (1, "h:mm", "24:00:00"), (0.5, "h:mm", "12:00:00")]
)
def test_a_time_keeps_its_tenths_and_gains_no_date(days, style, text):
    assert in_excel(days, style) == text


@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [
        ("12.54", "12,5 kg", "12.54 kg"),
        ("5", "5%", "5%"),
        ("1234.5", "HK$1,234.50", "HK$1234.5"),
        ("-5", "5.00 Cr", "5 Cr"),
        ("-5", "5 kg", "-5 kg"),
        ("-5", "-5 kg", "-5 kg"),
        ("7", "INV-0007", "INV-0007"),
        ("1234567", "1,235K", "1234567"),
        ("12345", "1.2345万", "12345"),
        ("1234", "1,234 kg", "1234 kg"),
        ("1", "TRUE", "TRUE"),
    ],
)
def test_an_open_document_number_keeps_its_unit_but_not_a_scale(value, shown, text):
    cell = '<table:table-cell office:value-type="float" office:value="{}"><text:p>{}</text:p></table:table-cell>'
    row = f"<table:table-row>{cell.format(1, 1)}{cell.format(value, shown)}</table:table-row>"
    assert open_document(f"<table:table>{row}</table:table>").text == f"| 1 | {text} |"


def test_a_strike_that_calc_gives_only_a_type_is_marked():
    style = '<style:style style:name="T"><style:text-properties style:text-line-through-type="single"/></style:style>'
    assert (
        open_document('<text:p><text:span text:style-name="T">30</text:span>60</text:p>', style).text
        == "{struck: 30}60"
    )


def test_tick_boxes_that_are_not_read_are_named():
    rtf = rb"{\rtf1 Agreed {\field{\*\fldinst { FORMCHECKBOX }}{\fldrslt {}}}\par}"
    assert read_bytes(rtf, "a.rtf").skipped == ("a.rtf: 1 form field was not read.",)
    assert open_document("<text:p>Agreed <fieldmark/></text:p>").skipped == ("a.fodt: 1 form field was not read.",)


def test_a_tick_in_the_private_area_is_read_in_its_own_font():
    rtf = rb"{\rtf1{\fonttbl{\f0 Arial;}{\f1 Wingdings 2;}}\pard{\f1\u61522\'3f}{\f0 Yes}\par}"
    assert read_bytes(rtf, "a.rtf").text == "☑Yes"


def test_an_empty_paragraph_has_its_number():
    document = docx.Document()
    for text in "Rent", "", "Notice":
        document.add_paragraph(text, "List Number")
    document.add_paragraph("", "List Bullet")
    for row in document.add_table(2, 2).rows:
        row.cells[0].paragraphs[0].style, row.cells[1].text = "List Number 2", "Tea"
    assert read_bytes(saved(document), "a.docx").text == "1. Rent\n\n2.\n\n3. Notice\n\n| 1. | Tea |\n| 2. | Tea |"


def test_clause_numbers_follow_a_list_style_and_a_replaced_level():
    document = docx.Document()
    for xml in (
        f'<w:abstractNum {W} w:abstractNumId="90"><w:styleLink w:val="Law"/>'
        f"{LEVEL.format('decimal', 'Article %1')}</w:abstractNum>",
        f'<w:abstractNum {W} w:abstractNumId="91"><w:numStyleLink w:val="Law"/></w:abstractNum>',
        f'<w:num {W} w:numId="90"><w:abstractNumId w:val="91"/></w:num>',
        f'<w:num {W} w:numId="91"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0">'
        f"{LEVEL.format('lowerLetter', '(%1)')}</w:lvlOverride></w:num>",
    ):
        document.part.numbering_part.element.append(parse_xml(xml))
    number(document.add_paragraph("Rent"), 90)
    number(document.add_paragraph("Tea"), 91)
    assert read_bytes(saved(document), "a.docx").text == "Article 1 Rent\n\n(a) Tea"


def test_a_web_page_numbers_its_clauses_as_its_styles_say():
    page = b'<style>ol ol{list-style:lower-alpha}</style><ol style="list-style-type:upper-roman"><li>Rent<ol><li>Tea'
    assert read_bytes(page, "a.html").text == "I. Rent\n\na. Tea"


def test_each_point_of_a_chart_has_its_outer_category():
    deck, figures = pptx.Presentation(), CategoryChartData()
    for year in map(figures.add_category, ("2023", "2024")):
        year.add_sub_category("H1")
        year.add_sub_category("H2")
    figures.add_series("Sales", [1, 2, 3, 4])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, figures)
    assert "| 2023 H2 | 2 |\n| 2024 H1 | 3 |\n| 2024 H2 | 4 |" in read_bytes(saved(deck), "a.pptx").text
