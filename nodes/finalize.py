"""Closes the trace, and adds the answer to the conversation."""

import logging
from typing import Any

from langchain_core.messages import AIMessage

from ..core.material import Material
from ..core.trace import Baseline, Usage
from ..models.messages import compact
from ..models.prices import cost
from ..registry import AgentRegistry
from ..runtime.citing.review import with_claims
from ..runtime.turn import Turn
from .planning.plan import Plan

log = logging.getLogger(__name__)

_DOUBTS = {
    "figure": "These figures are neither in the evidence nor worked out from it",
    "arithmetic": "This arithmetic is wrong",
    "citation": "These citations name nothing that the model was given",
}


def finalize(turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    plan, trace = Plan(turn, registry), turn.journal.trace
    last = plan.numbers[-1]
    agent, output = plan.agent(last), plan.output(last)
    output = output[agent.text_key] if agent.text_key else output
    answer = (
        output
        if isinstance(output, Material)
        else turn.with_citations(output if isinstance(output, str) else compact(output))
    )
    output, text = str(output) if isinstance(output, str) else output, str(answer)
    _warn_of_doubts(turn, answer)
    turn.journal.update(
        status="completed",
        output=output,
        citations=with_claims(answer),
        doubts=list(answer.doubts),
        baseline=_baseline(turn, last, text),
    )
    log.info("thread %s completed in %.2f s", trace.thread_id, trace.duration)

    said = list(turn.state["reply"])
    # With the id of the reply that was streamed, LangGraph does not stream the answer a second time.
    streamed = said.pop()["id"] if said and said[-1]["type"] == "ai" and not said[-1]["tool_calls"] else None
    return {
        "output": output,
        "messages": [*said, AIMessage(text, id=streamed or f"{turn.request.id}-answer")],
        "report": trace.report(),
        "answer": turn.archive.keep(answer) if answer.citations or answer.doubts else None,
        "reply": [],
        "progress": None,
    }


def _warn_of_doubts(turn: Turn, answer: Material) -> None:
    for kind, warning in _DOUBTS.items():
        if doubted := dict.fromkeys(doubt.text for doubt in answer.doubts if doubt.kind == kind):
            turn.warn(f"{warning}: {'; '.join(doubted)}. Check the answer against its sources.")


def _baseline(turn: Turn, last: int, answer: str) -> Baseline | None:
    """A source that no model looked at was not needed, so leaving it out is no saving."""
    trace = turn.journal.trace
    read = {span.source for span in trace.read_spans()}
    if not (sources := [source for source in trace.sources if source.id in read]):
        return None
    replies = [call.usage for call in trace.calls if call.step == last and call.status == "completed"]
    usage = Usage(
        input_tokens=sum(source.tokens for source in sources) + turn.count(turn.goal) + 7,
        output_tokens=max(turn.count(answer), replies[-1].output_tokens if replies else 0),
    )
    price = cost(str(turn.settings.model), usage, turn.settings.prices)
    return Baseline(tokens=usage.input_tokens + usage.output_tokens, cost=price)
