"""Opens a turn: checks whose thread it is, stores its sources, and moves old turns out of the window."""

import json
import logging
import uuid
from contextlib import suppress
from dataclasses import asdict, fields
from itertools import takewhile
from typing import Any, cast
from urllib.parse import urlsplit

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from ..conversation.memory import OBJECTIVE
from ..conversation.messages import transcript
from ..errors import InputError
from ..live import watch
from ..material import Material, storable
from ..planning.goals import lift
from ..readers import Document, read
from ..reduction import count_tokens
from ..runs.folders import inside
from ..runs.reducing import reader
from ..runs.run import Run, given_options, store_of
from ..runs.services import Services
from ..settings import Options
from ..state import Context, State, Turn
from ..storage.archive import Archive, ThreadInfo, not_yours
from ..storage.journal import Journal
from ..storage.shelf import digest
from ..summarizing.notes import extract
from ..tracing import ExecutionTrace, Source

log = logging.getLogger(__name__)


def intake(services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig) -> dict[str, Any]:
    options = _options(services, runtime.context)
    archive = _archive(services, state, runtime, config, options.user)
    info = archive.info()
    foreign = (archive.shelf / "foreign").all() if info else {}
    messages: list[BaseMessage] = [message for message in state["messages"] if digest(str(message.id)) not in foreign]
    said = _said(state, messages)
    goal, pasted = lift(said, options.budget)
    sources = _sources(services, state, archive)
    if pasted:
        sources.append(archive.add_source(Document(f"pasted-{digest(pasted)[:4]}", pasted), "pasted"))

    journal = _journal(services, archive, info, goal, sources, options)
    request = messages[-1] if "goal" not in state else None
    if request is None:
        text = said if count_tokens(said) <= options.budget // 2 else goal
        request = HumanMessage(text, id=f"{digest(archive.thread)[:12]}-{journal.trace.turn}")
        messages = [*(message for message in messages if message.id != request.id), request]
    turn = Turn(
        thread=archive.thread,
        number=journal.trace.turn,
        options=options.model_dump(),
        context=_own_context(services, runtime.context),
        schema=state.get("schema"),
        given_plan=services.plan if state.get("plan") is None else state["plan"],
        message_id=str(request.id),
    )
    earlier = (
        [source for source in archive.sources() if source.kind != "tool" and source not in sources] if info else []
    )
    update = {"turn": turn, "sources": [source.model_dump() for source in (*sources, *earlier)]}
    run = Run(services, cast(State, {**state, **update, "messages": messages}), runtime, config, journal)
    with run.recording():
        staying = {message.id for message in _window(run, messages)}
    log.info("turn %d of thread %s has %d new source(s)", turn["number"], turn["thread"], len(sources))
    # As dicts, because LangGraph would stream message objects to the caller as part of the answer.
    changes = [{"type": "remove", "id": m.id, "content": ""} for m in state["messages"] if m.id not in staying]
    changes += [{"type": "human", "id": request.id, "content": request.text}] if "goal" in state else []
    return update | {"messages": changes, "ready": [], "done": None, "reply": [], "output": None, "report": {}}


def _options(services: Services, context: Any) -> Options:
    """The run's options, with its models named, so that it resumes with the same ones."""
    options, models = services.settings.overlaid(given_options(context)), services.models
    if not models.wanted(options):
        return options
    main, (summarizer, _) = models.main(options), models.summarizer(options)
    return options.overlaid(
        {"model": main.name, "summarizer_model": summarizer.name if summarizer.name != main.name else None}
    )


def _archive(
    services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig, user: str | None
) -> Archive:
    store, thread = store_of(services, runtime), str(config["configurable"].get("thread_id") or "run")
    if last := state.get("turn"):
        archive = Archive(store, last["options"]["user"], last["thread"])
        if archive.user != user:
            # LangGraph has already added the stranger's messages. They are marked, so that no model sees them.
            owners = (last["message_id"], state.get("answer_id"))
            for message in takewhile(lambda message: message.id not in owners, reversed(state["messages"])):
                (archive.shelf / "foreign").put(digest(str(message.id)), True)
            raise not_yours(thread)
        return archive
    if not services.owns_threads:
        # Another checkpointer may use the same thread id with this Store. A first message tells them apart.
        first = state["messages"][0] if state["messages"] else HumanMessage("", id=str(uuid.uuid4()))
        thread = f"{thread}-{digest(str(first.id), first.text)[:12]}"
    return Archive(store, user, thread)


def _said(state: State, messages: list[BaseMessage]) -> str:
    said = state.get("goal", messages[-1].text if messages and isinstance(messages[-1], HumanMessage) else "")
    if not isinstance(said, str) or not said.strip():
        raise InputError("The goal is empty. Say what you want done.")
    return storable(said.strip())


def _sources(services: Services, state: State, archive: Archive) -> list[Source]:
    files = state.get("files") or []
    documents = [read(inside(path, services.folders)) for path in ([files] if isinstance(files, str) else files)]
    sources = [archive.add_source(document) for document in documents]
    given = state.get("documents") or []
    stored = {source.id: source for source in archive.sources()} if any("id" in entry for entry in given) else {}
    for entry in given:
        if entry.get("id") not in stored and not str(entry.get("text") or "").strip():
            raise InputError('A document has no text. Give each as {"name": …, "text": …}.')
        document = Document(str(entry.get("name", "document")), str(entry.get("text")))
        sources.append(stored.get(entry.get("id", "")) or archive.add_source(document))
    return sources


def _journal(
    services: Services, archive: Archive, info: ThreadInfo | None, goal: str, sources: list[Source], options: Options
) -> Journal:
    """A new turn, or the last one over again if it had the same goal and did not finish."""
    turns = info.turns if info else 0
    earlier = Journal.load(archive, turns) if info and turns and info.status != "completed" else None
    again = earlier and earlier.trace.goal == goal and all(source in earlier.trace.sources for source in sources)
    address = urlsplit(services.settings.base_url or "")
    trace = ExecutionTrace(
        thread_id=archive.thread,
        turn=turns if again else turns + 1,
        goal=goal,
        mode="model" if options.model else "extractive",
        options=options,
        base_url=address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl() or None,
        sources=sources,
    )
    journal = watch().journal = services.journals[trace.thread_id, trace.turn] = Journal(archive, trace)
    if earlier and again:
        journal.start_over(earlier)
    journal.update()
    return journal


def _own_context(services: Services, context: Any) -> dict[str, Any]:
    """The caller's own context fields, where they are plain data."""
    own = {}
    for name in {f.name for f in fields(services.context_schema)} - {f.name for f in fields(Context)}:
        with suppress(AttributeError, TypeError):
            json.dumps(value := getattr(context, name))
            own[name] = value
    return own


def _window(run: Run, messages: list[BaseMessage]) -> list[BaseMessage]:
    """The messages that stay in the state. The others go to the Store whole, and into the rolling summary."""
    memory, budget = run.past.memory, run.settings.budget
    _, window = memory.divide(messages)
    if leaving := memory.leaving(window, budget):

        def summarize(text: str, limit: int) -> str:
            if not run.has_model or run.settings.strategy == "extract":
                return extract(Material(text), "", limit).text
            notes = reader(run, OBJECTIVE, limit).read_all(Material(text), as_one=False)
            if notes.problem:
                run.warn(f"An extract took the place of the conversation's summary. {notes.problem}")
            return notes.text or memory.summary

        memory = memory.folded(leaving, window[-1], budget, summarize)
        run.archive.add_chapter(transcript(leaving), asdict(memory))
        _, window = memory.divide(window)
    return window
