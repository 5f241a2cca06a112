"""Formatting that changes what text says, written out so that it survives as plain text."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

_SENTENCE = re.compile(r"\S.*?(?:[.!?;](?=\s)|[。！？；]|(?=\n)|\Z)")
_STANDS_ALONE = re.compile(r"(?i)\s*(?:$|(?:st|nd|rd|th|tm|sm|er|re|e)\b|(?!\.\d)[^\w+−–-])")
_PRIVATE = re.compile("[\uf020-\uf0ff]")

# What the codes from 0x20 and from 0xA0 show in the Symbol font, and the signs of Wingdings that carry meaning.
_SYMBOL = dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾", 0x20))
_SYMBOL |= dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x61))
_SYMBOL |= dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑", 0xA0)) | {
    0xF2: "∫"
}
_BOXES = dict(zip(b"\xa7\xa8\xd8\xfb\xfc\xfd\xfe", "▪☐➢✗✓☒☑", strict=True))
_WINGDINGS = _BOXES | dict(zip(b"(*JKLlnopqrx\x9f\xa1\xdf\xe0\xe1\xe2\xe7\xe8", "☎✉☺😐☹●■☐☐☐☐☒•○←→↑↓←→", strict=True))
_FONTS = {
    "symbol": _SYMBOL,
    "symbolmt": _SYMBOL,
    "webdings": dict(zip(b"acr", "✓☐✗", strict=True)),
    "wingdings 3": dict(zip(b"pq", "▲▼", strict=True)),
    "wingdings": _WINGDINGS,
    "wingdings 2": dict(zip(b"OPQRST\xa3*", "✗✓☒☑☒☒☐☐", strict=True)),
    "": _SYMBOL | _BOXES,  # A private-use character whose font is not known is nearly always one of these.
}


class Look(NamedTuple):
    change: str = ""  # struck, deleted, inserted or hidden
    level: str = ""  # "^" if raised, "_" if lowered
    font: str = ""


PLAIN = Look()
Stretch = tuple[Look, str]


def written(stretches: Iterable[Stretch]) -> str:
    """The text of one paragraph. 10^6 must not read as 106, nor a struck 5 before 3% as 53%."""
    text = ""
    for change, changed in groupby((s for s in stretches if s[1]), key=lambda stretch: stretch[0].change):
        part, shifted = "", False
        for level, same in groupby(changed, key=lambda stretch: stretch[0].level):
            piece = "".join([in_font(look.font, text) if look.font else text for look, text in same])
            if level and not _STANDS_ALONE.match(piece) and (level == "^" or part[-1:].isdigit()):
                piece = level + piece.lstrip()
            elif shifted and part[-1].isdigit() and piece[0].isdigit():
                piece = " " + piece
            part, shifted = part + piece, level == "^"
        text += marked(change, part) if change else part
    return text


def marked(change: str, text: str) -> str:
    """Each sentence has its own mark, so that one which is quoted alone is not taken to be in force."""

    def mark(sentence: re.Match[str]) -> str:
        words = sentence[0].rstrip()
        return f"{{{change}: {words}}}{sentence[0][len(words) :]}"

    return _SENTENCE.sub(mark, text)


def comment(author: str | None, text: str) -> str:
    by = f" by {author.strip()}" if author and author.strip() else ""
    return marked(f"comment{by}", " ".join(text.split()))


def is_symbol_font(font: str) -> bool:
    return bool(font) and font.lower() in _FONTS


def in_font(font: str, text: str) -> str:
    """What text shows in a font. In Symbol, "m" is μ."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text
    return "".join(
        signs.get(ord(c) & 0xFF, "▯") if ord(c) >> 8 in (0, 0xF0) and c > " " and c != "\xa0" else c for c in text
    )


def without_private(text: str) -> str:
    """Symbol fonts' characters are often stored in Unicode's private area, where they mean nothing."""
    return text if text.isascii() else _PRIVATE.sub(lambda match: in_font("", match[0]), text)
