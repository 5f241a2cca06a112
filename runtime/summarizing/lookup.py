"""A question that a few passages answer: read the likeliest, look again for what is missing, and only then read on."""

from dataclasses import replace

from ...core.control import in_parallel
from ...core.errors import BudgetError, ModelError, WindowError
from ...core.material import Material
from ...core.trace import Span, without
from ...reduction import clip, count_tokens
from ..citing.review import plain
from . import prompts
from .notes import Notes, extract_to_cite
from .reader import Reader
from .thorough import read_all

_LEAST_SELECTION = 2500  # tokens from each of many files
_RECAP = 300  # tokens of what was found, which a second look is told


def look_up(reader: Reader, files: list[Material]) -> list[Notes]:
    """Notes for each file, from a selection of its own, so that none is crowded out."""
    room = min(reader.room, max(2 * reader.room // len(files), _LEAST_SELECTION))
    framing, width = prompts.ONE_FILE * (len(files) > 1), reader.settings.parallel_calls
    reader = replace(reader, limit=max(reader.limit // len(files), min(reader.limit, 200)))
    found = in_parallel(lambda file: _two_looks(reader, file, room, framing), files, width)
    # If one file gave a whole answer and most gave nothing, the question was not about each of them.
    if any(notes.items and not notes.missing for notes in found) and 2 * sum(not n.items for n in found) > len(files):
        return found
    return in_parallel(lambda pair: _read_on(reader, *pair), list(zip(files, found, strict=True)), max(width // 4, 1))


def _two_looks(reader: Reader, text: Material, room: int, framing: str) -> Notes:
    if count_tokens(text) <= room:
        return read_all(reader, text)
    query = " ".join(dict.fromkeys([clip(reader.question, 100), reader.objective]))
    first = _look(reader, text, query, list(reader.terms), room, f"{prompts.EXCERPTS} {framing}")
    if not first.missing or not first.read or count_tokens(text) <= 2 * room:
        return first
    found = clip(plain(first.text), min(_RECAP, room // 4)) or "nothing"
    recap = prompts.SECOND_LOOK.format(found=found, missing=clip("; ".join(first.missing), 100))
    rest, room = _unread(text, first.read), room - count_tokens(recap)
    second = _look(reader, rest, " ".join(first.missing), first.missing, room, f"{recap} {framing}")
    return Notes.together([first, second])


def _look(reader: Reader, text: Material, query: str, terms: list[str], room: int, framing: str) -> Notes:
    excerpts = extract_to_cite(text, query, max(room, 1), terms, focused=True, model=reader.model.name)
    try:
        return reader.read(excerpts.text, framing.strip(), reader.limit)
    except (BudgetError, WindowError):  # the server takes less than we knew; reading in parts adapts to that
        return Notes(missing=[reader.objective])
    except ModelError as error:
        return reader.fallback(text, error)


def _read_on(reader: Reader, text: Material, notes: Notes) -> Notes:
    if not notes.missing:
        return notes
    rest = read_all(reader, text)
    return Notes.together([notes, rest] if reader.reports else [replace(notes, items=[]), rest])


def _unread(text: Material, read: list[Span]) -> Material:
    left = ((origin.at - origin.span.start, without([origin.span], read)) for origin in text.origins)
    return text.parts([(start + shift, end + shift) for shift, spans in left for _, start, end in spans])
