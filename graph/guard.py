"""A compiled graph that keeps each thread for its user, and for one run at a time.

A node cannot do either: LangGraph gives back a finished thread's state, and saves a caller's input, before any runs.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, aclosing, closing, contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import StateSnapshot

from ..core.settings import Settings
from ..storage import locks
from ..storage.archive import not_yours
from ..storage.home import Home
from ..storage.namespace import user_namespace

_OWNER = "context_engine_owner"  # in each checkpoint's metadata, so that a thread has an owner from its first input on
_POLL_SECONDS = 0.01
_RUNNING: WeakValueDictionary[tuple[int, str], Any] = WeakValueDictionary()  # a lock for each checkpointer's thread
_LOOKING = threading.Lock()


def guarded(graph: CompiledStateGraph[Any, Any, Any, Any], home: Home | None = None) -> "GuardedGraph":
    """The same graph, guarded. It serves a parent graph too, whose context must then have a `user`."""
    return GuardedGraph(**vars(graph) | {"home": home or Home(Settings.load())})


class GuardedGraph(CompiledStateGraph[Any, Any, Any, Any]):
    """`invoke`, `batch` and the event streams all go through `stream` or `astream`."""

    def __init__(self, *, home: Home, **parts: Any) -> None:
        super().__init__(**parts)
        self.home = home  # `copy` and `with_config` pass each attribute to this constructor

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        visit, withheld = _Visit(self, config or {}, options.get("context")), list[Any]()
        while (held := visit.try_to_hold()) is None:
            time.sleep(_POLL_SECONDS)
        with held:
            while visit.unchecked:
                visit.check(self.get_state(visit.unchecked))
            chunks: Any = super().stream(input, visit.config, **options)
            with closing(chunks):
                for chunk in chunks:
                    if withheld or _is_a_pause(chunk):
                        withheld.append(chunk)
                    else:
                        yield chunk
        yield from withheld

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        visit, withheld = _Visit(self, config or {}, options.get("context")), list[Any]()
        while (held := await asyncio.to_thread(visit.try_to_hold) if visit.is_shared else visit.try_to_hold()) is None:
            await asyncio.sleep(_POLL_SECONDS)
        with held:
            while visit.unchecked:
                visit.check(await self.aget_state(visit.unchecked))
            chunks: Any = super().astream(input, visit.config, **options)
            async with aclosing(chunks):
                async for chunk in chunks:
                    if withheld or _is_a_pause(chunk):
                        withheld.append(chunk)
                    else:
                        yield chunk
        for chunk in withheld:
            yield chunk


class _Visit:
    """One caller at one thread."""

    def __init__(self, graph: GuardedGraph, config: RunnableConfig, context: Any) -> None:
        around = ensure_config()  # of the node that makes this call, if one does
        given = _configurable(graph.config or {}) | _configurable(config)
        given = given if given.get("thread_id") is not None else around["configurable"] | given
        parent, saver = _lent(given, Runtime), _lent(given, BaseCheckpointSaver)
        self._is_subgraph = bool(parent and given.get("checkpoint_ns"))
        saver = saver if self._is_subgraph else saver or graph.checkpointer
        context = parent.context if context is None and parent else context
        user = context.get("user") if isinstance(context, dict) else getattr(context, "user", None)
        self._home, self._thread = graph.home, str(given.get("thread_id"))
        self._caller = _mark(graph.home.settings.overlaid({"user": user}).user)
        self._deadline = time.monotonic() + locks.BUSY_SECONDS
        self.config: RunnableConfig = config
        self.unchecked: RunnableConfig | None = None  # the checkpoint that may name the owner
        self._lock, self.is_shared = None, False
        if not isinstance(saver, BaseCheckpointSaver) or graph.checkpointer is False or "thread_id" not in given:
            return
        self.config = {**config, "metadata": {**(config.get("metadata") or {}), _OWNER: self._caller}}
        latest = given | {"checkpoint_id": None} | ({} if self._is_subgraph else {"checkpoint_ns": ""})
        self.unchecked = {"configurable": latest}
        if not self._is_subgraph:
            with _LOOKING:
                self._lock = _RUNNING.setdefault((id(saver), self._thread), threading.Lock())
            # A node may pass its thread's id on to a graph with another checkpointer. Its run holds that id already.
            is_held = str(around["configurable"].get("thread_id")) == self._thread
            self.is_shared = not isinstance(saver, InMemorySaver) and not is_held

    def try_to_hold(self) -> ExitStack | None:
        """What lets go of the thread, or nothing while another run has it."""
        held = ExitStack()
        try:
            held.enter_context(self._holding())
        except locks.BusyError:
            if time.monotonic() > self._deadline:
                raise locks.busy(self._thread) from None
            return None
        return held

    def check(self, snapshot: StateSnapshot) -> None:
        """Refuse a stranger. After `update_state`, only an earlier checkpoint may name the owner."""
        owner = (snapshot.metadata or {}).get(_OWNER)
        with suppress(LookupError, TypeError):  # a parent graph's state has no turn
            owner = _mark(snapshot.values["turn"]["options"]["user"])
        if self._is_subgraph and not snapshot.next:
            owner = self._caller  # a new turn: intake refuses it, and marks the messages that the parent has kept
        if owner not in (None, self._caller):
            raise not_yours(self._thread)
        self.unchecked = None if owner or self._is_subgraph else snapshot.parent_config

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """A generator, so that it lets go also when a cancelled caller drops it."""
        with ExitStack() as held:
            if self._lock:
                if not self._lock.acquire(blocking=False):
                    raise locks.busy(self._thread)
                held.callback(self._lock.release)
            if self.is_shared:
                held.enter_context(self._home.holding(f"graph/{self._thread}"))
            yield


def _configurable(config: Mapping[str, Any]) -> dict[str, Any]:
    """LangGraph takes a thread's id at the top of a config too."""
    return {**(config.get("configurable") or {}), **{key: config[key] for key in {"thread_id"} & config.keys()}}


def _lent(configurable: dict[str, Any], kind: type) -> Any:
    """What a parent graph or a server has put into the config. Its key is private, and its type is not."""
    return next((value for value in configurable.values() if isinstance(value, kind)), None)


def _mark(user: str | None) -> str:
    return user_namespace(user)[-1]


def _is_a_pause(chunk: Any) -> bool:
    """A caller may answer a pause from inside the loop over the stream, so it is told once the thread is free."""
    data = chunk[-1] if isinstance(chunk, tuple) else chunk
    return isinstance(data, dict) and bool(
        "__interrupt__" in data or data.get("interrupts") or _is_a_pause(data.get("data"))
    )
