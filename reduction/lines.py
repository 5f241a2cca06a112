"""What each line of a text is: prose, a table row, a heading, a speaker's turn or a citation label."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from .characters import (
    DIGIT,
    IDEOGRAPH,
    LOWER,
    NEWLINE,
    STOP,
    UPPER,
    Characters,
    Flags,
    Ints,
    after,
    before,
    count_between,
    latest,
)
from .shapes import OPENER

PROSE, ROW, HEADING, TURN, CITATION, MARK = range(6)

_ROLES = {"heading": HEADING, "row": ROW, "citation": CITATION, "mark": MARK, "turn": TURN, "item": PROSE}
_SIGNED = re.compile("/s/ ")
_SHORT = 90  # the longest heading, in characters
_CAPTION = 140  # the longest line without figures inside a table
_MOST_CAPTIONS = 7
_TAIL = np.arange(1, 10)


@dataclass(frozen=True)
class Lines:
    """The lines that are not blank, without the white space around them."""

    starts: Ints
    ends: Ints
    roles: Ints
    body_starts: Ints  # where the words begin, after a speaker's name
    wrapped: Flags  # the line carries on the one above, as in text from a PDF
    spaced: Flags  # a blank line stands above
    tables: Ints  # the first line of the table that the line is in, or -1


def find_lines(chars: Characters) -> Lines:
    starts, ends, spaced = _bounds(chars)
    roles, body_starts, opens = np.zeros_like(starts), starts.copy(), np.zeros(len(starts), bool)
    if found := [(m.end() - 1, _ROLES[m.lastgroup or ""]) for m in OPENER.finditer(f"\n{chars.text}\n")]:
        at, role = np.array(found).T
        line = starts.searchsorted(at - 1, "right") - 1
        roles[line], body_starts[line], opens[line] = role, at, True

    first, last = chars.kinds[starts], chars.kinds[ends - 1]
    length = ends - starts + count_between(chars.ideographs, starts, ends)
    closed = (last == STOP) | (chars.kinds[ends - 2] == STOP) & (last < IDEOGRAPH)
    full = length >= min(max(0.7 * length.max(), 30), 64)
    # A wrapped sentence can put "as follows:" at the start of a line. A real speaker's name comes back.
    doubtful = (roles == TURN) & (first >= IDEOGRAPH) & before((roles == PROSE) & full & ~closed) & ~spaced
    if doubtful.any():
        names = {line: chars.text[starts[line] : body_starts[line]] for line in (roles == TURN).nonzero()[0]}
        turns = Counter(names.values())
        false = [
            line
            for line in doubtful.nonzero()[0]
            if turns[names[line]] < 2 or (first[line] == LOWER and " " in names[line])
        ]
        roles[false], opens[false] = PROSE, False
    lower = (first == LOWER) & ~opens

    # A PDF's table has no rules: its rows are the lines that end in figures.
    tail = chars.kinds[np.maximum(ends[:, None] - _TAIL, starts[:, None])]
    letters = ((tail >= UPPER) | (tail == IDEOGRAPH)).sum(1)
    figures = (letters <= 1) & (tail == DIGIT).any(1) & ~closed & (length < 240) & ~after(lower & (letters > 1))
    row = (roles == ROW) & (chars.codes[ends - 1] != ord("。")) | figures & ~opens
    caption = ~row & ~closed & (length < _CAPTION) & (roles == PROSE)
    tables = _tables(row, caption, spaced & (roles == ROW) | spaced & ~row & after(spaced | ~row))
    in_table = tables >= 0
    roles[roles == ROW] = PROSE
    roles[in_table] = ROW
    caption &= ~in_table

    # A line is wrapped when the one above ran to the margin, or stopped in mid-sentence.
    plain = roles == PROSE
    runs_on = (plain | (roles == TURN)) & (chars.codes[ends - 1] != ord(":"))
    unfinished = chars.codes[ends - 1] == ord(",")
    wrapped = (
        plain
        & ~opens
        & before(runs_on)
        & (before(full | unfinished) & ~spaced | lower & before(~closed & (length > 20)))
    )

    # The short lines under a signature are its name and job title.
    signature = np.zeros(len(starts), bool)
    signature[starts.searchsorted([found.start() for found in _SIGNED.finditer(chars.text)], "right") - 1] = True
    above = signature & runs_on
    for _ in range(3):
        above = before(above) & plain & ~signature & ~spaced & ~opens & (length < _SHORT) & ~closed
        wrapped |= above

    # A heading is a short line that stands alone and does not end as a sentence does.
    title = plain & (length < _SHORT) & ~closed & ~lower & ~unfinished & ~wrapped & ~after(wrapped)
    title &= (
        (chars.codes[ends - 1] != ord(":")) & (first >= IDEOGRAPH) & (length > 3) & (~figures | after(roles == TURN))
    )
    roles[title & (spaced | after(full | closed | in_table | (roles == TURN)))] = HEADING
    above = after(in_table) & ~in_table
    for _ in range(3):  # the short lines above a table are its title and column names
        above &= caption & ~wrapped & ~after(wrapped)
        roles[above] = HEADING
        above = after(above)
    return Lines(starts, ends, roles, body_starts, wrapped, spaced, tables)


def _tables(row: Flags, caption: Flags, parts: Flags) -> Ints:
    """A table is two or more rows, with at most a few captions such as "Current assets:" between any two."""
    rows = row.nonzero()[0]
    obstacles = np.cumsum(parts | ~(row | caption))[rows]
    linked = (rows[1:] - rows[:-1] <= _MOST_CAPTIONS + 1) & (obstacles[1:] == obstacles[:-1])
    steps = np.zeros(len(row) + 1, np.intp)
    steps[rows[:-1][linked] + 1] += 1
    steps[rows[1:][linked] + 1] -= 1
    continues = np.cumsum(steps[:-1]) > 0
    return np.where(continues | after(continues), latest(~continues), -1)


def _bounds(chars: Characters) -> tuple[Ints, Ints, Flags]:
    breaks = (chars.kinds == NEWLINE).nonzero()[0]
    starts, ends = trim(chars, np.concatenate(([0], breaks[:-1] + 1)), breaks)
    filled = starts < ends
    # A Windows line end is two breaks with nothing between them.
    number = np.cumsum((chars.codes[breaks - 1] != ord("\r")) | (chars.codes[breaks] != ord("\n")))[filled]
    return starts[filled], ends[filled], np.concatenate(([True], number[1:] - number[:-1] > 1))


def trim(chars: Characters, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The ranges without the white space at their ends. A blank range ends no later than it starts."""
    starts = np.minimum(starts + (chars.kinds[starts] <= NEWLINE), ends)
    ends = ends - (chars.kinds[ends - 1] <= NEWLINE)
    padded = (starts < ends) & ((chars.kinds[starts] <= NEWLINE) | (chars.kinds[ends - 1] <= NEWLINE))
    if padded.any():
        ink = np.concatenate(([-1], (chars.kinds > NEWLINE).nonzero()[0], [len(chars.kinds)]))
        starts[padded], ends[padded] = (
            ink[ink.searchsorted(starts[padded])],
            ink[ink.searchsorted(ends[padded]) - 1] + 1,
        )
    return starts, ends
