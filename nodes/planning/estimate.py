"""What a plan is likely to cost, before it runs."""

import math
from collections.abc import Iterator
from typing import Any

from ...core.settings import Options, Settings
from ...core.trace import ExecutionTrace, StepTrace, Usage
from ...models.prices import cost
from .references import dependencies, references

REPLY = 500  # tokens assumed for each reply
_PROMPT = 250  # tokens of instructions in each request


def estimate(trace: ExecutionTrace, settings: Settings, sources: list[int]) -> dict[str, Any]:
    """Tokens and dollars, the planner's included, if each focused step finds its evidence on the first pass."""
    sizes = {f"SOURCE_{number}": tokens for number, tokens in enumerate(sources, 1)} | {"ALL_SOURCES": sum(sources)}
    calls = [call for step in trace.steps if trace.mode == "model" for call in _calls(step, sizes, trace.options)]
    costs = [trace.ledger.cost, *(cost(model, usage, settings.prices) for model, usage in calls)]
    return {
        "input_tokens": trace.ledger.input_tokens + sum(usage.input_tokens for _, usage in calls),
        "output_tokens": trace.ledger.output_tokens + sum(usage.output_tokens for _, usage in calls),
        "cost": None if None in costs else round(sum(filter(None, costs)), 6),
        "assumed_reply_tokens": REPLY,
    }


def _calls(step: StepTrace, sizes: dict[str, int], options: Options) -> Iterator[tuple[str, Usage]]:
    inputs, main, small = step.planned_input, str(options.model), str(options.summarizer_model or options.model)
    tokens = sum(sizes.get(name, 0) for name in references(inputs)) + REPLY * len(dependencies(inputs))
    if "previous_content" in inputs:  # its replies are as long as the text
        yield from _in_parts(main, tokens, options.budget // 2, None)
        return
    if (step.agent == "Summarizer" or tokens > options.budget) and options.strategy != "extract":
        part = options.summarizer_budget if small != main else min(options.budget, options.summarizer_budget)
        is_focused = inputs.get("scope") == "focused" and options.strategy == "auto"
        yield from (reading := _in_parts(small, min(tokens, part) if is_focused else tokens, part, REPLY))
        tokens = len(reading) * REPLY
    if step.agent not in ("Summarizer", "Librarian", "Researcher"):
        yield from _in_parts(main, min(tokens, options.budget), options.budget, REPLY)


def _in_parts(model: str, tokens: int, part: int, reply: int | None) -> list[tuple[str, Usage]]:
    parts = max(math.ceil(tokens / max(part, 1)), 1)
    each = math.ceil(tokens / parts)
    return [(model, Usage(input_tokens=each + _PROMPT, output_tokens=reply or max(each, REPLY)))] * parts
