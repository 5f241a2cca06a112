"""A turn's files, from paths, folders and patterns to sources of its thread."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import readers
from ..core.errors import InputError
from ..readers import Document
from ..readers.document import printable
from ..readers.files import load
from ..readers.folders import find
from ..reduction.tokens import check_limits, remember_count
from ..storage.archive import Archive
from ..storage.namespace import digest


@dataclass(frozen=True)
class Reading:
    """A file that has been read, and not yet stored."""

    document: Document
    path: Path | None = None
    key: str = ""  # to store it under, if it is new
    tokens: int | None = None  # if it is not

    @property
    def name(self) -> str:
        return self.document.name


Files = Sequence[str | Path | Document | Reading]


class Attachments:
    """Reads at once and stores only when told, so that bad input leaves the thread as it was."""

    def __init__(
        self, archive: Archive, files: Files, *, needs_all: bool, folders: Sequence[str | Path] | None = None
    ) -> None:
        """`needs_all` is for a plan that goes by the files' numbers: one that is left out would shift the others."""
        self._archive = archive
        self._documents: list[tuple[Document, str]] = []  # each with the key of its reading, if that is new
        self._unreadable: list[str] = []
        found: list[Path | Document | Reading] = []
        for each in [files] if isinstance(files, str | Path | Document) else files:
            if not isinstance(each, str | Path):
                found.append(each)
            elif len(paths := find([each], folders)) == 1:  # named twice, it keeps both of its numbers
                found += paths
            else:
                known = {file.absolute() for file in found if isinstance(file, Path)}
                found += [path for path in paths if path.absolute() not in known]
        if not needs_all:
            where = (file if isinstance(file, Path) else getattr(file, "path", None) for file in found)
            found = list(
                {path.resolve() if path else id(file): file for path, file in zip(where, found, strict=True)}.values()
            )
        names = Counter(file.name for file in found)
        for file in found:
            try:
                read = reading(file, archive) if isinstance(file, Path) else file
                read = Reading(read) if isinstance(read, Document) else read
                document = read.document
                check_limits(document.text)
                if not document.text.strip():
                    raise InputError(f"{document.name} is empty. Attach a document with text.")
            except InputError as error:
                if needs_all or isinstance(file, Document):
                    raise
                self._unreadable.append(str(error))
                continue
            if read.tokens:
                remember_count(document.text, read.tokens)
            if read.path and names[file.name] > 1:
                document = replace(document, name=f"{read.path.resolve().parent.name}/{document.name}")
            self._documents.append((document, read.key))
        if self._unreadable and not self._documents:
            raise InputError(self._unreadable[0])

    def stored(self) -> list[dict[str, Any]]:
        """As entries of the graph's `documents`."""
        sources = [self._archive.add_source(document, reading=key) for document, key in self._documents]
        return [*({"id": source.id} for source in sources), *({"unreadable": why} for why in self._unreadable)]


def reading(path: Path, archive: Archive) -> Reading:
    """A file that this user has attached before is not read or recognised again."""
    try:
        data = load(path)
    except InputError as error:
        raise InputError(f"Cannot read {printable(str(path))}: {error}") from None
    key = digest(hashlib.sha256(data).hexdigest(), path.name, str((readers.VERSION, readers.can_recognise())))
    if known := archive.reading(key):
        return Reading(replace(known[0], name=path.name), path, tokens=known[1])
    return Reading(readers.read_bytes(data, str(path)), path, key)
