"""A lookup's notes on several files. Each file's stand under a heading, so they can be dealt out and accounted for."""

import re
from itertools import pairwise

from ...core.material import Material, Range
from ..citing.labels import labelled_size

_HEADING = re.compile(r"^From (?:all|a share|\d+%) of (.+):$", re.MULTILINE)


def heading(share: str, name: str) -> Material:
    return Material(f"From {share} of {name}:")


def headings(notes: Material) -> dict[int, str]:
    """Each file's name by where its notes begin, if there are several. A source's own words are never a heading."""
    found = {line.start(): line[1] for line in _HEADING.finditer(notes) if not any(notes.within(*line.span()))}
    return found if len(set(found.values())) > 1 else {}


def whole_files(notes: Material, room: int) -> list[Range]:
    """Parts within the room that never divide a file's notes. Those that are larger by themselves stand alone."""
    starts, used = [0], 0
    for start, end in pairwise([0, *list(headings(notes))[1:], len(notes)]):
        size = labelled_size(notes.part(start, end))
        if used and used + size > room:
            starts, used = [*starts, start], 0
        used += size
    return list(pairwise([*starts, len(notes)]))


def cited_files(notes: Material) -> list[str]:
    """The files that the notes cite or quote."""
    return list(dict.fromkeys([*(each.source for each in notes.citations), *(each.name for each in notes.origins)]))


def left_out(names: list[str], notes: Material) -> list[str]:
    cited = set(cited_files(notes))
    return [name for name in dict.fromkeys(names) if name not in cited]
