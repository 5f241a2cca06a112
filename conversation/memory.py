"""What stands in for the turns that have left the window, and when more should leave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from .messages import groups, last_request, size, transcript
from .rules import standing

# Shares of the budget. The gap between the first two is what makes summarizing occasional.
FULL, KEPT, SUMMARY, RULES, RECALL = 0.6, 0.2, 0.1, 0.1, 0.12
REPLIES_BETWEEN_SUMMARIES = 6

OBJECTIVE = (
    "Summarize this conversation for the assistant who will continue it: the user's aims, decisions, names, "
    "figures and open questions. Leave out greetings and small talk."
)


@dataclass(frozen=True)
class Memory:
    summary: str = ""
    rules: list[str] = field(default_factory=list)
    last_id: str | None = None  # the last message that has left the window
    newest_id: str | None = None  # the newest message at that time

    def divide(self, messages: Sequence[BaseMessage]) -> tuple[list[BaseMessage], list[BaseMessage]]:
        """The messages that have left the window, and those in it. System messages and the task never leave."""
        cut, task = _after(self.last_id, messages), last_request(messages)
        stays = [at >= cut or _is_fixed(message, task) for at, message in enumerate(messages)]
        marked = list(zip(messages, stays, strict=True))
        return [message for message, kept in marked if not kept], [message for message, kept in marked if kept]

    def leaving(self, window: Sequence[BaseMessage], budget: int) -> list[BaseMessage]:
        """The oldest messages, once the window is full and the last summary is some replies old."""
        replies = sum(isinstance(message, AIMessage) for message in window[_after(self.newest_id, window) :])
        if self.last_id and replies < REPLIES_BETWEEN_SUMMARIES:
            return []
        units, task = groups(window), last_request(window)
        sizes = [sum(map(size, unit)) for unit in units]
        left = sum(sizes)
        if left <= FULL * budget:
            return []
        leaving: list[BaseMessage] = []
        for unit, tokens in zip(units[:-2], sizes, strict=False):  # the last answer stays, to be rewritten
            if left <= KEPT * budget and not isinstance(unit[0], AIMessage):
                break
            if not _is_fixed(unit[0], task):
                leaving += unit
                left -= tokens
            if left <= KEPT * budget and len(unit) > 1:
                break
        return leaving

    def folded(
        self, leaving: Sequence[BaseMessage], newest: BaseMessage, budget: int, summarize: Callable[[str, int], str]
    ) -> "Memory":
        """This memory with the leaving messages taken in. `summarize` gets a text and the tokens that it may use."""
        text = "\n\n".join(filter(None, [self.summary, transcript(leaving)]))
        rules = standing(self.rules, leaving, int(RULES * budget))
        return Memory(summarize(text, int(SUMMARY * budget)), rules, leaving[-1].id, newest.id)


def _is_fixed(message: BaseMessage, task: BaseMessage | None) -> bool:
    return message is task or message.id is None or isinstance(message, SystemMessage)


def _after(message_id: str | None, messages: Sequence[BaseMessage]) -> int:
    return next((at + 1 for at, message in enumerate(messages) if message_id and message.id == message_id), 0)
