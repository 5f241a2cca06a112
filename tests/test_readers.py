import json
import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sample_files import pdf, saved, word, workbook

from context_engine.core.errors import InputError
from context_engine.readers import Document, decode, limits, read, read_bytes, walk

SUFFIXES = [".txt", ".md", ".csv", ".tsv", ".json", ".html", ".pdf", ".docx", ".pptx", ".xlsx"]
SUFFIXES += [".xml", ".jsonl", ".ipynb", ".eml", ".mbox", ".srt", ".doc", ".xls", ".zip"]
WESTERN = [
    "café",
    "Hélène",
    "Été 2023 : coût élevé, 12 €.\nDéjà payé.",
    "The company’s Zürich office",
    "Größe",
    "créée à l’été",
    "±5°",
    "item,price\nTea,£3\nMilk,£2\n",
    "sku;prix\nCrème;3\n",
]
CHINESE = ["你好", "合同期限为三年。\n到期自动续约。", "name,sex\nLi,男\n", "（1358年），"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


def text_of(content, name):
    return read_bytes(content.encode(), name).text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("texts", "legacy"), [(WESTERN, "cp1252"), (CHINESE, "gb18030")])
def test_short_texts_read_the_same_in_every_encoding(texts, legacy, line_end):
    for text in texts:
        for encoding in [*UNICODE, legacy]:
            assert decode(text.replace("\n", line_end).encode(encoding)) == text, encoding


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("男 女", "gbk"),
        ("北京市朝阳区", "gbk"),
        ("£3 £4", "cp1252"),
        ("Wrocław Gdańsk", "cp1250"),
        ("piątego miesiąca świadczeń", "iso8859-2"),
        ("Müller Peña Zürich", "mac-roman"),
        ("Müller Peña Zürich", "cp850"),
        ("Москва Тула", "cp1251"),
        ("綠茶 數量", "big5"),
        ("Zürich", "utf-16-le"),
    ],
)
def test_a_few_words_far_down_a_table_of_figures_tell_its_encoding(words, encoding):
    text = "a,1\n" * 60_000 + "".join(f"{word},{n}\n" for n in range(300) for word in words.split())
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "is_in_doubt"),
    [
        (b"Day;Kg\n1.2.2024;1,250\n2.2.2024;3,500", True),
        (b"Day;Kg\n1;1,250\n2;3,5", False),
        (b"Day;Kg\n1;1,250\n2;0,500", False),
        (b"Day;Kg\n1;1,250\n2;3,500,000", False),
        (b'Day,Kg\n1,"1,250"\n2,"3,500"', False),
    ],
)
def test_a_comma_that_may_be_decimal_between_semicolons_is_reported(data, is_in_doubt):
    assert ["1,250 may have a decimal comma" in each for each in read_bytes(data, "a.csv").skipped] == [
        True
    ] * is_in_doubt


def test_a_damaged_byte_is_reported_and_does_not_garble_the_rest():
    document = read_bytes("合同期限为三年。到期自动续约。".encode()[:-1], "a.txt")
    assert document.text == "合同期限为三年。到期自动续约\ufffd"
    assert document.skipped == ("a.txt: 1 damaged character was not read.",)


@pytest.mark.parametrize(
    ("charset", "encoding", "text"),
    [
        ("iso-8859-2", "iso-8859-2", "5 ś"),
        ("gb2312", "gbk", "朱镕基"),
        ("gb2312", "utf-8", "朱镕基"),
        ("latin1", "cp1252", "5 €"),
    ],
)
def test_a_web_page_is_read_in_the_charset_that_it_means(charset, encoding, text):
    assert read_bytes(f'<meta charset="{charset}"><p>{text}'.encode(encoding), "a.html").text == text


def test_an_accent_that_was_saved_apart_joins_its_letter():
    assert text_of("Cafe\u0301", "a.txt") == text_of("Cafe\u0301", "a.md") == "Caf\xe9"


def test_one_accent_in_a_long_western_text_is_not_taken_for_chinese():
    text = "The office is open.\n" * 700 + "Ask in Zürich.\n" + "The office is shut.\n" * 3000
    assert decode(text.encode("cp1252")) == text


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")), st.sampled_from(UNICODE))
def test_unicode_is_never_misread(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_nul_is_text_and_a_lone_surrogate_is_replaced():
    assert text_of("a\0b <|endoftext|>", "log") == "a\0b <|endoftext|>"
    assert text_of('"a\\ud800b"', "x.json") == '"a\ufffdb"'


def test_markdown_is_unchanged_and_its_headings_are_its_places():
    text = "---\ntitle: x\n# a comment\n---\n# [Setup](#s)\n```sh\n# not a heading\n```\n## Using **C#** ##\nText\n"
    document = read_bytes(text.encode(), "docs/Guide.MD")
    assert document.text == text
    assert document.labels == [
        (0, "Guide.MD"),
        (text.index("# [Setup"), "Guide.MD, Setup"),
        (text.index("## Using"), "Guide.MD, Using C#"),
    ]


@given(st.text(max_size=300), st.text(max_size=300))
def test_a_label_is_one_short_line_without_square_brackets(name, place):
    [(offset, label)] = Document(name, "text", ((0, place),)).labels
    assert offset == 0 and len(label) <= 162 and label.isprintable() and not {"[", "]"} & set(label)


@pytest.mark.parametrize(
    "content",
    [
        'Item,Price\n"Tea, green","1,5"\nMilk,2\n',
        "Item;Price\r\nTea, green;1,5\r\nMilk;2\r\n",
        "Item\tPrice\nTea, green\t1,5\nMilk\t2",
        '```csv\nItem,Price\n"Tea, green","1,5"\nMilk,2\n```\n',
        "sep=;\nItem;Price\nTea, green;1,5\nMilk;2\n",
        '\n,Item, Price,\n,,,\n,"Tea,\ngreen", "1,5",\n\n,Milk,2,\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert text_of(content, "t.csv") == "| Item | Price |\n| Tea, green | 1,5 |\n| Milk | 2 |"


def test_titles_above_the_header_are_plain_lines():
    content = "Prices, 2024;;\nExported:;today\n\nItem;Price;Stock\nTea;1;2\n"
    assert text_of(content, "t.csv") == "Prices, 2024\nExported: today\n| Item | Price | Stock |\n| Tea | 1 | 2 |"


def test_a_header_on_two_rows_becomes_one():
    text = text_of("Who,,Pay,\nName,City,Base,Bonus\nAna,Rome,10,2", "t.csv")
    assert text == "| Who: Name | Who: City | Pay: Base | Pay: Bonus |\n| Ana | Rome | 10 | 2 |"


def test_odd_cells_stay_whole():
    assert text_of('a\tb\n"Hi" she said\t"open\nx|y\t2', "t.tsv").splitlines()[1:] == [
        '| "Hi" she said | "open |',
        "| x\\|y | 2 |",
    ]
    assert "x" * 200_000 in text_of("a,b\n1," + "x" * 200_000, "t.csv")


def test_json_keeps_chinese_digits_and_repeated_keys():
    content = '{"n": 12345678901234567890.10, "n": 1e400, "city": "\\u5317\\u4eac"}'
    assert text_of(content, "x.json") == '{"n": 12345678901234567890.10, "n": 1e400, "city": "北京"}'


def test_json_has_a_record_on_each_line():
    records = [{"id": n, "name": f"Customer {n}"} for n in range(50)]
    assert '\n{"id": 7, "name": "Customer 7"},\n' in text_of(json.dumps({"all": records}, indent=4), "x.json")
    assert text_of('{"a":1}\n{"a":2}\n', "x.json") == '{"a": 1}\n{"a": 2}'


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(st.text(), v)
    )
)
def test_json_keeps_its_meaning(value):
    assume(unicodedata.is_normalized("NFC", json.dumps(value, ensure_ascii=False)))
    assert json.loads(text_of(json.dumps(value), "x.json")) == value


def test_a_web_page_gives_its_content_without_scripts_and_menus():
    page = """<title>Shop</title><script>track()</script><nav>Home</nav>
    <div class="top-menu"><a href="/a">About</a> <a href="/b">Jobs</a></div><p style="display: none">Hidden</p>
    <div class="menu">Soup of the <b>day</b>,
    10<sup>3</sup> ml<br>Bread</div><ol start="3"><li><p>Order</p><li>Pay</ol><pre>if x:\n    y</pre>
    <footer>Imprint</footer></body></html><p>Closed on Mondays</p>"""
    assert text_of(page, "x.html").split("\n\n") == [
        "# Shop",
        "Soup of the day, 10^3 ml\nBread",
        "3. Order",
        "4. Pay",
        "```\nif x:\n    y\n```",
        "Closed on Mondays",
    ]
    assert text_of("<div>Banner</div><main><h1>News</h1>Text</main>", "x.htm") == "# News\n\nText"


def test_a_table_in_a_web_table_follows_it():
    page = "<title>T</title><article><table><tr><th>a<th>b<tr><td>1<td>2<table><tr><td>x<td>y</table></table>"
    assert text_of(page, "x.html") == "# T\n\n| a | b |\n| 1 | 2 |\n\n| x | y |"


def test_a_web_table_keeps_its_spans_even_inside_a_layout_table():
    page = """<table><tr><td>Intro<table><caption>Sales</caption>
    <tr><th rowspan=2>Zone<th colspan=2>2023<tr><th>H1<th>H2
    <tr><td rowspan=2>North<td>1<td>2<tr><td>3<td>4</table></td><td>Aside</td></tr></table>"""
    assert text_of(page, "x.html") == (
        "Intro\n\nSales\n| Zone | 2023: H1 | 2023: H2 |\n| North | 1 | 2 |\n| North | 3 | 4 |\n\nAside"
    )


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", b" \n", "no text"),
        ("a.bin", bytes(range(256)) * 9, "known format"),
        ("a.txt", b"\1\2\3\4" * 9, "known encoding"),
        ("a.txt", b"\x81\0\xff\1\2" * 9, "known encoding"),
        ("a.rtf", b"{\\rtf1 Hello", "cut off"),
        ("a.heic", b"\0\0\0\x18ftypheic", "Save it as JPEG"),
        ("a.csv", b'a,b\n1,"cut', "quoted cell"),
        ("a.json", b'{"a": [1,', "line 1"),
        ("a.json", b"[" * 100_000, "nested"),
        ("a.html", b"<div>" * 5000 + b"deep", "nested"),
        ("a.html", b"<div id=app></div><script src=app.js></script>", "scripts"),
        ("a.pdf", pdf([(72, 700, "Text")])[:-40], "cut off"),
        ("a.pdf", pdf([(72, 700, "Text")], encrypt="secret"), "encrypted"),
        ("a.pdf", pdf([]), "no text"),
        ("a.docx", saved(word())[:2000], "cut off"),
        ("a.docx", b"Not Found", "not a .docx"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_with_the_file_and_the_cause(name, data, cause):
    with pytest.raises(InputError, match=f"^Cannot read {name}: .*{cause}.*\\.$"):
        read_bytes(data, name)


def test_a_path_that_is_no_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.txt: there is no such file"):
        read(tmp_path / "gone.txt")
    with pytest.raises(InputError, match="folder"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("limit", "name", "data"),
    [
        ("FILE_BYTES", "a.txt", b"text"),
        ("UNPACKED_BYTES", "a.docx", saved(word())),
        ("PAGES", "a.pdf", pdf([], [], [], [])),
        ("TABLE_CELLS", "a.csv", b"a,b\n1,2"),
        ("SHEET_ROWS", "a.xlsx", saved(workbook([[1]] * 4))),
        ("CHARACTERS", "a.xlsx", saved(workbook([["long text"]]))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused(limit, name, data, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match="over the limit of 3 "):
        read(tmp_path / name)


@given(st.binary() | st.text('<>/tdr#`"{}[],;\r\n\t a1').map(str.encode), st.sampled_from(SUFFIXES))
def test_any_bytes_give_clean_text_or_an_input_error(data, suffix):
    try:
        document = read_bytes(data, "x" + suffix)
    except InputError as error:
        assert str(error).isprintable()
    else:
        offsets = [offset for offset, _ in document.labels]
        assert b"\r" not in document.text.encode()
        assert offsets == sorted(set(offsets)) and offsets[0] == 0 and offsets[-1] < len(document.text)


def test_walk_is_sorted_and_skips_hidden_files_locks_pipes_and_loops(tmp_path):
    for name in ["b.txt", "a/z.txt", "a/.secret", ".git/config", "~$b.docx"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    found = walk([tmp_path, str(tmp_path / "a/.secret"), tmp_path / "gone"])
    assert [str(path.relative_to(tmp_path)) for path in found] == ["a/z.txt", "b.txt", "a/.secret", "gone"]


def test_reading_text_loads_no_other_format_library():
    code = "import sys, context_engine.readers as r; r.read_bytes(b'hi', 'a'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lxml", "pypdfium2", "openpyxl", "langchain_core", "langgraph"} & set(loaded)


def test_every_public_file_yields_its_phrase(public_data):
    for entry in json.loads((public_data / "files/files.json").read_text("utf-8")):
        assert entry["must_contain"] in read(public_data / "files" / entry["file"]).text
