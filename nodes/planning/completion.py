"""Mending a valid plan that would not give the user an answer to what they sent."""

from typing import Any

from ...core.trace import Source
from ...reduction import clip
from ...runtime.run import Run
from ...state import PlanStep
from .references import dependencies, references


def completed(steps: list[PlanStep], run: Run) -> list[PlanStep]:
    steps = _with_sources(_with_writer(steps, run), run)
    if steps[-1]["agent"] != "Assistant" and (unused := _unused(steps, run)):
        run.warn(f"The plan does not use {clip(', '.join(source.name for source in unused.values()), 60)}.")
    for step in steps[:-1]:
        if step["agent"] in ("Summarizer", "Researcher", "Writer") and step["step"] not in dependencies(steps):
            run.warn(f"The answer does not use step {step['step']}. Its output is in the trace.")
    return steps


def _unused(steps: list[PlanStep], run: Run) -> dict[str, Source]:
    """This turn's sources that no step refers to, by their references."""
    used = set(references(steps))
    named = {f"SOURCE_{number}": source for number, source in enumerate(run.trace.sources, 1)}
    return {} if "ALL_SOURCES" in used else {name: source for name, source in named.items() if name not in used}


def _with_sources(steps: list[PlanStep], run: Run) -> list[PlanStep]:
    """A Writer with no text gets the files. Pasted text was part of the goal, so it always gets that."""
    last = steps[-1]
    if last["agent"] != "Writer":
        return steps
    has_text = last["input"].keys() & {"facts", "previous_content"}
    added = [f"$${name}$$" for name, source in _unused(steps, run).items() if source.kind == "pasted" or not has_text]
    if not (has_text or run.trace.sources) and run.state["sources"] and run.state["turn"]["given_plan"] is not None:
        added = ["$$ALL_SOURCES$$"]
    facts = [*filter(None, [last["input"].get("facts")]), *added]
    return [*steps[:-1], {**last, "input": last["input"] | {"facts": facts}}] if added else steps


def _with_writer(steps: list[PlanStep], run: Run) -> list[PlanStep]:
    """Only a Writer or an Assistant can give a schema's form, and a blueprint is no answer to a goal."""
    last, turn = steps[-1], run.state["turn"]
    ends_in_blueprint = last["agent"] == "Librarian" and turn["given_plan"] is None
    if last["agent"] in ("Writer", "Assistant") or not (turn["schema"] or ends_in_blueprint):
        return steps
    inputs: dict[str, Any] = {}
    for step in [step for step in steps if step["step"] not in dependencies(steps)]:
        key = "blueprint" if step["agent"] == "Librarian" else "facts"
        inputs.setdefault(key, []).append(f"$$STEP_{step['step']}_OUTPUT$$")
    return [*steps, {"step": last["step"] + 1, "agent": "Writer", "input": inputs}]
