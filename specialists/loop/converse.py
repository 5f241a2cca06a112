"""One pass through the loop, from a request to its answer."""

from collections.abc import Sequence
from typing import Any, cast, get_type_hints

from langchain.agents import create_agent
from langchain.agents.middleware import AgentState
from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context
from langgraph.runtime import Runtime
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from ...core.control import Event, control
from ...models.messages import answered
from ...runtime.run import Run
from .bridge import sync_middleware
from .brief import BRIEF, Brief
from .fields import changes, in_loop
from .guards import Inner, Outer
from .tools import BUILT_IN

_MOST_NODES = 9999  # as `create_agent` sets it. A node's config would bring 25, which ends a loop after 12 tool calls.


def converse(brief: Brief, system_prompt: str, messages: Sequence[BaseMessage], *, with_tools: bool) -> Any:
    """The answer, as text or as JSON of the requested schema. Changes to the state are left in `run.updates`."""
    run, fields = brief.run, brief.run.services.fields
    state: dict[str, Any] = dict(run.state)
    given = {name: state[name] for name in fields if name in state}
    # Only tools and hooks can pause or act, and passes that run side by side would share one checkpoint.
    resumable = (with_tools or bool(run.services.middleware)) and not brief.is_part
    inputs = {"messages": list(messages), "sources": run.state["sources"], "profile": run.profile, **given}
    with set_config_context(config := _config(run)) as context:  # or LangGraph would merge the node's config back in
        context.run(BRIEF.set, brief)
        result = context.run(
            _loop(run, system_prompt, with_tools, resumable).invoke, inputs, config, context=run.context
        )
    given_as = {message.id: message for message in messages}
    said = answered([m for m in result["messages"] if m.id not in given_as and isinstance(m, AIMessage | ToolMessage)])
    run.updates |= changes(fields, given, result)
    # What a hook makes of an earlier message, such as its redaction, lasts in the thread.
    edited = [m for m in result["messages"] if m.id != run.request.id and m.content != given_as.get(m.id, m).content]
    run.updates |= {"messages": _as_dicts(edited)} if edited else {}
    structured, text = result.get("structured_response"), str(said[-1].text) if said else ""
    if brief.is_answer:
        run.updates["reply"], control().structured = _as_dicts(said), structured
        if control().streamed and text != brief.written:
            run.emit(Event("restart"))
    return text if structured is None else to_jsonable_python(structured)


def _as_dicts(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    """LangGraph would stream message objects to the caller as part of the answer."""
    return [message.model_dump(exclude={"response_metadata", "usage_metadata"}) for message in messages]


def _loop(run: Run, system_prompt: str, with_tools: bool, resumable: bool) -> Any:
    services = run.services
    if (key := (system_prompt, resumable)) not in services.loops:
        lent = get_type_hints(AgentState, include_extras=True) | {"sources": list[Any], "profile": dict[str, Any]}
        services.loops[key] = create_agent(
            services.models.main(run.settings).chat,
            [*BUILT_IN, *services.tools] if with_tools else [],
            system_prompt=system_prompt,
            middleware=[Outer(), *map(sync_middleware, services.middleware), Inner()],
            state_schema=cast(Any, TypedDict)("LoopState", lent | in_loop(services.fields)),
            context_schema=services.context_schema,
            checkpointer=None if resumable else False,
        )
    return services.loops[key]


def _config(run: Run) -> RunnableConfig:
    """The node's config, with the local Store where the graph has none, and with the loop's messages not streamed."""
    entries = run.config["configurable"].items()
    inner = {
        key: value.override(store=run.archive.store) if isinstance(value, Runtime) else value for key, value in entries
    }
    callbacks = run.config.get("callbacks")
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        for handler in [each for each in callbacks.handlers if type(each).__name__.startswith("StreamMessages")]:
            callbacks.remove_handler(handler)
    return {**run.config, "configurable": inner, "callbacks": callbacks, "recursion_limit": _MOST_NODES}
