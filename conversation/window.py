"""The view of a conversation that one request gets: rules and summary, the latest turns, and what is recalled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from ..reduction import clip, reduce
from .memory import RECALL, RULES, SUMMARY, Memory
from .messages import groups, last_request, size, transcript, with_text
from .rules import standing

_BLOCK = 0.25  # of the room: turns are set aside this much at a time, so the prompt's prefix seldom changes


@dataclass(frozen=True)
class Past:
    """The turns before the window: in brief, and whole on demand."""

    memory: Memory = field(default_factory=Memory)
    transcript: Callable[[], str] = str


def view(messages: Sequence[BaseMessage], past: Past, question: str, room: int, model: str) -> list[BaseMessage]:
    """The messages to send. Old ones that do not fit are set aside for this request, where recall still finds them."""
    memory, task = past.memory, last_request(messages)
    kept, aside = _set_aside(messages, task, room, bool(memory.last_id), model)
    if not (aside or memory.last_id):
        return kept
    notes = []
    if rules := standing(memory.rules, aside, int(RULES * room) + 20):
        notes.append("The user's earlier instructions, which still stand:\n" + "\n".join(f"- {r}" for r in rules))
    if memory.summary:
        notes.append(f"Summary of the conversation so far:\n{clip(memory.summary, int(SUMMARY * room) + 60, model)}")
    earlier = "\n\n".join(filter(None, [past.transcript(), transcript(aside)]))
    found = reduce(earlier, question, max(int(RECALL * room), 1), relevant_only=True, model=model)
    if task and found.matched and found.text:
        recalled = with_text(task, f"<earlier_conversation>\n{found.text}\n</earlier_conversation>\n\n{task.text}")
        kept = [recalled if message is task else message for message in kept]
    return with_system(kept, "\n\n".join(notes))


def with_system(messages: Sequence[BaseMessage], text: str) -> list[BaseMessage]:
    """The messages with text added to the system prompt. Many chat templates allow only one, at the start."""
    if not text:
        return list(messages)
    if not messages or not isinstance(messages[0], SystemMessage):
        return [SystemMessage(text), *messages]
    content = messages[0].content  # blocks may carry a provider's cache marks
    longer = f"{content}\n\n{text}" if isinstance(content, str) else [*content, {"type": "text", "text": f"\n\n{text}"}]
    return [messages[0].model_copy(update={"content": longer}), *messages[1:]]


def _set_aside(
    messages: Sequence[BaseMessage], task: BaseMessage | None, room: int, remembers: bool, model: str
) -> tuple[list[BaseMessage], list[BaseMessage]]:
    units = groups(messages)
    sizes = [sum(size(message, model) for message in unit) for unit in units]
    if sum(sizes) <= room and not remembers:
        return list(messages), []
    # Only a message with an id is history; the others were put in for this request.
    old = [
        at
        for at, (first, *_) in enumerate(units[:-1])
        if first.id and first is not task and not isinstance(first, SystemMessage)
    ]
    # A huge tool result is cut later. It should not push out the turns around it.
    sizes = [min(tokens, room // 3) if len(unit) > 1 else tokens for unit, tokens in zip(units, sizes, strict=True)]
    excess = sum(sizes) - (1 - RECALL - RULES - (SUMMARY if remembers else 0)) * room
    gone: set[int] = set()
    block = 0
    for at in old:
        starts_turn = not isinstance(units[at][0], AIMessage) or len(units[at]) > 1
        if starts_turn and (not gone or block >= _BLOCK * room):
            if excess <= 0:
                break
            block = 0
        gone.add(at)
        block += sizes[at]
        excess -= sizes[at]
    kept = [message for at, unit in enumerate(units) if at not in gone for message in unit]
    return kept, [message for at in sorted(gone) for message in units[at]]
