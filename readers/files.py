"""Finding files, and choosing the reader for each."""

import os
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from ..core.errors import InputError
from . import limits
from .document import Content, Document, printable
from .plain import plain_places

# Suffix: module and function. They are named, not imported, so a format's library loads only when it is needed.
_READERS = {
    ".pdf": "pdf.read_pdf",
    ".docx": "docx.read_docx",
    ".pptx": "pptx.read_pptx",
    ".csv": "csv.read_csv",
    ".tsv": "csv.read_tsv",
    ".json": "json.read_json",
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx.read_xlsx"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html.read_html"),
    **dict.fromkeys([".md", ".markdown"], "text.read_markdown"),
}
_SAVE_AS = {
    **dict.fromkeys([".doc", ".docm", ".odt", ".rtf", ".pages"], ".docx"),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], ".xlsx"),
    **dict.fromkeys([".ppt", ".pptm", ".odp"], ".pptx"),
}


def read(path: str | Path) -> Document:
    """Read one file. Raises `InputError`, naming the file, when it cannot give its text."""
    path = Path(path)
    try:
        return _document(load(path), path.name)
    except InputError as error:
        raise InputError(f"Cannot read {printable(str(path))}: {error}") from error


def read_bytes(data: bytes, name: str) -> Document:
    """Read a file's content. The suffix of `name` gives the format."""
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
    if not data:
        raise InputError("it is empty. Give a file that holds text.")
    text, places = _content(data, Path(name).suffix.lower())
    if not text or text.isspace():
        raise InputError("it holds no text. Give a file that does.")
    return Document(name.encode(errors="replace").decode(), text, places or plain_places(text))


def _content(data: bytes, suffix: str) -> Content:
    if suffix in _SAVE_AS:
        raise InputError(f"the {suffix} format is not supported. Save it as {_SAVE_AS[suffix]}.")
    if data.startswith(b"%PDF-"):  # Piped in, or downloaded without a suffix.
        suffix = ".pdf"
    module, function = _READERS.get(suffix, "text.read_text").split(".")
    reader = getattr(import_module(f".{module}", __package__), function)
    try:
        content: Content = reader(data)
    except (InputError, MemoryError):
        raise
    except RecursionError as error:
        raise InputError("it is nested too deeply. Flatten it, or save it as plain text.") from error
    except Exception as error:  # The parsers raise errors of every type on a damaged file.
        raise InputError(f"it is damaged, cut off or not a {suffix} file. Save or download it again.") from error
    return content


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
