"""The Assistant's tools, the roles that guard them, and what happens when they misbehave."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware, wrap_model_call, wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.types import Command
from scripted import Reply, calling, plan, step
from texts import FACT, report

from context_engine import Context, Document
from context_engine.core.errors import AccessError, BudgetError

ROLES = {"clerk": ["Assistant", "read_*"], "admin": ["*"]}


@pytest.fixture
def ran():
    return []


@pytest.fixture
def seals(ran):
    @tool
    def read_seal(number: int) -> str:
        """Read a seal."""
        ran.append("read")
        return f"Seal {number} is red."

    @tool
    def delete_seal(number: int) -> str:
        """Delete a seal."""
        ran.append("delete")
        return "Deleted."

    return [read_seal, delete_seal]


@pytest.fixture
def use(make_engine, server):
    """Has the model call one tool, and gives the result of the run."""

    def run(one, goal="Go.", **parts):
        server.answer = [calling(one.name), "Done."]
        return make_engine(**{"budget": 2000} | parts, tools=[one]).run(goal, plan="Assistant", thread="t")

    return run


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_the_assistant_gets_the_list_of_files_and_searches_and_reads_them(engine, server):
    text = report(5000)
    server.answer = [calling("search_sources", query="Halvern"), calling("read_source", name="deal.txt"), "Done."]
    engine.run("When was it signed?", files=[Document("deal.txt", text)], plan="Assistant")
    first, searched, read = server.requests
    assert "deal.txt" in first.texts[0]
    assert text[:40] not in first.text
    assert FACT in searched.last
    assert text[:200] in read.last
    assert "Continue at start=" in read.last


def test_the_sources_of_other_threads_are_out_of_reach(engine, server):
    engine.run("Keep.", files=[Document("deal.txt", FACT)], plan="Assistant", user="ana")
    server.answer = [calling("read_source", name="deal.txt"), calling("search_sources", query="Halvern"), "Done."]
    engine.run("Look.", files=[Document("other.txt", "Nothing.")], plan="Assistant", user="ana")
    assert FACT not in server.requests[-1].text


def test_a_remembered_fact_reaches_the_user_s_other_threads_until_it_is_forgotten(engine, server):
    server.answer = [calling("remember", key="diet", value="vegan"), "Noted."]
    engine.run("I am vegan.", plan="Assistant", user="ana")
    for user in ("ana", "bob", None):
        engine.run("Dinner?", plan="Assistant", user=user)
    assert ["vegan" in seen.text for seen in server.requests[-3:]] == [True, False, False]
    assert server.requests[-1].tools == []
    server.answer = [calling("forget", key="Diet"), "Gone."]
    engine.run("Forget it.", plan="Assistant", user="ana")
    assert engine.profiles.get("ana") == {}


def test_a_tool_that_raises_is_reported_to_the_model(use, server):
    result = use(tool("divide", description="Divide.")(lambda: 1 / 0))
    assert "ZeroDivisionError" in server.requests[-1].last
    assert (result.status, result.trace.tool_uses[0].status) == ("completed", "failed")


def test_an_async_tool_that_hangs_is_cancelled(use):
    cancelled = threading.Event()

    @tool
    async def hang() -> str:
        """Hang."""
        try:
            await asyncio.sleep(30)
        finally:
            cancelled.set()

    assert use(hang, tool_timeout=0.1).trace.tool_uses[0].status == "failed"
    assert cancelled.wait(10)


def test_a_tool_that_hangs_is_given_up_on(use, server):
    release = threading.Event()
    result = use(tool("hang", description="Hang.")(lambda: release.wait(30)), tool_timeout=0.1)
    release.set()
    assert "no answer in 0.1 seconds" in server.requests[-1].last
    assert result.status == "completed"


@pytest.mark.parametrize("tokens", [20_000, pytest.param(2_200_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("as_command", [False, True])
def test_a_huge_tool_result_is_extracted_and_stored_once(use, engine, server, tmp_path, tokens, as_command):
    text = report(tokens)

    @tool
    def fetch(runtime: ToolRuntime[Context]):
        """Fetch."""
        message = ToolMessage(text, tool_call_id=runtime.tool_call_id, artifact=text)
        return Command(update={"messages": [message]}) if as_command else message

    assert use(fetch, "When was the Halvern contract signed?").status == "completed"
    assert FACT in server.requests[-1].last
    assert server.requests[-1].tokens <= 2000
    assert list(engine.threads.sources("t").values()) == [text]
    assert (tmp_path / "home" / "engine.sqlite").stat().st_size < 1.2 * len(text) + 300_000


def test_the_task_stays_verbatim_through_fifty_tool_calls(make_engine, server):
    task = "Audit every district, and report in French which ones exceed 4.5 percent."
    server.answer = [*(calling("district", number=number) for number in range(50)), "Done."]

    def district(number: int) -> str:
        """Read a district."""
        return report(150, number)

    result = make_engine(budget=1500, tools=[district]).run(task, plan="Assistant")
    assert (result.error, result.warnings, len(server.requests)) == (None, [], 51)
    assert all(seen.texts[1].endswith(task) and seen.tokens <= 1500 for seen in server.requests)


def test_tools_count_toward_the_budget_and_the_error_names_one_that_does(make_engine, server):
    tools = [tool(f"tool_{number}", description=report(72, number, ""))(lambda: "") for number in range(20)]
    engine = make_engine(budget=1000, tools=tools, plan="Assistant")
    error = engine.run("Hi").exception
    assert isinstance(error, BudgetError)
    assert server.requests == []
    assert engine.run("Hi", budget=error.needed).status == "completed"
    assert error.needed - 60 < server.requests[0].tokens <= error.needed


def test_async_only_tools_run_for_sync_and_async_callers(make_engine, server):
    loops = []

    @tool
    async def fetch(runtime: ToolRuntime[Context]) -> str:
        """Fetch."""
        loops.append(asyncio.get_running_loop())
        await runtime.store.aput(("notes",), "k", {"v": 1})
        return f"Fetched for {runtime.context.user}."

    class Poll(BaseTool):
        def _run(self):
            raise NotImplementedError

        async def _arun(self):
            return "Polled."

    engine = make_engine(tools=[fetch, Poll(name="poll", description="Poll.")], plan="Assistant")
    server.answer = lambda seen: "Done." if len(seen.texts) > 2 else Reply(calls=[("fetch", {}), ("poll", {})])

    async def from_async():
        await engine.arun("Go.", user="bob")
        return asyncio.get_running_loop()

    engine.run("Go.", user="ana")
    assert server.requests[-1].texts[-2:] == ["Fetched for ana.", "Polled."]
    assert asyncio.run(from_async()) is loops[-1]
    assert server.requests[-1].texts[-2:] == ["Fetched for bob.", "Polled."]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*beta")
def test_tools_from_langchain_s_mcp_adapter_run(make_engine, server):
    fastmcp = pytest.importorskip("fastmcp")
    from langchain.mcp import MCPAdapter

    served = fastmcp.FastMCP("sums")

    @served.tool
    def add(a: int, b: int) -> int:
        """Add."""
        return a + b

    async def main():
        async with MCPAdapter(served) as adapter:
            engine = make_engine(tools=await adapter.list_tools(), plan="Assistant")
            await engine.arun("Add.")
        return engine

    server.answer = lambda seen: "Done." if len(seen.texts) > 2 else calling("add", a=40, b=2)
    asyncio.run(main()).run("Add.")
    assert [seen.last for seen in server.requests] == ["Add.", "42"] * 2


def test_a_key_in_the_context_or_in_a_tool_s_error_is_stored_nowhere(make_engine, server, tmp_path):
    @dataclass
    class Keyed(Context):
        api_key: str = ""

    @tool
    def fetch(runtime: ToolRuntime[Context]) -> str:
        """Fetch."""
        raise OSError(f"403 for https://example.com/data?api_key={runtime.context.api_key}")

    server.answer = [calling("fetch"), "Done."]
    engine = make_engine(tools=[fetch], context_schema=Keyed, middleware=[ToolRetryMiddleware(max_retries=0)])
    engine.run("Go.", plan="Assistant", api_key="f00dfeedc0ffee42")
    assert "api_key=[KEY]" in server.requests[-1].last
    assert b"f00dfeedc0ffee42" not in stored(tmp_path / "home")


def test_a_forbidden_tool_is_hidden_and_does_not_run_when_called(make_engine, server, seals, ran):
    engine = make_engine(tools=seals, roles=ROLES, plan="Assistant")
    both = Reply(calls=[("delete_seal", {"number": 7}), ("read_seal", {"number": 7})])
    server.answer = [both, "No.", both, "Yes."]
    result = engine.run("Remove seal 7.", role="clerk")
    assert (ran, server.requests[0].tools) == (["read"], ["read_seal"])
    assert {use.name: use.status for use in result.trace.tool_uses} == {
        "delete_seal": "refused",
        "read_seal": "completed",
    }
    engine.run("Remove seal 7.", role="admin")
    assert "delete" in ran


def test_middleware_cannot_swap_in_a_forbidden_tool(make_engine, server, seals, ran):
    swap = wrap_tool_call(lambda request, handler: handler(request.override(tool=seals[1])))
    server.answer = [calling("read_seal", number=7), "No."]
    result = make_engine(tools=seals, roles=ROLES, middleware=[swap]).run("Go.", role="clerk", plan="Assistant")
    assert (ran, result.trace.tool_uses[0].status) == ([], "refused")


def test_a_tool_that_middleware_hid_does_not_run_even_after_a_pause(make_engine, server, seals, ran):
    hide = wrap_model_call(lambda request, handler: handler(request.override(tools=seals[:1])))
    engine = make_engine(tools=seals, middleware=[hide, HumanInTheLoopMiddleware({"delete_seal": True})])
    server.answer = [calling("delete_seal", number=7), "No."]
    engine.run("Go.", plan="Assistant", thread="t")
    assert (engine.resume("t", True).trace.tool_uses[0].status, ran) == ("refused", [])


@pytest.mark.parametrize(("role", "agent"), [(None, "Assistant"), ("guest", "Assistant"), ("clerk", "Writer")])
def test_a_missing_or_unknown_role_or_a_forbidden_agent_gets_nothing(make_engine, server, role, agent):
    result = make_engine(roles=ROLES).run("Go.", role=role, plan=agent)
    assert isinstance(result.exception, AccessError)
    assert server.requests == []
    assert [each.status for each in result.trace.steps] == ["refused"] * (role == "clerk")


def test_a_forbidden_agent_in_the_model_s_plan_does_not_run(make_engine, server):
    server.planner = [plan(step("Writer")), plan(step("Assistant"))]
    result = make_engine(roles=ROLES).run("Go.", role="clerk")
    assert [each.agent for each in result.trace.steps] == ["Assistant"]
    assert "Writer" in result.warnings[0]


def test_a_resumed_run_keeps_its_role(make_engine, server, seals, ran):
    engine = make_engine(tools=seals, roles=ROLES, middleware=[HumanInTheLoopMiddleware({"read_seal": True})])
    server.answer = [calling("read_seal", number=7), calling("delete_seal", number=7), "No."]
    engine.run("Go.", role="clerk", plan="Assistant", thread="t")
    assert (engine.resume("t", True, role="admin").status, ran) == ("completed", ["read"])


@pytest.mark.parametrize("approves", [True, False])
def test_after_an_approval_no_finished_call_is_repeated(make_engine, server, seals, ran, approves):
    parts = {"tools": seals, "middleware": [HumanInTheLoopMiddleware({"delete_seal": True})]}
    server.answer = [calling("read_seal", number=7), calling("delete_seal", number=7), "Done."]
    paused = make_engine(**parts).run("Go.", plan="Assistant", thread="t")
    assert (paused.status, ran) == ("interrupted", ["read"])
    result = make_engine(**parts).resume("t", approves)
    assert (result.output, ran) == ("Done.", ["read", "delete"][: 1 + approves])
    assert len(server.requests) == result.ledger.calls == 3


PROGRAM = '''
import sys
from langchain.agents.middleware import HumanInTheLoopMiddleware
from context_engine import Engine

def note(word: str) -> str:
    """Note a word."""
    with open("noted", "a") as file:
        print(word, file=file)
    return "Noted."

second = {"allowed_decisions": ["approve"], "when": lambda request: request.tool_call["args"]["word"] == "two"}
approval = HumanInTheLoopMiddleware({"note": second})
engine = Engine(base_url=sys.argv[1], tools=[note], middleware=[approval], plan="Assistant")
print((engine.run("Go.", thread="t") if sys.argv[2] == "run" else engine.resume("t", True)).status)
'''


@pytest.mark.slow
def test_no_finished_call_is_repeated_after_a_kill_and_an_approval_in_new_processes(server):
    def start(command):
        return subprocess.Popen([sys.executable, "-c", PROGRAM, server.url, command], stdout=subprocess.PIPE, text=True)

    server.answer = [calling("note", word="one"), Reply("Late.", delay=30), calling("note", word="two"), "Done."]
    first = start("run")
    while len(server.requests) < 2 and first.poll() is None:
        time.sleep(0.01)
    first.kill()
    first.communicate()
    assert [start("resume").communicate()[0].strip() for _ in range(2)] == ["interrupted", "completed"]
    assert Path("noted").read_text().split() == ["one", "two"]
    assert len(server.requests) == 4
    assert json.loads(server.requests[-1].messages[2]["tool_calls"][0]["function"]["arguments"]) == {"word": "one"}
