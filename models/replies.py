"""Reading what a model wrote, however its server dressed it."""

import json
import re
from contextlib import suppress
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from .prices import Bill

# Some chat templates put the opening tag in the prompt, so that the reply has only the closing one, on its own line.
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>|```).)*?\n</think>\n\s*", re.DOTALL)
_JSON_START = re.compile(r"[{\[]")

Ending = Literal["refused", "window", "cut", "whole"]

_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status", "normalized_finish_reason")
# Searched for, because LangChain joins the reasons of a stream that gives one twice.
_ENDINGS: dict[Ending, re.Pattern[str]] = {
    "refused": re.compile(r"(?i)refusal|filter|safety|recitation|prohibited|block|sensitive|guardrail|spii|language"),
    "window": re.compile(r"context_window|model_length"),
    "cut": re.compile(
        r"(?i)length|max_|limit|incomplete|insufficient|abort|cancel|error|fail|timeout|repetition|malformed|pause_turn"
        r"|(?-i:^OTHER)"
    ),
}


class RejectedError(Exception):
    """A reply is not what was asked for. The message goes back to the model."""


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text) if "think>" in text else text


def ending(reply: BaseMessage) -> tuple[Ending, str]:
    """How a reply ended, and the provider's word for that."""
    facts = reply.response_metadata
    if blocked := (facts.get("prompt_feedback") or {}).get("block_reason"):
        return "refused", str(getattr(blocked, "name", blocked))
    blocks = [block for block in reply.content if isinstance(block, dict)] if isinstance(reply.content, list) else []
    words = [reply.additional_kwargs.get("refusal"), *(block.get("refusal") for block in blocks)]
    if said := next(filter(None, words), None):
        return "refused", " ".join(str(said).split())[:200].rstrip(".")
    reasons = [(facts.get("incomplete_details") or {}).get("reason"), *map(facts.get, _REASONS)]
    for kind, pattern in _ENDINGS.items():
        if reason := next((str(reason) for reason in reasons if reason and pattern.search(str(reason))), None):
            return kind, reason
    return "whole", ""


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


def billed(reply: BaseMessage) -> Bill | None:
    """The usage that the provider reported, if it did."""
    usage = getattr(reply, "usage_metadata", None)
    if not usage or not usage["input_tokens"]:
        return None

    def part(details: str, name: str) -> int:
        """A service tier puts its own name in front."""
        return sum(count or 0 for key, count in usage.get(details, {}).items() if key.endswith(name))

    return Bill(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cached_tokens=min(part("input_token_details", "cache_read"), usage["input_tokens"]),
        reasoning_tokens=min(part("output_token_details", "reasoning"), usage["output_tokens"]),
        written_tokens=sum(part("input_token_details", name) for name in ("cache_creation", "_input_tokens")),
        written_for_an_hour=part("input_token_details", "1h_input_tokens"),
    )
