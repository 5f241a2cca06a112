import datetime
import io
import zipfile

import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from sample_files import WORD_NAMESPACES, edited, saved, word, workbook

from context_engine.readers import read, read_bytes
from context_engine.reduction import reduce

SHEET = "xl/worksheets/sheet1.xml"


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def test_word_headings_are_places_and_a_footer_stands_once():
    document = word()
    document.add_heading("Terms", 1)
    document.add_paragraph("Pay now", "List Bullet")
    document.add_heading("Notice", 2)
    document.sections[0].footer.paragraphs[0].text = "Acme Ltd"
    result = read_bytes(saved(document), "a.DOCX")
    assert result.text == "# Terms\n\n- Pay now\n\n## Notice\n\nAcme Ltd"
    assert [place for _, place in result.places] == ["Terms", "Notice", "header or footer"]


def test_word_keeps_tracked_changes_controls_text_boxes_and_footnotes():
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    document = word(
        f"<w:p>{run('Pay in ')}<w:del><w:r><w:delText>60</w:delText></w:r></w:del><w:ins>{run('30')}</w:ins>",
        '<w:r><w:footnoteReference w:id="2"/></w:r>',
        f'<w:r><mc:AlternateContent><mc:Choice Requires="w">{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>',
        f"</mc:AlternateContent></w:r></w:p><w:sdt><w:sdtContent><w:p>{run('Signed')}</w:p></w:sdtContent></w:sdt>",
    )
    notes = f'<w:footnotes {WORD_NAMESPACES}><w:footnote w:id="2"><w:p>{run("Days")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert read_bytes(saved(document), "a.docx").text == (
        "Pay in {deleted: 60}{inserted: 30}[^2]\n\nBoxed\n\nSigned\n\n[^2]: Days"
    )


def test_word_powers_and_fractions_do_not_become_other_numbers():
    power = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>'
    half = (
        '<f xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math">'
        "<num><r><t>1</t></r></num><den><r><t>2</t></r></den></f>"
    )
    document = word(f"<w:p>{run('10')}{power}{run(' or ')}{half}</w:p>")
    assert read_bytes(saved(document), "a.docx").text == "10^6 or (1)/(2)"


def test_word_clauses_get_their_automatic_numbers():
    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="77"/></w:numPr></w:pPr>' + run("x") + "</w:p>"
    document = word(*(item.format(level) for level in [0, 1, 2, 2, 1, 0, 1]))
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (style, text) in enumerate([("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")])
    )
    definitions = parse_xml(
        f'<w:numbering {WORD_NAMESPACES}><w:abstractNum w:abstractNumId="77">{levels}</w:abstractNum>'
        '<w:num w:numId="77"><w:abstractNumId w:val="77"/></w:num></w:numbering>'
    )
    document.part.numbering_part.element.extend(list(definitions))
    assert read_bytes(saved(document), "a.docx").text.split()[::2] == ["1.", "1.1", "(i)", "(ii)", "1.2", "2.", "2.1"]


def test_word_tables_repeat_merged_cells_and_keep_nested_tables():
    document = word()
    outer = document.add_table(3, 2)
    for index, text in enumerate(["Zone", "Sales", "North", "1", "", "2"]):
        outer.cell(*divmod(index, 2)).text = text
    outer.cell(1, 0).merge(outer.cell(2, 0))
    for cell, text in zip(outer.cell(2, 1).add_table(1, 2).rows[0].cells, ["Tea", "Milk"], strict=True):
        cell.text = text
    text = read_bytes(saved(document), "a.docx").text
    assert text == "| Zone | Sales |\n| North | 1 |\n| North | 2 |\n\n| Tea | Milk |"


def test_slides_keep_groups_tables_charts_and_notes():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Results"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text_frame.text = "Grouped"
    for cell, text in zip(slide.shapes.add_table(2, 2, 0, 0, 9, 9).table.iter_cells(), "abcd", strict=True):
        cell.text = text
    figures = CategoryChartData(number_format="0%")
    figures.categories = ["North"]
    figures.add_series("Share", [0.25])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, figures)
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    document = read_bytes(saved(deck), "a.pptx")
    assert document.labels == [(0, "a.pptx, slide 2")]
    assert document.text.split("\n\n") == [
        "# Results",
        "Grouped",
        "| a | b |\n| c | d |",
        "| Category | Share |\n| North | 25% |",
        "Notes: Speak slowly",
    ]


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (datetime.date(2024, 2, 1), "dd/mm/yy", "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), "m/d/yy h:mm", "2024-02-01 09:30:00"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00:00"),
        (0.0725, "0%", "7.25%"),
        (7, '0"%"', "7%"),
        (1234.5, "[$€-407]#,##0.00", "€1234.5"),
        (501, "00000", "00501"),
        (7, '0 "kg"', "7 kg"),
        (7, r"0.0\ \k\g;[Red]-0.0", "7 kg"),
        (1200, '#,##0.00"万元"', "1200 万元"),
        (1.5, '"$"#,##0.0"M"_)', "$1.5 M"),
        (1_500_000, '"$"#,##0.0,,"M"', "$1500000"),
        (1_234_567, "#,##0,_);(#,##0,)", "1234.567"),
        (-2_500_000, '"$"#,##0.0,,', "$-2.5"),
        (15_000, '0"."0,"万"', "15000"),
        (3, '"RMB"0', "3 RMB"),
        (0.1 + 0.2, "General", "0.3"),
        (False, "General", "FALSE"),
        ("=1+2", "General", "=1+2"),
    ],
)
def test_a_cell_keeps_its_meaning(value, style, shown):
    book = workbook([["Value"], [value]])
    book.active["A2"].number_format = style
    assert read_bytes(saved(book), "a.xlsx").text == f"# Q1\n\n| Value |\n| {shown} |"


@pytest.mark.parametrize(("stored", "shown"), [(b"3", "3"), (b"0", "=1+2")])
def test_a_formula_gives_its_stored_result_unless_that_is_a_placeholder(stored, shown):
    data = edited(saved(workbook([["=1+2"]])), SHEET, b"<v></v>", b"<v>%s</v>" % stored)
    assert read_bytes(data, "a.xlsx").text.endswith(f"| {shown} |")


def test_a_formula_with_a_blank_result_stays_blank():
    data = edited(saved(workbook([["a", '=IF(1,"")']])), SHEET, b'<c r="B1"', b'<c r="B1" t="str"')
    assert read_bytes(data, "a.xlsx").text == "# Q1\n\n| a |"


def test_every_sheet_is_read_whatever_size_it_states():
    book = workbook([["a", "b"], [1, 2]])
    book.create_sheet("Empty")
    book.create_sheet("Q2")["Z900"] = "Far"
    document = read_bytes(edited(saved(book), SHEET, b"A1:B2", b"A1:A1"), "a.xlsx")
    assert document.text == "# Q1\n\n| a | b |\n| 1 | 2 |\n\n# Q2\n\n| Far |"
    assert [place for _, place in document.places] == ["sheet Q1", "sheet Q2"]


def test_stacked_tables_each_get_their_title_and_one_header():
    first = [["Sales"], ["Zone", 2023, None], [None, "H1", "H2"], ["North", 1, 2], [None, 3, 4], [], ["South", 5, 6]]
    book = workbook([*first, [], ["Staff"], ["Team", "Size"], ["Ops", 9]])
    book.active.merge_cells("A4:A5")
    assert read_bytes(saved(book), "a.xlsx").text.split("\n\n")[1:] == [
        "Sales\n| Zone | 2023: H1 | 2023: H2 |\n| North | 1 | 2 |\n| North | 3 | 4 |\n| South | 5 | 6 |",
        "Staff\n| Team | Size |\n| Ops | 9 |",
    ]


@pytest.mark.parametrize(
    ("name", "question", "budget", "row", "header"),
    [
        ("sp500_financials.csv", "What is Nike's dividend yield?", 400, "| NKE |", "| Dividend Yield |"),
        ("half_year_segments_2023.xlsx", "PetCare sales in 2023", 400, "| PetCare | 9373 |", "2023: Sales |"),
        ("word_with_table.docx", "How many calories are in berries?", 80, "| Berries |", "| Calories per portion |"),
    ],
)
def test_a_question_about_a_table_gets_the_row_with_its_header(public_data, name, question, budget, row, header):
    whole = read(public_data / "files" / name).text
    kept = reduce(whole, objective=question, budget=budget).text
    header, row = (next(line for line in whole.splitlines() if part in line) for part in (header, row))
    assert row in kept[kept.index(header) :]


def test_a_long_sheet_reads_the_same_by_columns_as_cell_by_cell():
    rows = [
        ["Day", "Name", "Sum"],
        *([datetime.date(2024, 1, 1), (n % 7 and f"N{n}") or None, n / 4] for n in range(2500)),
    ]
    rows[2000:2000] = [[], [None, None, "n/a", "late"]]
    data = saved(workbook(rows))
    text = read_bytes(data, "a.xlsx").text
    assert "| 2024-01-01 |  | 350 |\n| 2024-01-01 | N1401 | 350.25 |" in text
    assert text == read_bytes(edited(data, SHEET, b"<c r=", b"<c  r="), "a.xlsx").text


def test_a_sheet_may_be_spelled_with_prefixes_and_without_addresses():
    cells = "<x:c t='inlineStr'><x:is><x:t><![CDATA[a<b]]></x:t></x:is></x:c><x:c/>\n<x:c t='b'>\n<x:v>1</x:v></x:c>"
    xml = f"<x:worksheet xmlns:x='x'><x:sheetData><x:row>{cells}</x:row></x:sheetData></x:worksheet>"
    data = saved(workbook([[1]]))
    data = edited(data, SHEET, zipfile.ZipFile(io.BytesIO(data)).read(SHEET), xml.encode())
    assert read_bytes(data, "a.xlsx").text == "# Q1\n\n| a<b | TRUE |"


def test_part_of_a_cell_may_be_struck_or_raised():
    parts = [TextBlock(InlineFont(strike=True), "5"), "3% of 10", TextBlock(InlineFont(vertAlign="superscript"), "6")]
    assert read_bytes(saved(workbook([[CellRichText(parts)]])), "a.xlsx").text.endswith("| {struck: 5}3% of 10^6 |")


def test_word_form_fields_styles_and_symbol_fonts_are_what_they_show():
    field = "<w:r><w:fldChar><w:ffData>{}</w:ffData></w:fldChar></w:r><w:r><w:instrText>FORM</w:instrText></w:r>"
    choices = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Low"/><w:listEntry w:val="High"/></w:ddList>'
    document = word(
        f"<w:p>{field.format('<w:checkBox><w:checked/></w:checkBox>')}{field.format(choices)}</w:p>",
        f'<w:p>{run("50")}<w:r><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>m</w:t></w:r>{run("g")}</w:p>',
    )
    document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.strike = True
    document.add_paragraph().add_run("No pets", "Gone")
    assert read_bytes(saved(document), "a.docx").text == "☑High\n\n50μg\n\n{struck: No pets}"


def test_a_picture_in_word_is_reported_unless_it_is_as_small_as_a_logo():
    document, picture = word(f"<w:p>{run('Text')}</w:p>"), io.BytesIO()
    Image.new("L", (8, 8)).save(picture, "PNG")
    for inches in 0.5, 4:
        document.add_picture(picture, width=int(inches * 914_400))
    assert read_bytes(saved(document), "a.docx").skipped == ("a.docx: 1 picture was not read.",)
