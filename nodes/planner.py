"""Turns the goal into a checked plan: the caller's, the model's, or with no model a rule's."""

import logging
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import interrupt

from ..core.errors import AccountError, BudgetError, InputError
from ..core.trace import Usage
from ..models.endpoint import HOW_TO_CONNECT
from ..models.replies import RejectedError, json_in
from ..models.spending import known_cost
from ..registry import AgentRegistry
from ..runtime import budget
from ..runtime.turn import Turn
from ..state import PlanStep
from .planning import rules
from .planning.checks import PlanError, checked, parse
from .planning.plan import adopted
from .planning.prompt import planning_request
from .planning.references import available

log = logging.getLogger(__name__)

_SHORTEST_BRIEF = 50  # tokens: one sentence and its citation


def planner(turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    steps = make_plan(turn, registry)
    if turn.settings.approve_plan:
        steps = _approved(steps, turn, registry)
    log.info("planned %s", ", ".join(step["agent"] for step in steps))
    return adopted(steps, turn, registry)


def make_plan(turn: Turn, registry: AgentRegistry) -> list[PlanStep]:
    given = turn.state["turn"]["given_plan"]
    if not any(turn.allows(agent.name) for agent in registry):
        raise turn.refusal("any agent")
    if not turn.has_model:
        _say_no_model(turn)
    elif turn.settings.max_cost is not None:
        _check_prices(turn)
    if given is None:
        given = _ask_model(turn, registry) if turn.has_model else rules.plan_for(turn)
    return checked(given, turn, registry)


def _ask_model(turn: Turn, registry: AgentRegistry) -> list[PlanStep]:
    def steps_in(reply: AIMessage) -> list[PlanStep]:
        try:
            steps = parse(json_in(reply.text), registry, available(turn))
        except PlanError as error:
            raise RejectedError(str(error)) from None
        if forbidden := [step["agent"] for step in steps if not turn.allows(step["agent"])]:
            turn.warn(f"The planner named {forbidden[0]}, which the role does not allow. It was refused.")
            raise RejectedError(f"The role does not allow {forbidden[0]}. Use only the agents listed.")
        return steps

    # LangGraph runs a paused node again. What a person approves is the plan that they saw, whatever changed since.
    if paid := turn.journal.paid_reply("planner"):
        return steps_in(AIMessage(paid))
    model, request = turn.services.models.main(turn.settings), planning_request(turn, registry)
    try:
        return steps_in(turn.caller().call(model, request, turn.settings.budget, "planner", check=steps_in))
    except BudgetError as error:  # name a budget that the steps will fit too
        raise BudgetError(max(error.needed, budget.least_budget(turn, True)), turn.settings.budget) from None


def _check_prices(turn: Turn) -> None:
    models = turn.services.models
    for model in (models.main(turn.settings), models.summarizer(turn.settings)[0]):
        known_cost(model.name, Usage(), turn.settings)


def _say_no_model(turn: Turn) -> None:
    if turn.state["turn"]["schema"]:
        raise AccountError(f"An answer in a schema needs a model. {HOW_TO_CONNECT}")
    if turn.settings.budget < _SHORTEST_BRIEF:
        raise BudgetError(_SHORTEST_BRIEF, turn.settings.budget)
    rules.warn_of_no_model(turn)


def _approved(steps: list[PlanStep], turn: Turn, registry: AgentRegistry) -> list[PlanStep]:
    question: dict[str, Any] = {"plan": steps, "question": "Resume with true, false, or an edited plan."}
    while True:  # each round waits for a person
        answer = interrupt(question)
        word = str(answer).strip().lower()
        if word in ("true", "yes", "approve"):
            return steps
        if word in ("false", "no", "reject"):
            raise InputError("The plan was rejected. Run the goal again, or give a plan of your own.")
        try:
            return checked(answer, turn, registry)
        except PlanError as error:
            question = question | {"error": str(error)}
