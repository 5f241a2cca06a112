"""`$$STEP_N_OUTPUT$$` and its kin. Only a plan's own text is searched, so what a reference brings stays text."""

import re
from collections.abc import Iterator
from typing import Any

from ...core.material import Material
from ...core.trace import Source
from ...runtime.run import Run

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


def available(run: Run) -> set[str]:
    """The references that need no step."""
    known = {"GOAL", *(f"SOURCE_{number}" for number, _ in enumerate(run.state["sources"], 1))}
    known |= {"ALL_SOURCES"} if run.state["sources"] else set()
    return known | ({"LAST_ANSWER"} if run.last_answer() is not None else set())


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
    sources = run.state["sources"]
    match name.split("_"):
        case ["STEP", number, _]:
            return run.at(int(number)).step.output
        case ["SOURCE", number]:
            return run.source(Source(**sources[int(number) - 1]))
        case ["ALL", _]:
            return [run.source(Source(**source)) for source in sources]
    return run.goal if name == "GOAL" else run.last_answer()
