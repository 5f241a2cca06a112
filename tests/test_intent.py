"""The kind of work is decided once, in the plan, and nothing below reads the goal's words again."""

import pytest
from scripted import WRITE, plan, step
from texts import report

from context_engine import Document, Engine

LONG, SHORT = Document("c.txt", report(60_000)), Document("c.txt", "The rent is due.")
READ = step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective="$$GOAL$$")


def reading(work, objective="$$GOAL$$"):
    read = step("Summarizer", text_to_summarize="$$SOURCE_1$$", summary_objective=objective)
    return plan(read | {"work": work}, step("Writer", facts="$$STEP_1_OUTPUT$$") | {"work": work})


@pytest.mark.parametrize(
    ("goal", "steps"),
    [
        ("Does the English version prevail?", WRITE),
        ("Translate 'turbine' as the contract does", reading("lookup")),
        ("List all that the turbine clause says", reading("lookup", "List every term of the turbine contract")),
        (
            "What drove it?",
            plan(
                READ
                | {"input": READ["input"] | {"summary_objective": "List the turbine's drivers", "scope": "focused"}}
            ),
        ),
    ],
)
def test_words_do_not_turn_a_lookup_into_a_full_reading(engine, server, goal, steps):
    server.planner = steps
    result = engine.run(goal, files=[LONG])
    assert {each.work for each in result.trace.steps} == {"lookup"}
    assert len(server.of("summarizer")) == 1 and len(server.of("answer")) <= 1


def test_the_plan_can_ask_for_a_full_reading_whatever_the_words(engine):
    result = engine.run("When was it signed?", files=[LONG], plan=reading("summarize"))
    assert result.ledger.sources[0].read_share == 1


@pytest.mark.parametrize(
    ("work", "goals"),
    [
        (
            "list",
            ["List all the parties", "Give me a table of every payment", "列出合同中的所有当事方", "List the parties"],
        ),
        ("list", ["List every party with a brief description", "Make a table of all parties", "列出合同的各方"]),
        (
            "translate",
            ["请翻译这份年度总结", "Is it possible to translate this into French?", "Could you translate it?"],
        ),
        (
            "translate",
            ["Put this contract into French", "把这份合同改成英文", "Translate the summary table and the notes"],
        ),
        ("translate", ["Give me a French version"]),
        ("count", ["How many times is rent mentioned?", "Count the defaults", "提到了几次违约？"]),
        ("fiction", ["Write a story about it", "写一个故事"]),
        (
            "lookup",
            [
                "这份合同的翻译费用是多少？",
                "What was the foreign currency translation loss?",
                "Is the English version binding?",
            ],
        ),
        (
            "summarize",
            ["列出三个主要风险", "写一份每日简报", "List the three largest risks", "Summarize all the risks"],
        ),
        ("summarize", ["Write a memo. Keep each paragraph under 50 words", "写一份报告，每段不超过100字"]),
        ("summarize", ["The effect of translation of foreign sales", "Summarize this and translate it into Chinese"]),
        ("summarize", ["How many districts are named?"]),  # it may be stated or need counting, so all is read
    ],
)
def test_rules_fill_in_the_work_that_a_plan_leaves_out(engine, work, goals):
    filled = {goal: engine.plan(goal, files=[SHORT], plan=WRITE)["plan"][0]["work"] for goal in goals}
    assert filled == dict.fromkeys(goals, work)


def test_with_no_model_a_question_is_a_lookup():
    with Engine() as engine:
        assert engine.plan("How many employees are there?", files=[SHORT])["plan"][0]["work"] == "lookup"


def test_a_source_that_is_json_is_no_request_for_json(engine):
    goals = ["Summarize events.json", "What errors appear in the JSON log?", "Dates, as a JSON list", "用JSON列出金额"]
    forms = [engine.plan(goal, files=[SHORT], plan=plan(READ))["plan"][0].get("form") for goal in goals]
    assert forms == [None, None, "json", "json"]
