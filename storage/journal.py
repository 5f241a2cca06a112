"""The trace of one run, written to the Store record by record, so that it outlives a crash."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from langgraph.store.base import PutOp

from ..core.trace import Call, Decision, ExecutionTrace, Receipt, Source, Span, StepTrace, ToolUse
from .archive import Archive
from .namespace import digest
from .quotes import from_recipe, to_recipe

log = logging.getLogger(__name__)

Record = StepTrace | Decision | Receipt | Call | ToolUse

_LISTS = {StepTrace: "steps", Decision: "decisions", Receipt: "receipts", Call: "calls", ToolUse: "tool_uses"}
_LONG = 300  # characters from which a text is stored once, under its hash
_REFERENCE = "\x00text"


class Journal:
    """Records wait in memory until `flush`, which follows every model call, tool call and checkpointed node."""

    def __init__(self, archive: Archive, trace: ExecutionTrace) -> None:
        self.archive, self.trace = archive, trace
        self.lock = threading.RLock()
        self._rows, self._texts = archive.space / "turns" / f"{trace.turn:08}", archive.space / "texts"
        self._pending: dict[str, tuple[Any, Sequence[Span]]] = {}  # each row's last value, and what it may quote
        self._listing: list[PutOp] = []
        self._stored: set[str] = set()

    @classmethod
    def load(cls, archive: Archive, turn: int) -> "Journal | None":
        rows = (archive.space / "turns" / f"{turn:08}").all()
        if "run" not in rows:
            return None
        keys: set[str] = set()
        _unpacked(rows, keys.add)
        recipes = (archive.space / "texts").get_many(sorted(keys))
        texts = {key: from_recipe(recipe, archive) for key, recipe in zip(sorted(keys), recipes, strict=True)}
        rows = _unpacked(rows, texts.__getitem__)
        lists = {name: [rows[key] for key in sorted(rows) if key.startswith(name)] for name in _LISTS.values()}
        journal = cls(archive, ExecutionTrace.model_validate(rows["run"] | lists))
        journal._stored = keys
        return journal

    def start_over(self, earlier: "Journal") -> None:
        """Take the place of an unfinished try at the same goal, and keep the calls that it paid for."""
        self.trace.calls, self.trace.tool_uses = earlier.trace.calls, earlier.trace.tool_uses
        stale = [key for key in self._rows.all() if not key.startswith(("calls", "tool_uses"))]
        self._pending |= dict.fromkeys(stale, (None, ()))

    def add(self, record: Record, quotes: Sequence[Span] = ()) -> None:
        """Add a record, or save a step again. `quotes` are the spans that its texts may repeat."""
        name = _LISTS[type(record)]
        key = f"{record.step:04}" if isinstance(record, StepTrace) else f"{record.started:.6f}-{id(record):x}"
        with self.lock:
            records = getattr(self.trace, name)
            if not any(other is record for other in records):
                records.append(record)
            self._pending[f"{name}-{key}"] = record.model_dump(), list(quotes)

    def set_steps(self, steps: list[StepTrace]) -> None:
        with self.lock:
            self._pending |= {f"steps-{step.step:04}": (None, ()) for step in self.trace.steps}
            self.trace.steps = []
            for step in steps:
                self.add(step)

    def update(self, **facts: Any) -> None:
        """Change the run's own fields."""
        with self.lock:
            trace = self.trace
            for name, value in facts.items():
                setattr(trace, name, value)
            trace.duration = time.time() - trace.started
            self._pending["run"] = trace.model_dump(exclude={"ledger", *_LISTS.values()}), ()
            self._listing = [self.archive.listing(turns=trace.turn, goal=trace.goal[:200], status=trace.status)]

    def use(self, source: Source) -> None:
        with self.lock:
            if source.id not in {used.id for used in self.trace.sources}:
                self.update(sources=[*self.trace.sources, source])

    def paid_reply(self, purpose: str) -> str | None:
        """The text of a finished call, so that a node which runs again does not pay again."""
        calls = (call for call in self.trace.calls if call.purpose == purpose and call.status == "completed")
        return next((call.reply["content"] for call in calls if call.reply), None)

    def warn(self, warning: str) -> None:
        with self.lock:
            if warning not in self.trace.warnings:
                log.info("warning: %s", warning)
                self.update(warnings=[*self.trace.warnings, warning])

    def flush(self) -> None:
        with self.lock:
            if not (self._pending and self.archive.saves):
                return
            texts: dict[str, PutOp] = {}
            rows = [self._rows.putting(key, self._packed(*row, texts)) for key, row in self._pending.items()]
            self.archive.store.batch([*texts.values(), *rows, *self._listing])
            self._stored.update(texts)
            self._pending, self._listing = {}, []

    def _packed(self, value: Any, quotes: Sequence[Span], texts: dict[str, PutOp]) -> Any:
        """The value with references for its long texts. The writes of those not yet stored are added to `texts`."""
        if isinstance(value, str):
            if len(value) < _LONG:
                return value
            if (key := digest(value)) not in self._stored and key not in texts:
                texts[key] = self._texts.putting(key, to_recipe(value, quotes, self.archive))
            return {_REFERENCE: key}
        if isinstance(value, dict):
            return {name: self._packed(item, quotes, texts) for name, item in value.items()}
        return [self._packed(item, quotes, texts) for item in value] if isinstance(value, list) else value


class Journals:
    """The journals in use. The steps of a run that work side by side share one, and with it one cost limit."""

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[str, Journal] = WeakValueDictionary()
        self._kept: dict[str, list[Journal]] = {}
        self._lock = threading.RLock()

    def add(self, journal: Journal) -> None:
        self._in_use[journal.archive.thread] = journal
        self._kept.get(journal.archive.thread, []).append(journal)

    def open(self, archive: Archive, turn: int) -> Journal | None:
        with self._lock:
            journal = self._in_use.get(archive.thread)
            if (journal is None or journal.trace.turn != turn) and (journal := Journal.load(archive, turn)):
                self.add(journal)
            return journal

    @contextmanager
    def kept_open(self, thread: str) -> Iterator[list[Journal]]:
        """For the holder of a thread's lock: its journal is loaded once, and not again by every node."""
        self._in_use.pop(thread, None)  # another process may have added to it
        self._kept[thread] = []
        try:
            yield self._kept[thread]
        finally:
            del self._kept[thread]


def _unpacked(value: Any, text: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return text(value[_REFERENCE]) if _REFERENCE in value else {k: _unpacked(v, text) for k, v in value.items()}
    return [_unpacked(item, text) for item in value] if isinstance(value, list) else value
