"""`$$STEP_N_OUTPUT$$` and its kin. Only a plan's own text is searched, so what a reference brings stays text."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ...core.material import Material
from ...core.trace import Source
from ...runtime.turn import Turn
from ...state import PlanStep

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


def goes_by_number(plan: Any) -> bool:
    return any(name.startswith("SOURCE") for name in references(plan))


def available(turn: Turn) -> set[str]:
    """The references that need no step."""
    known = {"GOAL", *(f"SOURCE_{number}" for number, _ in enumerate(turn.sources, 1))}
    known |= {"ALL_SOURCES"} if turn.sources else set()
    return known | ({"LAST_ANSWER"} if turn.last_answer is not None else set())


def unused_sources(steps: list[PlanStep], turn: Turn) -> dict[str, Source]:
    """This turn's sources that no step refers to, by their references."""
    used = set(references(steps))
    named = {f"SOURCE_{number}": source for number, source in enumerate(turn.new_sources, 1)}
    return {} if "ALL_SOURCES" in used else {name: source for name, source in named.items() if name not in used}


def resolve(value: Any, turn: Turn, output_of: Callable[[int], Any]) -> Any:
    """A planned input with its references replaced: as a whole value, inside a sentence, or inside a list."""

    def named(name: str) -> Any:
        match name.split("_"):
            case ["STEP", number, _]:
                return output_of(int(number))
            case ["SOURCE", number]:
                return turn.text(turn.sources[int(number) - 1])
            case ["ALL", _]:
                return [turn.text(source) for source in turn.sources]
        return turn.question if name == "GOAL" else turn.last_answer

    if isinstance(value, dict):
        return {key: resolve(item, turn, output_of) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item, turn, output_of) for item in value]
    if not isinstance(value, str):
        return value
    if whole := _REFERENCE.fullmatch(value.strip()):
        return named(whole[1])
    pieces = _REFERENCE.split(value)
    return Material.joined([Material.of(named(text)) if at % 2 else text for at, text in enumerate(pieces)])
