"""A run in the terminal: its plan and progress, its steps, and its receipt. Colour only on a terminal; 80 columns."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..core.events import Event
from ..core.trace import ExecutionTrace, Ledger, StepTrace, dollars
from .output import harmless

_STYLES = {"completed": "green", "failed": "red", "refused": "red", "interrupted": "yellow"}
_SOURCES_SHOWN = 5


def console(*, stderr: bool = True) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(file=stream, width=None if stream.isatty() else 80, highlight=False, markup=False, emoji=False)


def put(out: Console, *things: RenderableType) -> None:
    """Print, without the spaces that pad a table's lines to its width."""
    with out.capture() as captured:
        out.print(*things, sep="\n")
    out.file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))
    out.file.flush()


class Progress:
    """Prints the plan and each step's end, and on a terminal spins for the steps at work."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._console, self._quiet = console(), quiet
        self._spinner = self._console.status("Planning")
        self.thread: str | None = None
        self._running: dict[int | None, str] = {}

    def __enter__(self) -> "Progress":
        if self._console.is_terminal:
            self._spinner.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._spinner.stop()

    def __call__(self, event: Event) -> None:
        if event.kind == "plan":
            self._console.print(_line("Plan", " → ".join(_named(step.agent, step.work) for step in event.data)))
        elif event.kind == "step" and event.data.status == "running":
            self._running[event.data.step] = event.data.agent
        elif event.kind == "step":
            self._running.pop(event.data.step, None)
            if event.data.status == "completed" and not self._quiet:
                self._console.print(step_line(event.data), no_wrap=True, overflow="ellipsis")
        self._spinner.update(Text(", ".join(self._running.values())))


class Draft:
    """The end of an answer that is being written. It is wiped when the `with` block ends."""

    def __init__(self, *, hidden: bool) -> None:
        self._text, self._console, self._hidden = "", console(stderr=False), hidden
        self._live = Live(console=self._console, transient=True, get_renderable=self._end, refresh_per_second=12)

    def __enter__(self) -> "Draft":
        if not self._hidden:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def add(self, event: Event) -> None:
        self._text = "" if event.kind == "restart" else self._text + event.text * (event.kind == "token")

    def _end(self) -> Text:
        width, height = self._console.size
        lines = Text(harmless(self._text[-width * height :]) or "…").wrap(self._console, width)
        return Text("\n").join(lines[-max(height - 2, 1) :])


def _named(agent: str, work: str | None) -> str:
    return f"{agent} ({work})" if work else agent


def show_pause(pause: Any, out: Console) -> None:
    """A plan is shown with its inputs, whole, since they are what is approved."""
    match pause:
        case {"plan": [{"step": _, "agent": _, "input": dict()}, *_] as steps}:
            out.print(_line("Plan", " → ".join(_named(step["agent"], step.get("work")) for step in steps)))
            rows = [(f"{step['step']:>3}  {step['agent']}", _inputs(step["input"])) for step in steps]
            put(out, labelled(rows), harmless(pause.get("error", "Paused for your approval.")))
        case _:
            out.print(harmless(f"Paused on {json.dumps(pause, ensure_ascii=False, default=str)}"), soft_wrap=True)


def _inputs(inputs: dict[str, Any]) -> str:
    lines = (
        f"{name}: {', '.join(map(str, each)) if isinstance(each, list) else each}" for name, each in inputs.items()
    )
    return re.sub(r"\$\$([A-Z\d_]+)\$\$", lambda name: f"<{name[1].lower().replace('_', ' ')}>", "\n".join(lines))


def step_line(step: StepTrace) -> Text:
    sizes = f"{step.tokens_before:,} tokens in"
    if step.tokens_after != step.tokens_before:
        sizes = f"{step.tokens_before:,} → {step.tokens_after:,} tokens ({-step.reduction_percent:+.1f}%)"
    return Text.assemble(
        f"{step.step:>3}  {harmless(step.agent):<12} ",
        (f"{step.status:<10}", _STYLES.get(step.status, "")),
        (f"{step.duration:6.1f} s  ", "dim"),
        sizes,
    )


def receipt(trace: ExecutionTrace, out: Console) -> None:
    ledger = trace.ledger
    rows = _spending(trace, ledger) if trace.mode == "model" else []
    for source in ledger.sources[:_SOURCES_SHOWN] if trace.mode == "model" else ():
        rows.append(("Read", f"{source.read_share:.0%} of {source.name} ({source.tokens:,} tokens)"))
    if trace.mode == "model" and len(ledger.sources) > _SOURCES_SHOWN:
        rows.append(("", f"and {len(ledger.sources) - _SOURCES_SHOWN} more, listed by `trace --json`"))
    rows += [("Note", warning) for warning in trace.warnings]
    put(out, labelled([*rows, ("Thread", trace.thread_id)]))


def labelled(rows: Iterable[tuple[str, Any]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in rows:
        grid.add_row(Text(harmless(label)), Text(harmless(value)))
    return grid


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """The first column stays whole, since it names the row for other commands."""
    grid = Table(box=None, pad_edge=False)
    for at, name in enumerate(header):
        grid.add_column(name, overflow="fold", no_wrap=at == 0)
    for row in rows:
        grid.add_row(*(Text(harmless(cell)) for cell in row))
    return grid


def _spending(trace: ExecutionTrace, ledger: Ledger) -> list[tuple[str, str]]:
    counted = f", {ledger.estimated_tokens:,} of them estimated" if ledger.estimated_tokens else ""
    tokens = f"{ledger.input_tokens:,} tokens in, {ledger.output_tokens:,} out{counted}"
    rows = [("Spent", f"{dollars(ledger.cost)}: {tokens}, in {ledger.calls} call{'s' * (ledger.calls != 1)}")]
    if ledger.baseline_tokens is None or ledger.saved_tokens is None:
        return rows
    if not trace.receipts and ledger.source_tokens <= trace.options.budget and ledger.saved_tokens <= 0:
        return [*rows, ("Fit", "The material fitted the budget whole, so there was nothing to cut.")]
    return rows + saving(ledger.baseline_tokens, ledger.baseline_cost, ledger.saved_tokens, ledger.saved_cost)


def saving(tokens: int, cost: float | None, saved_tokens: int, saved_cost: float | None) -> list[tuple[str, str]]:
    """The rows for a baseline and for what was saved against it: in dollars, where they are known."""
    saved, share = f"{saved_tokens:,} tokens", saved_tokens / tokens
    if saved_cost is not None and cost:
        saved, share = dollars(saved_cost), saved_cost / cost
    whole = f"{dollars(cost)}: {tokens:,} tokens, to send it all to the main model"
    return [("Whole", whole), ("Saved", f"{saved} ({share:.0%}){', a loss' * (share < 0)}")]


def _line(label: str, text: str) -> Text:
    return Text.assemble((f"{label}  ", "bold"), harmless(text))
