"""What the engine asks of a database, and the version of the format that it stores there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.store.base import BaseStore

from ..core.errors import StorageError
from .namespace import Namespace

FORMAT = 1


class Database(Protocol):
    @property
    def checkpointer(self) -> BaseCheckpointSaver[Any]: ...

    @property
    def store(self) -> BaseStore: ...

    @property
    def location(self) -> str: ...

    def holding(self, thread: str, seconds: float | None = None) -> AbstractContextManager[None]:
        """Keep every other run off a thread, or raise `BusyError` after a wait. A process that dies lets go."""

    def drop_history(self, thread: str) -> None:
        """Delete all but the last checkpoint of a thread whose run has finished."""

    def release_space(self) -> None:
        """Give the room of deleted data back, and leave no remains of it in the home. Raises if it cannot."""

    def close(self) -> None: ...


class OnThreads(BaseCheckpointSaver[str]):
    """Lets a synchronous checkpointer serve async callers too."""

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for checkpoint in await asyncio.to_thread(list, self.list(*args, **kwargs)):
            yield checkpoint

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await asyncio.to_thread(self.put_writes, *args, **kwargs)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)


def check_format(store: BaseStore) -> None:
    space = Namespace(store) / "format"
    found = space.get("version")
    if found is None:
        space.put("version", FORMAT)
    elif found != FORMAT:
        raise StorageError(f"The stored data has format {found}, and this version reads {FORMAT}. Upgrade the package.")
