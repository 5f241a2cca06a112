"""The view of a conversation that one request gets: rules and summary, the latest turns, and what is recalled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage, HumanMessage

from ...models.messages import groups, is_history, last_request, size, transcript, with_system, with_text
from ...reduction import clip, count_tokens
from .memory import RECALL, RULES, SUMMARY, Memory
from .recall import recall
from .rules import standing

_RULES = (
    "The user's own words from earlier turns. Lasting instructions in them still stand, the later over the earlier:"
)
_SUMMARY = "Summary of the conversation so far:"
_HEADINGS = 60  # tokens
_BLOCK = 0.25  # of the room: turns are set aside this much at a time, so the prompt's prefix seldom changes


@dataclass(frozen=True)
class Past:
    """The turns before the window: in brief, and whole on demand."""

    memory: Memory = field(default_factory=Memory)
    transcript: Callable[[], str] = str

    def view(
        self,
        messages: Sequence[BaseMessage],
        question: str,
        limit: int,
        room: int,
        model: str,
        scrub: Callable[[str], str],
    ) -> list[BaseMessage]:
        """The messages to send. Old ones that do not fit are set aside for this request, where recall still finds them.

        `room` is what the schemas leave of the `limit`. It goes to the present, then to the rules, the last exchange,
        the summary and recall, and last to the other turns.
        """
        memory, task, units = self.memory, last_request(messages), groups(messages)
        old = _old(units, task)
        last = _last_exchange(units, old, task)
        weights = [
            _weight(sum(size(message, model) for message in unit), room // 2 if at in old and at not in last else room)
            for at, unit in enumerate(units)
        ]
        if not memory.last_id and (not old or sum(weights) <= room):
            return list(messages)

        for_rules = min(int(RULES * limit), room // 4)
        spare = room - for_rules - _HEADINGS - sum(weight for at, weight in enumerate(weights) if at not in old)
        if spare < min(sum(weights[at] for at in last), room // 2):  # the request brings material of its own
            last = []
        spare -= sum(weights[at] for at in last)
        summary = clip(scrub(memory.summary), min(int(SUMMARY * limit), spare), model)
        spare -= count_tokens(summary, model)
        for_recall = min(int(RECALL * limit), spare)
        gone = _set_aside(units, {at: weights[at] for at in sorted(old) if at not in last}, spare - for_recall, room)

        kept = [message for at, unit in enumerate(units) if at not in gone for message in unit]
        aside = [message for at in sorted(gone) for message in units[at]]
        earlier = "\n\n".join(filter(None, [self.transcript(), transcript(aside)]))
        if task and (found := recall(earlier, question, for_recall, model, scrub)):
            found = found.replace("</earlier_conversation>", "</ earlier_conversation>")
            recalled = with_text(task, f"<earlier_conversation>\n{found}\n</earlier_conversation>\n\n{task.text}")
            kept = [recalled if message is task else message for message in kept]
        rules = "".join(
            f"\n- {rule}" for rule in standing(memory.rules, aside, for_rules, memory.turns, memory.confirmed)
        )
        return with_system(
            kept, "\n\n".join(filter(None, [rules and _RULES + rules, summary and f"{_SUMMARY}\n{summary}"]))
        )

    def present(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """The least that a request can hold: all but the old turns and steps."""
        units = groups(messages)
        old = _old(units, last_request(messages))
        return [message for at, unit in enumerate(units) if at not in old for message in unit]


def _old(units: list[list[BaseMessage]], task: BaseMessage | None) -> set[int]:
    history = [at for at, unit in enumerate(units) if is_history(unit[0])]
    return {at for at in history[:-1] if units[at][0] is not task}


def _last_exchange(units: list[list[BaseMessage]], old: set[int], task: BaseMessage | None) -> list[int]:
    """The question and the answer just before a new request, which "make it shorter" refers to."""
    if not old or any(unit[0] is task for unit in units[: max(old)]):
        return []
    return sorted({max((at for at in old if isinstance(units[at][0], HumanMessage)), default=max(old)), max(old)})


def _weight(tokens: int, room: int) -> int:
    """A huge text is extracted later. It should not push out the turns around it."""
    return tokens if tokens <= 0.85 * room else room // 2


def _set_aside(units: list[list[BaseMessage]], weights: dict[int, int], spare: int, room: int) -> set[int]:
    """The oldest units, until the others fit. What stays begins with a message of the user's, as providers expect."""
    gone: set[int] = set()
    excess, block = sum(weights.values()) - spare, room
    asked = [at for at, unit in enumerate(units) if isinstance(unit[0], HumanMessage) and unit[0].id]
    first_staying = min((at for at in asked if at not in weights), default=0)
    for at, weight in weights.items():
        if block >= _BLOCK * room and (not gone or at > first_staying or isinstance(units[at][0], HumanMessage)):
            if excess <= 0:
                break
            block = 0
        gone.add(at)
        block += weight
        excess -= weight
    return gone
