"""An answer's text as HTML. It gives structure and emphasis only: no markup of its own, no image and no link."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from ..core.footnotes import Segment

_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# `visible` leaves no control character in a text, so these stand-ins cannot be forged. They pass through Markdown.
_NOTE, _DOUBT, _SURE, _STAR, _LETTER = "\x01\x02\x03\x04\x05"
_TAG_OR_STAND_IN = re.compile(rf"(<[^>]*>|\{{{_NOTE}\d+\}}|[{_DOUBT}{_SURE}])")
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["table", "fence", "blockquote", "hr", "list", "heading", "newline", "escape", "backticks", "emphasis"]
)


def visible(text: str) -> str:
    """Characters that a browser would drop, or that would reorder the text around them, written out."""
    return _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def as_html(segments: Sequence[Segment], note: Callable[[int], Markup], *, is_markdown: bool) -> Markup:
    """`note` gives the link for a note's number."""
    text = ""
    for is_doubted, group in groupby(segments, lambda segment: bool(segment.doubt)):
        words = "".join("".join(f"{{{_NOTE}{n}}}" for n in each.numbers) or visible(each.text) for each in group)
        text += f"{_DOUBT}{words}{_SURE}" if is_doubted else words
    text = re.sub(rf"(?<=[^\s|*#>-]) (?=\{{{_NOTE})", "", text)  # or a note could wrap to a line of its own
    html, is_doubted = [], False
    # A doubt may begin inside one element and end in another, so each run of text gets its own mark.
    for part in filter(None, _TAG_OR_STAND_IN.split(_from_markdown(text) if is_markdown else _from_extract(text))):
        if part in (_DOUBT, _SURE):
            is_doubted = part == _DOUBT
        elif part.startswith("<"):  # the page's policy allows no style attribute, and a fence's language is not used
            html.append(re.sub(r' class="[^"]*"', "", part).replace('style="text-align:', 'class="'))
        else:
            shown = note(int(part[2:-1])) if part.startswith("{" + _NOTE) else part
            html.append(f"<mark>{shown}</mark>" if is_doubted and part.strip() else shown)
    return Markup("".join(html))


def _from_extract(text: str) -> str:
    """It is the source's own text, in which a star or a hash means nothing. Only its points become a list."""
    opening, *points = map(escape, re.split(r"(?:^|\n)- ", text))
    return f"{opening}<ul><li>{'</li><li>'.join(points)}</li></ul>" if points else str(opening)


def _from_markdown(text: str) -> str:
    text = re.sub(r"(?<=[\d)%])\*(?=[\d(])", _STAR, text)  # 2*3*4 is a product
    # CommonMark would not end the bold text in "**收入：**增长", where a letter follows the punctuation.
    text = re.sub(r"\*\*(?=[^\s*])([^*\n]+)(?<=\S)\*\*(?!\*)", rf"**{_LETTER}\1{_LETTER}**", text)
    # After a row's last bar, a note would be a cell too many, and be dropped.
    text = re.sub(rf"\| ?((?:\{{{_NOTE}\d+\}})+)$", r"\1 |", text, flags=re.MULTILINE)
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type == "list_item_open" and token.info:  # clauses 3 and 7 must not become 3 and 4
            token.attrSet("value", token.info)
    html: str = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return html.replace(_STAR, "*").replace(_LETTER, "")
