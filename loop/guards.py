"""Our middleware. `Outer` runs before the caller's and `Inner` after it, so theirs escapes no check."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from ..conversation.messages import compact, with_text
from ..conversation.window import with_system
from ..errors import AccountError, CancelledError, CostError, ModelError
from ..live import watch, within
from ..models.request import Request
from ..models.structured import Form
from ..readers import Document
from ..runs.run import Run, explain
from ..storage.shelf import digest
from ..summarizing.notes import extract
from ..tracing import Receipt, ToolUse
from .bridge import sync_tool
from .brief import BRIEF
from .tools import idle_tools

MOST_CALLS = 200  # of the model, in one step

ToolResult = ToolMessage | Command[Any]


class Outer(AgentMiddleware[Any, Any]):
    """Gives the caller's middleware the run's model and tools, and records each tool call as it ends."""

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]) -> Any:
        run = BRIEF.get().run
        idle = idle_tools(run)
        return handler(
            request.override(
                model=run.services.models.main(run.settings).chat,
                tools=[tool for tool in request.tools if not any(tool is other for other in idle)],
                response_format=run.state["turn"]["schema"] if run.is_last_step else None,  # type: ignore[arg-type]
            )
        )

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        brief, call = BRIEF.get(), request.tool_call
        run = brief.run
        asker = next(m for m in reversed(request.state["messages"]) if isinstance(m, AIMessage))
        use = ToolUse(step=run.number, name=call["name"], args=call["args"], key=digest(str(asker.id), compact(call)))
        if earlier := next((u for u in run.trace.tool_uses if u.key == use.key and u.status == "completed"), None):
            return _message(request, earlier.result)
        try:
            result = _allowed(run, request, handler)
        except _RefusedError as error:
            use.status, result = "refused", _message(request, str(error), "error")
            run.warn(f"The model called {call['name']}, which the role does not allow. It did not run.")
        except (GraphBubbleUp, CancelledError, CostError, AccountError):
            raise
        except Exception as error:
            result = _message(request, f"The tool failed. {explain(error)}", "error")
        if isinstance(result, ToolMessage):
            result = _set_down(run, result, use, brief.task)
            use.result = result.text
            use.status = "failed" if result.status == "error" and use.status != "refused" else use.status
        else:  # a command changes state, so only the checkpoint can stand in for it
            use.result, use.key = "(updated the state)", ""
        use.stop()
        run.journal.add(use, run.kept())
        run.journal.flush()
        return result


class Inner(AgentMiddleware[Any, Any]):
    """Takes the place of LangChain's own model call, and has the last word on which tool runs."""

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> ModelResponse[Any]:
        brief = BRIEF.get()
        run, brief.calls = brief.run, brief.calls + 1
        if brief.calls > MOST_CALLS:
            raise ModelError(f"The {run.step.agent} made {MOST_CALLS} calls without an answer. Narrow the goal.")
        model = run.services.models.of(request.model)
        tools = [convert_to_openai_tool(tool) for tool in request.tools]
        asked = Request(
            with_system([*filter(None, [request.system_message]), *request.messages], brief.instructions),
            brief.task,
            brief.whole,
            [tool for tool in tools if run.allows(tool.get("function", {}).get("name") or tool["type"])],
            settings=request.model_settings | ({"tool_choice": request.tool_choice} if request.tool_choice else {}),
            past=run.past,
            quotes=[*brief.quotes, *run.kept()],
        )
        form = Form(request.response_format) if request.response_format else None
        reply = run.caller.call(
            model,
            form.asked_of(model, asked) if form else asked,
            run.settings.budget,
            run.step.agent,
            check=form.answer_in if form else None,
            is_answer=brief.is_answer,
        )
        if form is None or (answer := form.answer_in(reply)) is None:
            return ModelResponse([reply])
        if brief.is_answer:
            watch().structured = form.typed(answer)
        return ModelResponse([AIMessage(compact(answer), id=reply.id)], form.typed(answer))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        run = BRIEF.get().run
        request = request.override(tool=sync_tool(request.tool)) if request.tool else request
        return within(run.settings.tool_timeout, lambda: _allowed(run, request, handler))


class _RefusedError(Exception):
    """The role does not allow the tool."""


def _allowed(run: Run, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
    for name in (request.tool_call["name"], *([request.tool.name] if request.tool else [])):
        if not run.allows(name):
            raise _RefusedError(f"Refused: this user's role does not allow {name}.")
    return handler(request)


def _message(request: ToolCallRequest, text: str, status: Any = "success") -> ToolMessage:
    return ToolMessage(text, tool_call_id=request.tool_call["id"], name=request.tool_call["name"], status=status)


def _set_down(run: Run, result: ToolMessage, use: ToolUse, task: str) -> ToolMessage:
    """A large result becomes a source of the thread, and the conversation keeps an extract that names it."""
    room = run.settings.budget // 3
    if run.count(result.text) <= room + 50:
        return result
    source = run.archive.add_source(Document(f"{use.name}-{use.key[:6]}", str(result.text)), "tool")
    text = run.source(source)
    notes = extract(text, task, room, terms=[str(value)[:200] for value in use.args.values()])
    run.give_receipt(Receipt(input=source.name, objective=task), text, notes)
    note = f"An extract of {source.tokens} tokens. search_sources and read_source reach all of {source.name}."
    return with_text(result, f"{note}\n{notes.text}")  # type: ignore[return-value]
