"""From a citation, as a model wrote it, to the sentences that it most likely rests on."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, chain
from typing import Literal

from ..core.trace import Span
from ..reduction import search_terms
from .sheets import Sheet

_BRACKET = re.compile(r"[\[【]([^\[\]【】\n]{1,400})[\]】](?!\()")
_JOINT = re.compile(r"( ?[,;:，；：、] ?| (?:to|and) | ?[-–—至] ?)")
_RANGE = {"to", "-", "–", "—", "至"}
_NUMBERED = re.compile(r"^(?:(p)(?:p|ages?)?\.?|(slide)s?)(?=\d)|^第(?=\d+页$)|(?<=\d)页$")
_SENTENCE = re.compile(r"\S.{0,400}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,400}", re.MULTILINE)
_LONGEST = 100  # characters of a name or a place in a label
_CLAIM = 1500  # characters beside a citation that are compared with the source
_COMMON = 300  # sentences from which a word no longer tells them apart


@dataclass(frozen=True)
class Words:
    """A stretch of an answer. `unread` cites text that reached no model, and `missing` a place that is not there."""

    text: str
    kind: Literal["plain", "seen", "unread", "missing"] = "plain"
    target: Span | None = None


@dataclass(frozen=True)
class _Mention:
    start: int  # within the bracket
    end: int
    sheet: Sheet
    ranges: tuple[tuple[int, int], ...]  # of the source; none, if it has no such place
    is_name: bool = False


class Citations:
    """Links texts to sheets, and notes on each sheet the spans that were cited."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._sheets = sheets
        self._named: dict[str, list[Sheet]] = defaultdict(list)
        self._places: dict[Sheet, dict[str, list[tuple[int, int]]]] = {sheet: defaultdict(list) for sheet in sheets}
        for sheet in sheets:
            self._named[_key(sheet.name)].append(sheet)
            for start, end, place in sheet.extents():
                self._places[sheet][_key(place)].append((start, end))
        self._index = cache(_Index)

    def linked(self, text: str) -> list[Words]:
        """The whole text, in order, with each citation apart."""
        words, at, claim, claim_start = [], 0, "", 0
        for bracket in _BRACKET.finditer(text):
            before = text[max(claim_start, bracket.start() - _CLAIM) : bracket.start()]
            if before.rpartition("\n")[2].strip(" ,;") or (claim_start and "\n" not in before):
                claim = before.rpartition("\n")[2].strip(" ,;") or claim
            else:  # an extract has its label on a line above
                claim = text[bracket.end() : bracket.end() + _CLAIM].strip().partition("\n")[0]
            for mention in self._mentions(bracket[1]):
                start, end = bracket.start(1) + mention.start, bracket.start(1) + mention.end
                words += [Words(text[at:start]), self._link(text[start:end], mention, claim)]
                at, claim_start = end, bracket.end()
        return [*words, Words(text[at:])]

    def _mentions(self, inside: str) -> Iterator[_Mention]:
        """A name and its first place are one mention, and so are the two ends of a range."""
        held = None
        for joint, found in self._terms(inside):
            if held and held.is_name and not found.is_name:
                held = replace(found, start=held.start)
            elif held and joint in _RANGE and held.sheet is found.sheet and held.ranges and found.ranges:
                both = sorted([held.ranges[0], found.ranges[-1]])
                held = replace(held, end=found.end, ranges=((both[0][0], both[1][1]),))
            else:
                yield from filter(None, [held])
                held = found
        yield from filter(None, [held])

    def _terms(self, inside: str) -> Iterator[tuple[str, _Mention]]:
        """Each name or place, after its joint. These may hold joints themselves, so the longest reading wins."""
        pieces = _JOINT.split(inside)
        edges = [0, *accumulate(map(len, pieces))]
        sheets, unit, at = self._sheets if len(self._sheets) == 1 else (), "", 0
        is_named = False
        while at < len(pieces):
            joint, start = pieces[at - 1].strip() if at else "", edges[at]
            for last in reversed(range(at, min(bisect_left(edges, start + _LONGEST), len(pieces)), 2)):
                end = edges[last + 1]
                key = _key(inside[start:end])
                if key in self._named:
                    sheets, is_named, unit = self._named[key], True, ""
                    yield joint, _Mention(start, end, sheets[0], ((0, len(sheets[0].text)),), is_name=True)
                    break
                key = unit + key if key.isdigit() else key
                is_place = is_named or _NUMBERED.match(key)  # with no name, `[Summary]` is likelier just words
                if sheet := next((s for s in sheets if key and is_place and key in self._places[s]), None):
                    unit = key.rstrip("0123456789")
                    yield joint, _Mention(start, end, sheet, tuple(self._places[sheet][key]))
                    break
            else:
                if not is_named or re.search(r"\.[a-z]\w{1,3}$", key):  # another file, which this run did not have
                    sheets, is_named = (), False
                elif _NUMBERED.match(key) and any(sheets[0].places[-1][1]):
                    yield joint, _Mention(start, end, sheets[0], ())
            at = last + 2

    def _link(self, text: str, mention: _Mention, claim: str) -> Words:
        if not mention.ranges:
            return Words(text, "missing")
        sheet = mention.sheet
        was_seen = any(sheet.seen_within(start, end) for start, end in mention.ranges)
        target = Span(sheet.source.id, *self._index(sheet, was_seen).best(claim, mention.ranges))
        sheet.cited.add(target)
        return Words(text, "seen" if was_seen else "unread", target)


class _Index:
    """A sheet's sentences, by word. Where part of a place was seen, an answer can only rest on that part."""

    def __init__(self, sheet: Sheet, only_seen: bool) -> None:
        self._text = text = sheet.text
        parts = [(start, end) for start, end, _ in sheet.extents()]
        parts = [seen for part in parts for seen in sheet.seen_within(*part)] if only_seen else parts
        self._sentences = [match.span() for part in parts for match in _SENTENCE.finditer(text, *part)]
        self._holding: dict[str, list[int]] = defaultdict(list)
        for number, (start, end) in enumerate(self._sentences):
            for term in search_terms(text[start:end]):
                self._holding[term].append(number)

    def best(self, claim: str, ranges: Sequence[tuple[int, int]]) -> tuple[int, int]:
        runs = [(bisect_left(self._sentences, (a,)), bisect_left(self._sentences, (b,))) for a, b in ranges]
        if not (runs := [(a, b) for a, b in runs if a < b]):
            return ranges[0]

        def holding(term: str) -> list[int]:
            numbers = self._holding.get(term, [])
            return list(chain(*(numbers[bisect_left(numbers, a) : bisect_left(numbers, b)] for a, b in runs)))

        scores: Counter[int] = Counter()
        holders = sorted(filter(None, map(holding, search_terms(claim))), key=len)
        for numbers in holders[: max(bisect_left(holders, _COMMON, key=len), 3)]:
            weight = math.ceil(100 * math.log(1 + sum(b - a for a, b in runs) / len(numbers)))
            scores.update(dict.fromkeys(numbers, weight))
        first = last = min(scores, key=lambda number: (-scores[number], number), default=runs[0][0])
        quoted = "".join(claim.split())

        def is_quoted(a: int, b: int) -> bool:
            return "".join(self._text[self._sentences[a][0] : self._sentences[b][1]].split()) in quoted

        while first > 0 and is_quoted(first - 1, last):
            first -= 1
        while last + 1 < len(self._sentences) and is_quoted(first, last + 1):
            last += 1
        return self._sentences[first][0], self._sentences[last][1]


def _key(words: str) -> str:
    """One spelling for `p. 3`, `pp.3`, `Page 3` and `第3页`."""
    return _NUMBERED.sub(
        lambda match: match[1] or match[2] or "p" * (match[0] == "第"), "".join(words.casefold().split())
    )
