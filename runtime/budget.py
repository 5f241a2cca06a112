"""The budget's arithmetic: how many tokens are left for inputs, and how they are shared out."""

from collections.abc import Collection

from ..core.errors import BudgetError
from ..core.material import shares
from ..models.messages import compact, size
from .summarizing.parts import SMALLEST_PART
from .turn import Turn

INSTRUCTIONS = 240  # tokens allowed for an agent's own instructions
GUIDE = 170  # tokens that a blueprint is taken to need
_READING = 70  # tokens by which the summarizer's instructions are longer, where the main model summarizes
BRIEF = 400  # tokens of an answer that is made with no model


def overhead(turn: Turn) -> int:
    """The tokens of an agent's request that are not its inputs."""
    third, schema = turn.settings.budget // 3, turn.state["turn"]["schema"]
    history = third if turn.past.memory.last_id else min(sum(map(size, turn.history)), third)
    return INSTRUCTIONS + history + turn.count(f"{turn.goal}\n{turn.about_user}\n{compact(schema) if schema else ''}")


def room(turn: Turn) -> int:
    """The tokens that are left for an agent's inputs."""
    budget = turn.settings.budget
    return turn.services.models.main(turn.settings).limit(budget) - overhead(turn) if turn.has_model else budget


def answer_share(turn: Turn) -> int:
    return turn.settings.budget if turn.has_model else min(turn.settings.budget, BRIEF)


def evidence_share(turn: Turn, steps: int, has_guide: bool) -> int:
    """One step's part of the request that a later step will make."""
    return max((room(turn) - GUIDE * has_guide) // max(steps, 1), SMALLEST_PART // 2)


def least_budget(turn: Turn, has_guide: bool) -> int:
    return overhead(turn) + max(GUIDE * has_guide, _READING) + SMALLEST_PART


def cuts(turn: Turn, sizes: dict[str, int], reducible: Collection[str], in_parts: str | None) -> dict[str, int]:
    """The inputs to reduce, each with the tokens that it may keep. The input named `in_parts` can be of any length."""
    loose = {key: tokens for key, tokens in sizes.items() if key in reducible}
    left = room(turn) - sum(tokens for key, tokens in sizes.items() if key not in loose and key != in_parts)
    left -= min(sizes.get(in_parts or "", 0), left * 2 // 3)
    cap = shares(list(loose.values()), left)
    oversized = {key: cap for key, tokens in loose.items() if tokens > cap}
    lacking = sum(min(tokens, SMALLEST_PART) for tokens in loose.values()) - left
    if oversized and cap < SMALLEST_PART and lacking > 0:
        raise BudgetError(turn.settings.budget + lacking, turn.settings.budget)
    return oversized
