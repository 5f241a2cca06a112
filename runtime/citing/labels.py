"""Short labels, such as `[#12]`, for the passages of one request, and their way back to spans."""

import math
import re
import threading
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from itertools import chain, count, filterfalse, groupby
from typing import NamedTuple

from cachetools import LRUCache, cached

from ...core.material import Material, brackets
from ...core.places import LABEL
from ...core.trace import Citation, Doubt
from ...reduction import count_tokens, passages

UNKNOWN = "[?]"  # takes the place of a label that was never given
COARSEST = 8  # passages under one label

_TOKENS = 4  # of a label
_LONGEST_RANGE = 30  # labels
_MOST_SPANS = 20  # under a place that is cited as a whole: more would prove nothing
_BRACKET = re.compile(
    rf" ?(?:\\?\[#[^\[\]\n]{{1,300}}\]|{LABEL}(?!\()|[【［][^【】［］\n]{{1,300}}[】］]|[(（]#[\d#,，、 ]{{1,60}}[)）])"
)
# The end of a reply that may yet become a bracket, or go because the same citation follows.
_UNSETTLED = re.compile(
    r"(?:(?<=[\]】］)）])[ ,，]{0,2})?(?:\\?[\[【［][^\]】］\n]{0,300}|[(（](?:#[\d#,，、 ]{0,60})?|\\)?\Z"
)
_LIST = re.compile(r"#[\d#,;，、 –-]+")
_NUMBER = re.compile(r"(#?) ?(\d{1,6})(?: ?[-–] ?#?(\d{1,6}))?")
_NAMES_A_PLACE = re.compile(r"\w\.[a-z]\w{1,4}(?:$|[,;， ])|^(?:pp?\.|pages?|slide) ?\d", re.IGNORECASE)


class _Target(NamedTuple):
    label: str  # as a person reads it
    cite: Callable[[], Citation]  # few passages are cited, so a citation is made only then


class Labels:
    def __init__(self, quoted: str = "") -> None:
        """A bracket that stands in `quoted`, or in a text that is shown, is never taken for a label or an invention."""
        # A passage is only the index of its text and its range, since thousands of objects would busy the collector.
        self._targets: dict[int, _Target | tuple[int, int, int]] = {}
        self._numbers: dict[tuple[object, ...], int] = {}
        self._places: dict[str, list[_Target]] = defaultdict(list)
        self._quotes: dict[int, str] = {}  # behind the labels that stood for brackets
        self._quoted: list[Material] = []
        self._taken: set[int] = set()
        self._free = filterfalse(self._taken.__contains__, count(1))
        self._settled = "", ""  # the start of a reply that is being written, and what was shown of it
        self.know(Material(quoted))

    def show(self, text: Material, room: float = math.inf) -> str:
        """The text as a model gets it: a label before each passage of a source, and in the place of each bracket.

        Where `room` tokens would not hold so many labels, neighbouring passages share one.
        """
        text = self.know(without_lines(text).cited())
        found = list(_passages(text, 1))
        if room < math.inf and (spare := room - count_tokens(text)) < _TOKENS * len(found):
            found = list(_passages(text, min(math.ceil(1.2 * _TOKENS * len(found) / max(spare, 1)), COARSEST)))
        index = len(self._quoted) - 1
        marks = [(start, start, f"[#{self._number(key, (index, start, end))}] ") for start, end, key in found]
        return _marked(text, marks + self._for_brackets(text, with_names=True))

    def show_brackets(self, text: Material) -> str:
        """A text that will be written again: only its citations become labels."""
        return _marked(text, self._for_brackets(self.know(text), with_names=False))

    def know(self, text: Material) -> Material:
        """From now on a reply may cite the text's places by name, as in `[10-k.pdf, p. 23]`."""
        self._quoted.append(text)
        self._taken.update(map(int, re.findall(r"\[#(\d{1,6})", text)))
        known = [(origin.name, _Target(origin.label, partial(text.citation, origin))) for origin in text.origins]
        known += [(each.source, _Target(_inside(text, each), each.model_copy)) for each in text.citations if each.at]
        for name, target in known:
            for key in {name, target.label}:
                self._places[key].append(target)
        return text

    def cited_passages(self) -> Iterator[str]:
        """The source's own words behind each label that stood for a bracket, unless they were shown already."""
        return (f"[#{n}] {quote}" for n, quote in self._quotes.items() if not any(quote in t for t in self._quoted))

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
        start, shown = self._settled if reply.startswith(self._settled[0]) else ("", "")
        unsettled = _UNSETTLED.search(reply, len(start))
        rest = reply[len(start) : unsettled.start() if unsettled else None]
        shown += self.resolve(rest)
        if rest[-1:].isalpha():  # nothing that follows can change it now
            self._settled = start + rest, shown
        return shown

    def _for_brackets(self, text: Material, with_names: bool) -> list[tuple[int, int, str]]:
        """Among notes on several sources, a name stands wherever the source changes."""
        marks, named = [], ""
        with_names = with_names and len({each.source for each in text.citations}) > 1
        for (start, end), group in groupby((each for each in text.citations if each.at), lambda c: c.at or (0, 0)):
            mark = ""
            for each in group:
                key = (each.source, each.source_id, each.start, each.end)
                self._quotes[number := self._number(key, _Target(_inside(text, each), each.model_copy))] = each.quote
                mark += f"[#{number}]"
            marks.append((start, end, f"{mark} ({each.source})" if with_names and each.source != named else mark))
            named = each.source
        return marks

    def _resolved(self, bracket: str) -> Material | None:
        """`None` for a bracket that is just words."""
        inside = bracket.strip("\\")[1:-1].strip("\\ ")
        if targets := self._places.get(inside):
            return brackets([(inside, each.cite()) for each in targets]) if len(targets) <= _MOST_SPANS else None
        if any(bracket in text for text in self._quoted):
            return None
        ranges = [(int(a), int(b or a)) for sign, a, b in _NUMBER.findall(inside) if sign or _LIST.fullmatch(inside)]
        numbers = dict.fromkeys(number for a, b in ranges for number in range(a, b + 1)[:_LONGEST_RANGE] or [a])
        cited = [self._cited(self._targets[number]) for number in numbers if number in self._targets]
        if cited or (numbers and bracket[0] not in "(（" and inside.startswith("#")):
            unknown = [_doubted(UNKNOWN, bracket)] * (len(cited) < len(numbers))
            return Material.joined([*[brackets(cited)] * bool(cited), *unknown], " ")
        is_invented = _NAMES_A_PLACE.search(inside) or inside.partition(",")[0] in self._places
        return _doubted(bracket, bracket) if is_invented and self._places else None

    def _number(self, key: tuple[object, ...], target: _Target | tuple[int, int, int]) -> int:
        if key not in self._numbers:
            self._numbers[key] = next(self._free)
            self._targets[self._numbers[key]] = target
        return self._numbers[key]

    def _cited(self, target: _Target | tuple[int, int, int]) -> tuple[str, Citation]:
        if isinstance(target, _Target):
            return target.label, target.cite()
        text = self._quoted[target[0]]
        origin = next(text.within(*target[1:]))
        return origin.label, text.citation(origin)


def labelled_size(text: Material, model: str = "", each: int = 1) -> int:
    """The tokens of a text with a label for `each` passages, at the most."""
    places = sum(count_tokens(label, model) + 3 for label in {label for _, label in without_lines(text).places})
    labels = sum(math.ceil(len(_edges(text[origin.at : origin.end])) / 2 / each) for origin in text.origins)
    places += sum(count_tokens(name, model) + 2 for name, _ in groupby(each.source for each in text.citations))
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


def _passages(text: Material, each: int) -> Iterator[tuple[int, int, tuple[object, ...]]]:
    """Each run of so many passages: its range in the text, and where it is from."""
    for at, (source, first, last), name, *_ in text.origins:
        edges = _edges(text[at : at + last - first])
        for index in range(0, len(edges), 2 * each):
            start, end = edges[index], edges[min(index + 2 * each, len(edges)) - 1]
            yield at + start, at + end, (name, source, first + start, first + end)


@cached(LRUCache(8192), key=hash, lock=threading.Lock())
def _edges(text: str) -> "array[int]":
    """The start and the end of each passage. They are kept, since a text is measured and then shown."""
    return array("i", chain.from_iterable(passages(text)))


def _marked(text: str, marks: list[tuple[int, int, str]]) -> str:
    pieces, cursor = [], 0
    for start, end, mark in sorted(marks):
        pieces += [text[cursor:start], mark]
        cursor = end
    return "".join([*pieces, text[cursor:]])


def _inside(text: str, cited: Citation) -> str:
    return text[cited.at[0] + 1 : cited.at[1] - 1] if cited.at else cited.source


def _doubted(text: str, written: str) -> Material:
    piece = Material(text)
    piece.doubts = [Doubt(kind="citation", text=written, at=(0, len(text)))]
    return piece
