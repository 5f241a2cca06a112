"""Runs one step. The steps that are ready together each get an executor, at the same time."""

import logging
from typing import Any

from ..registry import AgentRegistry
from ..runtime.run import Run
from ..state import AgentMessage
from .planning.inputs import inputs_of

log = logging.getLogger(__name__)


def executor(run: Run, registry: AgentRegistry) -> dict[str, Any]:
    step = run.step
    run.check_role()
    inputs = inputs_of(run, registry[step.agent])
    run.set_status("running")
    message = AgentMessage(sender="executor", content=inputs, metadata={"step": step.step})
    step.output = registry.get_handler(step.agent)(message, run).content
    receipts = {r.input: r for r in run.trace.receipts if r.step == step.step and r.input in inputs}
    if receipts:
        step.tokens_before = sum(receipt.tokens_before for receipt in receipts.values())
        step.tokens_after = sum(receipt.tokens_after for receipt in receipts.values())
    run.set_status("completed")
    log.info("step %d, %s, took %.2f s", run.number, step.agent, step.duration)
    return run.updates | {"done": [step.step]}
