"""Turns on the threads of an engine's database: begun or resumed, run under the thread's lock, and tidied up."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.runtime import Runtime
from langgraph.types import Command, Interrupt

from ..core.errors import CancelledError, InputError, StorageError, explain
from ..core.material import storable
from ..core.result import Result
from ..core.trace import ExecutionTrace
from ..models.caller import Admit
from ..models.connect import Models
from ..models.structured import Form
from ..nodes.intake import checked_goal, opened
from ..nodes.planner import make_plan
from ..nodes.planning.checks import parse
from ..nodes.planning.estimate import estimate
from ..nodes.planning.plan import adopted
from ..nodes.planning.references import goes_by_number
from ..registry import AgentRegistry
from ..runtime.files import Attachments, Files
from ..runtime.services import Services
from ..runtime.turn import Unsaved
from ..state import Context, Output
from ..storage.archive import Archive
from .assembly import Graph, compiled


@dataclass(frozen=True)
class Task:
    """What a caller asks of one turn."""

    goal: str
    thread: str
    context: dict[str, Any]
    files: Files = ()
    plan: Any = None
    schema: Any = None
    state: dict[str, Any] | None = None
    admit: Admit | None = None

    def form(self) -> Form | None:
        return None if self.schema is None else Form(self.schema)


class Turns:
    def __init__(self, services: Services, registry: AgentRegistry, *, names_server: bool = False) -> None:
        self._has_own_server = names_server or services.models.has_objects
        self.services, self.registry = replace(services, owns_threads=True), registry

    @cached_property
    def graph(self) -> Graph:
        return self._compiled(self.services)

    def begin(self, task: Task) -> Result:
        """Bad input is refused before anything is stored, so that it leaves the thread as it was."""
        form, context = task.form(), self.services.context(task.context)
        self._check(task)
        with self._holding(task.thread):
            archive = self._archive(task.thread, task.context)
            attached = Attachments(archive, task.files, needs_all=goes_by_number(task.plan or self.services.plan))
            if archive.info() is None:
                archive.store.batch([archive.listing(status="failed")])  # until intake has opened the turn
            inputs = _inputs(task, attached, form) | (task.state or {})
            return self._invoke(self.graph, inputs, task.thread, context, Unsaved(form, task.admit, archive))

    def plan(self, task: Task) -> tuple[dict[str, Any], ExecutionTrace]:
        """The plan that `begin` would make, with its estimate, and the trace of making it. Nothing is stored."""
        form, runtime = task.form(), Runtime(context=self.services.context(task.context))
        self._check(task)
        archive = replace(self._archive(task.thread, task.context), saves=False)
        archive.info()  # refuses another user's thread
        inputs = _inputs(task, Attachments(archive, task.files, needs_all=goes_by_number(task.plan)), form)
        config = _config(task.thread, Unsaved(form, task.admit))
        known = {"messages": [], **self.graph.get_state(config).values}
        turn, _ = opened(self.services, known | inputs, archive, runtime, config)
        steps = adopted(make_plan(turn, self.registry), turn, self.registry)["steps"]
        return {"plan": steps, "estimate": estimate(steps, turn, self.registry)}, turn.journal.trace

    def resume(self, thread: str, answer: Any, context: dict[str, Any]) -> Result:
        with self._holding(thread):
            trace = self.services.home.threads.trace(thread, self.services.settings.overlaid(context).user)
            graph = self._graph_for(trace, context)
            snapshot = graph.get_state(_config(thread))
            if not snapshot.next and not snapshot.interrupts and trace.status == "completed":
                return Result(trace, trace.status, trace.output)
            if not snapshot.values:
                raise InputError(f"Thread {thread!r} has no checkpoint to resume from. Run its goal on it again.")
            saved = snapshot.values.get("turn", {}).get("context", {}) | {"user": trace.options.user}
            if "turn" not in snapshot.values or "intake" in snapshot.next:
                saved |= {option.name: getattr(trace.options, option.name) for option in fields(Context)}
            answers = {pause.id: _answer(pause, answer) for pause in snapshot.interrupts if answer is not None}
            inputs: Any = Command(resume=answers) if answers else None
            return self._invoke(graph, inputs, thread, self.services.context(saved | context), Unsaved())

    def _check(self, task: Task) -> None:
        checked_goal(task.goal)
        if task.plan is not None:
            parse(task.plan, self.registry)
        if unknown := (task.state or {}).keys() - self.services.state_fields.keys():
            raise InputError(f"The state has no field {min(unknown)!r}. Declare it in a state_schema.")
        options = self.services.settings.overlaid(task.context)
        if self.services.models.wanted(options):
            self.services.models.main(options)

    def _invoke(self, graph: Graph, inputs: Any, thread: str, context: Context, unsaved: Unsaved) -> Result:
        var_child_runnable_config.set(None)  # called from another graph's tool, this is still a run of its own
        services, wanted = self.services, [*Output.__annotations__, "structured"]
        with services.journals.kept_open(thread) as journals:
            try:
                state = graph.invoke(
                    inputs,
                    _config(thread, unsaved),
                    context=context,
                    durability=services.durability,
                    output_keys=wanted,
                )
            except Exception as error:
                if not journals:
                    raise
                status: Any = "interrupted" if isinstance(error, CancelledError) else "failed"
                return Result(journals[-1].trace, status, None, explain(error), exception=error)
        trace = journals[-1].trace if journals else services.home.threads.trace(thread)
        if pauses := state.get("__interrupt__"):
            return Result(trace, "interrupted", None, interrupts=[pause.value for pause in pauses])
        services.home.database.drop_history(thread)
        return Result(trace, "completed", state["output"] if state.get("structured") is None else state["structured"])

    def _graph_for(self, trace: ExecutionTrace, context: dict[str, Any]) -> Graph:
        """A run resumes on the server that it began on, unless an argument, and not just a variable, names another."""
        settings = self.services.settings
        if trace.on_objects and trace.status != "completed" and not (self._has_own_server or context.get("model")):
            raise InputError("The run began on a model object. Give the engine that object, or pass --model.")
        if self._has_own_server or trace.base_url == settings.server or trace.mode == "extractive":
            return self.graph
        if trace.key_mark not in (None, settings.key_mark):
            raise InputError(
                f"The run began on {trace.base_url or 'OpenAI'} with another key. Set that key, or pass --base-url."
            )
        settings = settings.model_copy(
            update={"base_url": trace.base_url, "api_key": trace.key_mark and settings.api_key}
        )
        return self._compiled(replace(self.services, settings=settings, models=Models(settings), loops={}))

    def _compiled(self, services: Services) -> Graph:
        database = services.home.database
        return compiled(services, self.registry, database.checkpointer, database.store)

    def _archive(self, thread: str, context: dict[str, Any]) -> Archive:
        return Archive(self.services.home.database.store, self.services.settings.overlaid(context).user, thread)

    @contextmanager
    def _holding(self, thread: str) -> Iterator[None]:
        try:
            with self.services.home.database.holding(thread):
                yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(explain(error)) from None


def _inputs(task: Task, attached: Attachments, form: Form | None) -> Any:
    """The graph's input. Its documents are stored first, or its checkpoint would hold their text."""
    schema = form and form.schema
    return {"goal": storable(task.goal), "documents": attached.stored(), "plan": task.plan, "schema": schema}


def _config(thread: str, unsaved: Unsaved | None = None) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "unsaved": unsaved}}


def _answer(pause: Interrupt, answer: Any) -> Any:
    """True and False also serve LangChain's approval middleware, for every action that it asks about."""
    if isinstance(answer, bool) and isinstance(pause.value, dict) and "action_requests" in pause.value:
        return {"decisions": [{"type": "approve" if answer else "reject"} for _ in pause.value["action_requests"]]}
    return answer
