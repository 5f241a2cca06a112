"""A chat model, with what its server has shown about itself."""

import math
import re
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeGuard

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from ..core.errors import BudgetError, WindowError
from ..reduction import count_tokens
from .faults import Feature
from .messages import compact
from .request import Request

if TYPE_CHECKING:
    from langchain_openai.chat_models.base import BaseChatOpenAI

_TELLING = 300  # tokens: in a shorter request, the chat template's own tokens would distort the ratio
_SMALLEST_WINDOW = 500
_SHORTEST_REPLY = 256
_REMEMBERED = 600  # seconds: a server may be restarted with a larger window, or may only have been busy
_WINDOW = re.compile(
    r"(?:context (?:length|size|window)|maximum|limit|n_ctx|max_model_len|input length should be \[1,)\D{0,20}(\d{3,8})"
    r"|(\d+) maximum"
)
_REPLY_CAP = re.compile(r"max_(?:completion_)?tokens(?: should be| is) \[1, ?(\d+)|at most (\d+) completion tokens")
_ABOUT_REPLY = re.compile(r"max_(?:completion_|new_)?tokens|completion|output tokens")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_OPENAI_NAME = re.compile(r"gpt-(?!oss)|o\d")


@dataclass
class Limits:
    """What a server has complained of."""

    window: float = math.inf  # for the prompt and the reply together, in its tokens
    prompt: float = math.inf  # in ours
    reply: float = math.inf
    until: float = field(default_factory=lambda: time.monotonic() + _REMEMBERED)


@dataclass
class Traits:
    """Learned from replies."""

    ratio: float = 1  # the most of the server's tokens for each of ours
    lowest_ratio: float = 1
    refuses: set[Feature] = field(default_factory=set)
    _limits: Limits = field(default_factory=Limits)

    @property
    def limits(self) -> Limits:
        if time.monotonic() > self._limits.until:
            self._limits = Limits()
        return self._limits

    @property
    def longest_prompt(self) -> float:
        return min(self.limits.prompt, 0.7 * self.limits.window / self.ratio)


@dataclass(frozen=True)
class Model:
    chat: BaseChatModel
    name: str
    traits: Traits = field(default_factory=Traits)

    @property
    def speaks_chat_completions(self) -> bool:
        return _is_openai(self.chat) and not self.chat._use_responses_api(self.chat.model_kwargs)

    def limit(self, budget: int) -> int:
        """The most tokens, by our count, that stay within the budget and the window by the server's."""
        return int(min(budget / self.traits.ratio, self.traits.longest_prompt))

    def too_small(self, needed: int, budget: int, option: str = "--budget") -> BudgetError | WindowError:
        """The error for a request that needs more than the limit, which says whose limit that is."""
        if needed > self.traits.longest_prompt:
            return WindowError(f"A request of {needed} tokens is past the window of {self.name}. Use a larger model.")
        return BudgetError(math.ceil(needed * self.traits.ratio), budget, option)

    def reply_room(self, counted: int, wanted: int) -> int:
        limits = self.traits.limits
        return int(min(wanted, limits.reply, max(limits.window - 1.05 * counted * self.traits.ratio, _SHORTEST_REPLY)))

    def bound(self, request: Request, reply_tokens: int, streams: bool) -> Runnable[Any, Any]:
        chat, settings = self.chat, dict(request.settings)
        if _is_openai(chat):
            body = {**(chat.extra_body or {}), **settings.get("extra_body", {})}
            is_compatible = chat.openai_api_base and self.speaks_chat_completions and not _OPENAI_NAME.match(self.name)
            # The client renames it `max_completion_tokens`, which such servers may ignore. Some refuse both at once.
            by_old_name = is_compatible and not chat.max_tokens and "max_tokens" not in self.traits.refuses
            (body if by_old_name else settings)["max_tokens"] = reply_tokens
            if request.response_format:
                # As a plain argument it would make the client parse the reply, and raise before we see the usage.
                body["response_format"] = request.response_format
            settings |= {"stream": streams} | ({"extra_body": body} if body else {})
            settings |= {"stream_options": {"include_usage": True}} if streams and self.speaks_chat_completions else {}
        elif "max_tokens" in getattr(type(chat), "model_fields", ()):
            chat = chat.model_copy(update={"max_tokens": reply_tokens})
        if request.tools:
            return chat.bind_tools(list(request.tools), **settings)
        return chat.bind(**{name: value for name, value in settings.items() if name != "tool_choice"})

    def saw_all(self, request: Request, counted: int, billed: int) -> bool:
        """Learn from the usage that a reply reports. False when the server must have cut the prompt."""
        traits = self.traits
        if _SMALLEST_WINDOW <= billed < 0.98 * counted:
            # Tokenizers agree roughly on English, while one made for Chinese may need half of our count for it.
            text = "".join(message.text for message in request.messages) + compact(request.tools)
            foreign = count_tokens("".join(_NOT_ASCII.findall(text)), self.name)
            is_a_window = billed >= 1024 and billed.bit_count() == 1 and billed < 0.98 * traits.lowest_ratio * counted
            if is_a_window or billed < 0.45 * foreign + 0.68 * (counted - foreign):
                traits.limits.prompt = min(traits.limits.prompt, 0.85 * billed / traits.ratio)
                return False
        if counted >= _TELLING and counted / 4 < billed < 4 * counted:
            traits.lowest_ratio = min(traits.lowest_ratio, billed / counted)
            traits.ratio = max(traits.ratio, billed / counted) if billed > 1.02 * counted else traits.ratio
        return True

    def overflowed(self, message: str, counted: int, reply_tokens: int) -> None:
        """Learn from a server's complaint that a request is too long, so that the next try is smaller."""
        limits, asked = self.traits.limits, counted * self.traits.ratio + reply_tokens
        limits.until = time.monotonic() + _REMEMBERED
        cap, window = (int(m[1] or m[2]) if (m := p.search(message)) else math.inf for p in (_REPLY_CAP, _WINDOW))
        if cap < reply_tokens:
            limits.reply = cap
        elif window < asked:
            limits.window = min(limits.window, window)
        elif _ABOUT_REPLY.search(message) and reply_tokens > max(counted, _SHORTEST_REPLY):
            limits.reply = max(min(limits.reply, reply_tokens // 2), _SHORTEST_REPLY)
        else:  # it names no size, or counts more than we knew
            limits.prompt = min(limits.prompt, 0.7 * counted)


def _is_openai(chat: BaseChatModel) -> TypeGuard["BaseChatOpenAI"]:
    from langchain_openai.chat_models.base import BaseChatOpenAI  # a second, which a run with no model need not pay

    return isinstance(chat, BaseChatOpenAI)
