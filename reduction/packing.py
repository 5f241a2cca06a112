"""Filling a budget with the best units, each under the lines that make it readable, and marking the gaps."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.places import GAP, Places, label_line, stretches, united
from .characters import Ints
from .lines import CITATION, HEADING, MARK, TURN
from .sentences import Span
from .tokens import clip, count_tokens, encoding_for
from .units import SPEAKER, Units

_PATIENCE = 12  # units in a row that are too large, after which the budget counts as full
_REPLY = 40  # a turn this short, such as "Ana: Yes.", answers a new question each time that it is repeated


class Extract:
    """The units kept so far, and the text that they make."""

    def __init__(self, units: Units, places: Places, budget: int, model: str) -> None:
        self.units, self.places, self.budget, self.model = units, places, budget, model
        self.source = units.chars.text
        self._encode = encoding_for(model).encode_ordinary
        self._picks: list[tuple[int, set[int]]] = []  # each chosen unit, and all that came with it
        self._kept = {-1, len(units)}  # the text's two ends, beside which there is no gap
        self._seen: set[tuple[int | str, str]] = set()
        self._labels = {""}
        self._heads: dict[int, list[int]] = {-1: []}
        self._room = budget - 1

    def pin(self, spans: Sequence[Span]) -> list[Span] | None:
        """Keep the units that hold the spans, and return what must be shown, or None if even the spans do not fit."""
        ranges = [range(self.units.ends.searchsorted(a, "right"), self.units.starts.searchsorted(b)) for a, b in spans]
        holders = sorted({unit for held in ranges for unit in held})
        rows = list(self._rows(np.array(holders, np.intp)))
        with_context = sorted(
            {line for unit, _, _, _, *above, table in rows for line in (unit, *above, *self._head(table))} - {-1}
        )
        for choice in (with_context, holders):
            shown = united([*self._runs(choice), *spans])
            if (size := count_tokens(self.render(shown)[0], self.model)) <= self.budget:
                self._kept.update(choice)
                self._seen.update(("", self.units.text(unit)) for unit in holders)
                self._room = self.budget - size
                return shown
        self._room = 0
        return united(spans) if count_tokens(self.render(united(spans))[0], self.model) <= self.budget else None

    def fill(self, order: Ints) -> None:
        """Keep units in this order for as long as they fit."""
        misses, kept, seen = 0, self._kept, self._seen
        for unit, role, start, end, citation, heading, speaker, table in self._rows(order):
            if self._room < 3 or misses > (_PATIENCE if self._room < 60 else 20 * _PATIENCE):
                return
            if unit in kept or role in (SPEAKER, CITATION, MARK):
                continue
            # The same words are a repeat, unless another speaker says them or another table holds them.
            owner = table if table >= 0 else self.units.text(speaker) if speaker >= 0 else ""
            identity = owner, self.source[start:end]
            if identity in seen and not (role == TURN and end - start < _REPLY):
                continue
            group = {unit, citation, heading, speaker, *self._head(table)}
            if (role == HEADING or self.source[end - 1] in ":：") and unit + 1 < len(self.units):
                group |= {unit + 1, *self._head(self.units.tables.item(unit + 1))}  # it only introduces what follows
            group -= kept
            if end - start < 10 * self._room + 40 and self._add(unit, group):
                seen.add(identity)
                misses = 0
            else:
                misses += 1

    def finish(self, pinned: Sequence[Span]) -> tuple[str, list[Span], int]:
        """The text, its spans and its size. Joining units can cost a token more than foreseen, so this counts again."""
        while True:
            text, spans = self.render(
                united([*pinned, *self._runs(sorted(self._kept)[1:-1])]) if self._picks else pinned
            )
            size = count_tokens(text, self.model)
            if size <= self.budget or not self._picks:
                return text, spans, size
            excess = size - self.budget
            while excess > 0 and self._picks:
                for unit in self._picks.pop()[1]:
                    self._kept.remove(unit)
                    excess -= len(self._encode(self.units.text(unit)))

    def best_first(self, spans: Sequence[Span], pinned: Sequence[Span]) -> list[Span]:
        """The spans in the order in which they were chosen. A heading or a header follows what it came with."""
        units = [unit for chosen, group in self._picks for unit in (chosen, *group)]
        chosen = [*(start for start, _ in pinned), *self.units.starts.take(units).tolist()]
        holders = np.searchsorted([start for start, _ in spans], chosen, "right") - 1
        order = dict.fromkeys([*holders.tolist(), *range(len(spans))])
        return [spans[index] for index in order if index >= 0]

    def last_resort(self, order: Ints) -> tuple[str, list[Span], int]:
        """When no unit fits with its context: one alone, else the opening of something that is not a sentence."""
        fragment = None
        for unit, role, start, end, *_ in self._rows(order):
            if role in (SPEAKER, MARK):
                continue
            if self.units.fragments.item(unit) and fragment is None:
                fragment = start, end
            piece = self.source[start:end]
            if len(piece.split()) <= self.budget and len(self._encode(piece)) <= self.budget:
                for text, spans in (
                    self.render([(start, end)]),
                    (f"{piece} {GAP}", [(start, end)]),
                    (piece, [(start, end)]),
                ):
                    if (size := len(self._encode(text))) <= self.budget:
                        return text, spans, size
        text, spans = GAP, []
        if fragment:
            text = clip(self.source[slice(*fragment)], self.budget, self.model)
            spans = [(fragment[0], fragment[0] + len(text) - len(GAP))] if text != GAP else []
        return text, spans, len(self._encode(text))

    def render(self, runs: Sequence[Span]) -> tuple[str, list[Span]]:
        """The runs with their labels and gap marks, and their spans, which part wherever a label stands."""
        pieces: list[str] = []
        spans: list[Span] = []
        shown, at = "", self.units.starts.item(0)
        for run_start, run_end in runs:
            if run_start > at:
                same_line = pieces and self.source.find("\n", at, run_start) < 0
                pieces.append(f" {GAP} " if same_line else f"\n{GAP}\n" if pieces else f"{GAP}\n")
            for start, end, label in stretches(self.places, run_start, run_end):
                piece = self.source[start:end]
                if label and label != shown and piece.strip():
                    pieces.append(("\n" if pieces and not pieces[-1].endswith("\n") else "") + label_line(label))
                    shown = label
                pieces.append(piece)
                spans.append((start, end))
            at = run_end
        if runs and at < self.units.ends.item(-1):
            pieces.append(f"\n{GAP}")
        return "".join(pieces), spans

    def _rows(self, order: Ints) -> Iterator[tuple[int, ...]]:
        """The units as plain numbers, a batch at a time, since only the first few are usually needed."""
        units = self.units
        columns = units.roles, units.starts, units.ends, units.citations, units.headings, units.speakers, units.tables
        for first in range(0, len(order), 128):
            batch = order[first : first + 128]
            yield from zip(batch.tolist(), *(column[batch].tolist() for column in columns), strict=True)

    def _head(self, table: int) -> list[int]:
        if table not in self._heads:
            self._heads[table] = self.units.table_head(table)
        return self._heads[table]

    def _add(self, chosen: int, group: set[int]) -> bool:
        source, kept, cost = self.source, self._kept, 0
        labels: set[str] = set()
        for unit in group:
            start, end = self.units.starts.item(unit), self.units.ends.item(unit)
            # A neighbouring space or line end merges into the unit's first or last token.
            cost += len(
                self._encode(source[start - (source[start - 1 : start] == " ") : end + (source[end : end + 1] == "\n")])
            )
            cost += 1 - (unit - 1 in kept) - (unit + 1 in kept)  # it opens a gap, or closes one
            kept.add(unit)
            if self.places:
                labels |= {label for _, _, label in stretches(self.places, start, end)} - self._labels
        for label in labels:
            cost += len(self._encode(label_line(label)))
        if cost > self._room:
            kept -= group
            return False
        self._room -= cost
        self._labels |= labels
        self._picks.append((chosen, group))
        return True

    def _runs(self, kept: Sequence[int]) -> Iterator[Span]:
        """Neighbouring units as one span, with the white space between them unless there is a lot of it."""
        starts, ends = self.units.starts[kept].tolist(), self.units.ends[kept].tolist()
        first = 0
        for index, unit in enumerate(kept):
            if index + 1 == len(kept) or kept[index + 1] != unit + 1 or starts[index + 1] - ends[index] > 40:
                yield starts[first], ends[index]
                first = index + 1
