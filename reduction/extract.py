"""`reduce`: the sentences of a text that best serve an objective, within a budget."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from .places import Places, cite
from .terms import is_general, search_terms
from .tokens import check_budget, clip, count_tokens


@dataclass(frozen=True)
class Reduction:
    text: str
    spans: list[tuple[int, int]]
    tokens_before: int
    tokens_after: int
    matched: bool
    trusted: bool


def reduce(
    text: str,
    objective: str = "",
    budget: int = 2000,
    *,
    terms: Sequence[str] = (),
    pin: Sequence[str] = (),
    places: Places = (),
    relevant_only: bool = False,
    model: str = "gpt-5",
) -> Reduction:
    check_budget(budget)
    before, low = count_tokens(text, model), text.lower()
    wanted = search_terms(" ".join([objective, *terms]))
    weights = {term: 1 / math.log(2 + low.count(term)) for term in wanted if term in low}
    general = is_general(objective)
    trusted = not general and 2 * len(weights) >= len(wanted)
    focus = relevant_only and not general
    if not focus and before <= budget and (size := count_tokens(whole := cite(text, places), model)) <= budget:
        return Reduction(whole, [(0, len(text))] if text else [], before, size, bool(weights), trusted)
    units = [m.span() for m in re.finditer(r"\S.{0,600}?(?:[.!?](?=\s)|[。！？]|$)", text, re.M)]
    scores = {
        (a, b): sum(w for t, w in weights.items() if t in low[a:b]) + 99 * any(p in text[a:b] for p in pin)
        for a, b in units
    }
    kept, left = [], budget
    for a, b in sorted(units, key=lambda unit: -scores[unit]):
        if left < 8 or (focus and not scores[a, b]):
            break
        if (cost := count_tokens(cite(text, places, a, b), model) + 3) <= left:
            kept.append((a, b))
            left -= cost
    kept.sort()
    out = "\n…\n".join(cite(text, places, a, b) for a, b in kept)
    if not kept and not focus:
        out = clip(text, budget, model)
        kept = [(0, len(out) - 1)]
    if any(p in text and p not in out for p in pin):
        raise InputError("The pinned text does not fit the budget. Raise the budget or pin less.")
    return Reduction(out, kept, before, count_tokens(out, model), bool(weights), trusted)
