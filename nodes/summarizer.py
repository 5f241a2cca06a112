"""Reduces the inputs of the steps that the gate found too large."""

from dataclasses import replace
from typing import Any

from ..core.control import in_parallel
from ..core.material import Material
from ..registry import AgentRegistry
from ..runtime.citing.labels import labelled_size
from ..runtime.recording import record_status, recording
from ..runtime.reducing import fitted
from ..runtime.step import Step
from ..runtime.summarizing.by_file import headings
from ..runtime.turn import Turn
from ..state import StepProgress
from .executor import run_step
from .planning.plan import Plan


def summarizer(turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    plan = Plan(turn, registry)
    numbers = [number for number in turn.state["oversized"] if number in plan.numbers]
    each = in_parallel(lambda number: _reduce(plan, number), numbers, max(len(numbers), 1))
    return {"oversized": [], "progress": {number: made for progress in each for number, made in progress.items()}}


def _reduce(plan: Plan, number: int) -> dict[str, StepProgress]:
    if plan.agent(number).traits.get("condenses"):  # shortening its text is all of its work, so it is done once
        return dict(run_step(plan, number)["progress"])
    turn, condenser, inputs = plan.turn, plan.registry.condenser, plan.resolved(number)
    text, objective, *_ = condenser.inputs.model_fields

    def condensed(value: Material, asked: Step) -> Material:
        shorter = Material.of(condenser({text: value, objective: turn.question}, asked).output)
        return fitted(asked, value, shorter) if headings(value) else shorter

    with recording(turn, number):
        record_status(turn, number, "running", resolved_input=inputs)
        step, reduced = plan.step(number), {}
        step.work = "summarize" if step.reworks else step.work  # these are facts beside the text to rework
        for key, limit in plan.cuts(number, plan.sizes(number)).items():
            asked = replace(step, agent=condenser.name, is_last=False, share=limit, form="text", reducing=key)
            notes = condensed(Material.of(inputs[key]), asked)
            is_over = headings(notes) and labelled_size(notes) > limit and not plan.takes_files_in_parts(number)
            reduced[key] = condensed(notes, asked) if is_over else notes
        record_status(turn, number, "running", reduced_input=reduced)
    return plan.advanced(number, reduced={key: turn.archive.keep(value) for key, value in reduced.items()})
