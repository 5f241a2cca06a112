"""Many runs on one database, and what they leave in it."""

import asyncio
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from scripted import WRITE, plan, step
from services import running
from texts import report

from context_engine import Document
from context_engine.core.errors import StorageError
from context_engine.storage import locks, sqlite
from context_engine.storage.namespace import Namespace

TALK = plan(step("Writer", facts="$$GOAL$$"))
WORKER = f"""
import sys
from concurrent.futures import ThreadPoolExecutor
from context_engine import Engine

def work(number):
    name = f"{{sys.argv[2]}}-{{number}}"
    for thread in (name, "shared"):
        assert engine.run(name, thread=thread, plan={TALK}, user="ana").status == "completed"
    engine.profiles.set("ana", name, number)

print(flush=True)
input()
with Engine(base_url=sys.argv[1]) as engine, ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(8)))
"""


def goals(engine, thread):
    turns = range(1, engine.threads.find(thread).turns + 1)
    return sorted(engine.threads.trace(thread, turn=turn).goal for turn in turns)


def size(engine):
    with closing(sqlite3.connect(engine.settings.home / "engine.sqlite")) as database:
        database.execute("VACUUM").execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return sum(path.stat().st_size for path in engine.settings.home.glob("engine.sqlite*") if "shm" not in path.name)


def rows(engine):
    with closing(sqlite3.connect(engine.settings.home / "engine.sqlite")) as database:
        return [database.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("checkpoints", "writes", "store")]


def test_a_hundred_async_runs_at_once_lose_nothing(engine, server):
    server.answer = lambda seen: seen.last.rpartition("Goal: ")[2]

    async def run_all():
        return await asyncio.gather(*(engine.arun(f"Goal {n}", thread=f"t{n % 90}", plan=TALK) for n in range(100)))

    assert [result.output for result in asyncio.run(run_all())] == [f"Goal {n}" for n in range(100)]
    assert sum(info.turns for info in engine.threads.all()) == 100 and goals(engine, "t3") == ["Goal 3", "Goal 93"]
    assert not list((engine.settings.home / "locks").iterdir())


@pytest.mark.slow
def test_four_processes_share_a_new_database_and_one_thread(engine, server):
    from subprocess import PIPE

    with ExitStack() as stack:
        commands = ([sys.executable, "-c", WORKER, server.url, name] for name in "abcd")
        processes = [stack.enter_context(running(command, stdin=PIPE, stdout=PIPE, bufsize=0)) for command in commands]
        assert all(process.stdout.readline() for process in processes)
        for process in processes:  # all at once, so that they race to create the tables
            process.stdin.write(b"\n")
        assert [process.wait(240) for process in processes] == [0] * 4
    names = sorted(f"{name}-{number}" for name in "abcd" for number in range(8))
    assert goals(engine, "shared") == names == list(engine.profiles.get("ana")) and len(engine.threads.all()) == 33
    state = engine.turns.graph.get_state({"configurable": {"thread_id": "shared"}})
    assert len(state.values["messages"]) == 2 * 32


def test_a_lock_excludes_although_its_file_comes_and_goes(tmp_path):
    def add_one(database):
        for _ in range(25):
            with database.holding("counter"):
                space = Namespace(database.store)
                space.put("count", (space.get("count") or 0) + 1)

    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        databases = [stack.enter_context(closing(each)) for each in pool.map(sqlite.Sqlite, [tmp_path] * 6)]
        list(pool.map(add_one, databases))
        assert Namespace(databases[0].store).get("count") == 150


def test_a_thread_that_stays_busy_is_refused(engine, monkeypatch):
    monkeypatch.setattr(locks, "BUSY_SECONDS", 0.05)
    with engine.turns.services.home.database.holding("t"), pytest.raises(StorageError, match="busy"):
        engine.run("Hello", thread="t", plan=TALK)


def test_a_full_database_says_so_and_keeps_what_it_had(engine):
    engine.run("Hello", thread="before", plan=TALK)
    connection = engine.turns.services.home.database.store.conn
    connection.execute("PRAGMA max_page_count = 1")  # no more than it has
    with pytest.raises(StorageError, match="disk is full"):
        engine.run("Brief", files=[Document("a.txt", report(20_000))], plan=WRITE)
    connection.execute("PRAGMA max_page_count = 100000")
    assert engine.run("Again", thread="before", plan=TALK).status == "completed"
    assert goals(engine, "before") == ["Again", "Hello"]


def test_a_source_in_many_runs_is_stored_once(engine):
    document = Document("a.txt", report(60_000))
    engine.run("Brief 0", files=[document], plan=WRITE)
    first = size(engine)
    for number in range(1, 4):
        engine.run(f"Brief {number}", files=[document], plan=WRITE)
    assert (size(engine) - first) / 3 < len(document.text) / 4


def test_a_conversation_grows_by_its_turns_and_keeps_one_checkpoint(engine):
    sizes = []
    for number in range(30):
        engine.run(f"Remark {number}", thread="t", plan=TALK)
        sizes += [size(engine)] if number % 10 == 9 else []
    assert rows(engine)[0] == 1 and sizes[2] - sizes[1] < 2 * (sizes[1] - sizes[0])


def test_deleting_by_age_frees_checkpoints_and_sources_that_nothing_else_uses(engine, cli):
    shared, own = Document("shared.txt", report(3000, 1)), Document("own.txt", report(40_000, 2))
    engine.run("Brief", thread="old", files=[shared, own], plan=WRITE)
    boundary = time.time()
    engine.run("Brief", thread="new", files=[shared], plan=WRITE)
    before = size(engine)
    assert engine.threads.delete_older_than(timedelta(days=1)) == []
    assert engine.threads.delete_older_than(timedelta(seconds=time.time() - boundary)) == ["old"]
    assert before - size(engine) > len(own.text) and rows(engine)[0] == 1
    assert list(engine.threads.sources("new").values()) == [shared.text]
    assert "Deleted 1" in cli("threads", "delete", "--older-than", 0).err
    assert rows(engine) == [0, 0, 1]  # the format's version
