"""Reading all of a text: its parts in parallel, and then their notes merged until they fit."""

from bisect import bisect_right
from dataclasses import replace

from ...core.errors import ModelError, WindowError
from ...core.material import Material
from ...reduction import count_tokens, lead_ins, split
from ..citing.labels import labelled_size
from . import prompts
from .by_file import cited_files, left_out
from .notes import Notes, joined_json
from .parts import in_parts
from .reader import Reader

_DEEPEST_MERGE = 3
_LEAD_IN = 150  # tokens
_LONGEST_LISTING = 4000  # tokens of a part whose reply can be as long as it is


def read_all(reader: Reader, text: Material) -> Notes:
    parts = _read_parts(reader, text, prompts.PART)
    notes = replace(Notes.together(parts, repeats=reader.reworks), missing=[])
    if notes.problem and all(part.problem for part in parts):
        return reader.fallback(text, notes.problem)
    is_several = sum(bool(part.items) for part in parts) > 1
    if reader.keeps_all and reader.form == "json" and notes.items and not notes.problem:
        return replace(notes, items=[joined_json(notes.items)])
    if reader.work == "count" and is_several and not notes.problem and labelled_size(notes.text) <= reader.room:
        (once,) = _read_parts(reader, notes.text, prompts.REPEATS, whole=True)
        return replace(notes, items=once.items or notes.items, problem=once.problem)
    if reader.keeps_all:
        return notes
    merged = _merged(reader, notes, is_several and not reader.reports, _DEEPEST_MERGE)
    names = cited_files(notes.text)
    dropped = left_out(names, merged.text) if reader.work == "lookup" and len(names) > 1 else []
    return replace(notes, items=merged.items, problem=notes.problem or merged.problem, dropped=dropped)


def _merged(reader: Reader, notes: Notes, as_one: bool, depth: int) -> Notes:
    """`as_one` merges the notes even where they would fit side by side."""
    if labelled_size(notes.text) <= reader.limit and not as_one:
        return notes
    if not depth:
        return reader.fallback(notes.text, "The summarizer's notes did not shrink.")
    parts = _read_parts(reader, notes.text, prompts.MERGE)
    if lost := next((part for part in parts if part.problem or not part.items), None):
        return reader.fallback(notes.text, lost.problem or "The summarizer dropped its own notes.")
    return _merged(reader, Notes.together(parts), len(parts) > 1 and not reader.reports, depth - 1)


def _read_parts(reader: Reader, text: Material, framing: str, whole: bool = False) -> list[Notes]:
    room = min(reader.room, _LONGEST_LISTING) if reader.keeps_all and not whole else reader.room
    parts, name = [(0, len(text))], reader.model.name
    if (size := labelled_size(text, name)) > room:
        parts = split(text, max((room - min(_LEAD_IN, room // 4)) * count_tokens(text, name) // size, 1), model=name)
    starts = [start for start, _ in parts]
    above = [[]] * len(parts) if reader.reworks or not text.places else lead_ins(text, parts)
    share = max(reader.limit // len(parts), min(reader.limit, 200))

    def read(start: int, end: int) -> Notes:
        source = next((origin.name for origin in text.within(start, end)), None)
        lead_in = [s for s in above[bisect_right(starts, start) - 1] if all(o.name == source for o in text.within(*s))]
        is_all = (start, end) == (0, len(text)) and framing == prompts.PART
        told = "" if is_all else f"{framing} {prompts.NOTHING_MISSING * reader.reports}".strip()
        try:
            notes = reader.read(text.parts([*lead_in, (start, end)]), told, share)
        except WindowError:
            raise
        except ModelError as error:
            return reader.fallback(text.part(start, end), error, share)
        return notes if is_all or not reader.reports or reader.keeps_all else _placed(notes, text.part(start, end))

    try:
        return in_parts(read, text, parts, reader.settings.parallel_calls)
    except WindowError as error:
        return [reader.fallback(text, error)]


def _placed(notes: Notes, part: Material) -> Notes:
    """Notes that cite nothing at least say which stretch they were made from."""
    if not (notes.items and part.origins) or notes.text.citations:
        return notes
    first, last = part.origins[0], part.origins[-1]
    until = "" if first.label == last.label else f" to {last.place if last.name == first.name else last.label}"
    return replace(notes, items=[*notes.items[:-1], Material.joined([notes.items[-1], f" [{first.label}{until}]"])])
