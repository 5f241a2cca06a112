"""Fills the template. Every value is escaped, and the page's policy allows only its own style and script."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from ..core.material import Material
from ..core.trace import Call, Decision, ExecutionTrace, Receipt, Span, Timed, ToolUse, dollars
from .citations import Citations
from .sheets import Sheet, sheets_of

_HERE = Path(__file__).parent
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class _Reading(NamedTuple):
    """The stretch of one source that a request drew on."""

    sheet: Sheet
    span: Span
    passages: int


def render(trace: ExecutionTrace, sources: Mapping[str, Material]) -> str:
    """The page of a run, given the texts of its thread's sources."""
    sheets = {sheet.source.id: sheet for sheet in sheets_of(trace, sources)}
    citations = Citations(list(sheets.values()))
    events: list[Decision | Receipt | Call | ToolUse]
    events = [*trace.decisions, *trace.receipts, *trace.calls, *trace.tool_uses]
    events.sort(key=lambda event: event.started + event.duration * isinstance(event, Receipt))
    timed: list[Timed] = [*events, *(step for step in trace.steps if step.duration)]
    start = min([trace.started, *(each.started for each in timed)])
    end = max([trace.started + trace.duration, *(each.started + each.duration for each in timed)])
    style, script = ((_HERE / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    # Links come first, since a sheet is cut into pieces wherever one points.
    return _template().render(
        trace=trace,
        ledger=trace.ledger,
        answer=citations.linked(_text(trace.output)) if trace.output is not None else [],
        outputs={s.step: citations.linked(Material.of(s.output)) for s in trace.steps if s.output is not None},
        readings=[list(_readings(event, sheets)) if isinstance(event, Call) else [] for event in events],
        events=events,
        sheets=list(sheets.values()),
        numbers={source: number for number, source in enumerate(sheets, 1)},
        start=start,
        length=max(end - start, 1e-3),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
    )


def _readings(call: Call, sheets: Mapping[str, Sheet]) -> Iterator[_Reading]:
    for source in dict.fromkeys(span.source for span in call.read if span.source in sheets):
        spans = [span for span in call.read if span.source == source]
        sheets[source].covered.append(whole := Span(source, spans[0].start, spans[-1].end))
        yield _Reading(sheets[source], whole, len(spans))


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
    pages.filters |= {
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
    """Characters that a browser would drop, or that would reorder the text around them, written out."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", value.replace("\r\n", "\n"))


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
