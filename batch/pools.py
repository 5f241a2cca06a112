"""Where the workers run: in processes of this machine, on a Dask cluster, or in this process."""

import json
import os
import threading
from concurrent.futures import Future, wait
from typing import Any

from pydantic import SecretStr

from ..core.errors import InputError, missing_extra
from ..core.settings import Settings
from .job import Pool
from .processes import Processes

_MODELS = ("model", "summarizer_model", "embedding_model")


def open_pool(parts: dict[str, Any], scheduler: str | None, processes: int | None, most: int) -> Pool:
    """Objects, such as a model with its key and its connections, cannot leave this process. Settings can."""
    parts = {name: value for name, value in parts.items() if value is not None}
    objects = [
        name
        for name, value in parts.items()
        if name not in (*Settings.model_fields, "roles") or (name in _MODELS and not isinstance(value, str))
    ]
    if processes is not None and processes < 0:
        raise InputError(f"Cannot start {processes} processes. Give a number from 0.")
    if objects and (scheduler or processes):
        remedy = "Name the models and install agents as a package, or leave out scheduler and processes."
        raise InputError(f"`{objects[0]}` cannot be sent to other processes. {remedy}")
    if not scheduler and (objects or processes == 0):
        return ThisProcess(parts)
    roles = parts.pop("roles", None)
    settings = Settings.load(**parts)
    plain = settings.model_dump(mode="json", exclude_none=True) | {"roles": roles}
    plain |= {name: value.get_secret_value() for name, value in settings if isinstance(value, SecretStr)}
    if scheduler:
        try:
            from .cluster import Cluster
        except ImportError:
            raise missing_extra("dask", "A scheduler") from None
        return Cluster(scheduler, plain)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return Processes(json.dumps(plain), min(processes or cores, most))


class ThisProcess:
    def __init__(self, parts: dict[str, Any]) -> None:
        from .worker import Worker

        self._worker, self._stopped = Worker(parts), threading.Event()
        self._running: set[Future[Any]] = set()

    def submit(self, task: str, *arguments: Any) -> "Future[Any]":
        future = self._worker.start(task, arguments, self._stopped)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def close(self) -> None:
        self._stopped.set()
        wait(self._running.copy(), timeout=2)
        self._worker.home.close()
