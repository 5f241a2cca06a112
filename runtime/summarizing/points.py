"""An extract, laid out for a person to read."""

import re
from collections.abc import Iterator

from ...core.places import GAP, LABEL
from ...reduction import search_terms

_LABEL = re.compile(rf"^({LABEL})$", re.MULTILINE)
_ENDS_SENTENCE = re.compile(r"[.!?。！？][\"'”’)）]*$")


def readable(extract: str, question: str) -> str:
    """Each passage as a point that ends with its citation. The words are unchanged.

    For a question, the point with the line that shares the most words with it comes first.
    """
    before, *labelled = _LABEL.split(extract)
    points = [
        (passage, label)
        for label, text in zip(labelled[::2], labelled[1::2], strict=True)
        for passage in _passages(text, label)
    ]
    if not points:
        return extract
    if question:
        terms = search_terms(question)
        points.sort(key=lambda p: -max(sum(term in line for term in terms) for line in p[0].lower().splitlines()))
    laid_out = [f"- {passage} {label}".replace("\n", "\n  ") for passage, label in points]
    return "\n".join(filter(None, [before.strip(f"{GAP}\n "), *laid_out]))


def _passages(text: str, label: str) -> Iterator[str]:
    """A passage runs to a sentence's end, so that a heading stays with its text and a table with its title."""
    lines: list[str] = []
    for line in map(str.strip, text.splitlines()):
        if line in ("", GAP) and lines and _ENDS_SENTENCE.search(lines[-1]):
            yield "\n".join(lines)
            lines = []
        elif line and (lines or line != GAP) and not label.endswith(f", {line.lstrip('# ')}]"):
            lines.append(line.lstrip("#").strip() if re.match(r"#+ ", line) else line)
    if passage := "\n".join(lines).rstrip(f"{GAP}\n"):
        yield passage
