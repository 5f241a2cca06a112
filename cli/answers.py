"""A run's answer for a person to read, with its citations as numbered notes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rich import box
from rich.console import RenderableType
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from ..core.footnotes import Segment, footnoted, leaves
from ..core.trace import ExecutionTrace
from .display import console, put
from .markdown import MarkdownBlock, Words, blocks, literal, with_tables
from .output import harmless

_STYLES = {"strong": "bold", "em": "italic", "code": "cyan"}
_DOUBTED = "[?]"
_QUOTE_SHOWN = 240  # characters


class Footnote(NamedTuple):
    mark: str
    about: str  # the source and the place
    quote: str = ""


def annotated(trace: ExecutionTrace) -> tuple[str, list[Footnote]]:
    """The answer as Markdown with a number for each citation, and the notes. Fields become a list."""
    output = trace.output
    segments, cited, fields = footnoted(output if isinstance(output, str) else "", trace.citations, trace.doubts)
    said = " ".join(output.split()) if isinstance(output, str) else ""
    # A quote that the answer holds is not repeated, and notes that then read the same become one.
    worded = [
        (", ".join(filter(None, (each.source, each.place))), "" if quote in said else quote)
        for each in cited
        for quote in [" ".join(each.quote.split())]
    ]
    mark = {note: f"[{number}]" for number, note in enumerate(dict.fromkeys(worded), 1)}

    def marks(numbers: Iterable[int]) -> str:
        return "".join(dict.fromkeys(mark[worded[number - 1]] for number in numbers))

    text = "".join(
        (marks(each.numbers) or each.text) + _DOUBTED * bool(each.doubt and each.doubt is not following.doubt)
        for each, following in zip(segments, [*segments[1:], Segment("")], strict=False)
    )
    for name, value in () if isinstance(output, str) else leaves(output):
        after = marks(fields.get(name, ())) + _DOUBTED * any(doubt.field == name for doubt in trace.doubts)
        text += f"- **{literal(name or 'answer')}**: {literal(' '.join(value.split()))} {after}".rstrip() + "\n"
    notes = [Footnote(number, *note) for note, number in mark.items()]
    notes += [Footnote(_DOUBTED, "The evidence does not bear this out.")] * (bool(trace.doubts) and _DOUBTED in text)
    # After a row's last bar, the marks would be a cell too many.
    text = re.sub(r"\| ?((?:\[\d+\])+)$", r"\1 |", harmless(text), flags=re.MULTILINE)
    return with_tables(literal(text)) if trace.mode == "extractive" and isinstance(output, str) else text, notes


def lay_out(trace: ExecutionTrace) -> None:
    text, notes = annotated(trace)
    shown: list[RenderableType] = []
    before = None
    for block in blocks(text):
        shown += [""] * (before is not None and not (before.depth and block.marker not in ("", ">")))
        shown.append(_hanging(block.marker, 2 * block.depth, _drawn(block)) if block.depth else _drawn(block))
        before = block
    shown += [""] * bool(notes)
    for mark, about, quote in notes:
        quote = quote if len(quote) <= _QUOTE_SHOWN else f"{quote[:_QUOTE_SHOWN]}…"
        words = Text.assemble(harmless(about), (harmless(quote and f"\n“{quote}”"), "dim"))
        shown.append(_hanging(mark, 0, words))
    put(console(stderr=False), *shown)


def _drawn(block: MarkdownBlock) -> RenderableType:
    if block.kind == "table":
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for words in block.rows[0]:
            table.add_column(_styled(words), overflow="fold")
        for row in block.rows[1:]:
            table.add_row(*map(_styled, row))
        return table
    return Rule(style="dim") if block.kind == "rule" else _styled(block.words, "bold" * (block.kind == "heading"))


def _styled(words: Words, style: str = "") -> Text:
    text = Text.assemble(*((text, " ".join(map(_STYLES.__getitem__, styles))) for text, styles in words), style=style)
    text.highlight_regex(r"\[\d+\]", "cyan")
    text.highlight_words([_DOUBTED], "bold yellow")
    return text


def _hanging(marker: str, indent: int, body: RenderableType) -> Table:
    grid = Table.grid()
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(_styled([(" " * (indent - 2) + f"{marker:<1} ", frozenset())]), body)
    return grid
