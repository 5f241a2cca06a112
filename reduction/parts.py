"""Splitting a text into parts that each fit a budget."""

import math
from itertools import pairwise

from ..core.defaults import MAIN_MODEL
from ..core.errors import InputError
from ..core.places import Places, cite
from .sentences import last_break, sentences
from .shapes import CLAUSE
from .tokens import check_limits, count_tokens

_MARGIN = 600  # characters read on either side of a cut, to know the lines around it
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
        most = int(budget / density)
        for attempt in range(100):
            end = _cut(text, start, max(1, int(reach)), most)
            size = count_tokens(cite(text, places, start, end), model)
            if size > budget and end == start + 1:
                raise InputError(f"A budget of {budget} tokens holds no text under its label. Give at least {size}.")
            if size > budget:
                reach = (end - start) * min(max(aim, budget / 2) / size, 0.95)
                most = min(most, end - start - 1)
            elif size < 0.7 * aim and end < len(text) and attempt == 0:
                reach *= aim / max(size, 1)
            else:
                break
        parts.append((start, end))
        density, left, start = max(size, 1) / (end - start), max(left - size, 1), end
    return parts


def _cut(text: str, start: int, reach: int, most: int) -> int:
    """The best place to end a part of about `reach` characters. Only to finish a sentence may it grow to `most`."""
    limit = start + reach
    if limit >= len(text):
        return len(text)
    for first in (limit - reach // 7, start):
        if found := _boundaries(text, start, first, limit):
            return max(found)[1] if first > start else found[-1][1]
    if found := _boundaries(text, start, limit, start + most):
        return found[0][1]
    return len(text) if start + most >= len(text) else last_break(text, start, limit)


def _boundaries(text: str, start: int, first: int, last: int) -> list[tuple[int, int]]:
    """The (strength, offset) of each place after `first`, up to `last`, where a part could begin."""
    # A row is known by its opening, so reading begins with a whole line.
    begin = max(start, text.rfind("\n", max(first - 10 * _MARGIN, 0), max(first - _MARGIN, 0)), first - 10 * _MARGIN)
    found = []
    for (above, above_end), (at, _) in pairwise(sentences(text, begin, last + _MARGIN)):
        if first < at <= last:
            lines = text.count("\n", above_end, at)
            strength = 1 + min(lines, 2)  # a sentence, a line or a paragraph
            if clause := CLAUSE.match(text, at):
                strength += 0 if text[at] in "(（" else 3 if clause.lastgroup in ("hashes", "part", "article") else 2
            if text[above_end - 1] in ":：" or _is_title(text, above, above_end):
                strength = 0  # it stays with what it introduces
            found.append((strength, at))
    return found


def _is_title(text: str, start: int, end: int) -> bool:
    return end - start < 80 and (text[start] == "#" or text[end - 1].isalpha() or bool(CLAUSE.match(text, start)))
