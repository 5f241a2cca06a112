"""Writing the trace. Nothing here decides what runs."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from langgraph.errors import GraphBubbleUp

from ..core.control import control
from ..core.errors import CancelledError, explain
from ..core.events import Event
from ..core.material import Material, spans_in
from ..core.trace import Receipt, Span, StepStatus, StepTrace, without
from ..models.listeners import Outsiders
from ..state import PlanStep
from .step import Step
from .summarizing.notes import Notes
from .turn import Turn

log = logging.getLogger(__name__)


@contextmanager
def recording(turn: Turn, number: int | None = None) -> Iterator[None]:
    """Save the trace when a node's or a step's work ends, however it ends."""
    journal = turn.journal
    if journal.trace.status != "running":
        journal.update(status="running", error=None, options=turn.settings.overlaid({}))
    try:
        control().pause()
        with Outsiders(lambda *call: turn.caller(number).record_outside(*call)).listening():
            yield
    except BaseException as error:
        paused = isinstance(error, GraphBubbleUp | CancelledError | KeyboardInterrupt)
        status: Literal["interrupted", "failed"] = "interrupted" if paused else "failed"
        message = None if paused else explain(error)
        if number and step_trace(turn, number).status != "refused":
            record_status(turn, number, status, error=message)
        journal.update(status=status, error=message)
        with suppress(Exception):  # the first error is the one to report
            journal.flush()
        raise
    if turn.services.durability != "exit" or journal.trace.status != "running":
        journal.flush()


def record_plan(turn: Turn, steps: list[PlanStep]) -> None:
    """A step that an edit left alone keeps its record."""
    earlier = {(old.step, old.agent, repr(old.planned_input)): old for old in turn.journal.trace.steps}
    records = []
    for step in steps:
        new = StepTrace(step=step["step"], agent=step["agent"], planned_input=step["input"])
        record = earlier.get((new.step, new.agent, repr(new.planned_input)), new)
        record.work, record.form = step["work"], step.get("form", "text")
        records.append(record)
    turn.journal.set_steps(records)
    control().emit(Event("plan", data=[record.without_texts() for record in records]))


def record_status(turn: Turn, number: int, status: StepStatus, **facts: Any) -> None:
    """Record how a step stands, with any other fields of its record, and tell the caller."""
    record = step_trace(turn, number)
    if status == "running" and record.status != "running":
        record.started = time.time()
    for name, value in {"status": status, "error": None, **facts}.items():
        setattr(record, name, value)
    receipts = {
        r.input: r for r in turn.journal.trace.receipts if r.step == number and r.input in record.resolved_input
    }
    if receipts:
        record.tokens_before = sum(receipt.tokens_before for receipt in receipts.values())
        record.tokens_after = sum(receipt.tokens_after for receipt in receipts.values())
    record.stop()
    turn.journal.add(record, spans_in(record.resolved_input) + kept_spans(turn))
    control().emit(Event("step", data=record.without_texts()))


def record_receipt(step: Step, receipt: Receipt, text: Material, notes: Notes) -> None:
    """Record a reduction of a text to notes."""
    receipt.step, receipt.fallback = step.number, bool(notes.problem)
    receipt.tokens_before, receipt.tokens_after = step.turn.count(text), step.turn.count(notes.text)
    receipt.kept, receipt.read = notes.kept, notes.read
    receipt.unread = without(text.locate(), notes.kept + notes.read)
    receipt.stop()
    step.turn.journal.add(receipt)
    log.info("reduced %s from %d to %d tokens", receipt.input, receipt.tokens_before, receipt.tokens_after)


def step_trace(turn: Turn, number: int) -> StepTrace:
    return next(record for record in turn.journal.trace.steps if record.step == number)


def kept_spans(turn: Turn) -> list[Span]:
    """The spans that this run's extracts hold word for word."""
    return [span for receipt in turn.journal.trace.receipts for span in receipt.kept]
