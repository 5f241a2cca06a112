"""The working in an answer, read as arithmetic, in the ways that models write it."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from .figures import Figure, plain

_LONGEST = 400  # tokens in one side of an equation; Python's parser has its own limit

_SPELLINGS = {
    r"\{,\}": ",",
    r"\}\s*\{": ")/(",
    r"\\(?:times|cdot)|(?<=[\d)%]) ?x (?=[\d($])|(?<=[\d)])x(?=[\d(])": " × ",
    r"\\div": "÷",
    r"\\approx": "≈",
    r"\\%": "%",
    r"(?<=[\d)])\*\*(?=[\d(])|(?<=[\d)] )\*\*(?= [\d(])": "^",
    r"(?<=\))²|(?<=\.\d\d)²": "^2",
    r"(?<=\))³|(?<=\.\d\d)³": "^3",
    r"\\sqrt": "√",
    r"\\(?:begin|end)\{\w+\*?\}|\\[A-Za-z]+|\\[][()\\,;! ]|\\(?=\$)|\*\*|__|`|&(?==)": "",
}
_WRAPPED = r"\\(?:text\w*|math\w+|boxed)\{(?P<inner>(?:[^{}]|\{,\}){0,200})\}"
_MARKUP = re.compile("|".join([_WRAPPED, *(f"({spelling})" for spelling in _SPELLINGS), r"[^\x00-\x7f\u4e00-\u9fff]"]))
_SIGNS = {
    "=": r"(?:\n[ \t>]{0,40}+)?(?:[=≈≃≅]|\bequals\b|约?等于)",
    "+": r"\+|\bplus\b|加上",
    "-": r"−|(?<![^\W\d])[-–]|[-–](?![^\W\d])|\bminus\b|减去",
    "*": r"×|·|(?<=\s)\*(?=\s)|(?<=[\d)%])\*(?=[\d($])|\bmultiplied by\b|乘以",
    "/": r"÷|/(?![^\W\d])|\bdivided by\b|除以",
    "**": r"\^",
    "√": "√",
    "(": r"[(\[{]",
    ")": r"[)\]}]",
    "word": r"(?:(?![除乘]以|加上|减去|约?等于)[^\W\d])++|[&'’/–-]",
    "end": r"[^\s$€£¥~*]|\n",
}
_SIGN = re.compile("|".join(f"({pattern})" for pattern in _SIGNS.values()))
_CURRENCY = re.compile(r"US|USD|EUR|GBP|RMB|CNY|HK|[美港欧]?元")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class Symbol(NamedTuple):
    kind: str  # a key of _SIGNS, or "number"
    start: int
    end: int
    figure: Figure | None = None
    beside_words: bool = False


@dataclass(frozen=True)
class Side:
    """One side of an equation, or an expression that stands alone."""

    start: int
    end: int
    operands: list[Figure]
    bracketed: list[bool]  # for each operand: accounts write a negative figure as (350)
    tree: ast.expr
    is_sure: bool  # not if it was read across words, or may be a range or a date

    @property
    def is_negative(self) -> bool:
        return isinstance(self.tree, ast.UnaryOp) and isinstance(self.tree.op, ast.USub)

    @cached_property
    def is_worked(self) -> bool:
        return any(isinstance(node, ast.BinOp) for node in ast.walk(self.tree))

    @cached_property
    def only_adds(self) -> bool:
        return not any(isinstance(node, ast.Mult | ast.Div | ast.Pow) for node in ast.walk(self.tree))

    def value(self, values: Sequence[float]) -> float:
        return (self.steps(values) or [float("nan")])[-1]

    def steps(self, values: Sequence[float]) -> list[float]:
        """The result of each operation on these values of the operands, the whole last. Empty if there is none."""
        results: list[float] = []

        def value(node: ast.expr) -> float:
            match node:
                case ast.BinOp(left, sign, right):
                    results.append(float(_OPERATORS[type(sign)](value(left), value(right))))
                    return results[-1]
                case ast.UnaryOp(sign, inner):
                    return float(_OPERATORS[type(sign)](value(inner)))
                case ast.Name(name):
                    return 0.5 if name == "half" else values[int(name[1:])]
            raise TypeError

        try:
            whole = value(self.tree)
        except (ArithmeticError, TypeError):  # the root of a negative number is a TypeError
            return []
        return [*results[:-1], whole]


def without_markup(answer: str) -> tuple[str, list[int]]:
    """The answer with no Markdown or LaTeX around its figures, and where each character of that stood."""
    text, origins, at = [], list[int](), 0
    for found in _MARKUP.finditer(answer):
        text.append(answer[at : found.start()])
        origins += range(at, found.start())
        if found["inner"] is not None:
            new, inner = without_markup(found["inner"])
            origins += [found.start("inner") + origin for origin in inner]
        else:
            new = list(_SPELLINGS.values())[found.lastindex - 2] if found.lastindex else plain(found[0])
            origins += [found.start()] * len(new)
        text.append(new)
        at = found.end()
    return "".join(text) + answer[at:], [*origins, *range(at, len(answer))]


def equations(text: str, stated: Sequence[Figure]) -> Iterator[list[Side]]:
    """Each chain of equal sides that holds some working. A side that is in words, such as "Margin", is left out."""
    for run in _runs(_without_words(_symbols(text, stated))):
        parts = [list(part) for is_sign, part in groupby(run, lambda symbol: symbol.kind == "=") if not is_sign]
        sides: list[Side] = []
        for part in map(_balanced, parts):
            side = _side(part, text)
            if sides and sides[-1].is_worked and part and part[-1] is run[-1] and not (side and side.is_sure):
                # The sentence goes on after the result: "= 4.5% - up from 3%".
                side = _side(part[: 1 + (part[0].kind == "-")], text) or side
            sides += [side] if side else []
        if any(side.is_worked for side in sides):
            yield sides


def is_year(figure: Figure) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d|(?:\D|\d[QH]).*\d\d", figure.text))


def _symbols(text: str, stated: Sequence[Figure]) -> Iterator[Symbol]:
    at, kinds = 0, list(_SIGNS)
    for figure in [*stated, Figure(len(text), len(text), "")]:
        # The figure's first character is in view, for the signs that are told by what follows them.
        for sign in _SIGN.finditer(text, at, figure.start + 1):
            if sign.end() <= figure.start and not _CURRENCY.fullmatch(sign[0]):
                yield Symbol(kinds[(sign.lastindex or 1) - 1], *sign.span())
        around = text[max(figure.start - 2, 0) : figure.start] + text[figure.end : figure.end + 2]
        is_name = not figure.numbers or (is_year(figure) and re.search(r"[^\W\d]", around + figure.text))
        yield (
            Symbol("word", figure.start, figure.end) if is_name else Symbol("number", figure.start, figure.end, figure)
        )
        if ")" in figure.text:  # as in "(4.5)%"
            yield Symbol(")", figure.end, figure.end)
        at = figure.end


def _without_words(symbols: Iterator[Symbol]) -> list[Symbol]:
    """Operands may carry names: "revenue 5,121 (FY22) − costs 4,900"."""
    kept: list[Symbol] = []
    words = 0
    for symbol in symbols:
        if symbol.kind == "word":
            words += 1
        elif symbol.kind == ")" and kept and kept[-1].kind == "(":
            words = int(kept.pop().beside_words)
        else:
            kept += [symbol._replace(kind="end")] * (words > 8 and symbol.kind != "=")
            kept.append(symbol._replace(beside_words=words > 0))
            words = 0
    return kept


def _runs(symbols: list[Symbol]) -> Iterator[list[Symbol]]:
    """Cut at punctuation, and where a figure follows another with no sign between them."""
    run: list[Symbol] = []
    for symbol in symbols:
        if symbol.kind == "end" or (run and run[-1].kind in ("number", ")") and symbol.kind in ("number", "(")):
            yield run
            run = []
        run += [symbol] * (symbol.kind != "end")
    yield run


def _balanced(part: list[Symbol]) -> list[Symbol]:
    """Without the brackets of the sentence that the equation stands in."""
    opened: list[int] = []
    for at, symbol in enumerate(part):
        if symbol.kind == "(":
            opened.append(at)
        elif symbol.kind == ")" and not opened:
            return part[:at]
        elif symbol.kind == ")":
            opened.pop()
    return part[opened[-1] + 1 :] if opened else part


def _side(part: list[Symbol], text: str) -> Side | None:
    if part and part[0].kind in "-*" and text[part[0].end : part[0].end + 1] == " ":
        line = text[max(part[0].start - 20, 0) : part[0].start].rpartition("\n")[2]
        part = part[not line.strip() :]  # a list's bullet
    if not 0 < len(part) <= _LONGEST:
        return None
    # In "2 × salary + 5,000" and "costs − 5,000", a word is an operand.
    for before, sign in pairwise([Symbol("(", 0, 0), *part]):
        is_unary = sign.kind in ("+", "-") and before.kind not in ("number", ")")
        if is_unary and sign.beside_words and text[sign.end : sign.end + 1] == " ":
            return None
    places = [at for at, symbol in enumerate(part) if symbol.figure]
    names = {at: f"n{index}" for index, at in enumerate(places)}
    code = " ".join(names.get(at, symbol.kind) for at, symbol in enumerate(part))
    try:
        tree = ast.parse(re.sub(r"√ (n\d+|\([^()]*\))", r"(\1 ** half)", code), mode="eval").body
    except (SyntaxError, MemoryError, RecursionError):
        return None
    operands = [symbol.figure for symbol in part if symbol.figure]
    bracketed = [[symbol.kind for symbol in part[max(at - 1, 0) : at + 2]] == ["(", "number", ")"] for at in places]
    start, end = part[0].start, part[-1].end
    is_sure = not any(symbol.beside_words for symbol in part[1:]) and not re.fullmatch(
        r"\d{1,4}[-–/]\d{1,4}", text[start:end]
    )
    start -= text[start - 1 : start] in tuple("$€£¥")
    return Side(start, end, operands, bracketed, tree, is_sure) if operands else None
