import threading
from itertools import count
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import THREE_STEPS, WRITE, Reply, compact, failure, plan, step
from texts import FACT, chinese_report, report

from context_engine import AgentRegistry, Document, InputError, Run, Whole
from context_engine.nodes.planning.goals import lift

NOTE = Document("note.txt", FACT)
FILLED = [each | {"work": "summarize"} for each in THREE_STEPS["plan"]]
BAD_PLANS = {
    "bad work": plan(step("Writer") | {"work": "guess"}),
    "unknown agent": plan(step("Oracle", question="?")),
    "unknown input": plan(step("Writer", fact="$$SOURCE_1$$")),
    "lacks the input": plan(step("Librarian")),
    "STEP_2_OUTPUT": plan(step("Writer", facts="$$STEP_2_OUTPUT$$"), step("Writer")),
    "STEP_1_OUTPUT": plan(step("Writer", facts="$$STEP_1_OUTPUT$$")),
    "bad 'scope'": plan(step("Summarizer", text_to_summarize="x", summary_objective="y", scope="wide")),
    "0 steps": {"plan": []},
    "500 steps": plan(*[step("Writer")] * 500),
    "must have the form": {"steps": 3},
    "out of order": {"plan": [{"step": 1, "agent": "Writer"}, {"step": 1, "agent": "Writer"}]},
}


@pytest.mark.parametrize("problem", BAD_PLANS)
def test_a_bad_plan_goes_back_to_the_model_with_its_errors(engine, server, problem):
    server.planner = [BAD_PLANS[problem], WRITE]
    assert engine.run("Tell me", files=[NOTE]).status == "completed"
    assert problem in server.of("planner")[1].last


@pytest.mark.parametrize("problem", BAD_PLANS)
def test_a_given_bad_plan_is_refused_before_any_call(engine, server, problem):
    with pytest.raises(InputError, match=problem):
        engine.run("Tell me", files=[NOTE], plan=BAD_PLANS[problem])
    assert not server.requests


def test_a_planner_that_never_mends_its_plan_fails_the_run_and_is_billed(engine, server):
    server.planner = plan(step("Writer", facts="$$SOURCE_2$$"))
    result = engine.run("Tell me", files=[NOTE])
    assert result.status == "failed" and "SOURCE_2" in result.error
    assert [seen.kind for seen in server.requests] == ["planner"] * 3
    assert engine.threads.trace(result.thread_id).ledger.input_tokens == server.input_tokens
    server.planner = WRITE
    assert engine.resume(result.thread_id).status == "completed"


@pytest.mark.parametrize(
    "dress", ["```json\n%s\n```", "<think>Maybe {x} or [1].</think>\n%s", "Plan [a]: %s Done {ok}."]
)
def test_a_plan_is_found_in_a_fence_or_after_thinking(engine, server, dress):
    server.planner = dress % compact(WRITE)
    assert engine.run("Tell me", files=[NOTE]).status == "completed"
    assert len(server.of("planner")) == 1 and "response_format" not in server.requests[0].body


def test_references_resolve_whole_in_a_sentence_and_in_a_list(engine, server):
    server.answer = ["First draft.", "Second draft."]
    steps = plan(
        step("Writer", facts=["$$SOURCE_2$$", "Also: $$SOURCE_1$$!"]),
        step("Writer", previous_content="$$STEP_1_OUTPUT$$"),
    )
    result = engine.run("Write", files=[NOTE, Document("b.txt", "Rain fell.")], plan=steps)
    first, second = server.of("answer")
    assert (
        first.last.index("[b.txt]\n[#1] Rain fell.")
        < first.last.index("Also:")
        < first.last.index(f"[note.txt]\n[#2] {FACT}")
    )
    assert "<previous_content>\nFirst draft." in second.last and result.output == "Second draft."


def test_a_reference_inside_a_document_or_an_output_is_just_text(engine, server):
    server.answer = ["See $$SOURCE_2$$.", "Done."]
    steps = plan(step("Writer", facts="$$SOURCE_1$$"), step("Writer", facts="On $$STEP_1_OUTPUT$$"))
    engine.run(
        "Write $$SOURCE_2$$", files=[Document("a", "Pay $$SOURCE_2$$ now."), Document("b", "SECRET")], plan=steps
    )
    assert all("$$SOURCE_2$$" in seen.last and "SECRET" not in seen.text for seen in server.requests)


def test_independent_steps_run_at_the_same_time(engine, server):
    together = threading.Barrier(10, timeout=20)
    server.answer = lambda seen: Reply(f"Waited as number {together.wait()}.")
    assert engine.run("Write", plan=plan(*[step("Writer")] * 10)).status == "completed"


def test_the_planner_sees_a_few_opening_words_and_never_the_body(engine, server):
    server.planner = THREE_STEPS
    files = [Document(f"report {number}.txt", report(3000, number)) for number in range(60)]
    engine.profiles.set("ana", "interests", "rivers, " * 2000)
    engine.run("Summarize", files=files[:1], user="ana", budget=8000)
    engine.run("Summarize", files=files, user="ana", budget=8000)
    one, many = server.of("planner")
    assert files[0].text[:30] in one.text and files[0].text[200:260] not in one.text and "rivers" in one.text
    assert one.tokens < 1500 and many.tokens < 1500 and "Sources (60)" in many.text


@pytest.mark.parametrize(
    ("goal", "instruction", "body"),
    [
        ("{i}\n\n{b}", "Summarize this for a trader. Keep it short.", report(3000)),
        ("{b}\n\n{i}", "When was the turbine contract signed?", report(3000)),
        ("{b}\n\n{i}", "Three bullets for my boss", report(3000)),
        ("Here is the report:\n{b}\n{i}", "Two lines, in French.", report(3000)),
        ("{i} {b}", "Summarize this:", report(3000).replace("\n\n", " ")),
        ("{b} {i}", "What was the contract worth?", report(3000).replace("\n\n", " ")),
        ("Hi team,\n{i}\n\n{b}", "Please shorten this by half.", report(3000)),
        ("You are a lawyer.\n\n{i}\n\n{b}", "Find the risks in this document.", report(3000)),
        ("Context: I am a teacher.\n{i}\nText:\n{b}", "Task: write five quiz questions.", report(3000)),
        ("{b}\n\n{i}\nThanks,\nAna", "When was it signed?", report(3000)),
        ("{i}\n\n{b}", "Write a memo.\n- Two pages.\n- No jargon.\n1. Risks first.", report(3000)),
        ("你好！\n{i}\n{b}", "请分析下面的合同：", chinese_report(3000)),
        ("{i}{b}", "请总结下面的报告：", chinese_report(3000)),
        ("{b}\n{i}", "合同金额是多少？", chinese_report(3000)),
    ],
    ids=count(),
)
def test_pasted_text_is_lifted_out_and_the_instruction_stays(engine, server, goal, instruction, body):
    server.planner = WRITE
    result = engine.run(goal.format(i=instruction, b=body))
    planner = server.of("planner")[0]
    assert instruction in planner.last and instruction in server.of("answer")[0].last
    assert planner.tokens < 1500 and body[900:1000] not in planner.text
    assert body in next(iter(engine.threads.sources(result.thread_id).values()))


@given(
    st.lists(
        st.sampled_from(["Summarize it.", "Why?", "请翻译：", "\n", "\n\n", " ", "Rain fell", report(300)]), max_size=12
    )
)
def test_lifting_loses_no_word(pieces):
    goal = "".join(pieces).strip()
    instruction, pasted = lift(goal, 1000)
    rest = goal.replace(pasted, " ", 1) if pasted else goal
    assert all(word in instruction for word in rest.split())


def test_pasted_text_reaches_a_writer_whose_plan_forgot_it(engine, server):
    engine.run(f"Summarize this:\n{report(1000)}", plan="Writer")
    assert FACT in server.of("answer")[0].last


def test_a_planner_that_stops_at_the_blueprint_still_gets_its_text_written(engine, server):
    server.planner = plan(step("Librarian", intent_query="a suspenseful story"))
    assert engine.run("Write a scene", files=[NOTE]).output == "The answer."
    assert FACT in server.requests[-1].last and "Follow this blueprint" in server.requests[-1].text


def test_a_plan_that_ignores_the_file_is_told_and_claims_no_saving(engine):
    result = engine.run("Write", files=[NOTE], plan=plan(step("Writer", facts="Rain fell.")))
    assert "does not use" in result.warnings[0] and result.ledger.saved_cost is None


def test_a_plan_that_was_only_printed_can_be_run(engine, server):
    server.planner, files = THREE_STEPS, [Document("r.txt", report(40_000))]
    printed = engine.plan("Summarize", files=files)
    assert [seen.kind for seen in server.requests] == ["planner"] and printed["plan"] == FILLED
    server.summarizer = server.answer = "Freight costs fell. " * 120
    ledger = engine.run("Summarize", files=files, plan=printed).ledger
    assert len(server.of("planner")) == 1
    assert 0.6 < printed["estimate"]["cost"] / ledger.cost < 1.6


@pytest.mark.parametrize(
    ("answer", "status", "steps"), [(True, "completed", 3), (False, "failed", 0), (WRITE, "completed", 1)]
)
def test_a_plan_waits_for_approval_across_a_restart(make_engine, server, answer, status, steps):
    server.planner = THREE_STEPS
    paused = make_engine(approve_plan=True).run("Summarize", files=[NOTE])
    assert paused.status == "interrupted" and paused.interrupts[0]["plan"] == FILLED
    assert len(server.requests) == 1
    result = make_engine().resume(paused.thread_id, answer)
    assert (result.status, len(result.trace.steps), len(server.of("planner"))) == (status, steps, 1)


def test_an_agent_is_one_function_and_one_registration(make_engine, server):
    registry = AgentRegistry()

    @registry.register
    def word_count(text: Annotated[str, "what to count"], longer_than: int = 0) -> dict[str, int]:
        """Counts words."""
        return {"words": sum(len(word) > longer_than for word in text.split())}

    @registry.register
    async def shout(words: list[str]) -> str:
        """Shouts."""
        return " ".join(words).upper()

    text = report(9000)
    server.planner = plan(step("wordcount", text="$$SOURCE_1$$"), step("Shout", words=["got", "$$STEP_1_OUTPUT$$"]))
    result = make_engine(registry=registry).run("Count", files=[Document("r.txt", text)])
    assert (
        "WordCount: Counts words. Inputs: text (what to count), longer_than (int; optional)" in server.requests[0].text
    )
    assert result.output == f'GOT {{"WORDS": {len(text.split())}}}'


def test_an_agent_that_calls_the_model_is_gated_and_billed(make_engine, server):
    registry = AgentRegistry()

    @registry.register
    def legal(contract: str, question: Annotated[str, Whole], run: Run) -> str:
        """Reviews contracts."""
        return run.ask(f"You are a lawyer. {question}", contract)

    steps = plan(step("Legal", contract="$$SOURCE_1$$", question="Any risks?"))
    result = make_engine(registry=registry, budget=2000).run("Review", files=[Document("c", report(9000))], plan=steps)
    assert [seen.kind for seen in server.requests] == ["summarizer", "answer"]
    assert result.ledger.input_tokens == server.input_tokens


def test_a_long_specification_stays_the_goal(engine, server):
    goal = "Write a handbook.\n" + "\n".join(
        f"- Chapter {n} covers the duties of team {n} in detail." for n in range(60)
    )
    assert engine.run(goal, plan="Writer").trace.sources == [] and server.requests[0].last == f"Goal: {goal}"


def test_unused_files_and_outputs_are_named(engine):
    files = [NOTE, Document("b.txt", "Rain fell.")]
    result = engine.run(
        "Write", files=files, plan=plan(step("Writer", facts="$$SOURCE_1$$"), step("Writer", facts="Sun."))
    )
    assert "b.txt" in result.warnings[0] and "note.txt" not in result.warnings[0] and "step 1" in result.warnings[1]


def test_a_fixed_writer_keeps_the_threads_files_in_their_order(engine, server):
    for files in ([NOTE], [Document("b.txt", "Rain fell.")], []):
        engine.run("Write", files=files, plan="Writer", thread="t")
    assert server.requests[-1].last.index("Rain fell.") < server.requests[-1].last.index(FACT)


def test_showing_a_plan_sees_the_thread_and_changes_nothing(engine, server):
    server.answer, server.planner = (
        ["First.", failure(400), "Second."],
        plan(step("Writer", previous_content="$$SOURCE_1$$")),
    )
    engine.profiles.set("ana", "tone", "dry")
    for goal in ("Goal A", "Goal B"):
        engine.run(goal, files=[Document("r.txt", report(9000))], plan="Assistant", thread="t", user="ana")
    printed = engine.plan("Translate it", thread="t", user="ana")
    assert all(part in server.requests[-1].text for part in ("First.", "r.txt", "tone: dry"))
    assert printed["estimate"]["output_tokens"] > 9000 and len(engine.threads.all()) == 1
    assert engine.resume("t").trace.goal == "Goal B" and "Translate" not in server.requests[-1].text


def test_the_planner_gets_an_instruction_that_stands_in_the_middle_of_a_goal(make_engine, server):
    server.planner, instruction = plan(step("Writer")), "Please put the risks first, in French."
    make_engine().run(f"{report(280)} {instruction} {report(280, 1)}".replace(FACT, ""))
    assert instruction in server.requests[0].last
