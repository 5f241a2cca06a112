"""Word's automatic numbers, such as "12.3" and "(b)". They are not stored in the text, yet contracts refer to them."""

import re
from collections import defaultdict
from itertools import islice

from .package import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_BY_FIRST = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "一": "chineseCounting"}
_CHINESE = ["", *"一二三四五六七八九"]


def setting(element: Element | None, *path: str) -> str:
    """The `w:val` of a descendant, or "" when there is none."""
    for name in path:
        element = None if element is None else next(element.iterchildren(W + name), None)
    return "" if element is None else element.get(W + "val", "")


def _levels(parent: Element) -> dict[int, Element]:
    return {int(level.get(W + "ilvl", 0)): level for level in islice(parent.iter(W + "lvl"), 9)}


class Numbering:
    """The counters of a document's lists."""

    def __init__(self, definitions: Element) -> None:
        self._lists = {e.get(W + "numId"): e for e in definitions.iter(W + "num")}
        schemes = {e.get(W + "abstractNumId", ""): e for e in definitions.iter(W + "abstractNum")}
        styled = {name: key for key, e in schemes.items() if (name := setting(e, "styleLink"))}
        # A list may take its scheme from a list style, and may replace some of the scheme's levels.
        self._schemes: dict[str | None, tuple[str, dict[int, Element]]] = {}
        levels = {key: _levels(scheme) for key, scheme in schemes.items()}
        for list_id, entry in self._lists.items():
            key = setting(entry, "abstractNumId")
            key = styled.get(setting(schemes.get(key), "numStyleLink"), key)
            self._schemes[list_id] = key, levels.get(key, {}) | _levels(entry)
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def advance(self, list_id: str, level: int) -> str:
        """The marker of the list's next item, with a space after it."""
        scheme, levels = self._schemes.get(list_id, ("", {}))
        if level not in levels:
            return ""
        if setting(levels[level], "numFmt") == "bullet":
            return "- "
        # Lists of one scheme count on from each other, unless one asks for a fresh start.
        counts = {depth: count for depth, count in self._counts[scheme].items() if depth <= level}
        counts[level] = counts[level] + 1 if level in counts else int(setting(levels[level], "start") or 0)
        if (list_id, level) not in self._begun:
            self._begun.add((list_id, level))
            override = self._lists[list_id].find(f"{W}lvlOverride[@{W}ilvl='{level}']")
            counts[level] = int(setting(override, "startOverride") or counts[level])
        for depth in levels.keys() & range(level):
            counts.setdefault(depth, int(setting(levels[depth], "start") or 0))
        self._counts[scheme] = counts
        legal = levels[level].find(W + "isLgl") is not None

        def number(match: re.Match[str]) -> str:
            depth = int(match[1]) - 1
            return spell(counts.get(depth, 1), "decimal" if legal else setting(levels.get(depth), "numFmt"))

        return re.sub(r"%(\d)", number, setting(levels[level], "lvlText")[:100]) + " "


def spell(number: int, style: str) -> str:
    """`style` is Word's name for a way of counting, or its first item, as other formats give it."""
    style = _BY_FIRST.get(style, style)
    if style.endswith("Letter") and 0 < number < 800:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    elif "Counting" in style and 0 < number < 100:
        tens, ones = divmod(number, 10)
        text = (_CHINESE[tens] if tens > 1 else "") + ("十" if tens else "") + _CHINESE[ones]
    else:
        text = "" if style == "none" else f"{number:02}" if style == "decimalZero" else str(number)
    return text.upper() if style.startswith("upper") else text
