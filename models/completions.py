"""What servers of the Chat Completions API need, and LangChain's OpenAI client leaves out."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from types import SimpleNamespace
from typing import Any

from .messages import THOUGHTS
from .request import Request

REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict", "max_new_tokens")


class Completions:
    """Takes the place of a chat model's `client` for one request. A request to the Responses API does not pass here."""

    def __init__(self, client: Any, request: Request, limit: dict[str, int], wants_thoughts: bool) -> None:
        self._client, self._request, self._limit, self._wants_thoughts = client, request, limit, wants_thoughts
        self.was_used = False
        # A thinking model's own fields, of the message and of each tool call. It refuses a request that lacks them.
        self.thoughts: dict[str, Any] = {"message": {}, "calls": []}

    @property
    def with_raw_response(self) -> SimpleNamespace:
        return SimpleNamespace(create=self._exchange)

    def create(self, **payload: Any) -> Any:
        return self._exchange(**payload).parse()

    def _exchange(self, **payload: Any) -> Any:
        self.was_used = True
        body = dict(payload.pop("extra_body", None) or {})
        if self._request.response_format:
            # As a plain argument it would make LangChain parse the reply, and raise before we see the usage.
            body["response_format"] = self._request.response_format
            del body["text"]  # the same, as the Responses API takes it
        # In the extra body, the SDK does not walk through them, which would take a third of the call's time.
        body |= {"messages": self._with_thoughts(payload.pop("messages"))} | self._limit
        body |= {"tools": payload.pop("tools")} if "tools" in payload else {}
        payload = {name: value for name, value in payload.items() if name not in REPLY_LIMITS}
        raw = self._client.with_raw_response.create(messages=[], **payload, extra_body=body)
        reply = closing(self._chunks(raw)) if payload.get("stream") else self._whole(raw.http_response.json())
        return SimpleNamespace(headers=raw.headers, http_response=raw.http_response, parse=lambda: reply)

    def _with_thoughts(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for sent, message in zip(messages, self._request.messages, strict=False):
            if sent["role"] == "assistant":
                thoughts = message.additional_kwargs.get(THOUGHTS, {})
                sent |= ({"reasoning_content": ""} if self._wants_thoughts else {}) | thoughts.get("message", {})
                for call, own in zip(sent.get("tool_calls", ()), thoughts.get("calls", ()), strict=False):
                    call |= own
        return messages

    def _whole(self, reply: Any) -> Any:
        first = next(iter(reply.get("choices") or ()), None) if isinstance(reply, dict) else None
        if not first or first.get("error") or reply.get("error"):
            raise ReportedError(first if first and first.get("error") else reply)
        self._keep(message := first.get("message") or {})
        message["tool_calls"] = self._finished(message.get("tool_calls") or [])
        return reply | {"usage": _usage(reply)}

    def _chunks(self, raw: Any) -> Generator[dict[str, Any], None, None]:
        """Usage and tool calls come once, at the end, since LangChain would sum a running total or a repeated name."""
        last: dict[str, Any] = {}
        calls: list[dict[str, Any]] = []
        for event in _events(raw):
            if not isinstance(event, dict) or event.get("error") or event.get("object") == "error":
                raise ReportedError(event)
            last = event | {"usage": _usage(event) or last.get("usage")}
            for choice in event.get("choices") or ():
                if choice.get("error"):
                    raise ReportedError(choice)
                if choice.get("finish_reason") == "null":  # as a word, which would pass for an ending
                    choice["finish_reason"] = None
                part = choice.get("delta") or choice.get("message") or {}
                choice["delta"] = {"role": "assistant"} | {name: value for name, value in part.items() if value}
                for piece in choice["delta"].pop("tool_calls", ()):
                    _add(piece, calls)
                self._keep(choice["delta"])
                yield event | {"usage": None}
        yield last | {"choices": [{"delta": {"role": "assistant", "tool_calls": self._finished(calls)}}]}

    def _keep(self, part: dict[str, Any]) -> None:
        message = self.thoughts["message"]
        for name in ("reasoning_content", "reasoning_details"):
            if value := part.get(name):
                message[name] = message[name] + value if name in message else value

    def _finished(self, calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Arguments that break off are marked, or LangChain would close their brackets and the tool would run."""
        self.thoughts["calls"] = [{"extra_content": own} if (own := c.get("extra_content")) else {} for c in calls]
        for index, call in enumerate(calls):
            text = _arguments(call).strip().removeprefix("null") or "{}"
            call["index"], call["function"]["arguments"] = index, text if _is_json(text) else f"broken: {text}"
        return calls


def _events(raw: Any) -> Iterator[Any]:
    """A server that is asked to stream may send one body instead, with the reply or an error."""
    if "json" in raw.headers.get("content-type", "") and _is_json(body := raw.http_response.read()):
        yield json.loads(body)
        return
    with raw.parse() as stream:
        yield from (event and event.to_dict(warnings=False) for event in stream)


def _add(piece: dict[str, Any], calls: list[dict[str, Any]]) -> None:
    """Servers leave out a call's index or id, give all calls the same, or repeat the name with every piece."""
    name, text = (piece.get("function") or {}).get("name"), _arguments(piece)
    call: dict[str, Any] = next((c for c in reversed(calls) if piece.get("index") in (None, c.get("index"))), {})
    is_another = call.get("id") != (piece.get("id") or call.get("id")) or (text and _is_json(_arguments(call)))
    if not call or (name and call["function"]["name"] and (is_another or name != call["function"]["name"])):
        calls.append(call := piece | {"function": {"name": name}})
    call |= {key: value for key, value in piece.items() if value and key in ("id", "extra_content")}
    call["function"] = {"name": call["function"]["name"] or name, "arguments": _arguments(call) + text}


def _arguments(call: dict[str, Any]) -> str:
    given = (call.get("function") or {}).get("arguments") or ""
    return given if isinstance(given, str) else json.dumps(given)


def _is_json(text: str | bytes) -> bool:
    with suppress(ValueError):
        return json.loads(text, strict=False) is not None
    return False


def _usage(reply: dict[str, Any]) -> dict[str, Any] | None:
    """In OpenAI's terms, from wherever the server puts it."""
    places = (reply, reply.get("x_groq") or {}, *(reply.get("choices") or ()))
    usage: dict[str, Any] = next((place["usage"] for place in places if place.get("usage")), {})
    if not (prompt := usage.get("prompt_tokens")):
        return None
    # Gemini and xAI count thoughts only in the total, where proxies of Anthropic count the cache.
    apart = sum(usage.get(f"cache_{use}_input_tokens") or 0 for use in ("read", "creation"))
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt - apart)
    cached = {"cached_tokens": usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")}
    return {
        **usage,
        "completion_tokens": written,
        "prompt_tokens_details": usage.get("prompt_tokens_details") or cached,
    }


class ReportedError(Exception):
    """A failure that a server reports with the status 200."""

    def __init__(self, body: Any) -> None:
        super().__init__(str(body)[:300])
        self.body = body
