"""The one function through which every model call goes: `Caller.call`."""

import logging
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.constants import TAG_NOSTREAM
from pydantic import SecretStr

from ..core.control import control
from ..core.errors import CancelledError, ContextEngineError, ModelError, without_keys
from ..core.settings import Settings, name_of
from ..core.trace import Call
from ..storage.journal import Journal
from ..storage.namespace import digest
from ..storage.quotes import found_in
from . import faults, prices
from .listeners import OURS, Tokens
from .messages import compact, is_plain, role, size
from .model import Model
from .replies import billed
from .request import Request
from .spending import paying, tally_of
from .tries import PROMPT_CUT, Check, Tries

log = logging.getLogger(__name__)

# Limits that several runs share. Given a call and its prompt and reply tokens, it waits, and allows a reply so long.
Admit = Callable[[Call, int, int], AbstractContextManager[int]]

_MOST_TRIES = 20


class Caller:
    """Calls models for one node or step. With no journal, nothing is recorded and there is no cost limit."""

    def __init__(
        self,
        settings: Settings,
        journal: Journal | None = None,
        *,
        step: int | None = None,
        config: RunnableConfig | None = None,
        admit: Admit | None = None,
    ) -> None:
        self._settings, self._journal, self._step, self._config, self._admit = settings, journal, step, config, admit
        self._finished = [call for call in journal.trace.calls if call.status == "completed"] if journal else []

    def call(
        self,
        model: Model,
        request: Request,
        budget: int,
        purpose: str,
        *,
        check: Check | None = None,
        repairs: int = 2,
        lenient: bool = False,
        is_answer: bool = False,
        shown: Callable[[str], str] | None = None,
    ) -> AIMessage:
        """A complete reply to a request that was made to fit the budget. Every try is recorded.

        `check` raises `RejectedError` to send a reply back for repair. With `lenient`, one that cannot be sent back
        stands. Only an answer streams, and with a check only if `shown` turns its text so far into the text to show.
        """
        key = digest(name_of(model.chat), str(self._step), request.schemas(), compact(_plain(request.messages)))
        if reply := self._replayed(key):
            return reply
        model = model.for_user(self._settings.user)
        tries = Tries(self._settings, model, request, budget, purpose, check, repairs, lenient)
        is_shown = is_answer and (check is None or shown is not None)
        for _ in range(_MOST_TRIES + self._settings.max_retries):
            if reply := self._try(tries, key, Tokens(self._config, shown) if is_shown else None):
                return reply
        raise ModelError(f"{model.name} took no request that we could make. Check its context window.")

    def record_outside(self, model: str, messages: list[BaseMessage], reply: BaseMessage) -> None:
        """Count a call that the caller's own code made."""
        parts = Request(messages).parts(model)
        call = Call(step=self._step, purpose="caller's code", model=model, status="outside", parts=parts)
        self._bill(call, reply)
        self._record(call, Request([]))

    def _try(self, tries: Tries, key: str, tokens: Tokens | None) -> AIMessage | None:
        """One request. `None` when there is reason to make another."""
        (request, was_cut), model = tries.fitted(), tries.model
        if was_cut and self._journal and not tries.correction:
            self._journal.warn(
                f"A request of the {tries.purpose} outgrew its budget, so its longest texts were extracted."
            )
        call = Call(step=self._step, purpose=tries.purpose, model=model.name, budget=tries.budget, key=key)
        call.parts, call.messages, call.schemas = request.parts(model.name), _plain(request.messages), request.schemas()
        wanted, wait, is_call = model.reply_room(call.tokens, tries.reply_tokens), 0.0, True
        with self._allowance(model, call, wanted) as allowed:
            control().pause()
            try:
                reply = self._send(tries, request, call, allowed, tokens)
            except ContextEngineError:
                raise
            except Exception as error:
                wait = tries.recover(call, error, allowed)
                # Asking for an API that the server lacks reaches no model.
                is_call = not ("responses" in tries.in_use and faults.status_of(error) in (404, 405))
            else:
                if tries.accepts(request, call, reply, short_of_money=allowed < wanted):
                    if tokens and not reply.tool_calls:
                        tokens.finish(reply.text)
                        reply.id = tokens.id
                    call.reply = _kept(reply)
                    return reply
            finally:
                if tokens:
                    tokens.close(stands=call.status == "completed" and not reply.tool_calls)
                if is_call:
                    self._record(call, request)
        control().pause(wait)
        return None

    def _allowance(self, model: Model, call: Call, reply: int) -> AbstractContextManager[int]:
        prompt, limit = int(call.tokens * model.measures.ratio), self._settings.max_cost
        if self._admit:
            return self._admit(call, prompt, reply)
        if limit is None or self._journal is None:
            return nullcontext(reply)
        return paying(partial(tally_of, self._journal), limit, call, prompt, reply, self._settings)

    def _send(self, tries: Tries, request: Request, call: Call, reply_tokens: int, tokens: Tokens | None) -> AIMessage:
        """The reply, billed. One that was begun and not finished is billed too, by our own count."""
        own = RunnableConfig(tags=[OURS, TAG_NOSTREAM], callbacks=[tokens] if tokens else None)
        prices.prepare(call.model, self._settings.prices)
        try:
            reply = tries.send(request, reply_tokens, merge_configs(self._config, own), tokens is not None)
        except Exception as error:
            fields = vars(tries.model.chat).values()
            keys = [key for key in (self._settings.api_key, *fields) if isinstance(key, SecretStr)]
            call.error = without_keys(faults.detail(error), *(key.get_secret_value() for key in keys))
            part = getattr(error, "raw_message", None) or AIMessage(tokens.written if tokens else "")
            if part.content or isinstance(error, CancelledError | TimeoutError):
                self._bill(call, part)
            raise
        reply.id = str(uuid.uuid4())  # some servers give every reply one id
        self._bill(call, reply)
        return reply

    def _bill(self, call: Call, reply: BaseMessage) -> None:
        reported = billed(reply)
        bill = reported or prices.Bill(input_tokens=call.tokens, output_tokens=size(reply, call.model) - 4)
        call.usage, call.estimated = bill.usage(), reported is None
        call.cost = prices.cost(call.model, bill, self._settings.prices)
        call.reply = {**_plain([reply])[0], "id": reply.id}

    def _record(self, call: Call, request: Request) -> None:
        call.stop()
        log.info("%s called %s with %d tokens: %s", call.purpose, call.model, call.tokens, call.error or call.status)
        if journal := self._journal:
            if call.status in ("completed", "rejected") and call.error != PROMPT_CUT:
                sent = "\n".join(message.text for message in request.messages)
                call.read = found_in(sent, request.quotes, journal.archive)
            journal.add(call, request.quotes)
            journal.flush()

    def _replayed(self, key: str) -> AIMessage | None:
        """The reply that this request got before the run was interrupted. Each serves once."""
        with self._journal.lock if self._journal else nullcontext():
            call = next((call for call in self._finished if call.key == key), None)
            if call is None or call.reply is None:
                return None
            self._finished.remove(call)
        fields = {name: value for name, value in call.reply.items() if name in ("content", "tool_calls", "id")}
        return AIMessage(**fields | call.reply.get("signed", {}))


def _plain(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    return [
        {"role": role(message), "content": str(message.text)}
        | ({"tool_calls": calls} if (calls := getattr(message, "tool_calls", None)) else {})
        for message in messages
    ]


def _kept(reply: AIMessage) -> dict[str, Any]:
    """A resumed run must send a tool call back with the thoughts that came with it."""
    kept = {**_plain([reply])[0], "id": reply.id}
    if reply.tool_calls and (not is_plain(reply) or len(reply.additional_kwargs) > 1):
        kept["signed"] = reply.model_dump(mode="json", include={"content", "additional_kwargs"})
    return kept
