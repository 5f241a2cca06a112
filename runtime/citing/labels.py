"""Short labels, such as `[#12]`, for the passages of one request, and their way back to spans."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from itertools import groupby

from ...core.material import Material, Origin, brackets
from ...core.places import LABEL
from ...core.trace import Citation, Doubt, Span
from ...reduction import count_tokens, passages

UNKNOWN = "[?]"  # takes the place of a label that was never given

COARSEST = 8  # passages under one label

_TOKENS = 4  # of a label
_LONGEST_RANGE = 30  # labels
_MOST_SPANS = 20  # under a place that is cited as a whole: more would prove nothing
_BRACKET = re.compile(rf" ?(?:\[#[^\[\]\n]{{1,300}}\]|{LABEL}(?!\()|【[^【】\n]{{1,300}}】)")
_JOINT = re.compile(r"(?<=[\]】])[ ,，]{1,2}\Z")  # it goes, if the same citation follows
_NUMBERS = re.compile(r"(?:#?\d{1,6}(?: ?[-–,;，、] ?| |$))+")
_NUMBER = re.compile(r"(\d+)(?: ?[-–] ?#?(\d+))?")
_NAMES_A_PLACE = re.compile(r"\w\.[a-z]\w{1,4}(?:$|[,;， ])|^(?:pp?\.|pages?|slide) ?\d", re.IGNORECASE)


class Labels:
    def __init__(self, quoted: str = "") -> None:
        """A bracket that stands in `quoted`, or in a text that is shown, is never taken for an invention."""
        self._passages: list[tuple[Material, Origin] | tuple[str, Citation]] = []
        self._places: dict[str, list[tuple[str, Citation] | tuple[Material, Origin]]] = defaultdict(list)
        self._numbers: dict[tuple[str, int, int], int] = {}
        self._quoted = [quoted]

    def show(self, text: Material, room: float = math.inf) -> str:
        """The text as a model gets it: a label before each passage of a source, and in the place of each bracket.

        Where `room` tokens would not hold so many labels, neighbouring passages share one.
        """
        text = self.know(without_lines(text).cited())
        found = list(_passages(text, 1))
        if room < math.inf and (spare := room - count_tokens(text)) < _TOKENS * len(found):
            found = list(_passages(text, min(math.ceil(1.2 * _TOKENS * len(found) / max(spare, 1)), COARSEST)))
        marks = [(start, start, f"[#{self._number(passage)}] ") for start, passage in found]
        for at, group in groupby((each for each in text.citations if each.at), lambda each: each.at or (0, 0)):
            label = text[at[0] + 1 : at[1] - 1]
            marks.append((at[0], at[1], "".join(f"[#{self._number((label, each))}]" for each in group)))
        pieces, cursor = [], 0
        for start, end, mark in sorted(marks):
            pieces += [text[cursor:start].replace("[#", "[ #"), mark]
            cursor = end
        return "".join([*pieces, text[cursor:].replace("[#", "[ #")])

    def know(self, text: Material) -> Material:
        """From now on a reply may cite the text's places by name, as in `[10-k.pdf, p. 23]`."""
        self._quoted.append(text)
        for origin in text.origins:
            for name in {origin.label, origin.name}:
                self._places[name].append((text, origin))
        for each in text.citations:
            label = text[each.at[0] + 1 : each.at[1] - 1] if each.at else each.source
            for name in {label, each.source}:
                self._places[name].append((label, each))
        return text

    def cited_passages(self) -> Iterator[str]:
        """The source's own words behind each label that stood for a bracket, unless they were shown already."""
        for number, (_, cited) in enumerate(self._passages, 1):
            if isinstance(cited, Citation) and not any(cited.quote in text for text in self._quoted):
                yield f"[#{number}] {cited.quote}"

    def resolve(self, reply: str) -> Material:
        """The reply with each label as a citation that a person can read. What was never given becomes a doubt."""
        pieces: list[str] = []
        cursor = 0
        for found in _BRACKET.finditer(reply):
            if (piece := self._resolved(found[0].lstrip())) is None:
                continue
            before, cursor = reply[cursor : found.start()], found.end()
            last = pieces[-1] if pieces and not before.strip(",，") else None
            if isinstance(last, Material) and last.citations and piece == last:
                last.citations = [*last.citations, *(each for each in piece.citations if each not in last.citations)]
            else:
                pieces += [before + " " * (found[0][0] == " " or last is not None), piece]
        return Material.joined([*pieces, reply[cursor:]])

    def so_far(self, reply: str) -> str:
        """What can be shown of a reply that is still being written."""
        opening = max(reply.rfind("["), reply.rfind("【"))
        is_open = opening >= 0 and len(reply) - opening < 300 and not re.search(r"[\]】\n]", reply[opening:])
        return str(self.resolve(_JOINT.sub("", reply[:opening] if is_open else reply)))

    def _resolved(self, bracket: str) -> Material | None:
        """`None` for a bracket that is just words."""
        inside = bracket[1:-1].strip()
        if inside in self._places:
            spans = self._places[inside]
            return brackets([(inside, _cited(each)[1]) for each in spans]) if len(spans) <= _MOST_SPANS else None
        is_label = inside.startswith("#")
        if not is_label and any(bracket in text for text in self._quoted):
            return None
        if _NUMBERS.fullmatch(inside):
            numbers = [n for a, b in _NUMBER.findall(inside) for n in range(int(a), int(b or a) + 1)[:_LONGEST_RANGE]]
            if numbers and all(0 < number <= len(self._passages) for number in numbers):
                return brackets([_cited(self._passages[number - 1]) for number in dict.fromkeys(numbers)])
            return _doubted(UNKNOWN, bracket) if is_label and not any(bracket in t for t in self._quoted) else None
        is_invented = _NAMES_A_PLACE.search(inside) or inside.partition(",")[0] in self._places
        return _doubted(bracket, bracket) if is_invented and self._places else None

    def _number(self, passage: tuple[Material, Origin] | tuple[str, Citation]) -> int:
        where = passage[1]
        key = (where.name, *where.span[1:]) if isinstance(where, Origin) else (where.source, where.start, where.end)
        if key not in self._numbers:
            self._passages.append(passage)
            self._numbers[key] = len(self._passages)
        return self._numbers[key]


def labelled_size(text: Material, model: str = "", each: int = 1) -> int:
    """The tokens of a text with a label for `each` passages, at the most."""
    places = sum(count_tokens(label, model) + 3 for label in {label for _, label in without_lines(text).places})
    labels = sum(math.ceil(len(passages(text, origin.at, origin.end)) / each) for origin in text.origins)
    return count_tokens(text, model) + places + _TOKENS * labels


def without_lines(text: Material) -> Material:
    """The text with no line numbers among its places. They tell a model nothing, and its labels lead to them."""
    if not any(", lines " in label for _, label in text.places):
        return text
    bare = copy(text)
    bare.places = [(at, label.partition(", lines ")[0]) for at, label in text.places]
    return bare


def without_labels(text: str) -> str:
    return re.sub(r" ?\[#[\d#,;– -]+\]", "", text)


def _passages(text: Material, each: int) -> Iterator[tuple[int, tuple[Material, Origin]]]:
    for at, (source, first, last), *names in text.origins:
        found = passages(text, at, at + last - first)
        for index in range(0, len(found), each):
            start, end = found[index][0], found[min(index + each, len(found)) - 1][1]
            yield start, (text, Origin(start, Span(source, first + start - at, first + end - at), *names))


def _cited(passage: tuple[Material, Origin] | tuple[str, Citation]) -> tuple[str, Citation]:
    """A passage becomes a citation only when it is cited, since few are."""
    text, where = passage
    return (text, where) if isinstance(where, Citation) else (where.label, Material.of(text).citation(where))


def _doubted(text: str, written: str) -> Material:
    piece = Material(text)
    piece.doubts = [Doubt(kind="citation", text=written, at=(0, len(text)))]
    return piece
