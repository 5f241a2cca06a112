"""The graph with its storage: what most programs use."""

import asyncio
import queue
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Sequence
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from .core.control import Control, from_async, in_thread
from .core.events import Event
from .core.result import Result
from .graph.assembly import Arguments, assemble
from .graph.turns import Task, Turns
from .runtime.files import Files
from .storage.libraries import ContextLibrary, Found, Ingested, KnowledgeStore
from .storage.profiles import Profiles
from .storage.threads import Threads

OnEvent = Callable[[Event], object]


class Engine:
    """Takes models, tools, roles, middleware and settings: see docs/python.md. One engine serves many threads at once.

    Bad input raises `InputError`. A run that has begun gives a `Result` however it ends, and can be resumed.
    """

    def __init__(self, **arguments: Unpack[Arguments]) -> None:
        services, self.registry = assemble(arguments)
        self.settings, self._home = services.settings, services.home
        self.turns = Turns(services, self.registry, names_server=bool(arguments.get("base_url")))

    def run(
        self,
        goal: str,
        *,
        files: Files = (),
        thread: str | None = None,
        plan: Any = None,
        schema: Any = None,
        state: dict[str, Any] | None = None,
        on_event: OnEvent | None = None,
        **context: Any,
    ) -> Result:
        """Work toward a goal. `context` holds the user, the role, other options for this run, and your own fields."""
        work = self._turn(goal, files=files, thread=thread, plan=plan, schema=schema, state=state, **context)
        return _wait_for(work, Control(on_event))

    async def arun(self, goal: str, *, on_event: OnEvent | None = None, **arguments: Any) -> Result:
        return await self._on_a_thread(self._turn(goal, **arguments), Control(on_event))

    def stream(self, goal: str, **arguments: Any) -> Generator[Event, None, None]:
        """The plan, each step, the answer as it is written, and last the result. Leaving the loop stops the run."""
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        held = Control(events.put, tokens=True)
        running = in_thread(self._turn(goal, **arguments), held)
        running.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
            yield from held.closing(running.result())
        finally:
            held.stopped.set()

    async def astream(self, goal: str, **arguments: Any) -> AsyncIterator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        held = Control(lambda event: loop.call_soon_threadsafe(events.put_nowait, event), tokens=True)
        running = asyncio.ensure_future(self._on_a_thread(self._turn(goal, **arguments), held))
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            for event in held.closing(running.result()):
                yield event
        finally:
            running.cancel()

    def resume(self, thread: str, answer: Any = None, *, on_event: OnEvent | None = None, **context: Any) -> Result:
        """Continue a failed or interrupted run. `answer` replies to a pause: `True`, `False`, or what it asks for."""
        return _wait_for(lambda: self.turns.resume(thread, answer, context), Control(on_event))

    async def aresume(self, thread: str, answer: Any = None, **context: Any) -> Result:
        return await self._on_a_thread(lambda: self.turns.resume(thread, answer, context), Control())

    def plan(self, goal: str, *, thread: str | None = None, **arguments: Any) -> dict[str, Any]:
        """The plan for a goal and its estimated cost. No step runs and nothing is stored. `run` takes it as `plan`."""
        return self.turns.plan(self._task(goal, thread, arguments))[0]

    def ingest(self, paths: Iterable[str | Path], *, user: str | None = None) -> Ingested:
        """Add files and folders to the knowledge base: shared, or private to a user."""
        return self.knowledge.ingest(paths, user=self._user(user))

    def search(
        self, query: str | Sequence[str], *, budget: int = 2000, user: str | None = None, documents: Sequence[str] = ()
    ) -> Found:
        """Cited passages from the knowledge base, or from those of its `documents` whose names match."""
        return self.knowledge.search(query, budget=budget, user=self._user(user), documents=documents)

    def forget(self, user: str) -> None:
        """Erase everything that is stored for a user."""
        self._home.forget(user)

    @property
    def threads(self) -> Threads:
        return self._home.threads

    @property
    def profiles(self) -> Profiles:
        return self._home.profiles

    @property
    def knowledge(self) -> KnowledgeStore:
        return self._home.knowledge

    @property
    def blueprints(self) -> ContextLibrary:
        return self._home.blueprints

    def close(self) -> None:
        self._home.close()
        vars(self.turns).pop("graph", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _user(self, given: str | None) -> str | None:
        """An empty id is refused: taken for no user, it would share what was meant to be private."""
        return self.settings.overlaid({"user": given}).user

    async def _on_a_thread(self, work: Callable[[], Result], held: Control) -> Result:
        return await from_async(work, held, self.settings.concurrent_runs)

    def _turn(self, goal: str, *, thread: str | None = None, **arguments: Any) -> Callable[[], Result]:
        return partial(self.turns.begin, self._task(goal, thread, arguments))

    def _task(self, goal: str, thread: str | None, arguments: dict[str, Any]) -> Task:
        """The arguments that a task has no field for are the run's context."""
        named = {name: arguments.pop(name) for name in ("files", "plan", "schema", "state") if name in arguments}
        return Task(goal, self.settings.thread_name(thread), arguments, **named)


def _wait_for(work: Callable[[], Result], held: Control) -> Result:
    """The work runs on a thread, so that Ctrl-C stops it between two records and not in the middle of one."""
    running = in_thread(work, held)
    try:
        return running.result()
    except KeyboardInterrupt:
        held.stopped.set()
        wait([running], timeout=2)
        raise
