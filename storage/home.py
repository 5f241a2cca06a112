"""All that an engine stores. Each part opens at its first use, so that a command pays only for what it needs."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.errors import InputError, missing_extra
from ..core.settings import Settings
from . import libraries
from .files import DATABASE

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import VectorStore

    from .database import Database
    from .profiles import Profiles
    from .threads import Threads

T = TypeVar("T")


class Home:
    def __init__(
        self, settings: Settings, embeddings: "Embeddings | None" = None, vector_store: "VectorStore | None" = None
    ) -> None:
        self.settings, self._embeddings, self._vector_store = settings, embeddings, vector_store
        self._parts: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._open = ExitStack()

    @property
    def database(self) -> "Database":
        return self._part("database", self._connect)

    @property
    def knowledge(self) -> libraries.KnowledgeStore:
        return self._part("knowledge", lambda: libraries.KnowledgeStore(self.settings.home, **self._vectors()))

    @property
    def blueprints(self) -> "libraries.ContextLibrary":
        return self._part("blueprints", lambda: libraries.ContextLibrary(self.settings.home, **self._vectors()))

    @property
    def threads(self) -> "Threads":
        from .threads import Threads

        return Threads(self.database)

    @property
    def profiles(self) -> "Profiles":
        from .profiles import Profiles

        return Profiles(self.database.store)

    @property
    def location(self) -> str:
        """Where the threads and the profiles are, in words that hold no password."""
        return self.database.location

    def holding(self, thread: str) -> AbstractContextManager[None]:
        """Hold a thread of the caller's own checkpointer, or raise `BusyError` at once. It makes no database file."""
        from .locks import holding_in

        if self.settings.database_url:
            return self.database.holding(thread, seconds=0)
        folder = next(path for path in (self.settings.home, *self.settings.home.parents) if os.path.exists(path))  # noqa: PTH110
        # A service that brings its own storage may run on a disk that it cannot write.
        return holding_in(self.settings.home, thread, seconds=0) if os.access(folder, os.W_OK) else nullcontext()

    def forget(self, user: str) -> list[str]:
        """Erase a user's profile, threads, sources, summaries, knowledge and blueprints. Gives the places of these.

        Raises while any of it may remain. A place that fails does not keep the others from being erased.
        """
        from .sqlite import Sqlite
        from .threads import Threads

        if not user:
            raise InputError("Name the user to forget.")
        places: list[object] = []

        def erase(database: "Database") -> None:
            Threads(database).forget(user)
            places.append(database.location)

        with ExitStack() as each:  # the last runs first
            each.callback(lambda: places.append(self.blueprints.forget(user)))
            each.callback(lambda: places.append(self.knowledge.forget(user)))
            if self.settings.database_url and (self.settings.home / DATABASE).exists():  # from before the URL was set
                each.callback(erase, each.enter_context(closing(Sqlite(self.settings.home))))
            erase(self.database)
        return [str(place) for place in places if place]

    def close(self) -> None:
        with self._lock:
            self._open.close()
            self._parts.clear()

    def _part(self, name: str, opener: Callable[[], T]) -> T:
        with self._lock:
            if name not in self._parts:
                self._parts[name] = opener()
                self._open.callback(self._parts[name].close)
            part: T = self._parts[name]
            return part

    def _connect(self) -> "Database":
        if url := self.settings.database_url:
            try:
                from .postgres import Postgres
            except ImportError:
                raise missing_extra("postgres", "A database URL") from None
            return Postgres(url.get_secret_value())

        from .sqlite import Sqlite

        return Sqlite(self.settings.home)

    def _vectors(self) -> dict[str, Any]:
        embeddings, store = self._embeddings, self._vector_store
        if self.settings.pinecone_index and store is None:
            key = self.settings.pinecone_api_key
            store = libraries.pinecone_store(
                self.settings.pinecone_index, embeddings, key.get_secret_value() if key else None
            )
        parts: dict[str, Any] = {"embeddings": embeddings, "vector_store": store}
        if self.settings.redact and (embeddings is not None or store is not None):
            from ..core.redaction import redact

            parts["scrub"] = redact
        return parts
