"""The default database: LangGraph's SQLite checkpointer and Store in one file, for sync and async callers alike."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from ..errors import StorageError
from .database import BUSY_SECONDS, busy, check_format
from .shelf import digest


class Saver(SqliteSaver):
    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for checkpoint in await asyncio.to_thread(list, self.list(*args, **kwargs)):
            yield checkpoint

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await asyncio.to_thread(self.put_writes, *args, **kwargs)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)


class Store(SqliteStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)


class Sqlite:
    def __init__(self, home: Path) -> None:
        self._locks = home / "locks"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._locks.mkdir(exist_ok=True)
            with FileLock(self._locks / "setup"):  # creating the tables races between processes
                self._connection = sqlite3.connect(
                    home / "engine.sqlite", timeout=BUSY_SECONDS, check_same_thread=False, isolation_level="IMMEDIATE"
                )
                if not self._connection.execute("PRAGMA page_count").fetchone()[0]:
                    self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
                self.checkpointer, self.store = Saver(self._connection), Store(self._connection)
                self.store.lock = self.checkpointer.lock
                self.checkpointer.setup()
                self.store.setup()
                self._connection.commit()
                check_format(self.store)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(f"Cannot use {home}: {error}. Set CONTEXT_ENGINE_HOME to a writable folder.") from None

    @contextmanager
    def holding(self, thread: str) -> Iterator[None]:
        try:
            held = FileLock(self._locks / digest(thread)).acquire(timeout=BUSY_SECONDS, poll_interval=0.02)
        except Timeout:
            raise busy(thread) from None
        with held:
            yield

    def drop_history(self, thread: str) -> None:
        older = "thread_id = ?1 AND checkpoint_id < (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?1)"
        with self.checkpointer.cursor() as cursor:
            cursor.execute(f"DELETE FROM writes WHERE {older}", (thread,))
            cursor.execute(f"DELETE FROM checkpoints WHERE {older}", (thread,))

    def release_space(self) -> None:
        with self.checkpointer.lock:
            self._connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self.checkpointer.lock:
            self._connection.close()
