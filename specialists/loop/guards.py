"""Our middleware. `Outer` runs before the caller's and `Inner` after it, so theirs escapes no check."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import ensure_config
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp

from ...core.control import control, within
from ...core.errors import AccountError, CancelledError, CostError, ModelError, explain
from ...core.trace import ToolUse
from ...models.messages import compact, with_system
from ...models.replies import RejectedError
from ...models.request import Request
from ...models.structured import Form
from ...models.tries import Check
from ...runtime.citing.review import CITED, CITED_SCHEMA, Review
from ...runtime.recording import kept_spans
from ...runtime.step import Step
from ...runtime.turn import Turn
from ...storage.namespace import digest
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
                response_format=_schema(ASSIGNMENT.get().step),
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
        asked = Request(
            with_system(messages, assignment.instructions),
            assignment.task,
            assignment.whole,
            list(tools.values()),
            settings=request.model_settings | ({"tool_choice": request.tool_choice} if request.tool_choice else {}),
            past=turn.past,
            quotes=[*assignment.quotes, *kept_spans(turn)],
        )
        review, form = assignment.review, _form(request.response_format, assignment.review)
        reply = step.caller.call(
            model,
            form.asked_of(model, asked) if form else asked,
            turn.settings.budget,
            step.agent,
            check=_check(form, review),
            repairs=1 if review and not form else 2,
            lenient=bool(review and not form),
            shown=review.labels.so_far if review and not form else None,
            is_answer=assignment.is_answer and not _is_hidden(),
        )
        assignment.written = reply.text
        if form and not form.is_still_working(reply):
            answer = form.answer_in(reply)
            if review:  # a reply that was replayed has had no check
                review.fields(form.written_in(reply))
            return ModelResponse([AIMessage(compact(form.plain(answer)), id=reply.id)], answer)
        reply.response_metadata[_NOT_OFFERED] = [call["name"] for call in reply.tool_calls if call["name"] not in tools]
        return ModelResponse([reply])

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


def _form(wanted: Any, review: Review | None) -> Form | None:
    if wanted and review:
        return Form(wanted, extra={CITED: CITED_SCHEMA}, clean=review.clean)
    return Form(wanted) if wanted else None


def _check(form: Form | None, review: Review | None) -> Check | None:
    """An answer must have its form. For its figures and its labels it goes back once, and is then taken as it is."""
    sent_back: list[str] = []

    def check(reply: AIMessage) -> None:
        if form:
            form.answer_in(reply)
        if review and form:
            review.fields(form.written_in(reply))
        elif review:
            review.text(reply.text)
        if review and review.problems and not sent_back:
            sent_back.extend(list(dict.fromkeys(review.problems))[:5])
            raise RejectedError(" ".join(sent_back))

    return check if form or review else None


def _schema(step: Step) -> Any:
    """State holds only the JSON Schema. The caller's class, where it is at hand, brings its validators too."""
    schema, form = step.turn.state["turn"]["schema"] if step.is_last else None, step.turn.unsaved.form
    return form.wanted if schema and form and form.schema == schema else schema


def _is_hidden() -> bool:
    """Whether middleware that checks the reply, as `PIIMiddleware` does, has asked that it not be streamed."""
    return TAG_NOSTREAM in getattr(ensure_config().get("callbacks"), "inheritable_tags", ())


def _name(tool: dict[str, Any]) -> str:
    return str(tool.get("function", tool).get("name") or tool["type"])


def _message(request: ToolCallRequest, text: str, status: Any = "success") -> ToolMessage:
    return ToolMessage(text, tool_call_id=request.tool_call["id"], name=request.tool_call["name"], status=status)
