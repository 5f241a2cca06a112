"""Words that typesetting broke: by a hyphen at the end of a line, or by a ligature."""

import re
from collections import defaultdict
from collections.abc import Hashable

HYPHEN = "\ufffe"  # PDFium's mark for a hyphen at the end of a line

_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄ", ["ff", "fi", "fl", "ffi", "ffl"], strict=True))
_BROKEN_WORD = re.compile(rf"\b(\w+){HYPHEN}(\w*)")
_STAND_IN = re.compile("[\U000f0000-\U000f0fff]")
_WITH_STAND_IN = re.compile("(?<![A-Za-z])([A-Za-z]*+)([\U000f0000-\U000f0fff])(?=([a-z]*))")
_JOINED_LETTERS = ("fi", "fl", "ff", "ffi", "ffl", "ti", "tt", "ft", "tf", "tti", "Th")


class Unnamed:
    """Glyphs whose letters the font does not give. Most are ligatures: "Gross pro?t"."""

    def __init__(self) -> None:
        self._stand_ins: dict[Hashable, str] = {}

    def stand_in(self, shape: Hashable) -> str:
        return self._stand_ins.setdefault(shape, chr(0xF0000 + min(len(self._stand_ins), 0xFFF)))

    def named(self, texts: list[str]) -> list[str]:
        """Each shape gets the letters that make common words of its uses, or else the replacement character."""
        if not self._stand_ins:
            return texts
        from ...reduction import count_tokens  # Its table serves as a dictionary: a common word is one token.

        uses: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for before, glyph, after in _WITH_STAND_IN.findall("\n".join(texts)):
            if (before or after) and len(uses[glyph]) < 50:
                uses[glyph].add((before[-20:], after[:20]))
        letters = {}
        for glyph, words in uses.items():
            costs = {
                guess: [count_tokens(f" {before}{guess}{after}") for before, after in words]
                for guess in _JOINED_LETTERS
            }
            best = min(costs, key=lambda guess: sum(costs[guess]))
            if sum(costs[best]) <= len(words) * 1.5 and any(len(before + after) > 2 for before, after in words):
                letters[glyph] = best
        return [_STAND_IN.sub(lambda match: letters.get(match[0], "\ufffd"), text) for text in texts]


def mend_words(texts: list[str]) -> list[str]:
    """Undo ligatures and hyphenation. The document's other words tell "long-term" from "docu-ment"."""
    for ligature, letters in _LIGATURES.items():
        texts = [text.replace(ligature, letters) for text in texts]
    if not any(HYPHEN in text for text in texts):
        return texts
    words = {word for text in texts for word in re.findall(rf"[\w{HYPHEN}]+", text.lower())}

    def mend(match: re.Match[str]) -> str:
        start, end = match.groups()
        is_compound = not end.islower() or (start.lower() in words and end in words)
        return f"{start}-{end}" if is_compound and (not end or (start + end).lower() not in words) else start + end

    return [_BROKEN_WORD.sub(mend, text).replace(HYPHEN, "-") if HYPHEN in text else text for text in texts]
