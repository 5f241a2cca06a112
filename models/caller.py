"""The one function through which every model call goes: `Caller.call`."""

import logging
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.constants import TAG_NOSTREAM

from ..core.control import control, within
from ..core.errors import BudgetError, ContextEngineError, ModelError, WindowError, without_keys
from ..core.material import storable
from ..core.redaction import redact
from ..core.settings import Settings
from ..core.trace import Call, Usage
from ..storage.journal import Journal
from ..storage.namespace import digest
from ..storage.quotes import found_in
from . import faults
from .listeners import OURS, Tokens
from .messages import compact, role, size, with_text
from .model import Model
from .prices import cost
from .replies import RejectedError, billed, is_cut_off, is_filtered, without_thinking
from .request import Request, fit
from .spending import affordable, over_the_limit

log = logging.getLogger(__name__)

Check = Callable[[AIMessage], object]
# Limits that several runs share. Given a call and its prompt and reply tokens, it waits, and allows a reply so long.
Admit = Callable[[Call, int, int], AbstractContextManager[int]]

_MOST_TRIES = 20


@dataclass
class _Job:
    """One call, over all its tries."""

    model: Model
    request: Request
    budget: int
    purpose: str
    check: Check | None
    is_answer: bool
    key: str
    reply_tokens: int
    repairs: int
    retries: int = 0
    enlargements: int = 0
    dropped: set[faults.Feature] = field(default_factory=set)
    correction: list[BaseMessage] = field(default_factory=list)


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
        self._settings, self._journal, self._step, self._max_cost = settings, journal, step, settings.max_cost
        self._config, self._admit = config, admit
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
        is_answer: bool = False,
    ) -> AIMessage:
        """A complete reply to a request that was made to fit the budget. Every try is recorded.

        `check` raises `RejectedError` to send a reply back for repair. Only an answer streams to the caller.
        """
        key = digest(model.name, str(self._step), request.schemas(), compact(_plain(request.messages)))
        if reply := self._replayed(key):
            return reply
        reply_tokens = getattr(model.chat, "max_tokens", None) or self._settings.max_reply_tokens
        job = _Job(model, request, budget, purpose, check, is_answer, key, reply_tokens, repairs)
        for _ in range(_MOST_TRIES + self._settings.max_retries):
            if reply := self._try(job):
                return reply
        raise ModelError(f"{model.name} took no request that we could make. Check its context window.")

    def record_outside(self, model: str, messages: list[BaseMessage], reply: BaseMessage) -> None:
        """Count a call that the caller's own code made."""
        parts = Request(messages).parts(model)
        call = Call(step=self._step, purpose="caller's code", model=model, status="outside", parts=parts)
        self._bill(call, reply)
        self._record(call, Request([]))

    def _try(self, job: _Job) -> AIMessage | None:
        """One request. `None` when there is reason to make another."""
        request, model = self._fitted(job), job.model
        call = Call(step=self._step, purpose=job.purpose, model=model.name, budget=job.budget, key=job.key)
        call.parts, call.messages, call.schemas = request.parts(model.name), _plain(request.messages), request.schemas()
        wanted = model.reply_room(call.tokens, job.reply_tokens)
        tokens, wait = Tokens(control()), 0.0
        with self._allowance(model, call, wanted) as allowed:
            try:
                reply = self._send(job, request, call, allowed, tokens)
            except ContextEngineError:
                raise
            except Exception as error:
                wait = self._recover(job, call, error, allowed)
            else:
                self._bill(call, reply)
                if self._accepts(job, request, call, reply, short_of_money=allowed < wanted):
                    if reply.tool_calls:
                        tokens.withdraw()
                    return reply
            finally:
                tokens.closed = True
                self._record(call, request)
        tokens.withdraw()
        control().pause(wait)
        return None

    def _fitted(self, job: _Job) -> Request:
        request = replace(job.request, messages=[*job.request.messages, *job.correction])
        if (form := request.response_format) and (job.correction or "schema" in job.model.traits.refuses):
            # The server rejected the schema, or may have ignored it, so the model is told of it in words.
            request = request.told_of(form["json_schema"]["schema"])
        limit = job.model.limit(job.budget)
        try:
            request, was_cut = fit(request, limit, job.model.name, redact if self._settings.redact else storable)
        except BudgetError as error:
            if job.correction:
                raise ModelError(f"{job.model.name} gave no usable reply: {job.correction[-1].text}") from None
            raise job.model.too_small(error.needed, job.budget) from None
        if was_cut and self._journal and not job.correction:
            self._journal.warn(
                f"A request of the {job.purpose} outgrew its budget, so its longest texts were extracted."
            )
        return request

    def _allowance(self, model: Model, call: Call, reply: int) -> AbstractContextManager[int]:
        prompt = int(call.tokens * model.traits.ratio)
        if self._admit:
            return self._admit(call, prompt, reply)
        if self._max_cost is None or self._journal is None:
            return nullcontext(reply)
        return affordable(self._journal, self._max_cost, model.name, prompt, reply, self._settings)

    def _send(self, job: _Job, request: Request, call: Call, reply_tokens: int, tokens: Tokens) -> AIMessage:
        control().pause()
        shown = job.is_answer and job.check is None
        streams = (
            shown and "stream" not in job.model.traits.refuses and (control().tokens or _graph_streams(self._config))
        )
        own = RunnableConfig(tags=[OURS] if shown else [OURS, TAG_NOSTREAM], callbacks=[tokens] if streams else None)
        chat = job.model.bound(request, reply_tokens, streams)
        # The node's own config makes the tokens the node's, so that they stream without `subgraphs=True`.
        config = merge_configs(self._config, own)
        reply: AIMessage = within(self._settings.timeout, lambda: chat.invoke(list(request.messages), config))
        reply.content = with_text(reply, storable(without_thinking(reply.text))).content
        reply.id = reply.id if streams and reply.id else str(uuid.uuid4())  # some servers give every reply one id
        return reply

    def _recover(self, job: _Job, call: Call, error: Exception, reply_tokens: int) -> float:
        """Prepare the next try and give the wait before it, or give up."""
        key = self._settings.api_key
        call.error = without_keys(faults.detail(error), key.get_secret_value() if key else None)
        fault, wait = faults.classify(error, job.retries), faults.delay(error, job.retries)
        if fault == "overflow":
            job.model.overflowed(faults.in_full(error), call.tokens, reply_tokens)
            return 0
        if fault == "feature" and (feature := faults.refused_feature(error)) and feature not in job.dropped:
            job.dropped.add(feature)
            job.model.traits.refuses.add(feature)
            return 0
        job.retries += 1
        can_wait = job.retries <= self._settings.max_retries and wait <= faults.LONGEST_WAIT
        if fault in ("passing", "unreachable") and can_wait:
            return wait
        raise faults.giving_up(fault, job.model.name, call.error) from None

    def _accepts(self, job: _Job, request: Request, call: Call, reply: AIMessage, short_of_money: bool) -> bool:
        name, call.status = job.model.name, "rejected"
        if not call.estimated and not job.model.saw_all(request, call.tokens, call.usage.input_tokens):
            call.error = "the server cut the prompt"
            return False
        if is_filtered(reply):
            call.error = "the model refused"
            raise ModelError(f"{name} refused to answer. Reword the goal, or use another model.")
        if is_cut_off(reply) or not (reply.text.strip() or reply.tool_calls or reply.invalid_tool_calls):
            call.error = "the reply was empty or cut off"
            if short_of_money and self._max_cost is not None:
                raise over_the_limit(self._max_cost)
            if is_cut_off(reply) and job.model.reply_room(call.tokens, job.reply_tokens) < job.reply_tokens:
                raise WindowError(
                    f"The reply does not fit the limits of {name}. Lower --budget, or use a larger model."
                )
            if job.enlargements == 2:
                raise ModelError(f"The replies of {name} were empty or cut off. Raise CONTEXT_ENGINE_MAX_REPLY_TOKENS.")
            job.enlargements, job.reply_tokens = job.enlargements + 1, job.reply_tokens * 2
            return False
        try:
            if reply.invalid_tool_calls:
                raise RejectedError(f"The arguments for {reply.invalid_tool_calls[0]['name']} were not valid JSON.")
            if job.check:
                job.check(reply)
        except RejectedError as error:
            call.error = str(error)
            if not job.repairs:
                raise ModelError(f"The {job.purpose} got no usable reply from {name}. {error}") from None
            said = reply.text or compact([use["args"] for use in (*reply.tool_calls, *reply.invalid_tool_calls)])
            job.repairs, job.correction = job.repairs - 1, [AIMessage(said), HumanMessage(f"{error} Reply again.")]
            return False
        call.status = "completed"
        return True

    def _bill(self, call: Call, reply: BaseMessage) -> None:
        usage = billed(reply)
        call.usage = usage or Usage(input_tokens=call.tokens, output_tokens=size(reply, call.model) - 4)
        call.estimated = usage is None
        call.cost = cost(call.model, call.usage, self._settings.prices)
        call.reply = {**_plain([reply])[0], "id": reply.id}

    def _record(self, call: Call, request: Request) -> None:
        call.stop()
        log.info("%s called %s with %d tokens: %s", call.purpose, call.model, call.tokens, call.error or call.status)
        if journal := self._journal:
            if call.status == "completed":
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
        return AIMessage(call.reply["content"], tool_calls=call.reply.get("tool_calls", []), id=call.reply["id"])


def _plain(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    return [
        {"role": role(message), "content": str(message.text)}
        | ({"tool_calls": calls} if (calls := getattr(message, "tool_calls", None)) else {})
        for message in messages
    ]


def _graph_streams(config: RunnableConfig | None) -> bool:
    """Whether a listener of the graph, such as `stream_mode="messages"`, takes tokens."""
    handlers = getattr((config or {}).get("callbacks"), "handlers", ())
    return any(hasattr(handler, "tap_output_iter") for handler in handlers)
