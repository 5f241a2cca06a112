"""From a caller's models, tools, roles and middleware to a compiled graph."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langchain_core.vectorstores import VectorStore
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..core.errors import InputError
from ..core.settings import Settings
from ..models.connect import Models
from ..models.endpoint import embeddings
from ..nodes.planning.plans import MOST_STEPS
from ..registry import AgentRegistry
from ..runtime.services import Services
from ..specialists.loop.fields import own_fields
from ..state import Context
from ..storage.home import Home
from .wiring import wire

Graph = CompiledStateGraph[Any, Any, Any, Any]


def build_graph(*, checkpointer: Checkpointer = None, store: BaseStore | None = None, **parts: Any) -> Graph:
    """A plain compiled graph, also usable as a subgraph. It takes the same parts and settings as `Engine`."""
    return compiled(*assemble(**parts), checkpointer, store)


def assemble(
    *,
    model: str | BaseChatModel | None = None,
    summarizer_model: str | BaseChatModel | None = None,
    embedding_model: str | Embeddings | None = None,
    vector_store: VectorStore | None = None,
    registry: AgentRegistry | None = None,
    tools: Sequence[BaseTool | Callable[..., Any]] = (),
    roles: Mapping[str, Sequence[str]] | None = None,
    middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    context_schema: type[Context] = Context,
    state_schema: type | None = None,
    plan: Any = None,
    folders: Sequence[str | Path] | None = None,
    **options: Any,
) -> tuple[Services, AgentRegistry]:
    if not issubclass(context_schema, Context):
        raise InputError(f"{context_schema.__name__} lacks the engine's fields. Derive it from context_engine.Context.")
    if roles and any(isinstance(patterns, str) for patterns in roles.values()):
        raise InputError('A role takes a list of patterns. Write roles={"admin": ["*"]}.')
    given = {"model": model, "summarizer_model": summarizer_model, "embedding_model": embedding_model}
    settings = Settings.load(**options, **{name: value for name, value in given.items() if isinstance(value, str)})
    objects: dict[str, Any] = {name: None if isinstance(value, str) else value for name, value in given.items()}
    settings = settings.model_copy(update={name: None for name, value in objects.items() if value is not None})
    services = Services(
        settings,
        Home(settings, embeddings(settings, objects["embedding_model"]), vector_store),
        Models(settings, objects["model"], objects["summarizer_model"]),
        tools,
        roles,
        middleware,
        context_schema,
        own_fields([*(each.state_schema for each in middleware), *filter(None, [state_schema])]),
        plan,
        folders,
    )
    return services, registry or AgentRegistry()


def compiled(services: Services, registry: AgentRegistry, checkpointer: Checkpointer, store: BaseStore | None) -> Graph:
    graph = wire(services, registry).compile(checkpointer, store=store, name="context_engine")
    # LangGraph sizes its pool of threads by the number of cores, but steps mostly wait for models.
    return graph.with_config(max_concurrency=MOST_STEPS + 4)
