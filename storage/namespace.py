"""One namespace of a LangGraph Store, holding any JSON under any key."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from ..core.material import storable

ROOT = "context_engine"
EVERYTHING = 1_000_000_000  # paging is no alternative: a Store orders by a time stamp that many rows share


def digest(*parts: str) -> str:
    return hashlib.sha256("\x1f".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def user_namespace(user: str | None) -> tuple[str, ...]:
    """The Store namespace of a user's data. Whatever a tool keeps under it is erased with the user.

    It holds a hash, since namespaces reject the dot of an e-mail address and some Stores match them by prefix.
    """
    return (ROOT, "users", "nobody" if user is None else digest(user))


@dataclass(frozen=True)
class Namespace:
    store: BaseStore
    path: tuple[str, ...] = (ROOT,)

    def __truediv__(self, name: str) -> "Namespace":
        return Namespace(self.store, (*self.path, name))

    def get(self, key: str) -> Any:
        return self.get_many([key])[0]

    def get_many(self, keys: list[str]) -> list[Any]:
        items = self.store.batch([GetOp(self.path, key) for key in keys]) if keys else []
        return [json.loads(item.value["json"]) if isinstance(item, Item) else None for item in items]

    def all(self) -> dict[str, Any]:
        items = self.store.search(self.path, limit=EVERYTHING)
        return {item.key: json.loads(item.value["json"]) for item in items if item.namespace == self.path}

    def is_empty(self) -> bool:
        return not self.store.search(self.path, limit=1)

    def putting(self, key: str, value: Any) -> PutOp:
        """A write for `store.batch`. `None` deletes. The JSON is a string, since PostgreSQL's own type rejects NUL."""
        row = None if value is None else {"json": storable(json.dumps(value, ensure_ascii=False, default=str))}
        return PutOp(self.path, key, row, index=False)

    def put(self, key: str, value: Any) -> None:
        self.store.batch([self.putting(key, value)])

    def clear(self) -> None:
        """Delete this namespace and all below it."""
        while items := self.store.search(self.path, limit=200):
            self.store.batch([PutOp(item.namespace, item.key, None) for item in items])
