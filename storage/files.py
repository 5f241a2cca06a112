"""The home's files: closed to other accounts, and free of what was deleted.

The home itself may be a folder that others use, such as the working directory, so its own mode is left alone.
"""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from ..core.errors import StorageError

DATABASE = "engine.sqlite"
WRITER_SECONDS, READER_SECONDS = 60, 10  # how long erasing waits for others


def private_folder(path: Path) -> None:
    """Make a folder of the home, or close one that is there."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    _close(path)


def private_database(path: Path) -> None:
    """Make an SQLite file, or close one that is there. SQLite gives the file's mode to each log that it makes."""
    with suppress(FileExistsError):  # never opened if it is there, since closing it would drop this process's locks
        path.touch(mode=0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        _close(Path(f"{path}{suffix}"))


def scrub(path: Path) -> None:
    """Leave nothing of what was deleted in an SQLite file or its log, or raise `StorageError`.

    The file is written anew, since `secure_delete` misses the copies that a row leaves when it moves to another page.
    """
    try:
        with closing(sqlite3.connect(path, timeout=WRITER_SECONDS, isolation_level=None)) as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA busy_timeout = 250")  # a try keeps writers out while it waits for readers
            deadline = time.monotonic() + READER_SECONDS
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise _not_erased(path, "another program is reading it", "Close that program")
                time.sleep(0.02)
    except sqlite3.Error as error:
        remedy = "Close other programs that use it, or free twice its size on the disk"
        raise _not_erased(path, str(error), remedy) from None


def _not_erased(path: Path, cause: str, remedy: str) -> StorageError:
    return StorageError(f"The erasing is not done: {path} may still hold the text ({cause}). {remedy}, then try again.")


def _close(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # some file systems have no modes
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
