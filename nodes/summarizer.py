"""Reduces the inputs of the steps that the gate found too large."""

from typing import Any

from ..core.control import in_parallel
from ..registry import Agent, AgentRegistry
from ..runtime.reducing import summarize
from ..runtime.run import Run
from ..runtime.summarizing.objectives import is_question
from ..specialists.summarizer import summarizer as summarizer_agent
from ..state import AgentMessage
from .planning.inputs import inputs_of, reducible, sizes_of


def summarizer(run: Run, registry: AgentRegistry) -> dict[str, Any]:
    steps = [run.at(number) for number in run.state["oversized"]]
    in_parallel(lambda step: _reduce(step, registry[step.step.agent]), steps, len(steps))
    return {"oversized": []}


def _reduce(run: Run, agent: Agent) -> None:
    if run.step.reduced_input:  # before the run was interrupted
        return
    with run.recording():
        inputs = inputs_of(run, agent)
        run.set_status("running")
        if agent.function is summarizer_agent:  # it is reduced once, toward its own objective
            summary = agent(AgentMessage(sender="summarizer", content=inputs), run).content["summary"]
            run.step.reduced_input = {"text_to_summarize": summary}
        else:
            run.step.reduced_input = {
                key: summarize(run, key, inputs[key], run.goal, limit, focused=is_question(run.goal))
                for key, limit in reducible(run, agent, sizes_of(run, inputs)).items()
            }
        run.set_status("running")
