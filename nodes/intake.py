"""Opens a turn: checks whose thread it is, stores its sources, and moves old turns out of the window."""

import json
import logging
from dataclasses import fields
from typing import Any, cast

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import Runtime

from ..core.errors import InputError
from ..core.material import storable
from ..core.settings import Options
from ..core.trace import ExecutionTrace, Source
from ..models.structured import Form
from ..readers import Document
from ..reduction import count_tokens
from ..reduction.tokens import check_limits
from ..runtime.files import Attachments
from ..runtime.ownership import own_archive
from ..runtime.recording import recording
from ..runtime.remembering import advance_window
from ..runtime.services import Services
from ..runtime.turn import Turn, given_options
from ..state import Context, State, TurnFacts
from ..storage.archive import Archive, ThreadInfo
from ..storage.journal import Journal
from ..storage.namespace import digest
from .planning.goals import lift
from .planning.references import goes_by_number
from .planning.rules import asks_what_changed

log = logging.getLogger(__name__)


def intake(services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig) -> dict[str, Any]:
    user = services.settings.overlaid(given_options(runtime.context)).user
    turn, update = opened(services, state, own_archive(services, state, runtime, config, user), runtime, config)
    services.journals.add(turn.journal)
    messages, request = cast(list[BaseMessage], turn.state["messages"]), turn.request
    with recording(turn):
        window = advance_window(turn, messages)
    # Without a checkpointer the caller holds the conversation, and must get all of it back.
    staying = {m.id for m in (window if config["configurable"].get(CONFIG_KEY_CHECKPOINTER) else messages)}
    log.info("turn %d of thread %s has begun", update["turn"]["number"], turn.archive.thread)
    # As dicts, because LangGraph would stream message objects to the caller as part of the answer.
    changes = [{"type": "remove", "id": m.id, "content": ""} for m in state["messages"] if m.id not in staying]
    changes += [{"type": "human", "id": request.id, "content": request.text}] if "goal" in state else []
    fresh: dict[str, Any] = {"checked": "", "progress": None, "ready": [], "reply": [], "output": None, "report": {}}
    return update | fresh | {"messages": changes}


def opened(
    services: Services, state: State, archive: Archive, runtime: Runtime[Any], config: RunnableConfig
) -> tuple[Turn, dict[str, Any]]:
    """The new turn, and the fields of the state that describe it."""
    options, info = _options(services, runtime.context), archive.info()
    foreign = (archive.space / "foreign").all() if info and state["messages"] else {}
    messages: list[BaseMessage] = [message for message in state["messages"] if digest(str(message.id)) not in foreign]
    # A client may send its system prompt with every turn, and those never leave the window.
    prompts = {message.text: message for message in reversed(messages) if isinstance(message, SystemMessage)}
    messages = [m for m in messages if not isinstance(m, SystemMessage) or prompts[m.text] is m]
    said = checked_goal(state.get("goal", messages[-1].text if messages and messages[-1].type == "human" else ""))
    schema, (saved, unsaved) = state.get("schema"), _own_context(services, runtime.context)
    goal, pasted = lift(said, options.budget)
    sources, unreadable = _sources(services, state, archive)
    if pasted:
        sources.append(archive.add_source(Document(f"pasted-{digest(pasted)[:4]}", pasted), "pasted"))
    if unreadable and len(sources) == 1 and not (state.get("plan") or services.plan) and asks_what_changed(goal):
        raise InputError(f"A comparison needs both versions. {unreadable[0]}")

    journal = _journal(services, archive, info, goal, sources, options)
    for warning in (*unreadable, *(each for source in sources for each in source.skipped)):
        journal.warn(warning)
    request = messages[-1] if "goal" not in state else None
    if request is None:
        text = said if count_tokens(said) <= options.budget // 2 else goal
        request = HumanMessage(text, id=f"{digest(archive.thread)[:12]}-{journal.trace.turn}")
        messages = [*(message for message in messages if message.id != request.id), request]
    facts = TurnFacts(
        thread=archive.thread,
        number=journal.trace.turn,
        goal=goal,
        new_sources=len(sources),
        options=options.model_dump(),
        context=saved,
        unsaved=unsaved,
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
    update = {"turn": facts, "sources": [source.model_dump() for source in (*sources, *earlier)]}
    return Turn(services, cast(State, {**state, **update, "messages": messages}), runtime, config, journal), update


def checked_goal(goal: object) -> str:
    if not isinstance(goal, str) or not goal.strip():
        raise InputError("The goal is empty. Say what you want done.")
    check_limits(goal)
    return storable(goal.strip())


def _options(services: Services, context: Any) -> Options:
    """The run's options, with its models named, so that it resumes with the same ones."""
    options, models = services.settings.overlaid(given_options(context)), services.models
    if not models.wanted(options):
        return options
    main, (summarizer, _) = models.main(options), models.summarizer(options)
    return options.overlaid(
        {"model": main.name, "summarizer_model": summarizer.name if summarizer.name != main.name else None}
    )


def _sources(services: Services, state: State, archive: Archive) -> tuple[list[Source], list[str]]:
    """This turn's sources, and why any file could not become one."""
    needs_all = goes_by_number(state.get("plan") or services.plan)
    attached = Attachments(archive, state.get("files") or [], needs_all=needs_all, folders=services.folders)
    sources, unreadable = [], []
    for entry in [*attached.stored(), *(state.get("documents") or [])]:
        if "unreadable" in entry:
            unreadable.append(str(entry["unreadable"]))
        elif stored := "id" in entry and archive.source(str(entry["id"])):
            sources.append(stored)
        elif str(entry.get("text") or "").strip():
            sources.append(archive.add_source(Document(str(entry.get("name", "document")), str(entry["text"]))))
        else:
            raise InputError('A document has no text. Give each as {"name": …, "text": …}.')
    return sources, unreadable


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
        base_url=services.models.server(options),
        key_mark=services.settings.key_mark,
        on_objects=services.models.has_objects,
        sources=sources,
    )
    journal = Journal(archive, trace)
    if earlier and again:
        journal.start_over(earlier)
    journal.update()
    return journal


def _own_context(services: Services, context: Any) -> tuple[dict[str, Any], list[str]]:
    """The caller's own fields that are marked for saving, and the names of the others that were given."""
    saved, unsaved = {}, []
    for field in fields(services.context_schema)[len(fields(Context)) :]:
        value = getattr(context, field.name, field.default)
        if not field.metadata.get("saved"):
            unsaved += [field.name] * (value is not field.default)
        elif hasattr(context, field.name):
            try:
                saved[field.name] = json.loads(json.dumps(value))
            except (TypeError, ValueError):
                raise InputError(
                    f"The context's {field.name!r} is not plain JSON, so it cannot be saved. Unmark it."
                ) from None
    return saved, unsaved


def _ids(sources: list[Source]) -> set[str]:
    return {source.id for source in sources}
