"""Numbers and dates as English and Chinese write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

Date = tuple[int, int, int]  # year, month and day, with 0 for what is not given

SCALE_WORDS = {
    word: 10**power
    for power, words in {
        2: "hundred 百",
        3: "thousand k 千",
        4: "万 萬",
        5: "lakh",
        6: "million mn mln mm m 百万",
        7: "crore 千万",
        8: "亿 億",
        9: "billion bn bln b 十亿",
        10: "百亿",
        11: "千亿",
        12: "trillion tn t 万亿",
    }.items()
    for word in words.split()
}
_SCALE = "|".join(word + r"s?(?![a-z])" * word.isascii() for word in sorted(SCALE_WORDS, key=len, reverse=True))
_DIGITS = r"\d{1,3}(?:[ '’]\d{3})++(?:[.,]\d{1,2})?(?![\d,.]\d|\d)|\d++(?:[.,]\d++)*+"
_PERCENT = r"[%‰]|per ?cent(?:age[ -]points?)?|pp\b|p?pts?\b|points?\b|个百分点"
_BASIS = r"basis[ -]points?|bps?\b|个基点"
NUMBER = re.compile(
    rf"(?=\.?\d)(?:(?<=(?P<parts>[百千万])分之))?(?P<digits>{_DIGITS}|(?<![\w.)])\.\d++)"
    rf"(?:\)?[^\S\n]?[\s-]?(?:(?P<scale>{_SCALE})|(?P<percent>{_PERCENT})|(?P<cents>cents?\b)|(?P<basis>{_BASIS}))"
    rf"|(?=\s?(?:[-–~至到]|to|and)\s?[$€£¥]?[\d.,]{{1,20}}+\s?(?P<shared>{_SCALE})))?",
    re.IGNORECASE,
)

_ONES = """zero one two three four five six seven eight nine ten
eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_WORDS = (
    {word: n for n, word in enumerate(_ONES.split())}
    | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
    | {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
    | {"dozen": 12, "两": 2, "〇": 0}
    | {word: n for digits in ("零一二三四五六七八九", "零壹贰叁肆伍陆柒捌玖") for n, word in enumerate(digits)}
)
_MULTIPLIERS = {
    word: SCALE_WORDS[word] for word in ("hundred", "thousand", "million", "billion", "trillion", *"百千万萬亿億")
}
_MULTIPLIERS |= {"十": 10, "拾": 10, "佰": 100, "仟": 1000}
_ENGLISH = "|".join(sorted((word for word in _WORDS | _MULTIPLIERS if word.isascii()), key=len, reverse=True))
_CHINESE = "".join(word for word in _WORDS | _MULTIPLIERS if not word.isascii())
_SPELT = re.compile(
    rf"\b(?:{_ENGLISH})\b(?:(?:[\s-]|(?<=hundred) and |(?<=thousand) and )(?:{_ENGLISH})\b){{0,12}}"
    rf"|(?:(?P<parts>[百千万])分之)?[{_CHINESE}]{{1,24}}(?:点[{_CHINESE}]{{1,6}})?",
    re.IGNORECASE,
)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|(?-i:May|MAY)|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)(?![a-z])\.?"
)
_DAY, _YEAR = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)", r"[12]\d{3}(?!\d)"
_DATES = re.compile(
    rf"""(?=[\dJFMASOND〇零一二三四五六七八九十])(?<![\dA-Za-z])(?:
      (?P<y1>{_YEAR})(?P<mark>[-/.])(?P<m1>1[0-2]|0?[1-9])(?P=mark)(?P<d1>{_DAY})
    | (?P<y2>{_YEAR})-(?P<m2>1[0-2]|0[1-9])(?![\d-])
    | (?P<either>{_DAY})[-/.](?P<other>{_DAY})(?:[-/.](?P<y3>{_YEAR})|/(?P<short>\d\d)(?!\d))
    | (?:(?P<y4>\d{{4}}|[〇零一二三四五六七八九]{{4}})\s?年\s?)?(?P<m4>\d\d?|十?[一二三四五六七八九]|十)\s?月
      (?:\s?(?P<d4>\d\d?|[一二三四五六七八九十]{{1,3}})\s?[日号])?
    | (?P<d5>{_DAY})(?:st|nd|rd|th)?(?:\s+day)?(?:\s+of)?[\s-]{{1,3}}(?P<m5>{_MONTH})(?!\s{_DAY})
      (?:,?[\s-]{{1,3}}(?P<y5>{_YEAR}))?
    | (?P<m6>{_MONTH})(?:\s{{1,3}}(?P<d6>{_DAY})(?:st|nd|rd|th)?(?![.,]\d{{1,3}}\b|%))?
      (?:(?:,|\sof)?\s{{0,3}}(?P<y6>{_YEAR}))?
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_WHOLE_WORDS = """january february march april june july august september october november december
thousand million billion percent"""
_BROKEN = re.compile(
    r"(?<=\d)(?: ?(?:t h|s t|n d|r d)| (?:th|st|nd|rd))\b|\b(?=[abdfjmnopst])(?:"
    + "|".join(r"(?:-?\s)?".join(word) for word in _WHOLE_WORDS.split())
    + ")",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Number:
    value: Decimal  # with the scale applied
    scale: int = 1
    slack: Decimal = Decimal(0)  # how far from the value a figure can be and still round to it
    is_percent: bool = False
    is_amount: bool = True


def mended(text: str) -> str:
    """Without the breaks that a PDF leaves inside the words of a date or an amount: "19t h day of Decem ber"."""
    return _BROKEN.sub(lambda word: re.sub(r"[-\s]", "", word[0]), text)


def read_number(found: re.Match[str]) -> Iterator[Number]:
    """Each way to read a match of NUMBER: "1.250" is a different number in English and in German."""
    digits = found["digits"]
    if len(digits) > 100:
        yield Number(Decimal(re.sub(r"\D", "", digits)[:100]))
        return
    word = (found["scale"] or found["shared"] or "").lower()
    scale = SCALE_WORDS.get(word) or SCALE_WORDS.get(word.removesuffix("s"), 1)
    for spelling in [digits] if digits.isdecimal() else _spellings(digits):
        value, decimals = Decimal(spelling), len(spelling.partition(".")[2])
        half = Decimal(5).scaleb(-decimals - 1)
        if parts := found["parts"] or (found["percent"] == "‰" and "千"):
            yield _in_percent(value, parts)
            continue
        if scale > 1:
            yield Number(value * scale, scale, half * scale)
        if found["cents"]:
            yield Number(value / 100, 1, half / 100)
        if found["basis"]:  # these are mostly given to the nearest ten
            yield Number(value / 100, 1, half / (100 if int(value) % 10 else 10), True)
        # A lone letter may be a unit and not a scale, as in "5 m".
        if scale == 1 or found["shared"] or (word.isascii() and len(word) < 3 and " " in found[0]):
            percent = bool(found["percent"])
            yield Number(value, 1, half if percent or decimals else Decimal(0), percent)


def _in_percent(value: Decimal, parts: str) -> Number:
    """So many parts in a hundred, a thousand or ten thousand, as contracts give a daily rate."""
    percent = value * 100 / _MULTIPLIERS[parts]
    return Number(percent, 1, Decimal(5).scaleb(int(value.as_tuple().exponent) + 1) / _MULTIPLIERS[parts], True)


def _spellings(digits: str) -> list[str]:
    spellings = [re.sub(r"[, '’]", "", digits)] if not re.search(r",\d\d?$|\..*,", digits) else []
    if re.fullmatch(r"[1-9]\d{0,2}(?:[. '’]\d{3})++(?:,\d+)?|\d+,\d\d?", digits):
        spellings.append(re.sub(r"[. '’]", "", digits).replace(",", "."))
    if " " in digits:  # or they are neighbouring cells of a table
        spellings += digits.replace(",", ".").split()
    return [spelling for spelling in spellings if re.fullmatch(r"\d*\.?\d+", spelling)] or re.findall(r"\d+", digits)


def spelt_numbers(text: str) -> Iterator[tuple[re.Match[str], Number]]:
    """Numbers in words, such as "twenty-five" and "三百万"."""
    for found in _SPELT.finditer(text):
        whole, _, fraction = found[0].lower().rpartition("分之")[2].partition("点")
        words = re.findall(r"[a-z]+|[^\x00-\x7f]", whole.replace(" and ", " "))
        words = [word for word in words if word in _WORDS or word in _MULTIPLIERS]
        before = text[max(found.start() - 2, 0) : found.start()].strip()
        if not words or (before[-1:].isdigit() and words[0] in _MULTIPLIERS) or text.startswith("分之", found.end()):
            continue
        value = Decimal(_add_up(words))
        if decimals := "".join(str(_WORDS[digit]) for digit in fraction if digit in _WORDS):
            value = (value + Decimal(f"0.{decimals}")) * _MULTIPLIERS.get(fraction[-1], 1)
        scale = _MULTIPLIERS.get(fraction[-1:] or words[-1], 1)
        is_amount = words[0] in _WORDS and any(word in _MULTIPLIERS for word in words)
        slack = Decimal(scale) / 2 / 10 ** len(decimals) if scale > 1000 else Decimal(0)
        number = Number(value, scale, slack, False, is_amount)
        yield found, _in_percent(value, found["parts"]) if found["parts"] else number


def _add_up(words: list[str]) -> int:
    if not words[0].isascii() and all(word in _WORDS for word in words):  # digit by digit, as in a year
        return int("".join(str(_WORDS[word]) for word in words))
    parts: list[int] = []
    for word in words:
        if word in _WORDS:
            parts.append(_WORDS[word])
        else:
            multiplier, smaller = _MULTIPLIERS[word], 0
            while parts and parts[-1] < multiplier:
                smaller += parts.pop()
            parts.append((smaller or 1) * multiplier)
    return sum(parts)


def dates(text: str) -> Iterator[tuple[int, int, list[Date]]]:
    """Where each date stands, and its readings: 03/04/2022 has two."""
    for found in _DATES.finditer(text):
        given = {name[0]: value for name, value in found.groupdict().items() if value and name[-1].isdigit()}
        year, month, day = (_date_part(given.get(part, "0")) for part in "ymd")
        if found["either"]:
            year = year or 2000 + int(found["short"])
            first, second = int(found["either"]), int(found["other"])
            yield *found.span(), [(year, first, second), (year, second, first)]
        elif year or day:
            yield *found.span(), [(year, month, day)]


def _date_part(written: str) -> int:
    if written.isdecimal():
        return int(written)
    if written[0] in _CHINESE:
        return _add_up(list(written))
    return _MONTHS.index(written[:3].casefold()) + 1
