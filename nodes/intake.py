"""Opens a turn: checks whose thread it is, stores its sources, and moves old turns out of the window."""

import json
import logging
import re
from contextlib import suppress
from dataclasses import fields
from typing import Any, cast

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from ..core.control import control
from ..core.errors import InputError
from ..core.material import storable
from ..core.settings import Options
from ..core.trace import ExecutionTrace, Source
from ..models.structured import Form
from ..readers import Document, read
from ..readers.folders import inside
from ..reduction import count_tokens
from ..runtime.ownership import own_archive
from ..runtime.remembering import advance_window
from ..runtime.run import Run, given_options
from ..runtime.services import Services
from ..state import Context, State, Turn
from ..storage.archive import Archive, ThreadInfo
from ..storage.journal import Journal
from ..storage.namespace import digest
from .planning.goals import lift

log = logging.getLogger(__name__)

_SECRET = re.compile(r"(?:api|access|private)_?key|secret|password|credential|token$", re.IGNORECASE)


def intake(services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig) -> dict[str, Any]:
    options = _options(services, runtime.context)
    archive = own_archive(services, state, runtime, config, options.user)
    info = archive.info()
    foreign = (archive.space / "foreign").all() if info else {}
    messages: list[BaseMessage] = [message for message in state["messages"] if digest(str(message.id)) not in foreign]
    # A client may send its system prompt with every turn, and those never leave the window.
    prompts = {message.text: message for message in reversed(messages) if isinstance(message, SystemMessage)}
    messages = [m for m in messages if not isinstance(m, SystemMessage) or prompts[m.text] is m]
    said, schema = _said(state, messages), state.get("schema")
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
        schema=None if schema is None else Form(schema).schema,
        given_plan=services.plan if state.get("plan") is None else state["plan"],
        message_id=str(request.id),
    )
    # The newest first. A subgraph has no state from its last turn, so it goes by the Store.
    known = (
        [Source(**row) for row in state["sources"]] if "sources" in state else archive.sources()[::-1] if info else []
    )
    new = _ids(sources)
    earlier = [source for source in known if source.kind != "tool" and source.id not in new]
    update = {"turn": turn, "sources": [source.model_dump() for source in (*sources, *earlier)]}
    run = Run(services, cast(State, {**state, **update, "messages": messages}), runtime, config, journal)
    with run.recording():
        window = advance_window(run, messages)
    # Without a checkpointer the caller holds the conversation, and must get all of it back.
    staying = {m.id for m in (window if config["configurable"].get("__pregel_checkpointer") else messages)}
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
    """A new turn. A batch's report has no checkpoint, so it resumes by taking its unfinished turn over again."""
    turns = info.turns if info else 0
    is_unfinished = services.durability == "exit" and info and turns and info.status != "completed"
    earlier = Journal.load(archive, turns) if is_unfinished else None
    again = earlier and earlier.trace.goal == goal and _ids(sources) <= _ids(earlier.trace.sources)
    trace = ExecutionTrace(
        thread_id=archive.thread,
        turn=turns if again else turns + 1,
        goal=goal,
        mode="model" if options.model else "extractive",
        options=options,
        base_url=services.settings.server,
        key_mark=services.settings.key_mark,
        sources=sources,
    )
    journal = control().journal = services.journals[trace.thread_id, trace.turn] = Journal(archive, trace)
    if earlier and again:
        journal.start_over(earlier)
    journal.update()
    return journal


def _own_context(services: Services, context: Any) -> dict[str, Any]:
    """The caller's own context fields, to resume with, where they are plain data and not named as a secret."""
    own = {}
    for name in {f.name for f in fields(services.context_schema)} - {f.name for f in fields(Context)}:
        with suppress(AttributeError, TypeError, ValueError):
            if not _SECRET.search(name) and json.loads(json.dumps(value := getattr(context, name))) == value:
                own[name] = value
    return own


def _ids(sources: list[Source]) -> set[str]:
    return {source.id for source in sources}
