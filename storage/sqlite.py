"""The default database: LangGraph's SQLite checkpointer and Store in one file, for sync and async callers alike."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import datetime
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import GetOp, Item, Op, PutOp, Result
from langgraph.store.sqlite import SqliteStore
from pydantic_core import from_json, to_json

from ..core.errors import StorageError
from .database import OnThreads, check_format
from .files import DATABASE, private_database, private_folder, scrub
from .locks import BUSY_SECONDS, holding_in, locked, unusable

_MOST_ROWS = 300  # in one statement, well within SQLite's limit on parameters


class LocalSaver(OnThreads, SqliteSaver):
    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        """A transaction is undone on an error, where LangGraph's own commits what it has."""
        with _explained(), self.lock, self.conn, closing(self.conn.cursor()) as cursor:
            if transaction:
                cursor.execute("BEGIN IMMEDIATE")
            yield cursor


class LocalStore(SqliteStore):
    """Gets and puts are one statement each, since a transaction keeps others out while it waits for the GIL."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        with _explained():
            # Reads go apart from writes: SQLite refuses a write after a read at once if another process wrote between.
            results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
            if writes := [op for op in ops if isinstance(op, PutOp)]:
                self._write(writes)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _read(self, op: Op) -> Result:
        if not isinstance(op, GetOp):
            return super().batch([op])[0]
        find = "SELECT value, created_at, updated_at FROM store WHERE prefix = ? AND key = ?"
        with self.lock:
            rows = self.conn.execute(find, (".".join(op.namespace), op.key)).fetchall()
        if not rows:
            return None
        value, (created, updated) = from_json(rows[0][0]), map(datetime.fromisoformat, rows[0][1:])
        return Item(value=value, key=op.key, namespace=op.namespace, created_at=created, updated_at=updated)

    def _write(self, ops: list[PutOp]) -> None:
        if len(ops) > _MOST_ROWS or any(op.value is None or op.ttl is not None for op in ops):
            super().batch(ops)
            return
        rows = [(".".join(op.namespace), op.key, to_json(op.value, inf_nan_mode="null")) for op in ops]
        insert = f"INSERT OR REPLACE INTO store (prefix, key, value) VALUES {', '.join(['(?, ?, ?)'] * len(rows))}"
        with self.lock:
            self.conn.execute(insert, [cell for row in rows for cell in row])


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        # LangGraph commits after an error too, and that failure hides the first.
        first = error.__context__ if isinstance(error.__context__, sqlite3.Error) else error
        if getattr(first, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise StorageError("The disk is full. Free some space, then run this again.") from None
        raise StorageError(f"Cannot use the database ({first}). Check the disk of CONTEXT_ENGINE_HOME.") from None


class Sqlite:
    def __init__(self, home: Path) -> None:
        self._home, self._path = home, home / DATABASE
        self.location = str(self._path)
        try:
            private_folder(home / "locks")
            with locked(home / "locks" / "setup", BUSY_SECONDS):  # creating the tables races between processes
                private_database(self._path)
                self._connection = sqlite3.connect(
                    self._path, timeout=BUSY_SECONDS, check_same_thread=False, isolation_level=None
                )
                self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
                self._connection.execute("PRAGMA wal_autocheckpoint = 500")  # pages: a log of 2 MB, not 4
                self.checkpointer, self.store = LocalSaver(self._connection), LocalStore(self._connection)
                self.store.lock = self.checkpointer.lock
                self.checkpointer.setup()
                self.store.setup()
                check_format(self.store)
        except (OSError, sqlite3.Error) as error:
            raise unusable(home, error) from None

    def holding(self, thread: str, seconds: float | None = None) -> AbstractContextManager[None]:
        return holding_in(self._home, thread, seconds)

    def drop_history(self, thread: str) -> None:
        older = "thread_id = ?1 AND checkpoint_id < (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?1)"
        with self.checkpointer.cursor(transaction=False) as cursor:
            cursor.execute(f"DELETE FROM writes WHERE {older}", (thread,))
            cursor.execute(f"DELETE FROM checkpoints WHERE {older}", (thread,))

    def release_space(self) -> None:
        scrub(self._path)

    def close(self) -> None:
        with self.checkpointer.lock:
            self._connection.close()
