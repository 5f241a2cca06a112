"""A database that several machines share: LangGraph's PostgreSQL checkpointer and Store."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import psycopg
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool

from ..core.errors import InputError, StorageError
from .database import BUSY_SECONDS, OnThreads, busy, check_format
from .namespace import digest

Connection = psycopg.Connection[DictRow]

_TEXT = "\x00text"
_CONNECTIONS = 4  # for each process, beside the one that holds its locks


class Saver(OnThreads, PostgresSaver):
    def put(self, config: RunnableConfig, checkpoint: Checkpoint, *more: Any, **named: Any) -> RunnableConfig:
        """LangGraph puts plain strings into a JSON column, which rejects NUL. Wrapped, such a one becomes a blob."""
        values = checkpoint["channel_values"]
        wrapped = {key: {_TEXT: text} for key, text in values.items() if isinstance(text, str) and "\x00" in text}
        return super().put(config, {**checkpoint, "channel_values": values | wrapped}, *more, **named)

    def _load_blobs(self, blob_values: Any) -> dict[str, Any]:
        values = super()._load_blobs(blob_values)
        return values | {key: v[_TEXT] for key, v in values.items() if isinstance(v, dict) and _TEXT in v}

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Generator[Any, None, None]:
        with _explained(), super()._cursor(pipeline=pipeline) as cursor:
            yield cursor


class Store(PostgresStore):
    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Generator[Any, None, None]:
        with _explained(), super()._cursor(pipeline=pipeline) as cursor:
            yield cursor


class Postgres:
    def __init__(self, url: str) -> None:
        self._options = _options(url)
        self._held: set[int] = set()
        self._guard = threading.Lock()
        with _explained(), ExitStack() as opened:
            self._session = opened.enter_context(self._connect())
            self._pool: ConnectionPool[Connection] = ConnectionPool(
                kwargs=self._options,
                min_size=1,
                max_size=_CONNECTIONS,
                check=ConnectionPool.check_connection,
                open=True,
            )
            opened.callback(self._pool.close)
            self.checkpointer, self.store = Saver(self._pool), Store(self._pool)
            # Their locks guard a single connection. The pool gives each caller its own.
            vars(self.checkpointer)["lock"] = vars(self.store)["lock"] = nullcontext()
            with self.holding("\x00setup"):  # creating the tables races between processes
                self.checkpointer.setup()
                self.store.setup()
                check_format(self.store)
            opened.pop_all()

    @contextmanager
    def holding(self, thread: str) -> Iterator[None]:
        """An advisory lock. All of a process's are on one connection, which must never wait, so they are polled."""
        key, deadline = int(digest(thread)[:15], 16), time.monotonic() + BUSY_SECONDS
        while not self._take(key):
            if time.monotonic() > deadline:
                raise busy(thread)
            time.sleep(0.01)
        try:
            yield
        finally:
            with self._guard, suppress(psycopg.OperationalError):  # a lost connection has let go already
                self._held.remove(key)
                self._session.execute("SELECT pg_advisory_unlock(%s)", [key])

    def drop_history(self, thread: str) -> None:
        self.checkpointer.prune([thread])

    def release_space(self) -> None:
        """The room is used again. Only VACUUM FULL would shrink the files, and it stops every other machine."""
        with _explained(), self._pool.connection() as connection:
            connection.execute("VACUUM (SKIP_LOCKED) store, checkpoints, checkpoint_blobs, checkpoint_writes")

    def close(self) -> None:
        self._pool.close()
        self._session.close()

    def _take(self, key: int) -> bool:
        def attempt() -> bool:
            return self._session.execute("SELECT pg_try_advisory_lock(%s) AS ok", [key]).fetchone() == {"ok": True}

        with self._guard, _explained():
            if key in self._held:  # the server would grant it to the same connection again
                return False
            try:
                taken = attempt()
            except psycopg.OperationalError:  # the server may have restarted
                self._session = self._connect()
                taken = attempt()
            if taken:
                self._held.add(key)
            return taken

    def _connect(self) -> Connection:
        session = Connection.connect(**self._options)
        # When a machine vanishes, the server frees its locks in a minute instead of two hours.
        session.execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3")
        return session


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.DiskFull:
        raise StorageError("The database's disk is full. Free some space, then run this again.") from None
    except psycopg.Error as error:
        said = str(error).partition("\n")[0].rstrip(".")
        raise StorageError(f"Cannot use the database ({said}). Check it and CONTEXT_ENGINE_DATABASE_URL.") from None


def _options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.Error:  # its message quotes the URL
        given = {}
    # With a bare @ or / in a password, part of it is taken for the host, the port or the name, which errors show.
    is_misread = any("@" in str(given.get(name, "")) for name in ("host", "port", "dbname"))
    if not given or is_misread:
        raise InputError("The database URL is not valid. Write postgresql://user:password@host/name, percent-encoded.")
    # A prepared statement would lose the index that finds a namespace by its prefix.
    return {"connect_timeout": 10, **given, "autocommit": True, "prepare_threshold": None, "row_factory": dict_row}
