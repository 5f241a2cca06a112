"""What one pass through the loop is for. The loop is compiled once, so its middleware and tools find the brief here."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass

from ...core.trace import Span
from ...runtime.run import Run


@dataclass
class Brief:
    run: Run
    instructions: str  # added after the caller's middleware, which may replace the system prompt
    task: str
    quotes: Sequence[Span] = ()
    whole: bool = False  # the request's text must not be cut
    is_part: bool = False  # of a text that goes through in several passes
    calls: int = 0
    written: str = ""  # the last reply as the model wrote it, and perhaps streamed it

    @property
    def is_answer(self) -> bool:
        return self.run.is_last_step and not self.is_part


BRIEF: ContextVar[Brief] = ContextVar("brief")
