"""A chat model, with what its server has shown about itself."""

import math
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeGuard

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from ..conversation.messages import compact
from ..errors import BudgetError, WindowError
from ..reduction import count_tokens
from .request import Request

if TYPE_CHECKING:
    from langchain_openai.chat_models.base import BaseChatOpenAI

_TELLING = 300  # tokens: in a shorter request, the chat template's own tokens would distort the ratio
_SMALLEST_WINDOW = 500
_WINDOW = re.compile(
    r"(?:context (?:length|size|window)|maximum|limit|n_ctx|max_model_len|should be \[1,)\D{0,20}(\d{3,8})"
    r"|(\d+) maximum"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_OPENAI_NAME = re.compile(r"gpt-(?!oss)|o\d")


@dataclass
class Traits:
    """Learned from replies, and kept for the life of the engine."""

    ratio: float = 1  # the server's tokens for each of ours
    longest_prompt: float = math.inf  # in our tokens
    longest_reply: float = math.inf
    takes_schema: bool = True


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

    def bound(self, request: Request, reply_tokens: int, streams: bool) -> Runnable[Any, Any]:
        settings = dict(request.settings)
        if _is_openai(self.chat):
            settings |= {"max_tokens": reply_tokens, "stream": streams}
            body = {**(self.chat.extra_body or {}), **settings.get("extra_body", {})}
            if self.chat.openai_api_base and self.speaks_chat_completions and not _OPENAI_NAME.match(self.name):
                body.setdefault("max_tokens", reply_tokens)  # such servers may ignore `max_completion_tokens`
            if request.response_format:
                # As a plain argument it would make the client parse the reply, and raise before we see the usage.
                body["response_format"] = request.response_format
            settings |= {"extra_body": body} if body else {}
            settings |= {"stream_options": {"include_usage": True}} if streams and self.speaks_chat_completions else {}
        if request.tools:
            return self.chat.bind_tools(list(request.tools), **settings)
        return self.chat.bind(**{name: value for name, value in settings.items() if name != "tool_choice"})

    def saw_all(self, request: Request, counted: int, billed: int) -> bool:
        """Learn from the usage that a reply reports. False when the server must have cut the prompt."""
        if counted >= _TELLING and 1.02 * counted < billed < 4 * counted:
            self.traits.ratio = max(self.traits.ratio, billed / counted)
        if not _SMALLEST_WINDOW <= billed < 0.98 * counted:
            return True
        # Tokenizers agree roughly on English, while one made for Chinese may need half of our count for it.
        text = "".join(message.text for message in request.messages) + compact(request.tools)
        foreign = count_tokens("".join(_NOT_ASCII.findall(text)), self.name)
        fewest = 0.45 * foreign + 0.68 * (counted - foreign)
        if billed >= fewest and not (billed >= 1024 and billed.bit_count() == 1):  # windows are powers of two
            return True
        self.traits.longest_prompt = min(self.traits.longest_prompt, 0.85 * billed / self.traits.ratio)
        return False

    def overflowed(self, message: str, counted: int, reply_tokens: int) -> None:
        """Learn from a server's complaint that a request is too long, so that the next try is smaller."""
        traits, stated = self.traits, _WINDOW.search(message)
        window = int(stated[1] or stated[2]) if stated else None
        about_reply = re.search(r"max_(?:completion_|new_)?tokens|completion", message)
        if about_reply and reply_tokens > (room := max(window // 4 if window else reply_tokens // 2, 256)):
            traits.longest_reply = room
        else:
            fits = 0.7 * window / traits.ratio if window else math.inf
            traits.longest_prompt = min(traits.longest_prompt, fits, 0.7 * counted)


def _is_openai(chat: BaseChatModel) -> TypeGuard["BaseChatOpenAI"]:
    from langchain_openai.chat_models.base import BaseChatOpenAI  # a second, which a run with no model need not pay

    return isinstance(chat, BaseChatOpenAI)
