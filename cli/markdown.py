"""An answer's Markdown as blocks to lay out. Links, images and HTML stay text: a document may have put them there.

Rich's own renderer would drop the HTML, hide where a link leads, and renumber a list of clauses.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

Words = list[tuple[str, frozenset[str]]]  # texts, each with its styles: "strong", "em", "code"

_RULES = ["heading", "list", "blockquote", "fence", "hr", "emphasis", "backticks", "escape", "newline"]
_TIMES = r"(?<=[\d)%])\*(?=[\d($])"  # `2*3*4` is no emphasis
_ACTIVE = re.compile(rf"(\\.)|<(?=\S)|(?<=\])[(:]|{_TIMES}")
# CommonMark sees no bold in `**结论：**收入`, unless a letter stands between the punctuation and the stars.
_BESIDE_CHINESE = re.compile(r"(?<=[^\w\s*])(?=\*\*[一-鿿])|(?<=[一-鿿]\*\*)(?=[^\w\s*])")
_BARE_TABLE = re.compile(
    r"^(?P<head>(?P<indent> *)\| .*\|\n)(?: *(?:\|[: ]*--[-: ]*)+\|\n)?(?P<body>(?: *\| .*\|\n)+)", re.MULTILINE
)
_STAR, _LETTER = "\ufdd0", "\ufdd1"  # Unicode reserves them for a program's own use
_RESTORED = str.maketrans({_STAR: "*", _LETTER: None})


class MarkdownBlock(NamedTuple):
    kind: Literal["paragraph", "heading", "code", "table", "rule"]
    rows: list[list[Words]]  # a table's cells; any other block has one
    depth: int = 0  # of the lists around it
    marker: str = ""  # of the item or quotation that it begins
    level: int = 0  # a heading's

    @property
    def words(self) -> Words:
        return self.rows[0][0]


def blocks(text: str) -> Iterator[MarkdownBlock]:
    depth, marker = 0, ""
    table: list[list[Words]] = []
    tokens = _parsed(_BESIDE_CHINESE.sub(_LETTER, re.sub(_TIMES, _STAR, text)))
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        block = None
        if token.type in ("list_item_open", "blockquote_open"):
            depth += 1
            marker = f"{marker} {token.info}{'•' if token.markup in '-*' else token.markup}".strip()
        elif token.type in ("list_item_close", "blockquote_close"):
            if marker:  # an item with no text, such as "2024."
                yield MarkdownBlock("paragraph", [[[]]], depth, marker)
            depth, marker = depth - 1, ""
        elif token.type == "tr_open":
            table.append([])
        elif token.type == "table_close":
            block, table = MarkdownBlock("table", table), []
        elif token.type == "inline" and table:
            table[-1].append(_words(token))
        elif token.type == "inline" and before.type == "heading_open":
            block = MarkdownBlock("heading", [[_words(token)]], level=len(before.markup))
        elif token.type == "inline":
            block = MarkdownBlock("paragraph", [[_words(token)]])
        elif token.type == "fence":
            code = token.content if re.fullmatch("[a-z]*", token.info) else f"{token.info}\n{token.content}"
            block = MarkdownBlock("code", [[[(code.rstrip("\n").translate(_RESTORED), frozenset({"code"}))]]])
        elif token.type == "hr":
            block = MarkdownBlock("rule", [[[]]])
        if block:
            yield block._replace(depth=depth, marker=marker)
            marker = ""


def literal(text: str) -> str:
    """Markdown for a document's own words, whose stars and underscores are not emphasis."""
    return re.sub(r"[\\`*_~]", r"\\\g<0>", text)


def with_tables(text: str) -> str:
    """The engine writes a table with no rule under its header and no blank line after it. Markdown needs both."""

    def ruled(rows: re.Match[str]) -> str:
        columns = len(escapedSplit(rows["head"].strip()[1:-1]))
        return f"{rows['head']}{rows['indent']}{'|---' * columns}|\n{rows['body']}\n"

    return _BARE_TABLE.sub(ruled, f"{text}\n")


def inert(text: str) -> str:
    """The same Markdown, in which no other program will find a link, an image or HTML either."""
    tokens = MarkdownIt("js-default").parse(text)
    code = {line for token in tokens if token.type == "fence" and token.map for line in range(*token.map)}
    return "\n".join(
        line if number in code else _ACTIVE.sub(lambda found: found[1] or f"\\{found[0]}", line)
        for number, line in enumerate(text.split("\n"))
    )


def _parsed(text: str) -> list[Token]:
    """A table drops the cells that its header has no column for. Such a one is better left as text."""
    parser, lines = MarkdownIt("zero", {"maxNesting": 100}).enable(_RULES), text.split("\n")
    plain, tokens, columns = parser.parse(text), parser.enable("table").parse(text), 0
    for token in tokens:
        if token.type in ("thead_open", "tr_open") and token.map:
            cells = len(escapedSplit(lines[token.map[0]].strip().strip("|")))
            columns = cells if token.type == "thead_open" else columns
            if cells > columns:
                return plain
    return tokens


def _words(inline: Token) -> Words:
    words: Words = []
    styles: list[str] = []
    for token in inline.children or ():
        if token.nesting:
            styles = [*styles, token.tag] if token.nesting > 0 else styles[:-1]
        else:
            text = "\n" if token.tag == "br" else token.content.translate(_RESTORED)
            words.append((text, frozenset([*styles, token.tag] if token.tag == "code" else styles)))
    return words
