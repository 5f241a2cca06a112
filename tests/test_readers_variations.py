"""The same faults as in `files/misread`, as other programs write them."""

import base64
import gzip
import io
import struct
from pathlib import Path

import olefile
import pytest
from openpyxl.styles import Font
from reportlab.pdfgen.canvas import Canvas
from sample_files import compound, edited, saved, word, workbook

from context_engine.core.errors import InputError
from context_engine.readers import read_bytes

FILES = Path(__file__).parent / "files"
WORDS = "The parties agree to what follows, as it is set out here at some length. " * 2
MIXED = b"From: a@example.com\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n%s\n--b--\n"


def place_of(words, document):
    return [place for offset, place in document.places if offset <= document.text.index(words)][-1]


def doc_streams():
    file = olefile.OleFileIO(FILES / "terms.doc")
    return {name: file.openstream(name).read() for name in ("WordDocument", "1Table")}


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<style>#a{text-decoration:line-through}</style><b id=a>60</b>30", "{struck: 60}30"),
        (
            "<style>.old > i.n{text-decoration:line-through}</style><b class=old><i class=n>5</i></b><i class=n>3",
            "{struck: 5}3",
        ),
        ("<style>@media screen{u{text-decoration:line-through}}</style><u>60</u>30", "{struck: 60}30"),
        ('$120<span style="position:relative;font-size:7pt;top:-3pt">1</span>', "$120^1"),
        ('$120<font style="vertical-align:top">1</font> <span style="vertical-align:top">2</span>', "$120^1 2"),
        ('10<span style="margin-top:-1px;padding-bottom:2px">0</span> 4<sup>.5</sup>', "100 4^.5"),
        ("""50 <font face=Symbol>m</font>g <span style='font-family:"Wingdings 2"'>R</span>""", "50 μg ☑"),
        ("<pre><del>60</del>30</pre>", "```\n{deleted: 60}30\n```"),
    ],
)
def test_a_web_page_says_what_its_styles_show(page, text):
    assert read_bytes(page.encode(), "a.html").text == text


def test_a_symbol_font_may_come_from_a_style():
    document = word('<w:p><w:r><w:sym w:font="Arial" w:char="00B1"/></w:r></w:p>')
    document.styles["Strong"].font.name = "Symbol"
    paragraph = document.add_paragraph()
    paragraph.add_run("m", "Strong")
    paragraph.add_run("g", "Strong").font.name = "Arial"
    assert read_bytes(saved(document), "a.docx").text == "±\n\nμg"
    flat = """<o:document xmlns:o="{0}office:1.0" xmlns:s="{0}style:1.0" xmlns:t="{0}text:1.0"><o:styles>
    <s:style s:name="G"><s:text-properties s:font-name="Symbol"/></s:style></o:styles>
    <o:body><o:text><t:p><t:span t:style-name="G">m</t:span>g</t:p></o:text></o:body></o:document>"""
    assert read_bytes(flat.format("urn:oasis:names:tc:opendocument:xmlns:").encode(), "a.fodt").text == "μg"


@pytest.mark.parametrize(
    ("style", "text"),
    [('"HK$"#,##0', "HK$45366"), ('0.00 "EUR"', "45366 EUR"), ("m/d/yyyy;0", "2024-03-15"), ("aaaa", "2024-03-15")],
)
def test_a_number_keeps_the_meaning_of_its_format(style, text):
    book = workbook([["a", 45366]])
    book.active["B1"].number_format = style
    assert read_bytes(saved(book), "a.xlsx").text.endswith(f"| a | {text} |")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Остаток платежа вносится в марте", "koi8-r"),
        ("Остаток платежа вносится в марте", "cp866"),
        ("Ödeme üç gün içinde yapılır, teşekkürler", "cp1254"),
        ("½ off €5", "cp1252"),
    ],
)
def test_a_rarer_encoding_is_chosen_only_when_it_clearly_fits(text, encoding):
    assert read_bytes(text.encode(encoding), "a.txt").text == text


@pytest.mark.parametrize(
    ("title", "place"),
    [
        ("Exhibit A-1", "Exhibit A-1"),
        (" " * 30 + 'EXHIBIT "A" - DEFINITIONS', 'EXHIBIT "A"'),
        ("Attachment 1 to the Agreement", "Attachment 1"),
        ("附件：定义", "附件"),
        ("IN WITNESS WHEREOF, they sign.", "lines 5-7"),
        ("Exhibit A is attached.", "§2"),
    ],
)
def test_an_annex_is_no_part_of_the_last_clause(title, place):
    text = f"1. Rent. {WORDS}\n\n2. Law. {WORDS}\n\n{title}\n\nHERE. {WORDS}"
    assert place_of("HERE", read_bytes(text.encode(), "a.txt")) == place


def test_an_annex_ends_the_last_heading_but_a_list_of_annexes_does_not():
    document = word()
    for title in "Rent", "Term", "Law":
        document.add_heading(title, 1)
    for text in "Exhibit A - Prices", "Exhibit B - Sites", f"LAST. {WORDS}", "EXHIBIT A", f"HERE. {WORDS}":
        document.add_paragraph(text)
    found = read_bytes(saved(document), "a.docx")
    assert (place_of("LAST", found), place_of("HERE", found)) == ("Law", "EXHIBIT A")


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ('Content-Disposition: attachment; filename="尾款合同.txt"\n\nx'.encode("gbk"), "Attachment: 尾款合同.txt"),
        (b"Content-Type: text/plain; charset=x-mac-roman\n\n\xa35", "£5"),
        (
            b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
            + base64.b64encode("Subject: 尾 =?utf-8?B?5qy+?=\n\nInner".encode()),
            "Subject: 尾 款\n\nInner",
        ),
    ],
)
def test_mail_that_bends_the_standard_is_read(part, text):
    assert text in read_bytes(MIXED % part, "a.eml").text


def test_a_part_of_a_message_that_its_boundary_misses_is_reported():
    broken = MIXED.replace(b"=b", b"=c") % b"Content-Type: text/plain\n\nLost"
    assert read_bytes(broken, "a.eml").skipped == ("a.eml: a damaged part of the message was not read.",)


def test_mail_with_no_suffix_is_known_by_any_of_its_headers():
    mail = b"Subject: Rent\nMIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\nRHVl"
    assert read_bytes(mail, "1710495000").text == "Subject: Rent\n\nDue"


def test_an_object_in_an_old_document_or_in_a_sheet_is_reported():
    old = compound(doc_streams() | {"ObjectPool": {"_1": {"\x01Ole": b"x", "Package": b"x"}}})
    assert read_bytes(old, "a.doc").skipped == ("a.doc: 1 embedded object was not read.",)
    book = workbook([["a"]])
    book.active["A1"].hyperlink = "/xl/styles.xml"
    part = "xl/worksheets/_rels/sheet1.xml.rels"
    new = edited(edited(saved(book), part, b"/hyperlink", b"/oleObject"), part, b'TargetMode="External"', b"")
    assert read_bytes(new, "a.xlsx").skipped == ("a.xlsx: 1 embedded object was not read.",)


def test_a_document_whose_sectors_link_in_a_circle_is_refused():
    data = bytearray((FILES / "terms.doc").read_bytes())
    file = olefile.OleFileIO(bytes(data))
    file.root.build_sect_chain(file)
    last = file.root.sect_chain[-1]
    struct.pack_into("<I", data, 512 * (1 + struct.unpack_from("<I", data, 76)[0]) + 4 * last, last)
    with pytest.raises(InputError, match="damaged"):
        read_bytes(bytes(data), "a.doc")


def test_sideways_text_in_a_pdf_is_not_taken_for_raised():
    canvas = Canvas(io.BytesIO())
    canvas.drawString(72, 700, "The title of the page stands level, as do most of its words.")
    canvas.rotate(90)
    canvas.drawString(300, -100, "Sales in 2023 by region")
    assert "Sales in 2023 by region" in read_bytes(canvas.getpdfdata(), "a.pdf").text


def test_a_tick_in_a_sheet_is_not_the_letter_that_stores_it():
    book = workbook([["Paid", "ü"]])
    book.active["B1"].font = Font(name="Wingdings")
    assert read_bytes(saved(book), "a.xlsx").text.endswith("| Paid | ✓ |")


@pytest.mark.parametrize("text", ["the “A” shares", "£3 × 2", "5 µg for ½ at ±5°, §3"])
def test_english_with_only_signs_is_not_taken_for_another_alphabet(text):
    assert read_bytes(text.encode("cp1252"), "a.txt").text == text


def test_the_old_formats_show_a_symbol_font():
    deck = gzip.decompress((FILES / "deck.ppt.gz").read_bytes())
    assert "Πλανσ" in read_bytes(deck.replace("Calibri".encode("utf-16-le"), "Symbol\0".encode("utf-16-le")), "a").text
    terms = (FILES / "terms.doc").read_bytes()
    assert terms.count(b"m\xf0") == 1 and "50 μg" in read_bytes(terms.replace(b"m\xf0", b"m\0"), "a").text


def test_rtf_may_give_a_symbol_twice():
    assert read_bytes(rb"{\rtf1{\fonttbl{\f7 Wingdings;}}Paid {\f7\u252\'fc}\par}", "a.rtf").text == "Paid ✓"


def test_hidden_text_in_the_old_formats_is_not_in_force():
    assert read_bytes(rb"{\rtf1 Pay in {\v 60}30 days\par}", "a.rtf").text == "Pay in {struck: 60}30 days"
    assert "{struck: Hidden words}" in read_bytes((FILES / "terms.doc").read_bytes(), "a.doc").text
