"""How well each unit serves a focused objective."""

from dataclasses import replace

import numpy as np

from .bm25 import LONG_TABLE, bm25, query_weights, smoothed
from .boilerplate import boilerplate
from .characters import Floats, Ints
from .cues import counts_a_term, has_amount, names_by_a_term
from .lines import HEADING, PROSE, ROW
from .matching import SYNONYM, Matches
from .related import Likeness
from .salience import main_tables
from .signals import Signals
from .terms import asks_for_count, asks_for_name, asks_for_quantity
from .units import Units

SIGNALS = Signals()

_WHOLE_TABLE = 0.8  # characters for each token of the budget: a table that takes about a quarter of it stays whole
_SECTION = 1500  # characters over which a heading's hold on its text falls to a third
_HAS_OPENING = 5000  # characters. In a shorter text no word is rare enough to outweigh a lift for the opening.
_REACH = 300  # characters on either side of a unit in which the query's words count as being together
_ENOUGH_SHARE, _ENOUGH_WEIGHT = 0.5, 1.5


def relevance(units: Units, matches: Matches, objective: str, budget: int, model: str, *, brief: bool) -> Floats:
    """Each unit's score, from 0 to 1. A `brief` extract is to be read as the answer itself."""
    quantity, talk = asks_for_quantity(objective), units.is_talk()
    body = np.ones(len(units)) if talk else 1 - SIGNALS.boilerplate * boilerplate(units)
    # An index's words must not lift the text beside it either.
    matches = replace(
        matches, strengths=matches.strengths * np.square(body, dtype=np.float32)[units.holding(matches.positions)]
    )
    close, wide = bm25(units, matches, query_weights(matches.query, model, SIGNALS), SIGNALS)
    early = np.exp(-10 * units.starts / units.ends[-1]) * ((units.roles == PROSE) & ~units.fragments & (body == 1))
    early *= SIGNALS.opening * matches.query.is_plain * min(units.ends[-1] / _HAS_OPENING, 1) ** 2
    # What was said on a subject is a stretch of talk, in which no sentence stands out.
    scores = scaled(close * (0.3 if talk else 1) + wide + early)
    if matches.likeness and not (quantity or talk):
        gist = _gist(units, matches.likeness)
        scores += SIGNALS.meaning * 0.15 * (scaled(gist) + scaled(smoothed(gist, units, SIGNALS)))
    scores *= 1 + SIGNALS.labels * _labels(units, matches, rows=quantity)
    scores = _with_references(units, scaled(scores * body))
    scores *= (1 + 0.4 * brief * early) * (1 + SIGNALS.answers * _answers(units, matches, objective))
    if units.tables.max() < 0:
        return scaled(scores)
    scores = _with_tables(units, scaled(scores), budget, 0.3 if brief else 0.8)
    if quantity:
        scores += SIGNALS.tables * (0.5 if asks_for_count(objective) else 1) * np.sqrt(scores) * main_tables(units)
    return scaled(scores)


def is_answered(units: Units, matches: Matches, best: Ints, model: str) -> bool:
    """Whether enough of some query's words, or of words like them, stand together at one of the `best` units."""
    weights = query_weights(matches.query, model, SIGNALS)
    strengths = np.clip(2 * matches.strengths / SYNONYM - 0.25, 0, 1)  # a faint likeness is chance
    holders = units.holding(matches.positions)
    members = np.zeros((len(matches.query.phrases), len(weights)))
    for row, phrase in zip(members, matches.query.phrases, strict=True):
        row[matches.query.forms(phrase)] = 1
    # Over half of a Chinese question's pairs lie across two words or only ask, and no answer need have those.
    needed = weights * np.where(np.arange(len(weights)) < len(matches.query.words), 1, 0.45)
    for unit in best.tolist():
        near = (matches.positions > units.starts[unit] - _REACH) & (matches.positions < units.ends[unit] + _REACH)
        near |= np.isin(holders, (units.headings[unit], units.speakers[unit], units.tables[unit]))
        found = np.zeros(len(weights))
        np.maximum.at(found, matches.terms[near], strengths[near])
        present, wanted = np.vecdot(members, found * weights), np.vecdot(members, needed)
        if (present > np.minimum(_ENOUGH_SHARE * wanted, _ENOUGH_WEIGHT)).any():
            return True
    return False


def scaled(scores: Floats) -> Floats:
    scores = scores - min(float(scores.min()), 0)
    return scores / max(float(scores.max()), 1e-9)


def _gist(units: Units, like: Likeness) -> Floats:
    """How far each unit's words together point the query's way, above the text's usual."""
    holders = units.holding(units.chars.word_starts[like.words])
    # Different words point nearly at right angles, so their sum's length is known without adding them up.
    lengths = np.sqrt(np.bincount(holders, like.squares, len(units)))
    cosines = np.bincount(holders, like.along, len(units)) / (lengths + 0.3 * lengths.mean() + 1e-9)
    above: Floats = np.maximum(cosines - cosines.mean(), 0)
    return above


def _labels(units: Units, matches: Matches, *, rows: bool) -> Floats:
    """The share of the words in a unit's heading, and in a row's own name, that are the query's."""
    single = matches.terms < len(matches.query.words)
    found = np.bincount(units.holding(matches.positions[single]), matches.strengths[single], len(units))
    share = np.minimum(found / np.maximum(units.words, 1), 1) * (units.words > 0)
    distance = np.abs(units.starts - units.starts[units.headings])
    under = share[units.headings] * (units.headings >= 0) * np.exp(-distance / _SECTION)
    labels: Floats = 0.75 * under + 1.25 * rows * share * (units.roles == ROW)
    return labels


def _answers(units: Units, matches: Matches, objective: str) -> Floats:
    if asks_for_name(objective):
        return 1.2 * names_by_a_term(units, matches)
    cues = np.where(asks_for_quantity(objective) and has_amount(units), 0.3, np.zeros(len(units)))
    return cues + 2 * counts_a_term(units, matches) if asks_for_count(objective) else cues


def _with_references(units: Units, scores: Floats) -> Floats:
    """An answer may take two steps: the best sentence names something, and that thing's own section says the rest."""
    best = np.argpartition(-scores, min(4, len(units) - 1))[:4]
    said = " ".join(units.text(unit) for unit in best if units.roles[unit] != HEADING)
    headings = (units.roles == HEADING).nonzero()[0]
    spans = zip(headings.tolist(), units.starts[headings].tolist(), units.ends[headings].tolist(), strict=True)
    named = np.zeros(len(units), bool)
    for heading, start, end in spans:
        title = units.chars.text[start:end].strip("# .").partition(" (")[0]
        if len(title) > 5 and title in said:
            named[heading + 1 : heading + 3] = True
    return scores + SIGNALS.references * named * (1 - scores)


def _with_tables(units: Units, scores: Floats, budget: int, large: float) -> Floats:
    """Each row drawn toward the best of its table: all the way if the table fits with ease, else by `large`."""
    rows = np.bincount(units.groups())
    firsts = rows.cumsum() - rows
    fits = np.add.reduceat(units.sizes, firsts) <= _WHOLE_TABLE * budget
    pull = np.select([units.tables[firsts] < 0, fits, rows <= LONG_TABLE], [0, 1, large]) * SIGNALS.rows
    # They stop short of the best, so that a rival table's own best row still comes before them.
    best = 0.85 * np.maximum.reduceat(scores, firsts).repeat(rows)
    drawn: Floats = scores + np.minimum(pull, 1).repeat(rows) * np.maximum(best - scores, 0)
    return drawn
