"""A batch's limits on cost and rate. They are kept in the database, so they hold across processes and reruns."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from pydantic import BaseModel

from ..core.control import control
from ..core.settings import Settings
from ..core.trace import Call
from ..models.spending import cost_range, longest_reply, over_the_limit
from ..storage.archive import Archive
from ..storage.database import Database
from .job import Job

_ONE_AT_A_TIME = threading.Lock()  # threads queue here, since the database's lock is polled


class _Tally(BaseModel):
    spent: float = 0
    held: dict[str, tuple[float, float]] = {}  # for each call in flight: the most it can cost, and when it times out
    next_request: float = 0  # the time from which the rates allow one


class Limits:
    def __init__(self, job: Job, database: Database, settings: Settings) -> None:
        self._job, self._database, self._settings = job, database, settings

    def open(self, spent: float) -> None:
        """Begin a run of the batch. Nobody knows what the calls of a killed run were billed, so the most counts."""
        with self._tally() as tally:
            tally.spent, tally.held = max(spent, tally.spent + sum(most for most, _ in tally.held.values())), {}

    @contextmanager
    def admit(self, call: Call, prompt: int, reply: int) -> Iterator[int]:
        """Wait until the call may go, and give the tokens that its reply may have."""
        rate, limit = self._job.tokens_per_minute, self._job.max_cost
        with nullcontext(reply) if limit is None else self._paying(limit, call, prompt, reply) as allowed:
            if rate or self._job.requests_per_minute:
                self._take_turn(prompt)
            yield allowed
        if rate and call.usage.output_tokens:
            with self._tally() as tally:
                tally.next_request += 60 * call.usage.output_tokens / rate

    def _take_turn(self, tokens: int) -> None:
        """Requests are spaced evenly, because providers enforce a minute's limit over seconds too."""
        job = self._job
        shares = [n / rate for n, rate in ((1, job.requests_per_minute), (tokens, job.tokens_per_minute)) if rate]
        with self._tally() as tally:
            turn = max(tally.next_request, time.time())
            tally.next_request = turn + 60 * max(shares)
        control().pause(turn - time.time())

    @contextmanager
    def _paying(self, limit: float, call: Call, prompt: int, reply: int) -> Iterator[int]:
        least, most = cost_range(call.model, prompt, reply, self._settings)
        key = uuid.uuid4().hex
        while True:
            with self._tally() as tally:
                left = limit - tally.spent - sum(dollars for dollars, _ in tally.held.values())
                # Calls in flight seldom cost all that they hold back, so wait for them before settling for less.
                if most <= left or all(end < time.time() for _, end in tally.held.values()):
                    if not (allowed := longest_reply(reply, least, most, left)):
                        raise over_the_limit(limit)
                    tally.held[key] = min(most, left), time.time() + self._settings.timeout
                    break
            control().pause(0.05)
        try:
            yield allowed
        finally:
            with self._tally() as tally:
                if held := tally.held.pop(key, None):
                    was_abandoned = control().stopped.is_set() and call.reply is None
                    tally.spent += held[0] if was_abandoned else call.cost or 0

    @contextmanager
    def _tally(self) -> Iterator[_Tally]:
        """It lies with the planner's thread, and is deleted with it."""
        space = Archive(self._database.store, self._settings.user, self._job.id).space / "batch"
        with _ONE_AT_A_TIME, self._database.holding(f"{self._job.id}/limits"):
            tally = _Tally(**space.get("tally") or {})
            before = tally.model_dump()
            yield tally
            if (after := tally.model_dump()) != before:
                space.put("tally", after)
