"""A "not found" in a model's own words. The wording is a guess, so a note is dropped only if it tells nothing new."""

import re

_LABEL = re.compile(r"[\[【［]|#\d")
_TEXT = r"\b(?:text|excerpt|passage|context)s?\b|[文段]中|[原本该此]文|文本|片段|摘录"
_ABSENT = re.compile(
    r"(?:\bnot|n['’]t|\bcannot|\bunable to|\bnothing|\bnone) (?:\w+ )?"
    r"(?:mention(?:ed)?|find|found(?! (?:guilty|liable))|stated?|specif(?:y|ied)|say|determined?)\b"
    r"|\b(?:no|nothing) (?:\w+ )?(?:mention|information|answer|details|relevant)\b"
    rf"|(?:{_TEXT}|\bdocuments?\b)(?: \w+)? (?:do(?:es)?(?: not|n['’]t)|(?:has|have|contains?|gives?) no|is silent)\b"
    r"|\bnot (?:\w+ )?in (?:the|this|these) (?:\w+ )?(?:text|excerpt|passage|context|document)s?\b"
    r"|^\W*(?:unknown|not (?:available|provided|given)|不详|未知|无)\W*$"
    r"|(?:未能?|没有?|无法)(?:明确|具体|直接)?(?:提及|提到|找到|说明|确定)|找不到|(?:没有|无)(?:相关|有关|关于)"
    rf"|(?:{_TEXT})[里中]?并?(?:未|没有)(?:明确)?(?:提及|提到|找到|说明|提供|包含)?"
)
_FILLER = re.compile(
    rf"{_TEXT}|\b(?:the|this|these|an?|any|it|there|is|are|do|does|in|of|on|about|given|provided|relevant|found"
    r"|mention|contain|provide|say|state|specify|information|number)\b|相关|有关|关于|任何|信息|内容|数量|[的在中]"
)
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


def sounds_absent(note: str) -> bool:
    """Whether a line that cites nothing seems to say that the answer is not there."""
    return any(_ABSENT.search(line) and not _LABEL.search(line) for line in note.lower().splitlines())


def is_only_absence(note: str, asked: str) -> bool:
    """Whether the note is a bare "not found", or one clause that says of the text that it lacks what was asked."""
    if not sounds_absent(note) or _LABEL.search(note) or re.search(r"[,;:.，；：。\n]\W*\w", note):
        return False
    own = set(_WORD.findall(_FILLER.sub(" ", _ABSENT.sub(" ", note.lower()))))
    return own <= set(_WORD.findall(asked.lower()) if re.search(_TEXT, note.lower()) else ())
