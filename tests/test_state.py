"""The graph's state owns the run: editing it changes what runs, and nothing secret enters it."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from scripted import THREE_STEPS, WRITE, failure, plan, step
from texts import FACT, report

from context_engine import AgentRegistry, Context, Document, Engine, InputError, Run, build_graph

CONFIG = {"configurable": {"thread_id": "1"}}
LONG = {"goal": "Summarize", "documents": [{"name": "r.txt", "text": report(6000)}]}


@pytest.fixture
def graph(server):
    registry = AgentRegistry()

    @registry.register
    def shout(text: str) -> str:
        """Shouts."""
        return text.upper()

    saver, store = InMemorySaver(), InMemoryStore()
    return build_graph(base_url=server.url, budget=2000, registry=registry, checkpointer=saver, store=store)


def paused_steps(graph, given, **where):
    graph.invoke(LONG | {"plan": given}, CONFIG, **where or {"interrupt_after": ["planner"]})
    return graph.get_state(CONFIG).values["steps"]


def test_a_step_that_is_added_in_the_state_runs(graph):
    steps = paused_steps(graph, WRITE)
    graph.update_state(CONFIG, {"steps": [*steps, {"step": 2, **step("Shout", text="$$STEP_1_OUTPUT$$")}]})
    state = graph.invoke(None, CONFIG)
    assert state["output"] == "THE ANSWER."
    assert [each["agent"] for each in state["report"]["steps"]] == ["Writer", "Shout"]


@pytest.mark.parametrize("where", [{"interrupt_after": ["planner"]}, {"interrupt_before": ["executor"]}])
def test_a_changed_agent_is_the_one_that_runs(graph, server, where):
    paused_steps(graph, plan(step("Writer", facts="Rain.")), **where)
    graph.update_state(CONFIG, {"steps": plan(step("Shout", text="rain"))["plan"]})
    assert graph.invoke(None, CONFIG)["output"] == "RAIN" and not server.requests


def test_edited_steps_are_checked_like_any_plan_and_can_be_mended(graph, server):
    steps = paused_steps(graph, WRITE)
    graph.update_state(CONFIG, {"steps": plan(step("Oracle"))["plan"]})
    with pytest.raises(InputError, match="unknown agent"):
        graph.invoke(None, CONFIG)
    assert not server.requests
    graph.update_state(CONFIG, {"steps": steps})
    assert graph.invoke(None, CONFIG)["output"] == "The answer."


def test_after_an_edit_only_the_changed_steps_and_those_they_feed_run_again(graph, server):
    server.answer = [failure(400), "Mended."]
    with pytest.raises(Exception, match="refused"):
        graph.invoke(LONG | {"plan": THREE_STEPS}, CONFIG)
    steps, paid = graph.get_state(CONFIG).values["steps"], len(server.requests)
    steps[1]["input"]["intent_query"] = "a suspenseful story"
    graph.update_state(CONFIG, {"steps": steps}, as_node="planner")
    assert graph.invoke(None, CONFIG)["output"] == "Mended."
    assert len(server.requests) == paid + 1 and "what happens next" in server.requests[-1].text


def test_a_long_output_stays_out_of_the_checkpoints(graph):
    graph.invoke(LONG | {"plan": plan(step("Shout", text="$$SOURCE_1$$"), step("Shout", text="done"))}, CONFIG)
    assert max(len(repr(each.values["progress"])) for each in graph.get_state_history(CONFIG)) < 300


def test_showing_a_plan_needs_no_approval_and_stores_nothing(make_engine, server):
    server.planner, engine = THREE_STEPS, make_engine(approve_plan=True)
    printed = engine.plan("Summarize", files=[Document("r.txt", FACT)])
    assert [each["agent"] for each in printed["plan"]] == ["Summarizer", "Librarian", "Writer"]
    assert engine.threads.all() == [] and not stored("Halvern")


def test_the_plan_that_is_approved_is_the_one_that_was_shown(make_engine, server):
    server.planner, engine = [WRITE, THREE_STEPS], make_engine(approve_plan=True)
    paused = engine.run("Summarize", files=[Document("r.txt", FACT)], user="ana")
    engine.profiles.set("ana", "tone", "dry")
    assert [each.agent for each in engine.resume(paused.thread_id, True).trace.steps] == ["Writer"]


@pytest.mark.parametrize("steps", [WRITE, THREE_STEPS])
def test_a_summarizer_of_ones_own_also_serves_the_gate(make_engine, server, steps):
    registry = AgentRegistry()

    @registry.register
    def summarizer(text_to_summarize: str, summary_objective: str, run: Run) -> str:
        """Keeps the opening."""
        return f"For {summary_objective}: {text_to_summarize[:20]}"

    text = report(9000)
    make_engine(registry=registry, budget=2000).run("Summarize", files=[Document("r.txt", text)], plan=steps)
    (seen,) = server.requests
    assert f"For Summarize: {text[:20]}" in seen.last


def test_an_agent_of_ones_own_sees_only_what_the_docs_promise():
    assert {name for name in dir(Run) if not name.startswith("_")} == {"goal", "profile", "context", "warn", "ask"}


@dataclass
class Caller(Context):
    jwt: str = ""
    headers: dict = field(default_factory=dict)
    region: str = field(default="", metadata={"saved": True})


def stored(words):
    return any(words.encode() in path.read_bytes() for path in Path("home").rglob("*") if path.is_file())


@pytest.mark.parametrize("again", [{}, {"jwt": "eyJnew"}])
def test_a_context_field_is_stored_only_if_it_is_marked(make_engine, again):
    registry = AgentRegistry()

    @registry.register
    def whoami(run: Run) -> list:
        """Tells the context."""
        return [run.context.region, len(run.context.jwt)]

    engine = make_engine(registry=registry, context_schema=Caller, approve_plan=True)
    paused = engine.run("Who?", plan="Whoami", jwt="eyJsecret", headers={"x": "Basic hunter2"}, region="Lapland")
    assert stored("Lapland") and not stored("eyJsecret") and not stored("hunter2")
    result = engine.resume(paused.thread_id, True, **again)
    assert result.output == ["Lapland", len(again.get("jwt", ""))] and not stored("eyJnew")
    assert any("'jwt' was not saved" in warning for warning in result.warnings) == (not again)


def test_a_refused_text_leaves_no_thread(engine, monkeypatch):
    monkeypatch.setattr("context_engine.reduction.tokens.MAX_CHARACTERS", 100)
    with pytest.raises(InputError, match="characters"):
        engine.run("Summarize", files=[Document("r.txt", "word " * 100)])
    assert engine.threads.all() == []


def test_a_run_that_began_on_a_private_model_object_does_not_resume_on_another_server(server, monkeypatch):
    private = ChatOpenAI(model="ours", base_url=server.url, api_key="none")
    with Engine(model=private, approve_plan=True) as engine:
        thread = engine.run("Write", plan="Writer").thread_id
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with Engine() as engine, pytest.raises(InputError, match="model object"):
        engine.resume(thread, True)
    assert not server.requests


def test_a_step_that_is_added_at_the_very_end_runs(graph):
    steps = paused_steps(graph, WRITE, interrupt_before=["finalize"])
    graph.update_state(CONFIG, {"steps": [*steps, {"step": 2, **step("Shout", text="$$STEP_1_OUTPUT$$")}]})
    assert graph.invoke(None, CONFIG)["output"] == "THE ANSWER."
