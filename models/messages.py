"""Messages measured, grouped and written out."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ..core.defaults import MAIN_MODEL
from ..reduction import count_tokens

M = TypeVar("M", bound=BaseMessage)

EXCHANGE = re.compile(r"\n\n(?=User: |Assistant, calling )")  # where a turn or a tool step begins in a transcript

THOUGHTS = "thoughts"  # in a reply's `additional_kwargs`: who wrote it, and the fields that its server wants back
CALL_BLOCKS = {"tool_use", "function_call", "tool_call"}  # a provider's own copy of `tool_calls`

_MEDIA = {"image", "image_url", "input_image", "audio", "input_audio", "video", "file", "input_file", "media"}
_SEALED = {"signature", "encrypted_content", "extras"}  # billed as the thought that they stand for, if at all
_MEDIA_TOKENS = 1000  # an estimate: providers count pixels and seconds, each in its own way
_ROLES = {"human": "user", "ai": "assistant"}


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


@lru_cache(16384)
def kept_for(text_hash: int, purpose: str) -> list[Any]:
    """A place for what was worked out from a text. Its key is the hash, so that it keeps no huge text alive."""
    return []


def role(message: BaseMessage) -> str:
    return _ROLES.get(message.type, message.type)


def size(message: BaseMessage, model: str = MAIN_MODEL) -> int:
    """Four tokens, the text, and all else that goes on the wire with it."""
    tokens = 4 + _count(message.text, model) + (_count(message.name, model) if message.name else 0)
    for block in _other_blocks(message):
        if block.get("type") in _MEDIA:
            tokens += _MEDIA_TOKENS
        elif block.get("type") not in CALL_BLOCKS:
            tokens += _count(compact({name: part for name, part in block.items() if name not in _SEALED}), model)
    if thoughts := message.additional_kwargs.get(THOUGHTS, {}).get("message"):
        tokens += _count(compact(thoughts), model)
    if isinstance(message, ToolMessage):
        tokens += count_tokens(message.tool_call_id, model)
    if isinstance(message, AIMessage):
        for call in (*message.tool_calls, *message.invalid_tool_calls):
            function = {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False, default=str)}
            tokens += 2 + count_tokens(compact({"type": "function", "id": call["id"], "function": function}), model)
    return tokens


def text_size(message: BaseMessage, model: str) -> int:
    return _count(message.text, model)


def is_plain(message: BaseMessage) -> bool:
    """Whether all of it is text and tool calls, which we can count as a server does."""
    blocks = [block for block in _other_blocks(message) if block.get("type") not in CALL_BLOCKS]
    return not blocks and not any(message.additional_kwargs.get(THOUGHTS, {}).get(k) for k in ("message", "calls"))


def with_text(message: M, text: str) -> M:
    """A copy with other text, and the same images, thoughts, tool calls and id. A signed thought stays in front."""
    if text == message.text:
        return message
    if not (others := _other_blocks(message)):
        return message.model_copy(update={"content": text})
    at = next((at for at, block in enumerate(message.content) if block not in others), len(others))
    return message.model_copy(update={"content": [*others[:at], {"type": "text", "text": text}, *others[at:]]})


def with_system(messages: Sequence[BaseMessage], text: str) -> list[BaseMessage]:
    """The messages with text added to the system prompt. Many chat templates allow only one, at the start."""
    if not text:
        return list(messages)
    if not messages or not isinstance(messages[0], SystemMessage):
        return [SystemMessage(text), *messages]
    content = messages[0].content  # blocks may carry a provider's cache marks
    longer = f"{content}\n\n{text}" if isinstance(content, str) else [*content, {"type": "text", "text": f"\n\n{text}"}]
    return [messages[0].model_copy(update={"content": longer}), *messages[1:]]


def rewritten(message: BaseMessage, change: Callable[[str], str]) -> BaseMessage:
    """A copy with every text changed: in tool calls and in blocks of data too, but not in images or signed thoughts."""
    message = with_text(message, change(message.text))
    update: dict[str, Any] = {}
    if isinstance(message, AIMessage):
        for name in ("tool_calls", "invalid_tool_calls"):
            if calls := getattr(message, name):
                update[name] = [{**call, "args": _changed(call["args"], change)} for call in calls]
    elif _other_blocks(message):
        update["content"] = [
            block if isinstance(block, str) or block.get("type") in ("text", *_MEDIA) else _changed(block, change)
            for block in message.content
        ]
    return message.model_copy(update=update) if update else message


def is_history(message: BaseMessage) -> bool:
    """Whether it may leave the window. A message without an id was put in for this one request."""
    return message.id is not None and not isinstance(message, SystemMessage)


def answered(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The messages with a result for every tool call, since providers refuse a call without one."""
    whole: list[BaseMessage] = []
    for first, *results in groups(messages):
        done = {getattr(result, "tool_call_id", None) for result in results}
        calls = [*getattr(first, "tool_calls", ()), *getattr(first, "invalid_tool_calls", ())]
        left = [call["id"] for call in calls if call["id"] and call["id"] not in done]
        whole += [first, *results, *(ToolMessage("It did not run.", tool_call_id=i, status="error") for i in left)]
    return whole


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
        calls = [f", calling {call['name']}({compact(call['args'])})" for call in getattr(message, "tool_calls", ())]
        lines.append(f"{role(message).capitalize()}{''.join(calls)}: {message.text}".rstrip())
    return "\n\n".join(lines)


def last_request(messages: Sequence[BaseMessage]) -> BaseMessage | None:
    """The user's latest message. One without an id was put in by middleware, and counts only if there is no other."""
    asked = [message for message in messages if isinstance(message, HumanMessage)]
    return next((message for message in reversed(asked) if message.id), asked[-1] if asked else None)


def _count(text: str, model: str) -> int:
    """A request measures each message several times, and the next request most of them again."""
    if not (known := kept_for(hash(text), model)):
        known[:] = [count_tokens(text, model)]
    return int(known[0])


def _other_blocks(message: BaseMessage) -> list[dict[str, Any]]:
    blocks = message.content if isinstance(message.content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_changed(name, change): _changed(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    if isinstance(value, str | int) and (text := change(str(value))) != str(value):
        return text
    return value
