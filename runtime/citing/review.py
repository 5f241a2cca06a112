"""The check of an answer: its labels were given, and its figures are in its evidence or are worked out from it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...core.material import Material
from ...core.trace import Citation, Doubt
from .labels import Labels, without_labels

CITED = "_cited"
CITED_SCHEMA = {
    "type": "array",
    "description": "For each field that has a value: the labels of its passages, and any arithmetic behind it",
    "items": {
        "type": "object",
        "properties": {
            "field": {"type": "string", "description": "Such as tenant or parties.0.name"},
            "labels": {"type": "string", "description": "Such as [#3][#7]"},
        },
        "required": ["field", "labels"],
    },
}


@dataclass
class Review:
    labels: Labels
    evidence: str | None = None  # all that a figure may come from; `None` where figures may be made up
    problems: list[str] = field(default_factory=list)  # of the last answer, in words for its model
    citations: list[Citation] = field(default_factory=list)  # of the last answer's fields
    doubts: list[Doubt] = field(default_factory=list)
    _last: tuple[str, Material] | None = None

    def text(self, reply: str) -> Material:
        if self._last is None or self._last[0] != reply:  # it is asked twice: to accept the reply, and to keep it
            self.problems = []
            self._last = reply, self._checked(reply)
        return self._last[1]

    def fields(self, written: Any) -> None:
        """Check an answer under a schema, as its model wrote it. Labels in and beside its values become citations."""
        self.problems, self.citations, self.doubts = [], [], []
        given = written.get(CITED) if isinstance(written, dict) else None
        support: dict[str, str] = defaultdict(str)
        for entry in (each for each in (given if isinstance(given, list) else ()) if isinstance(each, dict)):
            labels = entry.get("labels") or ""
            written_out = " ".join(map(str, labels)) if isinstance(labels, list) else str(labels)
            path = re.sub(r"\[(\d+)\]", r".\1", str(entry.get("field")))
            support[path] += " " + re.sub(r"\[?#(\d+)\]?", r"[#\1]", written_out)
        self._check_field(written, "", support, "")

    def clean(self, value: str) -> str:
        return plain(self.labels.resolve(value))

    def _check_field(self, value: Any, path: str, support: dict[str, str], above: str) -> None:
        own = support.get(path, above)  # labels for a list or an object serve all that it holds
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if key != CITED:
                    self._check_field(item, f"{path}.{key}".lstrip("."), support, own)
        elif value is not None:
            checked, claim = self._checked(f"{value}\n{own}"), self.clean(str(value))
            cited = {(each.source, each.start, each.end): each for each in checked.citations}.values()
            self.citations += [c.model_copy(update={"field": path, "at": None, "claim": claim}) for c in cited]
            self.doubts += [doubt.model_copy(update={"field": path, "at": None}) for doubt in checked.doubts]

    def _checked(self, reply: str) -> Material:
        answer = self.labels.resolve(reply)
        self.problems += [
            f"{doubt.text} is no label of the facts. Cite only their [#labels]." for doubt in answer.doubts
        ]
        if self.evidence is not None:
            from ...reduction.arithmetic import unverified

            faults = unverified(answer, without_labels(self.evidence))
            answer.doubts = [*answer.doubts, *(Doubt(kind=f.kind, text=f.text, at=f.at) for f in faults)]
            self.problems += [fault.message for fault in faults]
        return answer


def plain(text: Material) -> str:
    """The text without its brackets."""
    cuts = sorted({at for at in (*(c.at for c in text.citations), *(d.at for d in text.doubts)) if at})
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    return (
        "".join(text[a:b].rstrip(" ") for a, b in zip(edges[::2], edges[1::2], strict=True)).strip()
        if cuts
        else str(text)
    )


def with_claims(answer: Material) -> list[Citation]:
    """The answer's citations, each with the words that it supports, from the last bracket or the line's start."""
    found, claim, cursor = [], "", 0
    for cited in answer.citations:
        if cited.at and cited.at[0] >= cursor:
            before = answer[cursor : cited.at[0]].rstrip()
            line = before.rpartition("\n")[2].replace("**", "")
            claim = line.strip(" ,;.，；。|-*") if any(map(str.isalnum, before)) else claim
            cursor = cited.at[1]
        found.append(cited.model_copy(update={"claim": cited.claim if cited.field is not None else claim}))
    return found


def without_doubts(text: Material) -> str:
    """An earlier answer as evidence: what was doubted in it proves nothing."""
    characters = list(text)
    for start, end in (doubt.at for doubt in text.doubts if doubt.at):
        characters[start:end] = " " * (end - start)
    return "".join(characters)
