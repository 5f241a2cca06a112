"""The graph's context, input, output and state, and the message that agents exchange."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from pydantic import BaseModel
from typing_extensions import TypedDict

from .core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from .core.settings import Strategy


def _option(description: str) -> Any:
    return field(default=None, metadata={"description": description})


@dataclass(kw_only=True)
class Context:
    """What is fixed for one run. An empty field takes the engine's setting. It is saved, so it never holds a key."""

    user: str | None = _option("Whose profile, threads and private knowledge the run may use.")
    role: str | None = _option("Decides which agents and tools may run, once roles are configured.")
    budget: int | None = _option("The most tokens in a request to the main model (8000).")
    summarizer_budget: int | None = _option("The most tokens in a request to the summarizer model (16000).")
    strategy: Strategy | None = _option("How oversized text is reduced (auto).")
    model: str | None = _option(f"The model that plans and writes ({MAIN_MODEL}).")
    summarizer_model: str | None = _option(f"The model that reads long text ({SUMMARIZER_MODEL}).")
    max_cost: float | None = _option("The most dollars that the run may spend.")
    approve_plan: bool | None = _option("Pause for approval before the plan runs.")


class AgentMessage(BaseModel):
    """What goes into an agent and what comes out of it."""

    protocol_version: str = "1.0"
    sender: str
    content: Any
    metadata: dict[str, Any] = {}


class PlanStep(TypedDict):
    step: int
    agent: str
    input: dict[str, Any]


class Turn(TypedDict):
    """Where the Store keeps the run in hand, and the context that it resumes with."""

    thread: str
    number: int
    options: dict[str, Any]
    context: dict[str, Any]  # the caller's own fields
    schema: dict[str, Any] | None
    given_plan: Any
    message_id: str


class Input(TypedDict, total=False):
    """A goal, or messages that end with one. All but the messages last for one turn."""

    goal: Annotated[str, EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]
    files: Annotated[list[str], EphemeralValue]  # paths
    documents: Annotated[list[dict[str, Any]], EphemeralValue]  # each has a name and a text
    plan: Annotated[Any, EphemeralValue]
    schema: Annotated[dict[str, Any] | None, EphemeralValue]  # a JSON Schema for the answer


class Output(TypedDict, total=False):
    output: Any
    messages: Annotated[list[AnyMessage], add_messages]
    report: dict[str, Any]  # status, mode, thread id, warnings, steps and ledger


def _add_or_reset(done: list[int], more: list[int] | None) -> list[int]:
    return [] if more is None else done + more


class State(Input, Output, total=False):
    """Long texts stay in the Store, because every checkpoint holds all of this."""

    turn: Turn
    sources: list[dict[str, Any]]  # the thread's files: id, name and size
    steps: list[PlanStep]
    ready: list[int]  # the steps whose references resolve
    oversized: list[int]  # those of them that are over the budget
    done: Annotated[list[int], _add_or_reset]
    reply: list[dict[str, Any]]  # the last step's messages, until `finalize` adds them to the thread
    answer_id: str


class StepState(State, total=False):
    """The state as one of several executors receives it."""

    step: int
