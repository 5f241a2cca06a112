"""The query for a plain question, without a model. A question with any word left unexplained gets none."""

import re
from collections.abc import Sequence
from statistics import fmean

from .table import Table, quoted

_COUNTS = dict(zip("one two three four five six seven eight nine ten".split(), range(1, 11), strict=True))  # noqa: SIM905
_COUNTS |= dict(zip("一二三四五六七八九十", range(1, 11), strict=True)) | {"两": 2}
# Each word of a question becomes a letter. C is a column of numbers, G any other column, and N a number.
_WORDS = {
    "S": "total|sum|add up|合计|总计|总和|总额|之和|总",
    "A": "average|mean|平均值|平均数|平均|均值",
    "M": "median|中位数",
    "H": "highest|largest|biggest|greatest|maximum|max|最高|最大|最多",
    "L": "lowest|smallest|minimum|min|bottom|最低|最小|最少",
    "T": "top|前",
    "K": "how many|number of|count|多少|几",
    "R": "rows|row|records|entries|行|记录|条记录|条",
    "B": "by|per|for each|in each|按照|按|每个|各个|各",
    "Q": "which|哪些|哪个|哪",
    "": "what's|what|is|are|the|of|there|has|have|with|show|list|give|me|find|calculate|please|all|in|this|table|file"
    "|请问|请|列出|计算|是多少|是什么|是|的|有|个|名|家|一共|共|这个|表格|表中|所有",
}
_LETTERS = {word: letter for letter, words in _WORDS.items() for word in words.split("|")}
_FUNCTIONS = {"S": "sum", "A": "avg", "M": "median", "H": "max", "L": "min"}


def query_by_rule(question: str, tables: Sequence[Table]) -> str | None:
    """SQL for a rank, total, average or count of a named column, if exactly one table can answer it."""
    if len(question) > 300:
        return None
    queries = [sql for table in tables if (parsed := _parse(question, table)) and (sql := _query(table, *parsed))]
    return queries[0] if len(queries) == 1 else None


def _parse(question: str, table: Table) -> tuple[str, dict[str, str]] | None:
    """The question as letters, and the SQL that C, G and N stand for."""
    known = {word: (letter, "") for word, letter in _LETTERS.items()}
    known |= {word: ("N", str(number)) for word, number in _COUNTS.items()}
    for column in table.columns:
        name = column.name.lower().replace("_", " ")
        if f"{column.name}_2".lower() not in (other.name.lower() for other in table.columns):
            spellings = (name, f"{name}s", re.sub("y$", "ies", name))
            known |= dict.fromkeys(spellings, ("C" if column.is_number else "G", quoted(column.name)))
    words = "|".join(re.escape(word) + r"(?![a-z])" * word.isascii() for word in sorted(known, key=len, reverse=True))
    letters, meanings = "", {}
    for word, number, other in re.findall(rf"({words})|([0-9]+)|([^\s?？。.,，])", question.lower().replace("_", " ")):
        if other:
            return None
        letter, meaning = known[word] if word else ("N", number)
        letters += letter
        meanings[letter] = meaning
    return letters, meanings


def _query(table: Table, letters: str, meanings: dict[str, str]) -> str | None:
    figure, group, name = meanings.get("C"), meanings.get("G"), table.name
    if re.fullmatch("S?KR|RK", letters):
        return f"SELECT count(*) AS rows FROM {name}"
    if re.fullmatch("KRBG|BGKR", letters):
        return f"SELECT {group}, count(*) AS rows FROM {name} GROUP BY 1 ORDER BY 2 DESC, 1"
    if re.fullmatch("(?:BG)?(?:[SAMHL]C|C[SAM])|[SAMHL]CBG", letters):
        function = next(_FUNCTIONS[letter] for letter in letters if letter in _FUNCTIONS)
        if group:
            return f"SELECT {group}, {function}({figure}) FROM {name} GROUP BY 1 ORDER BY 2 DESC, 1"
        return f"SELECT {function}({figure}) FROM {name}"
    if re.fullmatch("QG(?:[HL][SA]C|(?:[SA]C|C[SA])[HL])|(?:[SA]C|C[SA])[HL]Q?GQ?", letters):
        return _best_group(table, letters, meanings)
    if re.fullmatch(
        "Q?(?:T?N[GR]?[HL][GR]?B?C|[TL]N[GR]?BC|C[HL]?T?N[GR]?)Q?|Q[GR][HL]C|Q[GR]C[HL]|C[HL]Q?[GR]Q?", letters
    ):
        texts = [column for column in table.columns if not column.is_number]
        # "The top 3 regions" over many rows for each could mean rows or sums.
        if any(quoted(column.name) == group and len(set(column.values)) < len(table) for column in texts):
            return None if "N" in letters else _best_group(table, letters, meanings)
        if not re.search("[HLT]", letters):
            return None
        shown = ", ".join([*([group] if group else [quoted(column.name) for column in texts[:2]]), str(figure)])
        order = f"ORDER BY {figure}{'' if 'L' in letters else ' DESC'}"
        return (
            f"SELECT {shown} FROM {name} WHERE {figure} IS NOT NULL "
            f"QUALIFY rank() OVER ({order}) <= {meanings.get('N', 1)} {order}"
        )
    return None


def _best_group(table: Table, letters: str, meanings: dict[str, str]) -> str | None:
    """With no word for total or average, the same group must lead by its sum, its mean and its best row."""
    figure, group = meanings["C"], meanings["G"]
    values = {quoted(column.name): column.values for column in table.columns}
    if not all(values[group]) or not any(values[figure]):  # A blank may stand for the name above it.
        return None
    best, functions = min if "L" in letters else max, [_FUNCTIONS[letter] for letter in letters if letter in "SA"]
    if not functions:
        groups: dict[str, list[float]] = {}
        for name, value in zip(values[group], values[figure], strict=True):
            if value:
                groups.setdefault(name, []).append(float(value))
        scores = [(sum(rows), fmean(rows), best(rows)) for rows in groups.values()]
        if tuple(map(best, zip(*scores, strict=True))) not in scores:
            return None
        functions = ["sum", best.__name__]
    shown = [f"{function}({figure})" for function in functions]
    rank = f"rank() OVER (ORDER BY {shown[0]}{'' if 'L' in letters else ' DESC'})"
    return f"SELECT {group}, {', '.join(shown)} FROM {table.name} GROUP BY 1 QUALIFY {rank} = 1 ORDER BY 1"
