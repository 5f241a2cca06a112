"""Context Engine: LLM work over long material, with every request inside a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .batch import run_batch as run_batch
    from .core.errors import AccessError as AccessError
    from .core.errors import BudgetError as BudgetError
    from .core.errors import ContextEngineError as ContextEngineError
    from .core.errors import InputError as InputError
    from .core.events import Event as Event
    from .core.material import Whole as Whole
    from .core.result import Result as Result
    from .core.trace import Citation as Citation
    from .engine import Engine as Engine
    from .graph.assembly import build_graph as build_graph
    from .graph.guard import guarded as guarded
    from .readers import Document as Document
    from .reduction import count_tokens as count_tokens
    from .reduction import reduce as reduce
    from .registry import AgentRegistry as AgentRegistry
    from .runtime.middleware import ContextBudgetMiddleware as ContextBudgetMiddleware
    from .runtime.run import Run as Run
    from .state import Context as Context
    from .storage.libraries import Blueprint as Blueprint
    from .storage.namespace import user_namespace as user_namespace

# Importing LangGraph takes seconds, so each name is loaded when it is first used.
_HOMES = {
    "AgentRegistry": "registry",
    "Blueprint": "storage.libraries",
    "Context": "state",
    "ContextBudgetMiddleware": "runtime.middleware",
    "ContextEngineError": "core.errors",
    "AccessError": "core.errors",
    "BudgetError": "core.errors",
    "Citation": "core.trace",
    "Document": "readers",
    "Event": "core.events",
    "Engine": "engine",
    "InputError": "core.errors",
    "Result": "core.result",
    "Run": "runtime.run",
    "Whole": "core.material",
    "build_graph": "graph.assembly",
    "count_tokens": "reduction",
    "guarded": "graph.guard",
    "reduce": "reduction",
    "run_batch": "batch",
    "user_namespace": "storage.namespace",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
