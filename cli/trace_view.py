"""A whole trace in the terminal, with each long text shortened."""

from rich.padding import Padding

from ..core.material import Material
from ..core.trace import Call, ExecutionTrace, ToolUse, dollars
from .display import console, labelled, put, receipt, step_line


def show_trace(trace: ExecutionTrace) -> None:
    out = console(stderr=False)
    rows = [("Goal", _short(trace.goal)), ("Status", f"{trace.status} after {trace.duration:.1f} s, turn {trace.turn}")]
    rows += [("Error", trace.error)] if trace.error else []
    put(out, labelled([*rows, *(("Call", _call(call)) for call in trace.calls if call.step is None)]))
    for step in trace.steps:
        rows = [("Work", step.work)] if step.work else []
        rows += [("Planned", _short(step.planned_input))]
        rows += [
            ("Gate", f"{d.tokens:,} of {d.budget:,} tokens: to the {d.route}")
            for d in trace.decisions
            if d.step == step.step
        ]
        rows += [
            (
                "Reduced",
                f"{r.input}, {r.tokens_before:,} → {r.tokens_after:,} tokens, {r.strategy}{', cached' * r.cached}",
            )
            for r in trace.receipts
            if r.step == step.step
        ]
        rows += [("Input", f"{name}: {_short(value)}") for name, value in step.resolved_input.items()]
        rows += [("Became", f"{name}: {_short(value)}") for name, value in step.reduced_input.items()]
        events: list[Call | ToolUse] = [*trace.calls, *trace.tool_uses]
        events = sorted((e for e in events if e.step == step.step), key=lambda e: e.started)
        rows += [("Call", _call(e)) if isinstance(e, Call) else ("Tool", f"{e.name}, {e.status}") for e in events]
        rows += [("Error", step.error)] if step.error else []
        rows += [("Output", _short(step.output))] if step.output is not None else []
        put(out, "", step_line(step), Padding(labelled(rows), (0, 0, 0, 5), expand=False))
    out.line()
    receipt(trace, out)


def _call(call: Call) -> str:
    size = f"{call.tokens:,}" + (f" of {call.budget:,}" if call.budget else "")
    problem = f" ({call.status}: {call.error})" if call.error else ""
    return f"{call.purpose}, {call.model}: {size} in, {call.usage.output_tokens:,} out, {dollars(call.cost)}{problem}"


def _short(value: object) -> str:
    text = " ".join(Material.of(value)[:400].split())
    return text if len(text) <= 200 else f"{text[:199]}…"
