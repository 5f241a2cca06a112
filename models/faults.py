"""Reading a provider's error: whether to wait, to send less, or to stop with a remedy."""

import random
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time
from typing import Any, Literal

from langchain_core import exceptions

from ..core.errors import AccountError, ContextEngineError, ModelError, UnreachableError
from .endpoint import key_variable
from .names import divided, instead_of

Fault = Literal["key", "forbidden", "quota", "overflow", "missing", "unreachable", "passing", "other"]
Feature = Literal[
    "completions",
    "responses",
    "max_tokens",
    "max_completion_tokens",
    "stream",
    "effort",
    "forced_choice",
    "any_order",
    "no_thoughts",
    "thoughts",
    "schema",
]

LONGEST_WAIT = 120  # seconds

_BAD_KEY = re.compile(r"api.key.(?:not valid|invalid|expired)|could not resolve authentication")
_QUOTA = re.compile(
    r"(?s)\A(?!.*(?:#token-limit|throttling)).*insufficient.quota"  # not DashScope's limit for a minute
    r"|insufficient.(?:balance|credits)|arrearage|billing_hard_limit|credit.balance|余额不足|exceeded_current_quota"
    r"|budget_exceeded|(?:spend|usage)_limit_exceeded|api usage limits|free allocated|perdayper|many tokens per day"
)
# Whatever the status, since a proxy may change it. The last is a tool call that Groq could not parse.
_PASSING = re.compile(r"throttling|ratelimiterror|limit reached on|wait before|deadline exceeded|tool_use_failed")
_LASTING = re.compile(r"invalid|inappropriate|content.(?:filter|policy|management)|敏感")
_OVERFLOW = re.compile(
    r"context.(?:length|window|size|limit)|exceed_context|max_model_len|less than \d+ tokens"
    r"|(?:prompt|input|request|message|text|conversation|string)s? (?:is |was |are )?too l(?:ong|arge)"
    r"|too many (?:\w+ )?tokens|range of input length|token limit|maximum (?:\w+ length|number of tokens)"
    r"|reduce the length|max_(?:completion_|new_|output_)?tokens\W*(?:is too large|must be|value|should be|\d+ >|参数)"
    r"|(?:tokens?|(?:prompt|input).length)\b[^.]{0,80}(?:exceed|longer than|greater than|more than)"
    r"|(?:exceed|longer than)[^.]{0,80}(?:tokens|max\w* length)|(?:长度|tokens?|上下文).{0,20}超[过出]|超长"
)
_NO_SUCH_MODEL = re.compile(r"model.not.(?:exist|found)|model.{0,80}(?:deprecated|decommissioned|retired|shut down)")
_BUSY = re.compile(r"rate.limit|overloaded|server_error|temporarily|no generation|no data received")
_WAIT = re.compile(r"(?:retrydelay\W+|try (?:again )?(?:in|after) )(?:(\d+)h)?(?:(\d+)m)?(\d+(?:\.\d+)?) ?s")
_NOT_TAKEN = r"(?:not support|unsupported|not allowed|not permitted|unrecognized|unknown|may not|not compatible)"
_FEATURES: dict[Feature, re.Pattern[str]] = {
    "completions": re.compile(r"v1/responses|responses api|tools with reasoning_effort"),
    "max_tokens": re.compile(r"use\W+max_completion_tokens"),
    "max_completion_tokens": re.compile(rf"(?s)\A(?=.*max_completion_tokens).*{_NOT_TAKEN}"),
    "stream": re.compile(r"verified to stream|stream_options|streaming is not supported"),
    "effort": re.compile(r"reasoning.effort|thinking.level|output_config.effort"),
    "forced_choice": re.compile(rf"(?s)\A(?=.*tool.choice).*(?:{_NOT_TAKEN}|incompatible|thinking|requires)"),
    "any_order": re.compile(r"alternat|successive|unexpected role|first message must"),
    "no_thoughts": re.compile(r"missing\W+reasoning_content|reasoning_content.{0,60}(?:passed back|missing|required)"),
    "thoughts": re.compile(
        r"signature.{0,20}thinking|thinking.{0,60}(?:signature|modified)|reasoning_content|encrypted"
    ),
    "schema": re.compile(r"response.(?:format|mime)|schema|structured output|grammar|text.format|support tools"),
}


def classify(error: Exception, attempt: int = 0) -> Fault:
    status, text = status_of(error), in_full(error)
    if status == 401 or isinstance(error, exceptions.ModelAuthenticationError) or _BAD_KEY.search(text):
        return "key"
    if status == 402 or _QUOTA.search(text):
        return "quota"
    if status == 403:
        return "forbidden"
    if status in (429, 498) or _PASSING.search(text) or (not status and _BUSY.search(text)):
        # Its talk of tokens is about a minute's worth, unless this request alone is over that.
        return "overflow" if "request too large" in text else "passing"
    if status == 413 or isinstance(error, exceptions.ContextOverflowError) or _OVERFLOW.search(text):
        # llama.cpp also says so, with a 500, while other requests fill its cache.
        return "passing" if status >= 500 and attempt < 2 else "overflow"
    if status in (404, 410) or _NO_SUCH_MODEL.search(text):
        return "missing"
    # Clients let the HTTP library's own errors through, whichever of its versions they use.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if isinstance(error, exceptions.ModelConnectionError) or "ConnectError" in kinds:
        return "unreachable"
    broke_off = kinds & {
        "TransportError",
        "JSONDecodeError",
        "UnknownApiResponseError",
        "TimeoutError",
        "ConnectionError",
    }
    if not status and kinds & {"APIError", "ResponseError", "ReportedError"}:  # reported after the status 200
        return "other" if _LASTING.search(text) else "passing"
    is_passing = getattr(error, "is_retryable", False) or broke_off or status in (408, 409) or status >= 500
    return "passing" if is_passing else "other"


def refused_features(error: Exception) -> list[Feature]:
    """What the server may be saying that it does not take, and a request can do without."""
    text = in_full(error)
    return [name for name, pattern in _FEATURES.items() if pattern.search(text)]


def status_of(error: Exception) -> int:
    """The HTTP status, or the one that a server names in a reply or a stream that began with 200."""
    codes = [getattr(each, name, None) for each in (error, error.__cause__) for name in ("status_code", "code")]
    codes += [_report(error).get("code")]
    return next((int(code) for code in map(str, codes) if re.fullmatch(r"[45]\d\d", code)), 0)


def delay(error: Exception, attempt: int) -> float:
    """As long as the server asks for, or else a wait that grows with each attempt: faster under a rate limit."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    with suppress(ValueError):
        return max(float(headers.get("retry-after-ms", "")) / 1000, 0)
    with suppress(ValueError):
        return max(float(headers.get("retry-after", "")), 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time(), 0)
    growth = 3.5 if status_of(error) == 429 else 2
    named = _WAIT.search(in_full(error))
    asked = 3600 * int(named[1] or 0) + 60 * int(named[2] or 0) + float(named[3]) if named else 0
    return float(max(asked, min(0.25 * growth**attempt, 45) * random.uniform(0.5, 1)))


def in_full(error: Exception) -> str:
    """The message with the error's code, type and other fields, where many servers put the cause."""
    return f"{error} {getattr(error, 'body', '')}"[:4000].lower()


def detail(error: Exception) -> str:
    """The provider's own words, on one line."""
    report = _report(error)
    upstream = isinstance(more := report.get("metadata"), dict) and more.get("raw")  # behind OpenRouter
    words = upstream or report.get("message") or report.get("detail")
    return " ".join(str(words or error).split())[:300].rstrip(".") or type(error).__name__


def giving_up(fault: Fault, model: str, said: str, summarizes: bool) -> ContextEngineError:
    match fault:
        case "key":
            variable = key_variable(divided(model)[0])
            return AccountError(f"The provider refused the key for {model} ({said}). Check {variable}.")
        case "forbidden":
            return AccountError(f"The key may not use {model} ({said}). Check the account's models and region.")
        case "quota":
            return AccountError(f"The account has no quota left for {model} ({said}). Add credit, then resume.")
        case "missing":
            return UnreachableError(f"The server has no model {model} ({said}). {instead_of(model, summarizes)}")
        case "unreachable":
            return UnreachableError(f"Cannot reach the server of {model} ({said}). Check --base-url and the network.")
        case "passing":
            return ModelError(f"{model} kept failing ({said}). Resume the thread when the provider has recovered.")
    return ModelError(f"{model} refused the request ({said}). Check the model's settings.")


def _report(error: Exception) -> dict[str, Any]:
    """The server's own account of the error. Gemini puts it in a list."""
    body = getattr(error, "body", None) or getattr(error.__cause__ or error, "details", None)
    body = body[0] if isinstance(body, list) and body else body
    body = body.get("error", body) if isinstance(body, dict) else body
    return body if isinstance(body, dict) else {}
