"""A database that several machines share: LangGraph's PostgreSQL checkpointer and Store."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any, ParamSpec, TypeVar

import psycopg
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import Op, Result
from langgraph.store.postgres import PostgresStore
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool

from ..core.control import control
from ..core.errors import InputError, StorageError
from . import locks
from .database import OnThreads, check_format
from .namespace import digest

Connection = psycopg.Connection[DictRow]
P = ParamSpec("P")
R = TypeVar("R")

OUTAGE_SECONDS = 60
_PASSING = ("08", "40", "57P")  # SQLSTATE: a lost connection, a deadlock, a server that stops or starts
_TEXT = "\x00text"
_CONNECTIONS = 4  # for each process, beside the one that holds its locks


class _Patience:
    """Outlasts a restart of the server. Each write is an upsert or a delete, so it can be sent twice."""

    def __init__(self) -> None:
        self._lost_at: float | None = None  # shared, or each call would wait out the same outage again

    def __call__(self, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        with _explained():
            while True:
                try:
                    result = work(*args, **kwargs)
                except psycopg.OperationalError as error:
                    lost_at = self._lost_at = self._lost_at or time.monotonic()
                    if not (error.sqlstate or "08").startswith(_PASSING) or time.monotonic() > lost_at + OUTAGE_SECONDS:
                        raise
                    control().pause(0.2)
                else:
                    self._lost_at = None
                    return result


class SharedSaver(OnThreads, PostgresSaver):
    def __init__(self, pool: ConnectionPool[Connection], patiently: _Patience) -> None:
        super().__init__(pool)
        self._patiently = patiently

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, *more: Any, **named: Any) -> RunnableConfig:
        """LangGraph puts plain strings into a JSON column, which rejects NUL. Wrapped, such a one becomes a blob."""
        values = checkpoint["channel_values"]
        wrapped = {key: {_TEXT: text} for key, text in values.items() if isinstance(text, str) and "\x00" in text}
        checkpoint = {**checkpoint, "channel_values": values | wrapped}
        return self._patiently(super().put, config, checkpoint, *more, **named)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved = self._patiently(super().get_tuple, config)
        return saved and _unwrapped(saved)

    def list(self, *args: Any, **kwargs: Any) -> Iterator[CheckpointTuple]:
        listing = super().list
        yield from self._patiently(lambda: [*map(_unwrapped, listing(*args, **kwargs))])

    def put_writes(self, *args: Any, **kwargs: Any) -> None:
        self._patiently(super().put_writes, *args, **kwargs)

    def delete_thread(self, thread_id: str) -> None:
        self._patiently(super().delete_thread, thread_id)


def _unwrapped(saved: CheckpointTuple) -> CheckpointTuple:
    values = saved.checkpoint["channel_values"]
    values |= {key: value[_TEXT] for key, value in values.items() if isinstance(value, dict) and _TEXT in value}
    return saved


class SharedStore(PostgresStore):
    def __init__(self, pool: ConnectionPool[Connection], patiently: _Patience) -> None:
        super().__init__(pool)
        self._patiently = patiently

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self._patiently(super().batch, list(ops))


class Postgres:
    def __init__(self, url: str) -> None:
        self._options, self._patiently = _options(url), _Patience()
        self._held: set[int] = set()
        self._guard = threading.RLock()
        with _explained(), ExitStack() as opened:
            self._session = opened.enter_context(self._connect())
            server = self._session.info
            self.location = f"postgresql://{server.host}:{server.port}/{server.dbname}"
            self._pool: ConnectionPool[Connection] = ConnectionPool(
                kwargs=self._options,
                min_size=1,
                max_size=_CONNECTIONS,
                timeout=2,
                reconnect_timeout=2,  # past this, the pool's own pauses would grow longer than a restart
                configure=self._check_locks,
                check=ConnectionPool.check_connection,
                open=True,
            )
            opened.callback(self._pool.close)
            self.checkpointer = SharedSaver(self._pool, self._patiently)
            self.store = SharedStore(self._pool, self._patiently)
            # Their locks guard a single connection. The pool gives each caller its own.
            vars(self.checkpointer)["lock"] = vars(self.store)["lock"] = nullcontext()
            with self.holding("\x00setup"):  # creating the tables races between processes
                self._patiently(self.checkpointer.setup)
                self._patiently(self.store.setup)
                check_format(self.store)
            opened.pop_all()

    @contextmanager
    def holding(self, thread: str, seconds: float | None = None) -> Iterator[None]:
        """An advisory lock. All of a process's are on one connection, which must never wait, so they are polled."""
        key = int(digest(thread)[:15], 16)
        deadline = time.monotonic() + (locks.BUSY_SECONDS if seconds is None else seconds)
        while not self._patiently(self._take, key):
            if time.monotonic() > deadline:
                raise locks.busy(thread)
            time.sleep(0.01)
        try:
            yield
        finally:
            with self._guard, suppress(psycopg.OperationalError):  # a lost connection has let go already
                self._held.remove(key)
                self._session.execute("SELECT pg_advisory_unlock(%s)", [key])

    def drop_history(self, thread: str) -> None:
        self._patiently(self.checkpointer.prune, [thread])

    def release_space(self) -> None:
        """The room is used again. Only VACUUM FULL would shrink the files, and it stops every other machine."""
        with _explained(), self._pool.connection(OUTAGE_SECONDS) as connection:
            connection.execute("VACUUM (SKIP_LOCKED) store, checkpoints, checkpoint_blobs, checkpoint_writes")

    def close(self) -> None:
        self._pool.close()
        self._session.close()

    def _check_locks(self, _: Connection) -> None:
        """The pool has a new connection, so the server may have restarted."""
        self._ask("SELECT true AS ok")

    def _take(self, key: int) -> bool:
        with self._guard:
            # The server would grant a held lock to the same connection again.
            if taken := key not in self._held and self._ask("SELECT pg_try_advisory_lock(%s) AS ok", key):
                self._held.add(key)
            return taken

    def _ask(self, question: str, *values: int) -> bool:
        """Ask on the connection that holds the locks. If it was lost, a new one first takes them back."""
        with self._guard:
            try:
                return self._session.execute(question, values).fetchone() == {"ok": True}
            except psycopg.OperationalError:
                self._session = self._connect()
                self._session.execute("SELECT pg_try_advisory_lock(unnest(%s::bigint[]))", [list(self._held)])
                return self._session.execute(question, values).fetchone() == {"ok": True}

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
