"""What kind of work an objective asks for, in English or Chinese. In doubt, everything is read."""

import re

from ...reduction import is_general

_LANGUAGE = (
    r"(?:english|(?:simplified |traditional |mandarin )?chinese|mandarin|french|german|spanish|japanese|korean"
    r"|portuguese|italian|russian|arabic|dutch|hindi|vietnamese|thai)"
)
# As a request, and not as in "rates translate into margins" or 翻译费用.
_TRANSLATION = re.compile(
    r"(?:^|[.:;,!?\n]|\b(?:please|and|then|now|just|you(?: to)?|help me)\b)\W*translate\b"
    r"|\btranslate (?:this|it|these|that|all|everything)\b|\bproofread\b|校对"
    rf"|\btranslation of (?:this|these|the (?:whole|full|text))|\b{_LANGUAGE} (?:translation|version)\b"
    rf"|\b(?:put|render|convert|turn|rewrite)\b.{{0,40}}\bin(?:to)? {_LANGUAGE}\b"
    r"|(?:^|[，。：\s请并再]|帮我|全文)翻译(?![费员者])|译[成为]|翻成|翻译(?:一下|[。！]?$)|[改转换][成为]\w{1,3}[文语]",
    re.IGNORECASE,
)
_CONDENSE = re.compile(
    r"\b(?:summari[sz]e|condense|(?:write|give|make)(?: \w+){1,3} (?:summary|brief))\b"
    r"|(?:^|[请并再，和后先我])(?:总结|概括)",
    re.I,
)
_EVERY_ITEM = re.compile(
    r"\b(?:list|extract|find|enumerate|name|identify|give|show|collect|tabulate|what are|who are)\b"
    r"(?: \w+){0,4} (?:all|every|each)\b(?! (?:paragraph|sentence|bullet|point|answer)s?\b)"
    r"|\b(?:complete|full|exhaustive) list\b|^\W*(?:enumerate|all|every)\b"
    r"|\b(?:table|list) of (?:all|every)\b|列出(?![^，。]{0,12}(?:主要|最|前|[两三五\d]+[个条项点]|要点))"
    r"|(?:^\W*(?:please )?list|\ba list of) the "
    r"(?!(?:top|main|key|most|first|last|\d+|two|three|four|five|ten|\w+est)\b)"
    r"|(?:列|找出|提取|给出|写出|整理|摘录)[^，。；]{0,12}(?:所有|全部|每(?![日天周月年]))"
    r"|(?:所有|全部|每[一个位条项])[^。；]{0,20}(?:列出|哪些)"
    r"|逐[一条项]|完整.{0,4}(?:清单|名单|列表)",
    re.IGNORECASE,
)
_SHORTER = re.compile(
    r"\b(?:summar\w+|brief|overview|gist|key points|main points|tl;?dr)\b|总结|概括|摘要|概述|要点", re.IGNORECASE
)
_COUNT = re.compile(
    r"\b(?:how many|how often|count|list)\b|多少[个次条位项处]|几[个次条位项处]|统计|列出|列举", re.IGNORECASE
)
_QUESTION = re.compile(
    r"[?？]|^\W*(?:what|who|when|where|which|why|how|did|does|do|is|are|was|were)\b|什么|多少|为何|如何|怎么|哪|谁|吗",
    re.IGNORECASE,
)
_JSON = re.compile(
    r"\b(?:as|in|into|output|return|give|produce)(?: me)?(?: an?)?(?: valid| plain| one| single)? json\b"
    r"(?! (?:log|file))"
    r"|(?<![\w.])json(?: only|:|\W*$)|[用以成为出] ?json|json ?(?:格式|形式|输出)",
    re.IGNORECASE,
)
_OTHER_FORM = re.compile(
    r"\b(?:as|in|into) (?:an? )?(?:yaml|xml|csv|(?:markdown )?table)\b|[用以成]表格", re.IGNORECASE
)
_REVISION = re.compile(
    r"\b(?:make|rewrite|shorten|translate) (?:it|that)\b|^\W*(?:shorter|longer)|[短长]一[点些]", re.I
)
_WRITING = re.compile(
    r"\b(?:write|rewrite|draft|compose|translate|explain|story|poem|scene|e-?mail)\b|写|翻译|解释|故事|起草",
    re.IGNORECASE,
)


def is_translation(objective: str) -> bool:
    """Whether all of a text is to be put into another language, or corrected."""
    return bool(_TRANSLATION.search(objective)) and not _CONDENSE.search(objective)


def is_exhaustive(objective: str) -> bool:
    """Whether a shorter result would be a wrong one."""
    listing = _EVERY_ITEM.search(objective)
    # In "summarize, and give all the figures" the list is a detail; in "list all, with a summary of each" it leads.
    return is_translation(objective) or bool(listing and not _SHORTER.search(objective, 0, listing.end()))


def is_question(objective: str) -> bool:
    return bool(_QUESTION.search(objective)) and not _SHORTER.search(objective)


def is_summary(objective: str) -> bool:
    return is_general(objective) or bool(_SHORTER.search(objective))


def needs_everything(objective: str) -> bool:
    return is_general(objective) or is_exhaustive(objective) or bool(_COUNT.search(objective))


def names_a_form(objective: str) -> bool:
    return asks_for_json(objective) or bool(_OTHER_FORM.search(objective))


def asks_for_json(objective: str) -> bool:
    return bool(_JSON.search(objective))


def is_revision(goal: str) -> bool:
    return bool(_REVISION.search(goal))


def needs_writing(goal: str) -> bool:
    return bool(_WRITING.search(goal))
