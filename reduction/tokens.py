"""Token counts from the bundled tiktoken tables."""

import gzip
import os
import re
import threading
from binascii import a2b_base64
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate

import tiktoken
from cachetools import LRUCache, cached

from ..core.defaults import MAIN_MODEL
from ..core.errors import InputError

_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _SUFFIX = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERNS = {
    "o200k_base": rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}|\p{{N}}{{1,3}}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    "cl100k_base": r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
}
_SLICE = 50_000
# Both patterns start a new piece here: after a letter or digit, at a space or at punctuation other than an apostrophe.
_SEAM = re.compile(r'[^\W_][ \n,.;:"，。]')
_loading = threading.Lock()
_SHORT = 5_000  # characters
_COUNTS: LRUCache[tuple[str, int, int], int] = LRUCache(256)  # of long texts, by hash, so that none is held
_counting = threading.Lock()

MAX_CHARACTERS = 50_000_000


@lru_cache(64)
def encoding_for(model: str) -> tiktoken.Encoding:
    """The model's tokenizer, or o200k_base when its table is unknown or not bundled."""
    with _loading:
        return _load(_table_for(model))


def _table_for(model: str) -> str:
    try:
        name = tiktoken.encoding_name_for_model(model.removeprefix("openai:").removeprefix("openai/"))
    except KeyError:
        name = ""
    return name if name in _PATTERNS else "o200k_base"


@cache
def _load(name: str) -> tiktoken.Encoding:
    table = gzip.decompress((files(__package__) / "tables" / f"{name}.tiktoken.gz").read_bytes())
    tokens = table.split()[::2]  # each line is a token and its rank, in rank order
    ranks = dict(zip(map(a2b_base64, tokens), range(len(tokens)), strict=True))
    return tiktoken.Encoding(name, pat_str=_PATTERNS[name], mergeable_ranks=ranks, special_tokens={})


def _slices(text: str, length: int = _SLICE) -> Iterator[str]:
    """Pieces that tokenize as they do in the whole. tiktoken panics on a very long run, so that is cut anywhere."""
    start = 0
    while start < len(text):
        seam = _SEAM.search(text, start + length, start + 2 * _SLICE)
        end = seam.start() + 1 if seam else start + 2 * _SLICE
        yield text[start:end]
        start = end


def count_tokens(text: str, model: str = MAIN_MODEL) -> int:
    """How many tokens `model` reads for `text`. Special tokens such as `<|endoftext|>` count as ordinary text."""
    return (_count_short if len(text) < _SHORT else _count_long)(text, encoding_for(model))


def remember_count(text: str, tokens: int) -> None:
    """Take a count for the default model that was stored with the text, so that it is not made again."""
    with _counting:
        _COUNTS[_table_for(MAIN_MODEL), len(text), hash(text)] = tokens


@lru_cache(512)
def _count_short(text: str, encoding: tiktoken.Encoding) -> int:
    return len(encoding.encode_ordinary(text))


@cached(_COUNTS, key=lambda text, encoding: (encoding.name, len(text), hash(text)), lock=_counting)
def _count_long(text: str, encoding: tiktoken.Encoding) -> int:
    # A text is counted again inside a prompt, whose own words touch only its first and last paragraphs.
    start, end = text.find(".\n\n"), text.rfind(".\n\n")
    if 0 < start < end and _SEAM.match(text, start - 1) and _SEAM.match(text, end - 1):
        return sum(_count_long(part, encoding) for part in (text[:start], text[start:end], text[end:]))

    def count(piece: str) -> int:
        return len(encoding.encode_ordinary(piece))

    if len(text) < 4 * _SLICE:
        return sum(map(count, _slices(text)))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:  # tiktoken lets go of the GIL
        return sum(pool.map(count, _slices(text)))


def fits(text: str, budget: int, model: str) -> bool:
    """Whether `text` is within `budget`, reading no further than it takes to know."""
    encode = encoding_for(model).encode_ordinary
    return all(
        size <= budget for size in accumulate(len(encode(piece)) for piece in _slices(text, min(budget, _SLICE)))
    )


def check_limits(text: str, budget: int = 1) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The text has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}. Give it in parts."
        )
    if budget < 1:
        raise InputError(f"A budget of {budget} tokens holds nothing. Give a budget of 1 or more.")


def clip(text: str, budget: int, model: str = MAIN_MODEL) -> str:
    """The opening of `text` within `budget` tokens, ending in an ellipsis when it is cut."""
    if budget < 1:
        return ""
    encoding = encoding_for(model)
    reach = 8 * budget
    while (size := count_tokens(text[:reach], model)) <= budget and reach < len(text):
        reach *= 4
    if size <= budget:
        return text
    tokens = [token for piece in _slices(text[:reach]) for token in encoding.encode_ordinary(piece)]
    for keep in range(budget - 1, 0, -1):
        opening = text[: len(encoding.decode(tokens[:keep], errors="ignore"))].rstrip() + "…"
        if count_tokens(opening, model) <= budget:
            return opening
    return "…"
