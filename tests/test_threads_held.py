"""The threads that runs hold, and why `core/control.py` does not take a pool or a loop from a library."""

import asyncio
import threading
import time

import pytest
from langchain_core.tools import tool
from scripted import calling

from context_engine.core.control import Control, awaited, from_async, in_parallel


def test_async_work_waits_without_a_thread_and_work_that_it_starts_does_not_wait():
    counts, before = [], threading.active_count()

    def inner():
        counts.append(threading.active_count() - before)
        return 1

    async def crowd():
        outer = (from_async(lambda: awaited(from_async(inner, Control(), 4)), Control(), 4) for _ in range(200))
        return await asyncio.wait_for(asyncio.gather(*outer), 30)

    assert sum(asyncio.run(crowd())) == 200 and max(counts) < 30


def test_parallel_work_inside_parallel_work_is_bounded_and_ends():
    counts, before = [], threading.active_count()

    def leaf(number):
        time.sleep(0.02)
        counts.append(threading.active_count() - before)
        return number

    assert in_parallel(lambda _: in_parallel(leaf, range(30), 30), range(30), 30) == [list(range(30))] * 30
    assert 30 < max(counts) < 300


def test_parallel_work_begins_nothing_after_a_failure():
    begun = []
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda number: begun.append(number) or time.sleep(0.01 / number), range(100), 2)
    assert len(begun) < 50


def test_async_tools_of_a_synchronous_caller_share_one_lasting_loop():
    async def which():
        return asyncio.get_running_loop()

    assert awaited(which()) is awaited(which()) and awaited(which()).is_running()


@pytest.mark.slow
def test_more_runs_than_places_complete_when_each_starts_another_from_a_tool(make_engine, server):
    @tool
    async def delegate() -> str:
        """Ask a colleague."""
        return (await engine.arun("Inner", plan="Writer")).output

    def answer(seen):
        return "Seven." if not seen.tools else seen.last if seen.last == "Seven." else calling("delegate")

    async def crowd():
        return await asyncio.gather(*(engine.arun("Outer", plan="Assistant") for _ in range(80)))

    engine, server.answer = make_engine(tools=[delegate], tool_timeout=200), answer
    assert [result.output for result in asyncio.run(crowd())] == ["Seven."] * 80
