"""A node is written once, as a synchronous function. This makes it serve sync and async callers."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.runtime import get_runtime

from ..core.control import from_async
from ..registry import AgentRegistry
from ..runtime.run import Run
from ..runtime.services import Services

Update = dict[str, Any]


class Node(Runnable[Any, Update]):
    def __init__(self, name: str, work: Callable[[Any, RunnableConfig], Update]) -> None:
        self.name, self._work = name, work

    @classmethod
    def opening(cls, node: Callable[..., Update], services: Services) -> "Node":
        """For the node that comes before there is a run."""
        return cls(node.__name__, lambda state, config: node(services, state, get_runtime(), config))

    @classmethod
    def of(cls, node: Callable[[Run, AgentRegistry], Update], services: Services, registry: AgentRegistry) -> "Node":
        def work(state: Any, config: RunnableConfig) -> Update:
            run = Run.of(services, state, get_runtime(), config)
            run = run.at(state["step"]) if "step" in state else run
            with run.recording():
                return node(run, registry)

        return cls(node.__name__, work)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return self._work(input, ensure_config(config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Update:
        return await from_async(lambda: self.invoke(input, config))
