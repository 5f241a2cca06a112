"""What servers of the Chat Completions API need, and LangChain's OpenAI client leaves out."""

from collections.abc import Iterator
from contextlib import closing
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
        reply = closing(self._chunks(raw.parse())) if payload.get("stream") else self._whole(raw.http_response.json())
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
        self._keep(first.get("message") or {})
        return reply

    def _chunks(self, stream: Any) -> Any:
        """Usage comes once, at the end: some servers give a running total with every chunk, which would be summed."""
        usage: dict[str, Any] | None = None
        with stream:
            events: Iterator[dict[str, Any]] = (event.to_dict(warnings=False) for event in stream)
            for event in events:
                usage = event | {"choices": []} if event.get("usage") else usage
                for choice in event.get("choices") or ():
                    if choice.get("error"):
                        raise ReportedError(choice)
                    choice["delta"] = {"role": "assistant"} | {
                        k: v for k, v in (choice.get("delta") or {}).items() if v
                    }
                    self._keep(choice["delta"])
                    yield event | {"usage": None}
        yield from filter(None, [usage])

    def _keep(self, part: dict[str, Any]) -> None:
        message, calls = self.thoughts["message"], self.thoughts["calls"]
        for name in ("reasoning_content", "reasoning_details"):
            if value := part.get(name):
                message[name] = message[name] + value if name in message else value
        for call in part.get("tool_calls") or ():
            if call.setdefault("function", {}).get("name") or not calls:
                calls.append({})
            if call.get("index") is None:  # Gemini gives none, and LangChain would drop the call
                call["index"] = len(calls) - 1
            calls[-1] |= {"extra_content": call["extra_content"]} if call.get("extra_content") else {}


class ReportedError(Exception):
    """A failure that a server reports with the status 200."""

    def __init__(self, body: Any) -> None:
        super().__init__(str(body)[:300])
        self.body = body
        self.is_retryable = "error" not in str(body)  # it gives no reply and no reason
