"""The `batch` command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from .options import AsJson, Fields, Plan, Schema, plan_in, schema_in, with_settings
from .output import harmless, note, show_json

if TYPE_CHECKING:
    from ..batch import BatchSummary

_ERRORS_SHOWN = 10


@with_settings()
def batch(
    goal: str,
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files and folders.")],
    *,
    settings: dict[str, Any],
    out: Annotated[Path, Option(metavar="FILE", help="The .jsonl, .csv or .xlsx file to write, or to resume.")],
    concurrency: Annotated[int, Option(help="How many reports to run at a time.")] = 16,
    processes: Annotated[int | None, Option(help="How many worker processes.  [default: one a core]")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    requests_per_minute: Annotated[float | None, Option(help="The most requests a minute, in all.")] = None,
    tokens_per_minute: Annotated[float | None, Option(help="The most tokens a minute, in all.")] = None,
    per_day: Annotated[int | None, Option(min=1, max=10**9, help="Show the monthly bill at so many a day.")] = None,
    plan: Plan = None,
    schema: Schema = None,
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Work toward one goal for each of many files. The same command again resumes."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    from ..batch import run_batch
    from ..core.settings import Settings
    from .display import console, labelled, put

    screen, errors = console(), 0
    bar = Progress(
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
    )
    task = bar.add_task("", total=None)

    def on_progress(done: int, total: int, error: str | None) -> None:
        nonlocal errors
        bar.update(task, completed=done, total=total)
        if error and (errors := errors + 1) <= _ERRORS_SHOWN:
            screen.print(harmless(f"Failed: {error}"), soft_wrap=True)
        if not screen.is_terminal and done % max(total // 20, 10) == 0:
            note(f"{done:,}/{total:,}")

    try:
        with bar:
            summary = run_batch(
                goal,
                paths,
                out,
                concurrency=concurrency,
                processes=processes,
                scheduler=scheduler,
                plan=plan_in(plan),
                schema=schema_in(schema, fields),
                requests_per_minute=requests_per_minute,
                tokens_per_minute=tokens_per_minute,
                on_progress=on_progress,
                **settings,
            )
    except KeyboardInterrupt:
        note("Stopped. Run the same command again to resume.")
        raise Exit(130) from None
    if as_json:
        show_json(asdict(summary) | _derived(summary, per_day))
    else:
        money = _money(summary, per_day, Settings.load(**settings).budget)
        put(
            console(stderr=False),
            labelled([("Reports", _counts(summary)), *_gone(summary, out), *money, ("Output", out)]),
        )
    if summary.stopped:
        note(f"Error: {summary.stopped}")
    raise Exit(1 if summary.failed or summary.stopped else 0)


def _derived(summary: "BatchSummary", per_day: int | None) -> dict[str, Any]:
    return {
        "saved_tokens": summary.saved_tokens,
        "saved_cost": summary.saved_cost,
        "cost_per_report": summary.cost_per_report,
        "monthly_bill": per_day and summary.monthly_bill(per_day),
        "monthly_bill_whole": per_day and summary.monthly_bill(per_day, with_engine=False),
    }


def _counts(summary: "BatchSummary") -> str:
    kinds = {"in an earlier run": summary.resumed, "with a fallback, which a rerun redoes": summary.fallbacks}
    among = "; ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    rest = f", {summary.remaining:,} remaining" if summary.remaining else ""
    return f"{summary.completed:,} completed{among and f' ({among})'}, {summary.failed:,} failed{rest}"


def _gone(summary: "BatchSummary", out: Path) -> list[tuple[str, str]]:
    from ..batch.spreadsheet import FORMATS

    files = (
        "1 earlier file no longer exists" if summary.gone == 1 else f"{summary.gone:,} earlier files no longer exist"
    )
    kept = (
        f"left out of the sheet, kept in .{out.name}.jsonl" if out.suffix.lower() in FORMATS else "still in the output"
    )
    return [("Gone", f"{files}: {kept}")] if summary.gone else []


def _money(summary: "BatchSummary", per_day: int | None, budget: int) -> list[tuple[str, str]]:
    from ..core.trace import dollars
    from .display import saving

    spent, whole = summary.spent, summary.whole
    if not spent.tokens and not whole.tokens:
        return [("Spent", "nothing: no model was called")]
    rows = [("Spent", f"{dollars(spent.cost)}: {spent.tokens:,} tokens, the planner's included")]
    if summary.saved_tokens <= 0 < whole.tokens <= budget * summary.completed_lines:
        rows.append(("Fit", "The average file fitted the budget whole, so there was little to cut."))
    elif whole.tokens:
        rows += saving(whole.tokens, whole.cost, summary.saved_tokens, summary.saved_cost)
    if summary.cost_per_report is not None:
        rows.append(("Per report", dollars(summary.cost_per_report)))
    if per_day:
        bills = [dollars(summary.monthly_bill(per_day, with_engine=with_engine)) for with_engine in (True, False)]
        rows.append(("Monthly", f"{bills[0]} at {per_day:,} reports a day; {bills[1]} without the engine"))
    return rows
