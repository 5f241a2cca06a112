"""Saved files. LibreOffice wrote the other formats of `terms`, `sales` and `deck` from the Office ones."""

import gzip
import io
import json
import random
import re
import zipfile
from pathlib import Path

import olefile
import pytest
from sample_files import archive, compound, edited, epub

from context_engine.core.errors import InputError
from context_engine.readers import read, read_bytes

FILES = Path(__file__).with_name("files")
RIGHT = {
    "struck.docx": "The tenant may {struck: not} sublet. Pay within {struck: 30}60 days.",
    "struck.html": "Pay within {deleted: 30}{inserted: 60} days.",
    "redline.docx": "{deleted: sixty (60)}{inserted: fifteen (15)} days.\n\n{deleted: Supplier shall indemnify",
    "footnote.pdf": "Revenue was $120^1 million",
    "symbols.docx": "Insured: ☐ Yes ☑ No\n\nDose: 50 μg",
    "math.docx": "d=√(a+b)\n\nA=P(1+r)^(n)",
    "sparse_table.pdf": "| Item | Debit | Credit |\n| Rent | 900.00 |  |\n| Refund |  | 120.00 |",
    "two_lists.pdf": "| Covered | Not covered |\n| • Fire | • Flood |",
    "form.pdf": "Amount claimed: {field amount: 1,840.50}",
    "chinese_date.xlsx": "| 甲-1 | 2024-03-15 |",
    "short_header.csv": "| name | status |  |  |\n| Ana | paid | yes | late |",
    "empty_fill.xlsx": "| Tea | 4 |",
    "link_bookmark.docx": "Rent is due on the fifth.",
    "link_null.docx": "Rent is due on the fifth.",
    "big5.txt": "本合約之尾款應於三月五日前支付",
    "sjis.csv": "| 品名 | 数量 |",
    "korean.txt": "잔금은 삼월 오일까지",
    "polish.txt": "Zapłata reszty ceny nastąpi",
    "russian.txt": "Остаток суммы",
    "declared.html": "本合約之尾款",
    "mail.eml": "From: a@example.com\nSubject: 合同付款\n\n尾款为 4,200 元",
    "escaped.jsonl": '{"问": "尾款何时支付"',
    "escaped.ipynb": "Rent is due.",
    "talk.srt": "The deposit is not refundable after March.",
}


def text_of(content, name):
    return read_bytes(content.encode(), name).text


@pytest.mark.parametrize("name", RIGHT)
def test_files_that_are_easily_misread_say_what_they_show(name):
    document = read(FILES / "misread" / name)
    assert RIGHT[name] in document.text and not document.skipped


@pytest.mark.parametrize("name", ["terms.docx", "terms.doc", "terms.rtf.gz", "terms.odt"])
def test_a_contract_says_the_same_in_every_format(name):
    document = read(FILES / name)
    removed = "struck" if name == "terms.doc" else "deleted"
    for passage in [
        "1. Payment\n\n1.1 Pay within {struck: 30}60 days.\n\n(a) Sales were $120^1 million.",
        f"is {{{removed}: sixty}}{{inserted: fifteen}} days.[^",
        "1.2 Dose: 50 μg ☑ Yes\n\n尾款为 4,200 元。",
        "| Zone | Sales |\n| North | 1 |\n| North | 2 |",
        "]: Working days.",
        ": Check with finance}",
    ]:
        assert passage in document.text
    assert document.text.count("Acme Ltd") == 1
    assert (document.text.index("(a) Sales"), "§1.1(a)") in document.places


@pytest.mark.parametrize("name", ["sales.xlsx", "sales.xls", "sales.ods"])
def test_a_workbook_says_the_same_in_every_format(name):
    document = read(FILES / name)
    assert document.text.split("\n\n")[1].splitlines() == [
        "Sales 2024",
        "| Item | Date | Share | Price | Code | Old |",
        "| Tea | 2024-03-15 | 7.25% | $1234.567 | 00501 | {struck: 30} |",
        "| 茶\\|叶 | 2024-03-15 | 50% | $2469.134 | 00007 | 60 |",
    ]
    assert "{comment: Estimate only}" in document.text
    assert [place for _, place in document.places] == ["sheet Q1", "sheet Hidden"]


@pytest.mark.parametrize("name", ["deck.pptx", "deck.ppt.gz", "deck.odp"])
def test_a_deck_says_the_same_in_every_format(name):
    document = read(FILES / name)
    assert "3% and 10^6 单位\n\nNotes: Speak slowly 0\n\n# Plans" in document.text
    assert "| Zone | Sales |\n| North | 12 |" in document.text
    assert [place for _, place in document.places] == ["slide 1", "slide 2", "slide 3"]
    if name == "deck.ppt.gz":  # This format has no strikes, and holds the chart as a picture.
        assert document.skipped == ("deck.ppt.gz: 1 picture was not read.",)
    else:
        assert "{struck: 5}3%" in document.text and "| North | 25 |" in document.text


@pytest.mark.parametrize("name", ["terms.docx", "terms.doc", "sales.xls", "sales.xlsx", "deck.odp"])
def test_content_tells_the_format_when_the_name_does_not(name):
    data = (FILES / name).read_bytes()
    assert read_bytes(data, "stdin").text == read_bytes(data, "a.pdf").text == read(FILES / name).text


@pytest.mark.parametrize("content", ["<html><table><tr><td>a<td>b<tr><td>1<td>2</table>", "a\tb\n1\t2"])
def test_an_export_that_is_only_named_xls_is_read(content):
    assert text_of(content, "report.xls") == "| a | b |\n| 1 | 2 |"


@pytest.mark.parametrize("name", ["terms.docx", "sales.xlsx", "deck.pptx"])
def test_strict_open_xml_reads_as_the_usual_kind(name):
    def strict(xml):
        for kind in "wordprocessingml", "spreadsheetml", "presentationml", "drawingml", "officeDocument":
            xml = xml.replace(
                f"schemas.openxmlformats.org/{kind}/2006/".encode(), f"purl.oclc.org/ooxml/{kind}/".encode()
            )
        return xml

    with zipfile.ZipFile(FILES / name) as usual:
        data = archive({part: strict(usual.read(part)) for part in usual.namelist()})
    assert read_bytes(data, name) == read(FILES / name)


def test_rtf_symbols_and_emphasis_are_what_they_show():
    content = (
        r"{\rtf1\ansi{\fonttbl{\f0 Arial;}{\f3\fcharset2 Symbol;}}{\b Dose}: {\i 50} {\f3\fs20 m}g, "
        r'{\field{\*\fldinst SYMBOL 163 \\f "Symbol" \\s 10}{\fldrslt\f3\fs20}} 10\up6 6\up0  in C:\\b\par}'
    )
    assert text_of(content, "a.rtf") == "Dose: 50 μg, ≤ 10^6 in C:\\b"


def test_a_book_is_read_in_its_own_order_with_its_styles():
    data = epub(
        "<p>Preface</p>",
        '<h1>Rent</h1><p>It is <span class="x">5</span>3%.</p>',
        styles=".x{text-decoration:line-through}",
    )
    document = read_bytes(data, "a.epub")
    assert document.text == "Preface\n\n# Rent\n\nIt is {struck: 5}3%."
    assert document.places == ((0, "part 1"), (9, "Rent"))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<s>No pets. No noise.</s>", "{struck: No pets.} {struck: No noise.}"),
        ("<del><p>One</p><p>Two</p></del>", "{deleted: One}\n\n{deleted: Two}"),
        ('<table><tr style="text-decoration: line-through"><td>a<td>1</table>', "| {struck: a} | {struck: 1} |"),
        (
            '$120<span style="vertical-align: super">1</span>, 1<sup>st</sup>, 10<sup>-</sup><sup>3</sup>',
            "$120^1, 1st, 10^-3",
        ),
        ("H<sub>2</sub>O, 101<sub>2</sub>, <sup>1</sup>5 apples", "H2O, 101_2, ^1 5 apples"),
        ("<math><mfrac><mn>1</mn><msqrt><mn>2</mn></msqrt></mfrac></math>", "(1)/(√(2))"),
        ("<math><msubsup><mi>x</mi><mn>1</mn><mn>2</mn></msubsup></math>", "x_(1)^(2)"),
        ('<input type=checkbox checked>Paid<input value="12"><input type=password value=x>', "☑ Paid 12"),
        ('<ol type="a" start="2"><li>Rent</ol>', "b. Rent"),
    ],
)
def test_a_web_page_keeps_the_formatting_that_has_meaning(page, text):
    assert text_of(page, "a.html") == text


def test_a_transcript_is_turns_with_their_times():
    content = (
        "WEBVTT\n\nNOTE by a program\n\nid/1-0\n00:01.000 --> 00:03.000 line:0\n<v Ana Li>The deposit is</v>\n\n"
        "id/1-1\n00:03.000 --> 00:04.000\n<v Ana Li>not <i>refundable</i> &amp; due.</v>\n\n"
        "1:02:03.000 --> 1:02:04.000\nBo: How much?\n\n7\n1:02:05.000 --> 1:02:06.000\n张三：尾款为\n4200"
    )
    document = read_bytes(content.encode(), "a.vtt")
    assert document.text == "Ana Li: The deposit is not refundable & due.\nBo: How much?\n张三: 尾款为 4200"
    assert [place for _, place in document.places] == ["00:00:01", "01:02:03", "01:02:05"]


def test_a_figure_that_is_a_whole_subtitle_is_not_taken_for_the_next_one_s_number():
    content = "1\n00:00:01,000 --> 00:00:02,000\nIt costs\n\n2\n00:00:02,000 --> 00:00:03,000\n40\n\n"
    assert text_of(content + "3\n00:00:03,000 --> 00:00:04,000\n50\n", "a.srt") == "It costs 40 50"


def test_a_notebook_gives_its_cells_and_outputs_and_reports_its_plots():
    outputs = [{"text": ["4\n"]}, {"data": {"image/png": "AAAA"}}, {"ename": "KeyError", "evalue": "x"}]
    cells = [
        {"cell_type": "markdown", "source": "# 租金"},
        {"cell_type": "code", "source": ["2 + 2"], "outputs": outputs},
    ]
    document = read_bytes(json.dumps({"cells": cells}).encode(), "a.ipynb")
    assert document.text == "# 租金\n\n```\n2 + 2\n```\n\nOutput:\n4\n\nOutput:\nKeyError: x"
    assert document.places[1] == (6, "cell 2") and document.skipped == ("a.ipynb: 1 picture was not read.",)


def test_xml_gives_a_line_for_each_record_and_paragraph():
    content = (
        '<a><item id="7"><name>Tea &amp; cake</name><price>3</price></item><p>10<sup>6</sup> in <ref>2</ref>5</p></a>'
    )
    assert text_of(content, "a.xml").splitlines() == [
        "a:",
        "item (id: 7): {name: Tea & cake; price: 3}",
        "p: 10^6 in 2 5",
    ]
    assert text_of("<a>not closed", "a.xml") == "<a>not closed"


def test_xml_cannot_bring_in_another_file(tmp_path):
    (tmp_path / "private").write_text("the combination")
    content = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]><a>&x;</a>'
    assert "combination" not in text_of(content, "a.xml")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", compound({"EncryptionInfo": b"x", "EncryptedPackage": b"x"}), "encrypted"),
        ("a.doc", compound({"WordDocument": b"\xec\xa5\xc1\0" + bytes(7) + b"\1"}), "encrypted"),
        ("a.doc", compound({"WordDocument": b"\xdc\xa5\x65\0" + bytes(8)}), "Word 95"),
        ("a.doc", (FILES / "terms.doc").read_bytes()[:9000], "cut off"),
        ("a.vsd", compound({"VisioDocument": b"x"}), "Export it as PDF"),
        (
            "a.odt",
            edited((FILES / "terms.odt").read_bytes(), "META-INF/manifest.xml", b"file-entry", b"encryption-data"),
            "encrypted",
        ),
        ("a.zip", archive({"a.bin": bytes(range(256)) * 9}), "a.bin was not read"),
        ("a.gz", gzip.compress(b"text " * 99)[:-9], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_gets_its_true_cause(name, data, cause):
    with pytest.raises(InputError, match=f"^Cannot read {name}: .*{cause}.*\\.$"):
        read_bytes(data, name)


def test_an_old_word_file_that_claims_billions_of_lists_does_not_end_the_process():
    data = (FILES / "terms.doc").read_bytes()
    file = olefile.OleFileIO(data)
    word, tables = (file.openstream(name).read() for name in ("WordDocument", "1Table"))
    at = int.from_bytes(word[0x2EA:0x2EE], "little")
    with pytest.raises(InputError, match="damaged"):
        read_bytes(compound({"WordDocument": word, "1Table": tables[:at] + b"\xff" * 4 + tables[at + 4 :]}), "a.doc")


def damaged(data, rng):
    """Bytes changed, cut or repeated: in an archive, within one member, so that the damage reaches our own parsing."""
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as source:
            members = {name: source.read(name) for name in source.namelist()}
        name = rng.choice([name for name in members if len(members[name]) > 99 and "theme" not in name])
        return archive(members | {name: damaged(members[name], rng)})
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at, size = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 4, 30])
        if (figure := re.compile(rb'(?<=["a-z])\d+').search(data, at)) and rng.random() < 0.6:
            data[figure.start() : figure.end()] = rng.choice([b"0", b"-1", b"99", b"999999", b"9" * 12, b""])
        else:
            data[at : at + size] = rng.choice(
                [rng.randbytes(size), b"\xff" * size, bytes(size), data[at : at + size] * 9]
            )
    return bytes(data)


def check_reading(data, name):
    try:
        document = read_bytes(data, name)
    except InputError as error:
        assert str(error).isprintable()
    else:
        offsets = [offset for offset, _ in document.labels]
        assert offsets == sorted(set(offsets)) and offsets[-1] < len(document.text)
        assert b"\r" not in document.text.encode() and all(map(str.isprintable, document.skipped))


@pytest.mark.parametrize("name", ["terms.doc", "terms.odt", "sales.xls", "sales.xlsx", "sales.ods", "misread/form.pdf"])
def test_a_damaged_file_gives_clean_text_or_one_line_of_error(name):
    rng = random.Random(name)
    for _ in range(12):
        check_reading(damaged((FILES / name).read_bytes(), rng), name)


def test_a_csv_file_may_hold_one_table_under_another():
    text = read_bytes(b"id,qty\n1,3\n\n2,7\n\nid,qty\n3,1\n\nPeople\nname,land\nAcme,US\n", "two.csv").text
    assert text.endswith("| 2 | 7 |\n| id | qty |\n| 3 | 1 |\n\nPeople\n| name | land |\n| Acme | US |")
