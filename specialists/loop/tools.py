"""The Assistant's built-in tools: the thread's sources, and the user's profile."""

from langchain_core.tools import BaseTool, tool

from ...core.material import Material
from ...core.redaction import outside_personal_data
from ...models.messages import transcript
from ...reduction import clip
from ...runtime.summarizing.notes import extract
from ...runtime.turn import Turn
from ...storage.profiles import Profiles
from .assignment import ASSIGNMENT


@tool
def search_sources(query: str) -> str:
    """Search this thread's files, long tool results and earlier turns, including what extracts left out."""
    turn = ASSIGNMENT.get().step.turn
    earlier = "\n\n".join(filter(None, [turn.past.transcript(), transcript(turn.history)]))
    text = Material.of([*map(turn.text, turn.archive.sources()), earlier])
    notes = extract(text, query, _room(turn), relevant_only=True)
    ASSIGNMENT.get().quotes += notes.kept
    return str(notes.text) or "No passage shares a word with the query. Try other words, or read_source."


@tool
def read_source(name: str, start: int = 0) -> str:
    """Read a file or long tool result of this thread, from a character offset."""
    turn = ASSIGNMENT.get().step.turn
    sources = {source.name: source for source in turn.archive.sources()}
    if name not in sources:
        return f"There is no such source. There are: {clip(', '.join(sources), 200) or 'none'}."
    text, start = turn.text(sources[name]), max(start, 0)
    start = min(start, len(text))
    end = start + len(clip(text[start:], _room(turn)))
    if turn.settings.redact:
        start, end = outside_personal_data(text, start), outside_personal_data(text, end)
    ASSIGNMENT.get().quotes += text.locate([(start, end)])
    return text.part(start, end).cited() + (
        f"\n(Continue at start={end}, of {len(text)}.)" if end < len(text) else "\n(End.)"
    )


@tool
def remember(key: str, value: str) -> str:
    """Keep a lasting fact that the user gives about themselves, for all their threads."""
    return _set(key, value)


@tool
def forget(key: str) -> str:
    """Remove a fact from the user's profile."""
    return _set(key, None)


BUILT_IN: list[BaseTool] = [search_sources, read_source, remember, forget]


def idle_tools(turn: Turn) -> list[BaseTool]:
    """The built-in tools that have nothing to work on. Their schemas would only use up the budget."""
    # A tool of the caller's may yet give a long result, and a provider that signs thoughts wants the list unchanged.
    may_sign = any(maker in str(turn.settings.model).lower() for maker in ("claude", "gemini", "deepseek"))
    has_sources = turn.sources or (turn.services.tools and may_sign) or turn.archive.sources()
    idle = [] if has_sources else [read_source] if turn.past.memory.last_id else [search_sources, read_source]
    return idle if turn.settings.user else [*idle, remember, forget]


def _room(turn: Turn) -> int:
    return max(turn.settings.budget // 4, 1)


def _set(key: str, value: str | None) -> str:
    turn = ASSIGNMENT.get().step.turn
    if turn.settings.user is None:
        return "This run has no user, so there is no profile."
    Profiles(turn.archive.store).set(turn.settings.user, key, value)
    return "Done."
