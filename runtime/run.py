"""The run in hand, as a node or an agent sees it."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore

from ..core.control import Event, control
from ..core.errors import AccessError, CancelledError, InputError, explain
from ..core.material import Material, spans_in
from ..core.redaction import redact
from ..core.settings import Options, Settings
from ..core.trace import ExecutionTrace, Receipt, Source, Span, StepStatus, StepTrace, without
from ..models.caller import Caller
from ..models.listeners import Outsiders
from ..models.messages import compact, size
from ..models.request import Request
from ..reduction import clip, count_tokens
from ..state import Context, State
from ..storage.archive import Archive, not_yours
from ..storage.journal import Journal
from ..storage.profiles import Profiles
from .conversation.memory import Memory
from .conversation.window import Past
from .services import Services
from .summarizing.notes import Notes
from .summarizing.objectives import is_exhaustive

log = logging.getLogger(__name__)

FRAME = 190  # tokens allowed for an agent's own instructions
_OPENING = threading.Lock()


@dataclass
class Run:
    """An agent that takes a parameter of this type gets the goal, the user's profile, and `ask` to call the model."""

    services: Services
    state: State
    runtime: Runtime[Any]
    config: RunnableConfig
    journal: Journal
    number: int | None = None  # of the step, inside one
    updates: dict[str, Any] = field(default_factory=dict)  # to the graph's state
    quotes: list[Span] = field(default_factory=list)  # the spans of sources that the step's inputs hold

    @classmethod
    def of(cls, services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig) -> "Run":
        turn = state["turn"]
        user, key = turn["options"]["user"], (turn["thread"], turn["number"])
        if given_options(runtime.context)["user"] not in (None, user):
            raise not_yours(turn["thread"])
        with _OPENING:  # parallel steps share one journal, and with it one cost limit
            journal = services.journals.get(key) or Journal.load(
                Archive(store_of(services, runtime), user, key[0]), key[1]
            )
            if journal is None:
                raise InputError(f"The Store has no record of thread {turn['thread']!r}. Start a new thread.")
            control().journal = services.journals[key] = journal
        return cls(services, state, runtime, config, journal)

    def at(self, step: int) -> "Run":
        return replace(self, number=step, updates={}, quotes=[])

    @cached_property
    def settings(self) -> Settings:
        """The options that the run began with. One that resumes it may change any but the user and the role."""
        given = given_options(self.runtime.context) | {"user": None, "role": None}
        options = self.state["turn"]["options"]
        if any(value not in (None, options[name]) for name, value in given.items()):
            options = Options(**options).overlaid(given).model_dump()
        redact = options["redact"] or self.services.settings.redact  # once on, on either side, it stays on
        return self.services.settings.model_copy(update=options | {"redact": redact})

    @cached_property
    def context(self) -> Any:
        """The caller's context with the settings filled in, also when the run was resumed without one."""
        given = self.runtime.context
        values = self.state["turn"]["context"] | {f.name: getattr(self.settings, f.name) for f in fields(Context)}
        schema = self.services.context_schema
        own = {f.name: getattr(given, f.name) for f in fields(schema)} if isinstance(given, schema) else {}
        return schema(**own | values)

    @property
    def trace(self) -> ExecutionTrace:
        return self.journal.trace

    @property
    def archive(self) -> Archive:
        return self.journal.archive

    @property
    def goal(self) -> str:
        return self.trace.goal

    @property
    def has_model(self) -> bool:
        return self.trace.mode == "model"

    @property
    def keeps_every_item(self) -> bool:
        """Whether the goal's words or the planner say that a shorter answer would be a wrong one."""
        return is_exhaustive(self.goal) or any(step.planned_input.get("scope") == "every" for step in self.trace.steps)

    @property
    def step(self) -> StepTrace:
        return next(step for step in self.trace.steps if step.step == self.number)

    @property
    def is_last_step(self) -> bool:
        return self.number == self.trace.steps[-1].step

    @cached_property
    def profile(self) -> dict[str, Any]:
        return Profiles(self.archive.store).get(self.settings.user)

    @cached_property
    def about_user(self) -> str:
        """The profile as words for a prompt. One long value cannot crowd out the others."""
        lines = "\n".join(clip(self.scrub(f"- {key}: {value}"), 60) for key, value in self.profile.items())
        return lines and f"The user's profile. Suit them:\n{clip(lines, self.settings.budget // 8 + 30)}"

    @property
    def request(self) -> BaseMessage:
        """The user's message that began this turn."""
        return next(message for message in self.state["messages"] if message.id == self.state["turn"]["message_id"])

    @cached_property
    def history(self) -> list[BaseMessage]:
        """The window of the conversation before this turn's request."""
        _, window = self.past.memory.divide(self.state["messages"])
        return [message for message in window if message.id != self.state["turn"]["message_id"]]

    @cached_property
    def past(self) -> Past:
        memory = Memory(**self.archive.memory())
        return Past(memory, self.archive.transcript) if memory.last_id else Past()

    @cached_property
    def overhead(self) -> int:
        """The tokens of an agent's request that are not its inputs."""
        third = self.settings.budget // 3
        history = third if self.past.memory.last_id else min(sum(map(size, self.history)), third)
        schema = self.state["turn"]["schema"]
        return FRAME + history + self.count(f"{self.goal}\n{self.about_user}\n{compact(schema) if schema else ''}")

    @property
    def room(self) -> int:
        """The tokens that are left for an agent's inputs."""
        budget = self.settings.budget
        return self.services.models.main(self.settings).limit(budget) - self.overhead if self.has_model else budget

    @cached_property
    def caller(self) -> Caller:
        return Caller(self.settings, self.journal, step=self.number, config=self.config, admit=self.services.admit)

    def ask(self, instructions: str, text: str) -> str:
        """The main model's reply. The instructions stay whole, and the text is extracted if it would not fit."""
        text = Material.of(text).cited()
        request = Request([SystemMessage(instructions), HumanMessage(text)], self.goal, quotes=self.quotes)
        model = self.services.models.main(self.settings)
        purpose = self.step.agent if self.number else "planner"
        return str(self.caller.call(model, request, self.settings.budget, purpose).text)

    def count(self, text: str) -> int:
        return count_tokens(text, self.settings.model or "")

    def scrub(self, text: str) -> str:
        """Every request is redacted as it leaves. Text needs it sooner only if a cut could halve an address."""
        return redact(text) if self.settings.redact else text

    def last_answer(self) -> str | None:
        return next((m.text for m in reversed(self.history) if isinstance(m, AIMessage) and not m.tool_calls), None)

    def source(self, source: Source) -> Material:
        """The text of one of the thread's sources, which from now on counts as used by this run."""
        with self.journal.lock:
            if source.id not in {used.id for used in self.trace.sources}:
                self.journal.update(sources=[*self.trace.sources, source])
        return self.archive.text(source.id)

    def give_receipt(self, receipt: Receipt, text: Material, notes: Notes) -> None:
        """Record a reduction of a text to notes."""
        receipt.step, receipt.fallback = self.number, bool(notes.problem)
        receipt.tokens_before, receipt.tokens_after = self.count(text), self.count(notes.text)
        receipt.kept, receipt.read = notes.kept, notes.read
        receipt.unread = without(text.locate(), notes.kept + notes.read)
        receipt.stop()
        self.journal.add(receipt)
        log.info("reduced %s from %d to %d tokens", receipt.input, receipt.tokens_before, receipt.tokens_after)

    def kept(self) -> list[Span]:
        """The spans that this run's extracts hold word for word."""
        return [span for receipt in self.trace.receipts for span in receipt.kept]

    def warn(self, warning: str) -> None:
        self.journal.warn(warning)

    def allows(self, name: str) -> bool:
        return self.services.allows(self.settings.role, name)

    def refusal(self, name: str) -> AccessError:
        who = f"The role {self.settings.role!r}" if self.settings.role else "A run with no role"
        return AccessError(f"{who} may not use {name}. Use a role that allows it.")

    def check_role(self) -> None:
        if not self.allows(self.step.agent):
            refusal = self.refusal(self.step.agent)
            self.set_status("refused", str(refusal))
            raise refusal

    def set_status(self, status: StepStatus, error: str | None = None) -> None:
        """Record how the step stands, and tell the caller."""
        step = self.step
        if status == "running" != step.status:
            step.started = time.time()
        step.status, step.error = status, error
        step.stop()
        self.journal.add(step, spans_in(step.resolved_input) + self.kept())
        self.emit(Event("step", data=step.model_copy()))

    def emit(self, event: Event) -> None:
        control().emit(event)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Save the trace when the work ends, however it ends."""
        if self.trace.status != "running":
            self.journal.update(status="running", error=None, options=self.settings.overlaid({}))
        try:
            control().pause()
            with Outsiders(lambda *call: self.caller.record_outside(*call)).listening():
                yield
        except BaseException as error:
            paused = isinstance(error, GraphBubbleUp | CancelledError | KeyboardInterrupt)
            status: Literal["interrupted", "failed"] = "interrupted" if paused else "failed"
            message = None if paused else explain(error)
            if self.number and self.step.status != "refused":
                self.set_status(status, message)
            self.journal.update(status=status, error=message)
            with suppress(Exception):  # the first error is the one to report
                self.journal.flush()
            raise
        if self.services.durability != "exit" or self.trace.status != "running":
            self.journal.flush()


def store_of(services: Services, runtime: Runtime[Any]) -> BaseStore:
    return runtime.store or services.home.database.store


def given_options(context: Any) -> dict[str, Any]:
    """The options in a context, which may be missing, or be that of a parent graph."""
    names = [option.name for option in fields(Context)]
    return {name: context.get(name) if isinstance(context, dict) else getattr(context, name, None) for name in names}
