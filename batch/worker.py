"""A worker: one engine, which plans for a batch and runs its reports."""

import json
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..core.control import Control, in_thread
from ..core.errors import (
    AccountError,
    ContextEngineError,
    CostError,
    InputError,
    StorageError,
    UnreachableError,
    explain,
)
from ..core.result import Result
from ..core.trace import ExecutionTrace
from ..graph.assembly import assemble
from ..graph.turns import Task, Turns
from ..models.spending import over_the_limit
from ..nodes.planning.references import references
from ..readers import Document, read_bytes
from ..storage.archive import ThreadInfo
from .job import Job, Outcome, Report, Setup, fingerprint
from .limits import Limits
from .summary import Spend

# The planner sees a source's name, size and first words. Those of a real report would shape the plan for all.
_ANY_REPORT = "(Many documents, each on its own subject and of any length.) "
_ANY_HEADER = "(Many tables),(each with columns of its own)\n"
_SHAPING = {"user", "role", "budget", "summarizer_budget", "strategy", "redact", "reasoning_effort", "extra_body"}
_STARTING = threading.Lock()


class Worker:
    def __init__(self, parts: dict[str, Any]) -> None:
        given: Any = parts
        services, registry = assemble(given)
        # A report resumes from its recorded calls, not from checkpoints.
        self._turns = Turns(replace(services, durability="exit"), registry)
        self.settings, self.home, self._services = services.settings, services.home, services

    def start(self, task: str, arguments: tuple[Any, ...], stopped: threading.Event) -> "Future[Any]":
        return in_thread(lambda: getattr(self, task)(*arguments), Control(stopped=stopped))

    def describe(self) -> Setup:
        settings, models = self.settings, self._services.models
        if settings.approve_plan:
            raise InputError("A batch cannot pause for approval. Unset approve_plan, and pass a plan that you trust.")
        main = models.main(settings).name if models.wanted(settings) else None
        small = main and models.summarizer(settings)[0].name
        named = {"model": main, "summarizer_model": None if small == main else small}
        hashes = {name: fingerprint(value) for name, value in (settings.model_dump(include=_SHAPING) | named).items()}
        is_ready = main is not None or settings.strategy == "extract"
        return Setup(hashes, named, settings.max_cost, is_ready, settings.database_url is not None)

    def plan(self, job: Job, over_tables: bool) -> tuple[dict[str, Any], Spend]:
        """The plan for every report, and what making it cost."""
        size = max(self.settings.budget, 20_000) // 10
        stand_in = Document("report", _ANY_REPORT * size)
        if over_tables:
            stand_in = Document("report.csv", _ANY_HEADER + "A row,1\n" * 3 * size)
        try:
            made, trace = self._turns.plan(self._task(job, job.id, stand_in))
        except Exception as error:
            raise _worded(error, job) from None
        if not self._reads_a_source(made["plan"]):
            raise InputError(
                "The plan reads no report, so every result would be the same. Reword the goal or the plan."
            )
        return {"plan": made["plan"], "by_planner": job.plan is None}, Spend.of(trace.ledger.model_dump())

    def open_limits(self, job: Job, spent: float) -> None:
        self._limits(job).open(spent)

    def run(self, job: Job, report: Report, data: bytes) -> Outcome:
        thread = f"{job.id}-{fingerprint([report.path, report.content])[:16]}"
        try:
            if not (result := self._finished(thread)):
                result = self._turns.begin(self._task(job, thread, read_bytes(data, report.source)))
        except Exception as error:
            return Outcome(Outcome.failed(explain(error)).result, stop=_stop(error, job))
        return Outcome(
            result.to_json(),
            _fell_back(result.trace),
            min((call.started for call in result.trace.calls), default=None),
            _stop(result.exception, job),
            isinstance(result.exception, CostError),
            _refusal(result),
        )

    def _finished(self, thread: str) -> Result | None:
        """The result of a run that ended after its coordinator had gone. Any other is made ready to begin again."""
        if self._info(thread) is None:
            return None
        database = self.home.database
        with database.holding(thread):
            info = self._info(thread)
            if info and info.status == "completed" and not _fell_back(trace := self.home.threads.trace(thread)):
                return Result(trace, "completed", trace.output)
            database.checkpointer.delete_thread(thread)  # so that no model takes the last try for a conversation
        return None

    def _info(self, thread: str) -> ThreadInfo | None:
        with suppress(InputError):
            return self.home.threads.find(thread)
        return None

    def _task(self, job: Job, thread: str, document: Document) -> Task:
        return Task(job.goal, thread, job.models, [document], job.plan, job.schema, admit=self._limits(job).admit)

    def _limits(self, job: Job) -> Limits:
        return Limits(job, self.home.database, self.settings)

    def _reads_a_source(self, steps: list[dict[str, Any]]) -> bool:
        """The Assistant and a caller's own agents can reach sources that a plan does not name."""
        traits = [self._turns.registry[step["agent"]].traits for step in steps]
        may_look = any(own.get("finds_sources") or not own for own in traits)
        return may_look or any("SOURCE" in name for name in references(steps))


def start(
    settings: str, task: str, arguments: tuple[Any, ...], stopped: threading.Event, own: Sequence[str] = ()
) -> "Future[Any]":
    """Start a task on this process's worker for these settings. `own` names those that it must bring itself."""

    def work() -> Any:
        with _STARTING:
            worker = _worker(settings)
        if missing := [name for name in own if not getattr(worker.settings, name)]:
            variable = f"CONTEXT_ENGINE_{missing[0].upper()}"
            raise InputError(f"A setting that may hold a secret is never sent to workers. Set {variable} on each.")
        return getattr(worker, task)(*arguments)

    return in_thread(work, Control(stopped=stopped))


@lru_cache(4)
def _worker(settings: str) -> Worker:
    return Worker(json.loads(settings))


def _fell_back(trace: ExecutionTrace) -> bool:
    return any(receipt.fallback for receipt in trace.receipts)


def _refusal(result: Result) -> str | None:
    if result.status == "completed" and not _fell_back(result.trace):
        return None
    last_calls = {call.purpose: call for call in result.trace.calls}.values()
    return next((f"{call.model}: {call.error}" for call in last_calls if call.status == "failed"), None)


def _stop(error: BaseException | None, job: Job) -> str | None:
    """The message for an error that every other report would meet too."""
    shared = AccountError | CostError | StorageError | UnreachableError
    return str(_worded(error, job)) if isinstance(error, shared) else None


def _worded(error: BaseException, job: Job) -> ContextEngineError:
    if isinstance(error, CostError) and str(error) == str(over_the_limit(job.max_cost or 0)):
        return CostError(f"The next call could take the batch past ${job.max_cost:g}. Rerun with a higher --max-cost.")
    return error if isinstance(error, ContextEngineError) else ContextEngineError(explain(error))
