"""Ending a request that is in flight, when its time is up or its run is stopped."""

import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import TypeVar

from ..core.control import control

R = TypeVar("R")

_WAITING_IN = ("socket", "ssl", "httpcore", "httpcore2")
_LOCK = threading.Lock()
_WATCHED: dict[int, Callable[[], bool]] = {}  # for each thread in a request, whether it is to end
_WATCHING = threading.Event()


def hanging_up_after(seconds: float, request: Callable[[], R]) -> R:
    """Make a request on this thread. One watcher serves all. It closes the connection, so the server stops too."""
    held, deadline, thread = control(), time.monotonic() + seconds, threading.get_ident()
    with _LOCK:
        _WATCHED[thread] = lambda: held.stopped.is_set() or time.monotonic() >= deadline
        if not _WATCHING.is_set():
            _WATCHING.set()
            threading.Thread(target=_watch, name="context-engine-deadlines", daemon=True).start()
    try:
        return request()
    except Exception:
        held.pause()
        if time.monotonic() >= deadline:
            raise TimeoutError(f"no answer in {seconds:g} seconds") from None
        raise
    finally:
        with _LOCK:
            _WATCHED.pop(thread, None)


def _watch() -> None:
    while True:
        time.sleep(0.1)
        with _LOCK:
            for thread in [thread for thread, is_due in _WATCHED.items() if is_due()]:
                _hang_up(sys._current_frames().get(thread))
            if not _WATCHED:
                _WATCHING.clear()
                return


def _hang_up(frame: FrameType | None) -> None:
    """Shut the socket that a thread waits on.

    No synchronous client can cancel a request, and a model's async client may lack the caller's proxy or
    certificates, or belong to the caller's event loop. So the socket is taken from the waiting frame: it is
    `self` in the `ssl` module, and `self.get_extra_info("socket")` in httpcore.
    """
    if frame is None or frame.f_globals.get("__name__", "").partition(".")[0] not in _WAITING_IN:
        return
    for value in list(frame.f_locals.values()):
        with suppress(OSError, TypeError):
            found = value.get_extra_info("socket") if hasattr(value, "get_extra_info") else value
            if isinstance(found, socket.socket):
                socket.socket.shutdown(found, socket.SHUT_RDWR)  # beneath TLS, whose state is the other thread's
