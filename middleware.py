"""The engine's budget, reduction and recall, as one line in anyone's `create_agent`."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Command

from .conversation.memory import OBJECTIVE, Memory
from .conversation.messages import last_request, transcript
from .conversation.window import Past
from .live import from_async
from .material import Material, storable
from .models.caller import Caller
from .models.connect import Models, name_of
from .models.redaction import redact
from .models.request import Request, fit
from .models.structured import Form
from .reduction import count_tokens
from .settings import Settings
from .summarizing.notes import extract
from .summarizing.reader import Reader

Response = ModelResponse[Any] | ExtendedModelResponse[Any]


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
        named = summarizer_model if isinstance(summarizer_model, str) else None
        self._settings = Settings.load(budget=budget, **settings)
        chat = None if isinstance(summarizer_model, str) else summarizer_model
        models = Models(self._settings, chat)
        self._summarizer = models.main(self._settings.model_copy(update={"model": named})) if summarizer_model else None

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> Response:
        fitted, memory = self._fit(request)
        return _remembering(handler(fitted), memory)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> Response:
        fitted, memory = await from_async(lambda: self._fit(request))
        return _remembering(await handler(fitted), memory)

    def _fit(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], Memory | None]:
        """The request within the budget, and the memory if it has changed."""
        budget, model = self._settings.budget, name_of(request.model)
        saved: Any = request.state.get("context_memory", {})
        memory = Memory(**saved)
        if all(message.id != memory.last_id for message in request.messages):  # the history was rewritten
            memory = Memory()
        earlier, window = memory.divide(request.messages)
        if leaving := memory.leaving(window, budget):
            memory = memory.folded(
                leaving, window[-1], budget, lambda text, limit: self._summarize(text, limit, request)
            )
            earlier, window = memory.divide(request.messages)
        task = last_request(window)
        asked = Request(
            [*filter(None, [request.system_message]), *window],
            task.text if task and count_tokens(task.text) <= budget // 2 else "",
            tools=[convert_to_openai_tool(tool) for tool in request.tools],
            past=Past(memory, lambda: transcript(earlier)),
        )
        if request.response_format:  # the agent will send it as a tool or as a format, so count the larger
            form = Form(request.response_format)
            asked = replace(asked, tools=[*asked.tools, form.as_tool(form.schema.get("description", ""))])
        messages: Any = fit(asked, budget - 8 * len(asked.tools), model, redact if self._settings.redact else storable)[
            0
        ].messages
        system = messages[0] if messages and isinstance(messages[0], SystemMessage) else None
        return request.override(system_message=system, messages=messages[bool(system) :]), memory if leaving else None

    def _summarize(self, text: str, limit: int, request: ModelRequest[Any]) -> str:
        if self._summarizer is None:
            return extract(Material(text), "", limit).text
        settings = self._settings
        is_main = self._summarizer.name == name_of(request.model)
        budget = min(settings.budget, settings.summarizer_budget) if is_main else settings.summarizer_budget
        return (
            Reader(Caller(settings), self._summarizer, budget, OBJECTIVE, limit)
            .read_all(Material(text), as_one=False)
            .text
        )


def _remembering(response: ModelResponse[Any], memory: Memory | None) -> Response:
    return ExtendedModelResponse(response, Command(update={"context_memory": asdict(memory)})) if memory else response
