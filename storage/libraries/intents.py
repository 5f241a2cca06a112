"""How well the words of an intent fit each blueprint's description."""

import re
import sqlite3
from contextlib import closing
from functools import lru_cache

from ...reduction import search_terms
from . import fulltext

# In "a limerick about the stock market", the market is the subject and says little about the kind of text.
_SUBJECT = re.compile(r"\b(?:about|regarding|concerning)\b.*?(?=\b(?:for|in|as|with)\b|[,;.]|$)|(?:关于|有关).*?的")
_DENIED = re.compile(r"\b(?:not|non|no|without|avoid)[ -](?:too |an? |very )?\w+|(?:不要|不用|避免|非(?!常))太?\w{2}")
_VAGUE = (
    "answer brief clear concise detailed explain explanation key language list overview plain points report review "
    "short simple style summarise summarize summary text tone write writing 摘要 总结 报告 简单 风格 解释 介绍"
)
_WEAK = 0.2


@lru_cache(256)
def essence(intent: str) -> str:
    """The intent without its subject and what it rules out. Empty when no word is left that tells a kind of text."""
    rest = _SUBJECT.sub(" ", _DENIED.sub(" ", intent[:2000].lower()))
    return rest if _telling(rest) else ""


def _telling(text: str) -> set[str]:
    return set(search_terms(text)) - set(search_terms(_VAGUE))


@lru_cache(256)
def fit(intent: str, descriptions: tuple[str, ...]) -> tuple[float, ...]:
    """A score for each description, which is 0 unless it shares a telling word with the intent."""
    telling = _telling(essence(intent))
    scores, close = [0.0] * len(descriptions), set()
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = '{fulltext.TOKENIZER}')")
        db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", enumerate(map(fulltext.indexed, descriptions)))
        for term in search_terms(_DENIED.sub(" ", intent[:2000].lower())):
            rows = [row for (row,) in db.execute("SELECT rowid FROM words(?)", (fulltext.phrase(term),))]
            for row in rows:
                scores[row] += (1 if term in telling else _WEAK) / len(rows) ** 0.5
            close.update(rows if term in telling else [])
    return tuple(score if row in close else 0 for row, score in enumerate(scores))
