"""Async-only hooks and tools, made callable from the engine's synchronous loop."""

import asyncio
from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool, StructuredTool, Tool

from ...core.control import awaited, control, from_async

_HOOKS = ("before_agent", "before_model", "after_model", "after_agent", "wrap_model_call", "wrap_tool_call")


def sync_middleware(middleware: AgentMiddleware[Any, Any]) -> AgentMiddleware[Any, Any]:
    kind = type(middleware)

    def defines(hook: str) -> bool:
        return getattr(kind, hook) is not getattr(AgentMiddleware, hook)

    missing = [hook for hook in _HOOKS if defines(f"a{hook}") and not defines(hook)]
    if not missing:
        return middleware
    # LangChain looks for hooks on the class, so the stand-in gets a class of its own.
    public = {*vars(AgentMiddleware), *AgentMiddleware.__annotations__} - {*_HOOKS, *(f"a{hook}" for hook in _HOOKS)}
    members = {name: getattr(middleware, name) for name in public if name[0] != "_" and hasattr(middleware, name)}
    members |= {hook: getattr(middleware, hook) for hook in _HOOKS if defines(hook)}
    members |= {hook: _sync_hook(middleware, hook) for hook in missing}
    bridged: AgentMiddleware[Any, Any] = type(kind.__name__, (AgentMiddleware,), members)()
    return bridged


def sync_tool(tool: BaseTool, seconds: float) -> BaseTool:
    """A class of the caller's must define `_run`, often only to raise, so one that defines `_arun` runs that."""
    is_async = tool.func is None if isinstance(tool, StructuredTool | Tool) else type(tool)._arun is not BaseTool._arun
    if not is_async:
        return tool

    def invoke(*args: Any, **kwargs: Any) -> Any:
        return awaited(asyncio.wait_for(tool.ainvoke(*args, **kwargs), seconds + 0.3))  # by then it was given up on

    bridged = tool.model_copy()
    vars(bridged)["invoke"] = invoke
    return bridged


def _sync_hook(middleware: AgentMiddleware[Any, Any], name: str) -> Callable[..., Any]:
    hook = getattr(middleware, f"a{name}")

    def around(self: Any, request: Any, handler: Callable[[Any], Any]) -> Any:
        held = control()
        return awaited(hook(request, lambda request: from_async(lambda: handler(request), held)))

    def between(self: Any, state: Any, runtime: Any) -> Any:
        return awaited(hook(state, runtime))

    between.__dict__.update(hook.__dict__)  # where it may jump to
    return around if name.startswith("wrap") else between
