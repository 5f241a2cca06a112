"""All that a graph is built with, and shares among its runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool
from langgraph.types import Durability

from ..core.settings import Settings
from ..models.caller import Admit
from ..models.connect import Models
from ..state import Context
from ..storage.home import Home
from ..storage.journal import Journal


@dataclass
class Services:
    settings: Settings
    home: Home
    models: Models
    tools: Sequence[BaseTool | Callable[..., Any]] = ()
    roles: Mapping[str, Sequence[str]] | None = None
    middleware: Sequence[AgentMiddleware[Any, Any]] = ()
    context_schema: type[Context] = Context
    fields: Mapping[str, Any] = field(default_factory=dict)  # the caller's own state fields, with their types
    plan: Any = None  # for every run that is given none
    folders: Sequence[str | Path] | None = None  # where the `files` of an input may lie; anywhere, when `None`
    admit: Admit | None = None  # takes the place of the check of `max_cost`
    durability: Durability = "async"  # of checkpoints, and with them of the trace between two calls
    owns_threads: bool = False  # the checkpointer and the Store are of one database, so a thread id names one thread
    journals: WeakValueDictionary[tuple[str, int], Journal] = field(default_factory=WeakValueDictionary)
    loops: dict[tuple[str, bool], Any] = field(default_factory=dict)

    def allows(self, role: str | None, name: str) -> bool:
        """Whether a role may use an agent or a tool. Once there are roles, an unknown or missing one gets nothing."""
        if self.roles is None:
            return True
        return role is not None and any(fnmatchcase(name, pattern) for pattern in self.roles.get(role, ()))
