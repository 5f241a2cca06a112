"""What a reduction yields, and the local work on it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce as fold
from typing import Any

from ...core.material import Material, Range
from ...core.trace import Span, merged
from ...models.replies import json_in
from ...reduction import reduce
from ..citing.labels import labelled_size, without_lines
from ..citing.review import plain

_UNLABELLED = 0.86  # of a prompt's tokens are usually its text


@dataclass(frozen=True)
class Notes:
    items: list[Material] = field(default_factory=list)
    read: list[Span] = field(default_factory=list)
    kept: list[Span] = field(default_factory=list)  # word for word
    missing: list[str] = field(default_factory=list)  # what a model looked for in vain
    problem: str | None = None  # why an extract took a summary's place
    dropped: list[str] = field(default_factory=list)  # the files of a lookup for which there was no room

    @property
    def text(self) -> Material:
        return Material.joined(self.items, "\n")

    @classmethod
    def whole(cls, text: Material) -> "Notes":
        return cls([without_lines(text).cited()], kept=text.locate())

    @classmethod
    def together(cls, several: Sequence["Notes"], *, repeats: bool = False) -> "Notes":
        """In order. What is missing is what the last one says."""
        items = [item for notes in several for item in notes.items]
        return cls(
            items if repeats else _once_each(items),
            merged(span for notes in several for span in notes.read),
            merged(span for notes in several for span in notes.kept),
            several[-1].missing if several else [],
            next((notes.problem for notes in several if notes.problem), None),
        )


def extract(text: Material, objective: str, tokens: int, terms: Sequence[str] = (), **options: Any) -> Notes:
    """The sentences that serve the objective best, with no model."""
    cut = reduce(text, objective, tokens, terms=terms, places=text.places, **options)
    if text.citations and not text.origins:
        return Notes([text.parts(ranges)] if (ranges := list(_with_brackets(text, cut.spans))) else [])
    return Notes([_traced(cut.text, text, cut.spans)] if cut.text else [], kept=text.locate(cut.spans))


def extract_to_cite(text: Material, objective: str, tokens: int, terms: Sequence[str] = (), **options: Any) -> Notes:
    """An extract that is within the tokens even with a label before each of its passages."""
    aim, text = int(_UNLABELLED * tokens), without_lines(text)
    while (size := labelled_size((notes := extract(text, objective, max(aim, 1), terms, **options)).text)) > tokens:
        if (aim := int(0.97 * aim * tokens / size)) < 1:
            break
    return notes


def joined_json(notes: Sequence[str]) -> Material:
    """The JSON of several parts as one value that keeps every item."""
    return Material(json.dumps(fold(_joined, map(json_in, notes)), ensure_ascii=False))


def _with_brackets(notes: Material, ranges: Iterable[Range]) -> Iterator[Range]:
    """The ranges, moved so that a bracket stays or goes with the words before it."""
    brackets = sorted({cited.at for cited in notes.citations if cited.at})
    for start, end in ranges:
        for first, last in brackets:
            start, end = (last if first - 1 <= edge < last else edge for edge in (start, end))
        if start < end:
            yield start, end


def _traced(shown: str, text: Material, ranges: Iterable[tuple[int, int]]) -> Material:
    """An extract whose stretches still know where they stood. Between them are only gap marks and labels."""
    pieces: list[str] = []
    cursor = 0
    for start, end in ranges:
        part, at = text.part(start, end), shown.find(text[start:end], cursor)
        while shown.count("[", cursor, at) > shown.count("]", cursor, at):  # a label may repeat a heading
            at = shown.find(part, at + 1)
        if at >= 0:
            part.places = ()
            pieces += [shown[cursor:at], part]
            cursor = at + len(part)
    return Material.joined([*pieces, shown[cursor:]])


def _once_each(items: Iterable[Material]) -> list[Material]:
    """Of items in the same words on the same sources, the first."""
    found: dict[tuple[str, ...], Material] = {}
    for item in items:
        found.setdefault((" ".join(plain(item).casefold().split()), *sorted({c.source for c in item.citations})), item)
    return list(found.values())


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _joined(first[key], value) if key in first else value for key, value in second.items()}
    if first == second or None in (first, second):
        return second if first is None else first
    first, second = (value if isinstance(value, list) else [value] for value in (first, second))
    return first + [item for item in second if not (isinstance(item, str) and item in first)]
