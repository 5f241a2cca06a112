"""The engine's budget, reduction and recall, as one line in anyone's `create_agent`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from threading import Lock
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage, convert_to_messages
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from ..core.control import from_async
from ..core.material import storable
from ..core.redaction import redact
from ..core.settings import Settings, name_of
from ..models.caller import Caller
from ..models.connect import Models
from ..models.messages import is_history, transcript
from ..models.request import Request, fit
from ..models.structured import Form
from ..storage.namespace import digest
from .conversation.memory import Memory
from .conversation.window import Past
from .remembering import summary_of_turns

Response = ModelResponse[Any] | ExtendedModelResponse[Any]

_MOST_MEMORIES = 1000


class BudgetState(AgentState[Any]):
    context_memory: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]


class ContextBudgetMiddleware(AgentMiddleware[Any, Any]):
    """Keeps each request within `budget` tokens. The agent's state keeps every message; only the model sees less.

    List it last, so that it measures what other middleware adds. With no `summarizer_model` it extracts.
    """

    state_schema = BudgetState

    def __init__(
        self, budget: int | None = None, *, summarizer_model: str | BaseChatModel | None = None, **settings: Any
    ) -> None:
        name, chat = (summarizer_model, None) if isinstance(summarizer_model, str) else (None, summarizer_model)
        self._settings = Settings.load(budget=budget, **settings).model_copy(
            update={"model": None, "summarizer_model": name}
        )
        self._summarizer, self._has_summarizer = chat, summarizer_model is not None
        self._scrub = redact if self._settings.redact else storable
        self._memories = _Memories()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> Response:
        fitted, memory = self._fit(request)
        return _remembering(handler(fitted), memory, request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> Response:
        fitted, memory = await from_async(lambda: self._fit(request))
        return _remembering(await handler(fitted), memory, request)

    def _fit(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], Memory]:
        messages, model = convert_to_messages(request.messages), name_of(request.model)
        memory = self._memory(messages, _saved(request), request.model)
        earlier, window = memory.divide(messages)
        asked = Request(
            [*filter(None, [request.system_message]), *window],
            tools=_schemas(request),
            past=Past(memory, lambda: transcript(earlier)),
        )
        sent: Any = fit(asked, self._settings.budget, model, self._scrub)[0].messages
        system = sent[0] if sent and isinstance(sent[0], SystemMessage) else None
        return request.override(system_message=system, messages=sent[bool(system) :]), memory

    def _memory(self, messages: list[BaseMessage], memory: Memory, model: BaseChatModel) -> Memory:
        """The saved memory, with any messages that are due to leave the window taken in."""
        history, budget = list(filter(is_history, messages)), self._settings.budget
        if all(message.id != memory.last_id for message in history):
            memory = self._memories.find(history)
        _, window = memory.divide(history)
        if leaving := memory.leaving(window, budget):
            memory = memory.folded(leaving, window[-1], budget, lambda text, limit: self._summary(text, limit, model))
            self._memories.keep(history, memory)
        return memory

    def _summary(self, text: str, limit: int, main: BaseChatModel) -> str:
        models = Models(self._settings, main, self._summarizer) if self._has_summarizer else None
        return str(summary_of_turns(self._scrub(text), limit, Caller(self._settings), models, self._settings).text)


class _Memories:
    """Recent memories, by the text that led to them. An agent with no checkpointer would else summarize every turn."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Memory, int]] = {}
        self._lock = Lock()

    def keep(self, history: Sequence[BaseMessage], memory: Memory) -> None:
        with self._lock:
            self._kept[self._keys(history)[-1]] = memory, [message.id for message in history].index(memory.last_id)
            if len(self._kept) > _MOST_MEMORIES:
                del self._kept[next(iter(self._kept))]

    def find(self, history: Sequence[BaseMessage]) -> Memory:
        for key, newest in zip(reversed(self._keys(history)), reversed(history), strict=False):
            if found := self._kept.get(key):
                return replace(found[0], last_id=history[found[1]].id, newest_id=newest.id)
        return Memory()

    @staticmethod
    def _keys(history: Sequence[BaseMessage]) -> list[str]:
        return list(accumulate((transcript([message]) for message in history), digest, initial=""))


def _schemas(request: ModelRequest[Any]) -> list[dict[str, Any]]:
    """The tools and the answer's form. With a form, LangChain may make them all strict, which lengthens them."""
    tools = [convert_to_openai_tool(tool) for tool in request.tools]
    if not request.response_format:
        return tools
    specs = getattr(request.response_format, "schema_specs", None)  # a union is one tool for each member
    for schema in [spec.json_schema for spec in specs] if specs else [Form(request.response_format).schema]:
        function = {"name": schema.get("title", "answer"), "description": "", "parameters": schema}
        tools.append({"type": "function", "function": function})
    return [_as_if_strict(tool) for tool in tools]


def _as_if_strict(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_as_if_strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    fields = schema.get("properties")
    more = {"required": list(fields), "additionalProperties": False, "strict": True} if isinstance(fields, dict) else {}
    return {name: _as_if_strict(item) for name, item in schema.items()} | more


def _saved(request: ModelRequest[Any]) -> Memory:
    state: Any = request.state
    return Memory(**state.get("context_memory", {}))


def _remembering(response: ModelResponse[Any], memory: Memory, request: ModelRequest[Any]) -> Response:
    if memory == _saved(request):
        return response
    return ExtendedModelResponse(response, Command(update={"context_memory": asdict(memory)}))
