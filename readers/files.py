"""Finding files, and choosing the reader for each."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from .document import Document, printable

_READERS = {".pdf": ("pdf", "pdf"), ".md": ("text", "markdown"), ".markdown": ("text", "markdown")}


def read(path: str | Path) -> Document:
    """Read one file. Raises `InputError`, naming the file, when it gives no text."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {printable(str(path))}: {error.strerror}. Check the path.") from error
    return read_bytes(data, Path(path).name)


def read_bytes(data: bytes, name: str) -> Document:
    """Read a file's content. The suffix of `name` gives the format."""
    module, function = _READERS.get(Path(name).suffix.lower(), ("text", "plain"))
    try:
        text, places = getattr(import_module(f".{module}", __package__), function)(data)
        if not text.strip():
            raise InputError("it holds no text. Give a file that does.")
    except InputError as error:
        raise InputError(f"Cannot read {printable(name)}: {error}") from error
    return Document(Path(name).name, text, places)


def walk(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Files as given, and the files under each folder in sorted order, without hidden files and Office's locks."""
    for path in map(Path, paths):
        if path.is_dir():
            yield from _under(path, set())
        else:
            yield path


def _under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _under(path, seen)
