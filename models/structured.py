"""Answers in a given form: a Pydantic model, a TypedDict, a dataclass or a JSON Schema."""

import re
from dataclasses import replace
from typing import Any

import jsonschema
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage
from pydantic import TypeAdapter, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable

from ..errors import InputError
from .model import Model
from .replies import RejectedError, json_in
from .request import Request


class Form:
    """LangChain checks no reply against a JSON Schema and repairs none from a provider, so the engine does both."""

    def __init__(self, wanted: Any) -> None:
        self._as_tool = isinstance(wanted, ToolStrategy)
        kind: Any = wanted.schema if isinstance(wanted, ToolStrategy | ProviderStrategy | AutoStrategy) else wanted
        self._type: TypeAdapter[Any] | None = None if isinstance(kind, dict) else TypeAdapter(kind)
        self.schema: dict[str, Any] = kind if self._type is None else self._type.json_schema()
        self._name = re.sub(r"[^a-zA-Z0-9_-]", "_", str(self.schema.get("title", "answer")))[:64]
        self._validator = jsonschema.validators.validator_for(self.schema)
        try:
            self._validator.check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise InputError(f"The schema is not a valid JSON Schema ({error.message}). Correct it.") from None

    def asked_of(self, model: Model, request: Request) -> Request:
        if model.speaks_chat_completions and not self._as_tool:
            form = {"type": "json_schema", "json_schema": {"name": self._name, "schema": self.schema}}
            return replace(request, response_format=form)
        tools = [*request.tools, self.as_tool("Give the final answer.")]
        return replace(request, tools=tools, settings={**request.settings, "tool_choice": "any"})

    def as_tool(self, description: str) -> dict[str, Any]:
        return {
            "type": "function",
            "function": {"name": self._name, "description": description, "parameters": self.schema},
        }

    def answer_in(self, reply: AIMessage) -> Any:
        """The answer as plain JSON, or `None` while the model is still calling tools."""
        given = [call["args"] for call in reply.tool_calls if call["name"] == self._name]
        if reply.tool_calls and not given:
            return None
        answer = given[0] if given else json_in(reply.text)
        if self._type:
            return self._type.dump_python(self.typed(answer), mode="json", by_alias=True)
        try:
            # An empty registry, because the default one fetches a `$ref` from the network.
            errors = list(self._validator(self.schema, registry=Registry()).iter_errors(answer))
        except Unresolvable as error:
            raise InputError(f"The schema refers to {error.ref}. Put that definition in the schema itself.") from None
        if errors:
            raise _mismatch([f"{error.json_path}: {error.message}" for error in errors])
        return answer

    def typed(self, answer: Any) -> Any:
        """The answer as an object of the caller's class."""
        try:
            return self._type.validate_python(answer) if self._type else answer
        except ValidationError as error:
            raise _mismatch([f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]) from None


def _mismatch(problems: list[str]) -> RejectedError:
    return RejectedError(f"The JSON does not match the schema: {'; '.join(problem[:150] for problem in problems[:5])}.")
