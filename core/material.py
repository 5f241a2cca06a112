"""Text that knows where it came from, so that it can be cited and its reading accounted for."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from .places import GAP, label_line, stretches
from .trace import Citation, Doubt, Span, merged

Range = tuple[int, int]
Mark = TypeVar("Mark", Citation, Doubt)


class Whole:
    """Marks an agent's input that the gate must not reduce: `Annotated[str, Whole]`."""


class InParts:
    """Marks an input of any length, which its agent works through in parts."""


class Origin(NamedTuple):
    """From `at` on, a text repeats a span of one place of a source, word for word."""

    at: int
    span: Span  # its source is empty for a document of the knowledge base
    name: str
    place: str
    label: str  # such as `10-k.pdf, p. 23`

    @property
    def end(self) -> int:
        return self.at + self.span.end - self.span.start


class Material(str):
    """A string that knows which of its stretches are a source's own words, and what its brackets cite."""

    origins: Sequence[Origin] = ()
    citations: Sequence[Citation] = ()
    doubts: Sequence[Doubt] = ()
    places: Sequence[tuple[int, str]] = ()  # labels that `cited` has yet to write into the text

    @classmethod
    def of(cls, value: Any) -> "Material":
        """Any agent's output, a source, or a list of them, as one text."""
        if isinstance(value, Material):
            return value
        if isinstance(value, dict) and len(value) == 1 and isinstance(only := next(iter(value.values())), str):
            return cls.of(only)
        if isinstance(value, list):
            return cls.joined(value, "\n\n")
        if isinstance(value, dict) and any(isinstance(item, Material) for item in value.values()):
            return cls.of([cls.joined([f"{name}:\n", item]) for name, item in value.items()])
        return cls(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    @classmethod
    def from_source(
        cls, source_id: str, text: str, places: Sequence[tuple[int, str]], name: str = "", prefix: str = ""
    ) -> "Material":
        """`prefix` is the name as the labels write it."""
        material = cls(text)
        material.places = places
        material.origins = [
            Origin(start, Span(source_id, start, end), name, label[len(prefix) + 2 :], label)
            for start, end, label in stretches(places, 0, len(text))
        ]
        return material

    @classmethod
    def joined(cls, pieces: Iterable[Any], joint: str = "") -> "Material":
        texts = list(map(cls.of, pieces))
        if len(texts) == 1:
            return texts[0]
        material, at = cls(joint.join(texts)), 0
        places: list[tuple[int, str]] = []
        origins, citations, doubts = [], [], []
        for piece in texts:
            if places and not piece.places and piece.strip(f"{GAP} \n"):
                places.append((at, "notes"))  # or the source before it would be cited for it
            places += [(at + offset, label) for offset, label in piece.places]
            origins += [Origin(at + origin.at, *origin[1:]) for origin in piece.origins]
            citations += _moved(piece.citations, at)
            doubts += _moved(piece.doubts, at)
            at += len(piece) + len(joint)
        material.places, material.origins, material.citations, material.doubts = places, origins, citations, doubts
        return material

    def part(self, start: int, end: int) -> "Material":
        part = Material(self[start:end])
        part.places = [(first - start, label) for first, _, label in stretches(self.places, start, end) if label]
        part.origins = [Origin(origin.at - start, *origin[1:]) for origin in self.within(start, end)]
        part.citations = _moved([c for c in self.citations if c.at and start <= c.at[0] < c.at[1] <= end], -start)
        part.doubts = _moved([d for d in self.doubts if d.at and start <= d.at[0] < d.at[1] <= end], -start)
        return part

    def parts(self, ranges: Sequence[Range]) -> "Material":
        """Ranges of the text, in order, with a mark wherever something between them is left out."""
        pieces: list[str] = [self.part(*ranges[0])] if ranges else []
        for (_, last), (start, end) in pairwise(ranges):
            skipped = self[last:start]
            pieces += [skipped if not skipped.strip() else f"\n{GAP}\n" if "\n" in skipped else f" {GAP} "]
            pieces += [self.part(start, end)]
        return Material.joined(pieces)

    def cited(self) -> "Material":
        """The text with a `[label]` line wherever a new place begins."""
        if not self.places:
            return self
        pieces: list[str] = []
        shown = ""
        for start, end, label in stretches(self.places, 0, len(self)):
            piece = self.part(start, end)
            if label and label != shown and piece.strip():
                pieces.append("\n" * bool(pieces and not pieces[-1].endswith("\n")) + label_line(shown := label))
            piece.places = ()
            pieces.append(piece)
        return Material.joined(pieces)

    def within(self, start: int, end: int) -> Iterator[Origin]:
        """The origins of a range of the text, cut to that range."""
        for index in range(max(bisect_right(self.origins, start, key=attrgetter("at")) - 1, 0), len(self.origins)):
            origin = self.origins[index]
            if origin.at >= end:
                return
            if start <= origin.at < origin.end <= end:
                yield origin
            elif (first := max(start, origin.at)) < (last := min(end, origin.end)):
                shift = origin.span.start - origin.at
                yield origin._replace(at=first, span=Span(origin.span.source, first + shift, last + shift))

    def locate(self, ranges: Iterable[Range] | None = None) -> list[Span]:
        """Where ranges of this text, or all of it, lie in the stored sources."""
        if ranges is None:
            return list(self._spans)
        return merged(origin.span for each in ranges for origin in self.within(*each) if origin.span.source)

    @cached_property
    def _spans(self) -> list[Span]:
        """Asked for several times a step, and a table has thousands of origins."""
        return self.locate([(0, len(self))])

    def files(self) -> list["Material"]:
        """The text cut wherever another source begins."""
        starts = [next(group).at for _, group in groupby(self.origins, attrgetter("name"))][1:]
        return [self.part(*each) for each in pairwise([0, *starts, len(self)])] if starts else [self]

    def citation(self, origin: Origin) -> Citation:
        source_id, start, end = origin.span
        quote = self[origin.at : origin.end]
        return Citation(source=origin.name, place=origin.place, start=start, end=end, quote=quote, source_id=source_id)

    def bracket(self) -> "Material":
        """What cites all of this text, such as `[10-k.pdf, p. 23]`."""
        return brackets([(origin.label, self.citation(origin)) for origin in self.origins])

    def marks(self) -> dict[str, Any]:
        """All that it knows beside its text, as plain data for `marked`."""
        models = {"citations": self.citations, "doubts": self.doubts}
        known = {name: [mark.model_dump() for mark in marks] for name, marks in models.items()}
        return {
            name: marks for name, marks in (known | {"origins": self.origins, "places": self.places}).items() if marks
        }

    @classmethod
    def marked(cls, text: str, marks: dict[str, Any]) -> "Material":
        material = cls(text)
        material.origins = [Origin(at, Span(*span), *names) for at, span, *names in marks.get("origins", ())]
        material.places = [(offset, label) for offset, label in marks.get("places", ())]
        material.citations = [Citation(**each) for each in marks.get("citations", ())]
        material.doubts = [Doubt(**each) for each in marks.get("doubts", ())]
        return material


def brackets(cited: Sequence[tuple[str, Citation]]) -> Material:
    """A bracket for each label, which holds the citations that bear it."""
    pieces = []
    for label in dict.fromkeys(label for label, _ in cited):
        pieces.append(piece := Material(f"[{label}]"))
        piece.citations = [each.model_copy(update={"at": (0, len(piece))}) for own, each in cited if own == label]
    return Material.joined(pieces, " ")


def _moved(marks: Iterable[Mark], by: int) -> list[Mark]:
    return [m.model_copy(update={"at": (m.at[0] + by, m.at[1] + by)}) if m.at and by else m for m in marks]


def spans_in(inputs: dict[str, Any]) -> list[Span]:
    """The spans of sources that a step's inputs hold."""
    values = [item for value in inputs.values() for item in (value if isinstance(value, list) else [value])]
    return [span for value in values if isinstance(value, Material) for span in value.locate()]


def tagged(name: str, text: str) -> str:
    """Text as data in a prompt, which it cannot close from inside."""
    inside = text.replace(f"</{name}>", f"</ {name}>")
    return f"<{name}>\n{inside}\n</{name}>"


def storable(text: str) -> str:
    """The text with each lone surrogate replaced, since neither HTTP clients nor databases accept one."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def shares(sizes: Sequence[int], room: int) -> int:
    """The highest cap that makes the sizes fit the room: small ones stay whole, and large ones share the rest."""
    for taken, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - taken) > room:
            return room // (len(sizes) - taken)
        room -= size
    return max(sizes, default=0) + room
