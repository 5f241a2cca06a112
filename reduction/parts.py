"""Splitting a text into parts that each fit a budget."""

import math
import re

from ..core.defaults import MAIN_MODEL
from ..core.errors import InputError
from ..core.places import Places, cite
from .tokens import check_limits, count_tokens

# Where to cut, best first: a paragraph's end, a sentence's, a line's, a word's.
_CUTS = [
    re.compile(mark) for mark in (r"\n[ \t\r]*+\n", r"[.!?][\"”’)]?\s(?![a-z])|[。！？][”’」]?", r"\n", r"[\s，；]")
]
_FILL = 0.97  # of the budget is aimed for, since a part's density is known only once it has been counted


def split(text: str, budget: int, *, places: Places = (), model: str = MAIN_MODEL) -> list[tuple[int, int]]:
    """Contiguous (start, end) parts of about even size that cover `text`, each within `budget` as `cite` renders it."""
    check_limits(text, budget)
    if not text:
        return []
    left = count_tokens(text, model) + sum(count_tokens(label, model) + 2 for _, label in places)
    if 2 * left + 100 <= budget:  # so far inside that a second count is not worth its time
        return [(0, len(text))]
    density = left / len(text)
    parts: list[tuple[int, int]] = []
    start = 0
    while start < len(text):
        remaining = 1 if left <= budget else math.ceil(left / (0.92 * budget))
        aim = min(left / remaining, _FILL * budget)
        reach = len(text) - start if remaining == 1 and len(text) - start < 50 * budget else max(aim, 1) / density
        for attempt in range(100):
            end = _cut(text, start, max(1, int(reach)))
            size = count_tokens(cite(text, places, start, end), model)
            if size > budget and end == start + 1:
                raise InputError(f"A budget of {budget} tokens holds no text under its label. Give at least {size}.")
            if size > budget:
                reach = (end - start) * min(max(aim, budget / 2) / size, 0.95)
            elif size < 0.7 * aim and end < len(text) and attempt == 0:
                reach *= aim / max(size, 1)
            else:
                break
        parts.append((start, end))
        density, left, start = max(size, 1) / (end - start), max(left - size, 1), end
    return parts


def _cut(text: str, start: int, reach: int) -> int:
    """The best place to end a part that is at most `reach` characters long."""
    limit = start + reach
    if limit >= len(text):
        return len(text)
    paragraph, sentence, line, word = _CUTS
    for mark, give in ((paragraph, 0.15), (sentence, 0.15), (line, 0.15), (sentence, 0.6), (line, 0.6), (word, 0.3)):
        if ends := [found.end() for found in mark.finditer(text, limit - int(give * reach), limit)]:
            return ends[-1]
    return limit
