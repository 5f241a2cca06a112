"""JSON, with a record on each line, numbers as spelled and no needless escapes; and Jupyter notebooks."""

import json
import re
from json.encoder import encode_basestring
from typing import Any

from ..core.errors import InputError
from .document import Content, by_place, paragraphs, tidy, unread
from .text import decode

_NEXT_VALUE = re.compile(r"\S")
_SHORT = 300


def read_json(data: bytes) -> Content:
    text = decode(data)
    # Numbers become bytes and objects become tuples of pairs, so no digit and no repeated key is lost.
    decoder = json.JSONDecoder(
        parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode, object_pairs_hook=tuple, strict=False
    )
    values, end = [], 0
    while start := _NEXT_VALUE.search(text, end):  # Exports often hold one value per line.
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"it is cut off or not valid JSON at line {error.lineno}, column {error.colno}. "
                "Correct it, or rename it to .txt to read it as it is."
            ) from error
        values.append(_layout(value))
    return Content(tidy("\n".join(values)))


def read_notebook(data: bytes) -> Content:
    notebook = json.loads(decode(data))
    cells = (
        notebook["cells"] if "cells" in notebook else [c for sheet in notebook["worksheets"] for c in sheet["cells"]]
    )
    outputs = [output.get("data", output) for cell in cells for output in cell.get("outputs", ())]
    pictures = sum(any(kind.startswith("image/") for kind in output) for output in outputs)
    return by_place((f"cell {number}", _cell(cell)) for number, cell in enumerate(cells, 1)).without(unread(pictures))


def _cell(cell: dict[str, Any]) -> str:
    source = "".join(cell.get("source") or cell.get("input") or "")
    blocks = [f"```\n{source}\n```" if cell.get("cell_type") == "code" and source.strip() else source]
    for output in cell.get("outputs", ()):
        shown = output.get("data", {})
        text = "".join(output.get("text") or shown.get("text/markdown") or shown.get("text/plain") or "")
        if "ename" in output:
            text = f"{output['ename']}: {output.get('evalue', '')}"
        blocks.append(text and f"Output:\n{text}")
    return paragraphs(blocks)


def _layout(value: object) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, tuple):
        members = [f"{encode_basestring(key)}: {_layout(member)}" for key, member in value]
        is_record = len(members) <= 40 and not any("\n" in member for member in members)
        return _enclose("{", members, "}", limit=_SHORT * 4 if is_record else 0)
    if isinstance(value, list):
        return _enclose("[", [_layout(item) for item in value], "]", limit=_SHORT)
    return "null" if value is None else "true" if value else "false"


def _enclose(opening: str, items: list[str], closing: str, limit: int) -> str:
    if sum(map(len, items)) <= limit:
        return opening + ", ".join(items) + closing
    return opening + "\n" + ",\n".join(items) + "\n" + closing
