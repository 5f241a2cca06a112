"""What a tool's result becomes before the conversation takes it in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.types import Command

from ...core.errors import without_keys
from ...core.trace import Receipt, ToolUse
from ...models.messages import with_text
from ...readers import Document
from ...runtime.recording import record_receipt
from ...runtime.step import Step
from ...runtime.summarizing.notes import extract

ToolResult = ToolMessage | Command[Any]


def taken_in(step: Step, result: ToolResult, use: ToolUse, task: str) -> Any:
    """The result with no key in an error and no huge text, noted in `use`."""

    def take_in(message: ToolMessage) -> ToolMessage:
        if message.status == "error":
            message = with_text(message, without_keys(message.text))
            use.status = "refused" if use.status == "refused" else "failed"
        if step.turn.count(message.text) > step.turn.settings.budget // 3 + 50:
            message = _set_down(step, message, use, task)
        use.result = str(message.text)
        return message

    return _each_message(result, take_in)


def _each_message(result: Any, change: Callable[[ToolMessage], ToolMessage]) -> Any:
    """A tool may give a message, a command that holds messages, or a list of these."""
    if isinstance(result, list):
        return [_each_message(each, change) for each in result]
    if isinstance(result, Command) and isinstance(result.update, dict) and "messages" in result.update:
        messages = _each_message(convert_to_messages(result.update["messages"]), change)
        return replace(result, update=result.update | {"messages": messages})
    return change(result) if isinstance(result, ToolMessage) else result


def _set_down(step: Step, result: ToolMessage, use: ToolUse, task: str) -> ToolMessage:
    """A large result becomes a source of the thread, and the conversation keeps an extract that names it."""
    turn = step.turn
    source = turn.archive.add_source(Document(f"{use.name}-{use.key[:6]}", str(result.text)), "tool")
    text = turn.text(source)
    notes = extract(text, task, max(turn.settings.budget // 3, 1), [str(value)[:200] for value in use.args.values()])
    record_receipt(step, Receipt(input=source.name, objective=task), text, notes)
    note = f"An extract of {source.tokens} tokens. search_sources and read_source reach all of {source.name}."
    # An MCP tool's artifact is the same data again, and every checkpoint would hold it.
    return with_text(result, f"{note}\n{notes.text}").model_copy(update={"artifact": None})
