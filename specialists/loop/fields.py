"""The caller's own state fields: kept in the thread's state, lent to the loop, and written back when they change."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, NotRequired, Optional, Required, get_args, get_origin, get_type_hints

from langgraph.channels import EphemeralValue, UntrackedValue

from ...core.errors import InputError
from ...state import StepState

_CHANGE = "__change__"


class Field(NamedTuple):
    kind: Any
    reducer: Callable[[Any, Any], Any] | None
    omitted_from: list[str]  # the graph's input or output, as a middleware's private fields are


def own_fields(schemas: Iterable[type]) -> dict[str, Field]:
    """Each lasting field that the schemas add to LangChain's agent state."""
    fields = {}
    for schema in schemas:
        from langchain.agents.middleware import AgentState  # slow, and an engine with no schemas never needs it

        for name, hint in get_type_hints(schema, include_extras=True).items():
            kind, notes = _unwrapped(hint)
            if name in AgentState.__annotations__ or EphemeralValue in notes or UntrackedValue in notes:
                continue
            if name in StepState.__annotations__:
                raise InputError(f"The state field {name!r} is the engine's own. Give yours another name.")
            reducer = next(filter(callable, reversed(notes)), None)
            omitted = [side for side in ("input", "output") if any(getattr(note, side, None) is True for note in notes)]
            fields[name] = Field(kind, reducer, omitted)
    return fields


def in_loop(fields: Mapping[str, Field]) -> dict[str, Any]:
    """The fields' types in the loop's state, which takes and gives even the private ones."""
    return {name: Annotated[kind, reducer] if reducer else kind for name, (kind, reducer, _) in fields.items()}


def in_graph(fields: Mapping[str, Field], schema: str) -> dict[str, Any]:
    """The fields' types in the graph's state, input or output. Steps that run at the same time may each write them."""
    # LangGraph starts a field that has a reducer at its type's empty value. An optional type has none.
    return {
        name: Annotated[kind if reducer else Optional[kind], _reducer(reducer)]  # noqa: UP045
        for name, (kind, reducer, omitted_from) in fields.items()
        if schema not in omitted_from
    }


def changes(fields: Mapping[str, Any], before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """The loop has applied each field's reducer already, so the thread gets the value from before and after."""
    changed = (name for name in fields if name in after and after[name] != before.get(name))
    return {name: {_CHANGE: [before[name], after[name]]} if name in before else after[name] for name in changed}


@cache  # LangGraph takes a field for the same in two schemas only if its reducer is
def _reducer(own: Callable[[Any, Any], Any] | None) -> Callable[[Any, Any], Any]:
    def reduce(old: Any, new: Any) -> Any:
        if not (isinstance(new, dict) and _CHANGE in new):
            return own(old, new) if own else new
        before, after = new[_CHANGE]
        if own is None or old == before:
            return after
        # A step that ran beside this one has written too, so only what this one added is merged in.
        if isinstance(after, list | str) and after[: len(before)] == before:
            return own(old, after[len(before) :])
        is_sum = isinstance(after, int | float) and own(before, after - before) == after
        return own(old, after - before if is_sum else after)

    return reduce


def _unwrapped(hint: Any) -> tuple[Any, list[Any]]:
    notes: list[Any] = []
    while get_origin(hint) in (Annotated, NotRequired, Required):
        hint, *more = get_args(hint)
        notes += more
    return hint, notes
