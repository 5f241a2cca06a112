"""The Analyst and the Comparer in a run."""

from pathlib import Path

import pytest
from contracts import clauses, numbered, wrapped
from scripted import plan, step

from context_engine import Engine, InputError

ASK = step("Analyst", tables="$$SOURCE_1$$")
COMPARE = step("Comparer", before="$$SOURCE_1$$", after="$$SOURCE_2$$")
WRITE = step("Writer", facts="$$STEP_1_OUTPUT$$")
SUM = """SELECT sum("Amount") AS amount FROM t1 WHERE "Region" = 'North'"""
CONTRACT = numbered([*clauses(12), "Notice. The Buyer shall not end this agreement within 60 days."])


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.fixture
def sales():
    rows = "".join(f'{n},{"North" if n % 2 else "South"},"$1,000.10"\n' for n in range(2000))
    return saved("sales.csv", f"Order,Region,Amount\n{rows}2000,South,pending\nTotal,,2000200\n")


@pytest.fixture
def offline():
    with Engine() as engine:
        yield engine


def test_the_model_writes_the_query_and_the_answer_cites_it(engine, server, sales):
    server.planner, server.answer = plan(ASK, WRITE), [f"```sql\n{SUM}\n```", "The North sold $1,000,100 [#1]."]
    result = engine.run("How much did the North sell?", files=[sales])
    assert result.output == "The North sold $1,000,100 [query on sales.csv, step 1]."
    assert SUM in result.citations[0].quote and "| 1000100.00 |" in result.citations[0].quote
    assert [warning for warning in result.warnings if '"pending"' not in warning] == [] != result.warnings
    assert len(server.requests) == 3 and server.input_tokens + server.output_tokens < 2500


@pytest.mark.slow
@pytest.mark.parametrize(("wrong", "told"), [(SUM.replace("Region", "Area"), "not found"), (SUM.lower(), "nothing")])
def test_a_query_that_fails_or_finds_nothing_goes_back(engine, server, sales, wrong, told):
    server.answer = [wrong, SUM]
    assert "| 1000100.00 |" in engine.run("How much did the North sell?", files=[sales], plan=plan(ASK)).output
    assert told in server.requests[-1].last


def test_given_sql_calls_no_model_and_can_join_files(engine, server, sales):
    sql = 'SELECT "Head", count(*) FROM t1 JOIN t2 USING ("Region") GROUP BY 1'
    files = [sales, saved("heads.md", "| Region | Head |\n|---|---|\n| South | Mei |")]
    result = engine.run("Count", files=files, plan=plan(step("Analyst", tables="$$ALL_SOURCES$$", sql=sql)))
    assert "| Mei | 1001 |" in result.output and server.requests == []


@pytest.mark.slow
def test_a_result_too_long_for_the_writer_says_how_long_it_is(engine, server, sales):
    steps = plan(step("Analyst", tables="$$SOURCE_1$$", sql="FROM t1"), WRITE)
    result = engine.run("Which orders are there?", files=[sales], plan=steps)
    (seen,) = server.requests
    assert "2,001 rows, of which only the first" in seen.text and seen.tokens <= 2000
    assert any("of the query's 2,001 rows" in warning for warning in result.warnings)


def test_a_question_that_no_table_answers_is_read_from_the_text(engine, server):
    result = engine.run("How long is the notice?", files=[saved("a.txt", CONTRACT)], plan=plan(ASK))
    assert result.status == "completed" and "nothing was computed" in result.warnings[0]


def test_with_no_model_a_plain_question_is_computed_and_another_is_refused(offline, sales):
    assert "| 2000200.00 |" in offline.run("What is the total amount?", files=[sales]).output
    assert "needs a model" in offline.run("Which odd order is the largest?", files=[sales]).error


def test_with_no_model_a_heading_such_as_minimum_order_is_still_looked_up(offline):
    files = [saved("terms.csv", "Item,Minimum order\nBolts,500\nNuts,20\n")]
    assert "| Bolts | 500 |" in offline.run("What is the minimum order for bolts?", files=files).output


def test_changes_come_with_both_wordings_and_their_places(offline):
    edited = wrapped(CONTRACT.replace("not end this agreement within 60", "end this agreement within 15"), 50)
    result = offline.run("What changed?", files=[saved("old.txt", CONTRACT), saved("new.txt", edited)])
    assert '1. Changed: "not" removed; "60" → "15"' in result.output
    old, new = result.citations
    assert (old.source, old.quote, new.source) == ("old.txt", CONTRACT[old.start : old.end], "new.txt")
    assert "shall not end" in old.quote and "15 days" in " ".join(edited[new.start : new.end].split())


def test_a_version_attached_in_a_later_turn_is_the_newer(offline):
    first = offline.run("Summarize", files=[saved("old.txt", CONTRACT)])
    files = [saved("new.txt", CONTRACT.replace("within 60 days.", "within 15 days."))]
    assert '"60" → "15"' in offline.run("有什么改动？", files=files, thread=first.thread_id).output


def test_every_change_reaches_the_writer_though_they_do_not_fit_one_request(engine, server):
    before = "\n\n".join(f"The fee for the service with the code S{n} is {1000 + n} dollars a year." for n in range(90))
    files = [saved("old.txt", before), saved("new.txt", before.replace(" is 1", " is 2"))]
    assert engine.run("What matters?", files=files, plan=plan(COMPARE, WRITE)).status == "completed"
    sent = "".join(seen.text for seen in server.of("answer"))
    assert len(server.requests) > 1 and all(f'"{1000 + n}" → "{2000 + n}"' in sent for n in range(90))


def test_unrelated_documents_are_compared_by_topic(engine, server):
    files = [saved("a.txt", CONTRACT), saved("b.txt", "The river rose in the night, and the fields were gone.")]
    result = engine.run("Compare them", files=files, plan=plan(COMPARE, WRITE))
    assert "different documents" in result.warnings[0] and "different documents" in server.of("answer")[0].text


def test_a_result_for_the_user_comes_before_its_query(offline, sales):
    assert offline.run("Total amount", files=[sales]).output.splitlines()[2] == "| 2000200.00 |"


def test_wrapped_chinese_is_quoted_without_gaps(offline):
    text = "本合同适用中华人民共和国法律。\n未经甲方书面同意，乙\n方{}转租该房屋。"
    files = [saved("a.txt", text.format("不得")), saved("b.txt", text.format("可以"))]
    assert "乙方可以转租" in offline.run("What changed?", files=files).output


@pytest.mark.parametrize(
    ("ours", "duty", "theirs", "rest"),
    [
        (
            "The Customer shall:\n(a) insure the goods;",
            "keep the records for six years;",
            "The Supplier shall:",
            "ship.",
        ),
        ("甲方应当履行下列义务：\n(a) 为货物投保；", "保存全部交易记录六年；", "乙方应当：", "按时交货。"),
    ],
)
def test_a_duty_that_passes_to_the_next_list_is_said_to_come_under_it(offline, ours, duty, theirs, rest):
    files = [
        saved("a.txt", f"1. {ours}\n(b) {duty}\n2. {theirs}\n(a) {rest}"),
        saved("b.txt", f"1. {ours}\n2. {theirs}\n(a) {duty}\n(b) {rest}"),
    ]
    assert f'"{duty}" now comes under "{theirs}"' in offline.run("What changed?", files=files).output
    assert f'"{duty}" no longer comes under "{theirs}"' in offline.run("What changed?", files=files[::-1]).output


@pytest.mark.parametrize("goal", ["What changed?", "这两份合同有什么区别？"])
def test_a_comparison_that_lost_a_version_fails_and_names_the_file(offline, engine, server, goal):
    files = [saved("old.txt", CONTRACT), saved("new.pdf", "%PDF-1.7 torn")]
    for each in (offline, engine):
        with pytest.raises(InputError, match=r"needs both versions.*new\.pdf"):
            each.run(goal, files=files)
    assert not server.requests and offline.run("Summarize", files=files).status == "completed"
