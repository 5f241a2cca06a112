"""A file's text, and the places in it that a citation can name."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from . import limits

Places = tuple[tuple[int, str], ...]

_HEADING_OR_FENCE = re.compile(r"^(?:#{1,6}[ \t]+(?P<title>.*)| {0,3}(?P<fence>`{3,}|~{3,})(?P<info>.*))", re.M)
_FRONT_MATTER = re.compile(r"---\n(?:\w+:.*\n)(?:.*\n){0,100}?---\n")
_MARKUP = re.compile(r"\[([^\[\]]*)\]\([^()]*\)|\*\*|`| #+$")


class Content(NamedTuple):
    """What a format's reader gives. Its sentences in `skipped` do not name the file yet."""

    text: str
    places: Places = ()
    skipped: tuple[str, ...] = ()

    def without(self, *skipped: str) -> "Content":
        return self._replace(skipped=(*self.skipped, *filter(None, skipped)))


@dataclass(frozen=True)
class Document:
    """`places` holds sorted (offset, place) pairs, such as (51200, "p. 23"). Each lasts until the next."""

    name: str
    text: str
    places: Places = ()
    skipped: tuple[str, ...] = ()  # what could not be read, each as a sentence that names the file

    @property
    def labels(self) -> list[tuple[int, str]]:
        """The citation that applies from each offset on, such as (51200, "10-k.pdf, p. 23"). The first is at 0."""
        name = _label(self.name, 100)
        labels = [(offset, f"{name}, {_label(place, 60)}") for offset, place in self.places]
        return labels if labels and labels[0][0] == 0 else [(0, name), *labels]


def printable(text: str) -> str:
    """One line that is safe to show, from a name that someone else chose."""
    return one_line(text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text))


def _label(text: str, limit: int) -> str:
    text = printable(text).replace("[", "(").replace("]", ")")
    # Names that are alike tend to differ at the end, so the middle goes.
    return text if len(text) <= limit else f"{text[: limit - 21]}…{text[-20:]}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def heading(level: int, title: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(title)}" if title.strip() else ""


def paragraphs(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in map(str.strip, blocks) if block)


def tidy(text: str) -> str:
    """Text with Unix line ends and no lone surrogates."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def composed(text: str) -> str:
    """A Mac may save é as two characters, which a search for é would miss."""
    return unicodedata.normalize("NFC", tidy(text))


def unread(count: int, thing: str = "picture") -> str:
    """The sentence for `skipped`, or "" when nothing was."""
    return f"{count:,} {thing}{' was' if count == 1 else 's were'} not read." if count else ""


def by_place(parts: Iterable[tuple[str, str]]) -> Content:
    """Join (place, text) parts, such as pages. An empty part gets no place."""
    return joined(Content(composed(text).strip(), ((0, place),)) for place, text in parts)


def joined(parts: Iterable[Content]) -> Content:
    texts: list[str] = []
    places: list[tuple[int, str]] = []
    skipped: list[str] = []
    offset = 0
    for part in parts:
        skipped += part.skipped
        if text := part.text.rstrip():
            texts.append(text)
            places += [(offset + start, place) for start, place in part.places if start < len(text)]
            offset += len(text) + 2
            limits.check(offset, limits.CHARACTERS, "characters")
    return Content("\n\n".join(texts), tuple(places), tuple(dict.fromkeys(skipped)))


def under(name: str, content: Content) -> Content:
    """Content as a part of something larger, such as an attachment: each of its places begins with the name."""
    places = [(offset, f"{name}, {place}") for offset, place in content.places]
    return content._replace(places=tuple(places if places and not places[0][0] else [(0, name), *places]))


def by_heading(text: str) -> Content:
    """Markdown, with each heading as a place. A `#` line in a code block or in front matter is no heading."""
    text = composed(text)
    places, fence = [], ""
    front = _FRONT_MATTER.match(text)
    for line in _HEADING_OR_FENCE.finditer(text, front.end() if front else 0):
        if fence:
            if (line["fence"] or "").startswith(fence) and not line["info"].strip():
                fence = ""
        elif line["fence"]:
            fence = "" if "`" in line["info"] else line["fence"]
        elif title := _MARKUP.sub(r"\1", line["title"]).strip():
            places.append((line.start(), title))
    return Content(text, tuple(places))
