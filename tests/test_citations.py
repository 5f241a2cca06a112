"""A citation resolves to an exact span, and an answer's labels and figures are checked."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.store.memory import InMemoryStore
from scripted import WRITE, calling, plan, step
from texts import CHINESE_FACT, FACT, chinese_report, label, report
from typing_extensions import TypedDict

from context_engine import AgentRegistry, Document, Engine, build_graph
from context_engine.core.material import Material
from context_engine.readers import read_bytes
from context_engine.runtime.citing.labels import Labels

LAW, RENT = "This lease is governed by the law of Texas.", "The rent is $1,200 a month, and was $1,000 before."
LEASE = Document("lease.pdf", f"{LAW}\n\n{RENT} Pets are welcome on the ground floor.", ((0, "p. 1"), (45, "p. 2")))
READ = step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective="$$GOAL$$")
LOOK_UP = plan(READ | {"work": "lookup"}, step("Writer", facts="$$STEP_1_OUTPUT$$"))


def cited(result):
    return [(each.source, each.place, each.quote) for each in result.citations]


def test_a_label_becomes_a_citation_with_its_span_and_its_claim(engine, server):
    server.answer = lambda seen: (
        f"It is plain. Rent is $1,200 {label(seen, RENT)}. Texas law applies {label(seen, LAW)}."
    )
    result = engine.run("What are the terms?", files=[LEASE], plan=WRITE)
    assert result.output == "It is plain. Rent is $1,200 [lease.pdf, p. 2]. Texas law applies [lease.pdf, p. 1]."
    assert cited(result) == [("lease.pdf", "p. 2", RENT), ("lease.pdf", "p. 1", LAW)] and not result.warnings
    assert [each.claim for each in result.citations] == ["It is plain. Rent is $1,200", "Texas law applies"]
    for each in result.to_json()["citations"]:
        assert LEASE.text[each["start"] : each["end"]] == each["quote"]
        assert result.output[slice(*each["at"])] == f"[lease.pdf, {each['place']}]"
    assert engine.threads.trace(result.thread_id).citations == result.citations


@pytest.mark.parametrize(
    ("text", "fact"), [(report(50_000), FACT), (chinese_report(50_000), CHINESE_FACT)], ids=["en", "zh"]
)
@pytest.mark.parametrize("strategy", ["auto", "thorough"])
def test_labels_last_through_notes_and_the_writer_gets_the_passage_too(engine, server, text, fact, strategy):
    server.summarizer = lambda seen: {"found": [f"It was signed. {label(seen, fact)}"] if fact in seen.last else []}
    server.answer = lambda seen: f"Signed {label(seen, fact)}"
    for _ in range(2):  # the second time, the notes come from the cache
        result = engine.run(
            f"{fact[:12]} turbine 合同金额?", files=[Document("r.txt", text)], plan=LOOK_UP, strategy=strategy
        )
        ((_, place, quote),) = cited(result)
        assert quote == fact == text[result.citations[0].start : result.citations[0].end] and place.startswith("lines")
    assert result.trace.receipts[0].cached


def test_labels_last_through_a_merge(engine, server):
    def note(seen):
        if "Merge them" in seen.last:
            return {"found": re.findall(r"Signed\. \[#\d+\]", seen.last)}
        filler = [f"Costs were reviewed, {'again ' * n}{seen.last[200:220]}" for n in range(30)]
        return {
            "found": [re.sub(r"\d", "", each) for each in filler]
            + [f"Signed. {label(seen, FACT)}" for _ in re.findall(re.escape(FACT), seen.last)]
        }

    server.summarizer, server.answer = note, lambda seen: f"Signed {label(seen, FACT)}."
    result = engine.run("Summarize", files=[Document("r.txt", report(50_000))], plan=plan(READ, LOOK_UP["plan"][1]))
    assert any("Merge them" in seen.last for seen in server.requests) and cited(result)[0][2] == FACT


@pytest.mark.parametrize("invented", ["[#99]", "[lease.pdf, p. 9]", "[deed.docx, Terms]", "[p. 7]"])
def test_an_invented_citation_goes_back_once_and_is_then_flagged(engine, server, invented):
    server.answer = [f"Texas {invented}.", "Texas [#1]."]
    mended = engine.run("Which law?", files=[LEASE], plan=WRITE)
    assert mended.output == "Texas [lease.pdf, p. 1]." and not mended.warnings and invented in server.requests[1].last
    server.answer = f"Texas {invented}."
    flagged = engine.run("Which law?", files=[LEASE], plan=WRITE)
    assert flagged.status == "completed" and flagged.ledger.calls == 2 and not flagged.citations
    assert invented in flagged.warnings[0] and flagged.trace.doubts[0].kind == "citation"


def test_seeded_invented_labels_are_all_caught():
    chance, text = random.Random(0), Material.from_source("id", report(2000), [(0, "a.pdf, p. 1")], "a.pdf", "a.pdf")
    labels = Labels()
    count = labels.show(text).count("[#")
    for _ in range(200):
        good, bad = chance.randint(1, count), chance.randint(count + 1, 5 * count)
        forms = [f"[#{bad}]", f"[#{good}, #{bad}]", f"【#{bad}】", f"[a.pdf, p. {bad}]", f"[b{bad}.pdf, p. 1]"]
        assert not labels.resolve(f"So it is [#{good}].").doubts
        assert labels.resolve(f"So it is [#{good}]. And so {chance.choice(forms)}.").doubts


@pytest.mark.parametrize("wrong", ["It rose by $250.", "It rose (1,200 - 1,000) / 1,000 = 25%."])
def test_a_wrong_figure_goes_back_once_and_is_then_named(engine, server, wrong):
    right = "It rose (1,200 - 1,000) / 1,000 = 20%."
    server.answer = [wrong, right]
    mended = engine.run("By how much did it rise?", files=[LEASE], plan=WRITE)
    assert (mended.output, mended.warnings, mended.ledger.calls) == (right, [], 2)
    server.answer = wrong
    named = engine.run("By how much did it rise?", files=[LEASE], plan=WRITE)
    (doubt,) = named.trace.doubts
    assert "25" in named.warnings[0] and named.output[slice(*doubt.at)] == doubt.text and named.ledger.calls == 2


def test_fiction_and_talk_may_hold_any_figure(engine, server):
    server.answer = "The dragon paid $77,000."
    for result in (engine.run("Write a story", files=[LEASE], plan=WRITE), engine.run("Hello", plan="Writer")):
        assert (result.warnings, result.ledger.calls) == ([], 1)


class Terms(TypedDict):
    law: str
    rent: int
    deposit: int | None


def test_under_a_schema_values_stay_clean_and_each_field_is_cited(engine, server):
    server.answer = lambda seen: {
        "law": f"Texas {label(seen, LAW)}",
        "rent": 1200,
        "deposit": None,
        "_cited": [{"field": "rent", "labels": label(seen, RENT)}],
    }
    result = engine.run("Give the terms", files=[LEASE], plan=WRITE, schema=Terms)
    assert result.output == {"law": "Texas", "rent": 1200, "deposit": None} and not result.warnings
    assert [(each.field, each.claim, each.quote) for each in result.citations] == [
        ("law", "Texas", LAW),
        ("rent", "1200", RENT),
    ]


def test_under_a_schema_a_wrong_value_is_named_with_its_field(engine, server):
    server.answer = {"law": "Texas [lease.pdf]", "rent": 1900, "deposit": None}
    result = engine.run("Give the terms", files=[LEASE], plan=WRITE, schema=Terms)
    assert result.output["law"] == "Texas" and [(d.field, d.text) for d in result.trace.doubts] == [("rent", "1900")]


def test_a_stream_shows_citations_and_never_labels(engine, server):
    server.answer, expected = "Texas [#1], at $1,200 [#2][#3].", "Texas [lease.pdf, p. 1], at $1,200 [lease.pdf, p. 2]."
    events = list(engine.stream("Terms?", files=[LEASE], plan=WRITE))
    assert "".join(event.text for event in events) == events[-1].data.output == expected
    assert sum(event.kind == "token" for event in events) > 3
    graph = build_graph(base_url=server.url, store=InMemoryStore())
    inputs = {"goal": "Terms?", "documents": [{"name": "a.txt", "text": LEASE.text}], "plan": WRITE}
    assert (
        "".join(m.text for m, _ in graph.stream(inputs, stream_mode="messages")) == "Texas [a.txt], at $1,200 [a.txt]."
    )


@given(
    st.lists(
        st.sampled_from(
            ["[#1]", "[#2]", "[#1, #3]", "[#9]", " ", ",", "word", "[x]", "[", "(", "(#1)", "\n", "【#2】", "."]
        ),
        max_size=12,
    )
)
def test_what_is_shown_of_a_reply_only_grows(pieces):
    labels, reply = Labels(), "".join(pieces)
    labels.show(Material.from_source("id", LEASE.text, LEASE.labels, "lease.pdf", "lease.pdf"))
    whole = labels.resolve(reply)
    assert all(whole.startswith(labels.so_far(reply[:end])) for end in range(len(reply) + 1))
    assert all(whole[slice(*each.at)] == f"[lease.pdf, {each.place}]" for each in whole.citations)


def test_a_rewrite_keeps_the_last_answers_citations(engine, server):
    server.answer = ["The law of Texas governs it all [#1].", "Texas [#1]."]
    engine.run("Which law?", files=[LEASE], plan=WRITE, thread="t")
    result = engine.run("Shorter", plan=plan(step("Writer", previous_content="$$LAST_ANSWER$$")), thread="t")
    assert result.output == "Texas [lease.pdf, p. 1]." and cited(result) == [("lease.pdf", "p. 1", LAW)]


def test_a_sources_own_brackets_are_neither_labels_nor_inventions(engine, server):
    server.answer = "It was fixed [#4410], see [notes.txt] and [3]."
    notes = Document("log.md", "The crash was fixed [#4410] today, as [notes.txt] says [3]. Old bug [#1] stays open.")
    result = engine.run("Fixed?", files=[notes], plan=WRITE)
    assert result.output == server.answer and not result.warnings and server.requests[0].last.count("[#1]") == 1


def test_the_assistant_and_an_agent_of_ones_own_cite_places(make_engine, server):
    registry = AgentRegistry()

    @registry.register
    def law(text: str) -> str:
        """Names the law."""
        return "Texas [lease.pdf, p. 1]."

    engine = make_engine(registry=registry)
    server.answer = [calling("search_sources", query="governed law"), "Texas [lease.pdf, p. 1]."]
    for steps in ("Assistant", plan(step("Law", text="$$SOURCE_1$$"))):
        (citation,) = engine.run("Which law?", files=[LEASE], plan=steps).citations
        assert citation.quote.strip() == LAW


def test_the_librarys_passages_are_cited_too(engine, server, tmp_path):
    (tmp_path / "deals.txt").write_text(text := report(3000))
    engine.ingest([tmp_path / "deals.txt"])
    server.answer = lambda seen: f"Signed {label(seen, FACT)}."
    steps = plan(
        step("Researcher", topic_query=["Halvern turbine", "unicorn"]), step("Writer", facts="$$STEP_1_OUTPUT$$")
    )
    (citation,) = engine.run("Tell", plan=steps).citations
    assert (citation.source, text[citation.start : citation.end]) == ("deals.txt", FACT)
    assert "found nothing on: unicorn" in server.requests[-1].last


def test_with_no_model_each_point_is_its_citation():
    text = report(20_000)
    with Engine() as engine:
        result = engine.run("When was the turbine contract signed?", files=[Document("r.txt", text)])
        nothing = engine.run("Do zebras hibernate?", files=[Document("r.txt", text)])
    assert FACT in result.output.splitlines()[0] and FACT in result.citations[0].quote
    assert all(text[each.start : each.end] == each.quote in result.output for each in result.citations)
    assert nothing.output == "No passage of r.txt seems to answer this." and not nothing.citations


def test_system_prompts_do_not_vary_with_the_run(make_engine, server):
    server.planner, engine = LOOK_UP, make_engine()
    engine.profiles.set("ana", "tone", "dry")
    engine.run("When was it signed?", files=[Document("a.txt", report(30_000))], user="ana", budget=5000)
    engine.run("谁签的合同？", files=[Document("b.txt", chinese_report(40_000))])
    assert [len({seen.texts[0] for seen in server.of(kind)}) for kind in ("planner", "summarizer", "answer")] == [1] * 3


def test_with_no_model_a_table_stays_as_lines_and_a_heading_that_its_citation_repeats_goes():
    rows = "".join(f"| Item {number} | {number} |\n" for number in range(400))
    text = f"# Costs\n\nPrices by item:\n| Item | Euros |\n{rows}| Tea | 2 |\n"
    with Engine() as engine:
        output = engine.run("What does tea cost?", files=[read_bytes(text.encode(), "a.md")]).output
    assert "  | Item | Euros |\n" in output and "  …\n" in output and output.endswith("| Tea | 2 | [a.md, Costs]")
    assert "# Costs" not in output


@pytest.mark.parametrize(
    "form", ["[#1 and #2]", "[#1和#2]", "[#1-2]", "[#1, 2]", "［#1］[# 2]", "（#1、#2）", "\\[#1\\][source: #2]"]
)
def test_labels_in_other_forms_are_understood(engine, server, form):
    server.answer = f"So it is {form}."
    result = engine.run("Terms?", files=[LEASE], plan=WRITE)
    assert [each.quote for each in result.citations] == [LAW, RENT] and not result.warnings


def test_code_and_links_are_no_labels(engine, server):
    server.answer = "Use rows[1], as Smith [2] does."
    assert engine.run("How?", files=[LEASE], plan=WRITE).output == server.answer
    server.answer, text = lambda seen: seen.last.split("\n")[1], "Fixed in [#1](https://example.com/1)."
    assert engine.run("Translate it", files=[Document("a.md", text)], plan=WRITE).output == text


def test_a_doubted_figure_stays_doubted_in_the_next_turn(engine, server):
    server.answer = "The rent is $975 [#1]."
    shorter = plan(step("Writer", previous_content="$$LAST_ANSWER$$"))
    results = [engine.run("Rent?", files=[LEASE], plan=steps, thread="t") for steps in (WRITE, shorter)]
    assert [[doubt.text for doubt in result.trace.doubts] for result in results] == [["975"]] * 2


def test_the_last_answer_put_into_a_schema_keeps_clean_values_and_its_citations(engine, server):
    server.answer = ["Texas [#1].", {"law": "Texas [#1]", "_cited": [{"field": "law", "labels": ["#1"]}]}]
    engine.run("Which law?", files=[LEASE], plan=WRITE, thread="t")
    again = plan(step("Writer", previous_content="$$LAST_ANSWER$$"))
    result = engine.run("As JSON", plan=again, schema={"type": "object"}, thread="t")
    assert result.output == {"law": "Texas"} and cited(result) == [("lease.pdf", "p. 1", LAW)]


def test_two_queries_on_one_table_are_cited_apart(engine, server):
    server.answer = "Either [#1] or [#2]."
    queries = [step("Analyst", tables="$$SOURCE_1$$", sql=f"select {how}(v) as x from t1") for how in ("sum", "max")]
    steps = plan(*queries, step("Writer", facts=["$$STEP_1_OUTPUT$$", "$$STEP_2_OUTPUT$$"]))
    result = engine.run("Tell", files=[read_bytes(b"k,v\na,1\nb,2\n", "t.csv")], plan=steps)
    assert ["sum(v)" in each.quote for each in result.citations] == [True, False]
