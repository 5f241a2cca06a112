"""Commands that run the graph once: the example, `run` and `resume`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import ContextEngineError, InputError
from .options import (
    AsJson,
    Files,
    Plan,
    Schema,
    Thread,
    run_arguments,
    stands_alone,
    with_settings,
)
from .output import harmless, note, show, show_json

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
    _report(lambda progress: _run(EXAMPLE_GOAL, [str(EXAMPLE_FILE)], plan, None, settings, progress), as_json, True)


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
    as_json: AsJson = False,
) -> None:
    """Work toward one goal."""
    settings |= {"thread": thread}
    if not plan_only:
        return _report(lambda progress: _run(goal, files, plan, schema, settings, progress), as_json)
    from ..engine import Engine

    with Engine(**settings) as engine:
        show_json(engine.plan(goal, **run_arguments(files, plan, schema)))


@with_settings()
def resume(
    thread: str,
    *,
    settings: dict[str, Any],
    approve: Annotated[bool | None, typer.Option("--approve/--reject", help="Answer a run that has paused.")] = None,
    as_json: AsJson = False,
) -> None:
    """Continue an interrupted or failed run, with the options that it began with unless you give others."""

    def work(progress: "Progress") -> "Result":
        from ..engine import Engine
        from ..state import Context

        with Engine(**settings) as engine:
            progress.thread = thread
            changed = {name: value for name, value in settings.items() if hasattr(Context, name)}
            return engine.resume(thread, approve, on_event=progress, **changed)

    _report(work, as_json)


def show_output(output: Any) -> None:
    if not isinstance(output, str):
        show_json(output)
    elif sys.stdout.isatty():
        from .display import console

        console(stderr=False).print(harmless(output))
    else:
        show(output)


def _run(
    goal: str,
    files: list[str] | None,
    plan: str | None,
    schema: Path | None,
    settings: dict[str, Any],
    progress: "Progress",
) -> "Result":
    arguments = run_arguments(files, plan, schema)
    from ..engine import Engine

    with Engine(**settings) as engine:
        progress.thread = engine.settings.thread_name()
        return engine.run(goal, thread=progress.thread, on_event=progress, **arguments)


def _report(work: Callable[["Progress"], "Result"], as_json: bool, steps_last: bool = False) -> None:
    from .display import Progress, console, receipt, step_line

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
        note(f"Stopped. Finish it with: context-engine resume {progress.thread or 'THREAD'}")
        raise typer.Exit(130) from None
    out = console()
    if as_json:
        show_json(result.to_json())
    elif result.status == "completed":
        out.line()
        show_output(result.output)
        out.line()
    if result.status == "completed":
        for step in result.trace.steps if steps_last else ():
            out.print(step_line(step))
        return receipt(result.trace, out)
    if result.interrupts:
        note(f"Paused on {json.dumps(result.interrupts, ensure_ascii=False, default=str)}")
        note(f"Answer with: context-engine resume {result.thread_id} --approve (or --reject)")
    else:
        note(f"Error: {result.error} (thread {result.thread_id})")
    raise typer.Exit(2 if isinstance(result.exception, InputError) else 1)
