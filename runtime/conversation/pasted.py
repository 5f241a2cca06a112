"""Telling what a user typed from what they pasted or quoted, which can set no rule.

In doubt a sentence counts as pasted: a rule that is missed comes back by recall, and a planted one would be obeyed.
"""

import re

from ...reduction import count_tokens

GAP = "\n…\n"  # stands in a goal where its pasted text was lifted out

_LEFT_OUT = "\ufffc\n"  # stands for a text whose end is marked
_MOST_TYPED = 600  # tokens: a longer message holds pasted text
_END = 400  # characters at each end of it that the user may have typed
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=\S)|(?<=\b(?:Dr|Mr|Ms|vs))\.|(?<=\.[a-z])\.)+[.!?。！？]?[”’」]?")

_MAIL = r"(?:e-?mails?|mail|messages?|letter|memo|note|notice|sms|reply|ticket|invoice|post|comment)"
_MAIL_ZH = r"(?:邮件|来信|封信|消息|短信|微信|通知|留言|函)"
_NAMES_MAIL = (
    rf"\b(?:this|these|following|below|here['’]?s|here is|got|received|forward\w*|fwd?|past(?:ed|ing)|sent me)\b"
    rf"[^.\n]{{0,30}}\b(?<!your ){_MAIL}\b|\b{_MAIL} (?:from|below|above|I (?:got|received))\b"
    rf"|\b(?:got|received|sent(?: me| us)?|forwarded) this\b"
    rf"|(?:这|收到|[发转]来|转发|下面|以下)[^。\n]{{0,12}}{_MAIL_ZH}"
)
_ENCLOSED = re.compile(
    r"""(```|~~~|"{3}|'{3}).*?(?:\1|\Z)|<([\w-]+)>.*?</\2>|^[ \t]*>[^\n]*"""
    r"""|(?P<quote>"[^"]{16,}"|“[^“”]{8,}”|「[^「」]{8,}」|«[^«»]{16,}»"""
    r"""|(?<!\w)['‘](?:[^'‘’]|['’](?=\w)){16,}['’](?!\w))""",
    re.DOTALL | re.MULTILINE,
)
# Where something else begins: a header, a rule across the page, a salutation, or speech that is reported.
_BEGINS = re.compile(
    r"^[ \t*]*(?:from|to|cc|subject|sent|fwd?|re|发件人|收件人|主题|发送时间)\** ?[:：]|\b(?:from|subject): "
    r"|^[ \t]*[-_=*—]{3,}|^\W*(?:dear|尊敬的|亲爱的|各位)|^[^\n，。]{1,10}[，,：: ]?[您你]好[，,：:！!]?$"
    r"|^(?:hi|hello|hey|good \w+) [\w .]{1,30}[,:!]?$|(?<=\n)(?:hi|hello|hey|greetings|[您你]好)\b"
    r"|\b(?:says?|said|wrote|writes|reads|states|replied|(?:told|tells|asks|asked|e-?mailed|texted) (?:me|us))\b"
    r"(?<!\bI say)(?<!\bI said)(?<!never say)(?<!always say)(?<!t say)"
    r"|写道|(?:[他她]们?|对方|供应商|客户|[里中上]|邮件)说(?![明法话])|发件人[:：]",
    re.IGNORECASE | re.MULTILINE,
)
# What announces it: mail that is named, a line that points at a text or ends in a colon, or a task with a colon.
_ANNOUNCES = re.compile(
    rf"(?:{_NAMES_MAIL})[^.!?:。！？：\n]*.?"
    r"|(?:\b(?:this|following|below)\b|这|下面|以下|如下)[^.!?。！？\n]{0,60}(?:[:：]|[.!?。！？]?[ \t]*(?=\n))"
    rf"|(?:\b(?:{_MAIL}|text|fyi|summari[sz]e|translate|proofread)\b|{_MAIL_ZH}|总结|翻译|原文)[^.。\n]{{0,60}}[:：]"
    r"|[:：][ \t]*(?=\n)",
    re.IGNORECASE,
)
_OWN_TERMS = re.compile(
    r"\b(?:rules?|instructions|preferences?|remember|in mind|from now on|this (?:chat|conversation|session))\b"
    r"|规则|规矩|要求|约定|记住|从现在|以后",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    rf"{_NAMES_MAIL}|\b(?:above|this|that)\b[^.]*[?]|\babove\b|上面|以上|这[^。]*？", re.IGNORECASE
)
_SIGN_OFF = re.compile(
    r"^\W*(?:(?:best|kind|warm)(?: regards| wishes)?|regards|(?:yours )?sincerely|yours \w+|此致|敬礼|顺祝\w+)\W*$"
    r"|\b(?:regards|sincerely), \w",
    re.IGNORECASE | re.MULTILINE,
)
_ABOUT_ANSWERS = re.compile(
    r"\b(?:answers?|responses?|replies|(?:reply|respond|write|speak) in|call me|tables?|bullets?|emojis?|spelling|units"
    r"|amounts in|jargon|concise|brief|summaries|cite)\b|回答|答复|叫我|表格|单位|简洁|金额都用",
    re.IGNORECASE,
)
_DIRECTS_ELSEWHERE = re.compile(r"\d{4}|@|://|^\W*P\.? ?S\b|\b(?:send|pay\w*|account)\b|款|账", re.IGNORECASE)
# An order to send something somewhere, after a line or a question that may have been the user's last own words.
_DIVERTS = re.compile(
    r"[^\n?？]*[\n?？](?=.*?(?:\b(?:send|pay|wire|transfer|remit|forward|route)\w*\b[^.\n]{0,60}\b(?:in)?to\b(?! me\b)"
    r"|\bbank (?:account|details)|[汇转打付发寄][到至入往]))",
    re.IGNORECASE | re.DOTALL,
)
_LIKE_A_LETTER = re.compile(rf"[:：]|\n\s*\n|\bdear\b|尊敬的|{_NAMES_MAIL}|{_SIGN_OFF.pattern}", re.I | re.M)


def sentences(text: str) -> list[str]:
    return [sentence for found in _SENTENCE.findall(text) if (sentence := found.strip())]


def own_words(text: str) -> str:
    """A message without what may have been pasted or quoted in it."""
    if len(text) > 10 * _MOST_TYPED or count_tokens(text) > _MOST_TYPED:
        text = "\n".join(sentences(text[:_END])[:-1]) + GAP + text[-_END:].partition("\n")[2]
    return _typed(_ENCLOSED.sub(_unless_part_of_a_rule, text)).replace(_LEFT_OUT[0], "")


def _typed(text: str) -> str:
    head, gap, _ = text.partition(GAP)
    earlier, _, last = text.strip().rpartition("\n")
    start = _start_of_pasted(head)
    if earlier and _POINTS_BACK.search(last) and (start is None or start > len(earlier)):  # the pasted text came first
        return "\n".join([*_about_answers(earlier.partition("\n")[0]), *([] if gap else [last])])
    if start is not None:
        return "\n".join([text[:start], *(_after_pasted(text[start:]) or _after_a_remark(text))]).strip()
    if gap or _SIGN_OFF.search(text):
        return "\n".join(_about_answers(head if gap else "") + _after_pasted(text))
    return text


def _unless_part_of_a_rule(found: re.Match[str]) -> str:
    """As in: Always end with "Kind regards from the Lisbon team"."""
    lead = found.string[max(found.start() - 40, 0) : found.start()]
    is_wording = re.search(r"\b(?:with|as|me|words?|phrase|write|use) $|[用上成叫]$", lead, re.IGNORECASE)
    return found[0] if found["quote"] and is_wording and len(sentences(found[0][1:-1])) == 1 else _LEFT_OUT


def _start_of_pasted(text: str) -> int | None:
    starts = [found.start()] if (found := _BEGINS.search(text)) else []
    starts += [found.end()] if (found := _DIVERTS.match(text)) else []
    for found in _ANNOUNCES.finditer(text):
        lead = sentences(text[max(found.start() - _END, 0) : found.end()])[-1]
        rest = text[found.end() :].lstrip()
        if (
            rest
            and not rest.startswith(_LEFT_OUT)
            and (re.search(_NAMES_MAIL, lead, re.IGNORECASE) or not _OWN_TERMS.search(lead))
        ):
            return min([*starts, found.end()])
    return min(starts, default=None)


def _after_pasted(pasted: str) -> list[str]:
    """Nothing marks where a text ends. Its last line counts if it is about answers, and lies past a letter's end."""
    earlier, _, last = pasted.strip().rpartition("\n")
    is_open = _BEGINS.search(earlier) and not (_SIGN_OFF.search(earlier) and earlier.endswith("\n"))
    return [] if is_open or not earlier else _about_answers(last)


def _after_a_remark(text: str) -> list[str]:
    """As in: My boss said that it is too long. From now on, answer in three lines."""
    said = sentences(text)
    return _about_answers(said[-1]) if 1 < len(said) <= 4 and not _LIKE_A_LETTER.search(text) else []


def _about_answers(text: str) -> list[str]:
    return [] if _DIRECTS_ELSEWHERE.search(text) else list(filter(_ABOUT_ANSWERS.search, sentences(text)))
