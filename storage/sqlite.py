"""The default database: LangGraph's SQLite checkpointer and Store in one file, for sync and async callers alike."""

import asyncio
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import Op, PutOp, Result
from langgraph.store.sqlite import SqliteStore

from ..core.errors import StorageError
from .database import BUSY_SECONDS, OnThreads, busy, check_format
from .locks import locked
from .namespace import digest


class Saver(OnThreads, SqliteSaver):
    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with _cursor(self.conn, self.lock) as cursor:
            if transaction:
                cursor.execute("BEGIN IMMEDIATE")
            yield cursor


class Store(SqliteStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _cursor(self, *, transaction: bool = True) -> Any:
        return _cursor(self.conn, self.lock)

    def _batch_put_ops(self, put_ops: Sequence[tuple[int, PutOp]], cur: sqlite3.Cursor) -> None:
        # Inserts alone are one statement. A transaction would keep other processes out while it waited for the GIL.
        if any(op.value is None for _, op in put_ops):
            cur.execute("BEGIN IMMEDIATE")
        super()._batch_put_ops(put_ops, cur)


@contextmanager
def _cursor(connection: sqlite3.Connection, lock: threading.Lock) -> Iterator[sqlite3.Cursor]:
    """A transaction that its user begins is committed, or undone on an error.

    LangGraph's own begins at a read, and SQLite refuses a later write at once if another process wrote between.
    """
    try:
        with lock, connection, closing(connection.cursor()) as cursor:
            yield cursor
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise StorageError("The disk is full. Free some space, then run this again.") from None
        raise StorageError(f"Cannot use the database ({error}). Check the disk of CONTEXT_ENGINE_HOME.") from None


class Sqlite:
    def __init__(self, home: Path, *, in_memory: bool = False) -> None:
        self._locks = home / "locks"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._locks.mkdir(exist_ok=True)
            with locked(self._locks / "setup", BUSY_SECONDS):  # creating the tables races between processes
                self._connection = sqlite3.connect(
                    ":memory:" if in_memory else home / "engine.sqlite",
                    timeout=BUSY_SECONDS,
                    check_same_thread=False,
                    isolation_level=None,
                )
                if not self._connection.execute("PRAGMA page_count").fetchone()[0]:
                    self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
                self._connection.execute("PRAGMA wal_autocheckpoint = 500")  # pages: a log of 2 MB, not 4
                self.checkpointer, self.store = Saver(self._connection), Store(self._connection)
                self.store.lock = self.checkpointer.lock
                self.checkpointer.setup()
                self.store.setup()
                check_format(self.store)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(f"Cannot use {home}: {error}. Set CONTEXT_ENGINE_HOME to a writable folder.") from None

    @contextmanager
    def holding(self, thread: str) -> Iterator[None]:
        with ExitStack() as held:
            try:
                held.enter_context(locked(self._locks / digest(thread), BUSY_SECONDS))
            except Timeout:
                raise busy(thread) from None
            yield

    def drop_history(self, thread: str) -> None:
        older = "thread_id = ?1 AND checkpoint_id < (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?1)"
        with self.checkpointer.cursor(transaction=False) as cursor:
            cursor.execute(f"DELETE FROM writes WHERE {older}", (thread,))
            cursor.execute(f"DELETE FROM checkpoints WHERE {older}", (thread,))

    def release_space(self) -> None:
        with self.checkpointer.cursor(transaction=False) as cursor:
            cursor.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self.checkpointer.lock:
            self._connection.close()
