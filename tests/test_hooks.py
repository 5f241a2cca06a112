"""LangChain's own middleware and patterns, unchanged, inside the engine. The cookbook has the plainest cases."""

import asyncio
import operator
from typing import Annotated

import pytest
from langchain.agents import AgentState
from langchain.agents import middleware as lc
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from scripted import calling, failure, plan, step
from texts import FACT, report

from context_engine import Context, build_graph

THREAD = {"configurable": {"thread_id": "t"}}


@tool
def look() -> str:
    """Look."""
    return "Write to bo@example.com."


class Desk(AgentState):
    company: str
    log: Annotated[list[str], operator.add]
    count: Annotated[int, operator.add]


def shown(events):
    """The text that a reader of the stream is left with."""
    text = ""
    for event in events:
        text = "" if event.kind == "restart" else text + event.text
    return text


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("agent", ["Assistant", "Writer"])
def test_sync_only_and_async_only_hooks_run_together_for_any_caller(make_engine, server, agent, is_async):
    order = []

    @lc.dynamic_prompt
    async def prompt(request):
        return f"Serve {request.runtime.context.user}."

    @lc.wrap_model_call
    def inject(request, handler):
        return handler(request.override(messages=[*request.messages, {"role": "user", "content": "It is Monday."}]))

    class Mixed(lc.AgentMiddleware):
        calls = 0

        def before_agent(self, state, runtime):
            self.calls += 1

        async def abefore_model(self, state, runtime):
            order.append("before")

        async def aafter_model(self, state, runtime):
            order.append("after")

    engine = make_engine(middleware=[prompt, inject, mixed := Mixed()], plan=agent)
    result = asyncio.run(engine.arun("Hi", user="ana")) if is_async else engine.run("Hi", user="ana")
    assert (result.output, order, mixed.calls) == ("The answer.", ["before", "after"], 1)
    assert server.requests[0].texts[0].startswith("Serve ana.")
    assert server.requests[0].last == "It is Monday."


def test_async_hooks_can_wrap_a_tool_pause_and_jump(make_engine, server):
    @lc.wrap_tool_call
    async def ask_first(request, handler):
        word = interrupt("May I?")
        return ToolMessage(f"{word}: {(await handler(request)).text}", tool_call_id=request.tool_call["id"])

    @lc.before_model(can_jump_to=["end"])
    async def stop(state, runtime):
        if (last := state["messages"][-1]).type == "tool":
            return {"messages": [AIMessage(last.text)], "jump_to": "end"}

    server.answer = calling("look")
    engine = make_engine(tools=[look], middleware=[ask_first, stop], plan="Assistant")
    assert engine.run("Go.", thread="t").interrupts == ["May I?"]
    assert asyncio.run(engine.aresume("t", "Yes")).output == "Yes: Write to bo@example.com."


def test_what_middleware_adds_is_cut_to_the_budget(make_engine, server):
    @lc.wrap_model_call
    def inject(request, handler):
        return handler(request.override(messages=[*request.messages, ("user", report(9000))]))

    make_engine(middleware=[inject], budget=1000).run("When was the Halvern contract signed?", plan="Assistant")
    assert server.requests[0].tokens <= 1000
    assert FACT in server.requests[0].last


def test_own_state_fields_last_across_turns_with_and_without_reducers(server):
    @tool
    def hire(runtime: ToolRuntime[Context]):
        """Hire."""
        said = ToolMessage(runtime.state.get("company", "unset"), tool_call_id=runtime.tool_call_id)
        return Command(update={"company": "acme", "log": ["hired"], "count": 1, "messages": [said]})

    server.answer = lambda seen: seen.last if seen.messages[-1]["role"] == "tool" else calling("hire")
    parts = {"base_url": server.url, "plan": "Assistant", "tools": [hire], "state_schema": Desk}
    graph = build_graph(**parts, checkpointer=InMemorySaver())
    assert graph.invoke({"goal": "Go."}, THREAD)["output"] == "unset"
    state = graph.invoke({"goal": "Go.", "log": ["given"]}, THREAD)
    assert (state["output"], state["log"], state["count"]) == ("acme", ["hired", "given", "hired"], 2)


def test_steps_that_run_side_by_side_lose_no_update(server):
    note = lc.after_model(lambda state, runtime: {"log": ["called"], "count": 1, "company": "acme"}, state_schema=Desk)
    steps = plan(step("Writer"), step("Assistant"), step("Writer", facts=["$$STEP_1_OUTPUT$$", "$$STEP_2_OUTPUT$$"]))
    state = build_graph(base_url=server.url, middleware=[note]).invoke({"goal": "Go.", "plan": steps, "count": 10})
    assert (state["log"], state["count"], state["company"]) == (["called"] * 3, 13, "acme")


def test_a_guardrail_that_stops_a_tool_call_leaves_a_history_that_providers_accept(make_engine, server):
    @lc.after_model(can_jump_to=["end"])
    def no_tools(state, runtime):
        if state["messages"][-1].tool_calls:
            return {"messages": [AIMessage("Not today.")], "jump_to": "end"}

    server.answer = [calling("look"), "Fine."]
    engine = make_engine(tools=[look], middleware=[no_tools], plan="Assistant", thread="t")
    assert (engine.run("Go.").output, engine.run("And?").output) == ("Not today.", "Fine.")
    roles = [message["role"] for message in server.requests[-1].messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


def test_an_answer_that_a_hook_replaces_is_withdrawn_from_the_stream(make_engine):
    replace = lc.after_model(lambda state, runtime: {"messages": [AIMessage("Withheld.", id=state["messages"][-1].id)]})
    assert shown(make_engine(middleware=[replace]).stream("Hi", plan="Assistant")) == "Withheld."


def test_tool_retry_retries(make_engine, server):
    outcomes = iter([0, 0, 1])
    flaky = tool("flaky", description="Try.")(lambda: 7 // next(outcomes))
    server.answer = [calling("flaky"), "Done."]
    make_engine(tools=[flaky], middleware=[lc.ToolRetryMiddleware(initial_delay=0)]).run("Go.", plan="Assistant")
    assert server.requests[-1].last == "7"


def test_model_fallback_falls_back_within_the_budget_and_on_the_ledger(make_engine, server):
    server.answer = lambda seen: failure(500) if seen.model == "gpt-6.2-sol" else "From the spare."
    spare = lc.ModelFallbackMiddleware(ChatOpenAI(model="spare", base_url=server.url, api_key="none"))
    result = make_engine(middleware=[spare], max_retries=0, budget=500).run(report(2000), plan="Assistant")
    assert result.output == "From the spare."
    assert [call.model for call in result.trace.calls] == ["gpt-6.2-sol", "spare"]
    assert server.requests[-1].tokens <= 500


def test_model_call_limits_count_for_the_run_and_for_the_thread(make_engine, server):
    server.answer = calling("look")
    limit = lc.ModelCallLimitMiddleware(run_limit=2, thread_limit=3)
    engine = make_engine(tools=[look], middleware=[limit], plan="Assistant", thread="t")
    assert "run limit (2/2)" in engine.run("Go.").output
    assert "thread limit (3/3)" in engine.run("Go.").output
    assert len(server.requests) == 3


def test_a_middleware_s_private_state_is_neither_taken_from_the_caller_nor_shown(server):
    parts = {"base_url": server.url, "plan": "Assistant", "checkpointer": InMemorySaver()}
    graph = build_graph(**parts, middleware=[lc.ModelCallLimitMiddleware(thread_limit=1)])
    assert "thread_model_call_count" not in graph.invoke({"goal": "Go."}, THREAD)
    assert "thread limit" in graph.invoke({"goal": "Go.", "thread_model_call_count": 0}, THREAD)["output"]


def test_a_model_that_never_stops_calling_tools_is_stopped(make_engine, server, monkeypatch):
    monkeypatch.setattr("context_engine.specialists.loop.guards.MOST_CALLS", 4)
    server.answer = calling("look")
    assert "4 calls without an answer" in make_engine(tools=[look]).run("Go.", plan="Assistant").error


def test_pii_middleware_covers_input_tools_the_stream_and_later_recall(make_engine, server):
    pii = lc.PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True)
    engine = make_engine(tools=[look], middleware=[pii], plan="Assistant", thread="t", budget=1500)
    server.answer = [calling("look"), "Ask cy@example.com.", report(300)]
    tokens = [event.text for event in engine.stream("Always copy ana@example.com.") if event.kind == "token"]
    assert tokens == ["Ask [REDACTED_EMAIL]."]
    for _ in range(4):
        engine.run("Whom do we copy?")
    assert "Always copy [REDACTED_EMAIL]." in server.requests[-1].texts[0]
    assert not any("@example.com" in seen.text for seen in server.requests)


def test_the_todo_list_keeps_its_state_and_its_prompt(server):
    todos = [{"content": "Count", "status": "pending"}]
    server.answer = [calling("write_todos", todos=todos), "Planned."]
    graph = build_graph(base_url=server.url, middleware=[lc.TodoListMiddleware()], checkpointer=InMemorySaver())
    graph.invoke({"goal": "Go.", "plan": "Assistant"}, THREAD)
    assert graph.invoke({"goal": "Go on.", "plan": "Assistant"}, THREAD)["todos"] == todos
    assert "write_todos" in server.requests[0].texts[0]


def test_a_call_by_the_caller_s_own_tool_is_counted_and_not_streamed(server):
    own = ChatOpenAI(model="own", base_url=server.url, api_key="none")
    ask = tool("ask", description="Ask.")(lambda: own.invoke("Hi").text)
    server.answer = [calling("ask"), "An aside.", "Done."]
    graph = build_graph(base_url=server.url, tools=[ask], plan="Assistant")
    events = list(graph.stream({"goal": "Go."}, stream_mode=["messages", "values"], subgraphs=True))
    assert "".join(data[0].text for _, mode, data in events if mode == "messages") == "Done."
    assert events[-1][2]["report"]["ledger"]["calls"] == 3
