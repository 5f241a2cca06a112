"""What a plan is likely to cost, before it runs."""

import math
from collections.abc import Iterator
from typing import Any

from ...core.settings import Options
from ...core.trace import Usage
from ...models.prices import cost
from ...registry import Agent, AgentRegistry
from ...runtime.turn import Turn
from ...state import PlanStep
from .references import dependencies, references

REPLY = 500  # tokens assumed for each reply
_PROMPT = 250  # tokens of instructions in each request


def estimate(steps: list[PlanStep], turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    """Tokens and dollars, the planner's included, if each lookup finds its evidence on the first pass."""
    sizes = {f"SOURCE_{number}": source.tokens for number, source in enumerate(turn.sources, 1)}
    sizes["ALL_SOURCES"] = sum(sizes.values())
    calls = [c for step in steps if turn.has_model for c in _calls(step, registry[step["agent"]], sizes, turn.settings)]
    planning = turn.journal.trace.ledger
    costs = [planning.cost, *(cost(model, usage, turn.settings.prices) for model, usage in calls)]
    return {
        "input_tokens": planning.input_tokens + sum(usage.input_tokens for _, usage in calls),
        "output_tokens": planning.output_tokens + sum(usage.output_tokens for _, usage in calls),
        "cost": None if None in costs else round(sum(filter(None, costs)), 6),
        "assumed_reply_tokens": REPLY,
    }


def _calls(step: PlanStep, agent: Agent, sizes: dict[str, int], options: Options) -> Iterator[tuple[str, Usage]]:
    inputs, main, small = step["input"], str(options.model), str(options.summarizer_model or options.model)
    tokens = sum(sizes.get(name, 0) for name in references(inputs)) + REPLY * len(dependencies(inputs))
    if agent.in_parts and step["work"] in ("rewrite", "translate"):  # its replies are as long as the text
        yield from _in_parts(main, tokens, options.budget // 2, None)
        return
    if agent.traits.get("asks_once"):
        yield from _in_parts(main, REPLY, options.budget, REPLY)
    is_reduced = agent.traits.get("condenses") or (agent.reducible and tokens > options.budget)
    if is_reduced and options.strategy != "extract":
        part = options.summarizer_budget if small != main else min(options.budget, options.summarizer_budget)
        is_focused = step["work"] == "lookup" and options.strategy == "auto"
        yield from (reading := _in_parts(small, min(tokens, part) if is_focused else tokens, part, REPLY))
        tokens = len(reading) * REPLY
    if agent.wants and agent.traits.get("gives") not in ("evidence", "guide"):
        yield from _in_parts(main, min(tokens, options.budget), options.budget, REPLY)


def _in_parts(model: str, tokens: int, part: int, reply: int | None) -> list[tuple[str, Usage]]:
    parts = max(math.ceil(tokens / max(part, 1)), 1)
    each = math.ceil(tokens / parts)
    return [(model, Usage(input_tokens=each + _PROMPT, output_tokens=reply or max(each, REPLY)))] * parts
