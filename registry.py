"""Agents by name, and their description for the planner. An agent is one typed function and one registration."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python
from typing_extensions import is_typeddict

from .core.control import awaited
from .core.errors import InputError
from .core.material import Material, Whole
from .runtime.run import Run
from .specialists import BUILT_IN
from .state import AgentMessage

ENTRY_POINTS = "context_engine.agents"

F = TypeVar("F", bound=Callable[..., Any])
Handler = Callable[[AgentMessage, Run], AgentMessage]


@dataclass(frozen=True)
class Agent:
    name: str
    role: str
    function: Callable[..., Any]
    inputs: type[BaseModel]
    reducible: frozenset[str]  # the text inputs that the gate may reduce
    run_parameter: str | None
    text_key: str | None  # the field of its output, where that has only one

    @classmethod
    def of(cls, function: Callable[..., Any], name: str | None = None) -> Self:
        name = name or "".join(word[:1].upper() + word[1:] for word in function.__name__.split("_"))
        if not function.__doc__:
            raise InputError(f"The agent {name} has no role. Give its function a docstring, for the planner to read.")
        hints = get_type_hints(function, include_extras=True)
        inputs: dict[str, Any] = {}
        reducible, run_parameter = set(), None
        for key, parameter in inspect.signature(function).parameters.items():
            hint = hints.get(key, str)
            kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
            if kind is Run:
                run_parameter = key
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            inputs[key] = (hint, Field(default, description=next((n for n in notes if isinstance(n, str)), None)))
            if _is_text(kind) and Whole not in notes:
                reducible.add(key)
        returned = list(hints["return"].__annotations__) if is_typeddict(hints.get("return")) else []
        return cls(
            name,
            " ".join(inspect.cleandoc(function.__doc__).split("\n\n")[0].split()),
            function,
            create_model(name, __config__=ConfigDict(extra="forbid"), **inputs),
            frozenset(reducible if run_parameter else ()),  # without the run, it makes no request of ours
            run_parameter,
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

    def __call__(self, message: AgentMessage, run: Run) -> AgentMessage:
        values = self.prepared(message.content)
        texts = {key: value for key, value in values.items() if isinstance(value, Material)}
        try:
            arguments = dict(self.inputs(**values)) | texts  # validation would make plain strings of them
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{self.name} cannot take its {first['loc'][0]}: {first['msg']}. Correct the plan."
            ) from None
        output = self.function(**arguments | ({self.run_parameter: run} if self.run_parameter else {}))
        output = awaited(output) if inspect.iscoroutine(output) else output
        return AgentMessage(sender=self.name, content=to_jsonable_python(output), metadata=message.metadata)

    def describe(self, *, brief: bool = False) -> str:
        inputs = []
        for key, field in self.inputs.model_fields.items():
            kind = field.annotation
            shape = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else _type_name(kind)
            about = [shape, "" if field.is_required() else "optional", "" if brief else field.description]
            inputs.append(f"{key} ({'; '.join(filter(None, about))})" if any(about) else key)
        return f"- {self.name}: {self.role} Inputs: {', '.join(inputs) or 'none'}."


class AgentRegistry:
    """Starts with the built-in agents, and those that installed packages name under `context_engine.agents`."""

    def __init__(self) -> None:
        self._agents: dict[str, Agent] = {}
        for function in BUILT_IN:
            self.register(function)
        for entry in entry_points(group=ENTRY_POINTS):
            if entry.name in self._agents:
                raise InputError(f"Two agents are called {entry.name}. Rename the one at {entry.value}.")
            try:
                self.register(entry.load(), name=entry.name)
            except Exception as error:
                raise InputError(f"Cannot load the agent at {entry.value}: {error}. Mend or uninstall it.") from error

    def register(self, function: F, *, name: str | None = None) -> F:
        """Add or replace an agent. `legal_review` is named `LegalReview`. It works as a decorator."""
        agent = Agent.of(function, name)
        self._agents[agent.name] = agent
        return function

    def __iter__(self) -> Iterator[Agent]:
        return iter(self._agents.values())

    def __getitem__(self, name: str) -> Agent:
        if name not in self._agents:
            raise InputError(f"There is no agent {name!r}. Use one of: {', '.join(self._agents)}.")
        return self._agents[name]

    def get_handler(self, name: str) -> Handler:
        return self[name]

    def get_capabilities_description(self, allows: Callable[[str], bool] = bool, *, brief: bool = False) -> str:
        return "\n".join(agent.describe(brief=brief) for agent in self if allows(agent.name))


def _is_text(kind: Any) -> bool:
    return kind in (str, str | None)


def _type_name(kind: Any) -> str:
    return "" if _is_text(kind) else re.sub(r"<class '|'>|[\w.]+\.| \| None", "", str(kind))
