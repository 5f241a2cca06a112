"""A question that a few passages answer: read the likeliest, look again for what is missing, and only then read on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from ...core.control import in_parallel
from ...core.errors import BudgetError, ModelError, WindowError
from ...core.material import Material
from ...core.places import united
from ...core.trace import Span, without
from ...reduction import clip, count_tokens, lead_ins
from ..citing.review import plain
from . import prompts
from .notes import Notes, extract_to_cite
from .reader import Reader
from .thorough import read_all

_FIRST_SELECTION = 6000  # tokens: more seldom hold more of the evidence, and a second look is cheap
_LEAST_SELECTION = 2500  # tokens from each of many files
_OPENING = 600  # characters
_RECAP = 300  # tokens of what was found, which a further reading is told


def look_up(reader: Reader, files: list[Material]) -> list[Notes]:
    """Notes for each file, from a selection of its own, so that none is crowded out."""
    room = min(reader.room, _FIRST_SELECTION, max(2 * reader.room // len(files), _LEAST_SELECTION))
    framing, width = prompts.ONE_FILE * (len(files) > 1), reader.settings.parallel_calls
    reader = replace(reader, limit=max(reader.limit // len(files), min(reader.limit, 200)))
    found = in_parallel(lambda file: _two_looks(reader, file, room, framing), files, width)
    # If one file gave a whole answer and most gave nothing, the question was not about each of them.
    if any(notes.items and not notes.missing for notes in found) and 2 * sum(not n.items for n in found) > len(files):
        return found
    return in_parallel(lambda pair: _read_on(reader, *pair), list(zip(files, found, strict=True)), max(width // 4, 1))


def _two_looks(reader: Reader, text: Material, room: int, framing: str) -> Notes:
    if count_tokens(text) <= room * 4 // 5:
        return read_all(reader, text)
    query = " ".join(dict.fromkeys([clip(reader.question, 100), reader.objective]))
    opening = [text[:_OPENING]] * (room >= _LEAST_SELECTION)  # it says whose document this is, and of what date
    first = _look(reader, text, query, list(reader.terms), room, framing, opening)
    if not first.missing or not first.read or count_tokens(text) <= min(3 * room, room + reader.room):
        return first
    rest = _unread(text, first.read)
    second = _look(_for_the_rest(reader, first), rest, " ".join(first.missing), first.missing, 2 * room, framing)
    return Notes.together([first, second])


def _for_the_rest(reader: Reader, notes: Notes) -> Reader:
    if not (notes.items and reader.reports):
        return reader
    found, missing = clip(plain(notes.text), min(_RECAP, reader.room // 5)), clip("; ".join(notes.missing), 100)
    return replace(
        reader, objective=prompts.STILL_NEEDED.format(objective=reader.objective, found=found, missing=missing)
    )


def _look(
    reader: Reader, text: Material, query: str, terms: list[str], room: int, framing: str, pin: Sequence[str] = ()
) -> Notes:
    excerpts = extract_to_cite(
        text, query, min(room, reader.room), terms, pin=pin, focused=True, model=reader.model.name
    )
    try:
        return reader.read(excerpts.text, f"{prompts.EXCERPTS} {framing}".strip(), reader.limit)
    except (BudgetError, WindowError):  # the server takes less than we knew; reading in parts adapts to that
        return Notes(missing=[reader.objective])
    except ModelError as error:
        return reader.fallback(text, error)


def _read_on(reader: Reader, text: Material, notes: Notes) -> Notes:
    if not notes.missing:
        return notes
    rest = read_all(_for_the_rest(reader, notes), text)
    return Notes.together([notes, rest] if reader.reports else [replace(notes, items=[]), rest])


def _unread(text: Material, read: list[Span]) -> Material:
    """The rest of a text, each stretch under its heading and its table's header, even where those were read."""
    left = ((origin.at - origin.span.start, without([origin.span], read)) for origin in text.origins)
    rest = united((start + shift, end + shift) for shift, spans in left for _, start, end in spans)
    return text.parts(united(chain(rest, *lead_ins(text, rest))))
