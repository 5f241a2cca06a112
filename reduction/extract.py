"""`reduce`: the sentences, rows and turns of a text that best serve an objective, within a budget."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ..core.defaults import MAIN_MODEL
from ..core.errors import InputError
from ..core.places import Places, cite, stretches
from . import ranking
from .characters import Flags, Floats, Ints
from .lines import HEADING, PROSE, TURN
from .matching import Matches, find_matches
from .packing import Extract, Span
from .salience import covering, summary_scores, unusual
from .terms import asks_for_quantity, is_general, summary_share
from .tokens import check_limits, clip, count_tokens, fits
from .units import SAME_LINE, Units, find_units

_TRUSTED_SHARE = 0.4  # of the query's terms must occur in the text
_RELEVANT = 0.55  # with `relevant_only`, a unit must score this share of the best


@dataclass(frozen=True)
class Reduction:
    """An extract, and how far it can be relied on."""

    text: str
    spans: list[Span]
    """The (start, end) offsets of what was kept, in order."""
    tokens_after: int
    matched: bool
    """Some content word of the objective or the terms occurs in the text."""
    trusted: bool
    """The objective is focused, shares enough terms with the text, and singles out a part of it."""
    _count_source: Callable[[], int] = field(repr=False, compare=False)

    @cached_property
    def tokens_before(self) -> int:
        """The size of the whole text. Counting it takes as long as reducing it, so that waits until it is asked for."""
        return self._count_source()


def reduce(
    text: str,
    objective: str = "",
    budget: int = 2000,
    *,
    terms: Sequence[str] = (),
    pin: Sequence[str] = (),
    places: Places = (),
    relevant_only: bool = False,
    model: str = MAIN_MODEL,
) -> Reduction:
    """Cut `text` to `budget` tokens, keeping what serves `objective`, verbatim and in order, with the gaps marked.

    `terms` are more words or phrases to look for. Each string in `pin` survives. `places` are sorted (offset, label)
    pairs, printed as a line `[label]` above the text from that place. With `relevant_only`, the rest of the budget
    is not filled with text that is unrelated to a focused objective.
    """
    check_limits(text, budget)
    terms, pin = ([given] if isinstance(given, str) else given for given in (terms, pin))
    pinned = [_locate(text, wanted) for wanted in pin if wanted.strip()]
    count_source = partial(count_tokens, text, model)
    if not text or text.isspace():
        kept = text if fits(text, budget, model) else clip(text, budget, model)
        spans = [(0, len(text))] if text and kept == text else []
        return Reduction(kept, spans, count_tokens(kept, model), False, False, count_source)

    units = find_units(text)
    general = is_general(objective)
    focused = not general or (bool(terms) and not objective.strip())
    matches = find_matches(units.chars, ["" if general else objective, *terms])
    share = matches.share_found()
    selective = relevant_only and focused
    if not selective and units.chars.fewest_tokens() <= budget and fits(text, budget, model):
        whole = cite(text, places)
        if (size := count_tokens(whole, model)) <= budget:
            spans = [(start, end) for start, end, _ in stretches(places, 0, len(text))]
            return Reduction(whole, spans, size, share > 0, focused and share >= _TRUSTED_SHARE, count_source)

    trusted = False
    if focused and share > 0:
        order, drop = _by_relevance(units, matches, objective, budget, selective, model)
        trusted = share >= _TRUSTED_SHARE and drop < _trusted_drop(budget)
    elif selective:
        order = np.empty(0, np.intp)
    else:
        scores = _summary(units, budget)
        if share > 0:
            scores += 3 * _scaled(ranking.relevance(units, matches, model, quantity=False)[0])
        order = covering(units, scores, budget)

    extract = Extract(units, places, budget, model)
    if (shown := extract.pin(pinned) if pinned else []) is None:
        needed = count_tokens(extract.render(sorted(pinned))[0], model)
        raise InputError(f"The pinned text needs {needed} tokens and the budget is {budget}. Raise it or pin less.")
    extract.fill(order)
    kept, spans, size = extract.finish(shown)
    if not spans and len(order):
        kept, spans, size = extract.last_resort(order)
    return Reduction(kept, spans, size, share > 0, trusted, count_source)


def _by_relevance(
    units: Units, matches: Matches, objective: str, budget: int, selective: bool, model: str
) -> tuple[Ints, float]:
    """The units from best to worst, and the score of the first that there is no room for, as a share of the best."""
    scores, close = ranking.relevance(units, matches, model, quantity=asks_for_quantity(objective))
    scores = _scaled(scores)
    if selective:
        scores = _scaled(scores + _scaled(close))
    prior = np.zeros(len(units))
    wanted = summary_share(objective)
    # What was said on a subject is a stretch of talk, in which no sentence stands out.
    if wanted == 1 or (wanted and ((units.roles == TURN) | (units.speakers >= 0)).mean() < 0.5):
        prior += wanted * 1.5 * _scaled(_summary(units, budget))
    elif ((units.fragments & (units.roles == PROSE)) | (units.roles == HEADING)).mean() > 0.6:
        prior += 0.5 * unusual(units)
    order = np.argsort(-(scores + prior), kind="stable")
    last = units.sizes[order].cumsum().searchsorted(4 * budget)
    drop = float(scores[order[last:]].max(initial=0))
    return (order[_related(units, matches, scores)[order]] if selective else order), drop


def _related(units: Units, matches: Matches, scores: Floats) -> Flags:
    """The units that score well and have a term in their paragraph or their heading."""
    paragraphs = np.cumsum(units.breaks != SAME_LINE)
    holders = units.starts.searchsorted(matches.positions, "right") - 1
    touched = np.bincount(paragraphs[holders], minlength=paragraphs[-1] + 1)[paragraphs] > 0
    related = touched | (touched[units.headings] & (units.headings >= 0))
    if (body := related & (units.roles != HEADING)).any():
        related = body
    kept: Flags = related & (scores >= _RELEVANT * scores[related].max(initial=0))
    return kept


def _trusted_drop(budget: int) -> float:
    """What is left out must score under this share of the best. A small budget ends close to the best passage."""
    return min(0.95, 0.4 * math.pow(14_000 / budget, 0.25))


def _summary(units: Units, budget: int) -> Floats:
    # When only a sliver of a long report fits, its subjects matter more than its many figures.
    return summary_scores(units, ranking.SIGNALS.figures * min(1, 30 * budget / units.sizes.sum()))


def _scaled(scores: Floats) -> Floats:
    scores = scores - min(float(scores.min()), 0)
    return scores / max(float(scores.max()), 1e-9)


def _locate(text: str, wanted: str) -> Span:
    """Where a pinned string first stands. It may be broken over lines there, as in a PDF."""
    if (start := text.find(wanted)) >= 0:
        return start, start + len(wanted)
    if found := re.search(r"\s+".join(map(re.escape, wanted.split())), text):
        return found.span()
    raise InputError(f"The pinned text {wanted[:60]!r} is not in the text. Pin it exactly as it is written there.")
