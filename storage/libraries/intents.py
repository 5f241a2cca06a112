"""How well the words of an intent fit each blueprint's description."""

import re
import sqlite3
from contextlib import closing
from functools import lru_cache

from ...reduction import search_terms
from . import fulltext

# In "a limerick about the stock market", the market is the subject and says little about the kind of text.
_SUBJECT = re.compile(
    r"\b(?:about|regarding|concerning|on|covering|comparing)\b.*?(?=\b(?:for|in|as|with)\b|[,;.](?!\d)|$)|(?:关于|有关).*?的"
)
_DENIED = re.compile(r"\b(?:not|non|no|without|avoid)[ -](?:too |an? |very )?\w+|(?:不要|不用|避免|非(?!常))太?\w{2}")
# In "summarize this report", the report is what is read.
_SOURCE = re.compile(
    r"(?:\b(?:this|these|the|attached|of|from|summari[sz]e)|['’]s) "
    r"(?:(?!(?:an?|as|into) )[\w,-]+ ){0,3}?(?:report|memo)"
    r"|(?:[这该本此]|总结|概括|根据|翻译)[^写成，。]{0,10}?(?:报告|备忘录)"
)
_NAMES_ITS_FORM = re.compile(r"^(?:\w+ )?(?<!what )(?<!to )an? | for |[一两三五十几写][份篇首个段封则条道]")
_VAGUE = (
    "answer brief clear concise detailed explain explanation key language list note overview plain points professional "
    "review short simple something style summarise summarize summary text tone update version word write writing "
    "摘要 总结 简单 风格 解释 介绍 要点 简报"
)
_FORM, _HINT, _WEAK = 3, 1, 0.2


@lru_cache(256)
def essence(intent: str) -> str:
    """The intent without its subject, its source and what it rules out. Empty when no telling word is left."""
    rest = _SOURCE.sub(" ", _SUBJECT.sub(" ", _DENIED.sub(" ", intent[:2000].lower())))
    return rest if _telling(rest) else ""


def _telling(text: str) -> set[str]:
    return set(search_terms(text)) - set(search_terms(_VAGUE))


@lru_cache(256)
def fit(intent: str, descriptions: tuple[str, ...]) -> tuple[float, ...]:
    """A score for each `name: forms: hints`, which is 0 unless it shares a telling word with the intent.

    A form outweighs its readers: a report for investors is a report. Hints do not count when the intent names a form
    that no blueprint knows, so that a poem for investors is no trader's brief.
    """
    wanted = essence(intent)
    form = re.split(r" (?:for|to|that|which|in|with|of) |, |[;，；]", wanted)[0].rpartition("写")[2]
    telling, forms = _telling(wanted), _telling(form)
    scores, close = [0.0] * len(descriptions), set()
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5 (forms, hints, tokenize = '{fulltext.TOKENIZER}')")
        for row, description in enumerate(descriptions):
            parts = fulltext.indexed(description).split(":", 2)
            columns = " ".join(parts[:2]), " ".join(parts[2:])
            db.execute("INSERT INTO words (rowid, forms, hints) VALUES (?, ?, ?)", (row, *columns))

        def holding(term: str, column: str = "{forms hints}") -> list[int]:
            return [row for (row,) in db.execute("SELECT rowid FROM words(?)", (f"{column}: {fulltext.phrase(term)}",))]

        head = search_terms(form)[-1:]
        is_unknown = _NAMES_ITS_FORM.search(wanted) and any(term in telling and not holding(term) for term in head)
        for term in search_terms(_DENIED.sub(" ", intent[:2000].lower())):
            rows, as_form = holding(term), holding(term, "forms") if term in forms else []
            for row in rows:
                weight = _FORM + (term in head) if row in as_form else _HINT if term in telling else _WEAK
                scores[row] += weight / len(as_form if row in as_form else rows) ** 0.5
            close.update(as_form if is_unknown or term not in telling else rows)
    return tuple(score if row in close else 0 for row, score in enumerate(scores))
