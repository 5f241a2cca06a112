"""BM25 over each unit and its surroundings."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from .characters import Floats, Ints, before, latest
from .lines import HEADING, ROW, TURN
from .matching import Matches
from .query import Query
from .signals import Signals
from .terms import is_unspaced
from .tokens import encoding_for
from .units import NEW_PARAGRAPH, NEW_SECTION, Units

Counts = NDArray[np.float32]


_PASSAGE = 600  # characters; a term's frequency in the text is the number of passages that hold it
_NEAR, _WIDE = 150, 1200  # characters over which a term's influence falls to a third
LONG_TABLE = 60  # rows
_CELLS = 500_000  # the most counts held at once
_YEAR = re.compile(r"[a-z]{0,2}(?:19|20)\d\d")


def bm25(units: Units, matches: Matches, asked: Floats, signals: Signals) -> tuple[Floats, Floats]:
    """Each unit's score from the terms in and beside it, and from those in its wider surroundings."""
    holders = units.holding(matches.positions)
    weights = (asked * _rarity_in_text(units, matches, holders, signals)).astype(np.float32)
    distances = _distances(units, signals)
    heading = units.roles == HEADING
    # Several short lines in a row, such as a table's title and its unit, are one heading.
    heading_starts = np.maximum(latest(heading & ~before(heading)), np.arange(len(units)) - 3)

    # A long table's header is true of every row, and no more of the first rows than of the last.
    lengths = np.bincount(units.tables + 1)
    listed = ((lengths[units.tables + 1] > LONG_TABLE) & (units.tables >= 0)).nonzero()[0]
    headers = units.tables[listed]

    close, wide = np.zeros(len(units)), np.zeros(len(units))
    present = weights.nonzero()[0]
    batch = max(1, _CELLS // len(units))
    for first in range(0, len(present), batch):
        terms = present[first : first + batch]
        rows = np.full(len(weights), -1)
        rows[terms] = np.arange(len(terms))
        counts = np.zeros((len(terms) + 1, len(units)), np.float32)
        np.add.at(counts.ravel(), rows[matches.terms] * len(units) + holders, matches.strengths)
        counts, weight = counts[:-1], weights[terms]
        own = counts + np.float32(signals.headings) * _inherited(counts, units, heading_starts)
        own[:, listed] += counts[:, headers]
        counts[:, headers] = 0
        near, far = (
            own + np.float32(signals.neighbours) * _from_neighbours(counts, distances / np.float32(reach))
            for reach in (_NEAR, _WIDE)
        )
        close += _saturate(own, weight, 0.6) + _saturate(near, weight, 0.7)
        wide += 2.5 * _saturate(far, weight, 1.8)
    return close, wide


def query_weights(query: Query, model: str, signals: Signals) -> Floats:
    """How much each term and pair says, whatever the text."""
    repeats = (
        np.bincount([term for phrase in query.phrases for term in phrase], minlength=len(query.words))
        .clip(1, 3)
        .tolist()
    )
    words = [
        _rarity(word, model) ** signals.rarity * n**0.8 * stress
        for word, n, stress in zip(query.words, repeats, query.stress, strict=True)
    ]
    # In Chinese the pairs are the words, and a single character says little.
    single = [is_unspaced(word) for word in query.words]
    pairs = [math.sqrt(words[a] * words[b]) * (1 if single[a] else signals.pairs) for a, b in query.pairs]
    return np.array([weight * (0.3 if alone else 1) for weight, alone in zip(words, single, strict=True)] + pairs)


def smoothed(values: Floats, units: Units, signals: Signals) -> Floats:
    """The mean of the values over each unit's surroundings."""
    rows = np.stack((values, np.ones_like(values)), dtype=np.float32)
    totals, weights = rows + _from_neighbours(rows, _distances(units, signals) / np.float32(_WIDE / 2))
    means: Floats = totals / (weights + 0.5)
    return means


def _rarity_in_text(units: Units, matches: Matches, holders: Ints, signals: Signals) -> Floats:
    """Each term's inverse frequency in this text. Zero when it is absent."""
    passage = units.sizes.cumsum() // _PASSAGE
    passages = int(passage[-1]) + 1
    holds = np.zeros((len(matches.query.words) + len(matches.query.pairs), passages), np.float32)
    np.maximum.at(holds.ravel(), matches.terms * passages + passage[holders], matches.strengths)
    frequency = holds.sum(1)
    # A word that opens the text and keeps coming back, such as a company's name, is true of every part of it.
    everywhere = (holds[:, :3] == 1).any(1) & (frequency > 3)
    rarity: Floats = np.log((passages + 1) / (frequency + 0.5)) * (frequency > 0) / (1 + signals.subject * everywhere)
    return rarity


def _rarity(word: str, model: str) -> float:
    """From 0 to 1. A tokenizer's table is in order of frequency, so it doubles as a word frequency list."""
    if _YEAR.fullmatch(word):
        return 0.25  # it stands over every column of a report
    if word.isdigit() or is_unspaced(word):
        return 0.7
    tokens = encoding_for(model).encode_ordinary(" " + word[:40])
    return 1.0 if len(tokens) > 1 else max(0.05, math.log(max(tokens[0], 1) / 300) / math.log(200_000 / 300))


def _distances(units: Units, signals: Signals) -> Counts:
    """From each unit to the next, in characters. A subject lasts longer in a table or in talk than in prose."""
    spoken = (units.roles == TURN) | (units.speakers >= 0)
    sizes = units.sizes * np.where(units.roles == ROW, 0.6, np.where(spoken, 0.4, 1))
    marked = units.chars.codes[units.starts] == ord("#")  # a Markdown heading is certain, any other is a guess
    walls = 200 * (units.breaks == NEW_PARAGRAPH) + (700 + 2000 * marked) * (units.breaks == NEW_SECTION)
    distances: Counts = ((sizes[:-1] + sizes[1:]) / 2 + signals.boundaries * walls[1:]).astype(np.float32)
    return distances


def _from_neighbours(counts: Counts, distances: Counts) -> Counts:
    """The other units' counts, decaying with distance. Answers follow their subject: they reach half as far back."""
    forward, backward = counts.copy(), counts.copy()
    decay, step = np.exp(-distances), 1
    # Each round doubles the reach, so a hundred neighbours take seven array operations.
    while step < 256 and len(decay) and (strongest := decay.max()) > 0.03:
        decay[decay < 1e-4] = 0  # arithmetic on vanishing numbers is very slow
        forward[:, step:] += decay * forward[:, :-step]
        if strongest > 0.17:
            backward[:, :-step] += decay * decay * backward[:, step:]
        decay, step = decay[step:] * decay[:-step], 2 * step
    return (forward - counts) + (backward - counts)


def _inherited(counts: Counts, units: Units, heading_starts: Ints) -> Counts:
    inherited = np.zeros_like(counts)
    if len(headings := (units.roles == HEADING).nonzero()[0]):
        totals = np.zeros((len(counts), len(headings) + 1), np.float32)
        counts[:, headings].cumsum(1, out=totals[:, 1:])
        totals[:, 1:] -= totals[:, headings.searchsorted(heading_starts[headings])]
        inherited += totals.take(headings.searchsorted(units.headings, "right"), axis=1)
    if len(spoken := (units.speakers >= 0).nonzero()[0]):
        inherited[:, spoken] += counts[:, units.speakers[spoken]]
    return inherited


def _saturate(counts: Counts, weights: Counts, half: float) -> Counts:
    scores: Counts = np.einsum("t,tu->u", weights, counts / (counts + np.float32(half)))  # `@` would start BLAS threads
    return scores
