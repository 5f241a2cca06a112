"""Standing instructions: what a user said once and expects to hold for good."""

import re
from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage, HumanMessage

from ..reduction import count_tokens

_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=[^\s]))+[.!?。！？]?")
_OPENING = r"(?:^|[:;,—] ?)\W*(?:(?:please|and|also|but|you|must|should|to) )*"
_FOR_GOOD = re.compile(
    rf"{_OPENING}(?:always|never|remember|whenever|call me|address me)\b"
    r"|\b(?:from now on|from here on|going forward|in (?:the )?future|for the rest of|at all times|no matter what"
    r"|standing (?:rule|instruction|order)|(?:every|each|all|any)(?: of)?(?: your)? (?:answer|repl|response))"
    r"|\b(?:rule|instruction)s?\b[^.:]{0,30}:"
    r"|从现在|从今|今后|以后[都请你别不的，]|往后|始终|永远|一律|务必|记住|叫我|称呼我|规则[：:]|(?:每[次个条]|所有的?)(?:回答|回复)",
    re.IGNORECASE,
)
_PERHAPS = re.compile(
    rf"{_OPENING}(?:do not|don['’]t|avoid|only|use|keep|stop|answer|reply|respond|speak|sign|end|begin|format)\b"
    r"|\b(?:always|never|must|i prefer)\b|总是|必须|不要|不许|不得|禁止|别再|请用|只用|我喜欢|我希望",
    re.IGNORECASE,
)
_ENDS = 600  # characters: in a longer message, the middle is pasted material and not the user's own words


def standing(rules: Sequence[str], messages: Iterable[BaseMessage], room: int) -> list[str]:
    """The earlier rules and those in these messages, verbatim and in order.

    When they outgrow the room, those that say they are for good come first, and of those the newest and the oldest.
    """
    said = (sentence for message in messages if isinstance(message, HumanMessage) for sentence in _rules(message.text))
    found = list(dict.fromkeys(reversed([*rules, *said])))  # newest first, and a repeated rule counts as new
    from_both_ends = sorted(range(len(found)), key=lambda at: min(at, len(found) - at - 0.9))
    kept = set()
    for at in sorted(from_both_ends, key=lambda at: not _FOR_GOOD.search(found[at])):
        if (size := count_tokens(found[at]) + 2) <= room:
            kept.add(at)
            room -= size
    return [found[at] for at in sorted(kept, reverse=True)]


def _rules(text: str) -> list[str]:
    short = len(text) <= 2 * _ENDS
    sentences = _SENTENCE.findall(text) if short else _SENTENCE.findall(text[:_ENDS])[:-1]
    sentences += [] if short else _SENTENCE.findall(text[-_ENDS:])[1:]
    return [
        sentence
        for sentence in map(str.strip, sentences)
        if _FOR_GOOD.search(sentence) or (short and _PERHAPS.search(sentence) and not sentence.endswith(("?", "？")))
    ]
