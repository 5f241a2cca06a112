"""Moving old turns out of a thread's window."""

from dataclasses import asdict

from langchain_core.messages import BaseMessage

from ..core.material import Material
from ..models.messages import transcript
from .conversation.memory import OBJECTIVE
from .reducing import reader
from .run import Run
from .summarizing.notes import extract

_LEAST_MESSAGE = 45  # tokens that a message fills of the window: hundreds of short ones would slow every checkpoint


def advance_window(run: Run, messages: list[BaseMessage]) -> list[BaseMessage]:
    """The messages that stay in the state. The others go to the Store whole, and into the rolling summary."""
    memory, budget = run.past.memory, run.settings.budget
    _, window = memory.divide(messages)
    if leaving := memory.leaving(window, budget, _LEAST_MESSAGE):

        def summarize(text: str, limit: int) -> str:
            material = Material(run.scrub(text))
            if not run.has_model or run.settings.strategy == "extract":
                return extract(material, "", limit).text
            notes = reader(run, OBJECTIVE, limit).read_all(material, as_one=False)
            if notes.problem:
                run.warn(f"An extract took the place of the conversation's summary. {notes.problem}")
            return notes.text

        memory = memory.folded(leaving, window[-1], budget, summarize)
        run.archive.add_chapter(transcript(leaving), asdict(memory))
        _, window = memory.divide(window)
    return window
