"""One turn on one thread of an engine's database: begun or resumed, run under the thread's lock, and tidied up."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import Command, Interrupt

from ..core.control import control
from ..core.errors import CancelledError, InputError, StorageError, explain
from ..core.material import storable
from ..core.result import Result
from ..core.trace import ExecutionTrace
from ..models.connect import Models
from ..models.structured import Form
from ..nodes.planning.plans import parse
from ..readers import Document, read
from ..reduction.tokens import check_limits
from ..registry import AgentRegistry
from ..runtime.services import Services
from ..state import Context
from ..storage.archive import Archive
from .assembly import Graph, compiled


class Turns:
    def __init__(self, services: Services, registry: AgentRegistry, *, names_server: bool) -> None:
        self._has_own_server = names_server or services.models.has_objects
        self.services, self._registry = replace(services, owns_threads=True), registry

    @cached_property
    def graph(self) -> Graph:
        return self._compiled(self.services)

    def begin(
        self,
        goal: str,
        thread: str,
        context: dict[str, Any],
        *,
        files: Sequence[str | Path | Document] = (),
        plan: Any = None,
        schema: Any = None,
        state: dict[str, Any] | None = None,
        plan_only: bool = False,
    ) -> Result:
        """Bad input is refused before anything is stored, so that it leaves the thread as it was."""
        if not goal.strip():
            raise InputError("The goal is empty. Say what you want done.")
        check_limits(goal)
        if plan is not None:
            parse(plan, self._registry)
        if unknown := (state or {}).keys() - self.services.fields.keys():
            raise InputError(f"The state has no field {min(unknown)!r}. Declare it in a state_schema.")
        form, given = None if schema is None else Form(schema), self._context(context)
        options = self.services.settings.overlaid(context)
        if self.services.models.wanted(options):
            self.services.models.main(options)
        files = [files] if isinstance(files, str | Path | Document) else files
        documents = [file if isinstance(file, Document) else read(file) for file in files]
        if empty := [document.name for document in documents if not document.text.strip()]:
            raise InputError(f"{empty[0]} is empty. Attach a document with text.")
        with self._holding(thread):
            archive = Archive(self.services.home.database.store, options.user, thread)
            if archive.info() is None:
                archive.store.batch([archive.listing()])
            stored = [{"id": archive.add_source(document).id} for document in documents]
            inputs = {
                "goal": storable(goal),
                "documents": stored,
                "plan": plan,
                "schema": form and form.schema,
                **(state or {}),
            }
            control().form = form
            return self._invoke(self.graph, inputs, thread, given, ["planner"] if plan_only else None)

    def rehearsal(self, thread: str, context: dict[str, Any]) -> "Turns":
        """The same engine on a copy, in memory, of what a planner sees of a thread. What it does leaves no mark."""
        home, user = self.services.home, self.services.settings.overlaid(context).user
        scratch = Turns(
            replace(self.services, home=home.in_memory(), journals=WeakValueDictionary()),
            self._registry,
            names_server=True,
        )
        stored, copy = (Archive(each.database.store, user, thread) for each in (home, scratch.services.home))
        for key, value in home.profiles.get(user).items():
            scratch.services.home.profiles.set(str(user), key, value)
        if info := stored.info():
            copy.store.batch([copy.listing(turns=info.turns, status="completed")])
            for source in stored.sources():
                copy.add_source(Document(source.name, stored.text(source.id)), source.kind)
            if last := home.database.checkpointer.get_tuple(_config(thread)):
                root: RunnableConfig = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
                scratch.services.home.database.checkpointer.put(root, last.checkpoint, last.metadata, {})
        return scratch

    def resume(self, thread: str, answer: Any, context: dict[str, Any]) -> Result:
        with self._holding(thread):
            trace = self.services.home.threads.trace(thread, self.services.settings.overlaid(context).user)
            graph = self._graph_for(trace)
            snapshot = graph.get_state(_config(thread))
            if not snapshot.next and not snapshot.interrupts and trace.status == "completed":
                return Result(trace, trace.status, trace.output)
            if not snapshot.values:
                raise InputError(f"Thread {thread!r} has no checkpoint to resume from. Run its goal on it again.")
            saved = snapshot.values.get("turn", {}).get("context", {}) | {"user": trace.options.user}
            if "turn" not in snapshot.values or "intake" in snapshot.next:
                saved |= {option.name: getattr(trace.options, option.name) for option in fields(Context)}
            self.services.journals.pop((thread, trace.turn), None)  # another process may have added to it
            answers = {pause.id: _answer(pause, answer) for pause in snapshot.interrupts if answer is not None}
            return self._invoke(
                graph, Command(resume=answers) if answers else None, thread, self._context(saved | context)
            )

    def _invoke(
        self, graph: Graph, inputs: Any, thread: str, context: Context, pause_after: list[str] | None = None
    ) -> Result:
        held = control()
        var_child_runnable_config.set(None)  # called from another graph's tool, this is still a run of its own
        try:
            output = graph.invoke(
                inputs,
                _config(thread),
                context=context,
                durability=self.services.durability,
                interrupt_after=pause_after,
            )
        except Exception as error:
            if held.journal is None:
                raise
            status: Any = "interrupted" if isinstance(error, CancelledError) else "failed"
            return Result(held.journal.trace, status, None, explain(error), exception=error)
        trace = held.journal.trace if held.journal else self.services.home.threads.trace(thread)
        if trace.status == "completed":
            self.services.home.database.drop_history(thread)
            return Result(trace, "completed", trace.output if held.structured is None else held.structured)
        if held.journal:
            held.journal.update(status="interrupted")
            held.journal.flush()
        return Result(trace, "interrupted", None, interrupts=[pause.value for pause in output.get("__interrupt__", ())])

    def _graph_for(self, trace: ExecutionTrace) -> Graph:
        """A run resumes on the server that it began on, unless an argument, and not just a variable, names another."""
        settings = self.services.settings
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
        return compiled(services, self._registry, database.checkpointer, database.store)

    def _context(self, given: dict[str, Any]) -> Context:
        known = fields(self.services.context_schema)
        if unknown := given.keys() - {field.name for field in known}:
            raise InputError(f"There is no option {min(unknown)!r}. Use one of: {', '.join(f.name for f in known)}.")
        needed = {field.name for field in known if field.default is MISSING and field.default_factory is MISSING}
        if missing := needed - given.keys():
            raise InputError(f"The context needs {min(missing)!r}. Pass it as an argument.")
        return self.services.context_schema(**given)

    @contextmanager
    def _holding(self, thread: str) -> Iterator[None]:
        try:
            with self.services.home.database.holding(thread):
                yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(explain(error)) from None


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}}


def _answer(pause: Interrupt, answer: Any) -> Any:
    """True and False also serve LangChain's approval middleware, for every action that it asks about."""
    if isinstance(answer, bool) and isinstance(pause.value, dict) and "action_requests" in pause.value:
        return {"decisions": [{"type": "approve" if answer else "reject"} for _ in pause.value["action_requests"]]}
    return answer
