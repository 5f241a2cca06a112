"""The units that are kept or left out whole (sentences, rows and turns), and what each needs above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .characters import DIGIT, STOP, UPPER, Characters, Flags, Ints, before, count_between, latest, scan
from .lines import CITATION, HEADING, MARK, PROSE, ROW, TURN, find_lines, trim
from .shapes import MEASURE, SENTENCE_END

SPEAKER = MARK + 1  # the name that opens a long turn
SAME_LINE, NEW_LINE, NEW_PARAGRAPH, NEW_SECTION = range(4)

_WHOLE_TURN = 320  # a turn up to this many characters is one unit
_LONGEST_SENTENCE = 3000
_LONGEST_RUN = 600  # of text that does not end as a sentence does
_CUTS = ("},\n", "}, ", "},", "\n", ". ", "; ", "；", "\\n", ", ", "，", ",", " ")
_MANY_TABLES = re.compile(r"\b(?:[Tt]ables|[Tt]abular|[Uu]nless otherwise)\b|各表|除(?:非?另有|特别)[说注]明")
_REACH = 6000  # characters over which a measure for several tables is trusted
_HEADER_CELLS = re.compile(r"\|\s*\||[-|: ]+$|(?:\D|\b(?:19|20)\d\d\b|\b\d\d?,)*+$")


@dataclass(frozen=True)
class Units:
    chars: Characters
    starts: Ints
    ends: Ints
    roles: Ints
    breaks: Ints  # what separates the unit from the one before it
    sizes: Ints  # characters, with an ideograph as four, which is roughly in proportion to tokens
    tables: Ints  # this and the next three hold the index of the unit that governs this one, or -1
    headings: Ints
    speakers: Ints
    citations: Ints
    fragments: Flags  # not a sentence, so that it may be cut anywhere
    words: Ints  # how many words of letters it has
    capitals: Ints  # and how many of them are capitalized

    def __len__(self) -> int:
        return len(self.starts)

    def text(self, unit: int) -> str:
        return self.chars.text[self.starts[unit] : self.ends[unit]]

    def holding(self, positions: Ints) -> Ints:
        """The unit that each position is in."""
        return self.starts.searchsorted(positions, "right") - 1

    def groups(self) -> Ints:
        """The number of the table or paragraph that each unit is in."""
        opens = np.where(self.tables >= 0, self.tables == np.arange(len(self)), self.breaks != SAME_LINE)
        groups: Ints = np.cumsum(opens) - int(opens[0])
        return groups

    def is_talk(self) -> bool:
        return bool(((self.roles == TURN) | (self.speakers >= 0)).mean() >= 0.5)

    def table_head(self, first: int) -> list[int]:
        """A table's header rows (the first, and those under it that hold no amounts), its title and its measures."""
        head = [first]
        for row in range(first + 1, min(first + 4, len(self))):
            if self.tables[row] != first or not _HEADER_CELLS.match(self.text(row)) or self.text(row).endswith(":"):
                break
            head.append(row)
            if not self.text(row).strip("|-: ") and self.text(first).strip("| "):
                break
        measures = self.measures(first)
        titles = [line - 1 for line in measures if line and self.roles[line - 1] == HEADING]
        return list(dict.fromkeys([*head, *self._captions(first), *measures, *titles]))

    def measures(self, first: int) -> list[int]:
        """The lines that say what a table's figures are counted in: its own, or else one made for several tables."""
        own = [row for row in range(first, min(first + 6, len(self))) if self.tables[row] == first]
        own = [row for row in own if _HEADER_CELLS.match(self.text(row))]
        for line in range(first - 1, max(first - 9, -1), -1):
            if self.roles[line] in (ROW, CITATION, MARK):
                break
            own.append(line)
            if self.text(line).startswith("#"):
                break
        if stated := [line for line in own if MEASURE.search(self.text(line))]:
            return stated[:2]
        start = self.starts.item(first)
        wide = [found.start() for found in _MANY_TABLES.finditer(self.chars.text, max(start - _REACH, 0), start)]
        lines = [line for line in self.holding(np.array(wide, np.intp)).tolist() if line > self.citations[first]]
        return [line for line in lines if MEASURE.search(self.text(line))][-1:]

    def _captions(self, first: int) -> Iterator[int]:
        """The lines that lead up to a table. One such as "Table 2: Sales" has the shape of a turn."""
        for line in range(first - 1, max(first - 5, -1), -1):
            if self.roles[line] not in (PROSE, HEADING, TURN) or self.sizes[line] > 320:
                return
            if not (self.text(line).endswith((":", "：")) or self.fragments[line] or line == first - 1):
                return
            yield line
            if not self.fragments[line] or self.sizes[line] > 100:
                return


def find_units(text: str) -> Units:
    """Cut a text that is not blank into units."""
    chars = scan(text)
    lines = find_lines(chars)
    opening = (~lines.wrapped).nonzero()[0]
    block_starts = lines.starts[opening]
    block_ends = lines.ends[np.append(opening[1:] - 1, -1)]
    block_roles = lines.roles[opening]
    long_turn = (block_roles == TURN) & (
        block_ends - block_starts + 3 * count_between(chars.ideographs, block_starts, block_ends) > _WHOLE_TURN
    )

    marks = (chars.kinds == STOP).nonzero()[0]
    holder = block_starts.searchsorted(marks, "right") - 1
    marks = marks[
        ((block_roles == PROSE) | long_turn)[holder]
        & (marks + 1 < block_ends[holder])
        & ((chars.kinds[marks + 1] != DIGIT) | (chars.codes[marks] > 127))
    ]
    stops = np.array([end.end() for mark in marks.tolist() if (end := SENTENCE_END.match(text, mark))], np.intp)
    cuts = np.sort(np.concatenate((block_starts, stops, lines.body_starts[opening[long_turn]], [len(text)])))
    starts, ends = _between(chars, cuts)
    limit = np.where(
        _ends_sentence(chars, ends) | (block_roles[block_starts.searchsorted(starts, "right") - 1] == ROW),
        _LONGEST_SENTENCE,
        _LONGEST_RUN,
    )
    if len(runs := (ends - starts > limit).nonzero()[0]):
        extra = [cut for run in runs for cut in _cut_run(text, int(starts[run]), int(ends[run]))]
        starts, ends = _between(chars, np.sort(np.concatenate((cuts, extra))))

    block = block_starts.searchsorted(starts, "right") - 1
    opens = starts == block_starts[block]
    roles = np.where(long_turn[block], np.where(opens, SPEAKER, PROSE), block_roles[block])
    initials = chars.kinds.take(chars.word_starts)
    words, capitals = (
        count_between(chars.word_starts[which], starts, ends) for which in (initials >= UPPER, initials == UPPER)
    )
    # A clause's title may end in a full stop and share its line, as in "8.5 Governing Law. This agreement…".
    titled = (ends - starts < 70) & (capitals > 0.6 * words) & (chars.codes[ends - 1] == ord("."))
    roles[titled & (opens | before(opens & (words == 0))) & (block_roles[block] == PROSE)] = HEADING
    heading, citation = roles == HEADING, roles == CITATION
    breaks = np.where(opens, NEW_LINE + lines.spaced[opening[block]], SAME_LINE)
    breaks[heading | citation] = NEW_SECTION
    breaks[before(heading | citation)] = SAME_LINE

    table_lines = lines.tables[opening[block]]
    citations, headings = latest(citation), latest(heading)
    return Units(
        chars,
        starts,
        ends,
        roles,
        breaks,
        sizes=ends - starts + 3 * count_between(chars.ideographs, starts, ends),
        tables=np.where(table_lines < 0, -1, starts.searchsorted(lines.starts[table_lines])),
        headings=np.where(headings > citations, headings, -1),
        speakers=np.where(long_turn[block], latest(opens), -1),
        citations=citations,
        fragments=~_ends_sentence(chars, ends) & (roles != ROW),
        words=words,
        capitals=capitals,
    )


def _between(chars: Characters, cuts: Ints) -> tuple[Ints, Ints]:
    starts, ends = trim(chars, cuts[:-1], cuts[1:])
    filled = starts < ends
    return starts[filled], ends[filled]


def _ends_sentence(chars: Characters, ends: Ints) -> Flags:
    closed: Flags = (chars.kinds[ends - 1] == STOP) | (chars.kinds[ends - 2] == STOP) & (chars.kinds[ends - 1] < STOP)
    return closed


def _cut_run(text: str, start: int, end: int) -> Iterator[int]:
    """Places to cut a long run with no sentence end: between records or lines if possible, else between words."""
    while end - start > _LONGEST_RUN // 2:
        for mark in _CUTS:
            if (at := text.find(mark, start + 30, min(start + _LONGEST_RUN, end - 1))) >= 0:
                start = (
                    at + len(mark)
                    if "}" in mark or mark == "\n"
                    else max(at, text.rfind(mark, start, start + _LONGEST_RUN // 2)) + len(mark)
                )
                break
        else:
            if end - start <= _LONGEST_RUN:
                return
            start += _LONGEST_RUN // 2
        yield start
