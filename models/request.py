"""A model request, its size, and the last cut that makes it fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from ..conversation.messages import compact, last_request, role, size, with_text
from ..conversation.window import Past, view
from ..errors import BudgetError
from ..material import shares, storable
from ..reduction import clip, count_tokens, reduce
from ..tracing import Span

_LEAST = 24  # tokens: less of a message than this would tell a model nothing
_CUT_NOTE = "(An extract. The full text did not fit.)\n"


@dataclass(frozen=True)
class Request:
    messages: Sequence[BaseMessage]
    task: str = ""  # what is asked: it steers each cut, and where it ends a message it stays verbatim
    whole: bool = False  # the message that ends with the task must not be cut at all
    tools: Sequence[dict[str, Any]] = ()
    response_format: dict[str, Any] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    past: Past = field(default_factory=Past)
    quotes: Sequence[Span] = ()  # the spans of sources that the messages may hold

    def schemas(self) -> str:
        return "\n".join(compact(schema) for schema in (self.tools, self.response_format) if schema)

    def parts(self, model: str) -> dict[str, int]:
        """The size of the request, by part. Their sum is what the budget limits."""
        parts = Counter({"framing": 3, "schemas": count_tokens(self.schemas(), model) + 2 * len(self.tools)})
        for message in self.messages:
            parts[role(message)] += size(message, model)
        return dict(+parts)

    def rewritten(self, change: Callable[[str], str]) -> "Request":
        """The request with every text changed, the arguments of tool calls too."""
        messages = [_with_arguments(with_text(message, change(message.text)), change) for message in self.messages]
        return replace(self, messages=messages, task=change(self.task))


def fit(request: Request, limit: int, model: str, scrub: Callable[[str], str] = storable) -> tuple[Request, bool]:
    """The request within the limit, and whether any text had to be cut for that. It calls no model."""
    task = last_request(request.messages)
    question = request.task or clip(task.text if task else "", 200, model)
    room = limit - sum(replace(request, messages=()).parts(model).values())
    request = replace(request, messages=view(request.messages, request.past, question, max(room, 1), model))
    request = request.rewritten(scrub)
    if _tokens(request, model) <= limit:
        return request, False
    return _cut(request, scrub(question), limit, model), True


def _cut(request: Request, question: str, limit: int, model: str) -> Request:
    """Extract from the longest texts until all fit, so that short ones stay whole."""
    shortened = [_with_arguments(m, lambda text: clip(text, max(limit // 20, _LEAST), model)) for m in request.messages]
    pieces = [_divide(message, request) for message in shortened]
    sizes = [count_tokens(loose, model) for loose, _ in pieces]
    fixed = _tokens(replace(request, messages=shortened), model) - sum(sizes)
    least = _LEAST + count_tokens(_CUT_NOTE, model)
    cap = shares(sizes, limit - fixed - 3 * sum(tokens > least for tokens in sizes))
    if cap < min(least, max(sizes, default=0)) or fixed > limit:
        raise BudgetError(fixed + sum(least + 3 if tokens > least else tokens for tokens in sizes), limit)

    def extract(text: str) -> str:
        return _CUT_NOTE + reduce(text, question, cap - least + _LEAST, model=model).text

    messages = [
        with_text(message, "\n\n".join(filter(None, [extract(loose), task]))) if tokens > cap else message
        for message, (loose, task), tokens in zip(shortened, pieces, sizes, strict=True)
    ]
    cut = replace(request, messages=messages)
    over = _tokens(cut, model) - limit  # tokens can form across a joint
    return cut if over <= 0 else _cut(request, question, limit - over, model)


def _divide(message: BaseMessage, request: Request) -> tuple[str, str]:
    """A message's text as the part that may be cut and the part that may not."""
    text = message.text
    if isinstance(message, SystemMessage):
        return "", text
    if request.task and role(message) == "user" and text.endswith(request.task):
        return ("", text) if request.whole else (text.removesuffix(request.task), request.task)
    return text, ""


def _tokens(request: Request, model: str) -> int:
    return sum(request.parts(model).values())


def _with_arguments(message: BaseMessage, change: Callable[[str], str]) -> BaseMessage:
    if not isinstance(message, AIMessage) or not message.tool_calls:
        return message

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: changed(item) for name, item in value.items()}
        if isinstance(value, list):
            return [changed(item) for item in value]
        return change(value) if isinstance(value, str) else value

    return message.model_copy(update={"tool_calls": [{**c, "args": changed(c["args"])} for c in message.tool_calls]})
