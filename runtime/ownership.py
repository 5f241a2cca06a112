"""Which stored thread a graph's state belongs to, and whether it is the caller's."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from ..state import State
from ..storage.archive import Archive, not_yours, thread_index
from ..storage.namespace import digest
from .services import Services
from .turn import Unsaved, given_options

_UNIQUE_ID = 20  # characters


def admit(services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig) -> None:
    """Refuse another user on the edge from START, where LangGraph can still discard their input."""
    if "turn" in state:
        own_archive(services, state, runtime, config, services.settings.overlaid(given_options(runtime.context)).user)


def own_archive(
    services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig, user: str | None
) -> Archive:
    store, last = services.store(runtime), state.get("turn")
    held = (config["configurable"].get("unsaved") or Unsaved()).archive
    # A graph that a tool calls inherits the config, but not the thread.
    if held and services.owns_threads and held.user == user and (not last or last["options"]["user"] == user):
        return held
    thread = last["thread"] if last else _thread(services, state, config)
    listed = last["options"] if last else thread_index(store).get(digest(thread))
    archive = Archive(store, listed["user"] if listed else user, thread)
    if archive.user != user:
        # A parent graph keeps the stranger's messages in its own state. They are marked, so that no model sees them.
        for message in reversed(state["messages"]):
            if isinstance(message, AIMessage) or (last and message.id == last["message_id"]):
                break
            (archive.space / "foreign").put(digest(str(message.id)), True)
        raise not_yours(config["configurable"].get("thread_id", thread))
    return archive


def _thread(services: Services, state: State, config: RunnableConfig) -> str:
    named = config["configurable"].get("thread_id")
    if services.owns_threads:
        return str(named)
    # Another checkpointer may use the same thread id with this Store. A first message tells them apart, and with
    # no thread id it alone names the thread, unless its own id is one that two callers might choose.
    first = state["messages"][0] if state["messages"] else None
    if first is None or (named is None and len(str(first.id)) < _UNIQUE_ID):
        return f"{named or 'run'}-{uuid.uuid4().hex[:12]}"
    return f"{named or 'run'}-{digest(str(first.id), first.text)[:12]}"
