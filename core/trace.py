"""The trace of one run, as typed data. The terminal, the JSON and the web page all render it."""

import time
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, computed_field

from .places import united
from .settings import Options


class Span(NamedTuple):
    """A range of characters in a stored source."""

    source: str
    start: int
    end: int


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans of each source, united."""
    by_source = groupby(sorted(spans), attrgetter("source"))
    return [Span(source, *each) for source, own in by_source for each in united(span[1:] for span in own)]


def without(wholes: Iterable[Span], taken: Iterable[Span]) -> list[Span]:
    """What is left of some spans when others are taken out."""
    left, taken = [], merged(taken)
    for source, start, end in merged(wholes):
        cuts = (span for span in taken if span.source == source and span.start < end and span.end > start)
        edges = [start, *(edge for span in cuts for edge in span[1:]), end]
        left += [Span(source, a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    return left


def dollars(amount: float | None) -> str:
    if amount is None:
        return "price unknown"
    return f"{'-' * (amount < 0)}${abs(amount):,.{4 if abs(amount) < 1 else 2}f}"


class Source(BaseModel):
    """A text in the Store. Its id is the hash of its content, a hyphen, and the hash of its name."""

    id: str
    name: str
    kind: Literal["file", "pasted", "tool"] = "file"
    tokens: int
    length: int
    skipped: list[str] = []  # what its reader could not read


class Citation(BaseModel):
    """A span of a source, and the part of the answer that rests on it."""

    source: str  # its name
    place: str
    start: int  # in the source's text as it was read
    end: int
    quote: str
    source_id: str = ""  # empty for a document of the knowledge base
    claim: str = ""  # the answer's words since the last citation, or the field's value
    field: str | None = None  # under a schema: `tenant`, `parties.0.name`
    at: tuple[int, int] | None = None  # where its bracket stands in a text answer; several may share one


class Doubt(BaseModel):
    """A part of the answer that its evidence does not bear out."""

    kind: Literal["figure", "arithmetic", "citation"]
    text: str
    field: str | None = None
    at: tuple[int, int] | None = None


class Timed(BaseModel):
    step: int | None = None
    started: float = Field(default_factory=time.time)
    duration: float = 0

    def stop(self) -> None:
        self.duration = time.time() - self.started


class Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # part of the input
    reasoning_tokens: int = 0  # part of the output


class Call(Timed):
    """One request to a model. `outside` marks one that a caller's own tool or middleware made."""

    purpose: str
    model: str
    status: Literal["completed", "rejected", "failed", "outside"] = "failed"
    error: str | None = None
    budget: int | None = None
    parts: dict[str, int] = {}  # our count of the request, by part
    messages: list[dict[str, Any]] = []
    schemas: str = ""  # of the tools and the response, as JSON
    reply: dict[str, Any] | None = None
    usage: Usage = Usage()
    estimated: bool = False  # the provider reported no usage, so it is our count
    cost: float | None = 0
    read: list[Span] = []
    key: str = ""  # finds the reply again when the run resumes

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tokens(self) -> int:
        return sum(self.parts.values())


class ToolUse(Timed):
    name: str
    args: dict[str, Any]
    status: Literal["completed", "failed", "refused"] = "completed"
    result: str = ""
    key: str = ""


class Decision(Timed):
    """What the gate measured for a step, and where it sent it."""

    tokens: int
    budget: int
    route: Literal["summarizer", "executor"]


class Receipt(Timed):
    """One reduction: what was kept word for word, what a model read, and what neither happened to."""

    input: str
    objective: str
    strategy: Literal["extract", "focused", "thorough"] = "extract"
    tokens_before: int = 0
    tokens_after: int = 0
    kept: list[Span] = []
    read: list[Span] = []
    unread: list[Span] = []
    cached: bool = False
    fallback: bool = False


Work = Literal["lookup", "summarize", "list", "count", "rewrite", "translate", "fiction"]
KEEPS_ALL = ("list", "count", "rewrite", "translate")  # a shorter result would be a wrong one
Format = Literal["text", "json", "other"]  # of a Summarizer's result; `other` is one that its objective describes
StepStatus = Literal["planned", "running", "completed", "failed", "refused", "interrupted"]


class StepTrace(Timed):
    agent: str
    work: Work | None = None  # release 0.1 stored none
    form: Format = "text"
    status: StepStatus = "planned"
    planned_input: dict[str, Any]
    reduced_input: dict[str, str] = {}  # what the summarizer put in the place of oversized inputs
    resolved_input: dict[str, Any] = {}
    output: Any = None
    tokens_before: int = 0
    tokens_after: int = 0
    error: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reduction_percent(self) -> float:
        return round(100 * (1 - self.tokens_after / self.tokens_before), 1) if self.tokens_before else 0.0

    def without_texts(self) -> "StepTrace":
        return self.model_copy(update={"resolved_input": {}, "reduced_input": {}, "output": None})

    def report(self) -> dict[str, Any]:
        sizes = {"tokens_before", "tokens_after", "reduction_percent"}
        return self.model_dump(include={"step", "agent", "work", "status", "duration", *sizes})


class SourceUse(BaseModel):
    name: str
    tokens: int
    read_share: float  # by a model, of its characters


class Baseline(BaseModel):
    """One request that sends the goal and every source that was read, whole, to the main model, for the same answer."""

    tokens: int
    cost: float | None


class Ledger(Usage):
    """The sums over every call, retries included. A cost is `None` when a model's price is unknown."""

    calls: int
    estimated_tokens: int  # of the sums, those that no provider reported
    cost: float | None
    source_tokens: int
    sources: list[SourceUse]
    baseline_tokens: int | None
    baseline_cost: float | None
    saved_tokens: int | None
    saved_cost: float | None


Status = Literal["running", "completed", "failed", "interrupted"]


class ExecutionTrace(BaseModel):
    thread_id: str
    turn: int
    goal: str
    mode: Literal["model", "extractive"]
    options: Options
    base_url: str | None = None
    key_mark: str | None = None
    on_objects: bool = False  # its models were the caller's own objects, whose servers only the caller knows
    status: Status = "running"
    started: float = Field(default_factory=time.time)
    duration: float = 0
    output: Any = None
    error: str | None = None
    citations: list[Citation] = []
    doubts: list[Doubt] = []
    warnings: list[str] = []
    baseline: Baseline | None = None
    sources: list[Source] = []  # those that this run was given or used
    steps: list[StepTrace] = []
    decisions: list[Decision] = []
    receipts: list[Receipt] = []
    calls: list[Call] = []
    tool_uses: list[ToolUse] = []

    def read_spans(self) -> list[Span]:
        """All that a model read, in this run or for a summary that it took from the cache."""
        readings = [call.read for call in self.calls]
        return merged(span for spans in readings + [receipt.read for receipt in self.receipts] for span in spans)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ledger(self) -> Ledger:
        sums = {name: sum(getattr(call.usage, name) for call in self.calls) for name in Usage.model_fields}
        costs = [call.cost for call in self.calls if call.cost is not None]
        cost = sum(costs) if len(costs) == len(self.calls) else None
        read = self.read_spans()
        whole = self.baseline
        return Ledger(
            **sums,
            calls=len(self.calls),
            estimated_tokens=sum(c.usage.input_tokens + c.usage.output_tokens for c in self.calls if c.estimated),
            cost=cost,
            source_tokens=sum(source.tokens for source in self.sources),
            sources=[
                SourceUse(
                    name=source.name,
                    tokens=source.tokens,
                    read_share=sum(s.end - s.start for s in read if s.source == source.id) / source.length,
                )
                for source in self.sources
            ],
            baseline_tokens=whole.tokens if whole else None,
            baseline_cost=whole.cost if whole else None,
            saved_tokens=whole.tokens - sums["input_tokens"] - sums["output_tokens"] if whole else None,
            saved_cost=whole.cost - cost if whole and whole.cost is not None and cost is not None else None,
        )

    def report(self) -> dict[str, Any]:
        """The run, without its long texts: what `--json` prints."""
        run = {
            "status",
            "mode",
            "output",
            "citations",
            "doubts",
            "thread_id",
            "error",
            "warnings",
            "duration",
            "ledger",
        }
        return self.model_dump(include=run, mode="json") | {"steps": [step.report() for step in self.steps]}
