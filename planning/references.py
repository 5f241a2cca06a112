"""`$$STEP_N_OUTPUT$$` and its kin. Only a plan's own text is searched, so what a reference brings stays text."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..material import Material
from ..runs.run import Run
from ..tracing import Source

_REFERENCE = re.compile(r"\$\$((?:STEP|SOURCE|LAST|ALL)_\w+|GOAL)\$\$", re.ASCII)
_STEP = re.compile(r"STEP_(\d{1,4})_OUTPUT")


def references(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from _REFERENCE.findall(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item)


def dependencies(value: Any) -> set[int]:
    """The steps whose outputs a planned input needs."""
    return {int(match[1]) for name in references(value) if (match := _STEP.fullmatch(name))}


def available(run: Run) -> dict[str, Callable[[], Any]]:
    """Each reference that does not need a step, with the way to its value."""
    sources = [Source(**source) for source in run.state["sources"]]
    known: dict[str, Callable[[], Any]] = {"GOAL": lambda: run.goal}
    known |= {f"SOURCE_{n}": partial(run.source, source) for n, source in enumerate(sources, 1)}
    if sources:
        known["ALL_SOURCES"] = lambda: [run.source(source) for source in sources]
    if run.last_answer() is not None:
        known["LAST_ANSWER"] = run.last_answer
    return known


def resolve(value: Any, run: Run) -> Any:
    """A planned input with its references replaced: as a whole value, inside a sentence, or inside a list."""
    if isinstance(value, dict):
        return {key: resolve(item, run) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item, run) for item in value]
    if not isinstance(value, str):
        return value
    if whole := _REFERENCE.fullmatch(value.strip()):
        return _value(whole[1], run)
    pieces = _REFERENCE.split(value)
    return Material.joined([Material.of(_value(text, run)) if at % 2 else text for at, text in enumerate(pieces)])


def _value(name: str, run: Run) -> Any:
    step = _STEP.fullmatch(name)
    return run.at(int(step[1])).step.output if step else available(run)[name]()
