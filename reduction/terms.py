"""The words of an objective that say what to look for."""

import re
import unicodedata
from collections.abc import Sequence

from Stemmer import Stemmer  # type: ignore[import-not-found]

# Scripts written without spaces between words, or with endings glued on: Thai, kana, Chinese and Korean.
UNSPACED = (
    ("\u0e01", "\u0e4e"),
    ("\u3041", "\u30fa"),
    ("\u30fc", "\u30ff"),
    ("\u3400", "\u9fff"),
    ("\uac00", "\ud7a3"),
)
# Accents and Indic vowel signs, which belong to a word although they are not letters.
MARKS = (("\u0300", "\u036f"), ("\u0900", "\u0963"), ("\u0981", "\u09e3"), ("\u0b82", "\u0bd7"))
_UNSPACED, _MARKS = ("".join(f"{first}-{last}" for first, last in ranges) for ranges in (UNSPACED, MARKS))
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_STEM = 6  # letters
_ACCENT = re.compile("[\u0300-\u036f]")

_FUNCTION_WORDS = """
a about above after again against all also am an and another any anything are as at be because been before being below
between both but by can could d did do does doing done during each either else for from had has have having he her here
hers him his how i if in into is it its itself just ll m many may me might more most much must my neither no nor not of
off on once only onto or other our ours out over own re s same shall she should so some something such t than that the
their theirs them then there these they this those through to too under until up upon us ve very was we were what when
where whether which while who whom whose why will with within without would you your yours
"""
_REQUEST_WORDS = """
please tell give show find explain describe identify extract highlight mention mentioned mentions discuss discussed
discussing discussion say says said talk talked think thought regarding concerning related according based know want
need summarize summarise summarized summarizing summary summaries overview recap synopsis tldr tl dr gist takeaway
takeaways briefly details answer question ask asked calculate like
"""
_STOP = frozenset((_FUNCTION_WORDS + _REQUEST_WORDS).split())
_CHINESE_STOP = re.compile(
    "为什么|什么时候|何时|多久|几[天个年]|什么|哪些|哪里|哪个|哪一|多少|怎么样|怎么|怎样|如何|是否|请问|一下|告诉我|帮我|给我|关于|总结|概括|概述|摘要|归纳"
    "|[的了吗呢是哪谁]|^请|^那么?"
)

_KINDS = (
    "text|document|doc|file|report|filing|paper|article|post|book|story|transcript"
    "|call|meeting|conversation|chat|thread|interview|contract|agreement|presentation|deck|log|pdf|10-[kq]"
)
# How an objective names the whole text, and the form that it wants. Neither is a subject.
_FRAME = re.compile(
    rf"\b(?:this|these|the|attached) (?:(?!(?:of|in|on|from|for|and|about|this|the)\b)[\w'’-]+ ){{0,3}}?"
    rf"(?:{_KINDS})s?\b"
    r"|\b(?:this|these) [\w-]+(?: [\w-]+)?\W{0,9}$"
    r"|\b(?:\d+|one|two|three|four|five|six|ten|few)[ -](?:\w+ )?(?:word|sentence|paragraph|bullet|point|line|page)s?\b"
    r"|\bin (?:plain )?(?:english|chinese)\b"
    r"|\b(?:brief|briefing|summary|memo|recap|overview|digest) for(?: (?!(?:of|on|about|in)\b)[a-z-]+\b){1,3}"
    r"|\bfor (?:an? |the |my )?(?:busy )?(?:executive|manager|reader|investor|board)s?\b"
    r"|(?:这|那|本|该|此|整|全)[一篇份个段次场些]?\w{0,6}?(?:文章|文档|文件|文本|报告|年报|财报|会议|对话|合同|材料|记录|论文)"
    r"|[\d一二两三四五十百几]+[句个条字点]话?|[中英]文"
)
_GENERAL = frozenset(
    f"""{_KINDS.replace("|", " ")} documents source sources files material content contents page notes output
    everything whole entire full overall general main key
    major important essential top point points idea ideas theme themes topic topics finding findings fact facts things
    information highlights outline abstract digest rundown sum condense shorten compress reduce brief short shorter
    concise quick executive high level bullet bullets write make provide create produce prepare keep read list happened
    covered matters following""".split()
)
_CHINESE_GENERAL = re.compile(
    "主要|内容|要点|重点|核心|关键|观点|信息|大意|全文|本文|文章|文档|文件|报告|会议|简要|简单|简短|简述|提炼|梳理|介绍|以上|以下|上述|下面|进行"
    "|生成|[讲说写做用对把请和下个一份有]"
)
_SUMMARY = re.compile(r"summar|overview|recap|takeaway|highlights|(?:key|main) |总结|概[括述]|摘要|要点", re.IGNORECASE)
_QUANTITY = re.compile(
    r"\bhow (?:much|many|large|big|high)\b|\b(?:amount|total|average|ratio|rate|percent|percentage|margin|sum|number"
    r"|difference|change|calculate|compute)\b|(?:19|20)\d\d\b|[%$€£¥]|多少|比例|金额|率",
    re.IGNORECASE,
)
_COUNT = re.compile(r"\bhow many\b|\bnumber of\b", re.IGNORECASE)
_NAME = re.compile(r"\W*(?:who|whom|where)\b", re.IGNORECASE)
_CAUSE = re.compile(r"\W*(?:why|what (?:drove|drives|caused|led|explains))\b|.{0,60}(?:为什么|原因)", re.IGNORECASE)


def fold(word: str) -> str:
    """A word without its case, accents, ligatures and full-width forms."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", word))).casefold()


def stems(words: Sequence[str]) -> list[str]:
    """A word's first letters, without its ending, stand for all its forms."""
    found: list[str] = Stemmer("english", 0).stemWords([fold(word) for word in words])
    return [stem[:_STEM] if stem.isalpha() else stem for stem in found]


def is_unspaced(word: str) -> bool:
    return not word.isascii() and any(first <= word[0] <= last for first, last in UNSPACED)


def content_words(text: str) -> list[str]:
    """The words of a query in order, without stop words. A run of Chinese is one word."""
    words = _WORD.findall(_CHINESE_STOP.sub(" ", unicodedata.normalize("NFKC", text)))
    # "US" and "IT" are names, unless the whole query is in capitals, and so is "May" inside a sentence.
    names = {word for word in words[1:] if word == "May" or (word.isupper() and len(word) > 1 and not text.isupper())}
    return [word.lower() for word in words if fold(word) and (word.lower() not in _STOP or word in names)]


def search_terms(text: str) -> list[str]:
    """The distinct content words of a query, in order: stop words dropped, Chinese as pairs of characters."""
    terms: list[str] = []
    for word in content_words(text):
        terms += [word[i : i + 2] for i in range(max(1, len(word) - 1))] if is_unspaced(word) else [word]
    return list(dict.fromkeys(terms))


def is_general(objective: str) -> bool:
    """Whether the objective asks about the text as a whole and names no subject, as "summarize this" does."""
    return not subject(objective)


def subject(objective: str) -> str:
    """What is left of an objective without the words that ask for a summary and say what form it takes."""
    plain = " ".join(objective.lower().split())
    if _SUMMARY.search(plain) or re.search("about|这|本|该", plain) or not plain.endswith("?"):
        plain = _FRAME.sub(" ", plain)  # but "What is the supply agreement?" asks about a subject
    words = content_words(_CHINESE_GENERAL.sub(" ", _CHINESE_STOP.sub(" ", plain)))
    return " ".join(word for word in words if word not in _GENERAL)


def summary_share(objective: str) -> float:
    """How far a focused objective wants a summary too: wholly in "Recap. Mind the risks", partly in "key risks"."""
    asking = [clause for clause in re.split(r"[.,;:!?\n。，；：]", objective) if _SUMMARY.search(clause)]
    return 1.0 if any(map(is_general, asking)) else 0.3 * bool(asking)


def asks_for_quantity(objective: str) -> bool:
    return bool(_QUANTITY.search(objective)) and not _CAUSE.match(objective)


def asks_for_count(objective: str) -> bool:
    return bool(_COUNT.search(objective))


def asks_for_name(objective: str) -> bool:
    return bool(_NAME.match(objective))
