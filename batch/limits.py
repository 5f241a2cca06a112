"""A batch's limits on cost and rate. They are kept in the database, so they hold across processes and reruns."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ..core.control import control
from ..core.settings import Settings
from ..core.trace import Call
from ..models.spending import Tally, paying
from ..storage.archive import Archive
from ..storage.database import Database
from .job import Job

_ONE_AT_A_TIME = threading.Lock()  # threads queue here, since the database's lock is polled


class _Paced(Tally):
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
        paid = nullcontext(reply) if limit is None else paying(self._tally, limit, call, prompt, reply, self._settings)
        with paid as allowed:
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
    def _tally(self) -> Iterator[_Paced]:
        """It lies with the planner's thread, and is deleted with it."""
        space = Archive(self._database.store, self._settings.user, self._job.id).space / "batch"
        with _ONE_AT_A_TIME, self._database.holding(f"{self._job.id}/limits"):
            tally = _Paced(**space.get("tally") or {})
            before = tally.model_dump()
            yield tally
            if (after := tally.model_dump()) != before:
                space.put("tally", after)
