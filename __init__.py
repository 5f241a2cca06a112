"""Context Engine: LLM work over long material, with every request inside a token budget."""

from importlib import import_module
from typing import Any

# Importing LangGraph takes seconds, so each name is loaded when it is first used.
_HOMES = {"count_tokens": "reduction", "reduce": "reduction"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
