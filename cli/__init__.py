"""The command line. A command parses, calls the library and prints; it imports the library only when it runs."""

import atexit
import gc
import io
import sys
from contextlib import suppress

import typer

from ..core.errors import ContextEngineError, InputError, explain
from . import batch, chat, filters, libraries, records, running, serve
from .options import TakesFiles
from .output import note

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.callback(invoke_without_command=True)(running.example)
for command in (running.run, chat.chat):
    app.command(cls=TakesFiles)(command)
for command in (running.resume, batch.batch, records.trace):
    app.command()(command)
for command in (filters.reduce, filters.count, libraries.ingest, libraries.search, records.agents):
    app.command()(command)
app.command()(serve.mcp)
for group in (records.threads, records.profile, libraries.knowledge, libraries.blueprints):
    app.add_typer(group)


def main() -> None:
    # Collecting among LangGraph's modules, while they load and again at the exit, takes a seventh of a short run.
    gc.set_threshold(50_000)
    atexit.register(_free_nothing)
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # httpx's own command line, which is optional
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="context-engine")
    except (ContextEngineError, OSError) as error:
        note(f"Error: {explain(error)}")
        try:
            sys.stdout.flush()
        except OSError:  # or Python would try again at its exit, and print a second error
            with suppress(OSError):
                sys.stdout.close()
        sys.exit(2 if isinstance(error, InputError) else 1)


def _free_nothing() -> None:
    """Freeing the tokenizers' tables piece by piece takes a tenth of a short run. A frozen cycle is never freed."""
    held: list[object] = [
        dict(vars(module)) for name, module in sys.modules.copy().items() if "engine.reduction." in name
    ]
    held.append(held)
    gc.freeze()
