"""The caller's hold on a run in progress: its events, its stop button and its event loop."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, wait
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from .defaults import CONCURRENT_RUNS
from .errors import CancelledError
from .events import Event

T = TypeVar("T")
R = TypeVar("R")

_SPARE_THREADS = threading.Semaphore(256)  # for the parallel work of all runs together
_PLACES: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


@dataclass
class Control:
    on_event: Callable[[Event], object] | None = None
    tokens: bool = False  # whether the answer is wanted as it is written
    loop: asyncio.AbstractEventLoop | None = None
    stopped: threading.Event = field(default_factory=threading.Event)
    streamed: bool = False

    def emit(self, event: Event) -> None:
        if event.kind in ("token", "restart"):
            self.streamed = event.kind == "token"
        if self.on_event and not self.stopped.is_set():
            self.on_event(event)

    def closing(self, result: Any) -> list[Event]:
        """The last events of a stream. An answer that no model streamed comes as one token."""
        whole = isinstance(result.output, str) and not self.streamed
        return [*([Event("token", result.output)] if whole else []), Event("result", data=result)]

    def pause(self, seconds: float = 0) -> None:
        """Sleep, unless the caller stops the run."""
        if self.stopped.wait(seconds):
            raise CancelledError("The run was stopped. Resume its thread to finish it.")


CONTROL: ContextVar[Control | None] = ContextVar("control", default=None)


def control() -> Control:
    return CONTROL.get() or Control()


def in_thread(work: Callable[[], R], held: Control | None = None) -> "Future[R]":
    """Start work on a thread of its own: it waits for no pool, and a hung call does not hold up the exit."""
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def settle() -> None:
        CONTROL.set(held or CONTROL.get())
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(settle,), daemon=True).start()
    return future


def within(seconds: float, work: Callable[[], R]) -> R:
    """The result of work that may hang. It is abandoned at the deadline, or when the caller stops the run."""
    future, deadline = in_thread(work), time.monotonic() + seconds
    while not wait([future], timeout=min(0.2, seconds)).done:
        control().pause()
        if time.monotonic() >= deadline:
            raise TimeoutError(f"no answer in {seconds:g} seconds")
    return future.result()


def in_parallel(work: Callable[[T], R], items: Sequence[T], width: int) -> list[R]:
    """The calling thread works too, and takes spare threads only while there are some.

    A pool for each call would have no bound, and a shared one would deadlock when its work is parallel again.
    """
    waiting, results = deque(enumerate(items)), dict[int, R]()
    context, extras = copy_context(), list[Future[None]]()

    def take() -> None:
        try:
            at, item = waiting.popleft()
        except IndexError:
            return
        try:
            results[at] = context.copy().run(work, item)
        except BaseException:
            waiting.clear()
            raise

    def lend_a_hand() -> None:
        try:
            while waiting:
                take()
        finally:
            _SPARE_THREADS.release()

    try:
        while waiting:
            while len(extras) < min(width, len(items)) - 1 and _SPARE_THREADS.acquire(blocking=False):
                extras.append(in_thread(lend_a_hand))
            take()
    finally:
        wait(extras)
    for extra in extras:
        extra.result()
    return [results[at] for at in range(len(items))]


async def from_async(work: Callable[[], R], held: Control | None = None, most: int = CONCURRENT_RUNS) -> R:
    """The one way in for async callers: the engine's code is synchronous, and runs on one of `most` threads."""
    loop = asyncio.get_running_loop()
    # Whole runs, which bring a control, queue apart from short work. Work that a run itself starts cannot queue:
    # every place might be held by a run that waits for it.
    places = _PLACES.setdefault((loop, held is None, most), asyncio.Semaphore(most))
    held = held or Control()
    held.loop = loop
    async with nullcontext() if CONTROL.get() else places:
        try:
            return await asyncio.wrap_future(in_thread(work, held))
        except asyncio.CancelledError:
            held.stopped.set()
            raise


def awaited(coroutine: Coroutine[Any, Any, R]) -> R:
    """The one way out to async-only tools and hooks. They run on the caller's loop, which may own their clients."""
    return asyncio.run_coroutine_threadsafe(coroutine, control().loop or _own_loop()).result()


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    """One that lasts: `asyncio.run` would close it under the connections that a tool keeps between calls."""
    loop = asyncio.new_event_loop()
    in_thread(loop.run_forever)
    return loop
