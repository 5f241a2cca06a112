"""Plans once, hands reports to the workers a few at a time, and writes each result as it comes."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ..core.errors import ContextEngineError, InputError
from ..models.endpoint import HOW_TO_CONNECT
from ..readers.document import printable
from ..readers.files import load, walk
from .job import Job, Outcome, Pool, Report, Setup, WorkerDiedError, fingerprint
from .pools import open_pool
from .results import ResultsFile, absolute
from .summary import BatchSummary, Spend

MOST_AT_ONCE = 1000
MOST_REFUSED = 50  # reports in a row
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_GRACE = 1  # seconds for the reports in hand, once the batch must stop

OnProgress = Callable[[int, int, str | None], object]


def run_batch(
    goal: str,
    paths: str | Path | Iterable[str | Path],
    out: str | Path = "results.jsonl",
    *,
    concurrency: int = 16,
    processes: int | None = None,
    scheduler: str | None = None,
    plan: Any = None,
    schema: Any = None,
    requests_per_minute: float | None = None,
    tokens_per_minute: float | None = None,
    on_progress: OnProgress | None = None,
    **parts: Any,
) -> BatchSummary:
    """Work toward one goal for each file, and write a line to `out` for each. The same call again resumes.

    An `out` that ends in `.csv` or `.xlsx` is a spreadsheet, with a column for each field of `schema`.
    `parts` are those of `Engine`. `on_progress` is told the files done, their total, and the error of one that failed.
    Until the first report begins, a problem raises. From then on it is in a line, or in the summary's `stopped`.
    """
    if not goal.strip():
        raise InputError("The goal is empty. Say what you want done.")
    if not 1 <= concurrency <= MOST_AT_ONCE:
        raise InputError(f"Cannot run {concurrency} reports at a time. Give a concurrency of 1 to {MOST_AT_ONCE}.")
    if any(limit is not None and not limit > 0 for limit in (requests_per_minute, tokens_per_minute)):
        raise InputError("A limit of 0 a minute lets nothing through. Give a higher one, or none.")
    if schema is not None and not isinstance(schema, dict):
        schema = TypeAdapter(schema).json_schema()
    results = ResultsFile(out)
    files = _files([paths] if isinstance(paths, str | Path) else list(paths), results.out)
    with results, closing(open_pool(parts, scheduler, processes, min(concurrency, len(files)))) as pool:
        setup: Setup = pool.submit("describe").result()
        job = Job("", goal.strip(), plan, schema, setup.models, setup.max_cost, requests_per_minute, tokens_per_minute)
        if not setup.is_ready:
            extracts = "" if schema else " For extracts alone, pass --strategy extract."
            where = " on the workers" if scheduler else ""
            raise InputError(f"There is no model{where}. {HOW_TO_CONNECT}{extracts}")
        if scheduler and job.has_limits and not setup.shares_database:
            raise InputError("Workers share limits through a database. Set CONTEXT_ENGINE_DATABASE_URL on each.")
        asked = {"goal": fingerprint(job.goal), "plan": fingerprint(plan), "schema": fingerprint(schema)}
        results.resume(asked | setup.hashes, files, schema)
        job = _planned(replace(job, id=results.manifest.id), pool, results, files)
        return _Batch(pool, job, results, files, on_progress).run(concurrency)


def _files(paths: list[str | Path], out: Path) -> dict[str, str]:
    """Each file once: its absolute path, and its path as given."""
    files: dict[str, str] = {}
    for path in walk(paths):
        if path.name != out.name or path.resolve() != out:
            files.setdefault(absolute(path), str(path))
    if not any(Path(path).exists() for path in files):
        raise InputError(f"There are no files at {printable(str(paths[0])) if paths else 'all'}. Check the path.")
    return files


def _planned(job: Job, pool: Pool, results: ResultsFile, paths: Iterable[str]) -> Job:
    manifest = results.manifest
    if manifest.plan is None:
        over_tables = all(Path(path).suffix.lower() in _TABLES for path in paths)
        manifest.plan, manifest.planning = pool.submit("plan", job, over_tables).result()
        results.save_manifest()
    return replace(job, plan=manifest.plan)


class _Batch:
    def __init__(
        self, pool: Pool, job: Job, results: ResultsFile, files: dict[str, str], on_progress: OnProgress | None
    ) -> None:
        self._pool, self._job, self._results, self._files, self._on_progress = pool, job, results, files, on_progress
        self._counts: Counter[str] = Counter()
        self._suspects: list[str] = []  # their worker died
        self._stopped: str | None = None
        self._deadline: float | None = None
        self._refused = 0
        self._spent, self._dearest = self._spend().cost or 0, 0.0

    def run(self, concurrency: int) -> BatchSummary:
        unseen = iter(self._files)
        try:
            if self._job.max_cost is not None:
                self._pool.submit("open_limits", self._job, self._spent).result()
            self._work(unseen, concurrency, is_alone=False)
            # One at a time, a file that crashes its worker takes no other along.
            self._work(self._suspects, 1, is_alone=True)
            self._results.finish()
        except ContextEngineError as error:
            self._stopped = self._stopped or str(error)
        lines = self._results.lines
        self._counts["resumed"] += sum(path in lines and lines[path].completed for path in unseen)
        return self._summary()

    def _work(self, paths: Iterable[str], concurrency: int, is_alone: bool) -> None:
        running: dict[Future[Outcome], Report] = {}
        waiting = self._unfinished(paths)
        while True:
            while not self._stopped and len(running) < self._width(concurrency) and (task := next(waiting, None)):
                running[self._pool.submit("run", self._job, *task)] = task[0]
            patience = self._deadline and self._deadline - time.monotonic()
            if not (finished := wait(running, patience, FIRST_COMPLETED).done):
                return
            for future in finished:
                self._settle(running.pop(future), future, is_alone)

    def _unfinished(self, paths: Iterable[str]) -> Iterator[tuple[Report, bytes]]:
        """A report's bytes travel with it, so that workers need no shared disk and read just what was hashed."""
        for path in paths:
            source = self._files[path]
            try:
                data = load(Path(path))
            except InputError as error:
                self._record(Report(source, path, ""), Outcome.failed(f"Cannot read {printable(source)}: {error}"))
                continue
            report = Report(source, path, fingerprint(data))
            if self._results.is_done(report):
                self._count("resumed")
            else:
                yield report, data

    def _width(self, concurrency: int) -> int:
        """Begin no more reports than the money that is left is likely to finish."""
        if self._job.max_cost is None or self._job.models["model"] is None:
            return concurrency
        if not self._dearest:
            return concurrency if self._counts["completed"] else 1
        return max(int(min((self._job.max_cost - self._spent) / self._dearest, concurrency)), 1)

    def _settle(self, report: Report, future: "Future[Outcome]", is_alone: bool) -> None:
        try:
            outcome = future.result()
        except WorkerDiedError:
            if not is_alone:
                return self._suspects.append(report.path)
            outcome = Outcome.failed(f"{printable(report.source)} crashed its worker. Check the file and the memory.")
        if outcome.stop and not self._stopped:
            # At the cost limit, the calls in flight are paid for, so they may end in their own time.
            self._stopped, self._deadline = outcome.stop, None if outcome.over_limit else time.monotonic() + _GRACE
        # Reports that failed before do not count, or a rerun might never get past them.
        self._refused = self._refused + (report.path not in self._results.lines) if outcome.refusal else 0
        if self._refused == MOST_REFUSED and not self._stopped:
            self._stopped = (
                f"Calls failed for {MOST_REFUSED} reports in a row ({outcome.refusal}). Mend that, and rerun."
            )
        cost = Spend.of(outcome.result["ledger"]).cost or 0
        self._spent, self._dearest = self._spent + cost, max(self._dearest, cost)
        return self._record(report, outcome)

    def _record(self, report: Report, outcome: Outcome) -> None:
        self._results.add(report, outcome)
        if outcome.result["status"] == "completed":
            self._count("fallbacks" if outcome.fallback else "completed")
        elif not outcome.stop:
            error = outcome.result["error"] or "The run paused for an answer. Resume its thread."
            self._count("failed", error if printable(report.source) in error else f"{report.source}: {error}")

    def _count(self, kind: str, error: str | None = None) -> None:
        self._counts[kind] += 1
        if self._on_progress:
            self._on_progress(self._counts.total(), len(self._files), error)

    def _spend(self) -> Spend:
        return sum(
            (saved.own + saved.earlier for saved in self._results.lines.values()), self._results.manifest.planning
        )

    def _summary(self) -> BatchSummary:
        counts, lines = self._counts, self._results.lines.values()
        return BatchSummary(
            files=len(self._files),
            completed=counts["completed"] + counts["resumed"] + counts["fallbacks"],
            failed=counts["failed"],
            remaining=len(self._files) - counts.total(),
            resumed=counts["resumed"],
            fallbacks=counts["fallbacks"],
            completed_lines=sum(saved.completed for saved in lines),
            spent=self._spend(),
            whole=sum((saved.whole for saved in lines), Spend()),
            plan=self._job.plan["plan"],
            stopped=self._stopped,
            gone=len(self._results.gone),
        )
