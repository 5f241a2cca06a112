"""An answer on a terminal, and saved with `--out`."""

import json
import re
import sys
from pathlib import Path

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.text import Text
from scripted import WRITE, failure
from texts import FACT

from context_engine import Result
from context_engine.cli.markdown import blocks, inert
from context_engine.cli.output import show_answer
from context_engine.cli.saving import save
from context_engine.core.settings import Options
from context_engine.core.trace import Citation, Doubt, ExecutionTrace

BRACKET = "[lease.txt, §2]"
QUOTE = "The <b>rent</b> is *$900* a month."
ANSWER = f"""# Terms

The **rent** is $900 {BRACKET}, so $10,900 a year.

5. Repairs
7. Notice

| Item | Cost |
|---|---|
| Hall | 2*3*4 | {BRACKET}

**结论：**见 <script>x</script> and ![chart](http://example.com/a.png) &amp; [bold red]"""


def traced(output, mode="model", **more):
    return ExecutionTrace(thread_id="t", turn=1, goal="Terms?", mode=mode, options=Options(), output=output, **more)


def citation(**more):
    return Citation(source="lease.txt", place="§2", start=0, end=len(QUOTE), quote=QUOTE, **more)


@pytest.fixture
def trace():
    citations = [citation(at=found.span()) for found in re.finditer(re.escape(BRACKET), ANSWER)]
    doubt = Doubt(kind="arithmetic", text="$10,900", at=re.search(r"\$10,900", ANSWER).span())
    return traced(ANSWER, citations=citations, doubts=[doubt], warnings=["Page 4 was not read."])


@pytest.fixture
def on_terminal(capsys, monkeypatch):
    def shown(trace):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", "100")
        show_answer(trace)
        return Text.from_ansi(capsys.readouterr().out).plain

    return shown


def assert_reads_right(text):
    assert "The rent is $900 [1], so $10,900[?] a year." in text and "# Terms" not in text and BRACKET not in text
    assert re.search(r"5\.\sRepairs\n7\.\sNotice", text) and QUOTE in text and "[1] lease.txt, §2" in text
    assert "结论：见 <script>x</script> and ![chart](http://example.com/a.png) &amp; [bold red]" in text


def test_a_terminal_gets_the_markdown_laid_out_with_numbered_notes(trace, on_terminal):
    assert_reads_right(shown := on_terminal(trace))
    assert re.search(r"Hall +2\*3\*4 \[1\]", shown) and shown.count(QUOTE) == 1


def test_what_is_piped_is_the_output_unchanged(trace, capsys):
    show_answer(trace)
    assert capsys.readouterr().out == f"{ANSWER}\n"


def test_fields_are_listed_with_their_notes(on_terminal):
    trace = traced({"rent": 900, "parties": [{"name": "*Ana*"}], "end": None}, citations=[citation(field="rent")])
    assert on_terminal(trace).startswith("• rent: 900 [1]\n• parties.0.name: *Ana*\n• end:\n\n[1] lease.txt")


def test_quotes_that_the_answer_holds_share_the_note_of_their_place(on_terminal):
    text = f"One. Two. {BRACKET}"
    spans = [{"start": start, "end": start + 4, "quote": text[start : start + 4]} for start in (0, 5)]
    citations = [citation(at=(10, len(text))).model_copy(update=span) for span in spans]
    assert on_terminal(traced(text, "extractive", citations=citations)) == "One. Two. [1]\n\n[1] lease.txt, §2\n"


def test_the_rows_of_a_result_are_lined_up(on_terminal):
    shown = on_terminal(traced("Result:\n| Name | Cap |\n| Nvidia | 52 |\n| - | 4 |\nThat is all.", "extractive"))
    assert re.fullmatch(r"Result:\n\nName     Cap\n─+\nNvidia   52\n-        4\n\nThat is all.\n", shown)


def test_an_extract_keeps_its_stars_and_long_chinese_lines_are_not_cut(on_terminal):
    shown = on_terminal(traced(f"- Fee *waived* for __init__\n- {'青岚' * 200}\x1b[2J", "extractive"))
    assert "Fee *waived* for __init__" in shown and shown.count("青") == 200 and "\\u001b[2J" in shown
    assert max(map(cell_len, shown.splitlines())) <= 100


def test_a_word_file_has_headings_a_table_the_notes_and_the_warnings(trace):
    save(Result(trace, "completed", ANSWER), Path("a.docx"))
    document = docx.Document("a.docx")
    assert_reads_right(text := "\n".join(paragraph.text for paragraph in document.paragraphs))
    assert document.paragraphs[0].style.name == "Heading 1" and "Page 4 was not read." in text
    assert [cell.text for cell in document.tables[0].rows[1].cells] == ["Hall", "2*3*4 [1]"]


def test_a_markdown_file_has_the_notes_and_nothing_that_a_viewer_would_run_or_fetch(trace):
    save(Result(trace, "completed", ANSWER), Path("a.md"))
    html = MarkdownIt().enable("table").render(Path("a.md").read_text())
    assert "<strong>rent</strong> is $900 [1]" in html and "&lt;b&gt;rent&lt;/b&gt; is *$900*" in html
    assert "<script" not in html and "<img" not in html and "2*3*4" in html


def test_run_saves_its_answer_and_a_failed_run_leaves_the_file(cli, server):
    Path("deal.txt").write_text(FACT)
    server.planner, server.answer = WRITE, ["Done.", failure(400)]
    command = ["run", "Sum up", "-f", "deal.txt", "--base-url", server.url, "--out"]
    assert [cli(*command, out).status for out in ("a.md", "a.md", "a.json")] == [0, 1, 1]
    assert Path("a.md").read_text().startswith("Done.") and json.loads(Path("a.json").read_text())["status"] == "failed"


MARKUP = ["\n", "\n\n", " ", "    ", "- ", "> ", "# ", "|", "|-|\n", "*", "**", "`", "\\", "[", "]", "(", ")", ":", "!"]
MARKDOWN = st.lists(
    st.sampled_from([*MARKUP, "\n```\n", "~~~", "<p>", "<a b>", "<x:y>", "7", "7. ", "字", "[a](b)"]), max_size=30
)


@given(MARKDOWN.map("".join))
def test_no_word_or_figure_is_lost_in_the_layout(text):
    shown = "".join(b.marker + "".join(t for row in b.rows for words in row for t, _ in words) for b in blocks(text))
    assert re.findall(r"\w", shown) == re.findall(r"\w", text)


@given(MARKDOWN.map("".join))
def test_saved_markdown_holds_no_link_and_no_html(text):
    assert not re.search(r"<(a|img|x)\b|<p><p>", MarkdownIt().enable("table").render(inert(text)))
