"""What one pass through the loop is for. The loop is compiled once, so its middleware and tools find that here."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from ...core.trace import Span
from ...runtime.citing.review import Review
from ...runtime.step import Step


@dataclass
class Assignment:
    step: Step
    instructions: str  # added after the caller's middleware, which may replace the system prompt
    task: str
    quotes: list[Span] = field(default_factory=list)
    whole: bool = False  # the request's text must not be cut
    is_part: bool = False  # of a text that goes through in several passes
    review: Review | None = None  # turns labels into citations, and checks the figures
    calls: int = 0
    written: str = ""  # the last reply as the model wrote it, and perhaps streamed it

    @property
    def is_answer(self) -> bool:
        return self.step.is_last and not self.is_part


ASSIGNMENT: ContextVar[Assignment] = ContextVar("assignment")
