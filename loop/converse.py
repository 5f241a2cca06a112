"""One pass through the loop, from a request to its answer."""

from collections.abc import Sequence
from typing import Any, cast, get_type_hints

from langchain.agents import create_agent
from langchain.agents.middleware import AgentState
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from ..runs.run import Run
from .bridge import sync_middleware
from .brief import BRIEF, Brief
from .fields import changes
from .guards import Inner, Outer
from .tools import BUILT_IN


def converse(brief: Brief, system_prompt: str, messages: Sequence[BaseMessage], *, with_tools: bool) -> Any:
    """The answer, as text or as JSON of the requested schema. Changes to the state are left in `run.updates`."""
    run, fields = brief.run, brief.run.services.fields
    state: dict[str, Any] = dict(run.state)
    given = {name: state[name] for name in fields if name in state}
    # Only tools and hooks can pause or act, and passes that run side by side would share one checkpoint.
    resumable = (with_tools or bool(run.services.middleware)) and not brief.is_part
    token = BRIEF.set(brief)
    try:
        result = _loop(run, system_prompt, with_tools, resumable).invoke(
            {"messages": list(messages), "sources": run.state["sources"], "profile": run.profile, **given},
            _config(run),
            context=run.context,
        )
    finally:
        BRIEF.reset(token)
    known = {message.id for message in messages}
    said = [m for m in result["messages"] if m.id not in known and isinstance(m, AIMessage | ToolMessage)]
    run.updates |= changes(fields, given, result)
    if brief.is_answer:
        run.updates["reply"] = [message.model_dump(exclude={"response_metadata", "usage_metadata"}) for message in said]
    if (answer := result.get("structured_response")) is not None:
        return to_jsonable_python(answer)
    return str(said[-1].text) if said else ""


def _loop(run: Run, system_prompt: str, with_tools: bool, resumable: bool) -> Any:
    services = run.services
    if (key := (system_prompt, resumable)) not in services.loops:
        lent = get_type_hints(AgentState, include_extras=True) | {"sources": list[Any], "profile": dict[str, Any]}
        services.loops[key] = create_agent(
            services.models.main(run.settings).chat,
            [*BUILT_IN, *services.tools] if with_tools else [],
            system_prompt=system_prompt,
            middleware=[Outer(), *map(sync_middleware, services.middleware), Inner()],
            state_schema=cast(Any, TypedDict)("LoopState", lent | dict(services.fields)),
            context_schema=services.context_schema,
            checkpointer=None if resumable else False,
        )
    return services.loops[key]


def _config(run: Run) -> RunnableConfig:
    """The node's config, with the local Store where the graph has none."""
    entries = run.config["configurable"].items()
    inner = {
        key: value.override(store=run.archive.store) if isinstance(value, Runtime) else value for key, value in entries
    }
    return {**run.config, "configurable": inner}
