"""The server, through the official client: in this process, and as a subprocess in the slow tests."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer
from scripted import WRITE, Reply, calling, failure
from texts import FACT, report

from context_engine import AgentRegistry, Engine, count_tokens
from context_engine.serving import Toolbox

AGENTS = [agent.name for agent in AgentRegistry()]
COMMAND = [sys.executable, "-c", "from context_engine.cli import main; main()", "mcp"]
SECRET = "The vault code is 7391."


@pytest.fixture
def folder(tmp_path):
    allowed = tmp_path / "allowed"
    allowed.mkdir()
    (allowed / "report.md").write_text(f"# Contracts\n\n{report(3000)}")
    (tmp_path / "secret.txt").write_text(SECRET)
    return allowed


@pytest.fixture
def modelled(server):
    return {"base_url": server.url, "model": "gpt-6.2-sol"}


def session(talk, folders=(), **parts):
    async def connected():
        async with Client(toolbox.server) as client:
            return await asyncio.wait_for(talk(client), 60)

    with closing(Toolbox(folders, **parts)) as toolbox:
        return asyncio.run(connected())


def call(name, arguments, folders=(), **parts):
    return session(lambda client: client.call_tool(name, arguments), folders, **parts)


def listed(**parts):
    return {tool.name: tool for tool in session(lambda client: client.list_tools(), **parts).tools}


def said(result):
    return result.content[0].text


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_every_agent_is_a_tool_with_its_own_schema():
    tools = listed()
    assert list(tools) == ["run", "reduce", "count_tokens", "search", *AGENTS]
    for agent in AgentRegistry():
        own, offered = agent.inputs.model_json_schema(), tools[agent.name].input_schema
        assert offered["properties"].items() >= own["properties"].items()
        assert offered.get("required") == own.get("required")
        assert tools[agent.name].description == agent.role


def test_reduce_keeps_what_the_objective_needs_within_the_budget():
    result = call("reduce", {"text": report(3000), "objective": "Halvern contract", "budget": 100})
    assert FACT in said(result)
    assert count_tokens(said(result)) == result.structured_content["tokens_after"] <= 100


def test_reduce_cites_the_places_of_a_file(folder):
    result = call("reduce", {"file": "report.md", "objective": "Halvern contract", "budget": 100}, [folder])
    assert FACT in said(result)
    assert "[report.md, Contracts]" in said(result)


@pytest.mark.parametrize("text", ["", "青岚水电站 😀 <|endoftext|>"])
def test_count_tokens_counts_any_text(text):
    assert said(call("count_tokens", {"text": text})) == str(count_tokens(text))


def test_a_run_with_no_model_extracts_and_says_so(folder):
    result = call("run", {"goal": "When was the Halvern contract signed?", "files": ["report.md"]}, [folder])
    assert FACT in said(result)
    assert "No model was used" in result.content[1].text
    assert result.structured_content["mode"] == "extractive"


def test_an_answer_carries_its_citations_as_data_and_as_text(folder):
    result = call("run", {"goal": "When was the Halvern contract signed?", "files": ["report.md"]}, [folder])
    cited = next(cited for cited in result.structured_content["citations"] if FACT in cited["quote"])
    assert (cited["source"], cited["place"]) == ("report.md", "Contracts")
    assert result.content[2].text.startswith("[report.md, Contracts] ") and FACT in result.content[2].text


def test_a_run_reports_progress_and_its_thread_continues(folder, server, modelled):
    server.planner, steps = WRITE, []

    async def progress(done, total, message):
        steps.append(message)

    async def talk(client):
        first = await client.call_tool("run", {"goal": "Sum it up", "files": ["report.md"]}, progress_callback=progress)
        return await client.call_tool("run", {"goal": "Shorter", "thread": first.structured_content["thread_id"]})

    assert said(session(talk, [folder], **modelled)) == "The answer."
    assert steps[0].startswith("Thread: ") and steps[1:] == ["Writer: running", "Writer: completed"]
    assert "Sum it up" in server.requests[-1].text
    assert FACT in server.requests[-1].text


def test_the_thread_is_named_at_once_and_progress_goes_on_while_a_model_is_silent(server, modelled, monkeypatch):
    monkeypatch.setattr("context_engine.serving._HEARTBEAT", 0.02)
    told, heard = [], threading.Event()
    server.answer = lambda seen: f"Heard: {heard.wait(20)}"

    async def progress(done, total, message):
        told.append((done, message))
        if server.requests and sum(message.startswith("Still working") for _, message in told[-3:]) == 3:
            heard.set()

    result = session(lambda c: c.call_tool("Writer", {"facts": "A fact."}, progress_callback=progress), **modelled)
    first = next(message for _, message in told if not message.startswith("Still working"))
    assert said(result) == "Heard: True" and first == f"Thread: {result.structured_content['thread_id']}"
    assert [done for done, _ in told] == list(range(1, len(told) + 1))


@pytest.mark.parametrize("name", [".", "*", "**/*.md"])
def test_a_folder_or_pattern_gives_its_files_and_none_from_outside(folder, name):
    (folder / "link.md").symlink_to(folder.parent / "secret.txt")
    (folder / "door").symlink_to(folder.parent)
    (folder / ".env").write_text(SECRET)
    result = call("run", {"goal": "Halvern contract and vault code?", "files": [name]}, [folder])
    assert [source["name"] for source in result.structured_content["ledger"]["sources"]] == ["report.md"]
    assert SECRET not in result.model_dump_json()


@pytest.mark.parametrize(
    "path",
    ["../secret.txt", "{top}/secret.txt", "link.txt", "door/secret.txt", ".env", "../allowed-too/a.txt", "../no"],
)
def test_a_file_outside_the_folders_is_refused_by_every_tool(folder, path):
    top = folder.parent
    (folder / "link.txt").symlink_to(top / "secret.txt")
    (folder / "door").symlink_to(top)
    (top / "allowed-too").mkdir()
    for hidden in (folder / ".env", top / "allowed-too" / "a.txt"):
        hidden.write_text(SECRET)
    path = path.format(top=top)
    calls = {"reduce": {"file": path}, "count_tokens": {"file": path}, "run": {"goal": "Vault code?", "files": [path]}}
    for result in session(
        lambda client: asyncio.gather(*(client.call_tool(*each) for each in calls.items())), [folder]
    ):
        assert result.is_error
        assert "outside the allowed folders" in said(result)


def test_a_link_that_loops_hides_no_way_out(folder):
    (folder / "loop").symlink_to("loop")
    (folder / "link.txt").symlink_to(folder.parent / "secret.txt")
    (folder / "second.txt").symlink_to("loop/../link.txt")
    for path in ("loop/../link.txt", "loop/../second.txt"):
        assert call("reduce", {"file": path}, [folder]).is_error


def test_with_no_folder_not_even_the_working_folder_is_read(folder):
    result = call("reduce", {"file": "secret.txt"})
    assert result.is_error
    assert "context-engine mcp DIR" in said(result)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("reduce", {}, "Give either `text` or `file`."),
        ("reduce", {"text": "a", "file": "report.md"}, "Give either `text` or `file`."),
        ("reduce", {"text": "a", "budget": 0}, "Bad argument budget"),
        ("reduce", {"file": "gone.md"}, "Check the path."),
        ("reduce", {"file": "a\0b"}, "Check the path."),
        ("reduce", {"file": "loop"}, "Check the path."),
        ("reduce", {"file": "a" * 5000}, "Check the path."),
        ("reduce", {"file": "."}, "Name the files in it."),
        ("reduce", {"file": "pipe"}, "is a pipe"),
        ("run", {"goal": "Hello", "files": ["report.md", "gone.md"]}, "Check the path."),
        ("run", {"goal": "Hello", "files": ["*.pdf"]}, "Check the path."),
        ("run", {"goal": "Hello", "files": ["pipe"]}, "is a pipe"),
        ("run", {"goal": " "}, "Say what you want done."),
        ("run", {"goal": "Hello", "user": "ana"}, "Bad argument user"),
        ("run", {"goal": "Hello", "role": "admin"}, "Bad argument role"),
        ("search", {"query": ""}, "Say what to search for."),
        ("Summarizer", {"text_to_summarize": "a"}, "Bad argument summary_objective"),
        ("Assistant", {"task": "Hello"}, "needs a model"),
        ("summarise", {}, "Use: run, reduce"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_a_tool_error_with_the_remedy(folder, name, arguments, words):
    os.mkfifo(folder / "pipe")
    (folder / "loop").symlink_to("loop")
    result = call(name, arguments, [folder])
    assert result.is_error
    assert words in said(result)


def test_a_misspelt_argument_is_refused_where_the_librarys_own_dispatch_drops_it(folder):
    """If the library comes to refuse it too, its dispatch can take the place of ours."""
    library, misspelt = MCPServer("library"), {"goal": "Sum it up", "file": "report.md"}

    @library.tool()
    def run(goal: str, files: tuple[str, ...] = ()) -> str:
        return f"{len(files)} files"

    assert said(asyncio.run(library.call_tool("run", misspelt))) == "0 files"
    assert "Bad argument file" in said(call("run", misspelt, [folder]))


def test_a_bad_folder_or_setting_stops_the_start(cli):
    assert (cli("mcp", "nowhere").status, cli("mcp", "--folder", "nowhere").status) == (2, 2)
    assert "Bad value for budget" in cli("mcp", "--budget", "0").err


def test_a_failed_run_is_an_error_that_holds_no_key(server, modelled):
    key = "sk-test-0123456789abcdefghij"
    server.planner = failure(401, f"Incorrect API key provided: {key}")
    result = call("run", {"goal": "Hello"}, api_key=key, **modelled)
    assert (result.is_error, result.structured_content["status"]) == (True, "failed")
    assert key not in result.model_dump_json()


def test_a_clients_text_is_never_a_reference():
    def echo(text: str, items: list[str], table: dict[str, str], number: int = 1) -> dict:
        """Gives its inputs back."""
        return {"text": text, "items": items, "table": table, "number": number}

    registry = AgentRegistry()
    registry.register(echo)
    given = {"text": report(500), "items": ["$$SOURCE_1$$", "a $$GOAL$$"], "table": {"a": "$$STEP_9_OUTPUT$$"}}
    assert json.loads(said(call("Echo", given | {"number": 3}, registry=registry))) == given | {"number": 3}


def test_an_agent_runs_alone_and_sees_the_goal(server, modelled):
    result = call("Writer", {"facts": "It costs $$SOURCE_2$$.", "goal": "Write a memo"}, **modelled)
    [request] = server.requests
    assert said(result) == "The answer."
    assert "It costs $$SOURCE_2$$." in request.last
    assert "Goal: Write a memo" in request.last


def test_an_agent_does_not_take_a_files_name_for_its_text(folder):
    for name, arguments in {
        "Comparer": {"before": "report.md", "after": "x"},
        "Analyst": {"tables": ["report.md"]},
    }.items():
        assert "use the `run` tool" in said(call(name, arguments, [folder]))


def test_the_role_decides_which_agents_exist(modelled):
    parts = {"roles": {"clerk": ["Writer"]}, "role": "clerk", **modelled}
    assert list(listed(**parts)) == ["run", "reduce", "count_tokens", "Writer"]
    assert "no tool 'search' for this role" in said(call("search", {"query": "pay"}, **parts))
    assert "no tool 'Assistant' for this role" in said(call("Assistant", {}, **parts))


@pytest.mark.parametrize("user", ["ana", "bob", None])
def test_a_server_reaches_only_its_own_users_knowledge_and_threads(folder, user):
    with Engine(user="ana") as engine:
        engine.ingest([folder.parent / "secret.txt"])
        engine.run("Vault code?", files=[folder.parent / "secret.txt"], thread="hers")
    for name, arguments in {"search": {"query": "vault"}, "run": {"goal": "Vault code?", "thread": "hers"}}.items():
        assert (SECRET in call(name, arguments, user=user).model_dump_json()) == (user == "ana")


def test_calls_run_at_the_same_time(server, modelled):
    everyone = threading.Barrier(4, timeout=20)
    server.answer = lambda seen: "ABCD"[everyone.wait()]

    def talk(client):
        return asyncio.gather(*(client.call_tool("Writer", {"facts": "A fact."}) for _ in range(4)))

    assert sorted(map(said, session(talk, **modelled))) == list("ABCD")


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_lists_calls_cancels_and_is_refused_over_stdio(folder, server, mode):
    server.planner = WRITE
    (folder / "link.txt").symlink_to(folder.parent / "secret.txt")
    arguments = [*COMMAND[1:], str(folder), "--base-url", server.url]
    work = {"goal": "Sum it up", "files": ["report.md"]}

    async def talk():
        program = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
        async with Client(program, mode=mode) as client:
            assert {"run", "reduce", *AGENTS} <= {tool.name for tool in (await client.list_tools()).tools}
            assert said(await client.call_tool("run", work)) == "The answer."
            for path in ("../secret.txt", "link.txt"):
                assert "outside the allowed" in said(await client.call_tool("run", work | {"files": [path]}))

            server.answer = Reply("Too late.", delay=600)
            hung = asyncio.create_task(client.call_tool("run", work | {"thread": "hung"}))
            await until(lambda: len(server.of("answer")) == 2)
            cut = await client.call_tool("reduce", {"text": report(3000), "objective": "Halvern", "budget": 100})
            assert FACT in said(cut)
            hung.cancel()
            with Engine() as engine:
                await until(lambda: engine.threads.find("hung").status == "interrupted")
            assert not (await client.call_tool("count_tokens", {"text": "Still here."})).is_error

    asyncio.run(asyncio.wait_for(talk(), 180))


NOISY = '''
import sys
from context_engine.serving import serve

def noisy() -> str:
    """Prints."""
    print("chatter")
    return "Done."

if sys.argv[1] == "Noisy":
    from context_engine import AgentRegistry

    registry = AgentRegistry()
    registry.register(noisy)
    serve(registry=registry)
else:
    serve()
print("langgraph" in sys.modules, file=sys.stderr)
'''


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments", "log"), [("Noisy", {}, "chatter\nTrue\n"), ("reduce", {"text": "Done."}, "False\n")]
)
def test_only_protocol_is_printed_and_reduce_loads_no_graph(name, arguments, log):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY, name], text=True, **pipes) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"] if "id" in message else None

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        assert (
            send(id=2, method="tools/call", params={"name": name, "arguments": arguments})["content"][0]["text"]
            == "Done."
        )
        assert process.communicate(timeout=60) == ("", log)
    assert process.returncode == 0


OTHER_SERVER = '''
from mcp.server.mcpserver import MCPServer

server = MCPServer("stock")

@server.tool()
def stock_level(item: str) -> str:
    """How many of an item are in stock."""
    return f"There are 42 {item}."

server.run()
'''


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:`langchain.mcp` is in beta")
@pytest.mark.parametrize("entry", ["arun", "run"])
def test_another_servers_tools_reach_the_assistant(server, make_engine, entry):
    from langchain.mcp import MCPAdapter

    servers = {"mcpServers": {"stock": {"command": sys.executable, "args": ["-c", OTHER_SERVER]}}}
    server.answer = [calling("stock_level", item="bolts"), lambda seen: seen.last]

    async def connected():
        async with MCPAdapter(servers) as adapter:
            return await make_engine(tools=await adapter.list_tools()).arun("How many bolts?", plan="Assistant")

    if entry == "arun":
        result = asyncio.run(connected())
    else:
        result = make_engine(tools=asyncio.run(MCPAdapter(servers).list_tools())).run("How many?", plan="Assistant")
    assert result.output == "There are 42 bolts."
    assert [(use.name, use.status) for use in result.trace.tool_uses] == [("stock_level", "completed")]
