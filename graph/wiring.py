"""START → intake → planner → gate ⇄ summarizer, gate ⇄ executor → finalize → END."""

from typing import Any, Literal, cast

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Send
from typing_extensions import TypedDict

from ..nodes.executor import executor
from ..nodes.finalize import finalize
from ..nodes.gate import gate
from ..nodes.intake import intake
from ..nodes.planner import planner
from ..nodes.summarizer import summarizer
from ..registry import AgentRegistry
from ..runtime.ownership import admit
from ..runtime.services import Services
from ..specialists.loop.fields import in_thread
from ..state import Input, Output, State
from .node import Node


def after_gate(state: dict[str, Any]) -> Literal["summarizer"] | list[Send]:
    if state["oversized"]:
        return "summarizer"
    return [Send("executor", {**state, "step": step}) for step in state["ready"]]


def after_executor(state: State) -> Literal["gate", "finalize"]:
    # Each executor sees only its own result, so the steps that run beside it count as done.
    return "finalize" if len({*state["done"], *state["ready"]}) == len(state["steps"]) else "gate"


def wire(services: Services, registry: AgentRegistry) -> StateGraph[Any, Any, Any, Any]:
    def extended(schema: type) -> Any:
        own = in_thread(services.fields, schema.__name__.lower())
        return cast(Any, TypedDict)(schema.__name__, schema.__annotations__ | own, total=False)

    def at_start(state: State, config: RunnableConfig) -> Literal["intake"]:
        admit(services, state, get_runtime(), config)
        return "intake"

    graph = StateGraph(
        extended(State), services.context_schema, input_schema=extended(Input), output_schema=extended(Output)
    )
    graph.add_node("intake", Node.opening(intake, services))
    for node in (planner, gate, summarizer, executor, finalize):
        graph.add_node(node.__name__, Node.of(node, services, registry))

    graph.add_conditional_edges(START, at_start)
    graph.add_edge("intake", "planner")
    graph.add_edge("planner", "gate")
    graph.add_conditional_edges("gate", after_gate, ["summarizer", "executor"])
    graph.add_edge("summarizer", "gate")
    graph.add_conditional_edges("executor", after_executor)
    graph.add_edge("finalize", END)
    return graph
