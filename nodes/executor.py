"""Runs one step. The steps that are ready together each get an executor, at the same time."""

import logging
from typing import Any, cast

from ..core.material import Material
from ..core.trace import merged
from ..models.messages import transcript
from ..registry import AgentRegistry
from ..runtime.citing.labels import Labels
from ..runtime.recording import record_status, recording
from ..runtime.step import Step
from ..runtime.turn import Turn
from ..state import StepState
from .planning.plan import Plan

log = logging.getLogger(__name__)


def executor(turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    plan, number = Plan(turn, registry), cast(StepState, turn.state)["step"]
    # An edit since the gate may have removed the step, or given it an input that is not there yet.
    is_due = number in plan.numbers and plan.is_ready(number) and not plan.is_done(number)
    return run_step(plan, number) if is_due else {}


def run_step(plan: Plan, number: int) -> dict[str, Any]:
    turn, agent = plan.turn, plan.agent(number)
    with recording(turn, number):
        step = plan.step(number)
        record_status(turn, number, "running", resolved_input=plan.resolved(number))
        output, update = agent(plan.inputs(number), step)
        output = (
            _with_places_cited(output, step, plan.inputs(number)) if type(output) is str and "[" in output else output
        )
        record_status(turn, number, "completed", output=output)
    log.info("step %d, %s, is done", number, agent.name)
    return update | {"progress": plan.advanced(number, output=turn.archive.keep(output))}


def _with_places_cited(output: str, step: Step, inputs: dict[str, Any]) -> str:
    """An agent that got no labels cites whole places, as in `[10-k.pdf, p. 23]`: all that it was given of them."""
    labels = Labels(transcript(step.turn.history))
    for source, start, end in merged(step.quotes):
        labels.know(step.turn.archive.text(source).part(start, end))
    for text in (step.turn.last_answer, *inputs.values()):
        if isinstance(text, Material) and text.citations:
            labels.know(text)
    cited = labels.resolve(output)
    return cited if cited == output else output
