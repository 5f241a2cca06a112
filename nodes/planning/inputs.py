"""A step's inputs: their values, their sizes, and which of them may be reduced."""

from typing import Any

from ...core.errors import BudgetError
from ...core.material import Material, shares, spans_in
from ...registry import Agent
from ...runtime.run import Run
from ...runtime.summarizing.objectives import is_translation
from ...runtime.summarizing.parts import SMALLEST_PART
from ...specialists.summarizer import summarizer
from ...specialists.writer import writer
from .references import dependencies, resolve


def inputs_of(run: Run, agent: Agent) -> dict[str, Any]:
    """What the agent gets: the step's inputs with their references resolved, or what the summarizer made of them."""
    planned = next(step for step in run.state["steps"] if step["step"] == run.number)["input"]
    run.step.resolved_input = agent.prepared(resolve(planned, run))
    inputs = agent.prepared(run.step.resolved_input | run.step.reduced_input)
    run.quotes = spans_in(inputs)
    return inputs


def sizes_of(run: Run, inputs: dict[str, Any]) -> dict[str, int]:
    """Tokens by input. Citation labels count too, where the text is small enough for them to matter."""
    texts = {key: Material.of(value) for key, value in inputs.items()}
    sizes = {key: run.count(text) for key, text in texts.items()}
    return sizes | {
        key: run.count(text.cited()) for key, text in texts.items() if text.places and sizes[key] <= run.room
    }


def reducible(run: Run, agent: Agent, sizes: dict[str, int]) -> dict[str, int]:
    """The inputs to reduce, each with the tokens that it may keep."""
    loose = {key: tokens for key, tokens in sizes.items() if key in agent.reducible}
    if agent.function is summarizer:
        return loose
    if not run.has_model or (agent.function is writer and _needs_all_facts(run, sizes)):
        return {}
    room = run.room - sum(tokens for key, tokens in sizes.items() if key not in loose and key != "previous_content")
    room -= min(sizes.get("previous_content", 0), room * 2 // 3)  # the Writer takes a longer one in parts
    cap = shares(list(loose.values()), room)
    oversized = {key: cap for key, tokens in loose.items() if tokens > cap}
    if oversized and cap < SMALLEST_PART:
        needed = run.settings.budget + sum(min(tokens, SMALLEST_PART) for tokens in loose.values()) - room
        if needed > run.settings.budget:
            raise BudgetError(needed, run.settings.budget)
    return oversized


def _needs_all_facts(run: Run, sizes: dict[str, int]) -> bool:
    """The Writer then works in parts. Only a source that is to be listed from may first be read for its items."""
    if "previous_content" in sizes or not run.keeps_every_item:
        return False
    is_from_step = dependencies(run.step.planned_input.get("facts"))
    return is_translation(run.goal) or run.settings.strategy == "extract" or bool(is_from_step)
