"""Commands that run the graph once: the example, `run` and `resume`."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.commands import resume_command
from ..core.errors import ContextEngineError, InputError
from .options import AsJson, Fields, Files, Out, Plan, Schema, Thread, run_arguments, stands_alone, with_settings
from .output import note, show_answer, show_json
from .saving import check_out, save

if TYPE_CHECKING:
    from ..core.result import Result
    from .display import Progress

EXAMPLE_GOAL = "Summarize the Juno mission and its instruments, then write a suspenseful scene for children about it."
EXAMPLE_FILE = Path(__file__).parent.parent / "examples" / "juno.md"
EXAMPLE_BUDGET = 2000


@with_settings()
def example(context: typer.Context, *, settings: dict[str, Any], plan: Plan = None, as_json: AsJson = False) -> None:
    """LLM work over long material, with every request inside a token budget. With no command, runs an example."""
    if not stands_alone(context):
        return
    settings = {"budget": EXAMPLE_BUDGET} | settings
    from .display import console, labelled, put

    put(
        console(),
        labelled([("Goal", EXAMPLE_GOAL), ("File", f"juno.md, at a budget of {settings['budget']:,} tokens")]),
    )
    arguments = run_arguments([str(EXAMPLE_FILE)], plan, None, None)
    _report(lambda progress: _run(EXAMPLE_GOAL, arguments, settings, progress), as_json, steps_last=True)


@with_settings()
def run(
    goal: str,
    *,
    settings: dict[str, Any],
    files: Files = None,
    thread: Thread = None,
    plan: Plan = None,
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Print the plan and its estimated cost.")] = False,
    schema: Schema = None,
    fields: Fields = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Work toward one goal."""
    settings |= {"thread": thread}

    def work(progress: "Progress") -> "Result":
        arguments = run_arguments(files, plan, schema, fields)
        if out:
            check_out(out, arguments["files"])
        return _run(goal, arguments, settings, progress)

    if not plan_only:
        return _report(work, as_json, out)
    if out:
        raise InputError("--plan-only gives no answer for --out to save. Send the plan to a file with >.")
    from ..engine import Engine

    with Engine(**settings) as engine:
        show_json(engine.plan(goal, **run_arguments(files, plan, schema, fields)))


@with_settings()
def resume(
    thread: str,
    *,
    settings: dict[str, Any],
    approve: Annotated[bool | None, typer.Option("--approve/--reject", help="Answer a run that has paused.")] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Continue an interrupted or failed run, with the options that it began with unless you give others."""

    def work(progress: "Progress") -> "Result":
        from ..engine import Engine
        from ..state import Context

        if out:
            check_out(out)
        with Engine(**settings) as engine:
            progress.thread = thread
            changed = {name: value for name, value in settings.items() if hasattr(Context, name)}
            return engine.resume(thread, approve, on_event=progress, **changed)

    _report(work, as_json, out)


def _run(goal: str, arguments: dict[str, Any], settings: dict[str, Any], progress: "Progress") -> "Result":
    from .ahead import read_ahead

    files = read_ahead(arguments["files"], settings)
    from ..engine import Engine
    from ..reduction import count_tokens

    with Engine(**settings) as engine:
        progress.thread = engine.settings.thread_name()
        count_tokens(goal)  # so that the tokenizer too loads while the files are read
        arguments["files"] = files()
        return engine.run(goal, thread=progress.thread, on_event=progress, **arguments)


def _report(
    work: Callable[["Progress"], "Result"], as_json: bool, out: Path | None = None, steps_last: bool = False
) -> None:
    gc.set_threshold(2_000_000)  # the imports leave no garbage, and one run leaves little before the process ends
    from .display import Progress, console, receipt, show_pause, step_line

    progress = Progress(quiet=steps_last)
    try:
        with progress:
            result = work(progress)
    except ContextEngineError as error:
        if as_json:
            from ..core.result import never_began

            show_json(never_began(str(error)))
        raise
    except KeyboardInterrupt:
        note(f"Stopped. Finish it with: {resume_command(progress.thread)}" if progress.thread else "Stopped.")
        raise typer.Exit(130) from None
    screen = console()
    if as_json:
        show_json(result.to_json())
    elif result.status == "completed":
        screen.line()
        show_answer(result.trace)
        screen.line()
    if result.status == "completed":
        for step in result.trace.steps if steps_last else ():
            screen.print(step_line(step))
        receipt(result.trace, screen)
    elif result.interrupts:
        for pause in result.interrupts:
            show_pause(pause, screen)
        note(f"Answer with: {resume_command(result.thread_id, '--approve')} (or --reject)")
    else:
        note(f"Error: {result.error} (thread {result.thread_id})")
    if out:
        save(result, out)
    if result.status != "completed":
        raise typer.Exit(2 if isinstance(result.exception, InputError) else 1)
