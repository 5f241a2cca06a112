"""One step of a plan, as a built-in agent sees it, and what an agent gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..core.trace import KEEPS_ALL, Format, Span, Work
from ..models.caller import Caller
from .turn import Turn


@dataclass
class Step:
    turn: Turn
    number: int
    agent: str
    work: Work
    form: Format
    is_last: bool  # its output is the answer
    share: int  # the tokens that its output may take
    quotes: list[Span] = field(default_factory=list)  # the spans of sources that its inputs hold
    reducing: str | None = None  # the input that the gate has asked to have shortened

    @cached_property
    def caller(self) -> Caller:
        return self.turn.caller(self.number)

    @property
    def schema(self) -> Any:
        """The JSON Schema of its output, if that is the answer and the run asks for one object."""
        return self.turn.state["turn"]["schema"] if self.is_last else None

    @property
    def keeps_all(self) -> bool:
        return self.work in KEEPS_ALL

    @property
    def reworks(self) -> bool:
        """Whether every sentence of the text comes out again, in other words."""
        return self.work in ("rewrite", "translate")


class Effect(NamedTuple):
    """An agent's output, with the changes that it makes to the graph's state."""

    output: Any
    update: dict[str, Any]
