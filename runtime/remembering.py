"""Moving old turns out of a conversation's window."""

from dataclasses import asdict

from langchain_core.messages import BaseMessage

from ..core.material import Material
from ..core.settings import Settings
from ..models.caller import Caller
from ..models.connect import Models
from ..models.messages import transcript
from .conversation.memory import OBJECTIVE
from .summarizing.notes import Notes, extract
from .summarizing.reader import Reader
from .summarizing.thorough import read_all
from .turn import Turn

_LEAST_MESSAGE = 45  # tokens that a message fills of the window: hundreds of short ones would slow every checkpoint


def advance_window(turn: Turn, messages: list[BaseMessage]) -> list[BaseMessage]:
    """The messages that stay in the state. The others go to the Store whole, and into the rolling summary."""
    memory, settings = turn.past.memory, turn.settings
    _, window = memory.divide(messages)
    if leaving := memory.leaving(window, settings.budget, _LEAST_MESSAGE):
        models = turn.services.models if turn.has_model and settings.strategy != "extract" else None

        def summarize(text: str, limit: int) -> str:
            notes = summary_of_turns(turn.scrub(text), limit, turn.caller(), models, settings)
            if notes.problem:
                turn.warn(f"An extract took the place of the conversation's summary. {notes.problem}")
            return str(notes.text)

        memory = memory.folded(leaving, window[-1], settings.budget, summarize)
        turn.archive.add_chapter(transcript(leaving), asdict(memory))
        _, window = memory.divide(window)
    return window


def summary_of_turns(text: str, limit: int, caller: Caller, models: Models | None, settings: Settings) -> Notes:
    if models is None:
        return extract(Material(text), "", limit)
    return read_all(Reader(caller, models, settings, OBJECTIVE, limit, is_final=True), Material(text))
