"""`max_cost`: each call is checked before money is spent."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import CostError
from ..core.settings import Settings
from ..core.trace import Usage
from ..storage.journal import Journal
from .prices import cost

_SHORTEST_REPLY = 200  # tokens


@contextmanager
def affordable(
    journal: Journal, max_cost: float, model: str, prompt: int, reply: int, settings: Settings
) -> Iterator[int]:
    """Hold back the most that a call can cost, and give the longest reply, up to `reply`, that the limit pays for."""
    least, most = cost_range(model, prompt, reply, settings)

    def left() -> float:
        return max_cost - sum(call.cost or 0 for call in journal.trace.calls)

    with journal.lock:
        # Calls in flight seldom cost all that they hold back, so wait for them before refusing.
        journal.lock.wait_for(lambda: not journal.reserved or sum(journal.reserved) + most <= left())
        if not (reply := longest_reply(reply, least, most, left())):
            raise over_the_limit(max_cost)
        journal.reserved.append(held := min(most, left()))
    try:
        yield reply
    finally:
        with journal.lock:
            journal.reserved.remove(held)
            journal.lock.notify_all()


def cost_range(model: str, prompt: int, reply: int, settings: Settings) -> tuple[float, float]:
    """What a call costs with no reply, and with the longest."""
    answers = [Usage(input_tokens=prompt, output_tokens=reply, reasoning_tokens=thought) for thought in (0, reply)]
    least = known_cost(model, Usage(input_tokens=prompt), settings)
    return least, max(known_cost(model, usage, settings) for usage in answers)


def longest_reply(asked: int, least: float, most: float, dollars: float) -> int:
    """The tokens of reply that the dollars pay for, or 0 when they are too few to be of use."""
    if most <= dollars:
        return asked
    paid = int(asked * (dollars - least) / (most - least)) if most > least else 0
    return paid if paid >= min(asked, _SHORTEST_REPLY) else 0


def known_cost(model: str, usage: Usage, settings: Settings) -> float:
    if (dollars := cost(model, usage, settings.prices)) is None:
        raise CostError(f"The price of {model} is unknown, so --max-cost cannot hold. Set CONTEXT_ENGINE_PRICES.")
    return dollars


def over_the_limit(max_cost: float) -> CostError:
    return CostError(f"The next model call could take the run past ${max_cost:g}. Resume it with a higher --max-cost.")
