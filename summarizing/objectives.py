"""What kind of work an objective asks for, in English or Chinese. In doubt, everything is read."""

import re

from ..reduction import is_general

_TRANSLATION = re.compile(
    r"\btranslate\b|\btranslation of (?:this|these|the (?:whole|full|text))|翻译|译成|译为|翻成", re.I
)
_CONDENSE = re.compile(
    r"\b(?:summari[sz]e|condense|(?:write|give|make)(?: \w+){1,3} (?:summary|brief))\b|总结|概括", re.I
)
_EVERY_ITEM = re.compile(
    r"\b(?:list|extract|find|enumerate|name|identify|give|show|collect|tabulate|keep|what are|who are)\b"
    r"(?: \w+){0,4} (?:all|every|each)\b|\b(?:complete|full|exhaustive) list\b|^\W*(?:enumerate|all|every)\b"
    r"|(?:列|找|提取|给|写|整理|摘录).{0,12}(?:所有|全部|每)|(?:所有|全部|每[一个位条项]).{0,20}(?:列|哪些)|逐[一条项]|完整.{0,4}(?:清单|名单|列表)",
    re.IGNORECASE,
)
_SHORTER = re.compile(
    r"\b(?:summar|brief|overview|gist|key points|main points|tl;?dr)|总结|概括|摘要|概述|要点", re.IGNORECASE
)
_COUNT = re.compile(
    r"\b(?:how many|how often|count|list)\b|多少[个次条位项处]|几[个次条位项处]|统计|列出|列举", re.IGNORECASE
)
_QUESTION = re.compile(
    r"[?？]|^\W*(?:what|who|when|where|which|why|how|did|does|do|is|are|was|were)\b|什么|多少|为何|如何|怎么|哪|谁|吗",
    re.IGNORECASE,
)
_FORM = re.compile(r"json|yaml|xml|csv|\b(?:as|in|into) a (?:markdown )?table\b|表格", re.IGNORECASE)
_WRITING = re.compile(
    r"\b(?:write|rewrite|draft|compose|translate|explain|story|poem|scene|e-?mail|shorter|longer)\b|写|翻译|解释|故事|起草",
    re.IGNORECASE,
)


def is_translation(objective: str) -> bool:
    """Whether all of a text is to be put into another language."""
    return bool(_TRANSLATION.search(objective)) and not (_CONDENSE.search(objective) or _QUESTION.match(objective))


def is_exhaustive(objective: str) -> bool:
    """Whether a shorter result would be a wrong one."""
    return is_translation(objective) or (bool(_EVERY_ITEM.search(objective)) and not _SHORTER.search(objective))


def is_question(objective: str) -> bool:
    return bool(_QUESTION.search(objective)) and not _SHORTER.search(objective)


def is_summary(objective: str) -> bool:
    return is_general(objective) or bool(_SHORTER.search(objective))


def needs_everything(objective: str) -> bool:
    return is_general(objective) or is_exhaustive(objective) or bool(_COUNT.search(objective))


def names_a_form(objective: str) -> bool:
    return bool(_FORM.search(objective))


def asks_for_json(objective: str) -> bool:
    return bool(
        re.search(r"\b(?:as|in|into|a|an|output|return)(?: \w+)? json\b|json ?(?:格式|形式|输出|$)", objective.lower())
    )


def needs_writing(goal: str) -> bool:
    return bool(_WRITING.search(goal))
