"""All that a graph is built with, and shares among its runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Durability

from ..core.errors import InputError
from ..core.settings import Settings
from ..models.connect import Models
from ..state import Context
from ..storage.home import Home
from ..storage.journal import Journals

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware


@dataclass(frozen=True)
class Services:
    settings: Settings
    home: Home
    models: Models
    tools: Sequence[BaseTool | Callable[..., Any]] = ()
    roles: Mapping[str, Sequence[str]] | None = None
    middleware: "Sequence[AgentMiddleware[Any, Any]]" = ()
    context_schema: type[Context] = Context
    state_fields: Mapping[str, Any] = field(default_factory=dict)  # the caller's own, with their types
    plan: Any = None  # for every run that is given none
    folders: Sequence[str | Path] | None = None  # where the `files` of an input may lie; anywhere, when `None`
    durability: Durability = "async"  # of checkpoints, and with them of the trace between two calls
    owns_threads: bool = False  # the checkpointer and the Store are of one database, so a thread id names one thread
    journals: Journals = field(default_factory=Journals)
    loops: dict[tuple[str, bool], Any] = field(default_factory=dict)  # each compiled once

    def allows(self, role: str | None, name: str) -> bool:
        """Whether a role may use an agent or a tool. Once there are roles, an unknown or missing one gets nothing."""
        if self.roles is None:
            return True
        return role is not None and any(fnmatchcase(name, pattern) for pattern in self.roles.get(role, ()))

    def store(self, runtime: Runtime[Any]) -> BaseStore:
        return runtime.store or self.home.database.store

    def context(self, given: dict[str, Any]) -> Context:
        known = fields(self.context_schema)
        if unknown := given.keys() - {field.name for field in known}:
            raise InputError(f"There is no option {min(unknown)!r}. Use one of: {', '.join(f.name for f in known)}.")
        needed = {field.name for field in known if field.default is MISSING and field.default_factory is MISSING}
        if missing := needed - given.keys():
            raise InputError(f"The context needs {min(missing)!r}. Pass it as an argument.")
        return self.context_schema(**given)
