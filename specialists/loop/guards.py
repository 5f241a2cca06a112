"""Our middleware. `Outer` runs before the caller's and `Inner` after it, so theirs escapes no check."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp

from ...core.control import control, within
from ...core.errors import AccountError, CancelledError, CostError, ModelError, explain
from ...core.trace import ToolUse
from ...models.messages import compact
from ...runtime.recording import kept_spans
from ...runtime.turn import Turn
from ...storage.namespace import digest
from .asking import answer_schema, ask
from .assignment import ASSIGNMENT
from .bridge import sync_tool
from .results import ToolResult, taken_in
from .tools import idle_tools

MOST_CALLS = 200  # of the model, in one step
_NOT_OFFERED = "tools_not_offered"  # kept on the reply, so that it outlasts a pause

ToolHandler = Callable[[ToolCallRequest], ToolResult]


class Outer(AgentMiddleware[Any, Any]):
    """Gives the caller's middleware the run's model and tools, and records each tool call as it ends."""

    name = "ContextEngineOuter"

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        turn = ASSIGNMENT.get().step.turn
        idle = idle_tools(turn)
        return handler(
            request.override(
                model=turn.services.models.main(turn.settings).chat,
                tools=[tool for tool in request.tools if not any(tool is other for other in idle)],
                response_format=answer_schema(ASSIGNMENT.get().step),
            )
        )

    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> Any:
        assignment, call = ASSIGNMENT.get(), request.tool_call
        step, turn = assignment.step, assignment.step.turn
        asker = next(m for m in reversed(request.state["messages"]) if isinstance(m, AIMessage))
        use = ToolUse(step=step.number, name=call["name"], args=call["args"], key=digest(str(asker.id), compact(call)))
        if earlier := next(
            (u for u in turn.journal.trace.tool_uses if u.key == use.key and u.status == "completed"), None
        ):
            return _message(request, earlier.result)
        try:
            _check_role(turn, request)
            if call["name"] in asker.response_metadata.get(_NOT_OFFERED, ()):
                raise _RefusedError(f"{call['name']} was not among the tools on offer")
            result = handler(request)
        except _RefusedError as error:
            use.status, result = "refused", _message(request, f"Refused: {error}.", "error")
            turn.warn(f"The model called a tool that did not run: {error}.")
        except (GraphBubbleUp, CancelledError, CostError, AccountError):
            raise
        except Exception as error:
            result = _message(request, f"The tool failed. {explain(error)}", "error")
        result = taken_in(step, result, use, assignment.task)
        if not isinstance(result, ToolMessage):  # a command changes state, so only the checkpoint can stand in for it
            use.key = ""
        use.stop()
        turn.journal.add(use, kept_spans(turn))
        turn.journal.flush()
        return result


class Inner(AgentMiddleware[Any, Any]):
    """Takes the place of LangChain's own model call, and has the last word on which tool runs."""

    name = "ContextEngineInner"

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> ModelResponse[Any]:
        assignment = ASSIGNMENT.get()
        step, turn, assignment.calls = assignment.step, assignment.step.turn, assignment.calls + 1
        if assignment.calls > MOST_CALLS:
            raise ModelError(f"The {step.agent} made {MOST_CALLS} calls without an answer. Narrow the goal.")
        model = turn.services.models.of(request.model)
        tools = {name: tool for tool in map(convert_to_openai_tool, request.tools) if turn.allows(name := _name(tool))}
        messages = convert_to_messages([*filter(None, [request.system_message]), *request.messages])
        settings = request.model_settings | ({"tool_choice": request.tool_choice} if request.tool_choice else {})
        reply, answer = ask(assignment, model, messages, request.response_format, list(tools.values()), settings)
        reply.response_metadata[_NOT_OFFERED] = [call["name"] for call in reply.tool_calls if call["name"] not in tools]
        return ModelResponse([reply], answer)

    def wrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        turn = ASSIGNMENT.get().step.turn
        control().pause()  # middleware that retries would otherwise start the tool again after the caller stopped it
        _check_role(turn, request)
        seconds = turn.settings.tool_timeout
        request = request.override(tool=sync_tool(request.tool, seconds)) if request.tool else request
        return within(seconds, lambda: handler(request))


class _RefusedError(Exception):
    """The tool may not run."""


def _check_role(turn: Turn, request: ToolCallRequest) -> None:
    for name in (request.tool_call["name"], *([request.tool.name] if request.tool else [])):
        if not turn.allows(name):
            raise _RefusedError(f"the role does not allow {name}")


def _name(tool: dict[str, Any]) -> str:
    return str(tool.get("function", tool).get("name") or tool["type"])


def _message(request: ToolCallRequest, text: str, status: Any = "success") -> ToolMessage:
    return ToolMessage(text, tool_call_id=request.tool_call["id"], name=request.tool_call["name"], status=status)
