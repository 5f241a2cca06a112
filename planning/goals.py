"""Telling the instruction in a goal from the text that was pasted with it."""

import re

from ..reduction import count_tokens

LONGEST_GOAL = 600  # tokens: a longer goal holds pasted text
_WINDOW = 1500  # characters at each end, where the instruction is looked for
_PLAIN_END = 80  # tokens of an end that is kept although it does not read as an instruction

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
_PIECE = re.compile(r"[^\n]+?(?:[.!?:](?=\s)|[。！？：]|$)", re.MULTILINE)


def lift(goal: str, budget: int) -> tuple[str, str | None]:
    """The instruction, and the pasted text if there is any. In doubt a sentence goes to both, so none is lost."""
    if count_tokens(goal) <= min(LONGEST_GOAL, max(budget // 3, 200)):
        return goal, None
    reach = min(_WINDOW, len(goal) // 3)
    first = [match.span() for match in _PIECE.finditer(goal, 0, reach)][:-1]
    last = [match.span() for match in _PIECE.finditer(goal, len(goal) - reach)][:0:-1]
    head, opens = _end(goal, first)
    tail, closes = _end(goal, last)
    ends = [goal[slice(*span)].strip() for span in (head, tail) if span]
    start = head[1] if head and opens else 0
    end = tail[0] if tail and closes and not opens else len(goal)
    return "\n".join(ends) or "Summarize this text.", goal[start:end].strip()


def _end(goal: str, pieces: list[tuple[int, int]]) -> tuple[tuple[int, int] | None, bool]:
    """The span to keep of the sentences at one end, taken from the outside in, and whether it is an instruction."""
    lines: list[list[tuple[int, int]]] = []
    for before, piece in zip([None, *pieces], pieces, strict=False):
        if before is None or "\n" in goal[min(before[1], piece[1]) : max(before[0], piece[0])]:
            lines.append([])
        lines[-1].append(piece)
    # A short line at the very end was written by the user, all of it. A long one runs on into the pasted text.
    alone = len(lines) > 1 and count_tokens(goal[slice(*_covering(lines[0]))]) <= 2 * _PLAIN_END
    units = lines[:-1] if alone else [[piece] for piece in pieces]
    taken: list[tuple[int, int]] = []
    for unit in units:
        if not any(_INSTRUCTION.search(goal[slice(*piece)]) for piece in unit):
            break
        taken += unit
    if taken:
        return _covering(taken), True
    plain = _covering(units[0]) if units else None
    return (plain if plain and count_tokens(goal[slice(*plain)]) <= _PLAIN_END else None), False


def _covering(spans: list[tuple[int, int]]) -> tuple[int, int]:
    return min(spans)[0], max(spans)[1]
