"""The graph's context, input, output and state."""

from dataclasses import dataclass, field
from typing import Annotated, Any, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue, UntrackedValue
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from .core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from .core.settings import Strategy
from .core.trace import Format, Work


def _option(description: str) -> Any:
    return field(default=None, metadata={"description": description})


@dataclass(kw_only=True)
class Context:
    """What is fixed for one run. An empty field takes the engine's setting.

    These fields are saved for `resume`. One of your own is saved only if it has `metadata={"saved": True}`.
    """

    user: str | None = _option("Whose profile, threads and private knowledge the run may use.")
    role: str | None = _option("Decides which agents and tools may run, once roles are configured.")
    budget: int | None = _option("The most tokens in a request to the main model (8000).")
    summarizer_budget: int | None = _option("The most tokens in a request to the summarizer model (16000).")
    strategy: Strategy | None = _option("How oversized text is reduced (auto).")
    model: str | None = _option(f"The model that plans and writes ({MAIN_MODEL}).")
    summarizer_model: str | None = _option(f"The model that reads long text ({SUMMARIZER_MODEL}).")
    max_cost: float | None = _option("The most dollars that the run may spend.")
    approve_plan: bool | None = _option("Pause for approval before the plan runs.")


class PlanStep(TypedDict):
    """A plan may leave `work` and `form` out. They are filled in before any step runs."""

    step: int
    agent: str
    work: NotRequired[Work]
    form: NotRequired[Format]
    input: dict[str, Any]


class StepProgress(TypedDict, total=False):
    """What a step has produced. Each value is itself or, when long, a reference into the Store."""

    of: str  # a hash of the step as it was then: once it is edited, this no longer counts
    reduced: dict[str, Any]  # what took the place of its oversized inputs
    output: Any  # present when the step is done


class TurnFacts(TypedDict):
    """What the turn was asked, where the Store keeps it, and the context that it resumes with."""

    thread: str
    number: int
    goal: str
    new_sources: int  # how many of the state's sources came with this turn; they stand first
    options: dict[str, Any]
    context: dict[str, Any]  # the caller's own fields that are marked for saving
    unsaved: list[str]  # the names of the others that were given
    schema: dict[str, Any] | None
    given_plan: Any
    message_id: str


class Input(TypedDict, total=False):
    """A goal, or messages that end with one. All but the messages last for one turn."""

    goal: Annotated[str, EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]
    files: Annotated[list[str], EphemeralValue]  # paths of files or folders
    documents: Annotated[list[dict[str, Any]], EphemeralValue]  # each has a name and a text
    plan: Annotated[Any, EphemeralValue]
    schema: Annotated[dict[str, Any] | None, EphemeralValue]  # a JSON Schema for the answer


class Output(TypedDict, total=False):
    output: Any
    messages: Annotated[list[AnyMessage], add_messages]
    report: dict[str, Any]  # status, mode, thread id, warnings, steps and ledger


def _merge_or_reset(old: dict[str, StepProgress], new: dict[str, StepProgress] | None) -> dict[str, StepProgress]:
    return {} if new is None else old | new


class State(Input, Output, total=False):
    """Long texts stay in the Store, because every checkpoint holds all of this."""

    turn: TurnFacts
    sources: list[dict[str, Any]]  # the thread's files: id, name and size
    steps: list[PlanStep]
    checked: str  # a hash of the steps as they were last checked, which tells that they were edited
    progress: Annotated[dict[str, StepProgress], _merge_or_reset]  # by the step's number
    ready: list[int]  # the steps whose references resolve
    oversized: list[int]  # those of them that are over the budget
    waiting: list[int]  # the steps that are neither done nor ready
    answer: dict[str, Any] | None  # the last answer with its citations, if it has any
    reply: list[dict[str, Any]]  # the last step's messages, until `finalize` adds them to the thread
    structured: Annotated[Any, UntrackedValue]  # the answer as an object of a class, which no checkpoint can hold


class StepState(State, total=False):
    """The state as one of several executors receives it."""

    step: int
