"""Context Engine: LLM work over long material, with every request inside a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .batch import run_batch as run_batch
    from .engine import Engine as Engine
    from .errors import ContextEngineError as ContextEngineError
    from .errors import InputError as InputError
    from .graph.assembly import build_graph as build_graph
    from .material import Whole as Whole
    from .middleware import ContextBudgetMiddleware as ContextBudgetMiddleware
    from .readers import Document as Document
    from .reduction import count_tokens as count_tokens
    from .reduction import reduce as reduce
    from .registry import AgentRegistry as AgentRegistry
    from .result import Result as Result
    from .runs.run import Run as Run
    from .state import Context as Context
    from .storage.libraries import Blueprint as Blueprint
    from .storage.shelf import user_namespace as user_namespace

# Importing LangGraph takes seconds, so each name is loaded when it is first used.
_HOMES = {
    "AgentRegistry": "registry",
    "Blueprint": "storage.libraries",
    "Context": "state",
    "ContextBudgetMiddleware": "middleware",
    "ContextEngineError": "errors",
    "Document": "readers",
    "Engine": "engine",
    "InputError": "errors",
    "Result": "result",
    "Run": "runs.run",
    "Whole": "material",
    "build_graph": "graph.assembly",
    "count_tokens": "reduction",
    "reduce": "reduction",
    "run_batch": "batch",
    "user_namespace": "storage.shelf",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
