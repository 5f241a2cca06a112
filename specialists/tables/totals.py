"""Telling the rows that add up other rows from data. A label raises the question, and arithmetic settles it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from math import isclose
from statistics import fmean, median, stdev

from .outlines import parents, pivots, with_siblings
from .sums import NEAR, Statistic, Sums

_ENGLISH = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt"
_CHINESE = r"[合总小共總] ?[计計]|总和|汇总|总额"
_ALONE = re.compile(rf"(?i)\W*(?:{_ENGLISH}|{_CHINESE})\W*(?:[(（].*[)）])?")
_WITHIN = re.compile(rf"(?i)^\W*(?:{_ENGLISH})\b|\b(?:{_ENGLISH})\W*$|{_CHINESE}")
_ALSO_A_NAME = re.compile(r"(?i)total|sum|汇总")
_CARRIED = re.compile(
    r"(?i)\W*(?:(?:balance |amount )?(?:(?:carried|brought) (?:forward|fwd|over)|[bc]/f(?:wd)?)(?: (?:from|to) .*)?"
    r"|(?:closing|ending) balance|(?:amount|balance) due|[过转接承][次下上前]页|(?:本[年季月期])?累计|期末余额)\W*"
)
_OF_WHICH = re.compile(r"(?i)\W*(?:其中|(?:of which|o/w|thereof|davon)\b)")
_STATISTICS: dict[str, Statistic] = {
    "average|avg|mean|平均[值数]?|均值": fmean,
    "median|中位数": median,
    "max|maximum|highest|最[高大]值?": max,
    "min|minimum|lowest|最[低小]值?": min,
    "count|计数|[人个笔]数": len,
    "std ?dev|st?dev|standard deviation|标准差": stdev,
}
_WORD = "|".join(_STATISTICS)
_STATISTIC = re.compile(rf"(?i)^({_WORD})(?![a-z])|(?<![a-z])({_WORD})\W*$")
_BARE = re.compile(rf"(?i)(?:{_WORD})\W*")
_NAMES = ("max", "min", "count")
_HINTS = ["total", "sum", "gesamt", "forward", "fwd", "/f", "carried", "brought", "balance", "due", *"计計总页余"]
_HINTS += ["average", "avg", "mean", "median", "max", "min", "highest", "lowest", "count", "dev", *"均最数差"]
_HINTS += ["ofwhich", "o/w", "thereof", "davon", "其中"]
_MISMATCH = 'The row "{}" is taken for a total, but the rows do not add up to it.'
_STALE = " It may be out of date, or some rows may be subtotals or parts of others."
_BY_PLACE = 'The row "{}" is taken for a summary because it follows one, but the rows do not give its figure.'
_MAYBE = 'The row "{}" is counted as data, so leave it out if it sums up the rows above.'
_PART = 'The row "{}" seems to be part of a row above. Both are counted as data, so a sum may count it twice.'
_HEAD = (
    'Rows such as "{}" seem to be subtotals of the rows beside them. They are counted as data, so sums may be too high.'
)
_AS_DATA = 'The row "{}" is counted as data, because other rows do not add up to it.'
_SUSPECT = 'The row "{}" equals the sum of all the others. It is counted as data, so leave it out if it is a total.'
_TRIAL = 100
_LONGEST_OUTLINE = 5000  # rows


def is_total_label(cell: str) -> bool:
    return len(cell) < 80 and bool(_WITHIN.search(cell))


def find_totals(labels: Sequence[list[str]], numbers: Sequence[list[str]]) -> tuple[dict[int, str], list[str]]:
    """The rows that are totals, each with its label, and what is doubtful about the choice.

    `labels` holds the cells that are no number or date, and `numbers` the values, both by column.
    """
    if not numbers or len(numbers[0]) < 2:
        return {}, []
    candidates, parts = _candidates(labels)
    totals, doubts = _labelled(candidates, labels, numbers)
    causes = [_PART.format(_label(labels, row)) for row in parts[:1]]
    if labels and len(numbers[0]) <= _LONGEST_OUTLINE:
        # Account numbers are larger than amounts, but have no total.
        summed = [column for column in numbers if any(column[row] for row in totals)] or numbers
        values = max(([float(value or 0) for value in column] for column in summed), key=lambda c: sum(map(abs, c)))
        amounts = {row: value for row, value in enumerate(values) if row not in totals}
        whole = sum(amounts.values())
        if any(isclose(values[row], whole) for row in totals):  # which proves that the other rows are data
            return totals, [doubt for doubt in doubts if not _is_of(doubt, _MAYBE)]
        amounts = {row: value for row, value in amounts.items() if not is_total_label(candidates.get(row, ""))}
        outlines = list(pivots(amounts))
        causes += [_HEAD.format(_label(labels, min(rows))) for rows in outlines[:1] if len(rows) > 1]
        guesses = [with_siblings(parts, values, totals), parts, *outlines, *(parents(amounts) if candidates else ())]
        for rows in filter(None, map(set, guesses)):
            without = [["" if row in rows else value for row, value in enumerate(column)] for column in numbers]
            found, left = _labelled(candidates, labels, without)
            rest = sum(value for row, value in enumerate(values) if row not in rows and row not in found)
            # A total must cover all that is left. Rows that say "of which" need only the subtotal of their section.
            unnamed = rows & {0, len(values) - 1} if len(rows) > 2 and rows in map(set, outlines) else set()
            is_proved = any(isclose(values[row], rest, rel_tol=1e-4) for row in found.keys() | unnamed)
            if not left and (is_proved or (found and doubts and rows == set(parts))):
                return dict(sorted((found | {row: _label(labels, row) for row in rows}).items())), []
    return totals, [doubt + _STALE * (_is_of(doubt, _MISMATCH) and not causes) for doubt in doubts] + causes


def _is_of(doubt: str, wording: str) -> bool:
    return doubt.endswith(wording.rpartition("}")[2])


def _label(labels: Sequence[list[str]], row: int) -> str:
    return next((column[row] for column in labels if column[row]), "(no label)")


def _labelled(
    candidates: dict[int, str], labels: Sequence[list[str]], numbers: Sequence[list[str]]
) -> tuple[dict[int, str], list[str]]:
    last = len(numbers[0]) - 1
    if labels and last > 2 and not any(column[last] for column in labels):
        candidates = candidates | {last: ""}
    if not any(map(is_total_label, candidates.values())) and last not in candidates:
        suspects = [_SUSPECT.format(labels[0][row]) for row in (0, last) if labels and _is_sum_of_rest(numbers, row)]
        if suspects or not candidates:
            return {}, suspects
    # A label that keeps coming back is judged once, by its first rows, so that no coincidence decides a row.
    trial = dict(sorted(candidates.items())[:_TRIAL])
    totals, doubts = _judge(trial, labels, Sums(numbers), {})
    times, as_total = Counter(trial.values()), Counter(totals.values())
    verdicts = {label: as_total[label] * 2 > count for label, count in times.items() if count > 2}
    # So are labels that only hold the word, such as a range of products: if few of them add up, they are all names.
    within = {label for label in times.keys() - verdicts.keys() if not _ALONE.fullmatch(label)}
    if len(within) > 9 and sum(map(as_total.__getitem__, within)) * 4 < len(within):
        verdicts = {label: False for label in candidates.values() if not _ALONE.fullmatch(label)} | verdicts
    if verdicts or len(trial) < len(candidates):
        totals, doubts = _judge(candidates, labels, Sums(numbers), verdicts)
        doubts += [_AS_DATA.format(label) for label in verdicts if not verdicts[label] and _ALONE.fullmatch(label)]
    return totals, list(dict.fromkeys(doubts))[:3]


def _is_sum_of_rest(numbers: Sequence[list[str]], row: int) -> bool:
    """As a total is that goes by another name, such as "World" or "All"."""
    stated = [column for column in numbers if float(column[row] or 0)]
    halves = (isclose(2 * float(column[row]), sum(map(float, filter(None, column)))) for column in stated)
    return len(numbers[0]) > 3 and bool(stated) and all(halves)


def _judge(
    candidates: dict[int, str], labels: Sequence[list[str]], sums: Sums, verdicts: dict[str, bool]
) -> tuple[dict[int, str], list[str]]:
    last = len(labels[0]) - 1
    totals: dict[int, str] = {}
    doubts, after_totals = [], [0]
    for row, label in sorted(candidates.items()):
        alone = bool(_ALONE.fullmatch(label))
        # A company or a product called Total has a country or a category of its own, as the other rows do.
        others = [column for column in labels if column[row] != label]
        described = any(column[row] not in ("", column[row - 1]) and column[row][0] != "=" for column in others)
        sparse = any(not column[row] and column[row - 1] for column in others)
        if (label not in verdicts or row > last - NEAR) and _statistic(label) not in (None, sum):
            is_total, doubt = (False, "") if described else _sums_up(row, last, sparse, candidates, totals, sums)
            doubts += [doubt.format(label)] * bool(doubt)
        elif verdicts.get(label, True) and _CARRIED.fullmatch(label):  # The first may be an opening balance.
            starts = [*after_totals[:-NEAR:-1], 0, max(row - 2, 0), max(row - 1, 0)]
            is_total = not described and (sums.is_blank(row) or sums.adds_up(row, starts, surely=False, single=True))
            doubts += [_AS_DATA.format(label)] * (not is_total and not described)
        elif label in verdicts:
            is_total = verdicts[label]
        elif alone and not described and sums.is_blank(row):  # as formulas are, in a workbook that a program wrote
            is_total = True
        elif not label:
            is_total = sums.adds_up(row, [0], surely=True)
        else:
            trusted = alone or sparse or bool(totals)
            starts = [*after_totals[:-NEAR:-1], 0]
            if trusted or sums.width > 1:
                starts += range(max(row - NEAR, 0), row - 1)
            is_total = (alone or sparse or not described) and (
                sums.adds_up(row, starts, surely=described or not trusted, single=trusted and not described)
                or (alone and sums.heads(row, candidates))
            )
            if not is_total and alone:
                is_total = not _ALSO_A_NAME.fullmatch(label) or (
                    (sparse or (row in (0, last) and not described)) and sums.is_largest(row, after_totals[-1])
                )
                if is_total:
                    doubts.append(_MISMATCH.format(label))
            if not is_total and not described and (alone or row == last or sparse):
                doubts.append(_AS_DATA.format(label))
        if is_total:
            totals[row] = label
            after_totals.append(row + 1)
            sums.leave_out(row)
    return totals, doubts


def _statistic(label: str) -> Statistic | None:
    if found := _STATISTIC.search(label) if len(label) < 40 else None:
        return next(f for words, f in _STATISTICS.items() if re.fullmatch(words, found[1] or found[2], re.I))
    return sum if is_total_label(label) else None


def _sums_up(
    row: int, last: int, sparse: bool, candidates: dict[int, str], totals: dict[int, str], sums: Sums
) -> tuple[bool, str]:
    """Whether a row such as "Max" is a summary, and the doubt. A figure may agree by chance, so its place must too."""
    label = candidates[row]
    above = len(list(takewhile(totals.__contains__, range(row - 1, -1, -1))))
    run = list(takewhile(candidates.__contains__, range(row, row + NEAR)))
    closes = run[-1] == last
    start = next((n + 1 for n in reversed(totals) if n < row - above), 0)
    groups = {range(start, row), range(0 if closes else start, row)}
    statistics = {n: statistic for n in run if (statistic := _statistic(candidates[n]))}
    agreeing = [n for n in statistics if any(sums.states(n, statistics[n], rows) for rows in groups)]
    if not above and any(statistics[n] is sum and n not in agreeing for n in statistics):
        return False, ""  # The total under it has the last word.
    is_name, is_bare = any(word in _NAMES for word in re.findall("[a-z]+", label.lower())), _BARE.fullmatch(label)
    # "East Count" leaves cells blank that a product fills. A plain "Average" may be a rating.
    of_a_group = (sparse and not is_bare) or (statistics[row] is fmean and not (is_bare and label.isascii()))
    if row in agreeing and (of_a_group or above + len(agreeing) + closes + (not is_name) > 2):
        return True, ""
    if closes and above and is_bare and not is_name:
        return True, _BY_PLACE
    return False, _MAYBE * bool((closes and above) or (is_bare and (row in agreeing or (closes and not is_name))))


def _candidates(labels: Sequence[list[str]]) -> tuple[dict[int, str], list[int]]:
    """The rows whose labels suggest a summary, and those that say that they are part of a row above."""
    found: dict[int, str] = {}
    parts: set[int] = set()
    for column in labels:
        cells = list(set(column)) if len(set(column[:1000])) < 900 else column  # Most columns repeat a few values.
        text = "\n".join(cells).lower().replace(" ", "")
        if hints := [hint for hint in _HINTS if hint in text]:
            lines = text.split("\n")
            hinted = {cell for hint in hints for cell, line in zip(cells, lines, strict=False) if hint in line}
            if named := {cell for cell in hinted if _statistic(cell) or _CARRIED.fullmatch(cell)}:
                found = {row: cell for row, cell in enumerate(column) if cell in named} | found
            if named := set(filter(_OF_WHICH.match, hinted)):
                parts |= {row for row, cell in enumerate(column) if row and cell in named}
    return found, sorted(parts)
