"""Places for text that marks none: a clause, a heading, a speaker and date, or else lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from .document import Content, Places, by_heading, joined, paragraphs

# Each place costs a label in a request, so short pieces share one. A long piece is cut, so that it can be looked up.
_SHORT_CLAUSE, _SHORT_TURN, _LONG = 60, 300, 2000
_LAPSE = 4000  # Further from its heading than this, text is likely to be under one that was not recognised.

_COUNT = "[一二三四五六七八九十百千零〇\\d]{1,8}"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d? {_MONTH} \d{{4}}|{_MONTH} \d\d?, \d{{4}})"
)
_TIME = r"\d\d?:\d\d(?::\d\d)?(?:\s?[APap][Mm])?"
_NAME = r"(?:[A-Z][\w.'’-]{0,20}(?: [\w.'’-]{1,20}){0,3}|[a-z][\w.-]{1,20}|[一-鿿][\w·]{0,9})"
_TURN = re.compile(
    r"\n(?!\|)(?=[^\n:：\d]{0,70}+[:：\d])"  # Most lines are ruled out at once.
    rf"(?:[\[(=# -]{{0,6}}(?P<date>{_DATE})[,T ]{{0,2}})?(?:\[?{_TIME})?[\]) -]{{0,4}}"
    rf"(?:(?P<name>{_NAME})(?: ?[\[(（]?(?P<later>{_DATE})?[, ]{{0,2}}{_TIME}[\])）]?(?:[:：]|$)"
    rf"| ?[(（](?P<day>{_DATE})[)）][:：]|: |:$|：|(?(date)$|(?!)))|(?(date)|(?!)))",
    re.M,
)
# What follows the last clause is no part of it. Its title is often centred.
_ANNEX = re.compile(
    r"\n[ \t\xa0\u3000*]{0,80}+(?:(?P<annex>(?=[A-Z])(?i:exhibit|schedule|annex(?:ure)?|appendix|attachment|addendum)"
    r"(?:(?i:[ \xa0]no\.)?[ \xa0][“\"]?(?:\d{1,3}(?:\.\d{1,3}){0,4}[A-Z]?|[IVXL]{1,7}|[A-Z])(?:-\d\d?)?[”\"]?"
    r"(?=[.:]?[ \t\xa0*]*$|[.:]?\s{1,9}(?:to [^.\n]{1,80}$|[A-Z“\"(–—-]))|$)"
    rf"|附[件录錄](?: ?(?:{_COUNT}|[A-Z])|(?=[:：]|$)))|(?P<end>(?i:in witness whereof)|[(（]以下无正文))",
    re.M,
)
_SECTION = re.compile(
    _ANNEX.pattern + r"|\n(?!\|)[ \t\u3000]{0,12}(?:"
    r"#{1,6} (?P<marked>[^\n]{1,120})(?=\n\n)"
    r"|(?P<named>(?:Article|Section|Clause|Chapter|Item|Part"
    r"|ARTICLE|SECTION|CLAUSE|CHAPTER|ITEM|PART)"
    r"[ \xa0](?:\d{1,3}(?:\.\d{1,3}){0,4}[A-Z]?|[IVXL]{1,7}|[A-Z]))(?=[.:]?[ \t\xa0]*$|[.:]?\s{1,9}[A-Z“\"(–—-])"
    rf"|(?P<chinese>第{_COUNT}[条條章节節回])"
    r"|(?:§ ?)?(?P<number>\d{1,3}(?:\.\d{1,3}){1,4}|\d{1,3}(?=[.、．]))"
    r"(?=[.、．]?[ \t\xa0]{1,12}[A-Z“\"(]|[.、．]?[ \t\u3000]{0,4}(?![万亿元个倍年月日])[一-鿿])"
    r"|\((?P<letter>[a-z])\)\s"
    r"|(?P<title>[一二三四五六七八九十]{1,3}、[^\n。：]{1,30}|[A-Z][A-Z ,&'’/-]{3,40}$"
    r"|[^\n]{2,80}(?=\n(?:={3,}|-{3,})$))"
    r")",
    re.M,
)
_NUMBER = re.compile(r"(?:§|(?i:section|clause) )[\d.]+")
_RUN_IN = re.compile(
    r" (?<=[.;:”\"A-Z] )(?<!SECTION )(?<!ARTICLE )(?<!CLAUSE )(?<!No\. )"
    r"(?:(?P<named>(?:Section|SECTION) \d\d?\.\d\d?)\.? +(?=[A-Z])"
    r"|(?P<number>\d\d?(?:\.\d\d?){1,3}|\d\d?(?=\. ))\.? +(?=[A-Z“\"(])|\((?P<letter>[a-z])\) )"
)


class _Piece(NamedTuple):
    start: int
    name: str = ""
    date: str = ""


def plain_places(text: str) -> Places:
    """Where a citation of this text can point. A short text with no structure has none: its name is enough."""
    lined = "\n" + text  # A pattern that starts with a line end is fast, and its offset is then the line's own.
    turns = _turns(lined)
    pieces = turns or _without_doubts(list(_sections(lined)))
    if not pieces or text[: pieces[0].start].strip():
        pieces.insert(0, _Piece(0))
    pieces[0] = pieces[0]._replace(start=0)
    places, line = [], 1
    uses = Counter(piece[1:] for piece in pieces)
    for piece, end in _grouped(pieces, len(text), _SHORT_TURN if turns else _SHORT_CLAUSE):
        for start, stop in _cuts(text, piece.start, end):
            stretch = text[start:stop]
            first = line + stretch.count("\n", 0, len(stretch) - len(stretch.lstrip()))
            last = max(first, line + stretch.rstrip().count("\n"))
            lines = f"line {first}" if first == last else f"lines {first}-{last}"
            name = piece.name if start - piece.start < _LAPSE else ""
            is_enough = piece.name and start == piece.start and uses[piece[1:]] == 1
            parts = (piece.name, piece.date) if is_enough else (name, piece.date, lines)
            places.append((start, ", ".join(filter(None, parts))))
            line += stretch.count("\n")
    return tuple(places) if len(places) > 1 else ()


def by_section(blocks: Iterable[str], notes: Iterable[str] = ()) -> Content:
    """A word processor's document. Many have no heading but their title, and are cited by their clauses."""
    body = by_heading(paragraphs(blocks))
    if len(body.places) < 3 and len(plain := plain_places(body.text)) > len(body.places):
        body = Content(body.text, plain)
    elif body.places:  # An annex's title is seldom styled as a heading. Titles close together only list the annexes.
        found = [match for match in _ANNEX.finditer(body.text) if match["annex"]]
        gaps = [b - a for a, b in pairwise([-_SHORT_TURN, *(m.start() for m in found), len(body.text) + _SHORT_TURN])]
        alone = (m for m, around in zip(found, pairwise(gaps), strict=True) if min(around) > _SHORT_CLAUSE * 2)
        body = Content(body.text, tuple(sorted([*body.places, *((m.start() + 1, m["annex"]) for m in alone)])))
    return joined([body, Content(paragraphs(notes), ((0, "notes"),) if body.places else ())])


def _turns(lined: str) -> list[_Piece]:
    """Who speaks, and on which day, if the text is a conversation or a diary."""
    pieces, date, dated = [], "", 0
    for match in _TURN.finditer(lined):
        date = match["date"] or match["later"] or match["day"] or date
        dated += bool(match["date"])
        pieces.append(_Piece(match.start(), match["name"] or "", date))
    if len(pieces) < max(4, lined.count("\n") / 12):
        return []
    # A form has many labels, once each, and a page's footer has one, many times.
    names = Counter(piece.name for piece in pieces)
    takes_turns = len(names) * 2 <= len(pieces) and max(names.values()) <= len(pieces) * 0.7
    return pieces if takes_turns or dated * 2 > len(pieces) else []


def _sections(lined: str) -> Iterator[_Piece]:
    clause, letter = "", "a"
    for match in _marks(lined):
        start, kind = match.start(), match.lastgroup or ""
        if kind != "letter":
            name = "§" + match[kind] if kind == "number" else "" if kind == "end" else match[kind].strip()
            clause, letter = name if kind in ("named", "number", "annex") else "", "a"
            yield _Piece(start, name)
        elif clause and match[kind] == letter and (letter != "a" or match.re is _SECTION):
            yield _Piece(start, f"{clause}({letter})")  # Out of turn, (i) is a numeral inside a lettered clause.
            letter = chr(ord(letter) + 1)
        elif letter != "a" and match[kind] == "a" and match.re is _SECTION:  # A second list, of an unknown clause.
            clause, letter = "", "a"
            yield _Piece(start)


def _marks(lined: str) -> Iterator[re.Match[str]]:
    """What begins a line and is not a wrapped sentence's end ("subject to / Section 4."), and clauses run into one."""
    marks = []
    for match in _SECTION.finditer(lined):
        above = lined[max(match.start() - 50, 0) : match.start()]
        runs_on = (
            "\n" not in above and (above[-1:].islower() or above[-1:] == ",") and not above.endswith(("; and", "; or"))
        )
        is_title = match.lastgroup == "annex" and (match[0].isupper() or lined.startswith("\n", match.end()))
        if is_title or not (runs_on and match.lastgroup in ("named", "number", "letter", "annex")):
            marks.append(match)
    for match, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(lined)], strict=False):
        yield match
        yield from _RUN_IN.finditer(lined, match.end(), min(end, match.end() + _LAPSE * 10))


def _without_doubts(pieces: list[_Piece]) -> list[_Piece]:
    """Where the numbers jump, as from 10.2 to 10.4, a clause went unseen: the piece before holds more than it says."""
    numbers = [
        [int(n) for n in re.findall(r"\d+", found[0])] if (found := _NUMBER.match(p.name)) else [] for p in pieces
    ]
    for index, (one, following) in enumerate(pairwise(numbers)):
        level = next((n for n, pair in enumerate(zip(one, following, strict=False)) if pair[0] != pair[1]), None)
        if level is not None and (following[level] > one[level] + 1 or max(following[level + 1 :], default=0) > 1):
            pieces[index] = _Piece(pieces[index].start)
    return pieces


def _grouped(pieces: list[_Piece], length: int, short: int) -> Iterator[tuple[_Piece, int]]:
    """Each piece with its end. Short ones that follow each other become one, which keeps only what they share."""
    group: _Piece | None = None
    for piece, end in zip(pieces, [*(piece.start for piece in pieces[1:]), length], strict=True):
        is_short = end - piece.start < short and len(pieces) > 12
        if group and (not is_short or (piece.date != group.date and piece.start - group.start > short * 2)):
            yield group, piece.start
            group = None
        if not is_short:
            yield piece, end
        elif group:
            group = _Piece(group.start, date=group.date if group.date == piece.date else "")
        else:
            group = piece
    if group:
        yield group, length


def _cuts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Stretches of whole lines, which end with a paragraph where one ends nearby."""
    while end - start > _LONG * 1.5:
        cut = text.find("\n\n", start + _LONG // 2, start + _LONG) + 2
        if cut == 1:
            cut = text.find("\n", start + _LONG * 3 // 4, end - _SHORT_TURN) + 1
        if not cut:
            break
        yield start, cut
        start = cut
    yield start, end
