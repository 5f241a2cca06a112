"""LangChain callbacks: the answer's tokens on their way to the caller, and calls that are not ours, for the ledger."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk, BaseMessage, RemoveMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.graph.message import push_message

from ..core.control import control
from ..core.events import Event
from ..core.material import storable
from .replies import without_thinking

OURS = "context_engine"  # the tag of every call that the engine makes


class Tokens(BaseCallbackHandler):
    """The one place from which an answer's text goes to `Engine.stream` and to the graph's stream of messages."""

    def __init__(self, node: RunnableConfig | None, shown: Callable[[str], str] | None) -> None:
        self.id, self.written, self._closed = str(uuid4()), "", False
        self._control, self._shown, self._sent = control(), shown or str, ""
        self._node = node if node and node.get("callbacks") and "metadata" in node else None

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if (text := chunk.text if chunk else str(token)) and not self._closed:
            self.written += text
            if not "<think>".startswith(self.written.strip()):
                self._show(storable(without_thinking(self.written)))

    def finish(self, text: str) -> None:
        """Send what is left of a reply that stands. One that did not stream goes whole."""
        self._show(text)
        self._push(AIMessageChunk(content="", id=self.id, chunk_position="last"))

    def close(self, stands: bool) -> None:
        self._closed = True  # a client that was abandoned may write on
        if not stands:
            self._withdraw()

    def _withdraw(self) -> None:
        if self._sent:
            self._control.emit(Event("restart"))
            self._push(RemoveMessage(self.id))
            self.id, self._sent = str(uuid4()), ""

    def _show(self, written: str) -> None:
        text = self._shown(written)
        if not text.startswith(self._sent):  # it has turned out to be thinking
            self._withdraw()
        if new := text[len(self._sent) :]:
            self._sent = text
            if self._control.tokens:
                self._control.emit(Event("token", new))
            self._push(AIMessageChunk(content=new, id=self.id))

    def _push(self, message: BaseMessage) -> None:
        """As the node's own, so that it streams without `subgraphs=True`."""
        if self._node:
            before = var_child_runnable_config.set(self._node)
            try:
                push_message(message, state_key=None)
            finally:
                var_child_runnable_config.reset(before)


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
