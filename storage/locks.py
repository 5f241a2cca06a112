"""Locks between processes, which leave no file behind."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import StorageError
from .files import private_folder

BUSY_SECONDS = 300


class BusyError(StorageError):
    """Another run has the thread."""


def busy(thread: str) -> BusyError:
    return BusyError(f"Thread {thread!r} is busy with another run. Wait for it, or use another thread.")


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """Raises filelock's `Timeout`. A waiter notices that the file it opened was removed, and opens a new one."""
    with FileLock(path, mode=0o600, thread_local=False).acquire(timeout=timeout, poll_interval=0.01):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it itself
                path.unlink()


@contextmanager
def holding_in(home: Path, thread: str, seconds: float | None = None) -> Iterator[None]:
    """Keep a thread from every other process that has this home."""
    name = hashlib.sha256(thread.encode(errors="surrogatepass")).hexdigest()[:32]
    with ExitStack() as held:
        try:
            private_folder(home / "locks")
            held.enter_context(locked(home / "locks" / name, BUSY_SECONDS if seconds is None else seconds))
        except Timeout:
            raise busy(thread) from None
        except OSError as error:
            raise unusable(home, error) from None
        yield


def unusable(home: Path, error: Exception) -> StorageError:
    return StorageError(f"Cannot use {home}: {error}. Set CONTEXT_ENGINE_HOME to a writable folder.")
