"""Finds the steps that are ready, and measures their requests against the budget."""

import logging
from typing import Any, Literal

from ..core.trace import Decision
from ..registry import AgentRegistry
from ..runtime import budget
from ..runtime.recording import step_trace
from ..runtime.turn import Turn
from .planning.plan import Plan

log = logging.getLogger(__name__)


def gate(turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    plan = Plan(turn, registry)
    left = [number for number in plan.numbers if not plan.is_done(number)]
    ready = [number for number in left if plan.is_ready(number)]
    return plan.corrections | {
        "oversized": [number for number in ready if _is_oversized(plan, number)],
        "ready": ready or plan.numbers[-1:],  # with all done, the executor only passes on to `finalize`
        "waiting": [number for number in left if number not in ready],
    }


def _is_oversized(plan: Plan, number: int) -> bool:
    turn, was_reduced = plan.turn, bool(plan.progress(number).get("reduced"))
    sizes, room, limit = plan.sizes(number), budget.room(turn), turn.settings.budget
    tokens = sum(sizes.values())
    is_over = tokens > room and not was_reduced and bool(plan.cuts(number, sizes))
    route: Literal["summarizer", "executor"] = "summarizer" if is_over else "executor"
    if not was_reduced:
        record = step_trace(turn, number)
        record.tokens_before = record.tokens_after = tokens
    if was_reduced or is_over or number not in turn.state["ready"]:  # or it has only waited for the summarizer
        turn.journal.add(Decision(step=number, tokens=tokens + limit - room, budget=limit, route=route))
        log.info("step %d has %d tokens of input and room for %d: to the %s", number, tokens, room, route)
    return is_over
