"""Turns the goal into a checked plan: the caller's, the model's, or with no model a rule's."""

import logging
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import interrupt

from ..core.control import Event
from ..core.errors import AccountError, BudgetError, InputError
from ..core.trace import StepTrace, Usage
from ..models.endpoint import HOW_TO_CONNECT
from ..models.replies import RejectedError, json_in
from ..models.spending import known_cost
from ..registry import AgentRegistry
from ..runtime.reducing import BLUEPRINT
from ..runtime.run import Run
from ..runtime.summarizing.objectives import is_revision, needs_writing
from ..runtime.summarizing.parts import SMALLEST_PART
from ..state import PlanStep
from .planning.completion import completed
from .planning.plans import PlanError, parse
from .planning.prompt import planning_request
from .planning.references import available

log = logging.getLogger(__name__)

_SHORTEST_BRIEF = 50  # tokens: one sentence and its citation


def planner(run: Run, registry: AgentRegistry) -> dict[str, Any]:
    given = run.state["turn"]["given_plan"]
    if not any(run.allows(agent.name) for agent in registry):
        raise run.refusal("any agent")
    if not run.has_model:
        _say_no_model(run)
    elif run.settings.max_cost is not None:
        _check_prices(run)
    if given is None and run.has_model:
        steps = _ask_model(run, registry)
    else:
        steps = parse(_by_rule(run) if given is None else given, registry, available(run))
    steps = completed(steps, run)
    if run.settings.approve_plan:
        steps = _approved(steps, run, registry)
    run.journal.set_steps([StepTrace(step=s["step"], agent=s["agent"], planned_input=s["input"]) for s in steps])
    for step in steps:
        run.at(step["step"]).check_role()
    _check_budget(run, steps)
    log.info("planned %s", ", ".join(step["agent"] for step in steps))
    run.emit(Event("plan", data=[step.model_copy() for step in run.trace.steps]))
    return {"steps": steps}


def _ask_model(run: Run, registry: AgentRegistry) -> list[PlanStep]:
    def steps_in(reply: AIMessage) -> list[PlanStep]:
        try:
            steps = parse(json_in(reply.text), registry, available(run))
        except PlanError as error:
            raise RejectedError(str(error)) from None
        if forbidden := [step["agent"] for step in steps if not run.allows(step["agent"])]:
            run.warn(f"The planner named {forbidden[0]}, which the role does not allow. It was refused.")
            raise RejectedError(f"The role does not allow {forbidden[0]}. Use only the agents listed.")
        return steps

    model, request = run.services.models.main(run.settings), planning_request(run, registry)
    try:
        return steps_in(run.caller.call(model, request, run.settings.budget, "planner", check=steps_in))
    except BudgetError as error:  # name a budget that the steps will fit too
        raise BudgetError(max(error.needed, run.overhead + BLUEPRINT + SMALLEST_PART), run.settings.budget) from None


def _check_prices(run: Run) -> None:
    models = run.services.models
    for model in (models.main(run.settings), models.summarizer(run.settings)[0]):
        known_cost(model.name, Usage(), run.settings)


def _check_budget(run: Run, steps: list[PlanStep]) -> None:
    """Stop before any step is paid for if the Writer would have no room for its inputs."""
    agents, tokens = {step["agent"] for step in steps}, sum(source.tokens for source in run.trace.sources)
    least = BLUEPRINT * ("Librarian" in agents) + SMALLEST_PART
    if run.has_model and "Writer" in agents and tokens > SMALLEST_PART and run.settings.budget < run.overhead + least:
        raise BudgetError(run.overhead + least, run.settings.budget)


def _by_rule(run: Run) -> list[dict[str, Any]]:
    if is_revision(run.goal) and run.last_answer() and not run.trace.sources:
        return [{"agent": "Writer", "input": {"previous_content": "$$LAST_ANSWER$$"}}]
    if not run.state["sources"]:
        return [{"agent": "Researcher", "input": {"topic_query": "$$GOAL$$"}}]
    new = [f"$$SOURCE_{number}$$" for number, _ in enumerate(run.trace.sources, 1)]
    inputs = {"text_to_summarize": new or "$$ALL_SOURCES$$", "summary_objective": "$$GOAL$$"}
    return [{"agent": "Summarizer", "input": inputs}]


def _say_no_model(run: Run) -> None:
    if run.state["turn"]["schema"]:
        raise AccountError(f"An answer in a schema needs a model. {HOW_TO_CONNECT}")
    if run.settings.budget < _SHORTEST_BRIEF:
        raise BudgetError(_SHORTEST_BRIEF, run.settings.budget)
    run.warn("No model was used: the answer is made of sentences from the sources.")
    if needs_writing(run.goal) or is_revision(run.goal):
        run.warn(f"This goal needs a model to write. {HOW_TO_CONNECT}")


def _approved(steps: list[PlanStep], run: Run, registry: AgentRegistry) -> list[PlanStep]:
    question: dict[str, Any] = {"plan": steps, "question": "Resume with true, false, or an edited plan."}
    while True:  # each round waits for a person
        answer = interrupt(question)
        word = str(answer).strip().lower()
        if word in ("true", "yes", "approve"):
            return steps
        if word in ("false", "no", "reject"):
            raise InputError("The plan was rejected. Run the goal again, or give a plan of your own.")
        try:
            return completed(parse(answer, registry, available(run)), run)
        except PlanError as error:
            question = question | {"error": str(error)}
