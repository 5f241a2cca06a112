"""Finds the steps that are ready, and measures their requests against the budget."""

import logging
from typing import Any, Literal

from ..core.trace import Decision
from ..registry import Agent, AgentRegistry
from ..runtime.run import Run
from .planning.inputs import inputs_of, reducible, sizes_of
from .planning.references import dependencies

log = logging.getLogger(__name__)


def gate(run: Run, registry: AgentRegistry) -> dict[str, Any]:
    done = set(run.state["done"])
    ready = [step for step in run.state["steps"] if step["step"] not in done and dependencies(step["input"]) <= done]
    oversized = [step["step"] for step in ready if _is_oversized(run.at(step["step"]), registry[step["agent"]])]
    return {"ready": [step["step"] for step in ready], "oversized": oversized}


def _is_oversized(run: Run, agent: Agent) -> bool:
    step = run.step
    if run.number in run.state["ready"] and not step.reduced_input:  # it fitted, and has waited for the summarizer
        return False
    inputs = inputs_of(run, agent)
    sizes = sizes_of(run, inputs)
    tokens, budget = sum(sizes.values()), run.settings.budget
    is_over = tokens > run.room and not step.reduced_input and bool(reducible(run, agent, sizes))
    if not step.reduced_input:
        step.tokens_before = step.tokens_after = tokens
    route: Literal["summarizer", "executor"] = "summarizer" if is_over else "executor"
    run.journal.add(Decision(step=run.number, tokens=tokens + budget - run.room, budget=budget, route=route))
    log.info("step %d has %d tokens of input and room for %d: to the %s", run.number, tokens, run.room, route)
    return is_over
