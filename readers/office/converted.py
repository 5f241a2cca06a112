"""Old Word files and RTF, through anydoc.

anydoc reports bold, italic and struck text, but not tracked changes or raised text: it reads a deleted "sixty" and an
inserted "fifteen" as "sixtyfifteen". We have no use for bold and italic. So the file is restyled before it is
converted: bold is a tracked change (a deletion, if also struck), and italic is raised text.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

import anydoc

from ...core.errors import InputError
from ..document import Content, heading, one_line, tidy, unread
from ..limits import LimitError
from ..marks import PLAIN, Look, Stretch, comment, without_private, written
from ..plain import by_section
from ..table import table
from .docx import with_margins
from .numbering import spell
from .package import ENCRYPTED

_ICON_BYTES = 10_000
_NUMBERS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
MARGIN, COMMENT = "\ue000", "\ue001"  # A footnote that begins with one of these stands in for a header or a comment.


def convert(
    data: bytes, kind: Literal["doc", "rtf"], notes: Iterable[str] = (), signs: dict[int, str] | None = None
) -> Content:
    """`notes` follow the footnotes. `signs` maps the characters that stand in for others."""
    try:
        document = anydoc.to_document(data, kind)  # Only `to_markdown` can upload a file.
    except anydoc.EncryptedError as error:
        raise InputError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise LimitError("it is over a limit on size or nesting. Split it, or save it as .docx.") from error

    def texts(blocks: list[anydoc.Block]) -> Iterator[str]:
        return (tidy(without_private(text)).translate(signs or {}) for text in _blocks(blocks))

    body, footnotes, edges = "\n\n".join(texts(document.blocks)), [], {}
    for note in document.notes:
        text = one_line(" ".join(texts(note.blocks)))
        if text.startswith(MARGIN):
            edges[f"[^{note.id}]"] = text.removeprefix(MARGIN).strip()
        else:
            footnotes.append(f"[^{note.id}]: {comment('', text[1:]) if text.startswith(COMMENT) else text}")
    body = re.sub(r"\[\^\w+\]", lambda mark: "" if mark[0] in edges else mark[0], body)
    pictures = sum(len(asset.data) > _ICON_BYTES for asset in document.assets)
    content = by_section(body.split("\n\n"), [*footnotes, *notes])
    return with_margins(content, edges.values()).without(unread(pictures))


def _blocks(blocks: list[anydoc.Block] | None) -> Iterator[str]:
    for block in blocks or ():
        if (content := block.content) is not None:
            text = written(_inline(content))
            yield heading(block.level, text) if block.level else text
        elif items := block.list:
            for number, item in enumerate(items.items, items.start):
                counted = "-" if items.marker == "bullet" else spell(number, _NUMBERS.get(items.marker, "")) + "."
                texts = list(_blocks(item.blocks))
                if texts and item.blocks[0].kind != "list":
                    texts[0] = f"{item.marker_label or counted} {texts[0]}"
                yield from texts
        elif block.table:
            yield from _table(block.table)
        else:
            yield from [block.text] if block.text else _blocks(block.blocks)


def _table(grid: anydoc.Table) -> Iterator[str]:
    rows: list[list[str]] = []
    nested: list[str] = []
    for slots in grid.grid:
        rows.append(row := [])
        for slot in slots:
            if cell := slot.cell:
                nested += _blocks([block for block in cell.blocks if block.table])
                row.append(" ".join(_blocks([block for block in cell.blocks if not block.table])))
            else:
                row.append(rows[slot.origin_row or 0][len(row)] if slot.origin_col == len(row) else "")
    yield table(rows)
    yield from nested


def _inline(content: list[anydoc.Inline]) -> Iterator[Stretch]:
    for inline in content:
        if style := inline.style:
            change = (("", "struck"), ("inserted", "deleted"))[style.bold][style.strike]
            yield Look(change, "^" * style.italic), inline.text or ""
        elif inline.kind == "link":
            yield from _inline(inline.content or [])
        else:
            texts = {"line_break": "\n", "note_ref": f"[^{inline.note_id}]", "checkbox": "☐☑"[bool(inline.checked)]}
            yield PLAIN, texts.get(inline.kind, inline.text or "")
