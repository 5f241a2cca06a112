"""One call over all its tries: the request for the next, and what each failure changes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, message_chunk_to_message
from langchain_core.runnables import RunnableConfig

from ..core.control import control, within
from ..core.errors import BudgetError, ModelError, WindowError
from ..core.material import storable
from ..core.redaction import redact
from ..core.settings import Settings
from ..core.trace import Call
from . import clients, faults, wire
from .deadline import hanging_up_after
from .faults import Feature
from .messages import THOUGHTS, compact, with_system
from .model import Model
from .names import provider_of
from .replies import RejectedError, ending
from .request import Request, fit
from .spending import over_the_limit

Check = Callable[[AIMessage], object]

PROMPT_CUT = "the server cut the prompt"
_OPPOSITE: dict[Feature, Feature] = {"responses": "completions", "completions": "responses"}


@dataclass
class Tries:
    settings: Settings
    model: Model
    request: Request
    budget: int
    purpose: str
    check: Check | None
    repairs: int
    lenient: bool
    retries: int = 0
    enlargements: int = 0
    dropped: set[Feature] = field(default_factory=set)
    correction: list[BaseMessage] = field(default_factory=list)
    in_use: set[Feature] = field(default_factory=set)  # by the last request

    @property
    def reply_tokens(self) -> int:
        own = clients.own_reply_limit(self.model.chat, self.request)
        return (own or self.settings.max_reply_tokens) << self.enlargements

    def fitted(self) -> tuple[Request, bool]:
        """The next request as it goes on the wire, and whether any text had to be cut for it."""
        model, request, refuses = self.model, self.request, self.model.habits.refuses
        messages = wire.with_live_thoughts(request.messages, None if "thoughts" in self.dropped else model.name)
        request = replace(request, messages=[*messages, *self.correction])
        if schema := request.answer_schema:
            # The server rejected the schema, or may have ignored it, so the model is told of it in words.
            was_ignored = self.correction and request.response_format
            if was_ignored or hash(compact(schema)) in model.measures.refused_schemas:
                request = request.told_of(schema)
        if "forced_choice" in refuses or not clients.takes_forced_choice(model.chat):
            told = request.answer_tool and f"Give the final answer by calling {request.tools[-1]['function']['name']}."
            request = replace(request.unforced(), messages=with_system(request.messages, told or ""))
        is_strict = "any_order" in refuses
        may_be_strict = provider_of(model.chat) is not None and not clients.is_openai(model.chat)
        limit = room = model.limit(self.budget)
        while True:
            try:
                cut, was_cut = fit(request, room, model.name, redact if self.settings.redact else storable)
            except BudgetError as error:
                if "thoughts" not in self.dropped and any(THOUGHTS in m.additional_kwargs for m in messages):
                    self.dropped.add("thoughts")  # they cannot be cut, and most servers can do without them
                    return self.fitted()
                if self.correction:
                    raise ModelError(f"{model.name} gave no usable reply: {self.correction[-1].text}") from None
                raise model.too_small(error.needed + limit - room, self.budget) from None
            sent = wire.outgoing(cut, is_strict or may_be_strict, is_strict)
            if (over := sum(sent.parts(model.name).values()) - limit) <= 0:
                return sent, was_cut
            room -= over

    def send(self, request: Request, reply_tokens: int, config: RunnableConfig, is_shown: bool) -> AIMessage:
        """An answer streams when its reader waits for tokens. LangChain itself sees to that for a graph's reader."""
        model, held, refuses = self.model, control(), self.model.habits.refuses
        effort = clients.effort(model.chat, request, self.purpose, self.settings.reasoning_effort)
        effort = None if "effort" in refuses and not self.settings.reasoning_effort else effort
        streams = is_shown and "stream" not in refuses
        chat, completions = clients.bound(model.client or model.chat, request, reply_tokens, effort, streams, refuses)

        def ask() -> Any:
            if not (streams and held.tokens):
                return chat.invoke(list(request.messages), config)
            chunks = []
            for chunk in chat.stream(list(request.messages), config):
                held.pause()
                chunks.append(chunk)
            return message_chunk_to_message(chunks[0] + chunks[1:] if chunks[1:] else chunks[0])

        provider = provider_of(model.chat)
        try:
            # A client that we do not know may hang on something other than a socket, so it gets a thread to abandon.
            reply = (hanging_up_after if provider else within)(self.settings.timeout, ask)
        except IncompleteStreamError as error:
            if not error.raw_message or ending(error.raw_message)[0] != "refused":
                raise
            reply = message_chunk_to_message(error.raw_message)
        finally:
            used: dict[Feature, object] = {
                "responses": completions and not completions.was_used,
                "stream": streams,
                "effort": effort,
                "forced_choice": request.settings.get("tool_choice"),
                "schema": request.answer_schema,
                "thoughts": any(isinstance(message, AIMessage) for message in request.messages),
                "any_order": not wire.is_in_turn(request),
            }
            for feature in ("completions", "max_tokens", "max_completion_tokens", "no_thoughts"):
                used[feature] = completions and completions.was_used
            self.in_use = {feature for feature, is_used in used.items() if is_used}
        if provider == "ollama" and not reply.response_metadata.get("done"):
            raise IncompleteStreamError(raw_message=reply)
        model.habits.has_responses |= "responses" in self.in_use
        return wire.incoming(reply, self.request, model.name, completions.thoughts if completions else None)

    def recover(self, call: Call, error: Exception, reply_tokens: int) -> float:
        """Prepare the next try and give the wait before it, or give up."""
        fault, wait = faults.classify(error, self.retries), faults.delay(error, self.retries)
        if fault == "overflow":
            self.model.overflowed(faults.in_full(error), call.tokens, reply_tokens)
            return 0
        if fault not in ("key", "quota") and faults.status_of(error) != 429 and self._does_without(error):
            return 0
        self.retries += 1
        can_wait = self.retries <= self.settings.max_retries and wait <= faults.LONGEST_WAIT
        if fault in ("passing", "unreachable") and can_wait:
            return wait
        summarizes = self.purpose == "summarizer" and self.model.name != self.settings.model
        raise faults.giving_up(fault, self.model.name, call.error or "", summarizes) from None

    def _does_without(self, error: Exception) -> bool:
        """Drop one thing that the server refuses, if it names any that the request had."""
        habits, named, status = self.model.habits, faults.refused_features(error), faults.status_of(error)
        chat = self.model.chat
        is_elsewhere = getattr(chat, "openai_api_base", None) or provider_of(chat) != "openai"
        # A server that lacks the Responses API says so in any way at all, or only hangs up.
        is_busy = status > 501 or isinstance(error, TimeoutError | IncompleteStreamError)
        if is_elsewhere and not (is_busy or habits.has_responses or clients.is_set_on_responses(chat)):
            named.append("responses")
        if is_elsewhere and status in (400, 422):  # each chat template has its own words for this
            named.append("any_order")
        if (feature := next((each for each in named if each in self.in_use - self.dropped), None)) is None:
            return False
        self.dropped.add(feature)
        if feature == "schema":
            self.model.measures.refused_schemas.add(hash(compact(self.request.answer_schema)))
        elif feature != "thoughts":
            habits.refuses.add(feature)
            habits.refuses.discard(_OPPOSITE.get(feature))
        return True

    def accepts(self, request: Request, call: Call, reply: AIMessage, short_of_money: bool) -> bool:
        """Whether the reply stands. If not, the call says why, and the next try is prepared."""
        model, (end, reason) = self.model, ending(reply)
        call.status = "rejected"
        if end == "refused":
            call.error = f"the model refused ({reason})"
            raise ModelError(f"{model.name} refused to answer ({reason}). Reword the goal, or use another model.")
        if not call.estimated and not model.saw_all(request, call.tokens, call.usage.input_tokens):
            call.error = PROMPT_CUT
            return False
        if end != "whole" or not (reply.text.strip() or reply.tool_calls or reply.invalid_tool_calls):
            call.error = f"the reply was cut off ({reason})" if reason else "the reply was empty"
            self._make_room(call, end == "window", end == "cut", short_of_money)
            return False
        try:
            if reply.invalid_tool_calls:
                raise RejectedError(f"The arguments for {reply.invalid_tool_calls[0]['name']} were not valid JSON.")
            if self.check:
                self.check(reply)
        except RejectedError as error:
            if self._sends_back(call, reply, str(error)):
                return False
        call.status, call.error = "completed", None
        return True

    def _make_room(self, call: Call, filled_window: bool, was_cut: bool, short_of_money: bool) -> None:
        name = self.model.name
        if short_of_money and self.settings.max_cost is not None and not filled_window:
            raise over_the_limit(self.settings.max_cost)
        has_no_more = was_cut and self.model.reply_room(call.tokens, self.reply_tokens) < self.reply_tokens
        if has_no_more or (filled_window and self.enlargements == 2):
            raise WindowError(f"The reply does not fit the limits of {name}. Lower --budget, or use a larger model.")
        if self.enlargements == 2:
            raise ModelError(f"{name} gave no whole reply: {call.error}. Raise CONTEXT_ENGINE_MAX_REPLY_TOKENS.")
        if filled_window:
            self.model.overflowed("", call.tokens, 0)
        self.enlargements += 1

    def _sends_back(self, call: Call, reply: AIMessage, problem: str) -> bool:
        """Prepare a repair. Where there can be none, a lenient call takes the reply as it is, and any other fails."""
        call.error, may_stand = problem, self.lenient and not reply.invalid_tool_calls
        if not self.repairs:
            if may_stand:
                return False
            raise ModelError(f"The {self.purpose} got no usable reply from {self.model.name}. {problem}") from None
        said = reply.text or compact([use["args"] for use in (*reply.tool_calls, *reply.invalid_tool_calls)])
        self.repairs, self.correction = self.repairs - 1, [AIMessage(said), HumanMessage(f"{problem} Reply again.")]
        if may_stand:
            try:
                self.fitted()
            except ModelError:
                return False
        return True
