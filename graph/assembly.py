"""From a caller's models, tools, roles and middleware to a compiled graph."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer
from typing_extensions import TypedDict

from ..core.errors import InputError
from ..core.settings import Price, Settings, Strategy
from ..models.connect import Models
from ..models.endpoint import embeddings
from ..nodes.planning.checks import MOST_STEPS
from ..registry import AgentRegistry
from ..runtime.services import Services
from ..specialists.loop.fields import own_fields
from ..state import Context
from ..storage.home import Home
from .guard import guarded
from .wiring import wire

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool
    from langchain_core.vectorstores import VectorStore

Graph = CompiledStateGraph[Any, Any, Any, Any]


class Arguments(TypedDict, total=False):
    """What `Engine` and `build_graph` take. A setting that is left out, or `None`, comes from the environment."""

    model: "str | BaseChatModel | None"
    """Plans and writes: a name, `provider:name`, or any LangChain chat model."""
    summarizer_model: "str | BaseChatModel | None"
    """Reads long text."""
    embedding_model: "str | Embeddings | None"
    """Adds its vectors to the libraries' search."""
    vector_store: "VectorStore | None"
    """Keeps those vectors, in the embedded store's place."""
    registry: AgentRegistry | None
    """The agents that a plan may use."""
    tools: "Sequence[BaseTool | Callable[..., Any]]"
    """The Assistant's tools."""
    roles: Mapping[str, Sequence[str]] | None
    """For each role, patterns of the agents and tools that it may use."""
    middleware: "Sequence[AgentMiddleware[Any, Any]]"
    """LangChain middleware around the Writer's and the Assistant's calls."""
    context_schema: type[Context]
    """A dataclass derived from `Context`, with your own fields."""
    state_schema: type | None
    """A `TypedDict` of your own fields in a thread's state."""
    plan: Any
    """The plan of every run that is given none."""
    folders: Sequence[str | Path] | None
    """Where the paths in a graph's `files` may lie. Give it if clients can set them."""

    # The settings, which docs/commands.md describes.
    budget: int | None
    summarizer_budget: int | None
    strategy: Strategy | None
    user: str | None
    role: str | None
    max_cost: float | None
    approve_plan: bool | None
    redact: bool | None
    home: str | Path | None
    database_url: str | None
    thread: str | None
    api_key: str | None
    base_url: str | None
    timeout: float | None
    tool_timeout: float | None
    max_retries: int | None
    max_reply_tokens: int | None
    parallel_calls: int | None
    concurrent_runs: int | None
    reasoning_effort: str | None
    extra_body: dict[str, Any] | None
    prices: Mapping[str, Price | Mapping[str, float]] | None
    pinecone_index: str | None
    pinecone_api_key: str | None


def build_graph(
    *, checkpointer: Checkpointer = None, store: BaseStore | None = None, **arguments: Unpack[Arguments]
) -> Graph:
    """A compiled graph, also usable as a subgraph. Without a `store`, it uses the runtime's or else the local one."""
    services, registry = assemble(arguments)
    return guarded(compiled(services, registry, checkpointer, store), services.home)


def assemble(given: Arguments) -> tuple[Services, AgentRegistry]:
    context_schema, roles = given.get("context_schema", Context), given.get("roles")
    if not issubclass(context_schema, Context):
        raise InputError(f"{context_schema.__name__} lacks the engine's fields. Derive it from context_engine.Context.")
    if roles and any(isinstance(patterns, str) for patterns in roles.values()):
        raise InputError('A role takes a list of patterns. Write roles={"admin": ["*"]}.')
    objects: dict[str, Any] = {
        name: value for name, value in given.items() if name.endswith("model") and not isinstance(value, str | None)
    }
    parts = (Arguments.__annotations__.keys() - Settings.model_fields.keys()) | objects.keys()
    settings = Settings.load(**{name: value for name, value in given.items() if name not in parts})
    settings = settings.model_copy(update=dict.fromkeys(objects))
    middleware = given.get("middleware", ())
    services = Services(
        settings,
        Home(settings, embeddings(settings, objects.get("embedding_model")), given.get("vector_store")),
        Models(settings, objects.get("model"), objects.get("summarizer_model")),
        given.get("tools", ()),
        roles,
        middleware,
        context_schema,
        own_fields([*(each.state_schema for each in middleware), *filter(None, [given.get("state_schema")])]),
        given.get("plan"),
        given.get("folders"),
    )
    return services, given.get("registry") or AgentRegistry()


def compiled(services: Services, registry: AgentRegistry, checkpointer: Checkpointer, store: BaseStore | None) -> Graph:
    graph = wire(services, registry).compile(checkpointer, store=store, name="context_engine")
    # LangGraph sizes its pool of threads by the number of cores, but steps mostly wait for models.
    return graph.with_config(max_concurrency=MOST_STEPS + 4)
