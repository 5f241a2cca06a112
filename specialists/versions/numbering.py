"""The numbers of clauses, and the references to them. Neither depends on where the lines happen to break."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ...reduction.numerals import spelt_numbers

_KIND = r"(?i:(?:sub-?)?(?:section|clause|paragraph)|article|chapter|part|item|schedule|exhibit|annex|appendix)"
_HAN = "[一二三四五六七八九十百零〇]{1,6}"
_DOTTED = r"\d{1,3}(?:\.\d{1,3}){0,5}"
_LETTER = r"[ivx]{2,6}|[IVX]{2,6}|[a-zA-Z]|aa|bb|cc|dd|ee"
_MARKER = re.compile(
    rf"""(?<!\S)(?:{_KIND}\s+(?P<named>(?:{_DOTTED}|[IVXL]{{1,7}}|[A-Z])\b\.?)(?=[\s*]*+(?:[-–—:][\s*]*+)?[A-Z(“"\[])
      | \**(?P<number>{_DOTTED}(?:[.)](?!\d))?)(?=\**\s[\s*]*+[^\sa-z\d%.,;:)|-]|(?<=\.)[A-Z\u4e00-\u9fff]|(?<=[.)])\s)
      | (?P<letter>(?:{_LETTER})[.)])(?=\s))
    | (?<![A-Za-z\d)])(?P<item>[(（](?:{_LETTER}|\d\d?|{_HAN})[)）])
    | 第\s*(?P<chinese>{_HAN}|{_DOTTED})\s*[条章节]
    | (?<![^\s。；：])(?P<listed>(?:{_HAN}|\d\d?)、|{_DOTTED}(?=[\u4e00-\u9fff])(?<=\.\d))""",
    re.VERBOSE,
)
_ONE = rf"(?:(?:{_DOTTED}|[IVXL]{{1,7}}\b|[A-Z]\b)|\(\w{{1,5}}\))(?:\s*\((?:{_LETTER}|\d\d?)\))*"
_REFERENCE = re.compile(
    rf"""(?:\b{_KIND}[sS]?\s|§)\s*{_ONE}(?:\s*(?:,|,?\s*(?:and/or|and|or|through|to)|[-–&])\s*{_ONE}
      (?!\s*(?:%|[.,]?\d|(?:business\s+)?(?:day|week|month|year|hour)))
    )* | 第\s*(?:{_HAN}|{_DOTTED})\s*[条章节款项] | \((?:{_LETTER})\)(?=\s+(?:above|below)\b)""",
    re.VERBOSE,
)
_AFTER_STOP = re.compile(r"""(?:[.!?。！？][)"”’]*|\A|\n\s*\n|\n[#>*\s-]*[#>*-])[\s*]*\Z""")
_AFTER_PAUSE = re.compile(r"(?:[:;：；]|[;,]\s+(?:and|or))\s*\Z")
_AFTER_WORD = re.compile(r"(?<!and)(?<! or)(?<=[a-z])[ \t\r]*\n[ \t]*\Z")
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}


@dataclass(frozen=True)
class Marker:
    opening: int  # where a word such as "Section" begins, or else the number
    start: int
    end: int
    label: str  # "4.2", "b" or "五"
    clause: str  # for an item such as (b), the label of the numbered clause that it is in


def find_markers(text: str) -> list[Marker]:
    """A figure is a clause's number only where a clause can begin, and only if others count on from it or up to it."""
    inside = {n for start, end in find_references(text) for n in range(start, end)}
    candidates = [found for found in _MARKER.finditer(text) if _could_open(found, inside)]
    styles: dict[tuple[str, int], list[tuple[re.Match[str], list[tuple[int, ...]]]]] = {}
    for found in candidates:
        label = _label(found)
        style = "digits" if label[0].isdecimal() else "letters" if label.isascii() else "chinese"
        depth = -1 if found["item"] else label.count(".")
        styles.setdefault((style, depth), []).append((found, _ordinals(label)))
    labels = Counter(map(_label, candidates))
    counted = set()
    for family in styles.values():
        for n, (found, ordinals) in enumerate(family):
            label = _label(found)
            # One number may be missing, where a clause was struck out, but not after what may be a wrapped line.
            step, reach = (1, 1) if _AFTER_WORD.search(text[max(found.start() - 9, 0) : found.start()]) else (2, 4)
            if (
                any(_follows(others, ordinals, step) for _, others in family[max(n - reach, 0) : n])
                or any(_follows(ordinals, others, step) for _, others in family[n + 1 : n + 1 + reach])
                or (step == 2 and _fills_a_gap(label, labels))
                or f"{label}.1" in labels
                or (label.endswith(".1") and label[:-2] in labels)
                or (found["item"] and not label.isdecimal())
            ):
                counted.add(found.start())
    markers, clause = [], ""
    for found in candidates:
        if found.start() in counted:
            is_item = found.lastgroup in ("item", "letter")
            clause = clause if is_item else _label(found)
            start, end = found.span(found.lastgroup or 0)
            markers.append(Marker(found.start(), start, end, _label(found), clause if is_item else ""))
    return markers


def find_references(text: str) -> Iterator[tuple[int, int]]:
    """The spans of words such as "Sections 4.2(b) and 7" and "第五条"."""
    return (found.span() for found in _REFERENCE.finditer(text))


def _could_open(found: re.Match[str], in_reference: set[int]) -> bool:
    kind, start = found.lastgroup, found.start()
    before = found.string[max(start - 40, 0) : start]
    after_stop = bool(_AFTER_STOP.search(before)) and not re.search(r"\b(?:No|Nos|Sec|Art|Rs|v)\.\s*\Z", before)
    opens_line = before.rstrip(" \t").endswith("\n")
    if kind == "named":
        return after_stop or opens_line
    if kind == "chinese":
        return (after_stop or opens_line) and found.string[found.end() : found.end() + 1] in " \u3000\t\n*：:【（"
    if found.start(kind or 0) in in_reference:
        return "\n\n" in before[-3:]
    if kind == "item" and not _label(found).isdecimal():
        return True
    if _AFTER_PAUSE.search(before):
        return opens_line or found[0][-1] in ")）、"
    # A heading has no full stop, but neither has a wrapped line, and "thirty\n(30) days" is no item.
    return after_stop or (opens_line and kind != "item")


def _label(found: re.Match[str]) -> str:
    return found[found.lastgroup or 0].strip("()（）.、")


def _ordinals(label: str) -> list[tuple[int, ...]]:
    """Each way to count a label: "i" is the first or the ninth."""
    if label[0].isdecimal():
        return [tuple(map(int, label.split(".")))]
    if not label.isascii():
        return [(int(number.value),) for _, number in spelt_numbers(label)]
    label, readings = label.lower(), []
    if len(set(label)) == 1:
        readings.append(ord(label[0]) - ord("a") + 1 + 26 * (len(label) - 1))
    if set(label) <= _ROMAN.keys():
        readings.append(sum(a if a >= b else -a for a, b in pairwise([*map(_ROMAN.__getitem__, label), 0])))
    return [(reading,) for reading in readings]


def _fills_a_gap(label: str, labels: Counter[str]) -> bool:
    """A clause that was moved by hand keeps its number, which the count then lacks."""
    head, dot, last = label.rpartition(".")
    return last.isdecimal() and labels[label] == 1 and all(labels[f"{head}{dot}{int(last) + n}"] for n in (-1, 1))


def _follows(earlier: list[tuple[int, ...]], later: list[tuple[int, ...]], step: int) -> bool:
    return any(a[:-1] == b[:-1] and 0 < b[-1] - a[-1] <= step for a in earlier for b in later)
