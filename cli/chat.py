"""`chat`: a conversation on one thread."""

import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import typer

from ..core.errors import InputError
from .options import AsJson, Fields, Files, Plan, Schema, Thread, run_arguments, with_settings
from .output import note, show, show_answer, show_json

if TYPE_CHECKING:
    from ..core.result import Result
    from ..engine import Engine


@with_settings()
def chat(
    *,
    settings: dict[str, Any],
    files: Files = None,
    thread: Thread = None,
    plan: Plan = None,
    schema: Schema = None,
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Converse on one thread, a turn a line. With `--plan Assistant`, a turn is one model call."""
    from ..core.result import never_began
    from ..engine import Engine

    if "-" in (files or ()):
        raise InputError("In a chat, standard input holds the turns. Give -f a file.")
    arguments = run_arguments(files, plan, schema, fields)
    with Engine(**settings, thread=thread) as engine:
        thread = engine.settings.thread_name()
        gauge, failed, warned = Gauge(engine.settings.budget), False, set[str]()
        note(f"Thread {thread}." + " Ctrl-C stops a turn, and Ctrl-D leaves." * sys.stdin.isatty())
        for line in _typed(gauge) if sys.stdin.isatty() else _piped():
            if isinstance(line, InputError):
                failed = True
                note(f"Error: {line}")
                if as_json:
                    show_json(never_began(str(line)), indent=None)
            if isinstance(line, InputError) or not line.strip():
                continue
            if line.strip() in ("/exit", "/quit"):
                break
            try:
                result = _turn(engine, line.strip(), as_json, thread=thread, **arguments)
            except KeyboardInterrupt:
                note("\nStopped.")
                if not sys.stdin.isatty():
                    raise
                continue
            arguments["files"] = []
            gauge.add(result)
            for warning in [warning for warning in result.warnings if warning not in warned]:
                warned.add(warning)
                note(f"Note: {warning}")
            if result.status != "completed":
                failed = True
                note(f"Error: {result.error or 'The turn has paused. Answer it with `resume`.'}")
    raise typer.Exit(int(failed and not sys.stdin.isatty()))


class Gauge:
    """The largest request of the last turn against the budget, and what the chat has cost."""

    def __init__(self, budget: int) -> None:
        self._budget, self._used, self._tokens = budget, 0, 0
        self._cost: float | None = 0

    def add(self, result: "Result") -> None:
        ledger = result.ledger
        self._used = max((call.tokens for call in result.trace.calls if call.purpose != "summarizer"), default=0)
        self._tokens += ledger.input_tokens + ledger.output_tokens
        self._cost = None if self._cost is None or ledger.cost is None else self._cost + ledger.cost

    def __call__(self) -> str:
        from ..core.trace import dollars

        bar = ("█" * round(20 * self._used / self._budget)).ljust(20, "░")
        return f"{bar} {self._used:,} of {self._budget:,}   spent {self._tokens:,} tokens, {dollars(self._cost)}"


def _turn(engine: "Engine", line: str, as_json: bool, **arguments: Any) -> "Result":
    """The answer shows as it is written. On a terminal, its finished form then takes that draft's place."""
    from .display import Draft

    is_plain = not as_json and not sys.stdout.isatty()
    with closing(engine.stream(line, **arguments)) as events, Draft(hidden=as_json or is_plain) as draft:
        while (event := next(events)).kind != "result":
            draft.add(event)
            if is_plain:
                show(event.text if event.kind == "token" else "\n" * (event.kind == "restart"), end="")
    result: Result = event.data
    if as_json:
        show_json(result.to_json(), indent=None)
    elif is_plain and isinstance(result.output, str):
        show("")
    elif result.status == "completed":
        show_answer(result.trace)
    return result


def _typed(gauge: Callable[[], str]) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession("> ", bottom_toolbar=gauge, output=create_output(sys.stderr))
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _piped() -> Iterator[str | InputError]:
    from ..readers import limits

    for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(limits.FILE_BYTES + 1), b""), 1):
        if len(line) > limits.FILE_BYTES:
            raise InputError(f"Line {number} is over {limits.FILE_BYTES:,} bytes. Give one turn a line.")
        if line := line.removeprefix(BOM_UTF8).strip():
            yield _text(line) or InputError(f"Line {number} is not text, and was left out. Send it as UTF-8.")


def _text(line: bytes) -> str | None:
    """A line is too short to tell a rarer encoding from damage."""
    from ..readers import decode

    with suppress(UnicodeError):
        return line.decode()
    with suppress(InputError):
        if line in ((text := decode(line)).encode("gbk", "replace"), text.encode("cp1252", "replace")):
            return text
    return None
