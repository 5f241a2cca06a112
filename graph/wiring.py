"""START → intake → planner → gate ⇄ summarizer, gate ⇄ executor → finalize → END."""

from collections.abc import Callable
from typing import Any, Literal, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Send
from typing_extensions import TypedDict

from ..core.control import from_async
from ..nodes.executor import executor
from ..nodes.finalize import finalize
from ..nodes.gate import gate
from ..nodes.intake import intake
from ..nodes.planner import planner
from ..nodes.planning.migration import upgraded
from ..nodes.planning.plan import was_edited
from ..nodes.summarizer import summarizer
from ..registry import AgentRegistry
from ..runtime.ownership import admit
from ..runtime.recording import recording
from ..runtime.services import Services
from ..runtime.turn import Turn
from ..specialists.loop.fields import in_graph
from ..state import Input, Output, State

Update = dict[str, Any]


def after_gate(state: dict[str, Any]) -> Literal["summarizer"] | list[Send]:
    if state["oversized"]:
        return "summarizer"
    return [Send("executor", {**state, "step": step}) for step in state["ready"]]


def after_executor(state: State) -> Literal["gate", "finalize"]:
    return "finalize" if state.get("waiting") == [] and not was_edited(state) else "gate"


def wire(services: Services, registry: AgentRegistry) -> StateGraph[Any, Any, Any, Any]:
    def extended(schema: type) -> Any:
        own = in_graph(services.state_fields, schema.__name__.lower())
        return cast(Any, TypedDict)(schema.__name__, schema.__annotations__ | own, total=False)

    def at_start(state: State, config: RunnableConfig) -> Literal["intake"]:
        admit(services, state, get_runtime(), config)
        return "intake"

    def in_turn(node: Callable[[Turn, AgentRegistry], Update]) -> Callable[[State, RunnableConfig], Update]:
        def work(state: State, config: RunnableConfig) -> Update:
            with recording(turn := Turn.of(services, state, get_runtime(), config)):
                return node(upgraded(turn, registry), registry)

        return work

    graph = StateGraph(
        extended(State), services.context_schema, input_schema=extended(Input), output_schema=extended(Output)
    )
    most = services.settings.concurrent_runs
    graph.add_node("intake", _Node(lambda state, config: intake(services, state, get_runtime(), config), most))
    for node in (planner, gate, summarizer, executor, finalize):
        graph.add_node(node.__name__, _Node(in_turn(node), most))

    graph.add_conditional_edges(START, at_start)
    graph.add_edge("intake", "planner")
    graph.add_edge("planner", "gate")
    graph.add_conditional_edges("gate", after_gate, ["summarizer", "executor"])
    graph.add_edge("summarizer", "gate")
    graph.add_conditional_edges("executor", after_executor)
    graph.add_edge("finalize", END)
    return graph


class _Node(Runnable[Any, Update]):
    """A node is written once. For async callers it gets a thread, since LangGraph's few would all wait on models.

    `RunnableLambda` would do the same, but reads its function's signature and opens a run of its own at every call.
    """

    def __init__(self, work: Callable[[State, RunnableConfig], Update], most: int) -> None:
        self._work, self._most = work, most

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return self._work(input, config or {})

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return await from_async(lambda: self.invoke(input, config), most=self._most)
