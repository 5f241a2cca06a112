"""All that an engine stores. Each part opens at its first use, so that a command pays only for what it needs."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.errors import InputError
from ..core.settings import Settings
from . import libraries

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
        self._settings, self._embeddings, self._vector_store = settings, embeddings, vector_store
        self._parts: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._open = ExitStack()

    @property
    def database(self) -> "Database":
        return self._part("database", self._connect)

    @property
    def knowledge(self) -> libraries.KnowledgeStore:
        return self._part("knowledge", lambda: libraries.KnowledgeStore(self._settings.home, **self._vectors()))

    @property
    def blueprints(self) -> "libraries.ContextLibrary":
        return self._part("blueprints", lambda: libraries.ContextLibrary(self._settings.home, **self._vectors()))

    @property
    def threads(self) -> "Threads":
        from .threads import Threads

        return Threads(self.database)

    @property
    def profiles(self) -> "Profiles":
        from .profiles import Profiles

        return Profiles(self.database.store)

    def forget(self, user: str) -> None:
        """Erase a user's profile, threads, sources, summaries, knowledge and blueprints."""
        from .namespace import Namespace, user_namespace

        if not user:
            raise InputError("Name the user to forget.")
        self.threads.delete(*(info.thread_id for info in self.threads.all(user)))
        Namespace(self.database.store, user_namespace(user)).clear()
        self.database.release_space()
        self.knowledge.forget(user)
        self.blueprints.forget(user)

    def in_memory(self) -> "Home":
        """An empty home whose database lasts only until it is closed."""
        from .sqlite import Sqlite

        home = Home(self._settings)
        home._part("database", lambda: Sqlite(self._settings.home, in_memory=True))
        return home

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
        if url := self._settings.database_url:
            try:
                from .postgres import Postgres
            except ImportError:
                remedy = "Install them: pip install 'context-engine[postgres]'"
                raise InputError(f"A database URL needs the PostgreSQL packages. {remedy}") from None
            return Postgres(url.get_secret_value())

        from .sqlite import Sqlite

        return Sqlite(self._settings.home)

    def _vectors(self) -> dict[str, Any]:
        embeddings, store = self._embeddings, self._vector_store
        if self._settings.pinecone_index and store is None:
            key = self._settings.pinecone_api_key
            store = libraries.pinecone_store(
                self._settings.pinecone_index, embeddings, key.get_secret_value() if key else None
            )
        parts: dict[str, Any] = {"embeddings": embeddings, "vector_store": store}
        if self._settings.redact and (embeddings is not None or store is not None):
            from ..core.redaction import redact

            parts["scrub"] = redact
        return parts
