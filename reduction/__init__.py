"""Counting tokens and cutting text to a budget. Local, deterministic and offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.places import cite
from .tokens import clip, count_tokens

if TYPE_CHECKING:
    from .extract import Reduction, reduce
    from .figures import unsupported
    from .meaning import similarity
    from .outline import lead_ins
    from .parts import split
    from .related import synonyms
    from .sentences import passages
    from .terms import is_general, search_terms

__all__ = [
    "Reduction",
    "cite",
    "clip",
    "count_tokens",
    "is_general",
    "lead_ins",
    "passages",
    "reduce",
    "search_terms",
    "similarity",
    "split",
    "synonyms",
    "unsupported",
]

# These import numpy or compile large patterns, which a command that only counts should not wait for.
_HOMES = {
    "Reduction": "extract",
    "reduce": "extract",
    "unsupported": "figures",
    "similarity": "meaning",
    "synonyms": "related",
    "lead_ins": "outline",
    "split": "parts",
    "passages": "sentences",
    "is_general": "terms",
    "search_terms": "terms",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
