"""Worker processes on this machine, each with many reports in hand.

The standard pools give a process one task at a time, import the caller's script again, and outlive a killed parent.
These are fresh interpreters that talk over their standard streams, and end when their input does.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from typing import IO, Any

from ..core.errors import ContextEngineError
from .job import WorkerDiedError


class Processes:
    def __init__(self, settings: str, size: int) -> None:
        self._settings = settings
        self._children = [_Child(settings) for _ in range(size)]

    def submit(self, task: str, *arguments: Any) -> "Future[Any]":
        for at, child in enumerate(self._children):
            if child.has_died:
                child.close()
                self._children[at] = _Child(self._settings)
        return min(self._children, key=lambda child: len(child.tasks)).submit(task, arguments)

    def close(self) -> None:
        for child in self._children:
            child.close()


class _Child:
    def __init__(self, settings: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the coordinator alone
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self.tasks: dict[int, Future[Any]] = {}
        self.has_died = False
        self._numbers, self._lock = count(), threading.Lock()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        _send(self._input, settings)  # they may hold a key, which a command line would show to everyone

    def submit(self, task: str, arguments: tuple[Any, ...]) -> "Future[Any]":
        number, future = next(self._numbers), Future[Any]()
        self.tasks[number] = future
        _send(self._input, (number, task, arguments))
        if self.has_died:
            self._fail_all()
        return future

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._listener.join(1)
        with suppress(OSError):
            self._input.close()

    def _listen(self) -> None:
        with self._output, suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, value, error = pickle.load(self._output)
                future = self.tasks.pop(number)
                future.set_exception(error) if error else future.set_result(value)
        self.has_died = True
        self._fail_all()

    def _fail_all(self) -> None:
        with self._lock:
            while self.tasks:
                died = WorkerDiedError("A worker process ended before its work did. Run this again.")
                self.tasks.popitem()[1].set_exception(died)


def serve() -> None:
    """A worker process, from its start to the end of its input."""
    tasks, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what an agent prints must not mix with the replies
    gc.disable()  # the imports make many objects and no garbage
    from .worker import start

    gc.freeze()
    gc.set_threshold(50_000)  # a report makes thousands of objects, and nearly all go without the collector
    gc.enable()
    sys.setswitchinterval(0.02)  # a report works for less between two waits, and is cheapest uninterrupted
    lock, stopped = threading.Lock(), threading.Event()

    def reply(number: int, done: "Future[Any]") -> None:
        error = done.exception()
        if error and not isinstance(error, ContextEngineError):  # it might not survive pickling
            error = ContextEngineError(f"A worker failed with {type(error).__name__}: {error}")
        with lock:
            _send(replies, (number, None if error else done.result(), error))

    with suppress(EOFError, pickle.UnpicklingError):
        settings = pickle.load(tasks)
        while True:
            number, task, arguments = pickle.load(tasks)
            start(settings, task, arguments, stopped).add_done_callback(partial(reply, number))
    os._exit(0)  # the coordinator is gone, so nothing more may be spent


def _send(pipe: IO[bytes], message: Any) -> None:
    with suppress(OSError):  # the reader of the other pipe notices a death
        pipe.write(pickle.dumps(message))
        pipe.flush()
