"""LangChain callbacks: the answer's tokens on their way to the caller, and calls that are not ours, for the ledger."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.tracers.context import register_configure_hook

from ..core.control import Control, Event
from .replies import without_thinking

OURS = "context_engine"  # the tag of every call that the engine makes


class Tokens(BaseCallbackHandler):
    raise_error = True

    def __init__(self, held: Control) -> None:
        self._control, self._opening, self._sent = held, "", False
        self.closed = False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        self._control.pause()
        if self.closed:
            raise TimeoutError("the reply came too late")
        text = chunk.text if chunk else str(token)
        if not self._sent:
            self._opening += text
            text = "" if "<think>".startswith(self._opening.strip()) else without_thinking(self._opening)
        if text:
            self._sent = True
            self._control.emit(Event("token", text))

    def withdraw(self) -> None:
        if self._sent:
            self._control.emit(Event("restart"))


class Outsiders(BaseCallbackHandler):
    def __init__(self, record: Callable[[str, list[BaseMessage], BaseMessage], None]) -> None:
        self._record = record
        self._open: dict[UUID, tuple[str, list[BaseMessage]]] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **about: Any) -> None:
        if OURS not in (about.get("tags") or ()):
            self._open[run_id] = (about.get("metadata") or {}).get("ls_model_name", "unknown"), messages[0]

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if (call := self._open.pop(run_id, None)) and isinstance(first := response.generations[0][0], ChatGeneration):
            self._record(*call, first.message)

    @contextmanager
    def listening(self) -> Iterator[None]:
        token = _hook().set(self)
        try:
            yield
        finally:
            _hook().reset(token)


_LISTENER: ContextVar[BaseCallbackHandler | None] = ContextVar("outsiders", default=None)


@cache
def _hook() -> ContextVar[BaseCallbackHandler | None]:
    register_configure_hook(_LISTENER, inheritable=True)
    return _LISTENER
