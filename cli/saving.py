"""`--out FILE`: the answer with its sources as Markdown or Word, or the `--json` object."""

import io
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .output import harmless

if TYPE_CHECKING:
    from docx.text.paragraph import Paragraph

    from ..core.result import Result
    from .markdown import Words


def check_out(out: Path, files: Iterable[object] = ()) -> None:
    """Before the run is paid for."""
    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {out}. Give --out a .md, .docx or .json file. For a spreadsheet, use `batch`.")
    if out.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"Cannot write {out}. Give --out a file in a folder of yours.")
    if any(isinstance(file, Path) and file.resolve() == out.resolve() for file in files):
        raise InputError(f"{out} is one of the files to work on. Give --out another name.")


def save(result: "Result", out: Path) -> None:
    """A run with no answer leaves an earlier document as it is."""
    if result.status == "completed" or out.suffix.lower() == ".json":
        data = _FORMATS[out.suffix.lower()](result)
        try:
            out.write_bytes(data)
        except OSError as error:
            raise InputError(f"Cannot write {out}: {error.strerror}. Use another --out with `resume`.") from None


def _json(result: "Result") -> bytes:
    return f"{json.dumps(result.to_json(), ensure_ascii=False, indent=2, default=str)}\n".encode(errors="replace")


def _markdown(result: "Result") -> bytes:
    from .markdown import inert

    return f"{inert(_page(result))}\n".encode(errors="replace")


def _page(result: "Result") -> str:
    """The answer, its notes, and the warnings, which whoever gets the file has not seen."""
    from .answers import annotated
    from .markdown import literal

    def line(text: str) -> str:
        return literal(harmless(" ".join(text.split())))

    text, notes = annotated(result.trace)
    parts = [text.strip(), *["---"] * bool(notes or result.warnings)]
    parts += [f"{mark} {line(about)}{quote and f': “{line(quote)}”'}" for mark, about, quote in notes]
    return "\n\n".join([*parts, *(f"Note: {line(warning)}" for warning in result.warnings)])


def _word(result: "Result") -> bytes:
    import docx
    from docx.shared import Pt

    from .markdown import blocks

    document, data = docx.Document(), io.BytesIO()
    document.core_properties.author = document.core_properties.comments = ""
    for block in blocks(_page(result).encode(errors="replace").decode()):
        if block.kind == "table":
            table = document.add_table(0, len(block.rows[0]), "Light List")
            for row in block.rows:
                for cell, words in zip(table.add_row().cells, row, strict=True):
                    _fill(cell.paragraphs[0], words)
            continue
        paragraph = document.add_paragraph(style=f"Heading {block.level}" if block.level else None)
        if block.depth:  # an item keeps the number that was written, which Word's own lists would not
            paragraph.paragraph_format.left_indent = Pt(20 * block.depth)
            paragraph.paragraph_format.first_line_indent = Pt(-20)
            paragraph.add_run(f"{block.marker}\t")
        _fill(paragraph, [("—" * 10, frozenset())] if block.kind == "rule" else block.words)
    document.save(data)
    return data.getvalue()


def _fill(paragraph: "Paragraph", words: "Words") -> None:
    for text, styles in words:
        run = paragraph.add_run(text)
        run.bold, run.italic = "strong" in styles or None, "em" in styles or None
        run.font.name = "Consolas" if "code" in styles else None


_FORMATS: dict[str, Callable[["Result"], bytes]] = {".md": _markdown, ".docx": _word, ".json": _json}
