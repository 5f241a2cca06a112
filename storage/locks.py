"""A lock between processes that leaves no file behind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """Raises filelock's `Timeout`. A waiter notices that the file it opened was removed, and opens a new one."""
    with FileLock(path).acquire(timeout=timeout, poll_interval=0.01):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it itself
                path.unlink()
