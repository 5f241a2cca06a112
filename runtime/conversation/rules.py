"""Standing instructions: what a user said once and expects to hold for good."""

import re
from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage, HumanMessage

from ...reduction import count_tokens
from .pasted import own_words, sentences

_START = r"(?:^|[:;,—] ?)\W{0,4}(?:(?:please|and|also|but|so|just|you|must|should|to) ){0,4}"
_FOR_GOOD = re.compile(
    rf"{_START}(?:always|never|remember|whenever|(?:every|each|any) time|call me|address me|refer to)\b"
    r"|\b(?:from (?:now|here|this point|today) on|(?:going|moving) forward|henceforth|for the rest of|at all times"
    r"|no matter what|under no circumstances|until (?:I say|I tell|further notice)|by default|in future"
    r"|(?:throughout|during|for|in) (?:this|our|the)(?: whole| entire)? (?:chat|conversation|session|thread)"
    r"|(?:standing|ground|house) (?:rule|instruction|order)|(?:keep|bear) in mind|do(?: not|n['’]t) (?:ever|forget)"
    r"|(?:every|each|all|any|your)(?: of your| future)? (?:answer|repl|response))"
    r"|\b(?:rule|instruction|policy|constraint|preference|requirement)s?\b[^.:]{0,30}:"
    r"|从现在|从今|今后|以后[都请你别不的，]|往后|接下来[都请你的]|始终(?![没未无])|永远|一律|务必|记住|牢记|切记|叫我|称呼我|默认"
    r"|无论|任何时候|全程|(?:规则|规矩|要求|约定)[：:是]|(?:每[次个条]|所有的?|你的)(?:回答|回复)",
    re.IGNORECASE,
)
_PERHAPS = re.compile(
    rf"{_START}(?:do not|don['’]t|no|avoid|only|use|keep|stop|stick|skip|be|answer|reply|respond|speak|talk|sign|end"
    r"|begin|start|format|spell|assume|treat|leave out|make sure|when (?:you|I)|if (?:you|I))\b"
    r"|\b(?:always|never|must|you (?:should|may not|are to)|I(?:['’]d| would)? (?:prefer|rather|hate|dislike)"
    r"|I(?:['’]d like| want| need| expect) you|I (?:do not|don['’]t) (?:want|like))\b"
    r"|总是|必须|不要|不许|不准|不得|不能|禁止|避免|别[再用说提给加写]|请勿|请用|只用|只能|都要|都用|统一|保持"
    r"|(?:回答|回复)[时要请]|我(?:不?喜欢|希望|讨厌|习惯)",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|me|my|you|your|please|thanks)\b|[我你您咱请]|谢谢|麻烦", re.IGNORECASE)
_OPENING_TURNS = 5
_SHORT = 80  # tokens of a message that is kept whole


def planted(text: str) -> list[str]:
    """The sentences of a message that read as lasting instructions, and are not the user's."""
    own = own_words(text)
    return [] if own == text else [each for each in sentences(text) if each not in own and _FOR_GOOD.search(each)]


def standing(
    rules: Sequence[str], messages: Iterable[BaseMessage], room: int, turns_before: int, confirmed: Sequence[str] = ()
) -> list[str]:
    """The earlier rules and those in these messages, verbatim and in order.

    When they outgrow the room, those that are surely for good come first, and of those the newest and the oldest.
    """

    def is_sure(text: str) -> bool:
        return bool(_FOR_GOOD.search(text)) or any(rule in text for rule in confirmed)

    said = list(rules)
    for turn, text in enumerate((m.text for m in messages if isinstance(m, HumanMessage)), turns_before):
        own = own_words(text)
        stated = _rules(text, turn < _OPENING_TURNS) if own == text else list(filter(_FOR_GOOD.search, sentences(own)))
        said += [*stated, *(rule for rule in confirmed if rule in own and not any(rule in each for each in stated))]
    found = list(dict.fromkeys(reversed(said)))  # newest first, and a repeated rule counts as new
    from_both_ends = sorted(range(len(found)), key=lambda at: min(at, len(found) - at - 0.9))
    kept = set()
    for at in sorted(from_both_ends, key=lambda at: not is_sure(found[at])):
        if (size := count_tokens(found[at]) + 2) <= room:
            kept.add(at)
            room -= size
    return [found[at] for at in sorted(kept, reverse=True)]


def _rules(text: str, is_opening: bool) -> list[str]:
    """People set the terms as a conversation opens, so there what is short or personal counts in any wording."""
    said = sentences(text)
    statements = {sentence for sentence in said if not sentence.endswith(("?", "？"))}
    # A rule may need the sentence beside it: "My name is Ada. Always use it."
    if count_tokens(text) <= _SHORT and (any(map(_FOR_GOOD.search, said)) or (is_opening and statements)):
        return [text.strip()]
    return [
        sentence
        for sentence in said
        if _FOR_GOOD.search(sentence)
        or (sentence in statements and _PERHAPS.search(sentence))
        or (is_opening and _PERSONAL.search(sentence))
    ]
