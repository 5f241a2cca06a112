"""Working through a text in parts, when a part may still prove too large."""

from collections.abc import Callable
from typing import TypeVar

from ...core.control import in_parallel
from ...core.errors import BudgetError, WindowError
from ...core.material import Material
from ...reduction import count_tokens, split

R = TypeVar("R")

SMALLEST_PART = 100  # tokens of text that are worth a request


def in_parts(work: Callable[[int, int], R], text: Material, parts: list[tuple[int, int]], width: int) -> list[R]:
    """The work's result for each part, in order. A part that a server or middleware makes too large is split."""

    def attempt(part: tuple[int, int]) -> list[R]:
        start, end = part
        try:
            return [work(start, end)]
        except (BudgetError, WindowError):
            if (tokens := count_tokens(text[start:end])) < SMALLEST_PART:
                raise
        halves = [(start + a, start + b) for a, b in split(text[start:end], tokens * 3 // 5)]
        return [result for half in halves for result in attempt(half)]

    return [result for results in in_parallel(attempt, parts, width) for result in results]
