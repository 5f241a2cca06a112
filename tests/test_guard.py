"""A graph from `build_graph` keeps each thread for its user, and for one run at a time."""

import asyncio
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from subprocess import PIPE

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from scripted import failure
from services import running

from context_engine import Context, ContextEngineError, InputError, build_graph, guarded

THREAD, ANA = {"configurable": {"thread_id": "t"}}, {"user": "ana"}
INPUTS = [None, {"messages": "Theirs."}, Command(resume=True), Command(update={"messages": "Theirs."}, goto="planner")]


@pytest.fixture
def make_graph(server):
    defaults = {"base_url": server.url, "model": "acme", "plan": "Writer"}
    return lambda **parts: build_graph(**defaults | {"checkpointer": InMemorySaver(), "store": InMemoryStore()} | parts)


def inside_a_parent(graph):
    parent = StateGraph(MessagesState, Context).add_node("engine", graph).add_edge(START, "engine")
    return parent.compile(InMemorySaver(), store=InMemoryStore())


def all_of(stream):
    async def read():
        return [each async for each in stream]

    return asyncio.run(read())


def said(graph):
    return sorted(message.text for message in graph.get_state(THREAD).values["messages"] if message.type == "human")


WAYS_IN = [
    lambda graph, given, context: graph.invoke(given, THREAD, context=context),
    lambda graph, given, context: graph.invoke(given, {"thread_id": "t"}, context=context),
    lambda graph, given, context: graph.invoke(given, graph.get_state(THREAD).parent_config, context=context),
    lambda graph, given, context: graph.with_config(THREAD).copy().invoke(given, context=context),
    lambda graph, given, context: graph.batch([given], THREAD, context=context),
    lambda graph, given, context: next(graph.stream(given, THREAD, context=context, stream_mode="values")),
    lambda graph, given, context: asyncio.run(graph.ainvoke(given, THREAD, context=context)),
    lambda graph, given, context: all_of(graph.astream(given, THREAD, context=context, version="v2")),
    lambda graph, given, context: all_of(graph.astream_events(given, THREAD, context=context)),
]


@pytest.mark.parametrize("ending", ["finished", "paused", "failed", "failed before its turn began"])
def test_a_stranger_reads_nothing_and_changes_nothing(make_graph, server, ending):
    graph, files = make_graph(approve_plan=ending == "paused"), ["missing.txt"] * ending.endswith("began")
    server.answer = failure(400) if ending == "failed" else "The answer."
    with pytest.raises(ContextEngineError) if ending.startswith("failed") else ExitStack():
        graph.invoke({"messages": "Mine.", "files": files}, THREAD, context=ANA)
    before = list(graph.checkpointer.list(None)), len(server.requests)
    for way_in in WAYS_IN:
        for given, stranger in zip(INPUTS * 3, [{"user": "bo"}, Context(user="Ana"), None] * 4, strict=True):
            with pytest.raises(InputError, match="Thread 't' belongs to another user"):
                way_in(graph, given, stranger)
    assert (list(graph.checkpointer.list(None)), len(server.requests)) == before


def test_the_owner_resumes_by_context_or_by_the_graphs_own_user(make_graph):
    graph = make_graph(approve_plan=True)
    graph.invoke({"goal": "Mine."}, THREAD, context=ANA)
    assert graph.invoke(Command(resume=True), THREAD, context=ANA)["output"] == "The answer."
    assert make_graph(checkpointer=graph.checkpointer, user="ana").invoke(None, THREAD)["output"] == "The answer."


def test_a_thread_with_no_user_is_closed_to_users(make_graph):
    graph = make_graph()
    graph.invoke({"goal": "Mine."}, THREAD)
    with pytest.raises(InputError, match="another user"):
        graph.invoke(None, THREAD, context=ANA)


@pytest.mark.parametrize("checkpointer", [None, True])
@pytest.mark.parametrize("stranger", [{"user": "bo"}, None])
def test_a_stranger_cannot_approve_a_subgraphs_plan(make_graph, server, checkpointer, stranger):
    parent = inside_a_parent(make_graph(checkpointer=checkpointer, approve_plan=True))
    parent.invoke({"messages": "Mine."}, THREAD, context=ANA)
    with pytest.raises(InputError, match="another user"):
        parent.invoke(Command(resume=True), THREAD, context=stranger)
    assert not server.requests
    assert asyncio.run(parent.ainvoke(Command(resume=True), THREAD, context=ANA))["messages"][-1].text == "The answer."


def test_a_parent_graph_can_be_guarded_too(make_graph):
    parent = guarded(inside_a_parent(make_graph(checkpointer=None)))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda text: parent.invoke({"messages": text}, THREAD, context=ANA), "abc"))
    parent.update_state(THREAD, {"messages": "d"})
    for given in INPUTS[:3]:
        with pytest.raises(InputError, match="another user"):
            parent.invoke(given, THREAD, context={"user": "bo"})
    assert said(parent) == list("abcd")


def test_sync_and_async_runs_on_one_thread_lose_no_turn(make_graph, server):
    graph, server.delay = make_graph(), 0.02

    async def together():
        in_threads = (asyncio.to_thread(graph.invoke, {"goal": goal}, THREAD) for goal in "abc")
        await asyncio.gather(*in_threads, *(graph.ainvoke({"goal": goal}, THREAD) for goal in "def"))

    asyncio.run(together())
    assert said(graph) == list("abcdef")


def test_two_connections_to_one_database_lose_no_turn_and_a_cancelled_waiter_holds_nothing(make_graph, server):
    server.delay, store = 0.05, InMemoryStore()

    async def together():
        async with (
            AsyncSqliteSaver.from_conn_string("own.db") as one,
            AsyncSqliteSaver.from_conn_string("own.db") as two,
        ):
            await one.setup()
            graphs = [make_graph(checkpointer=saver, store=store) for saver in (one, two)]
            runs = [
                asyncio.create_task(graphs[at % 2].ainvoke({"goal": goal}, THREAD)) for at, goal in enumerate("abc")
            ]
            await asyncio.sleep(0.01)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(graphs[1].ainvoke({"goal": "never"}, THREAD), 0.001)
            await asyncio.gather(*runs)
            return await graphs[0].ainvoke({"goal": "d"}, THREAD)

    assert sorted(m.text for m in asyncio.run(together())["messages"] if m.type == "human") == list("abcd")


def test_a_pause_can_be_answered_inside_the_loop_and_a_dropped_stream_frees_its_thread(make_graph):
    graph = make_graph(approve_plan=True)
    next(graph.stream({"goal": "Dropped."}, THREAD))
    stream = graph.stream({"goal": "Mine."}, THREAD)
    answers = [graph.invoke(Command(resume=True), THREAD)["output"] for chunk in stream if "__interrupt__" in chunk]
    assert answers == ["The answer."]


WORKER = """
import sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from context_engine import build_graph

saver = SqliteSaver(sqlite3.connect("own.db", check_same_thread=False))
graph = build_graph(checkpointer=saver, base_url=sys.argv[1], model="acme", plan="Writer")
print(flush=True)
input()
for number in range(3):
    graph.invoke({"goal": f"{sys.argv[2]}{number}"}, {"configurable": {"thread_id": "t"}})
"""


@pytest.mark.slow
def test_two_processes_on_one_thread_lose_no_turn(make_graph, server):
    server.delay = 0.1
    with ExitStack() as stack:
        saver = SqliteSaver(stack.enter_context(closing(sqlite3.connect("own.db"))))
        saver.setup()
        commands = ([sys.executable, "-c", WORKER, server.url, name] for name in "ab")
        processes = [stack.enter_context(running(command, stdin=PIPE, stdout=PIPE, bufsize=0)) for command in commands]
        assert all(process.stdout.readline() for process in processes)
        for process in processes:
            process.stdin.write(b"\n")
        assert [process.wait(240) for process in processes] == [0, 0]
        assert said(make_graph(checkpointer=saver)) == ["a0", "a1", "a2", "b0", "b1", "b2"]
