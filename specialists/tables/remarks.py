"""The rows of a table that are lines of text about it: footnotes, signatures and page numbers."""

import re

from .figures import is_figure

_FOOTNOTE = re.compile(
    r"(?i)[(\[]\w[)\]] |[*†^]|(?:notes?|sources?|注|备注|说明|(?:数据|资料)?来源) ?\d?[:：]|(?:\S+ ){7}"
)
_SIGNED = re.compile(
    r"(?i)\W*(?:(?:prepared|checked|reviewed|approved|authori[sz]ed|signed|printed|generated|exported)(?: by| on| at|:)"
    r"|end of (?:report|statement)|(?:accrual|cash) basis|(?:signature|(?:run|print|report) date) ?:"
    r"|(?:制表|制单|填表|填报|编制|审核|复核|审批|经办|打印|导出|(?:单位|财务)?负责|记账|出纳|会计|(?:会计|财务)?主管)"
    r"(?:人|日期|时间|单位)? ?[:：])"
)
_PAGE = re.compile(r"(?i)\W*(?:page \d+(?: ?(?:of|/) ?\d+)?|(?:[第共] ?\d+ ?页\W*){1,2})\W*")
_CLOSING = re.compile(r"(?i)\W*(?:(?:grand )?totals?|[合总總] ?[计計])\W*")
_LONGEST_FOOTER = 12  # rows


def find_remarks(cells: list[list[str]], titles: list[str]) -> dict[int, str]:
    """Each such row with its words. `titles` are the lines above the table, which every page may repeat."""
    if len(cells) < 2:
        return {}
    height = len(cells[0])
    rows = [*_page_breaks(cells, titles), *range(min(_footnotes(cells), _footer(cells)), height)]
    return {row: " ".join(_filled(cells, row)) for row in sorted(rows)} if len(rows) < height else {}


def _filled(cells: list[list[str]], row: int) -> list[str]:
    return [column[row] for column in cells if column[row]]


def _footnotes(cells: list[list[str]]) -> int:
    """The row at which remarks in the first column begin."""
    first, *rest = cells
    rows = len(first)
    while rows > 1 and not any(column[rows - 1] for column in rest):
        rows -= 1
    return next(
        (n for n in range(rows, len(first)) if _FOOTNOTE.match(first[n]) or _SIGNED.match(first[n])), len(first)
    )


def _footer(cells: list[list[str]]) -> int:
    """The row at which a footer begins. It has no figures, and follows the total or opens with a signature."""
    height = start = len(cells[0])
    for row in reversed(range(max(height - _LONGEST_FOOTER, 0), height)):
        filled = _filled(cells, row)
        if any(map(is_figure, filled)):
            return row + 1 if _CLOSING.fullmatch(filled[0]) else start
        if filled and _SIGNED.match(filled[0]):
            start = row
    return height


def _page_breaks(cells: list[list[str]], titles: list[str]) -> list[int]:
    edges = "\n".join(cells[0]), "\n".join(cells[-1])
    if not any(hint in text for text in edges for hint in ("Page ", "page ", "PAGE ", "页")):
        return []
    sparse = ((row, _filled(cells, row)) for row in range(len(cells[0])) if not (cells[0][row] and cells[1][row]))
    return [
        row
        for row, filled in sparse
        if filled and all(_PAGE.fullmatch(cell) or _SIGNED.match(cell) or cell in titles for cell in filled)
    ]
