"""Reading a provider's error: whether to wait, to send less, or to stop with a remedy."""

import random
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time
from typing import Literal

from langchain_core import exceptions

from ..errors import AccountError, ContextEngineError, ModelError, UnreachableError

Fault = Literal["key", "quota", "overflow", "schema", "missing", "unreachable", "passing", "other"]

LONGEST_WAIT = 120  # seconds

_QUOTA = re.compile(r"insufficient.(?:quota|balance)|arrearage|billing_hard_limit|credit balance", re.IGNORECASE)
_OVERFLOW = re.compile(
    r"context.(?:length|window|size)|exceed_context"
    r"|(?:prompt|input|request|message)s? (?:is |was |are )?too l(?:ong|arge)"
    r"|too many (?:input )?tokens|range of input length|token limit|maximum (?:model length|number of tokens)"
    r"|reduce the length|max_(?:completion_|new_)?tokens\W+(?:is too large|must be|value|should be)",
    re.IGNORECASE,
)
_SCHEMA = re.compile(r"response_format|json_schema|structured output|grammar", re.IGNORECASE)


def classify(error: Exception) -> Fault:
    status, text = getattr(error, "status_code", None), in_full(error)
    if status in (401, 403) or isinstance(error, exceptions.ModelAuthenticationError):
        return "key"
    if status == 402 or _QUOTA.search(text):
        return "quota"
    if status == 413 or isinstance(error, exceptions.ContextOverflowError) or _OVERFLOW.search(text):
        return "overflow"
    if status != 429 and _SCHEMA.search(text):
        return "schema"
    if status == 404:
        return "missing"
    if isinstance(error, exceptions.ModelConnectionError):
        return "unreachable"
    # A stream that breaks off raises the HTTP library's own error, whichever of its versions the client uses.
    broke_off = any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
    retryable = getattr(error, "is_retryable", False) or isinstance(error, TimeoutError | ConnectionError)
    return "passing" if retryable or broke_off or status in (408, 409, 429) or (status or 0) >= 500 else "other"


def delay(error: Exception, attempt: int) -> float:
    """As long as the server asks for, or else a wait that doubles with each attempt."""
    asked = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    with suppress(ValueError):
        return max(float(asked), 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(asked).timestamp() - time(), 0)
    return float(min(0.25 * 2**attempt, 30) * random.uniform(0.5, 1))


def in_full(error: Exception) -> str:
    """The message with the error's code, type and other fields, where many servers put the cause."""
    return f"{error} {getattr(error, 'body', '')}"


def detail(error: Exception) -> str:
    """The provider's own words, on one line."""
    body = getattr(error, "body", None)
    words = body.get("message") if isinstance(body, dict) else None
    return " ".join(str(words or error).split())[:300].rstrip(".") or type(error).__name__


def giving_up(fault: Fault, model: str, said: str) -> ContextEngineError:
    match fault:
        case "key":
            return AccountError(f"The provider refused the key for {model} ({said}). Check OPENAI_API_KEY.")
        case "quota":
            return AccountError(f"The account has no quota left for {model} ({said}). Add credit, then resume.")
        case "missing":
            return UnreachableError(f"The server has no model {model} ({said}). Check --model and --base-url.")
        case "unreachable":
            return UnreachableError(f"Cannot reach the server of {model} ({said}). Check --base-url and the network.")
        case "passing":
            return ModelError(f"{model} kept failing ({said}). Resume the thread when the provider has recovered.")
    return ModelError(f"{model} refused the request ({said}). Check the model's settings.")
