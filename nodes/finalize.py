"""Closes the trace, and adds the answer to the conversation."""

import logging
from typing import Any

from langchain_core.messages import AIMessage

from ..core.trace import Baseline, Usage
from ..models.messages import compact
from ..models.prices import cost
from ..registry import AgentRegistry
from ..runtime.run import Run
from ..runtime.summarizing.brief import readable

log = logging.getLogger(__name__)


def finalize(run: Run, registry: AgentRegistry) -> dict[str, Any]:
    last = run.trace.steps[-1]
    key = registry[last.agent].text_key
    output = last.output[key] if key else last.output
    if not run.has_model and last.agent in ("Summarizer", "Researcher", "Writer"):
        output = readable(output, run.goal)
    text = output if isinstance(output, str) else compact(output)
    run.journal.update(status="completed", output=output, baseline=_baseline(run, text))
    log.info("thread %s completed in %.2f s", run.trace.thread_id, run.trace.duration)

    said = list(run.state["reply"])
    # With the id of the reply that was streamed, LangGraph does not stream the answer a second time.
    streamed = said.pop()["id"] if said and said[-1]["type"] == "ai" and not said[-1]["tool_calls"] else None
    answer = AIMessage(text, id=streamed or f"{run.request.id}-answer")
    return {
        "output": output,
        "messages": [*said, answer],
        "report": run.trace.report(),
        "reply": [],
        "answer_id": answer.id,
    }


def _baseline(run: Run, answer: str) -> Baseline | None:
    """A source that no model looked at was not needed, so leaving it out is no saving."""
    read = {span.source for span in run.trace.read_spans()}
    if not (sources := [source for source in run.trace.sources if source.id in read]):
        return None
    replies = [c.usage for c in run.trace.calls if c.step == run.trace.steps[-1].step and c.status == "completed"]
    usage = Usage(
        input_tokens=sum(source.tokens for source in sources) + run.count(run.goal) + 7,
        output_tokens=max(run.count(answer), replies[-1].output_tokens if replies else 0),
    )
    price = cost(str(run.settings.model), usage, run.settings.prices)
    return Baseline(tokens=usage.input_tokens + usage.output_tokens, cost=price)
