"""How well each unit serves a focused objective: BM25 over the unit and its surroundings."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .characters import Floats, Ints, before, latest
from .lines import HEADING, ROW, TURN
from .matching import Matches
from .salience import main_tables
from .terms import is_unspaced
from .tokens import encoding_for
from .units import NEW_PARAGRAPH, NEW_SECTION, Units

Counts = NDArray[np.float32]


@dataclass(frozen=True)
class Signals:
    """The strength of each signal. Zero switches one off, which is how the benchmark measures it."""

    neighbours: float = 1.0  # terms in the surrounding text count, the less the farther they are
    boundaries: float = 1.0  # a paragraph's end or a heading puts text farther away
    headings: float = 2.0  # a unit inherits the terms of its heading and its speaker
    pairs: float = 0.6  # words that are neighbours in the query and in the text
    rarity: float = 1.0  # a word that is rare in the language says more
    subject: float = 1.0  # a word that names the whole text's subject says less
    tables: float = 0.6  # a question about a quantity favours the tables whose figures the text repeats
    figures: float = 1.0  # a summary favours sentences with amounts


SIGNALS = Signals()

_PASSAGE = 600  # characters; a term's frequency in the text is the number of passages that hold it
_NEAR, _WIDE = 150, 1400  # characters over which a term's influence falls to a third
_LONG_TABLE = 60  # rows
_CELLS = 500_000  # the most counts held at once
_YEAR = re.compile(r"[a-z]{0,2}(?:19|20)\d\d")


def relevance(units: Units, matches: Matches, model: str, *, quantity: bool) -> tuple[Floats, Floats]:
    """Each unit's score, and the part of it that does not come from the wider surroundings."""
    holders = units.starts.searchsorted(matches.positions, "right") - 1
    weights = _weights(units, matches, holders, model)
    distances = _distances(units)
    heading = units.roles == HEADING
    # Several short lines in a row, such as a table's title and its unit, are one heading.
    heading_starts = np.maximum(latest(heading & ~before(heading)), np.arange(len(units)) - 3)

    # A long table's header is true of every row, and no more of the first rows than of the last.
    lengths = np.bincount(units.tables + 1)
    listed = ((lengths[units.tables + 1] > _LONG_TABLE) & (units.tables >= 0)).nonzero()[0]
    headers = units.tables[listed]

    close, wide = np.zeros(len(units)), np.zeros(len(units))
    present = weights.nonzero()[0]
    batch = max(1, _CELLS // len(units))
    for first in range(0, len(present), batch):
        terms = present[first : first + batch]
        rows = np.full(len(weights), -1)
        rows[terms] = np.arange(len(terms))
        counts = np.zeros((len(terms) + 1, len(units)), np.float32)
        np.add.at(counts.ravel(), rows[matches.terms] * len(units) + holders, np.float32(1))
        counts, weight = counts[:-1], weights[terms]
        own = counts + _inherited(counts, units, heading_starts)
        own[:, listed] += counts[:, headers]
        counts[:, headers] = 0
        near, far = (own + _from_neighbours(counts, distances / np.float32(reach)) for reach in (_NEAR, _WIDE))
        close += 0.7 * _saturate(own, weight, 0.6) + _saturate(near, weight, 0.7)
        wide += 2.5 * _saturate(far, weight, 1.3)

    scores = (close + wide) * (units.sizes + 40.0) ** -0.1
    if quantity and units.tables.max() >= 0:
        scores += SIGNALS.tables * np.sqrt(scores * scores.max()) * main_tables(units)
    return scores, close


def _weights(units: Units, matches: Matches, holders: Ints, model: str) -> Counts:
    """Each term's inverse frequency in this text, times its weight in the query. Zero when it is absent."""
    passage = units.sizes.cumsum() // _PASSAGE
    passages = int(passage[-1]) + 1
    holds = np.zeros((len(matches.words) + len(matches.pairs), passages), bool)
    holds[matches.terms, passage[holders]] = True
    frequency = holds.sum(1)
    # A word that opens the text and keeps coming back, such as a company's name, is true of every part of it.
    everywhere = holds[:, :3].any(1) & (frequency > 3)
    in_text = np.log((passages + 1) / (frequency + 0.5)) * (frequency > 0) / (1 + SIGNALS.subject * everywhere)

    repeats = np.bincount([term for phrase in matches.phrases for term in phrase]).tolist()
    words = [
        _rarity(word, model) ** SIGNALS.rarity * min(n, 3) ** 0.8
        for word, n in zip(matches.words, repeats, strict=True)
    ]
    # In Chinese the pairs are the words, and a single character says little.
    single = [is_unspaced(word) for word in matches.words]
    pairs = [math.sqrt(words[a] * words[b]) * (1 if single[a] else SIGNALS.pairs) for a, b in matches.pairs]
    in_query = [weight * (0.3 if alone else 1) for weight, alone in zip(words, single, strict=True)] + pairs
    weights: Counts = (in_text * in_query).astype(np.float32)
    return weights


def _rarity(word: str, model: str) -> float:
    """From 0 to 1. A tokenizer's table is in order of frequency, so it doubles as a word frequency list."""
    if _YEAR.fullmatch(word):
        return 0.25  # it stands over every column of a report
    if word.isdigit() or is_unspaced(word):
        return 0.7
    tokens = encoding_for(model).encode_ordinary(" " + word[:40])
    return 1.0 if len(tokens) > 1 else max(0.05, math.log(max(tokens[0], 1) / 300) / math.log(200_000 / 300))


def _distances(units: Units) -> Counts:
    """From each unit to the next, in characters. A subject lasts longer in a table or in talk than in prose."""
    spoken = (units.roles == TURN) | (units.speakers >= 0)
    sizes = units.sizes * np.where(units.roles == ROW, 0.3, np.where(spoken, 0.5, 1))
    marked = units.chars.codes[units.starts] == ord("#")  # a Markdown heading is certain, any other is a guess
    walls = 200 * (units.breaks == NEW_PARAGRAPH) + (700 + 2000 * marked) * (units.breaks == NEW_SECTION)
    distances: Counts = ((sizes[:-1] + sizes[1:]) / 2 + SIGNALS.boundaries * walls[1:]).astype(np.float32)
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
    return np.float32(SIGNALS.neighbours) * ((forward - counts) + (backward - counts))


def _inherited(counts: Counts, units: Units, heading_starts: Ints) -> Counts:
    inherited = np.zeros_like(counts)
    if len(headings := (units.roles == HEADING).nonzero()[0]):
        totals = np.zeros((len(counts), len(headings) + 1), np.float32)
        counts[:, headings].cumsum(1, out=totals[:, 1:])
        totals[:, 1:] -= totals[:, headings.searchsorted(heading_starts[headings])]
        inherited += totals.take(headings.searchsorted(units.headings, "right"), axis=1)
    if len(spoken := (units.speakers >= 0).nonzero()[0]):
        inherited[:, spoken] += counts[:, units.speakers[spoken]]
    return inherited * np.float32(SIGNALS.headings)


def _saturate(counts: Counts, weights: Counts, half: float) -> Counts:
    scores: Counts = np.einsum("t,tu->u", weights, counts / (counts + np.float32(half)))  # `@` would start BLAS threads
    return scores
