"""What a plan is likely to cost, before it runs."""

import math
from typing import Any

from ..models.prices import cost
from ..settings import Settings
from ..tracing import ExecutionTrace, Usage
from .references import dependencies, references

REPLY = 500  # tokens assumed for each reply
_PROMPT = 250  # tokens of instructions in each request


def estimate(trace: ExecutionTrace, settings: Settings) -> dict[str, Any]:
    """Tokens and dollars, the planner's included, if each focused step finds its evidence on the first pass."""
    options, ledger, sources = trace.options, trace.ledger, [source.tokens for source in trace.sources]
    sizes = {f"SOURCE_{number}": tokens for number, tokens in enumerate(sources, 1)} | {"ALL_SOURCES": sum(sources)}
    main, small = str(options.model), str(options.summarizer_model or options.model)
    part = options.summarizer_budget if small != main else min(options.budget, options.summarizer_budget)
    calls: list[tuple[str, int]] = []
    for step in trace.steps if trace.mode == "model" else ():
        inputs = step.planned_input
        tokens = sum(sizes.get(name, 0) for name in references(inputs)) + REPLY * len(dependencies(inputs))
        if "previous_content" in inputs:
            calls += [(main, min(tokens, options.budget))] * max(math.ceil(tokens / options.budget), 1)
            continue
        if (step.agent == "Summarizer" or tokens > options.budget) and options.strategy != "extract":
            read = min(tokens, part) if inputs.get("scope") == "focused" and options.strategy == "auto" else tokens
            parts = max(math.ceil(read / part), 1)
            calls += [(small, read // parts)] * parts
            tokens = parts * REPLY
        if step.agent not in ("Summarizer", "Librarian", "Researcher"):
            calls.append((main, min(tokens, options.budget)))
    costs = [
        cost(model, Usage(input_tokens=size + _PROMPT, output_tokens=REPLY), settings.prices) for model, size in calls
    ]
    known = [price for price in (ledger.cost, *costs) if price is not None]
    return {
        "input_tokens": ledger.input_tokens + sum(size + _PROMPT for _, size in calls),
        "output_tokens": ledger.output_tokens + REPLY * len(calls),
        "cost": round(sum(known), 6) if len(known) > len(costs) else None,
        "assumed_reply_tokens": REPLY,
    }
