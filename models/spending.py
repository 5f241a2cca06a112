"""`max_cost`: each call is checked before money is spent."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import CostError
from ..settings import Settings
from ..storage.journal import Journal
from ..tracing import Usage
from .prices import cost

_SHORTEST_REPLY = 200  # tokens


@contextmanager
def affordable(
    journal: Journal, max_cost: float, model: str, prompt: int, reply: int, settings: Settings
) -> Iterator[int]:
    """Hold back the most that a call can cost, and give the longest reply, up to `reply`, that the limit pays for."""
    least = known_cost(model, Usage(input_tokens=prompt), settings)
    answers = [Usage(input_tokens=prompt, output_tokens=reply, reasoning_tokens=thought) for thought in (0, reply)]
    most = max(known_cost(model, usage, settings) for usage in answers)

    def left() -> float:
        return max_cost - sum(call.cost or 0 for call in journal.trace.calls)

    with journal.lock:
        # Calls in flight seldom cost all that they hold back, so wait for them before refusing.
        journal.lock.wait_for(lambda: not journal.reserved or sum(journal.reserved) + most <= left())
        if most > left():
            asked, reply = reply, int(reply * (left() - least) / (most - least)) if most > least else 0
            if reply < min(asked, _SHORTEST_REPLY):
                raise over_the_limit(max_cost)
        journal.reserved.append(held := min(most, left()))
    try:
        yield reply
    finally:
        with journal.lock:
            journal.reserved.remove(held)
            journal.lock.notify_all()


def known_cost(model: str, usage: Usage, settings: Settings) -> float:
    if (dollars := cost(model, usage, settings.prices)) is None:
        raise CostError(f"The price of {model} is unknown, so --max-cost cannot hold. Set CONTEXT_ENGINE_PRICES.")
    return dollars


def over_the_limit(max_cost: float) -> CostError:
    return CostError(f"The next model call could take the run past ${max_cost:g}. Resume it with a higher --max-cost.")
