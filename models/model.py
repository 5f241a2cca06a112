"""A chat model, with what its server has shown about itself."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ..core.errors import BudgetError, WindowError
from ..reduction import count_tokens
from .faults import Feature
from .messages import is_plain, text_size
from .request import Request

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_TELLING = 300  # tokens: in a shorter request, the chat template's own tokens would distort the ratio
_SMALLEST_WINDOW = 500
_SHORTEST_REPLY = 256
_REMEMBERED = 600  # seconds: a server may be restarted with a larger window, or may only have been busy
# The least of our count that another tokenizer needs: for English, and for a script that it was made for.
_LEANEST, _LEANEST_ABROAD = 0.68, 0.45
_WINDOW = re.compile(
    r"(?:context (?:length|size|window)|maximum|limit|n_ctx|max_model_len|input length should be \[1,)\D{0,20}(\d{3,8})"
    r"|(\d+) maximum"
)
_REPLY_CAP = re.compile(
    r"max_(?:completion_|output_)?tokens\D{0,40}(?:\[1, ?|or equal to\W+)(\d+)|at most (\d+) completion tokens"
    r"|max_tokens: \d+ > (\d+)|maximum output tokens \((\d+)"
)
_ABOUT_REPLY = re.compile(r"max_(?:completion_|new_|output_)?tokens|completion|output tokens")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass
class Ceilings:
    """What a server has complained of."""

    window: float = math.inf  # for the prompt and the reply together, in its tokens
    prompt: float = math.inf  # in ours
    reply: float = math.inf
    until: float = field(default_factory=lambda: time.monotonic() + _REMEMBERED)


@dataclass
class Measures:
    """Learned from one user's requests. It depends on what they held, so it shapes nobody else's."""

    ratio: float = 1  # the most of the server's tokens for each of ours
    lowest_ratio: float = 1
    english_ratio: float | None = None  # the lowest on English text
    refused_schemas: set[int] = field(default_factory=set)
    _ceilings: Ceilings = field(default_factory=Ceilings)

    @property
    def ceilings(self) -> Ceilings:
        if time.monotonic() > self._ceilings.until:
            self._ceilings = Ceilings()
        return self._ceilings

    @property
    def longest_prompt(self) -> float:
        return min(self.ceilings.prompt, 0.7 * self.ceilings.window / self.ratio)


@dataclass
class Habits:
    """What a server takes from anyone."""

    refuses: set[Feature] = field(default_factory=set)
    has_responses: bool = False  # it has answered on the Responses API
    measures: Callable[[str | None], Measures] = field(default_factory=lambda: lru_cache(4096)(lambda user: Measures()))


@dataclass(frozen=True)
class Model:
    chat: "BaseChatModel"
    name: str
    habits: Habits = field(default_factory=Habits)
    client: "BaseChatModel | None" = None  # the copy of `chat` that we call
    user: str | None = None

    def for_user(self, user: str | None) -> "Model":
        return self if user == self.user else replace(self, user=user)

    @property
    def measures(self) -> Measures:
        return self.habits.measures(self.user)

    def limit(self, budget: int) -> int:
        """The most tokens, by our count, that stay within the budget and the window by the server's."""
        return int(min(budget / self.measures.ratio, self.measures.longest_prompt))

    def too_small(self, needed: int, budget: int, option: str = "--budget") -> BudgetError | WindowError:
        """The error for a request that needs more than the limit, which says whose limit that is."""
        if needed > self.measures.longest_prompt:
            return WindowError(f"A request of {needed} tokens is past the window of {self.name}. Use a larger model.")
        return BudgetError(math.ceil(needed * self.measures.ratio), budget, option)

    def reply_room(self, counted: int, wanted: int) -> int:
        ceilings, prompt = self.measures.ceilings, 1.05 * counted * self.measures.ratio
        return int(min(wanted, ceilings.reply, max(ceilings.window - prompt, _SHORTEST_REPLY)))

    def saw_all(self, request: Request, counted: int, billed: int) -> bool:
        """Learn from the usage that a reply reports. False when the server must have cut the prompt."""
        known = self.measures
        # Each server has its own price for an image, a thought or a schema, so only the text is certain.
        text = sum(text_size(message, self.name) for message in request.messages)
        abroad = "".join(_NOT_ASCII.findall("".join(m.text for m in request.messages if not m.text.isascii())))
        foreign = min(count_tokens(abroad, self.name), text) if billed < 0.98 * text else min(len(abroad), text)
        if _SMALLEST_WINDOW <= billed < 0.98 * text:
            leanest = max(_LEANEST, 0.88 * (known.english_ratio or 0))
            # Windows are powers of two, and a server that cuts to one keeps a few tokens for itself.
            is_a_window = billed > 1000 and abs(billed - 2 ** round(math.log2(billed))) <= 4
            is_too_few = billed < _LEANEST_ABROAD * foreign + leanest * (text - foreign)
            if is_too_few or (is_a_window and billed < 0.98 * known.lowest_ratio * text):
                known.ceilings.prompt = min(known.ceilings.prompt, 0.85 * billed / known.ratio)
                known.ceilings.until = time.monotonic() + _REMEMBERED
                return False
        if counted >= _TELLING and counted / 4 < billed < 4 * counted and all(map(is_plain, request.messages)):
            ratio = billed / counted
            known.lowest_ratio = min(known.lowest_ratio, billed / max(text, 1))
            known.ratio = max(known.ratio, ratio) if ratio > 1.02 else known.ratio
            if foreign < text / 10:
                known.english_ratio = min(known.english_ratio or 1, ratio)
        return True

    def overflowed(self, message: str, counted: int, reply_tokens: int) -> None:
        """Learn from a server's complaint that a request is too long, so that the next try is smaller."""
        ceilings, asked = self.measures.ceilings, counted * self.measures.ratio + reply_tokens
        ceilings.until = time.monotonic() + _REMEMBERED
        cap, window = (
            int(m[m.lastindex or 0]) if (m := p.search(message)) else math.inf for p in (_REPLY_CAP, _WINDOW)
        )
        if cap < reply_tokens:
            ceilings.reply = cap
        elif _SMALLEST_WINDOW <= window < asked:
            ceilings.window = min(ceilings.window, window)
        elif _ABOUT_REPLY.search(message) and reply_tokens > max(counted, _SHORTEST_REPLY):
            ceilings.reply = max(min(ceilings.reply, reply_tokens // 2), _SHORTEST_REPLY)
        else:  # it names no size, or counts more than we knew
            ceilings.prompt = min(ceilings.prompt, 0.7 * counted)
