"""Finding files, and reading each into a `Document`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from ..core.errors import InputError
from . import limits
from .document import Document, printable, unread
from .formats import content


def read(path: str | Path) -> Document:
    """Read one file. Raises `InputError`, naming the file, when it cannot give its text."""
    path = Path(path)
    try:
        return _document(load(path), path.name)
    except InputError as error:
        raise InputError(f"Cannot read {printable(str(path))}: {error}") from error


def read_bytes(data: bytes, name: str) -> Document:
    """Read a file's content. Where the content does not tell its format, the suffix of `name` does."""
    try:
        return _document(data, Path(name).name)
    except InputError as error:
        raise InputError(f"Cannot read {printable(name)}: {error}") from error


def read_stream(file: BinaryIO, name: str) -> Document:
    """Read an open file, such as standard input. One that never ends is refused at the limit."""
    return read_bytes(file.read(limits.FILE_BYTES + 1), name)


def load(path: Path) -> bytes:
    """A file's bytes. The `InputError` that it raises does not name the file."""
    try:
        if path.is_dir():
            cause = "it is a folder" if os.access(path, os.R_OK) else "it is a folder that you may not list"
            raise InputError(f"{cause}. Name the files in it.")
        size = path.stat().st_size
        limits.check(size, limits.FILE_BYTES, "bytes")
        with path.open("rb") as file:
            data = file.read() if size else file.read(limits.FILE_BYTES + 1)  # A pipe has no size.
        limits.check(len(data), limits.FILE_BYTES, "bytes")
        return data
    except InputError:
        raise
    except (FileNotFoundError, ValueError) as error:
        raise InputError("there is no such file. Check the path.") from error
    except OSError as error:
        raise InputError(f"{str(error.strerror).lower()}. Check the path and its permissions.") from error


def _document(data: bytes, name: str) -> Document:
    limits.check(len(data), limits.FILE_BYTES, "bytes")
    with limits.one_file():
        found = content(data, name)
    text, places, skipped = found.without(unread(found.text.count("\ufffd"), "damaged character"))
    name = name.encode(errors="replace").decode()
    return Document(name, text, places, tuple(printable(f"{name}: {sentence}") for sentence in skipped))


def walk(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Files as given, and the files under each folder in sorted order, without hidden files and Office's locks.

    It never raises: a folder that cannot be listed is yielded, and `read` says what is wrong with it.
    """
    for root in map(Path, paths):
        pending, seen = [root], set()
        while pending:
            path = pending.pop()
            try:
                if not path.is_dir():
                    # Reading a pipe that happens to lie in a folder would wait for ever.
                    if path is root or path.is_file() or not path.exists():
                        yield path
                elif (real := path.resolve()) not in seen:
                    seen.add(real)
                    pending += sorted((p for p in path.iterdir() if not p.name.startswith((".", "~$"))), reverse=True)
            except OSError:
                yield path
