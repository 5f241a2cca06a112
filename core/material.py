"""Text that knows where it came from, so that it can be cited and its reading accounted for."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from .places import cite
from .trace import Span


class Whole:
    """Marks an agent's input that the gate must not reduce: `Annotated[str, Whole]`."""


class InParts:
    """Marks an input of any length, which its agent works through in parts."""


class Material(str):
    """A string with its citation labels, and with the offset of each whole source that it holds."""

    places: Sequence[tuple[int, str]] = ()
    origins: Sequence[tuple[int, Span]] = ()

    @classmethod
    def of(cls, value: Any) -> "Material":
        """Any agent's output, a source, or a list of them, as one text."""
        if isinstance(value, Material):
            return value
        if isinstance(value, dict) and len(value) == 1 and isinstance(only := next(iter(value.values())), str):
            return cls.of(only)
        if isinstance(value, list):
            return cls.joined([piece for item in value for piece in ("\n\n", cls.of(item))][1:])
        if isinstance(value, dict) and any(isinstance(item, Material) for item in value.values()):
            return cls.of([cls.joined([f"{name}:\n", cls.of(item)]) for name, item in value.items()])
        return cls(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    @classmethod
    def from_source(cls, source_id: str, text: str, places: Sequence[tuple[int, str]]) -> "Material":
        material = cls(text)
        material.places, material.origins = places, [(0, Span(source_id, 0, len(text)))]
        return material

    @classmethod
    def joined(cls, pieces: Sequence[str]) -> "Material":
        if len(pieces) == 1:
            return cls.of(pieces[0])
        places: list[tuple[int, str]] = []
        origins: list[tuple[int, Span]] = []
        at = 0
        for piece in map(cls.of, pieces):
            if places and not piece.places and piece.strip():
                places.append((at, "notes"))  # or the source before it would be cited for it
            places += [(at + offset, label) for offset, label in piece.places]
            origins += [(at + offset, span) for offset, span in piece.origins]
            at += len(piece)
        material = cls("".join(pieces))
        material.places, material.origins = places, origins
        return material

    def cited(self, start: int = 0, end: int | None = None) -> str:
        """A range of the text, with a `[label]` line wherever a new place begins."""
        return cite(self, self.places, start, end)

    def part(self, start: int, end: int) -> "Material":
        """A range of the text, which still knows its places and sources."""
        part = Material(self[start:end])
        before = [(0, label) for offset, label in self.places if offset <= start][-1:]
        part.places = before + [(offset - start, label) for offset, label in self.places if start < offset < end]
        part.origins = [(at - start, whole) for at, whole in self.origins]
        return part

    def locate(self, ranges: Iterable[tuple[int, int]] | None = None) -> list[Span]:
        """Where ranges of this text, or all of it, lie in the stored sources."""
        return [
            Span(whole.source, max(start - at, 0), min(end - at, whole.end))
            for start, end in ([(0, len(self))] if ranges is None else ranges)
            for at, whole in self.origins
            if start < at + whole.end and end > at
        ]


def spans_in(inputs: dict[str, Any]) -> list[Span]:
    """The sources that a step's inputs hold."""
    return [span for value in inputs.values() if isinstance(value, Material) for span in value.locate()]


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
