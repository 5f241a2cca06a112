import json
import re
import threading
from itertools import product

import pytest
from scripted import WRITE, Reply, failure, plan, step
from texts import CHINESE_FACT, FACT, chinese_report, report

from context_engine import AgentRegistry, Document, Run, count_tokens

TEXT = report(54_000)
PAGES = Document(
    "r.pdf",
    TEXT,
    tuple((at, f"p. {page}") for page, at in enumerate([0, *(m.end() for m in re.finditer("\n\n", TEXT))][::20], 1)),
)
QUESTION = "When was the Halvern turbine contract signed?"


def summarize(engine, objective, document=PAGES, then_write=False, user=None, strategy=None, **inputs):
    steps = [step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective=objective, **inputs)]
    steps += [step("Writer", facts="$$STEP_1_OUTPUT$$")] * then_write
    return engine.run(objective, files=[document], plan=plan(*steps), user=user, strategy=strategy)


def given_text(seen):
    text = re.search(r"<(text|previous_content|facts)>\n(.*)\n</\1>", seen.texts[1], re.DOTALL)[2]
    return re.sub(r"\[#\d+\] ", "", text)


def test_a_focused_objective_costs_one_request_and_its_receipt_says_what_was_not_read(engine, server):
    server.summarizer = "On 14 March 2021."
    result = summarize(engine, QUESTION, scope="focused")
    (seen,), (receipt,) = server.requests, result.trace.receipts
    assert FACT in seen.last and result.output == server.summarizer and receipt.strategy == "focused"
    assert all(TEXT[start:end].strip().split("\n")[0] in given_text(seen) for _, start, end in receipt.read)
    assert sum(end - start for _, start, end in receipt.read + receipt.unread) == len(TEXT)
    assert 0 < result.ledger.sources[0].read_share < 0.3


@pytest.mark.parametrize("missing", ["NOT_FOUND", {"found": []}, {"found": [], "missing": ["签署日期"]}])
def test_missing_evidence_makes_it_read_everything_before_it_says_so(engine, server, missing):
    server.summarizer = [missing, "NOT_FOUND"]
    result = summarize(engine, QUESTION, scope="focused")
    assert "All of r.pdf was read" in result.output and result.ledger.sources[0].read_share == 1


def test_search_terms_bring_a_source_in_another_language_within_reach(engine, server):
    source = Document("报告.txt", chinese_report(60_000))
    summarize(engine, "The dam's contract value", source, scope="focused", search_terms=["水电站", "合同金额"])
    (seen,) = server.requests
    assert CHINESE_FACT in seen.last


def test_the_gate_reads_a_fraction_for_a_question_and_extract_calls_no_summarizer(engine, server):
    engine.run(QUESTION, files=[PAGES], plan=WRITE)
    assert [seen.kind for seen in server.requests] == ["summarizer", "answer"]
    result = engine.run(QUESTION, files=[PAGES], plan=WRITE, strategy="extract")
    assert server.requests[2].kind == "answer" and FACT in server.requests[2].last
    assert 0 < result.ledger.sources[0].read_share < 0.04


def test_thorough_reads_all_parts_at_the_same_time(engine, server):
    together = threading.Barrier(5, timeout=20)
    server.summarizer = lambda seen: (together.wait(), "A note.")[1]
    result = summarize(engine, QUESTION, then_write=True, strategy="thorough", scope="focused")
    assert result.warnings == [] and result.ledger.sources[0].read_share == 1


def test_notes_that_cite_nothing_say_which_pages_they_are_from(engine, server):
    server.summarizer = lambda seen: "Merged." if "Merge them" in seen.last else "Costs were reviewed. " * 150
    summarize(engine, "Summarize", then_write=True)
    merge = server.of("summarizer")[-1]
    assert merge.last.count("[r.pdf, p. ") == 5 and "Merged." in server.requests[-1].last


def test_an_invented_figure_is_retried_and_then_replaced_by_an_extract(engine, server):
    server.summarizer = ["It was worth $9.3 million.", "合同金额为470万美元。"]
    mended = summarize(engine, QUESTION, scope="focused")
    assert mended.output == "合同金额为470万美元。" and "9.3" in server.requests[1].last and not mended.warnings
    server.summarizer = "It was worth $9.3 million."
    replaced = summarize(engine, QUESTION, scope="focused", user="ana")
    assert FACT in replaced.output and "$9.3" not in replaced.output and "extract" in replaced.warnings[0]
    assert replaced.ledger.calls == 2


@pytest.mark.parametrize(
    "bad",
    [
        failure(400),
        failure(500),
        Reply(""),
        "I'm sorry, but I can't help with that.",
        "抱歉，我无法完成。",
        lambda seen: given_text(seen) * 2,
    ],
    ids=["refused", "down", "empty", "refusal", "Chinese refusal", "longer"],
)
def test_a_failed_summary_becomes_an_extract_that_is_never_cached(make_engine, server, bad):
    engine, source = make_engine(budget=2000, max_retries=0), Document("r.txt", report(4000))
    server.summarizer = bad
    result = summarize(engine, QUESTION, source, then_write=True)
    assert result.status == "completed" and FACT in server.requests[-1].last
    assert "An extract took the place" in result.warnings[0] and result.trace.receipts[0].fallback
    server.summarizer = "A good note."
    assert (
        not summarize(engine, QUESTION, source, then_write=True).warnings and "A good note." in server.requests[-1].last
    )


def test_one_failed_part_does_not_cost_the_others_their_summaries(engine, server):
    server.summarizer = lambda seen: failure(400) if FACT in seen.last else "A good note."
    result = summarize(engine, QUESTION, then_write=True)
    assert server.requests[-1].last.count("A good note.") == 4 and FACT in server.requests[-1].last and result.warnings


def test_parts_past_the_summarizers_own_window_are_split(engine, server):
    server.summarizer = lambda seen: failure(400, "prompt is too long") if seen.tokens > 5000 else "A note."
    result = summarize(engine, "Summarize", then_write=True)
    assert result.warnings == [] and result.ledger.sources[0].read_share == 1


def test_notes_that_do_not_shrink_end_in_an_extract(engine, server):
    server.summarizer = lambda seen: given_text(seen).rpartition(". ")[0]
    result = summarize(engine, "Summarize", Document("r.txt", report(20_000)), then_write=True)
    assert result.status == "completed" and "did not shrink" in result.warnings[0]
    assert len(server.requests) <= 12 and server.requests[-1].tokens <= 2000


def test_an_objective_that_asks_for_json_gets_json(engine, server):
    server.summarizer = lambda seen: (
        '```json\n{"parties": ["Halvern"]}\n```' if "Reply again" in seen.last else "Halvern."
    )
    result = summarize(engine, "The parties, amounts and dates as JSON")
    assert json.loads(result.output) == {"parties": ["Halvern"]} and not result.warnings


def test_a_summary_is_paid_for_once_by_one_user(engine, server):
    first, calls = summarize(engine, "Summarize", user="ana"), len(server.requests)
    again = summarize(engine, "Summarize", user="ana")
    assert len(server.requests) == calls and again.output == first.output and again.trace.receipts[0].cached
    assert again.ledger.cost == 0 and again.ledger.sources[0].read_share == 1
    assert summarize(engine, "Summarize", user="ben").ledger.calls == calls
    assert summarize(engine, "Summarize the risks", user="ana").ledger.calls == calls


@pytest.mark.parametrize("key", ["previous_content", "facts"])
@pytest.mark.parametrize("goal", ["Translate this contract into French", "把这份合同翻译成英文"])
def test_all_of_a_text_is_translated_in_order(engine, server, key, goal):
    text, server.answer = report(12_000), lambda seen: given_text(seen).upper()
    result = engine.run(goal, files=[Document("c.txt", text)], plan=plan(step("Writer", **{key: "$$SOURCE_1$$"})))
    assert result.output.split() == text.upper().split()
    assert not server.of("summarizer") and max(seen.tokens for seen in server.requests) <= 2000


@pytest.mark.parametrize(
    ("steps", "strategy"), [("Summarizer", "auto"), *product(["Writer", "both"], ["auto", "extract"])]
)
def test_a_list_of_every_party_keeps_every_one(engine, server, steps, strategy):
    parties = [f"Party-{number}X" for number in range(700)]
    source = Document(
        "c.txt", "\n\n".join(f"{party} agrees to pay its share of the freight on time." for party in parties)
    )
    server.summarizer = server.answer = lambda seen: "\n".join(re.findall(r"Party-\d+X", given_text(seen)))
    if steps == "Writer":
        result = engine.run("List every party", files=[source], plan=WRITE, strategy=strategy)
    else:
        result = summarize(
            engine, "List every party", source, then_write=steps == "both", strategy=strategy, scope="focused"
        )
    assert re.findall(r"Party-\d+X", result.output) == parties and count_tokens(result.output) > 2000
    assert all(seen.tokens <= 2000 for seen in server.of("answer"))


@pytest.mark.parametrize(("goal", "scope"), [("List every party", "focused"), ("Who signed?", "every")])
def test_the_goal_or_the_planner_can_ask_for_every_item(engine, server, goal, scope):
    server.summarizer = server.answer = lambda seen: "\n".join(re.findall(r"district \d+", given_text(seen)))
    read = step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective="The districts", scope=scope)
    result = engine.run(
        goal, files=[Document("r", report(20_000))], plan=plan(read, step("Writer", facts="$$STEP_1_OUTPUT$$"))
    )
    assert re.findall(r"district \d+", result.output) == re.findall(r"district \d+", report(20_000))


def test_a_part_that_explains_its_not_found_adds_no_note(engine, server):
    server.summarizer = lambda seen: "Signed." if FACT in seen.last else "NOT_FOUND. The text names no contract."
    summarize(engine, QUESTION, then_write=True)
    assert "Signed." in server.requests[-1].last and "NOT_FOUND" not in server.requests[-1].last


def test_an_overflow_in_a_users_summarizer_is_not_blamed_on_the_writer(make_engine):
    def mine(text: str, objective: str, run: Run) -> str:
        """Shortens."""
        return run.ask(objective, text)

    (registry := AgentRegistry()).register(mine, name="Summarizer")
    result = make_engine(budget=1500, registry=registry).run(QUESTION, files=[PAGES], plan=WRITE)
    assert [warning.partition(" outgrew")[0] for warning in result.warnings] == ["A request of the Summarizer"]
