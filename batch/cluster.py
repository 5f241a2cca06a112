"""The same workers on Dask distributed. Its scheduler queues the reports, and reruns those of a worker that dies."""

import json
import logging
import threading
import uuid
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

import distributed

from ..core.control import in_thread, within
from ..core.errors import ContextEngineError, InputError, without_keys
from .job import WorkerDiedError

log = logging.getLogger(__name__)

_PATIENCE = 30  # seconds for the scheduler to answer, and for a first worker to join it
_NAMES = {"user", "role", "roles", "strategy", "reasoning_effort", "pinecone_index", "prices"}  # and models: no secrets
_NEEDED = ("base_url", "database_url", "extra_body")  # a worker without them would do other work than was asked for


class Cluster:
    def __init__(self, address: str, settings: dict[str, Any]) -> None:
        # Whatever is submitted passes through the scheduler, and may be logged. So workers bring their own secrets.
        sent = {name: value for name, value in settings.items() if _is_public(name, value)}
        self._settings, self._own = json.dumps(sent), [n for n in _NEEDED if settings.get(n) and n not in sent]
        self._address = address
        self._running: set[distributed.Future[Any]] = set()
        try:
            self._client: Any = distributed.Client(address, timeout=_PATIENCE / 6, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError):
            raise InputError(f"No Dask scheduler answers at {address}. Start one, or correct --scheduler.") from None
        self._closed = threading.Event()
        in_thread(self._watch)
        try:
            self._client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            self.close()
            raise InputError(f"The scheduler has no workers. Start one with: dask worker {address}") from None

    def submit(self, task: str, *arguments: Any) -> "Future[Any]":
        if self._client.status != "running":
            raise self._lost()
        # As one value, so that Dask takes no part of a plan for a task or a key of its own.
        work = partial(_perform, self._settings, self._own, task, arguments)
        remote, future = self._client.submit(work, key=f"{task}-{uuid.uuid4().hex}"), Future[Any]()
        self._running.add(remote)
        # Fetching a result hangs if the client closes meanwhile, and Python's exit waits for Dask's callback thread.
        remote.add_done_callback(lambda done: in_thread(partial(self._settle, future, done)))
        return future

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def _watch(self) -> None:
        """With no worker, Dask keeps the reports queued for ever and says nothing."""
        had_workers = True
        while not self._closed.wait(1):
            with suppress(OSError):  # the reports in hand find out that the scheduler is gone
                has_workers = bool(self._client.nthreads())
                if had_workers and not has_workers:
                    log.warning("Waiting for workers. Start one with: dask worker %s", self._address)
                had_workers = has_workers

    def _settle(self, future: "Future[Any]", remote: "distributed.Future[Any]") -> None:
        try:
            future.set_result(within(4 * _PATIENCE, remote.result))
        except distributed.KilledWorker:
            future.set_exception(WorkerDiedError("Dask's workers kept dying. Check their logs."))
        except ContextEngineError as error:
            future.set_exception(error)
        except BaseException as error:
            failed = ContextEngineError(f"A worker failed with {type(error).__name__}: {error}. Check its log.")
            future.set_exception(failed if remote.status == "error" else self._lost())
        self._running.discard(remote)

    def _lost(self) -> ContextEngineError:
        return ContextEngineError(f"The scheduler at {self._address} is gone. Start it, then run this again.")


def _is_public(name: str, value: Any) -> bool:
    """Any text may be a key, unless its setting is known to hold a name."""
    if name == "base_url":
        return not {"@", "?"} & set(value) and without_keys(value) == value
    if name in _NAMES or name.endswith("model"):
        return True
    if isinstance(value, dict | list):
        return all(_is_public("", item) for item in (value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str)


def _perform(settings: str, own: list[str], task: str, arguments: tuple[Any, ...]) -> Any:
    """On a worker. Dask lets a task run on when its client has gone, so the task watches for that itself."""
    from .worker import start

    dask, stopped = distributed.get_worker(), threading.Event()
    state = dask.state.tasks[dask.get_current_task()]
    running = start(settings, task, arguments, stopped, own)
    while not wait([running], timeout=0.05).done:
        if state.state == "cancelled":
            stopped.set()
    return running.result()
