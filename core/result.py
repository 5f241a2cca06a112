"""What a run gives back."""

from dataclasses import dataclass, field
from typing import Any

from .trace import Citation, ExecutionTrace, Ledger, Status


@dataclass(frozen=True)
class Result:
    trace: ExecutionTrace = field(repr=False)
    status: Status
    output: Any  # text, or an object of the requested schema
    error: str | None = None
    interrupts: list[Any] = field(default_factory=list)  # what a paused run asks of a person
    exception: BaseException | None = field(default=None, repr=False)

    @property
    def thread_id(self) -> str:
        return self.trace.thread_id

    @property
    def mode(self) -> str:
        return self.trace.mode

    @property
    def citations(self) -> list[Citation]:
        return self.trace.citations

    @property
    def warnings(self) -> list[str]:
        return self.trace.warnings

    @property
    def ledger(self) -> Ledger:
        return self.trace.ledger

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        paused = {"interrupts": self.interrupts} if self.interrupts else {}
        return self.trace.report() | {"status": self.status, "error": self.error} | paused


def never_began(error: str) -> dict[str, Any]:
    """The same object, for a run that was refused before it had a thread."""
    ledger = {"input_tokens": 0, "output_tokens": 0, "source_tokens": 0}
    nothing: dict[str, Any] = {"mode": None, "output": None, "thread_id": None, "warnings": [], "steps": []}
    nothing |= {"citations": [], "doubts": []}
    return {"status": "failed", "error": error, **nothing, "ledger": ledger}
