"""Answers in a given form: a Pydantic model, a TypedDict, a dataclass or a JSON Schema."""

import re
from dataclasses import replace
from typing import Any, is_typeddict

import jsonschema
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_json_schema
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable

from ..core.errors import InputError
from .messages import compact
from .model import Model
from .replies import RejectedError, json_in
from .request import Request


class Form:
    """LangChain checks no reply against a JSON Schema and repairs none from a provider, so the engine does both."""

    def __init__(self, wanted: Any) -> None:
        self.wanted = wanted
        kind: Any = wanted.schema if isinstance(wanted, ToolStrategy | ProviderStrategy | AutoStrategy) else wanted
        self._type, self.schema = _described(kind)
        self._name = re.sub(r"[^a-zA-Z0-9_-]", "_", str(self.schema.get("title") or "answer"))[:64]
        try:
            self._validator = jsonschema.validators.validator_for(self.schema)
            self._validator.check_schema(self.schema)
        except (jsonschema.SchemaError, TypeError, AttributeError, RecursionError) as error:
            cause = getattr(error, "message", error)
            raise InputError(f"The schema is not a valid JSON Schema ({cause}). Correct it.") from None

    def asked_of(self, model: Model, request: Request) -> Request:
        """By the provider's own means where it has some. These take only an object, so a list is asked for in words."""
        if self.schema.get("type") != "object" or type(model.chat).bind_tools is BaseChatModel.bind_tools:
            return request.told_of(self.schema)
        if model.speaks_chat_completions and not isinstance(self.wanted, ToolStrategy):
            form = {"type": "json_schema", "json_schema": {"name": self._name, "schema": self.schema}}
            return replace(request, response_format=form)
        function = {"name": self._name, "description": "Give the final answer.", "parameters": self.schema}
        tools = [*request.tools, {"type": "function", "function": function}]
        return replace(request, tools=tools, settings={**request.settings, "tool_choice": "any"})

    def is_still_working(self, reply: AIMessage) -> bool:
        return bool(reply.tool_calls) and all(call["name"] != self._name for call in reply.tool_calls)

    def answer_in(self, reply: AIMessage) -> Any:
        """The checked answer, as an object of the caller's class if there is one."""
        if self.is_still_working(reply):
            return None
        given = [call["args"] for call in reply.tool_calls if call["name"] == self._name]
        answer = given[0] if given else json_in(reply.text)
        try:
            if self._type:
                return self._type.validate_json(compact(answer))
            # An empty registry, because the default one fetches a `$ref` from the network.
            errors = list(self._validator(self.schema, registry=Registry()).iter_errors(answer))
        except ValidationError as error:
            raise _mismatch([f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]) from None
        except Unresolvable as error:
            raise InputError(f"The schema refers to {error.ref}. Put that definition in the schema itself.") from None
        if errors:
            raise _mismatch([f"{error.json_path}: {error.message[-150:]}" for error in errors])
        return answer

    def plain(self, answer: Any) -> Any:
        return self._type.dump_python(answer, mode="json", by_alias=True) if self._type else answer


def _described(kind: Any) -> tuple[TypeAdapter[Any] | None, dict[str, Any]]:
    if isinstance(kind, dict):
        return None, kind
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(kind)
        return adapter, adapter.json_schema()
    except (PydanticUserError, TypeError, SyntaxError):
        if is_typeddict(kind):  # before Python 3.12, Pydantic takes only the TypedDict of typing_extensions
            return None, convert_to_json_schema(kind)
        raise InputError(
            f"{kind!r} is not a schema. Give a Pydantic model, a TypedDict, a dataclass, or a JSON Schema as a dict."
        ) from None


def _mismatch(problems: list[str]) -> RejectedError:
    return RejectedError(f"The JSON does not match the schema: {'; '.join(problem[:200] for problem in problems[:5])}.")
