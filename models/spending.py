"""`max_cost`: each call is checked before money is spent."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from ..core.control import control
from ..core.errors import CostError
from ..core.settings import Settings
from ..core.trace import Call, Usage
from ..storage.journal import Journal
from .prices import Bill, cost

_SHORTEST_REPLY = 200  # tokens


class Tally(BaseModel):
    """The dollars that count against a limit."""

    spent: float = 0
    held: dict[str, tuple[float, float]] = {}  # for each call in flight: the most it can cost, and when it times out


_TALLIES: WeakKeyDictionary[Journal, Tally] = WeakKeyDictionary()


@contextmanager
def tally_of(journal: Journal) -> Iterator[Tally]:
    with journal.lock:
        tally = _TALLIES.setdefault(journal, Tally())
        tally.spent = sum(call.cost or 0 for call in journal.trace.calls)
        yield tally


@contextmanager
def paying(
    locked: Callable[[], AbstractContextManager[Tally]],
    limit: float,
    call: Call,
    prompt: int,
    reply: int,
    settings: Settings,
) -> Iterator[int]:
    """Hold back the most that a call can cost, and give the longest reply, up to `reply`, that the limit pays for."""
    least, most = _cost_range(call.model, prompt, reply, settings)
    key = uuid.uuid4().hex
    while True:
        with locked() as tally:
            left = limit - tally.spent - sum(dollars for dollars, _ in tally.held.values())
            # Calls in flight seldom cost all that they hold back, so wait for them before settling for less.
            if most <= left or all(end < time.time() for _, end in tally.held.values()):
                if not (allowed := _longest_reply(reply, least, most, left)):
                    raise over_the_limit(limit)
                tally.held[key] = min(most, left), time.time() + settings.timeout
                break
        control().pause(0.03)
    try:
        yield allowed
    finally:
        with locked() as tally:
            if held := tally.held.pop(key, None):
                was_abandoned = control().stopped.is_set() and call.status == "failed"
                tally.spent += held[0] if was_abandoned else call.cost or 0


def _cost_range(model: str, prompt: int, reply: int, settings: Settings) -> tuple[float, float]:
    """The most that a call costs with no reply, and with the longest. A provider may cache any prompt, at a price."""

    def dearest(output: int) -> float:
        bills = (
            Bill(input_tokens=prompt, written_tokens=written, output_tokens=output, reasoning_tokens=thought)
            for written in (0, prompt)
            for thought in {0, output}
        )
        return max(known_cost(model, bill, settings) for bill in bills)

    return dearest(0), dearest(reply)


def _longest_reply(asked: int, least: float, most: float, dollars: float) -> int:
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
