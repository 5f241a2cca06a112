"""An unfinished run of release 0.1 has its goal and its steps' outputs in the trace. They move into the state."""

from dataclasses import replace
from typing import Any

from ...registry import AgentRegistry
from ...runtime.turn import Turn
from ...state import StepProgress
from .checks import checked
from .plan import hashes


def upgraded(turn: Turn, registry: AgentRegistry) -> Turn:
    if "goal" in turn.state["turn"]:
        return turn
    trace, keep = turn.journal.trace, turn.archive.keep
    new = sum(source.kind != "tool" for source in trace.sources)
    state: Any = turn.state | {"turn": {"goal": trace.goal, "new_sources": new, "unsaved": [], **turn.state["turn"]}}
    turn = replace(turn, state=state)
    progress: dict[str, StepProgress] = {}
    known = hashes(checked(state["steps"], turn, registry)) if trace.steps else {}
    for record in (record for record in trace.steps if record.step in known):
        agent, made = registry[record.agent], StepProgress(of=known[record.step or 0])
        if record.status == "completed":
            made["output"] = keep(record.output)
        elif record.reduced_input and agent.traits.get("condenses"):
            made["output"] = keep({agent.text_key: next(iter(record.reduced_input.values()))})
        else:
            made["reduced"] = {key: keep(text) for key, text in record.reduced_input.items()}
        progress[str(record.step)] = made
    return replace(turn, state=state | {"progress": progress | state.get("progress", {})})
