"""Messages measured, grouped and written out."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ..reduction import count_tokens

_MEDIA = {"image", "image_url", "audio", "input_audio", "video", "file"}
_MEDIA_TOKENS = 1000  # an estimate: providers count pixels and seconds, each in its own way
_ROLES = {"human": "user", "ai": "assistant"}


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def role(message: BaseMessage) -> str:
    return _ROLES.get(message.type, message.type)


def size(message: BaseMessage, model: str = "gpt-5") -> int:
    """Four tokens, the text, and all else that goes on the wire with it."""
    tokens = 4 + count_tokens(message.text, model) + count_tokens(message.name or "", model)
    for block in _other_blocks(message):
        tokens += _MEDIA_TOKENS if block.get("type") in _MEDIA else count_tokens(compact(block), model)
    if isinstance(message, ToolMessage):
        tokens += count_tokens(message.tool_call_id, model)
    if isinstance(message, AIMessage):
        for call in (*message.tool_calls, *message.invalid_tool_calls):
            function = {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False, default=str)}
            tokens += 2 + count_tokens(compact({"type": "function", "id": call["id"], "function": function}), model)
    return tokens


def with_text(message: BaseMessage, text: str) -> BaseMessage:
    """A copy with other text, and the same images, tool calls and id."""
    if text == message.text:
        return message
    others = _other_blocks(message)
    return message.model_copy(update={"content": [{"type": "text", "text": text}, *others] if others else text})


def groups(messages: Sequence[BaseMessage]) -> list[list[BaseMessage]]:
    """The messages in units that stay or go together: a tool call is one with its results."""
    units: list[list[BaseMessage]] = []
    for message in messages:
        if isinstance(message, ToolMessage) and units:
            units[-1].append(message)
        else:
            units.append([message])
    return units


def transcript(messages: Iterable[BaseMessage]) -> str:
    lines = []
    for message in messages:
        calls = "".join(f" {call['name']}({compact(call['args'])})" for call in getattr(message, "tool_calls", ()))
        lines.append(f"{role(message).capitalize()}: {message.text}{calls}")
    return "\n\n".join(lines)


def last_request(messages: Sequence[BaseMessage]) -> BaseMessage | None:
    """The user's latest message. One without an id was put in by middleware, and counts only if there is no other."""
    asked = [message for message in messages if isinstance(message, HumanMessage)]
    return next((message for message in reversed(asked) if message.id), asked[-1] if asked else None)


def _other_blocks(message: BaseMessage) -> list[dict[str, Any]]:
    blocks = message.content if isinstance(message.content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
