"""An extract, laid out for a person to read: each passage as a point that ends with its citation."""

import re
from collections.abc import Iterator, Sequence

from ...core.material import Material, Origin, brackets
from ...core.places import GAP
from ...core.trace import Span

_HEADING = 60  # characters: so short a line stays with what follows, also on another page
_PARAGRAPH = re.compile(r"\S(?:.|\n(?![ \t]*\n))*")
_ENDS_SENTENCE = re.compile(r"[.!?。！？][\"'”’)）]*$")


def as_points(extract: Material, best: Sequence[Span] = ()) -> Material:
    """The words are unchanged. Points with the `best` spans come first, in their order."""
    if extract.citations or not extract.origins:
        return extract.cited()

    def rank(point: list[Origin]) -> int:
        holds = (
            any(o.span.source == s.source and o.span.start < s.end and s.start < o.span.end for o in point)
            for s in best
        )
        return next((at for at, is_held in enumerate(holds) if is_held), len(best))

    return Material.joined([_written(extract, point) for point in sorted(_points(extract), key=rank)], "\n")


def _points(extract: Material) -> Iterator[list[Origin]]:
    """A point runs to a sentence's end, so that a heading stays with its text and a table with its title."""
    point: list[Origin] = []
    for origin in extract.origins:
        for found in _PARAGRAPH.finditer(extract, origin.at, origin.end):
            words = found[0].rstrip()
            is_heading = len(point) == 1 and point[0].name == origin.name and point[0].end - point[0].at < _HEADING
            if point and point[-1].label != origin.label and not is_heading:
                yield point
                point = []
            if words.lstrip("# ") != origin.place:  # the citation repeats it
                point += extract.within(found.start(), found.start() + len(words))
            if point and _ENDS_SENTENCE.search(words):
                yield point
                point = []
    yield from [point] * bool(point)


def _written(extract: Material, point: list[Origin]) -> Material:
    lines = []
    for before, origin in zip([point[0], *point], point, strict=False):
        lines += [GAP] * (GAP in extract[before.end : origin.at])
        lines += [re.sub(r"^#+ ", "", line.strip()) for line in extract[origin.at : origin.end].splitlines()]
    cited = brackets([(origin.label, extract.citation(origin)) for origin in point])
    return Material.joined(["- ", "\n  ".join(lines), " ", cited])
