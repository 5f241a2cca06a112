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

from ...core.control import control
from ...core.events import Event
from ...core.material import Material
from ...models.messages import answered, compact
from ...runtime.step import Effect
from ...runtime.turn import Turn
from .assignment import ASSIGNMENT, Assignment
from .bridge import sync_middleware
from .fields import changes, in_loop
from .guards import Inner, Outer
from .tools import BUILT_IN

_MOST_NODES = 9999  # as `create_agent` sets it. A node's config would bring 25, which ends a loop after 12 tool calls.


def converse(
    assignment: Assignment, system_prompt: str, messages: Sequence[BaseMessage], *, with_tools: bool
) -> Effect:
    """The answer, as text or as JSON of the requested schema, with what the loop changed of the state."""
    turn, fields = assignment.step.turn, assignment.step.turn.services.state_fields
    state: dict[str, Any] = dict(turn.state)
    given = {name: state[name] for name in fields if name in state}
    # Only tools and hooks can pause or act, and passes that run side by side would share one checkpoint.
    resumable = (with_tools or bool(turn.services.middleware)) and not assignment.is_part
    inputs = {"messages": list(messages), "sources": turn.state["sources"], "profile": turn.profile, **given}
    with set_config_context(config := _config(turn)) as context:  # or LangGraph would merge the node's config back in
        context.run(ASSIGNMENT.set, assignment)
        result = context.run(
            _loop(turn, system_prompt, with_tools, resumable).invoke, inputs, config, context=turn.context
        )
    given_as = {message.id: message for message in messages}
    said = answered([m for m in result["messages"] if m.id not in given_as and isinstance(m, AIMessage | ToolMessage)])
    update = changes(fields, given, result)
    # What a hook makes of an earlier message, such as its redaction, lasts in the thread.
    edited = [m for m in result["messages"] if m.id != turn.request.id and m.content != given_as.get(m.id, m).content]
    update |= {"messages": _as_dicts(edited)} if edited else {}
    structured, text = result.get("structured_response"), str(said[-1].text) if said else ""
    if assignment.is_answer:
        update |= {"reply": _as_dicts(said)} | (
            {} if isinstance(structured, dict | None) else {"structured": structured}
        )
        if control().streamed and text != assignment.written:
            control().emit(Event("restart"))
    review = assignment.review
    if structured is None:
        return Effect(review.text(text) if review else text, update)
    output = to_jsonable_python(structured)
    if review and assignment.is_answer:  # an object has no place for its citations, so they go with its text
        answer = Material(compact(output))
        answer.citations, answer.doubts = review.citations, review.doubts
        update["answer"] = turn.archive.keep(answer)
    return Effect(output, update)


def _as_dicts(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    """LangGraph would stream message objects to the caller as part of the answer."""
    return [message.model_dump(exclude={"response_metadata", "usage_metadata"}) for message in messages]


def _loop(turn: Turn, system_prompt: str, with_tools: bool, resumable: bool) -> Any:
    services = turn.services
    if (key := (system_prompt, resumable)) not in services.loops:
        lent = get_type_hints(AgentState, include_extras=True) | {"sources": list[Any], "profile": dict[str, Any]}
        services.loops[key] = create_agent(
            services.models.main(turn.settings).chat,
            [*BUILT_IN, *services.tools] if with_tools else [],
            system_prompt=system_prompt,
            middleware=[Outer(), *map(sync_middleware, services.middleware), Inner()],
            state_schema=cast(Any, TypedDict)("LoopState", lent | in_loop(services.state_fields)),
            context_schema=services.context_schema,
            checkpointer=None if resumable else False,
        )
    return services.loops[key]


def _config(turn: Turn) -> RunnableConfig:
    """The node's config, with the local Store where the graph has none, and with the loop's messages not streamed."""
    entries = turn.config["configurable"].items()
    inner = {
        key: value.override(store=turn.archive.store) if isinstance(value, Runtime) else value for key, value in entries
    }
    callbacks = turn.config.get("callbacks")
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        for handler in [each for each in callbacks.handlers if type(each).__name__.startswith("StreamMessages")]:
            callbacks.remove_handler(handler)
    return {**turn.config, "configurable": inner, "callbacks": callbacks, "recursion_limit": _MOST_NODES}
