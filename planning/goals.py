"""Telling the instruction in a goal from the text that was pasted with it."""

import re
from itertools import takewhile

from ..reduction import count_tokens

LONGEST_GOAL = 600  # tokens: a longer goal holds pasted text
_WINDOW = 1500  # characters at each end, where the instruction is looked for
_SHORT_LINE = 80  # tokens of a first or last line that is kept although it does not read as an instruction

_VERB = (
    r"summari[sz]e|write|rewrite|translate|explain|list|extract|give|tell|find|answer|describe|compare|analy[sz]e"
    r"|draft|make|create|turn|read|review|identify|check|proofread|shorten|condense|count|show|keep|use|focus|do not"
    r"|don't|reply|respond|include|mention|can you|could you|i need|i want|i'd like|tl;?dr|question|task|here is|here's"
)
_INSTRUCTION = re.compile(
    rf"^[\W\d]*(?:(?:now|then|and|also),? )?(?:please|{_VERB})\b"
    r"|\b(?:the following|(?:text|report|document|the) (?:above|below))\b"
    r"|^[\W\d]*(?:请|帮|麻烦|把|将|用|给|写|总结|概括|翻译|列出|分析|解释|提取|根据|问题|回答)|以上|以下|上面|下面|上文|下文|上述|[?？]\s*$",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?:](?=\s)|[。！？：]|$)", re.MULTILINE)


def lift(goal: str, budget: int) -> tuple[str, str | None]:
    """The instruction, and the pasted text if there is any. In doubt a sentence goes to both, so none is lost."""
    if count_tokens(goal) <= min(LONGEST_GOAL, max(budget // 3, 200)):
        return goal, None
    reach = min(_WINDOW, len(goal) // 3)
    first = list(_SENTENCE.finditer(goal, 0, reach))[:-1]  # the innermost of each end may be cut
    last = list(_SENTENCE.finditer(goal, len(goal) - reach))[:0:-1]
    first = first[: next((at + 1 for at, found in enumerate(first) if found[0].endswith((":", "："))), None)]
    opening, closing = (list(takewhile(lambda found: _INSTRUCTION.search(found[0]), end)) for end in (first, last))
    start = opening[-1].end() if opening else 0
    end = closing[-1].start() if closing and not opening else len(goal)
    instruction = "\n".join(filter(None, [_own_words(first, opening), _own_words(last, closing)]))
    return instruction or "Summarize this text.", goal[start:end].strip()


def _own_words(sentences: list[re.Match[str]], instructions: list[re.Match[str]]) -> str:
    """What the user wrote at one end, whose sentences come from the outside in: its instructions, or its short line."""
    if not sentences:
        return ""
    outermost_line = list(takewhile(lambda found: "\n" not in _covering([sentences[0], found]), sentences))
    for candidate in (outermost_line, sentences[:1]):
        if len(candidate) > len(instructions) and count_tokens(_covering(candidate)) <= _SHORT_LINE:
            return _covering(candidate)
    return _covering(instructions) if instructions else ""


def _covering(sentences: list[re.Match[str]]) -> str:
    return sentences[0].string[min(s.start() for s in sentences) : max(s.end() for s in sentences)].strip()
