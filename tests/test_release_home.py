"""What users stored with release 0.1.0 opens whole, and its runs resume without paying twice.

release/make_home.py wrote the home with that release, and shows what is in it.
"""

import json
import re
import sys
import tarfile
from pathlib import Path

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware

from context_engine import InputError, run_batch

ANA = "ana@example.com"
SETTINGS = {"model": "acme-large", "summarizer_model": "acme-small", "budget": 2000}


@pytest.fixture(autouse=True)
def facts(tmp_path):
    with tarfile.open(Path(__file__).parent / "release" / "home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "facts.json").read_text())


@pytest.fixture
def engine(make_engine):
    return make_engine(**SETTINGS)


def summarized(server):
    """The codes of the sentences that the summarizer was sent."""
    return {code for seen in server.of("summarizer") for code in re.findall(r"\b[A-Z]\d{4}\b", seen.text)}


def kinds(server):
    return [seen.kind for seen in server.requests]


def test_every_turn_of_every_thread_reads_as_it_did(engine, facts):
    listed = {info.thread_id: (info.user, info.status, info.turns) for info in engine.threads.all()}
    assert listed == {name: (was["user"], was["status"], len(was["turns"])) for name, was in facts["threads"].items()}
    for name, was in facts["threads"].items():
        assert sorted(engine.threads.sources(name).values()) == was["sources"]
        for number, turn in enumerate(was["turns"], 1):
            trace = engine.threads.trace(name, turn=number)
            assert turn == {
                "goal": trace.goal,
                "status": trace.status,
                "output": trace.output,
                "steps": [[step.agent, step.status] for step in trace.steps],
                "calls": len(trace.calls),
                "tokens": [trace.ledger.input_tokens, trace.ledger.output_tokens],
            }


def test_the_commands_show_old_traces(cli):
    for thread in ("finished", "schema", "plan-approval", "tool-approval", "failed-in-summarizer", "retired"):
        assert cli("trace", thread).status == 0
    assert cli("trace", "finished", "--turn", 1, "--html", "page.html").status == 0
    assert "Depot A0007 shipped 149 crates" in Path("page.html").read_text(encoding="utf-8")


def test_the_profile_and_both_libraries_are_there_and_stay_private(engine):
    assert engine.profiles.get(ANA) == {"tone": "playful"}
    assert engine.search("supplier").text.startswith("[risks.md, Supply]")
    assert "71,000" in engine.search("salary", user=ANA).text and "七万一千" in engine.search("起薪", user=ANA).text
    assert engine.search("salary", user="bo").text == ""
    assert engine.blueprints.find("last night's outage").name == "postmortem"
    assert engine.blueprints.find("a haiku", user=ANA).name == "haiku" != engine.blueprints.find("a haiku").name


def test_a_finished_thread_gives_its_answer_again_and_takes_another_turn(engine, server):
    assert engine.resume("finished", user=ANA).output == "It was 149 crates." and not server.requests
    with pytest.raises(InputError, match="another user"):
        engine.run("Repeat it", plan="Assistant", thread="finished", user="bo")
    assert engine.run("And in April?", plan="Assistant", thread="finished", user=ANA).trace.turn == 3
    assert "It was 149 crates." in server.requests[-1].text and "tone: playful" in server.requests[-1].text


def test_a_long_chat_keeps_its_rule_its_summary_and_its_early_facts(engine, server):
    result = engine.run("What is the Halvern turbine contract worth?", plan="Assistant", thread="chat", user=ANA)
    assert (result.status, result.trace.turn) == ("completed", 41)
    for words in ("Always give amounts in euros.", "4.7 million", "week 37"):
        assert words in server.of("answer")[-1].text
    assert any("They talked about depots." in seen.text for seen in server.requests)


def test_a_plan_that_waited_for_approval_runs_without_being_made_again(engine, server):
    waiting = engine.resume("plan-approval", user=ANA)
    assert [step["agent"] for step in waiting.interrupts[0]["plan"]] == ["Summarizer", "Librarian", "Writer"]
    assert not server.requests
    result = engine.resume("plan-approval", True, user=ANA)
    assert (result.status, result.output, kinds(server)) == ("completed", "The answer.", ["summarizer", "answer"])
    assert result.ledger.calls == 3


@pytest.mark.parametrize("approves", [True, False])
def test_a_tool_that_waited_for_approval_runs_and_no_earlier_call_does(make_engine, server, approves):
    ran = []

    def read_seal(number: int) -> str:
        """Read a seal."""
        ran.append("read")
        return "Read again."

    def delete_seal(number: int) -> str:
        """Delete a seal."""
        ran.append(number)
        return "Gone."

    approval = HumanInTheLoopMiddleware({"delete_seal": True})
    engine = make_engine(**SETTINGS, tools=[read_seal, delete_seal], middleware=[approval])
    result = engine.resume("tool-approval", approves, user=ANA)
    assert (result.status, ran, kinds(server), result.ledger.calls) == ("completed", [7] * approves, ["answer"], 3)
    assert "Seal 7 is worn." in server.requests[0].text


def test_a_run_that_failed_at_the_writer_keeps_its_finished_steps(engine, server):
    result = engine.resume("failed-at-writer", user=ANA)
    assert (result.status, result.output, kinds(server)) == ("completed", "The answer.", ["answer"])
    assert "says the first note" in server.requests[0].text and server.requests[0].model == "acme-large"


def test_a_run_that_failed_in_the_summarizer_keeps_its_plan_and_reads_that_step_again(engine, server):
    result = engine.resume("failed-in-summarizer", user=ANA)
    assert result.status == "completed" and not server.of("planner")
    assert summarized(server) == {f"E{number:04}" for number in range(600)}  # its old notes have no labels to cite


def test_a_run_that_began_on_retired_models_resumes_on_others(engine, server):
    result = engine.resume("retired", model="acme-large", summarizer_model="acme-small")
    assert (result.status, [seen.model for seen in server.requests]) == ("completed", ["acme-large"])
    assert "says an old note" in server.requests[0].text


@pytest.mark.skipif(sys.platform != "linux", reason="the batch names its reports by way of /proc")
def test_a_half_done_batch_pays_only_for_what_is_left(server):
    goal, reports = "Write a short brief for traders", ["/proc/self/cwd/reports"]
    summary = run_batch(goal, reports, "results.jsonl", concurrency=1, processes=0, base_url=server.url, **SETTINGS)
    assert (summary.completed, summary.resumed, summary.failed, summary.stopped) == (4, 2, 0, None)
    assert kinds(server) == ["summarizer", "answer"] * 2  # a report that was in hand begins again
    outputs = [json.loads(line)["output"] for line in Path("results.jsonl").read_text().splitlines()]
    assert outputs == ["The first brief.", "The second brief.", "The answer.", "The answer."]


def test_a_user_of_the_old_home_can_be_erased(engine):
    engine.forget(ANA)
    stored = b"".join(path.read_bytes() for path in Path("home").rglob("*") if path.is_file())
    assert [
        words for words in (ANA, "Halvern", "playful", "71,000", "haiku", "D0100") if words.encode() in stored
    ] == []
    assert engine.threads.trace("schema", user="bo").output == {"crates": 100}
