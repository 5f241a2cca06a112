"""Answers in a given form: a Pydantic model, a TypedDict, a dataclass or a JSON Schema."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from types import UnionType
from typing import Any, NotRequired, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

from langchain_core.messages import AIMessage
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ..core.errors import InputError
from .clients import way_to_ask
from .messages import compact
from .model import Model
from .replies import RejectedError, json_in
from .request import Request


class Form:
    """LangChain checks no reply against a JSON Schema and repairs none from a provider, so the engine does both.

    `extra` holds top-level properties that are asked for beside an object's own, and are no part of the answer.
    `clean` changes each string of a reply before it is checked.
    """

    def __init__(
        self, wanted: Any, *, extra: dict[str, Any] | None = None, clean: Callable[[str], str] | None = None
    ) -> None:
        self.wanted, self._clean = wanted, clean
        # Told by its module, which takes a fifth of a second to import.
        self._strategy = type(wanted).__name__ if type(wanted).__module__.startswith("langchain.agents") else None
        self._type, self.schema = _described(wanted.schema if self._strategy else wanted)
        self._name = re.sub(r"[^a-zA-Z0-9_-]", "_", str(self.schema.get("title") or "answer"))[:64]
        self._validator = None if self._type else _validator(self.schema)
        self._is_object, own = self.schema.get("type") == "object", self.schema.get("properties", {})
        self._extra = {name: kind for name, kind in (extra or {}).items() if self._is_object and name not in own}
        self.asked = self.schema | {"properties": own | self._extra} if self._extra else self.schema

    def asked_of(self, model: Model, request: Request) -> Request:
        """By the provider's own means where it has some. These take only an object, so a list is asked for in words."""
        way = way_to_ask(model.chat, bool(request.tools), self._strategy == "ToolStrategy")
        if way == "words" or not self._is_object:
            return request.told_of(self.asked)
        if way == "format":
            form = {"type": "json_schema", "json_schema": {"name": self._name, "schema": self.asked}}
            return replace(request, response_format=form)
        function = {"name": self._name, "description": "Give the final answer.", "parameters": self.asked}
        tools = [*request.tools, {"type": "function", "function": function}]
        return replace(request, tools=tools, settings={**request.settings, "tool_choice": "any"}, answer_tool=True)

    def is_still_working(self, reply: AIMessage) -> bool:
        return bool(reply.tool_calls) and all(call["name"] != self._name for call in reply.tool_calls)

    def written_in(self, reply: AIMessage) -> Any:
        """The reply's JSON as the model wrote it: unchecked, uncleaned, and with the extra properties."""
        given = [call["args"] for call in reply.tool_calls if call["name"] == self._name]
        return given[0] if given else json_in(reply.text)

    def answer_in(self, reply: AIMessage) -> Any:
        """The checked answer, as an object of the caller's class if there is one."""
        if self.is_still_working(reply):
            return None
        answer = self.written_in(reply)
        if isinstance(answer, dict):
            answer = {name: value for name, value in answer.items() if name not in self._extra}
        answer = _cleaned(answer, self._clean) if self._clean else answer
        if self._type is None:
            return _checked(answer, self._validator)
        try:
            return self._type.validate_json(compact(answer))
        except ValidationError as error:
            raise _mismatch([f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]) from None

    def plain(self, answer: Any) -> Any:
        return self._type.dump_python(answer, mode="json", by_alias=True) if self._type else answer


def _described(kind: Any) -> tuple[TypeAdapter[Any] | None, dict[str, Any]]:
    if isinstance(kind, dict):
        return None, kind
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(_for_pydantic(kind))
        return adapter, adapter.json_schema()
    except (PydanticUserError, TypeError, SyntaxError, NameError, RecursionError):
        raise InputError(
            f"{kind!r} is not a schema. Give a Pydantic model, a TypedDict, a dataclass, or a JSON Schema as a dict."
        ) from None


def _for_pydantic(kind: Any) -> Any:
    """Before Python 3.12, Pydantic takes only the TypedDict of typing_extensions, at any depth."""
    if sys.version_info >= (3, 12):
        return kind
    if is_typeddict(kind):
        hints = get_type_hints(kind, include_extras=True).items()
        fields = {n: _for_pydantic(h if n in kind.__required_keys__ else cast(Any, NotRequired)[h]) for n, h in hints}
        rebuilt = cast(Any, TypedDict)(kind.__name__, fields)
        rebuilt.__doc__ = kind.__doc__
        return rebuilt
    parts = tuple(map(_for_pydantic, get_args(kind)))
    if parts == get_args(kind):
        return kind
    origin = Union if get_origin(kind) is UnionType else get_origin(kind)
    return cast(Any, origin)[parts if parts[1:] else parts[0]]


def _validator(schema: dict[str, Any]) -> Any:
    try:
        return _validator_of(compact(schema))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The schema is not a valid JSON Schema ({error}). Correct it.") from None


@lru_cache(64)  # checking a schema takes longer than a whole call
def _validator_of(text: str) -> Any:
    import jsonschema
    from referencing import Registry

    kind = jsonschema.validators.validator_for(schema := json.loads(text))
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(error.message) from None
    return kind(schema, registry=Registry())  # an empty one, because the default fetches a `$ref` from the network


def _checked(answer: Any, validator: Any) -> Any:
    from referencing.exceptions import Unresolvable

    try:
        errors = list(validator.iter_errors(answer))
    except Unresolvable as error:
        raise InputError(f"The schema refers to {error.ref}. Put that definition in the schema itself.") from None
    if errors:
        raise _mismatch([f"{error.json_path}: {error.message[-150:]}" for error in errors])
    return answer


def _cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _cleaned(item, clean) for name, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, clean) for item in value]
    return clean(value) if isinstance(value, str) else value


def _mismatch(problems: list[str]) -> RejectedError:
    return RejectedError(f"The JSON does not match the schema: {'; '.join(problem[:200] for problem in problems[:5])}.")
