"""Mending a valid plan that would not give the user an answer to what they sent."""

from typing import Any

from ..runs.run import Run
from ..state import PlanStep
from .references import dependencies, references


def completed(steps: list[PlanStep], run: Run) -> list[PlanStep]:
    steps = _with_writer(steps, run)
    last, sources = steps[-1], run.trace.sources
    if not sources or any("SOURCE" in name for name in references(steps)) or last["agent"] == "Assistant":
        return steps
    # Pasted text was part of the goal, so it reaches the Writer whatever the plan says.
    has_text = last["input"].keys() & {"facts", "previous_content"}
    unused = [f"$$SOURCE_{n}$$" for n, source in enumerate(sources, 1) if source.kind == "pasted" or not has_text]
    if last["agent"] != "Writer" or not unused:
        run.warn("The plan does not use the attached text.")
        return steps
    facts = [*filter(None, [last["input"].get("facts")]), *unused]
    return [*steps[:-1], {**last, "input": last["input"] | {"facts": facts}}]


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
