"""The options that several commands share."""

import glob
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option
from typer.core import TyperCommand

from ..core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from ..core.errors import InputError
from .fields import schema_of
from .output import note

if TYPE_CHECKING:
    from ..readers import Document
    from ..storage.home import Home

Command = Callable[..., None]


def _user(given: str | None) -> str | None:
    """The same user as a run would have, who may be named in a variable or in `.env`."""
    from ..core.settings import Settings

    return Settings.load(user=given).user


User = Annotated[str | None, Option(help="Whose profile, threads and knowledge to use.", callback=_user)]
Thread = Annotated[str | None, Option(help="The thread to continue, or the name for a new one.")]
Files = Annotated[
    list[str] | None, Option("--file", "-f", help="Files, folders or patterns to work on; - is standard input.")
]
Plan = Annotated[str | None, Option(metavar="FILE", help="Run this plan, or this one agent, and do not plan.")]
Schema = Annotated[Path | None, Option(metavar="FILE", help="A JSON Schema for the answer.")]
Fields = Annotated[
    str | None, Option(metavar="TEXT", help='The answer\'s fields, as in "tenant, rent: number, start: date".')
]
Out = Annotated[Path | None, Option(metavar="FILE", help="Save the answer and its sources as .md, .docx or .json.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

_SETTINGS: dict[str, tuple[Any, str]] = {
    "budget": (int, "The most tokens in a request to the main model.  [default: 8000]"),
    "summarizer_budget": (int, "The same for the summarizer model.  [default: 16000]"),
    "strategy": (str, "How to reduce: auto, extract or thorough.  [default: auto]"),
    "model": (str, f"The model that plans and writes.  [default: {MAIN_MODEL}]"),
    "summarizer_model": (str, f"The model that reads long text.  [default: {SUMMARIZER_MODEL}]"),
    "embedding_model": (str, "Search the libraries by meaning too, with this model."),
    "base_url": (str, "An OpenAI-compatible server."),
    "user": (str, "Whose profile, threads and knowledge to use."),
    "role": (str, "The user's role."),
    "max_cost": (float, "The most dollars to spend."),
    "approve_plan": (bool, "Pause before the plan runs."),
    "redact": (bool, "Keep personal data out of every request."),
}


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command these settings as options, or all of them. Those that were set arrive in its `settings`."""
    chosen = {name: _SETTINGS[name] for name in names or _SETTINGS}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collecting(**given: Any) -> None:
            settings = {name: value for name in chosen if (value := given.pop(name)) is not None}
            command(settings=settings, **given)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, Option(help=words)],
            )
            for name, (kind, words) in chosen.items()
        ]
        vars(collecting)["__signature__"] = inspect.Signature([*own, *added])
        return collecting

    return decorate


class TakesFiles(TyperCommand):
    """A shell turns `-f *.txt` into several words. Those that name files are the option's, and the goal is not."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            is_next = len(spread) > 1 and spread[-2] in ("-f", "--file")
            spread += ["-f", word] if is_next and _names_files(word) else [word]
        return super().parse_args(ctx, spread)


def _names_files(word: str) -> bool:
    is_pattern = "*" in word and not any(map(str.isspace, word))
    return word == "-" or os.path.lexists(word) or (is_pattern and any(glob.iglob(word, recursive=True)))  # noqa: PTH207


def stands_alone(context: Context) -> bool:
    """Whether a group runs as itself. An option before a subcommand would be lost, and with it a `--user`."""
    typed = [
        name for name in context.params if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
    ]
    if context.invoked_subcommand and typed:
        raise InputError(f"Options go last. Write: {context.command_path} {context.invoked_subcommand} --…")
    return not context.invoked_subcommand


@contextmanager
def opened_home(**given: Any) -> Iterator["Home"]:
    """What is stored, without the graph, whose import takes seconds."""
    from ..core.settings import Settings
    from ..models.endpoint import embeddings
    from ..storage.home import Home

    settings = Settings.load(**given)
    with closing(Home(settings, embeddings(settings))) as home:
        yield home


def document(path: str) -> "Document":
    from ..readers import read, read_stream

    given = read_stream(sys.stdin.buffer, "stdin") if path == "-" else read(path)
    for skipped in given.skipped:
        note(f"Note: {skipped}")
    return given


def json_file(path: Path) -> Any:
    from ..readers import decode
    from ..readers.files import load

    try:
        return json.loads(decode(load(path)))
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Correct it.") from None


def run_arguments(files: list[str] | None, plan: str | None, schema: Path | None, fields: str | None) -> dict[str, Any]:
    """Files stay paths, since the engine keeps what it has read. A mistyped or vast one is refused before it loads."""
    from ..readers.files import read
    from ..readers.folders import find
    from ..readers.limits import FILE_BYTES

    given = {"plan": plan_in(plan), "schema": schema_in(schema, fields)}
    found = [file for name in files or () for file in ([document(name)] if name == "-" else find([name]))]
    if len(found) == 1 and isinstance(only := found[0], Path) and only.is_file() and only.stat().st_size > FILE_BYTES:
        read(only)  # which refuses it unread
    return given | {"files": found}


def plan_in(given: str | None) -> Any:
    """A plan from its file. A bare word that names no file is an agent."""
    if given is None or (given.isidentifier() and not Path(given).exists()):
        return given
    plan = json_file(Path(given))
    return {} if plan is None else plan


def schema_in(path: Path | None, fields: str | None) -> dict[str, Any] | None:
    if fields is not None:
        if path:
            raise InputError("--fields and --schema each give the answer's form. Use one of them.")
        return schema_of(fields)
    schema = json_file(path) if path else None
    if path and not isinstance(schema, dict):
        raise InputError(f"{path} is not a JSON Schema. It must hold one object.")
    return schema
