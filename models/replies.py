"""Reading what a model wrote, however its server dressed it."""

import json
import re
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ..core.trace import Usage

# Some chat templates put the opening tag in the prompt, so that the reply has only the closing one, on its own line.
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>|```).)*?\n</think>\n\s*", re.DOTALL)
_JSON_START = re.compile(r"[{\[]")


class RejectedError(Exception):
    """A reply is not what was asked for. The message goes back to the model."""


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text) if "think>" in text else text


def is_cut_off(reply: AIMessage) -> bool:
    facts = reply.response_metadata
    reason = str(facts.get("finish_reason") or facts.get("stop_reason") or facts.get("status")).lower()
    return reason in ("length", "max_tokens", "incomplete", "insufficient_system_resource", "abort", "aborted", "error")


def is_filtered(reply: AIMessage) -> bool:
    return reply.response_metadata.get("finish_reason") == "content_filter" or bool(
        reply.additional_kwargs.get("refusal")
    )


def json_in(text: str) -> Any:
    """The longest JSON object or array in a reply, which may sit in a code fence or among other words."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    best, length, at = None, 0, 0
    for _ in range(200):
        if not (start := _JSON_START.search(text, at)):
            break
        at = start.end()
        with suppress(ValueError, RecursionError):
            value, at = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            if at - start.start() > length:
                best, length = value, at - start.start()
    if not length:
        raise RejectedError("The reply holds no valid JSON.")
    return best


def billed(reply: BaseMessage) -> Usage | None:
    """The usage that the provider reported, if it did."""
    usage = getattr(reply, "usage_metadata", None)
    if not usage or not usage["input_tokens"]:
        return None

    def part(details: str, name: str) -> int:
        """A service tier puts its own name in front."""
        return sum(count or 0 for key, count in usage.get(details, {}).items() if key.endswith(name))

    return Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cached_tokens=min(part("input_token_details", "cache_read"), usage["input_tokens"]),
        reasoning_tokens=min(part("output_token_details", "reasoning"), usage["output_tokens"]),
    )
