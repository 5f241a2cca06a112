"""Reading files in other processes while this one imports the graph. Both hold the GIL, so threads gain nothing."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.settings import Settings
from ..readers import Document
from ..runtime.files import Files, Reading, reading
from ..storage.archive import Archive
from ..storage.home import Home

_WORTH_A_PROCESS = 100_000  # bytes


def read_ahead(files: list[Path | Document], settings: dict[str, Any]) -> Callable[[], Files]:
    """Begin, and give the function that waits for the end. What could not be read stays a path, for the engine."""
    sizes = {file: file.stat().st_size for file in files if isinstance(file, Path) and os.path.isfile(file)}  # noqa: PTH113
    paths = sorted(sizes, key=sizes.__getitem__, reverse=True)
    width = min(os.cpu_count() or 1, len(paths), sum(sizes.values()) // _WORTH_A_PROCESS)
    pipes = []
    for share in range(width):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        multiprocessing.Process(target=_read, args=(paths[share::width], settings, ours, theirs), daemon=True).start()
        theirs.close()
        pipes.append(ours)

    def wait() -> Files:
        read: dict[Path | Document, Reading] = {}
        for pipe in pipes:
            with pipe, suppress(EOFError, OSError):
                read |= pipe.recv()
        return [read.get(file, file) for file in files]

    return wait


def _read(paths: list[Path], given: dict[str, Any], parents: Connection, results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends this process
    parents.close()  # or sending would wait for ever if the parent were killed
    read = {}
    with suppress(Exception), closing(Home(settings := Settings.load(**given))) as home:  # the engine will say why
        for path in paths:
            with suppress(InputError):
                read[path] = reading(path, Archive(home.database.store, settings.user, settings.thread_name()))
    with suppress(OSError):
        results.send(read)
