"""`batch --out` as a spreadsheet."""

import csv
import io
import json
import re
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import WRITE, failure

from context_engine import InputError, run_batch
from context_engine.batch.spreadsheet import FORMATS, rows
from context_engine.cli.fields import schema_of

FIELDS = "tenant, rent: number, start: date, renews: boolean"
LEASES = {
    "a.txt": ("青岚公司 rents the hall for $1,250.50 from 14 March 2021.", ["青岚公司", 1250.5, "2021-03-14", True]),
    "b.txt": ("The tenant is =SUM(A1), at no stated rent.", ["=SUM(A1)", None, None, None]),
}


@pytest.fixture
def batch(cli, server):
    Path("leases").mkdir()
    for name, (text, _) in LEASES.items():
        Path("leases", name).write_text(text)
    Path("leases/c.pdf").write_bytes(b"%PDF-1.7 torn")

    def answer(seen):
        values = LEASES["a.txt" if "青岚" in seen.text else "b.txt"][1]
        return dict(zip(["tenant", "rent", "start", "renews"], values, strict=True))

    server.planner, server.answer = WRITE, answer
    options = ["--processes", 0, "--base-url", server.url]
    return lambda out, fields=FIELDS: cli(
        "batch", "Extract the terms", "leases", "--out", out, "--fields", fields, *options
    )


def cells(data):
    header, *table = openpyxl.load_workbook(io.BytesIO(data)).active.iter_rows()
    return [dict(zip([cell.value for cell in header], row, strict=True)) for row in table]


def records(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def line(output, citations=()):
    facts = {"source": "a.txt", "status": "completed", "warnings": [], "thread_id": "t"}
    return facts | {"output": output, "citations": citations}


def test_a_workbook_has_typed_cells_empty_ones_and_a_row_that_says_why_a_file_failed(batch):
    assert batch("fields.xlsx").status == 1
    a, b, c = cells(Path("fields.xlsx").read_bytes())
    assert [cell.value for cell in a.values()][:6] == [
        "leases/a.txt",
        "青岚公司",
        1250.5,
        datetime(2021, 3, 14),
        True,
        None,
    ]
    assert (b["tenant"].value, b["tenant"].data_type, b["rent"].value, b["error"].value) == (
        "=SUM(A1)",
        "s",
        None,
        None,
    )
    assert "c.pdf" in c["error"].value and c["tenant"].value is None


def test_a_value_that_the_model_cites_gets_its_quote_and_place(batch, server):
    Path("leases/d.md").write_text("# Parties\n\nAna is the tenant.\n\n# Money\n\nThe rent is $900 a month.")

    def answer(seen):
        label = re.search(r"(\[#\d+\])[^[]*\$900", seen.text)
        return {"rent": 900, "_cited": [{"field": "rent", "labels": label[1]}]} if label else {"rent": None}

    server.answer = answer
    batch("fields.csv", "rent: number")
    row = records(Path("fields.csv").read_bytes())[-1]
    assert (row["rent"], row["rent place"]) == ("900", "Money") and "The rent is $900 a month." in row["rent quote"]
    assert "Ana" not in row["rent quote"]


def test_a_csv_is_marked_as_utf_8_and_holds_no_formula(batch):
    batch("fields.CSV")
    a, b, _ = records(data := Path("fields.CSV").read_bytes())
    assert data.startswith(b"\xef\xbb\xbf") and (a["tenant"], a["rent"], a["start"]) == (
        "青岚公司",
        "1250.5",
        "2021-03-14",
    )
    assert (b["tenant"], b["rent"]) == ("'=SUM(A1)", "")


def test_a_rerun_pays_only_for_what_failed_and_keeps_one_row_a_file(batch, server):
    answer, server.answer = server.answer, lambda seen: answer(seen) if "青岚" in seen.text else failure(400)
    batch("fields.csv")
    assert [bool(row["error"]) for row in records(Path("fields.csv").read_bytes())] == [False, True, True]
    server.answer = answer
    server.requests.clear()
    assert "1 in an earlier run" in batch("fields.csv").out and not any("青岚" in seen.text for seen in server.requests)
    assert [bool(row["error"]) for row in records(Path("fields.csv").read_bytes())] == [False, False, True]


def test_a_spreadsheet_that_was_edited_or_has_other_fields_is_left_alone_until_it_is_deleted(batch):
    out = Path("fields.csv")
    batch(out)
    assert "another schema" in batch(out, "tenant").err
    out.write_bytes(edited := out.read_bytes() + b"my own row\r\n")
    assert "no batch wrote" in batch(out).err and out.read_bytes() == edited
    out.unlink()
    Path("leases/b.txt").unlink()
    batch(out)
    assert [row["file"] for row in records(out.read_bytes())] == ["leases/a.txt", "leases/c.pdf"]


def test_a_file_that_is_gone_has_no_row_but_keeps_its_result(batch, server):
    def files():
        return [Path(row["file"]).name for row in records(Path("fields.csv").read_bytes())]

    batch("fields.csv")
    Path("leases/a.txt").rename("leases/renamed.txt")
    Path("leases/c.pdf").unlink()
    assert "2 earlier files no longer exist" in batch("fields.csv").out and files() == ["b.txt", "renamed.txt"]
    Path("leases/renamed.txt").rename("leases/a.txt")
    server.requests.clear()
    batch("fields.csv")
    assert files() == ["a.txt", "b.txt"] and not server.requests


def test_a_file_that_is_only_no_longer_named_keeps_its_row_wherever_the_batch_is_run(batch, monkeypatch):
    run_batch("Rent?", "leases/a.txt", "out.csv", processes=0, strategy="extract")
    monkeypatch.chdir("leases")
    assert run_batch("Rent?", "b.txt", "../out.csv", processes=0, strategy="extract").gone == 0
    assert len(records(Path("../out.csv").read_bytes())) == 2


def test_json_lines_under_a_spreadsheets_name_are_resumed(batch, server):
    batch("fields.jsonl")
    Path("fields.jsonl").rename("fields.csv")
    Path(".fields.jsonl.batch").rename(".fields.csv.batch")
    server.requests.clear()
    batch("fields.csv")
    assert records(Path("fields.csv").read_bytes())[0]["rent"] == "1250.5" and not server.requests


def test_a_batch_that_is_interrupted_leaves_the_rows_that_it_finished(batch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batch("Rent?", "leases", "out.csv", processes=0, concurrency=1, strategy="extract", on_progress=interrupt)
    (row,) = records(Path("out.csv").read_bytes())
    assert "$1,250.50" in row["answer"]


def test_short_files_end_with_a_line_that_they_fitted_and_not_with_a_loss(batch):
    said = batch("leases.csv").out
    assert "fitted the budget" in said and "loss" not in said


def test_a_format_that_cannot_be_written_is_refused(batch):
    with pytest.raises(InputError, match=r"\.xlsx"):
        run_batch("Rent?", "leases", "out.xls")


def test_each_value_has_its_own_quotes_and_places():
    def cited(field, quote, place):
        return {"field": field, "quote": quote, "place": place}

    citations = [cited("file.0", "One\nline.", "p. 1"), cited("file.1", "Two.", "p. 2"), cited("file no", "7", "§3")]
    table = rows([line({"file": ["A", "B"], "file no": 10**17}, citations)], schema_of("file: list，file no：int"))
    assert dict(zip(*table, strict=True)) == {
        "(file)": "a.txt",
        "file": "A; B",
        "file no": "100000000000000000",
        "error": None,
        "warnings": None,
        "file quote": "One line.\nTwo.",
        "file place": "p. 1\np. 2",
        "file no quote": "7",
        "file no place": "§3",
        "thread": "t",
    }


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["", "=", " =", "+", "-", "@", "\t=", "\r=", "#N/A", "\udc80"]), st.text())))
def test_any_text_stays_text_in_its_own_cell(pairs):
    lines = json.loads(json.dumps([line(f"{opening}{text}.") for opening, text in pairs]))
    texts = [row[1] for row in rows(lines, None)][1:]
    in_book = [row["answer"] for row in cells(FORMATS[".xlsx"](rows(lines, None)))]
    assert [(cell.value, cell.data_type) for cell in in_book] == [(text, "s") for text in texts]
    for row, text in zip(records(FORMATS[".csv"](rows(lines, None))), texts, strict=True):
        assert row["answer"] in (text, f"'{text}") and not re.match(r"\s*[=+@-]", row["answer"])
