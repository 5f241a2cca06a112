"""Agents by name, and their description for the planner. An agent is one typed function and one registration."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, Self, TypeVar, Unpack, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict, is_typeddict

from .core.control import awaited
from .core.errors import InputError
from .core.material import InParts, Material, Whole
from .runtime.run import Run
from .runtime.step import Effect, Step
from .specialists.analyst import analyst
from .specialists.assistant import assistant
from .specialists.comparer import comparer
from .specialists.librarian import librarian
from .specialists.researcher import researcher
from .specialists.summarizer import summarizer
from .specialists.writer import writer

ENTRY_POINTS = "context_engine.agents"

F = TypeVar("F", bound=Callable[..., Any])


class AgentTraits(TypedDict, total=False):
    """What the planner and the gate must know of an agent. One that replaces another takes over its traits."""

    gives: Literal["evidence", "guide", "answer"]  # facts for a later step, a style for it, or text for the user
    condenses: bool  # given a text and an objective, its first two inputs, it shortens the text; the gate uses it
    asks_once: bool  # it makes one short request of the main model, however long its inputs are
    finds_sources: bool  # it reaches the thread's sources though the plan hands it none


@dataclass(frozen=True)
class Agent:
    name: str
    role: str
    function: Callable[..., Any]
    traits: AgentTraits
    inputs: type[BaseModel]
    reducible: frozenset[str]  # the text inputs that the gate may reduce
    in_parts: str | None  # the input that it works through in parts, whatever its length
    wants: dict[str, type]  # its parameters of type `Run` or `Step`
    text_key: str | None  # the field of its output, where that has only one

    @classmethod
    def of(cls, function: Callable[..., Any], name: str, traits: AgentTraits) -> Self:
        if not function.__doc__:
            raise InputError(f"The agent {name} has no role. Give its function a docstring, for the planner to read.")
        hints = get_type_hints(function, include_extras=True)
        inputs: dict[str, Any] = {}
        reducible, in_parts, wants = set(), None, {}
        for key, parameter in inspect.signature(function).parameters.items():
            hint = hints.get(key, str)
            kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
            if kind in (Run, Step):
                wants[key] = kind
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            inputs[key] = (hint, Field(default, description=next((n for n in notes if isinstance(n, str)), None)))
            if InParts in notes:
                in_parts = key
            elif _is_text(kind) and Whole not in notes:
                reducible.add(key)
        if traits.get("condenses") and len(inputs) < 2:
            raise InputError(f"{name} condenses text for the gate. Give it two inputs: the text, then the objective.")
        returned = list(hints["return"].__annotations__) if is_typeddict(hints.get("return")) else []
        return cls(
            name,
            " ".join(inspect.cleandoc(function.__doc__).split("\n\n")[0].split()),
            function,
            traits,
            create_model(name, __config__=ConfigDict(extra="forbid", defer_build=True), **inputs),
            frozenset(reducible if wants else ()),  # without the run, it makes no request of ours
            in_parts,
            wants,
            returned[0] if len(returned) == 1 else None,
        )

    def prepared(self, values: dict[str, Any]) -> dict[str, Any]:
        """Inputs in the shapes that the function takes: any output serves as text, and one text as a list."""
        prepared = dict(values)
        for key in values.keys() & self.inputs.model_fields.keys():
            kind, value = self.inputs.model_fields[key].annotation, values[key]
            if _is_text(kind):
                prepared[key] = Material.of(value)
            elif list[str] in (kind, *get_args(kind)):
                prepared[key] = [Material.of(item) for item in (value if isinstance(value, list) else [value])]
        return prepared

    def __call__(self, inputs: dict[str, Any], step: Step) -> Effect:
        values = self.prepared(inputs)
        texts = {key: value for key, value in values.items() if _holds_material(value)}
        try:
            arguments = dict(self.inputs(**values)) | texts  # validation would make plain strings of them
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{self.name} cannot take its {first['loc'][0]}: {first['msg']}. Correct the plan."
            ) from None
        arguments |= {key: Run(step) if kind is Run else step for key, kind in self.wants.items()}
        output = self.function(**arguments)
        output = awaited(output) if inspect.iscoroutine(output) else output
        if isinstance(output, Effect):
            return output
        return Effect(output if _holds_material(output) else to_jsonable_python(output), {})

    def describe(self, *, short: bool = False) -> str:
        inputs = []
        for key, field in self.inputs.model_fields.items():
            kind = field.annotation
            shape = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else _type_name(kind)
            about = [shape, "" if field.is_required() else "optional", "" if short else field.description]
            inputs.append(f"{key} ({'; '.join(filter(None, about))})" if any(about) else key)
        return f"- {self.name}: {self.role} Inputs: {', '.join(inputs) or 'none'}."


class AgentRegistry:
    """Starts with the built-in agents, and those that installed packages name under `context_engine.agents`."""

    def __init__(self) -> None:
        self._agents: dict[str, Agent] = {}
        self.register(librarian, gives="guide")
        self.register(researcher, gives="evidence")
        self.register(summarizer, gives="evidence", condenses=True)
        self.register(analyst, gives="evidence", asks_once=True)
        self.register(comparer, gives="evidence")
        self.register(writer, gives="answer")
        self.register(assistant, gives="answer", finds_sources=True)
        for entry in entry_points(group=ENTRY_POINTS):
            if entry.name in self._agents:
                raise InputError(f"Two agents are called {entry.name}. Rename the one at {entry.value}.")
            try:
                self.register(entry.load(), name=entry.name)
            except Exception as error:
                raise InputError(f"Cannot load the agent at {entry.value}: {error}. Mend or uninstall it.") from error

    def register(self, function: F, *, name: str | None = None, **traits: Unpack[AgentTraits]) -> F:
        """Add or replace an agent. `legal_review` is named `LegalReview`. It works as a decorator."""
        name = name or "".join(word[:1].upper() + word[1:] for word in function.__name__.split("_"))
        if unknown := traits.keys() - AgentTraits.__annotations__.keys():
            raise InputError(f"There is no trait {min(unknown)!r}. Use: {', '.join(AgentTraits.__annotations__)}.")
        replaced = self._agents.get(name)
        self._agents[name] = Agent.of(function, name, replaced.traits | traits if replaced else traits)
        return function

    def __iter__(self) -> Iterator[Agent]:
        return iter(self._agents.values())

    def __getitem__(self, name: str) -> Agent:
        if name not in self._agents:
            raise InputError(f"There is no agent {name!r}. Use one of: {', '.join(self._agents)}.")
        return self._agents[name]

    @property
    def condenser(self) -> Agent:
        """The agent that shortens oversized inputs for the gate: the last one to declare that it can."""
        return [agent for agent in self if agent.traits.get("condenses")][-1]

    def get_capabilities_description(self, allows: Callable[[str], bool] = bool, *, short: bool = False) -> str:
        return "\n".join(agent.describe(short=short) for agent in self if allows(agent.name))


def _holds_material(value: Any) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return bool(items) and all(isinstance(item, Material) for item in items)


def _is_text(kind: Any) -> bool:
    return kind in (str, str | None)


def _type_name(kind: Any) -> str:
    return "" if _is_text(kind) else re.sub(r"<class '|'>|[\w.]+\.| \| None", "", str(kind))
