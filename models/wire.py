"""Messages and tools in a shape that every server takes, and its reply in ours."""

import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ..core.material import storable
from ..storage.namespace import digest
from .messages import CALL_BLOCKS, THOUGHTS, last_request, with_text
from .replies import without_thinking
from .request import Request

_SAFE_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_THOUGHT_BLOCKS = {"thinking", "redacted_thinking", "reasoning"}


def with_live_thoughts(messages: Sequence[BaseMessage], model: str | None) -> list[BaseMessage]:
    """A model gets back its own signed thoughts of this turn. Others fill the budget, and may be refused."""
    request, live, kept = last_request(messages), True, []
    for message in reversed(messages):
        live = live and message is not request
        if isinstance(message, AIMessage):
            is_own = model is not None and message.additional_kwargs.get(THOUGHTS, {}).get("by", model) == model
            message = message if is_own else message.model_copy(update={"additional_kwargs": {}})
            message = message if is_own and live else _without_thought_blocks(message)
        kept.append(message)
    return kept[::-1]


def outgoing(request: Request, alternates: bool, bridges: bool) -> Request:
    """With tools under names that servers allow.

    `alternates` joins neighbours of one role, which a failed turn leaves. `bridges` also fills in a missing role.
    """
    messages: list[BaseMessage] = []
    for message in map(_with_safe_names, request.messages):
        before = messages[-1] if messages else None
        if alternates and before and before.type == message.type != "tool" and not getattr(before, "tool_calls", None):
            message = message.model_copy(update={"content": _joined(messages.pop().content, message.content)})
        elif bridges and isinstance(before, ToolMessage) and isinstance(message, HumanMessage):
            messages.append(AIMessage("…"))
        elif bridges and isinstance(message, AIMessage) and (before is None or before.type == "system"):
            messages.append(HumanMessage("…"))
        messages.append(message)
    choice = request.settings.get("tool_choice")
    settings = request.settings | {"tool_choice": _safe(choice)} if isinstance(choice, str) else request.settings
    return replace(request, messages=messages, tools=[_renamed(tool) for tool in request.tools], settings=settings)


def is_in_turn(request: Request) -> bool:
    """Whether the strictest chat template would take the roles in this order."""
    roles = ["system", *(message.type for message in request.messages if message.type != "system")]
    return not {("human", "human"), ("ai", "ai"), ("tool", "human"), ("system", "ai")} & set(pairwise(roles))


def incoming(reply: AIMessage, request: Request, model: str, thoughts: dict[str, Any] | None) -> AIMessage:
    """With its tools' real names, an id for each call, and thoughts only where a call's result will follow them."""
    reply = with_text(reply, storable(without_thinking(reply.text)))
    if not reply.tool_calls:
        return _without_thought_blocks(reply)
    real = {_safe(name): name for tool in request.tools if (name := tool.get("function", {}).get("name"))}
    ids: set[str | None] = {None, ""}
    for call in reply.tool_calls:
        call["name"] = real.get(call["name"], call["name"])
        call["id"] = uuid.uuid4().hex[:9] if call["id"] in ids else call["id"]  # Mistral takes only this length
        ids.add(call["id"])
    own = {name: value for name, value in (thoughts or {}).items() if any(value)}
    reply.additional_kwargs[THOUGHTS] = {"by": model, **own}
    return reply


def _safe(name: str) -> str:
    if _SAFE_NAME.fullmatch(name):
        return name
    return f"{'_'.join(re.findall('[a-zA-Z][a-zA-Z0-9]*', name))[:50] or 'tool'}_{digest(name)[:6]}"


def _renamed(tool: dict[str, Any]) -> dict[str, Any]:
    function = tool.get("function")
    if not function or _safe(name := function["name"]) == name:
        return tool
    return tool | {
        "function": function | {"name": _safe(name), "description": f"{name}: {function.get('description', '')}"}
    }


def _with_safe_names(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage) and message.name:
        return message.model_copy(update={"name": _safe(message.name)})
    if not isinstance(message, AIMessage) or not message.tool_calls:
        return message
    calls = {call["id"]: {**call, "name": _safe(call["name"])} for call in message.tool_calls}

    def current(block: Any) -> Any:
        """The Responses API is sent its own copy of a call, which a cut, a redaction or an approver has not changed."""
        if not (isinstance(block, dict) and (call := calls.get(block.get("call_id"))) and "arguments" in block):
            return block
        return block | {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False)}

    content = message.content if isinstance(message.content, str) else [current(block) for block in message.content]
    return message.model_copy(update={"content": content, "tool_calls": list(calls.values())})


def _without_thought_blocks(message: AIMessage) -> AIMessage:
    if isinstance(message.content, str):
        return message
    blocks = [b for b in _blocks(message.content) if b.get("type") not in (*_THOUGHT_BLOCKS, *CALL_BLOCKS)]
    is_text = all(block.get("type") == "text" and "cache_control" not in block for block in blocks)
    return message.model_copy(update={"content": str(message.text) if is_text else blocks})


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, str) and isinstance(second, str):
        return "\n\n".join(filter(None, [first, second]))
    return [*_blocks(first), *_blocks(second)]


def _blocks(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts if part]
