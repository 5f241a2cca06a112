"""A model request, its size, and the last cut that makes it fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from ..core.errors import BudgetError
from ..core.material import shares, storable
from ..core.trace import Span
from ..reduction import clip, count_tokens
from .messages import compact, last_request, rewritten, role, size, with_system, with_text

_LEAST = 24  # tokens: less of a message than this would tell a model nothing
_ENDS = 300  # characters
_CUT_NOTE = "(An extract. The full text did not fit.)\n"


class History(Protocol):
    """Chooses the messages of a long conversation that a request holds."""

    def view(
        self,
        messages: Sequence[BaseMessage],
        question: str,
        limit: int,
        room: int,
        model: str,
        scrub: Callable[[str], str],
    ) -> list[BaseMessage]: ...

    def present(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]: ...


@dataclass(frozen=True)
class Request:
    messages: Sequence[BaseMessage]
    task: str = ""  # what is asked: it steers each cut, and where it ends a message it stays verbatim
    whole: bool = False  # the message that ends with the task must not be cut at all
    tools: Sequence[dict[str, Any]] = ()
    response_format: dict[str, Any] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    past: History | None = None
    quotes: Sequence[Span] = ()  # the spans of sources that the messages may hold
    answer_tool: bool = False  # the last of the tools stands for a response schema

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        if self.answer_tool:
            return dict(self.tools[-1]["function"]["parameters"])
        return dict(self.response_format["json_schema"]["schema"]) if self.response_format else None

    def schemas(self) -> str:
        return "\n".join(compact(schema) for schema in (self.tools, self.response_format) if schema)

    def parts(self, model: str) -> dict[str, int]:
        """The size of the request, by part. Their sum is what the budget limits."""
        parts = Counter({"framing": 3, "schemas": count_tokens(self.schemas(), model) + 2 * len(self.tools)})
        for message in self.messages:
            parts[role(message)] += size(message, model)
        return dict(+parts)

    def told_of(self, schema: dict[str, Any]) -> "Request":
        """The request with a response schema put in words."""
        told = f"Reply with JSON alone, to this schema: {compact(schema)}"
        request = replace(self, messages=with_system(self.messages, told), response_format=None, answer_tool=False)
        return replace(request.unforced(), tools=self.tools[:-1]) if self.answer_tool else request

    def unforced(self) -> "Request":
        return replace(self, settings={name: value for name, value in self.settings.items() if name != "tool_choice"})

    def rewritten(self, change: Callable[[str], str]) -> "Request":
        return replace(self, messages=[rewritten(m, change) for m in self.messages], task=change(self.task))


def fit(request: Request, limit: int, model: str, scrub: Callable[[str], str] = storable) -> tuple[Request, bool]:
    """The request within the limit, and whether any text had to be cut for that. It calls no model."""
    question = request.task or _ends(last_request(request.messages))
    room = max(limit - _tokens(replace(request, messages=()), model), 1)
    past, messages = request.past, request.messages
    messages = past.view(messages, question, limit, room, model, scrub) if past else messages
    full = replace(request, messages=messages).rewritten(scrub)
    if _tokens(full, model) <= limit:
        return full, False
    # Other texts give way before the user's request does, and the past before the run fails.
    for attempt, least in ((replace(full, whole=True), limit // 10), (full, _LEAST)):
        with suppress(BudgetError):
            return _cut(attempt, question, limit, max(least, _LEAST), model), True
    bare = replace(request, messages=past.present(request.messages) if past else messages).rewritten(scrub)
    return _cut(bare, question, limit, _LEAST, model), True


def _cut(request: Request, question: str, limit: int, least: int, model: str) -> Request:
    """Extract from the longest texts until all fit, so that short ones stay whole. Each keeps `least` tokens."""
    from ..reduction import reduce  # it loads NumPy, which a request that fits does not need

    shortened = [_with_short_arguments(message, max(limit // 20, _LEAST), model) for message in request.messages]
    task = last_request(shortened)
    pieces = [_divide(message, request, message is task) for message in shortened]
    sizes = [count_tokens(loose, model) for loose, _ in pieces]
    fixed = _tokens(replace(request, messages=shortened), model) - sum(sizes)
    note = count_tokens(_CUT_NOTE, model) + 3  # tokens can form across a joint
    if (needed := fixed + sum(min(tokens, least + note) for tokens in sizes)) > limit:
        raise BudgetError(needed, limit)
    cap = shares(sizes, limit - fixed)

    def extract(text: str) -> str:
        return _CUT_NOTE + reduce(text, question, cap - note, model=model).text

    messages = [
        with_text(message, "\n\n".join(filter(None, [extract(loose), kept]))) if tokens > cap else message
        for message, (loose, kept), tokens in zip(shortened, pieces, sizes, strict=True)
    ]
    cut = replace(request, messages=messages)
    over = _tokens(cut, model) - limit
    return cut if over <= 0 else _cut(request, question, limit - over, least, model)


def _divide(message: BaseMessage, request: Request, is_request: bool) -> tuple[str, str]:
    """A message's text as the part that may be cut and the part that may not."""
    text = message.text
    has_task = bool(request.task) and role(message) == "user" and text.endswith(request.task)
    if isinstance(message, SystemMessage) or (request.whole and (has_task or is_request)):
        return "", text
    return (text.removesuffix(request.task), request.task) if has_task else (text, "")


def _ends(message: BaseMessage | None) -> str:
    """Where a message says what it wants: what lies between may be pasted."""
    text = message.text if message else ""
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"


def _tokens(request: Request, model: str) -> int:
    return sum(request.parts(model).values())


def _with_short_arguments(message: BaseMessage, tokens: int, model: str) -> BaseMessage:
    if not isinstance(message, AIMessage) or not message.tool_calls:
        return message

    def short(value: Any) -> Any:
        text = value if isinstance(value, str) else compact(value)
        return value if (opening := clip(text, tokens, model)) == text else opening

    calls = [{**call, "args": {name: short(v) for name, v in call["args"].items()}} for call in message.tool_calls]
    return message.model_copy(update={"tool_calls": calls})
