"""A plan is checked before anything runs: known agents, known inputs, backward references, a bounded length."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ...core.errors import InputError
from ...core.trace import Format, Work
from ...reduction import clip
from ...registry import Agent, AgentRegistry
from ...runtime.turn import Turn
from ...state import PlanStep
from . import rules
from .references import available, dependencies, references, unused_sources

MOST_STEPS = 20

_FORM = '{"plan": [{"step": 1, "agent": "…", "input": {…}}]}'


class PlanError(InputError):
    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)

    def __str__(self) -> str:
        return f"The plan is invalid: {'; '.join(self.args[:5])}. Correct it."


class _Step(BaseModel):
    step: int | None = Field(None, gt=0, lt=10_000)
    agent: str
    work: Work | None = None
    form: Format | None = None
    input: dict[str, Any] = {}


_STEPS = TypeAdapter(list[_Step])


def checked(plan: Any, turn: Turn, registry: AgentRegistry) -> list[PlanStep]:
    """A plan that is ready to run: valid, with what it left out filled in, and a warning for what it leaves unused."""
    steps = rules.completed(parse(plan, registry, available(turn)), turn, registry)
    traits = [registry[step["agent"]].traits for step in steps]
    if not traits[-1].get("finds_sources") and (unused := unused_sources(steps, turn)):
        turn.warn(f"The plan does not use {clip(', '.join(source.name for source in unused.values()), 60)}.")
    for step, own in zip(steps[:-1], traits, strict=False):
        is_text = own.get("gives") in ("evidence", "answer") and not own.get("finds_sources")
        if is_text and step["step"] not in dependencies(steps):
            turn.warn(f"The answer does not use step {step['step']}. Its output is in the trace.")
    return steps


def parse(plan: Any, registry: AgentRegistry, known: Collection[str] | None = None) -> list[PlanStep]:
    """The steps of a plan, given the references that exist. An agent's bare name stands for a plan of one step."""
    agents = {agent.name.lower(): agent for agent in registry}
    steps: list[PlanStep] = []
    problems: list[str] = []
    for position, given in enumerate(_listed(plan), 1):
        number, earlier = given.step or position, [step["step"] for step in steps]
        inputs = {key: value for key, value in given.input.items() if value is not None}
        agent = agents.get(given.agent.lower())
        found = _input_problems(agent, inputs) if agent else [f"has the unknown agent {given.agent[:50]!r}"]
        if earlier and number <= earlier[-1]:
            found.append("is out of order")
        outputs = {f"STEP_{step}_OUTPUT" for step in earlier}
        for name in set(references(inputs)) - outputs:
            if name.startswith("STEP") or (known is not None and name not in known):
                found.append(f"uses $${name}$$, which does not exist at that point")
        problems += [f"step {number} {problem}" for problem in found]
        stated = given.model_dump(include={"work", "form"}, exclude_none=True)
        step: Any = {"step": number, "agent": agent.name if agent else given.agent, **stated, "input": inputs}
        steps.append(step)
    if problems:
        raise PlanError(*problems)
    return steps


def _listed(plan: Any) -> list[_Step]:
    steps = [{"agent": plan}] if isinstance(plan, str) else plan.get("plan") if isinstance(plan, dict) else plan
    if not isinstance(steps, list):
        raise PlanError(f"it must have the form {_FORM}")
    if not 1 <= len(steps) <= MOST_STEPS:
        raise PlanError(f"it has {len(steps)} steps, and must have 1 to {MOST_STEPS}")
    try:
        return _STEPS.validate_python(steps)
    except ValidationError as error:
        at, *where = error.errors()[0]["loc"]
        raise PlanError(
            f"step {int(at) + 1} has a bad {where[0] if where else 'shape'} ({error.errors()[0]['msg']}), in {_FORM}"
        ) from None


def _input_problems(agent: Agent, inputs: dict[str, Any]) -> list[str]:
    if rules.has_scope(agent, inputs) and inputs["scope"] not in ("focused", "whole", "every"):
        return ["has a bad 'scope' (use focused, whole or every)"]
    try:
        agent.inputs(**agent.prepared(rules.without_scope(agent, inputs)))
    except ValidationError as error:
        problems = []
        for found in error.errors():
            key = str(found["loc"][0])
            if found["type"] == "extra_forbidden":
                problems.append(f"has the unknown input {key[:50]!r} (use {', '.join(agent.inputs.model_fields)})")
            elif found["type"] == "missing":
                problems.append(f"lacks the input {key!r}")
            elif not any(references(inputs[key])):  # the type of a reference is known only when it is resolved
                problems.append(f"has a bad {key!r} ({found['msg']})")
        return problems
    return []
