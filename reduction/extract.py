"""`reduce`: the sentences, rows and turns of a text that best serve an objective, within a budget."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass
from functools import cached_property, partial

import numpy as np

from ..core.defaults import MAIN_MODEL
from ..core.errors import InputError
from ..core.places import Places, cite, stretches
from . import ranking
from .characters import Flags, Floats, Ints
from .lines import HEADING, PROSE
from .matching import SYNONYM, Matches, find_matches
from .packing import Extract
from .salience import covering, summary_scores, unusual
from .sentences import Span
from .terms import is_general, subject, summary_share
from .tokens import check_limits, clip, count_tokens, fits
from .units import Units, find_units

_TRUSTED_SHARE = 0.4  # of the query's terms must occur in the text
_RELEVANT = 0.55  # with `relevant_only`, a unit must score this share of the best
_LOOKED_AT = 12  # units, of which one must answer


@dataclass(frozen=True)
class Reduction:
    """An extract, and how far it can be relied on."""

    __slots__ = ("__dict__", "_count_source")

    text: str
    spans: list[Span]
    """The (start, end) offsets of what was kept, in order."""
    best: list[Span]
    """The same spans, from best to worst."""
    tokens_after: int
    matched: bool
    """Some content word of the objective or the terms occurs in the text."""
    trusted: bool
    """The objective is focused, shares enough terms with the text, and singles out a part of it."""
    count_source: InitVar[Callable[[], int]]

    def __post_init__(self, count_source: Callable[[], int]) -> None:
        # It holds the whole source, so it is kept where `asdict`, `vars` and `repr` do not look.
        object.__setattr__(self, "_count_source", count_source)

    @cached_property
    def tokens_before(self) -> int:
        """The size of the whole text. Counting it takes as long as reducing it, so that waits until it is asked for."""
        return int(self._count_source())  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "tokens_before": self.tokens_before}


def reduce(
    text: str,
    objective: str = "",
    budget: int = 2000,
    *,
    terms: Sequence[str] = (),
    pin: Sequence[str] = (),
    places: Places = (),
    relevant_only: bool = False,
    focused: bool | None = None,
    model: str = MAIN_MODEL,
) -> Reduction:
    """Cut `text` to `budget` tokens, keeping what serves `objective`, verbatim and in order, with the gaps marked.

    `terms` are more words or phrases to look for. Each string in `pin` survives. `places` are sorted (offset, label)
    pairs, printed as a line `[label]` above the text from that place. `focused` says whether this is a lookup or a
    summary; left out, the objective's words decide. With `relevant_only`, a lookup does not fill the budget with
    unrelated text, and is empty when nothing answers.
    """
    check_limits(text, budget)
    terms, pin = ([given] if isinstance(given, str) else given for given in (terms, pin))
    pinned = [_locate(text, wanted) for wanted in pin if wanted.strip()]
    count_source = partial(count_tokens, text, model)
    if not text or text.isspace():
        kept = text if fits(text, budget, model) else clip(text, budget, model)
        spans = [(0, len(text))] if text and kept == text else []
        return Reduction(kept, spans, spans.copy(), count_tokens(kept, model), False, False, count_source)

    units = find_units(text)
    summary = 0.0  # how far a lookup wants a summary too
    if focused is None:
        summary = summary_share(objective)
        focused = not is_general(objective) or (bool(terms) and not objective.strip())
    selective = relevant_only and focused
    whole = None if selective else _whole(units, places, budget, model)
    phrases = [objective if focused else subject(objective), *terms]
    matches = find_matches(units.chars, phrases, by_meaning=focused and not whole and ranking.SIGNALS.meaning > 0)
    share = matches.share_found()
    trusted = focused and share >= _TRUSTED_SHARE
    if whole:
        spans = [(start, end) for start, end, _ in stretches(places, 0, len(text))]
        return Reduction(whole[0], spans, spans.copy(), whole[1], share > 0, trusted, count_source)

    if focused and (share > 0 or matches.strengths.max(initial=0) > SYNONYM / 2):
        scores = ranking.relevance(units, matches, objective, budget, model, brief=selective)
        order = np.argsort(-(scores + _prior(units, summary, budget)), kind="stable")
        trusted = trusted and _singles_out(units, scores, order, budget)
        if selective:
            order = order[_related(units, matches, scores)[order]]
            order = order if ranking.is_answered(units, matches, order[:_LOOKED_AT], model) else order[:0]
    elif selective:
        order = np.empty(0, np.intp)
    else:
        scores = _summary(units, budget)
        if share > 0:
            scores += 3 * ranking.relevance(units, matches, "", budget, model, brief=False)
        order = covering(units, scores, budget)

    extract = Extract(units, places, budget, model)
    if (shown := extract.pin(pinned) if pinned else []) is None:
        needed = count_tokens(extract.render(sorted(pinned))[0], model)
        raise InputError(f"The pinned text needs {needed} tokens and the budget is {budget}. Raise it or pin less.")
    extract.fill(order)
    kept, spans, size = extract.finish(shown)
    if not spans and len(order):
        kept, spans, size = extract.last_resort(order)
    return Reduction(kept, spans, extract.best_first(spans, pinned), size, share > 0, trusted, count_source)


def _whole(units: Units, places: Places, budget: int, model: str) -> tuple[str, int] | None:
    """The text with its labels, and its size, if that fits."""
    if units.chars.fewest_tokens() > budget or not fits(units.chars.text, budget, model):
        return None
    whole = cite(units.chars.text, places)
    return (whole, size) if (size := count_tokens(whole, model)) <= budget else None


def _prior(units: Units, summary: float, budget: int) -> Floats:
    """What a unit is worth whatever its terms: as part of a summary, so far as one is wanted, or as an odd record."""
    if summary == 1 or (summary and not units.is_talk()):
        return summary * 1.5 * ranking.scaled(_summary(units, budget))
    records = ((units.fragments & (units.roles == PROSE)) | (units.roles == HEADING)).mean() > 0.6
    return 0.5 * unusual(units) if records else np.zeros(len(units))


def _related(units: Units, matches: Matches, scores: Floats) -> Flags:
    """The units that score well and have a term, or a word much like one, in their paragraph, table or heading."""
    groups = units.groups()
    holders = units.holding(matches.positions[matches.strengths > SYNONYM / 4])
    touched = np.bincount(groups[holders], minlength=groups[-1] + 1)[groups] > 0
    related = touched | (touched[units.headings] & (units.headings >= 0))
    if (body := related & (units.roles != HEADING)).any():
        related = body
    kept: Flags = related & (scores >= _RELEVANT * scores[related].max(initial=0))
    return kept


def _singles_out(units: Units, scores: Floats, order: Ints, budget: int) -> bool:
    """Whether what is left out scores well under the best. A small budget ends close to the best passage."""
    left_out = order[units.sizes[order].cumsum().searchsorted(4 * budget) :]
    return float(scores[left_out].max(initial=0)) < min(0.95, 0.4 * math.pow(14_000 / budget, 0.25))


def _summary(units: Units, budget: int) -> Floats:
    # When only a sliver of a long report fits, its subjects matter more than its many figures.
    return summary_scores(units, ranking.SIGNALS.figures * min(1, 30 * budget / units.sizes.sum()))


def _locate(text: str, wanted: str) -> Span:
    """Where a pinned string first stands. It may be broken over lines there, as in a PDF."""
    if (start := text.find(wanted)) >= 0:
        return start, start + len(wanted)
    if found := re.search(r"\s+".join(map(re.escape, wanted.split())), text):
        return found.span()
    raise InputError(f"The pinned text {wanted[:60]!r} is not in the text. Pin it exactly as it is written there.")
