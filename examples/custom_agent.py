"""A custom agent: one typed function and one registration. It runs with no model.

python examples/custom_agent.py
"""

import re
from pathlib import Path
from typing import Annotated

from context_engine import AgentRegistry, Engine

registry = AgentRegistry()


@registry.register
def timeline(text: Annotated[str, "a source to find dates in"]) -> list[str]:
    """Lists the full dates that a text mentions."""
    return list(dict.fromkeys(re.findall(r"[A-Z][a-z]+ \d{1,2}, \d{4}", text)))


# With a model, leave the plan out: the planner learns of the agent from its signature and docstring.
plan = {"plan": [{"step": 1, "agent": "Timeline", "input": {"text": "$$SOURCE_1$$"}}]}

with Engine(registry=registry) as engine:
    result = engine.run("When did things happen?", files=[Path(__file__).with_name("juno.md")], plan=plan)
    print(*result.output, sep="\n")
