"""Reading a provider's error: whether to wait, to send less, or to stop with a remedy."""

import random
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time
from typing import Literal

from langchain_core import exceptions

from ..core.errors import AccountError, ContextEngineError, ModelError, UnreachableError

Fault = Literal["key", "forbidden", "quota", "overflow", "feature", "missing", "unreachable", "passing", "other"]
Feature = Literal["schema", "stream", "max_tokens"]

LONGEST_WAIT = 120  # seconds

_QUOTA = re.compile(r"insufficient.(?:quota|balance)|arrearage|billing_hard_limit|credit balance")
_THROTTLE = re.compile(r"#token-limit|throttling")  # DashScope calls its limit a minute `insufficient_quota`
_OVERFLOW = re.compile(
    r"context.(?:length|window|size)|exceed_context|max_model_len"
    r"|(?:prompt|input|request|message)s? (?:is |was |are )?too l(?:ong|arge)"
    r"|too many (?:input )?tokens|range of input length|token limit|maximum (?:model length|number of tokens)"
    r"|reduce the length|max_(?:completion_|new_)?tokens\W+(?:is too large|must be|value|should be)"
)
_NO_SUCH_MODEL = re.compile(r"model.not.(?:exist|found)")
_FEATURES: dict[Feature, re.Pattern[str]] = {
    "max_tokens": re.compile(r"use\W+max_completion_tokens"),
    "stream": re.compile(r"verified to stream|stream_options|streaming is not supported"),
    "schema": re.compile(r"response_format|json_schema|structured output|grammar"),
}


def classify(error: Exception, attempt: int = 0) -> Fault:
    status, text = getattr(error, "status_code", None) or 0, in_full(error)
    if status == 401 or isinstance(error, exceptions.ModelAuthenticationError):
        return "key"
    if status == 402 or (_QUOTA.search(text) and not _THROTTLE.search(text)):
        return "quota"
    if status == 403:
        return "forbidden"
    if status == 429:  # its talk of tokens is about a minute's worth, unless this request alone is over that
        return "overflow" if "request too large" in text else "passing"
    if status == 413 or isinstance(error, exceptions.ContextOverflowError) or _OVERFLOW.search(text):
        # llama.cpp also says so, with a 500, while other requests fill its cache.
        return "passing" if status >= 500 and attempt < 2 else "overflow"
    if refused_feature(error):
        return "feature"
    if status == 404 or _NO_SUCH_MODEL.search(text):
        return "missing"
    if isinstance(error, exceptions.ModelConnectionError):
        return "unreachable"
    # A stream that breaks off raises the HTTP library's own error, whichever of its versions the client uses.
    broke_off = any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
    retryable = getattr(error, "is_retryable", False) or isinstance(error, TimeoutError | ConnectionError)
    return "passing" if retryable or broke_off or status in (408, 409) or status >= 500 else "other"


def refused_feature(error: Exception) -> Feature | None:
    """What the server does not take, and a request can do without."""
    return next((name for name, pattern in _FEATURES.items() if pattern.search(in_full(error))), None)


def delay(error: Exception, attempt: int) -> float:
    """As long as the server asks for, or else a wait that grows with each attempt: faster under a rate limit."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    with suppress(ValueError):
        return max(float(headers.get("retry-after-ms", "")) / 1000, 0)
    with suppress(ValueError):
        return max(float(headers.get("retry-after", "")), 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time(), 0)
    growth = 3.5 if getattr(error, "status_code", None) == 429 else 2
    return float(min(0.25 * growth**attempt, 45) * random.uniform(0.5, 1))


def in_full(error: Exception) -> str:
    """The message with the error's code, type and other fields, where many servers put the cause."""
    return f"{error} {getattr(error, 'body', '')}".lower()


def detail(error: Exception) -> str:
    """The provider's own words, on one line."""
    body = getattr(error, "body", None)
    words = body.get("message") if isinstance(body, dict) else None
    return " ".join(str(words or error).split())[:300].rstrip(".") or type(error).__name__


def giving_up(fault: Fault, model: str, said: str) -> ContextEngineError:
    match fault:
        case "key":
            return AccountError(f"The provider refused the key for {model} ({said}). Check OPENAI_API_KEY.")
        case "forbidden":
            return AccountError(f"The key may not use {model} ({said}). Check the account's models and region.")
        case "quota":
            return AccountError(f"The account has no quota left for {model} ({said}). Add credit, then resume.")
        case "missing":
            return UnreachableError(f"The server has no model {model} ({said}). Check --model and --base-url.")
        case "unreachable":
            return UnreachableError(f"Cannot reach the server of {model} ({said}). Check --base-url and the network.")
        case "passing":
            return ModelError(f"{model} kept failing ({said}). Resume the thread when the provider has recovered.")
    return ModelError(f"{model} refused the request ({said}). Check the model's settings.")
