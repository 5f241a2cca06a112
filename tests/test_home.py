"""The home's files: who can read them, and what erasing leaves in them."""

import errno
import os
import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.sqlite import SqliteStore
from scripted import calling

from context_engine import Blueprint, ContextEngineError, Document, user_namespace
from context_engine.storage.sqlite import Sqlite

MARK = "Zq7xKestrel"


def stored():
    """Another process reads them, since closing a database's file would drop this one's locks on it."""
    return subprocess.run(["grep", "-rl", MARK, "home"], capture_output=True, text=True).stdout.split()


def open_to_others(home):
    """What lies in a closed folder is closed with it."""
    return [path for path in home.iterdir() if path.stat().st_mode & 0o077]


@contextmanager
def reading():
    """A reader that keeps SQLite from emptying its log."""
    with closing(sqlite3.connect("home/engine.sqlite", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN").execute("SELECT count(*) FROM store").fetchall()
        yield other


@pytest.fixture
def lax_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_in_a_folder_that_others_can_read_all_that_is_stored_is_closed_to_them(engine, server, lax_umask):
    (home := Path("home")).mkdir(0o755)
    Path("own.txt").write_text("Rain fell.")
    seen = []
    server.answer = lambda _: seen.extend(open_to_others(home)) or "The answer."  # while the thread's lock is there
    engine.run("Write", plan="Writer", user="ana")
    engine.ingest(["own.txt"], user="ana")
    engine.blueprints.add(Blueprint(name="note", description="A note.", scene_goal="Note it."))
    assert seen + open_to_others(home) == [] and home.stat().st_mode & 0o777 == 0o755


def test_a_database_that_was_open_to_others_is_closed_and_the_folders_other_files_are_left(make_engine):
    make_engine().run("Write", plan="Writer")
    (own := Path("home/own.txt")).touch()
    for path in Path("home").iterdir():
        path.chmod(0o755)
    make_engine().threads.all()
    assert open_to_others(Path("home")) == [own]


def test_rows_that_moved_between_pages_leave_no_copy(engine):
    pick = random.Random(2)  # with this seed, secure_delete alone leaves copies
    with closing(Sqlite(Path("home"))) as database:
        for _ in range(3000):
            user, key = pick.choice(["ana", "bo", "bo"]), str(pick.randrange(600))
            text = (MARK if user == "ana" else "Rain fell. ") * pick.choice([1, 3, 10, 40, 200])
            database.store.put(user_namespace(user), key, {"text": text})
        engine.forget("ana")
        assert stored() == [] and database.store.search(user_namespace("bo"))


ERASERS = [
    lambda engine: engine.forget("ana"),
    lambda engine: engine.threads.delete("t"),
    lambda engine: engine.threads.delete_older_than(timedelta(0)),
]


@pytest.mark.parametrize("erase", ERASERS)
def test_erasing_beside_a_reader_says_that_it_is_not_done_and_finishes_later(engine, monkeypatch, erase):
    monkeypatch.setattr("context_engine.storage.files.READER_SECONDS", 0)
    engine.run(f"About {MARK}", files=[Document("a", MARK)], plan="Writer", user="ana", thread="t")
    with reading() as other:
        with pytest.raises(ContextEngineError, match=r"not done: .*engine\.sqlite"):
            erase(engine)
        other.rollback()
        assert stored()
        erase(engine)
        assert stored() == [] == engine.threads.all()


def test_erasing_waits_for_a_reader_that_ends(engine):
    engine.run(f"About {MARK}", plan="Writer", user="ana", thread="t")
    with reading() as other:
        (timer := threading.Timer(0.3, other.rollback)).start()
        engine.threads.delete("t")
        timer.join()
        assert stored() == []


ON_A_FULL_DISK = """
import resource, signal
from context_engine import ContextEngineError, Engine

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
try:
    Engine().forget("ana")
except ContextEngineError as error:
    print(error)
"""


@pytest.mark.slow
def test_erasing_on_a_full_disk_says_so_and_finishes_later(engine):
    engine.run("Write", files=[Document("a", "Rain fell. " * 50_000)], plan="Writer", user="bo")
    engine.run(f"About {MARK}", plan="Writer", user="ana")
    engine.close()
    assert "disk" in subprocess.run([sys.executable, "-c", ON_A_FULL_DISK], capture_output=True, text=True).stdout
    engine.forget("ana")
    assert stored() == [] and len(engine.threads.all("bo")) == 1


def test_the_store_and_langgraphs_own_read_each_others_rows():
    """The Store has its own statements for LangGraph's table. This fails if an upgrade changes that table."""
    value, space = {"text": "青岚 \x00", "list": [1, 2.5, None]}, ("a", "b")
    with closing(Sqlite(Path("home"))) as database, SqliteStore.from_conn_string("home/engine.sqlite") as stock:
        ours = database.store
        ours.put(space, "ours", value)
        stock.put(space, "theirs", value)
        for key in ("ours", "theirs"):
            assert ours.get(space, key) == stock.get(space, key) and ours.get(space, key).value == value
        found = ours.batch([PutOp(space, "theirs", None), GetOp(space, "theirs"), PutOp(space, "new", {"n": 1})])
        assert [item and item.value for item in found] == [None, value, None]
        assert [item.key for item in stock.search(("a",), filter={"n": 1})] == ["new"] and not ours.get(space, "theirs")


@pytest.mark.parametrize(
    "error",
    [
        ValueError("No space left in room 4"),
        OSError("The disk is full in room 4"),
        OSError(errno.ENOSPC, "No space left in room 4"),
    ],
)
def test_a_tools_error_reaches_the_model_in_its_own_words(make_engine, server, error):
    def book() -> str:
        """Book a room."""
        raise error

    server.answer = [calling("book"), "Sorry."]
    assert make_engine(tools=[book]).run("Book it.", plan="Assistant").status == "completed"
    assert error.args[-1] in server.requests[-1].last
