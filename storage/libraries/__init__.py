"""The two libraries behind the agents: knowledge for the Researcher and blueprints for the Librarian."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .excerpts import Found, Passage
from .knowledge import Ingested, KnowledgeStore, StoredDocument

if TYPE_CHECKING:
    from .blueprints import Blueprint, ContextLibrary
    from .pinecone import pinecone_store

__all__ = [
    "Blueprint",
    "ContextLibrary",
    "Found",
    "Ingested",
    "KnowledgeStore",
    "Passage",
    "StoredDocument",
    "pinecone_store",
]

# These need pydantic or LangChain, which a search by words should not wait for.
_HOMES = {"Blueprint": "blueprints", "ContextLibrary": "blueprints", "pinecone_store": "pinecone"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
