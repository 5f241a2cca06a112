"""Counting tokens and cutting text to a budget. Local, deterministic and offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .figures import unsupported
from .places import cite
from .terms import is_general, search_terms
from .tokens import clip, count_tokens

if TYPE_CHECKING:
    from .extract import Reduction, reduce
    from .parts import split

__all__ = ["Reduction", "cite", "clip", "count_tokens", "is_general", "reduce", "search_terms", "split", "unsupported"]

# These need numpy, whose import would double the time of a command that only counts.
_HOMES = {"Reduction": "extract", "reduce": "extract", "split": "parts"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
