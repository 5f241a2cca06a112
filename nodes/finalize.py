"""Closes the trace, and adds the answer to the conversation."""

import logging
from typing import Any

from langchain_core.messages import AIMessage

from ..core.trace import Baseline, Usage
from ..models.messages import compact
from ..models.prices import cost
from ..registry import AgentRegistry
from ..runtime.summarizing.points import readable
from ..runtime.turn import Turn
from .planning.plan import Plan

log = logging.getLogger(__name__)


def finalize(turn: Turn, registry: AgentRegistry) -> dict[str, Any]:
    plan, trace = Plan(turn, registry), turn.journal.trace
    last = plan.numbers[-1]
    agent, output = plan.agent(last), plan.output(last)
    output = output[agent.text_key] if agent.text_key else output
    if not turn.has_model and agent.traits.get("gives") in ("evidence", "answer"):
        output = readable(output, turn.goal if plan.step(last).work == "lookup" else "")
    text = output if isinstance(output, str) else compact(output)
    turn.journal.update(status="completed", output=output, baseline=_baseline(turn, last, text))
    log.info("thread %s completed in %.2f s", trace.thread_id, trace.duration)

    said = list(turn.state["reply"])
    # With the id of the reply that was streamed, LangGraph does not stream the answer a second time.
    streamed = said.pop()["id"] if said and said[-1]["type"] == "ai" and not said[-1]["tool_calls"] else None
    answer = AIMessage(text, id=streamed or f"{turn.request.id}-answer")
    return {"output": output, "messages": [*said, answer], "report": trace.report(), "reply": [], "progress": None}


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
