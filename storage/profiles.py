"""User profiles: facts that shape the prompts of every thread of one user."""

from typing import Any

from langgraph.store.base import BaseStore

from ..core.errors import InputError
from .namespace import Namespace, digest, user_namespace


class Profiles:
    def __init__(self, store: BaseStore) -> None:
        self._store = store

    def get(self, user: str | None) -> dict[str, Any]:
        return {} if user is None else dict(sorted(self._space(user).all().values()))

    def set(self, user: str, key: str, value: Any) -> None:
        """Keep one fact, or drop it when the value is `None`. Each is a row, so writers never undo each other."""
        key = key.strip().lower()
        if not user or not key:
            raise InputError("A profile needs a user and a key. Give both.")
        self._space(user).put(digest(key), None if value is None else [key, value])

    def _space(self, user: str) -> Namespace:
        return Namespace(self._store, user_namespace(user)) / "profile"
