"""What the engine asks of a database, and the version of the format that it stores there."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ..errors import StorageError
from .shelf import Shelf

FORMAT = 1
BUSY_SECONDS = 300


class Database(Protocol):
    @property
    def checkpointer(self) -> BaseCheckpointSaver[Any]: ...

    @property
    def store(self) -> BaseStore: ...

    def holding(self, thread: str) -> AbstractContextManager[None]:
        """Keep every other run off a thread. A process that dies lets go."""

    def drop_history(self, thread: str) -> None:
        """Delete all but the last checkpoint of a thread whose run has finished."""

    def release_space(self) -> None:
        """Give the room of deleted data back, and leave no readable remains of it."""

    def close(self) -> None: ...


def check_format(store: BaseStore) -> None:
    shelf = Shelf(store) / "format"
    found = shelf.get("version")
    if found is None:
        shelf.put("version", FORMAT)
    elif found != FORMAT:
        raise StorageError(f"The stored data has format {found}, and this version reads {FORMAT}. Upgrade the package.")


def busy(thread: str) -> StorageError:
    return StorageError(f"Thread {thread!r} is busy with another run. Wait for it, or use another thread.")
