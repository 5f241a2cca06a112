"""Fills the template. Every value is escaped, and the page's policy allows only its own style and script."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from ..core.commands import resume_command
from ..core.footnotes import footnoted, leaves
from ..core.material import Material
from ..core.trace import Call, Decision, ExecutionTrace, Receipt, Span, Timed, ToolUse, dollars
from .answer import as_html, visible
from .sources import SourceView

_HERE = Path(__file__).parent


class _Passages(NamedTuple):
    """The passages of one source that a request held."""

    view: SourceView
    spans: list[Span]


def render(trace: ExecutionTrace, sources: Mapping[str, Material], *, is_last: bool = True) -> str:
    """The page of a run, given the texts of its thread's sources. Only a thread's last turn can be resumed."""
    views = {each.id: SourceView(n, each, sources[each.id], trace) for n, each in enumerate(trace.sources, 1)}
    is_text = trace.output is None or isinstance(trace.output, str)
    segments, notes, fields = footnoted(trace.output or "" if is_text else "", trace.citations, trace.doubts)
    events: list[Decision | Receipt | Call | ToolUse]
    events = [*trace.decisions, *trace.receipts, *trace.calls, *trace.tool_uses]
    events.sort(key=lambda event: event.started + event.duration * isinstance(event, Receipt))
    timed: list[Timed] = [*events, *(step for step in trace.steps if step.duration)]
    start = min([trace.started, *(each.started for each in timed)])
    end = max([trace.started + trace.duration, *(each.started + each.duration for each in timed)])
    style, script = ((_HERE / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    return _template().render(
        trace=trace,
        ledger=trace.ledger,
        is_last=is_last,
        segments=segments,
        notes=notes,
        fields=[] if is_text else [(name, value, fields.get(name, [])) for name, value in leaves(trace.output)],
        readings=[list(_readings(event, views)) if isinstance(event, Call) else [] for event in events],
        events=events,
        views=views,
        start=start,
        length=max(end - start, 1e-3),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
    )


def _readings(call: Call, views: Mapping[str, SourceView]) -> Iterator[_Passages]:
    for source in dict.fromkeys(span.source for span in call.read if span.source in views):
        yield _Passages(views[source], views[source].own(call.read))


@cache
def _template() -> Template:
    pages = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.tests |= {"call": _is(Call), "decision": _is(Decision), "receipt": _is(Receipt), "tool": _is(ToolUse)}
    pages.globals |= {"as_html": as_html, "resume_command": resume_command}
    pages.filters |= {
        "material": Material.of,
        "text": _text,
        "json": _json,
        "dollars": dollars,
        "number": "{:,}".format,
        "width": "{:.3%}".format,
        "percent": _percent,
        "seconds": lambda seconds: f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms",
        "date": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC",
    }
    return pages.get_template("page.html")


def _is(kind: type) -> Any:
    return lambda value: isinstance(value, kind)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, default=str)


def _percent(share: float) -> str:
    """Rounding never turns a little into none, or nearly all into all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:,.0%}"


def _visible(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
