"""What a reduction yields, and the local work on it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce as fold
from typing import Any

from ...core.material import Material
from ...core.trace import Span
from ...models.replies import json_in
from ...reduction import reduce

_LABEL = re.compile(r"^\[([^\[\]\n]+)\]$|(?<= )\[([^\[\]\n]+\.\w{2,4}\b[^\[\]\n]*)\]", re.MULTILINE)


@dataclass(frozen=True)
class Notes:
    text: str = ""
    read: list[Span] = field(default_factory=list)
    kept: list[Span] = field(default_factory=list)  # word for word
    problem: str | None = None  # why an extract took a summary's place


def extract(
    text: Material, objective: str, tokens: int, terms: Sequence[str] = (), *, relevant_only: bool = False
) -> Notes:
    """The sentences that serve the objective best, with no model."""
    cut = reduce(text, objective, tokens, terms=terms, places=text.places, relevant_only=relevant_only)
    return Notes(cut.text, kept=text.locate(cut.spans))


def with_citations(note: str, given: str) -> str:
    """A note that cites nothing gets the range of the text that it was made from."""
    labels = [line or inline for line, inline in _LABEL.findall(given)]
    if not labels or any(f"[{label.split(',')[0]}" in note for label in labels):
        return note
    ranges: dict[str, list[str]] = {}
    for label in labels:
        name, _, places = label.partition(", ")
        ranges.setdefault(name, []).extend(filter(None, places.split(" to ")))
    cited = (", ".join([name, " to ".join(dict.fromkeys(p[:1] + p[-1:]))]).rstrip(", ") for name, p in ranges.items())
    return note + "".join(f" [{label}]" for label in cited)


def joined_json(notes: Sequence[str]) -> str:
    """The JSON of several parts as one value that keeps every item."""
    return json.dumps(fold(_joined, map(json_in, notes)), ensure_ascii=False) if notes else ""


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _joined(first[key], value) if key in first else value for key, value in second.items()}
    if first == second or None in (first, second):
        return second if first is None else first
    first, second = (value if isinstance(value, list) else [value] for value in (first, second))
    return first + [item for item in second if not (isinstance(item, str) and item in first)]
