"""LangChain's agent, which runs the tools and the caller's middleware."""

from typing import Any, cast, get_type_hints

from langchain.agents import create_agent
from langchain.agents.middleware import AgentState
from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ...runtime.turn import Turn
from .assignment import ASSIGNMENT, Assignment
from .bridge import sync_middleware
from .fields import in_loop
from .guards import Inner, Outer
from .tools import BUILT_IN

_MOST_NODES = 9999  # as `create_agent` sets it. A node's config would bring 25, which ends a loop after 12 tool calls.


def run_agent(assignment: Assignment, system_prompt: str, given: dict[str, Any], with_tools: bool) -> dict[str, Any]:
    """The agent's state when it has answered."""
    turn = assignment.step.turn
    inputs = {"sources": turn.state["sources"], "profile": turn.profile, **given}
    resumable = not assignment.is_part  # passes that run side by side would share one checkpoint
    with set_config_context(config := _config(turn)) as context:  # or LangGraph would merge the node's config back in
        context.run(ASSIGNMENT.set, assignment)
        loop = _loop(turn, system_prompt, with_tools, resumable)
        return dict(context.run(loop.invoke, inputs, config, context=turn.context))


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
