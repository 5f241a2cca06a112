"""A column of numbers as people write them.

A column is judged by the shapes of its cells, with every digit made a 9: a million cells have only a few shapes.
"""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

_POWERS = {"k": 3, "thousand": 3, "千": 3, "万": 4, "m": 6, "mn": 6, "million": 6, "百万": 6, "千万": 7, "亿": 8}
_POWERS |= {"b": 9, "bn": 9, "billion": 9, "trillion": 12, "万亿": 12}
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|RMB|CAD|AUD|HKD|SGD|INR|SEK|NOK|DKK"
_CURRENCY += r"|RM|Rp|Rs\.?|kr\.?|zł|[美欧日港]?元"
_MEASURE = (
    r"k?g|lbs?|tons?|tonnes?|[kcm]m|ml|kWh|hrs?|hours?|mins?|days?|pcs|units?|公斤|千克|公里|小时|[x倍吨克米天件个台人]"
)
UNIT = rf"%|{_CURRENCY}|{_MEASURE}"
_SHAPE = re.compile(
    rf"""(?P<before>[-+( ]*+(?P<sign_before>{_CURRENCY})?[-+( ]*+)
    (?P<digits>[.,]?9(?:[9., ']*9)?)(?P<exponent>[eE][-+]?9{{1,2}})?
    (?P<after>[) ]*+(?P<scale>(?i:{"|".join(_POWERS)}))??[ ]?(?P<sign_after>{UNIT})?[-) ]*+)(?:\^9+)?""",
    re.VERBOSE,
)
_WITH_POINT = re.compile(r"(?:9*|9{1,3}(?:[, ']999)+|99?(?:,99)+,999)(?:\.9+)?")
_SWAPPED = str.maketrans(".,", ",.")
_NINES = str.maketrans("012345678", "9" * 9)
_VARIANTS = dict(zip("０１２３４５６７８９，．％（）－−–’￥＄", "0123456789,.%()---'¥$", strict=True))
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")
_CODE = re.compile(r"\n0\d+\n")
_BELOW_ONE = re.compile(r"0(?<![\d.,]0)([.,])\d")
_WIDEST = 28  # digits in an exact number, which leaves room for sums in the 38 of DECIMAL
_MOST_DECIMALS = 10  # more come from floating point, and were never exact


@dataclass(frozen=True)
class _Form:
    digits: slice
    marks: str  # the decimal marks with which it is a number: both for 1.234
    negative: bool
    power: int
    unit: str


def _form(shape: str) -> _Form | None:
    if len(shape) > 50 or not (found := _SHAPE.fullmatch(shape)):
        return None
    digits, around = found["digits"], found["before"] + found["after"]
    marks = "." * bool(_WITH_POINT.fullmatch(digits)) + "," * bool(_WITH_POINT.fullmatch(digits.translate(_SWAPPED)))
    if not marks or around.count("(") != around.count(")") or around.count("-") + around.count("+") > 1:
        return None
    return _Form(
        slice(found.start("digits"), found.start("after")),
        marks,
        negative="-" in around or "(" in around,
        power=_POWERS.get((found["scale"] or "").lower(), 0),
        unit=(found["sign_after"] or found["sign_before"] or "").removesuffix("s"),
    )


def is_figure(cell: str) -> bool:
    return _form(_plain(cell).translate(_NINES)) is not None


def _plain(text: str) -> str:
    return text if text.isascii() else _VARIANT.sub(lambda found: _VARIANTS[found[0]], text)


class Figures:
    """What the cells of one column say about how its numbers are written."""

    def __init__(self, cells: list[str]) -> None:
        written = "\n".join(cells)
        self._text = _plain(written)
        self._cells = cells if self._text == written else self._text.split("\n")
        self._shapes = self._text.translate(_NINES).split("\n")
        self._counts = Counter(self._shapes)
        self._forms = {shape: form for shape in self._counts if (form := _form(shape))}
        self.units = sorted({form.unit for form in self._forms.values()})
        self.is_scaled = any(form.power for form in self._forms.values())
        # How many cells can only have a decimal point, or only a decimal comma.
        self.votes: Counter[str] = Counter()
        self._open: Counter[str] = Counter()
        for shape, form in self._forms.items():
            if len(form.marks) == 1:
                self.votes[form.marks] += self._counts[shape]
            elif mark := re.search("[.,]", shape[form.digits]):
                self._open[mark[0]] += self._counts[shape]
        if self._open and not self.votes:
            self.votes.update(_BELOW_ONE.findall(self._text))

    @property
    def are_codes(self) -> bool:
        """Whether these are postcodes or account numbers, which would lose digits as numbers."""
        return any(shape.count("9") > _WIDEST and "." not in shape for shape in self._forms) or bool(
            _CODE.search(f"\n{self._text}\n")
        )

    def decimal_mark(self, elsewhere: set[str]) -> tuple[str, str]:
        """The mark, and a cell whose value rests on that choice if it is a guess. Other columns settle a doubt."""
        mark = "," if self.votes[","] > self.votes["."] or (not self.votes and elsewhere == {","}) else "."
        if self.votes:
            sure = mark == "." or self.votes[","] * 4 >= self._open.total()
        else:  # In English and Chinese, 1,234 is no puzzle.
            sure = len(elsewhere) == 1 or not (self._open["."] or (self._open[","] and elsewhere))
        if sure:
            return mark, ""
        doubtful = {s for s, form in self._forms.items() if len(form.marks) == 2 and re.search("[.,]", s[form.digits])}
        return mark, next(cell for cell, shape in zip(self._cells, self._shapes, strict=True) if shape in doubtful)

    def read(self, mark: str) -> tuple[str, list[str]]:
        """The SQL type, and each cell as SQL reads it: empty where it is no number."""
        forms = {shape: form for shape, form in self._forms.items() if mark in form.marks}
        plain = str.maketrans(mark, ".", " '" + mark.translate(_SWAPPED))
        values = self._cells
        if not all(re.fullmatch(r"(?:-?9+(?:\.9+)?)?", shape) for shape in self._counts) or mark == ",":
            values = [
                _value(cell, form, plain) if (form := forms.get(shape)) else ""
                for cell, shape in zip(values, self._shapes, strict=True)
            ]
        parts = [(*shape[form.digits].translate(plain).partition("."), form.power) for shape, form in forms.items()]
        whole = max(len(digits) + power for digits, _, _, power in parts)
        decimals = max(max(len(digits) - power, 0) for _, _, digits, power in parts)
        has_exponent = any("e" in shape[form.digits].lower() for shape, form in forms.items())
        if has_exponent or decimals > _MOST_DECIMALS or whole + decimals > _WIDEST:
            return "DOUBLE", values
        if not decimals and whole < 10:
            return "BIGINT", values
        return f"DECIMAL({18 if whole + decimals <= 18 else 38},{decimals})", values


def _value(cell: str, form: _Form, plain: dict[int, int | None]) -> str:
    digits = cell[form.digits].translate(plain)
    if form.power:
        digits = f"{Decimal(digits).scaleb(form.power):f}"
    return "-" + digits if form.negative else digits
