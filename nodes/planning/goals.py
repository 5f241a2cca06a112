"""Telling the instruction in a goal from the text that was pasted with it."""

import re
from itertools import takewhile

from ...reduction import count_tokens

LONGEST_GOAL = 600  # tokens: a longer goal holds pasted text, unless it reads as instructions throughout
_WINDOW = 3000  # characters at each end, where the instruction is looked for
_SHORT = 100  # characters of a greeting, a role or a signature
_ASIDES = 3  # such sentences may stand between an end and its instruction

_VERB = (
    r"summari[sz]e|write|rewrite|translate|explain|list|extract|give|tell|find|answer|describe|compare|analy[sz]e"
    r"|draft|make|create|turn|put|read|review|identify|check|proofread|shorten|condense|count|show|keep|use|focus"
    r"|do not|don't|reply|respond|include|mention|can you|could you|i need|i want|i'd like|tl;?dr|question|task"
    r"|here is|here's"
)
_INSTRUCTION = re.compile(
    rf"^[\W\d]*(?:(?:now|then|and|also|hi|hello),? )?(?:please|{_VERB})\b(?! of\b)"
    r"|\b(?:the following|(?:text|report|document|the) (?:above|below))\b"
    r"|^[\W\d]*(?:请|帮|麻烦|把|将|用|给|写|总结|概括|翻译|列出|分析|解释|提取|根据|问题|回答)"
    r"|(?:以上|以下|上面|下面)的?(?:内容|文|这|是|材料|报告|合同)|上文|下文|[?？]\s*$",
    re.IGNORECASE,
)
_REQUIREMENT = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)、])|\b(?:you|your|should|must|avoid|never)\b|不要|必须|要求", re.I)
# A colon after one word, as in "Task:", is a label and ends no sentence. Nor does the stop of a list's number.
_SENTENCE = re.compile(
    r"(?: *(?:\w{1,8}[:：]|\d{1,2}\.))?[^\n]+?(?:[.!?:](?=\s)|[。！？：]|$)", re.MULTILINE | re.ASCII
)

Sentences = list[re.Match[str]]


def lift(goal: str, budget: int) -> tuple[str, str | None]:
    """The instruction, and the pasted text if there is any. In doubt a sentence goes to both, so none is lost."""
    tokens = count_tokens(goal)
    if tokens <= min(LONGEST_GOAL, max(budget // 3, 200)) or (tokens <= budget // 2 and _is_a_specification(goal)):
        return goal, None
    reach = min(_WINDOW, budget, len(goal) // 3)
    first = list(_SENTENCE.finditer(goal, 0, reach))[:-1]  # the innermost of each end may be cut
    last = list(_SENTENCE.finditer(goal, len(goal) - reach))[:0:-1]
    opening, closing = _instructions(first), _instructions(last)
    introduces = bool(opening) and opening[-1][0].endswith((":", "："))
    start = opening[-1].end() if opening and (introduces or not closing) else 0
    end = closing[-1].start() if closing and not opening else len(goal)
    unsure = not (opening or closing)
    ends = (_own_words(first, opening, unsure), _own_words(last, closing, unsure))
    return "\n".join(filter(None, ends)) or "Summarize this text.", goal[start:end].strip()


def _is_a_specification(goal: str) -> bool:
    sentences = _SENTENCE.findall(goal)
    return 2 * sum(bool(_INSTRUCTION.search(s) or _REQUIREMENT.search(s)) for s in sentences) > len(sentences)


def _instructions(sentences: Sentences) -> Sentences:
    """Of the sentences at one end, from the outside in, those up to the last of the first run of instructions."""
    taken = 0
    for at, sentence in enumerate(sentences):
        if _INSTRUCTION.search(sentence[0]):
            taken = at + 1
            if sentence[0].endswith((":", "：")):  # the pasted text follows
                break
        elif taken or at >= _ASIDES or len(sentence[0]) > _SHORT:
            break
    return sentences[:taken]


def _own_words(sentences: Sentences, instructions: Sentences, unsure: bool) -> str:
    """What the user wrote at one end: the instructions with the requirements beside them, or else a short line."""
    rest = sentences[len(instructions) :]
    if instructions:
        return _covering(instructions + list(takewhile(lambda found: _REQUIREMENT.search(found[0]), rest)))
    line = list(takewhile(lambda found: "\n" not in _covering([rest[0], found]), rest))
    if line and len(line) < len(rest) and len(_covering(line)) <= 2 * _SHORT:
        return _covering(line)
    return _covering(rest[:1]) if rest and unsure else ""


def _covering(sentences: Sentences) -> str:
    return sentences[0].string[min(s.start() for s in sentences) : max(s.end() for s in sentences)].strip()
