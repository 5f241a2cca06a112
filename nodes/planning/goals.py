"""Telling the instruction in a goal from the text that was pasted with it."""

import re
from itertools import pairwise, takewhile

from ...reduction import count_tokens
from ...runtime.conversation.pasted import GAP

LONGEST_GOAL = 600  # tokens: a longer goal holds pasted text, unless it reads as instructions throughout
_WINDOW = 4000  # characters at each end, where the instruction is looked for
_SHORT = 100  # characters of a greeting, a role or a signature
_DOUBT = 700  # characters of each end that are kept when neither has a plain instruction
_COLONS = (":", "：")
_ASIDES, _ASIDE_LINES = 3, 8  # such sentences, or such lines, may stand between an end and its instruction

_TASK_VERB = (
    r"summari[sz]e|sum up|write|rewrite|translate|explain|list|extract|describe|compare|analy[sz]e|draft|review"
    r"|identify|proofread|shorten|condense|(?:give|tell|show) me"
)
_TASK = re.compile(
    rf"(?:^[\W\d]*(?:(?:now|then|so|and|also),? )?|\b(?:please|kindly|you|you to) )(?:{_TASK_VERB})\b(?! of\b)"
    r"|(?:^|请你?|帮我|麻烦你?)[^，。]{0,12}(?:总结|概括|翻译|列出|改写|提取|起草|分析|解释|审阅|比较)",
    re.IGNORECASE,
)
_VERB = (
    r"give|tell|find|answer|make|create|turn|put|read|check|count|show|keep|use|focus|do not|don't|reply|respond"
    r"|include|mention|tl;?dr|question|task|here is|here's"
)
_INSTRUCTION = re.compile(
    rf"{_TASK.pattern}|^[\W\d]*(?:(?:now|then|so|and|also|hi|hello),? )?(?:{_VERB})\b(?! of\b)"
    r"|\b(?:please|(?:can|could|would) you|I(?:['’]d| would) (?:like|love|be|appreciate)|I (?:need|want))\b"
    r"|\b(?:the following|(?:text|report|document|the) (?:above|below))\b"
    r"|^[\W\d]*(?:请|帮|麻烦|把|将|用|给|写|分析|解释|根据|问题|回答)|[，,](?:请|麻烦)|帮我|我(?:想|需要)"
    r"|(?:以上|以下|上面|下面)的?(?:内容|文|这|是|材料|报告|合同)|上文|下文|[?？]\s*$",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]e|[Mm]y|Thanks|Cheers|[Rr]egards)\b|谢谢|我(?!们|国|公司)")
_REQUIREMENT = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)、])|\b(?:you|your|should|must|avoid|never)\b|不要|必须|要求", re.I)
# A colon after one word, as in "Task:", is a label and ends no sentence. Nor does the stop of a list's number.
_SENTENCE = re.compile(
    r"(?: *(?:\w{1,8}[:：]|\d{1,2}\.))?[^\n]+?(?:[.!?:](?=\s)|[。！？：]|$)", re.MULTILINE | re.ASCII
)
_BLANK = re.compile(r"\n\s*\n")
_SAYS = re.compile(r"[:：] ?\S|[.!?。！？]$")  # unlike a title
_BETWEEN_TEXTS = re.compile(r"(?<=\n\n)[^\n]{1,200}[:：](?=[ \t]*\n)")

Sentences = list[re.Match[str]]


def lift(goal: str, budget: int) -> tuple[str, str | None]:
    """The instruction, and the pasted text if there is any. In doubt a sentence goes to both, so none is lost."""
    tokens = count_tokens(goal)
    if tokens <= min(LONGEST_GOAL, max(budget // 3, 200)) or (tokens <= budget // 2 and _is_a_specification(goal)):
        return goal, None
    reach = min(_WINDOW, len(goal) * budget // (4 * tokens), len(goal) * 2 // 3)
    head = _End(list(_SENTENCE.finditer(goal, 0, reach))[:-1])  # the innermost of each end may be cut
    tail = _End(list(_SENTENCE.finditer(goal, len(goal) - min(reach, len(goal) // 3)))[:0:-1])
    opening, closing = head.instructions(tail), tail.instructions(head)
    introduces = head.is_sure and bool(opening) and opening[-1][0].endswith(_COLONS)
    start = opening[-1].end() if introduces or (opening and head.asks and not closing) else 0
    end = closing[-1].start() if closing and tail.asks and not opening else len(goal)
    has_task = head.asks or tail.asks or _holds_a_task(opening + closing)
    is_sure = introduces or has_task
    parts = list(filter(None, [head.own_words(opening, tail, is_sure), tail.own_words(closing, head, is_sure)]))
    if not has_task:  # it may stand between two texts
        parts[1:1] = [line for line in _BETWEEN_TEXTS.findall(goal, reach) if _TASK.search(line)][:1]
    instruction = GAP.join(parts) + (GAP if len(parts) == 1 and not is_sure else "")
    return instruction or "Summarize this text.", goal[start:end].strip()


def _is_a_specification(goal: str) -> bool:
    sentences = _SENTENCE.findall(goal)
    return 2 * sum(map(_is_a_demand, sentences)) > len(sentences)


class _End:
    """The sentences at one end of a goal, from the outside in."""

    def __init__(self, sentences: Sentences) -> None:
        self._sentences = sentences
        self._lines = _whole_lines(sentences)
        self._before = list(takewhile(lambda found: not _INSTRUCTION.search(found[0]), sentences))
        self._run = _run(sentences[len(self._before) :])
        self._is_near = bool(self._run) and self._has_only_asides_before()
        self.is_sure = self._is_near or _holds_a_task(self._run)
        self.asks = self._is_near and (_holds_a_task(self._run) or any(found[0][-1] in "?？" for found in self._run))

    def instructions(self, other: "_End") -> Sentences:
        """All up to the end of the first instructions. The further in, the likelier they are the text's own."""
        depth = len(_covering(self._before))
        if other.asks:
            counts = self._is_near and (depth <= 3 * _SHORT or (self.asks and depth <= _DOUBT))
        else:
            counts = self.is_sure or depth <= 2 * _DOUBT
        return self._before + self._run if self._run and counts else []

    def own_words(self, instructions: Sentences, other: "_End", is_sure: bool) -> str:
        """What the user may have written at this end. `is_sure` says whether either end has a plain instruction."""
        taken, rest = instructions, self._sentences[len(instructions) :]
        if taken and not (_holds_a_task(taken) or other.asks):  # as in "Can you help?", with the task further on
            between = list(takewhile(lambda found: not _TASK.search(found[0]), rest))
            taken = taken + between + later if (later := _run(rest[len(between) :])) else taken
        taken = taken + self._requirements(len(taken)) if taken else self._personal_lines()
        taken = taken + self._margin()
        if not is_sure:
            taken = taken + [each for each in self._sentences if len(_covering([self._sentences[0], each])) < _DOUBT]
        return _covering(taken)

    def _requirements(self, taken: int) -> Sentences:
        """What belongs to the instructions: the rest of their line, and what then reads as a demand."""
        last, rest = self._sentences[taken - 1], self._sentences[taken:]
        if last[0].endswith(_COLONS):
            return list(takewhile(lambda found: _REQUIREMENT.search(found[0]), rest))
        line = next((line for line in self._lines if last in line), [])
        return list(takewhile(lambda found: found in line or _is_a_demand(found[0]), rest))

    def _margin(self) -> Sentences:
        """The short lines between this end and the body, such as "Length: 100 words", as far as they say something.

        Where the body's lines are short too, only a blank line tells the two apart.
        """
        lines = list(takewhile(_is_short, self._lines))
        if len(lines) > _ASIDE_LINES or _is_short(self._sentences[sum(map(len, lines)) :]):
            gaps = (at for at, pair in enumerate(pairwise(lines), 1) if _BLANK.search(_covering([*pair[0], *pair[1]])))
            lines = lines[:end] if (end := next(gaps, len(lines))) <= _ASIDE_LINES else []
        said = [at for at, line in enumerate(lines, 1) if _SAYS.search(_covering(line))]
        return [found for line in lines[: max(said, default=0)] for found in line]

    def _personal_lines(self) -> Sentences:
        """The outermost short line, or the short lines up to the one after the last that speaks of the user."""
        lines = list(takewhile(lambda line: len(_covering(line)) <= 2 * _SHORT, self._lines[:_ASIDE_LINES]))
        last = max((at for at, line in enumerate(lines[:_ASIDES]) if _PERSONAL.search(_covering(line))), default=-1)
        return [found for line in lines[: last + 2] for found in line]

    def _has_only_asides_before(self) -> bool:
        """Short sentences, short lines such as a signature's, or background on the instruction's own line."""
        if len(self._before) <= _ASIDES and all(len(found[0]) <= _SHORT for found in self._before):
            return True
        lines = list(takewhile(lambda line: self._run[0] not in line, self._lines))
        is_short = all(len(_covering(line)) <= _SHORT for line in lines)
        return is_short and len(lines) < min(len(self._lines), _ASIDE_LINES)


def _whole_lines(sentences: Sentences) -> list[Sentences]:
    """The sentences by line, less the innermost line, which goes on into the pasted text."""
    lines = [sentences[:1]]
    for outer, inner in pairwise(sentences):
        if "\n" in _covering([outer, inner]):
            lines.append([])
        lines[-1].append(inner)
    return lines[:-1]


def _run(sentences: Sentences) -> Sentences:
    """The instructions that these begin with, on one line and up to a colon that presents the pasted text."""
    run = list(takewhile(lambda found: _INSTRUCTION.search(found[0]), sentences))
    run = [found for found in run if "\n" not in _covering([run[0], found])]
    return run[: next((at + 1 for at, found in enumerate(run) if found[0].endswith(_COLONS)), None)]


def _is_short(line: Sentences) -> bool:
    return len(_covering(line).encode(errors="replace")) <= 2 * _SHORT


def _is_a_demand(sentence: str) -> bool:
    return bool(_INSTRUCTION.search(sentence) or _REQUIREMENT.search(sentence))


def _holds_a_task(sentences: Sentences) -> bool:
    return any(_TASK.search(found[0]) for found in sentences)


def _covering(sentences: Sentences) -> str:
    if not sentences:
        return ""
    return sentences[0].string[min(s.start() for s in sentences) : max(s.end() for s in sentences)].strip()
