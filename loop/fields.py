"""The caller's own state fields: kept in the thread's state, lent to the loop, and written back when they change."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from langchain.agents.middleware import AgentState
from langgraph.channels import EphemeralValue, UntrackedValue

from ..errors import InputError
from ..state import StepState

_REPLACEMENT = "__replacement__"


def own_fields(schemas: Iterable[type]) -> dict[str, Any]:
    """Each lasting field that the schemas add to LangChain's agent state, as its type and perhaps its reducer."""
    fields = {}
    for schema in schemas:
        for name, hint in get_type_hints(schema, include_extras=True).items():
            kind, notes = _unwrapped(hint)
            if name in AgentState.__annotations__ or EphemeralValue in notes or UntrackedValue in notes:
                continue
            if name in StepState.__annotations__:
                raise InputError(f"The state field {name!r} is the engine's own. Give yours another name.")
            reducers = [note for note in notes if callable(note)]
            fields[name] = Annotated[kind, reducers[-1]] if reducers else kind
    return fields


def in_thread(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields' types in the thread's state. Steps that run at the same time may each write them."""
    return {name: Annotated[_unwrapped(hint)[0], _reducer(*_unwrapped(hint)[1])] for name, hint in fields.items()}


def changes(fields: Mapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """The loop has applied each field's reducer already, so its value is marked to replace the thread's."""
    changed = (name for name in fields if name in after and after[name] != before.get(name))
    return {name: {_REPLACEMENT: after[name]} if name in before else after[name] for name in changed}


def _reducer(own: Callable[[Any, Any], Any] = lambda old, new: new) -> Callable[[Any, Any], Any]:
    def reduce(old: Any, new: Any) -> Any:
        return new[_REPLACEMENT] if isinstance(new, dict) and _REPLACEMENT in new else own(old, new)

    return reduce


def _unwrapped(hint: Any) -> tuple[Any, list[Any]]:
    notes: list[Any] = []
    while get_origin(hint) in (Annotated, NotRequired, Required):
        hint, *more = get_args(hint)
        notes += more
    return hint, notes
