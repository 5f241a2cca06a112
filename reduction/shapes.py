"""How a sentence ends, and how a heading, a row, a turn or a clause opens."""

import re

from ..core.places import GAP, LABEL

_TIME = r"(?:\[[^\]\n]{4,40}\]|\d[\d/:.,TZ -]{3,24}+(?:[AP]M)?)[ -]{0,3}"
_NAME = r"(?:[^\W\d][\w.'’()@-]{0,24}+[ ]?){1,5}+"
# A comma between cells, and not one of prose or the one in "1,200".
_CELL_END = r"[,;](?![\s”’)])(?!(?<=\d,)\d{3}(?:,\d{3})*+(?:\.\d+)?(?:[ )]|\.\s))"
_QUOTED = r'"[^"\n]{0,200}+"'
# What the opening of a line gives away. An item (a bullet, a JSON key, a log's time) only says that a new line begins.
OPENER = re.compile(
    rf"""\n[ \t]*+(?=\S)(?:
      (?P<heading>\#{{1,6}}[ ]|={{2,6}}[ ]?\w|-{{3}}[ ]\w)
    | (?P<row>\||[^\n\t]{{1,80}}+\t(?<![.)]\t)|(?![{{\[])
        (?:{_QUOTED}|[^\n,;]{{0,40}}+){_CELL_END}(?:{_QUOTED}|[^\n,;]{{0,60}}+)(?:{_CELL_END}|(?=\r?\n)(?<![.:])))
    | (?P<citation>{LABEL}(?=[ \t\r]*\n))
    | (?P<mark>{GAP}(?=\r?\n))
    | (?P<turn>(?=[^\n:：<]{{0,90}}+[:：<])(?:{_TIME})?
        (?:\*{{0,2}}{_NAME}\*{{0,2}}(?::\*{{0,2}}(?=[ ]\S)|：(?=\S))|<[\w-]{{1,24}}>(?=[ ])))
    | (?P<item>[-*•●▪◦\uf0b7][ \t]|\d{{1,3}}(?:\.\d{{1,2}})*[.)][ ]|\d{{1,3}}、|[{{}}\[\]]|"[^"\n]{{1,60}}":
        | [\d/-]{{8,10}}[ T]\d\d:|\d\d:\d\d:|(?:INFO|WARN|ERROR|DEBUG))
    )""",
    re.VERBOSE,
)

# The number of a section or a clause. The group's name is its style, and an outline has one level for each style.
CLAUSE = re.compile(
    r"""(?P<hashes>\#{1,6})[ ]
    | (?P<part>(?:PART|Part|SCHEDULE|Schedule|ANNEX|Annex|APPENDIX|Appendix)\s[\dA-Z]{1,4}\b(?![ ]*[,a-z]))
    | (?P<article>(?:ARTICLE|Article|CHAPTER|Chapter|ITEM|Item)\s[\dIVXL]{1,6}[A-C]?\b(?![ ]*[,a-z])|第\w{1,5}?[章节])
    | (?:(?:SECTION|Section|Clause|Note|§)\s?|(?=\d\d?[.、]))(?P<number>\d\d?(?:\.\d\d?){0,3}+)
        (?:[.:]?\s++(?=[A-Z“"(\u4e00-\u9fff])|、|\.$)
    | (?P<chinese>第\w{1,7}?条|[一二三四五六七八九十]{1,3}、)
    | [(（](?:(?P<roman>[ivx]{2,5}|i)|(?P<letter>[a-z])|(?P<capital>[A-Z])|(?P<digit>\d\d?)
        | (?P<ideograph>[一二三四五六七八九十]{1,3}))(?:\)\s|）)""",
    re.VERBOSE,
)

# What a table's figures are counted in: "(in millions)", "Unit: tonnes", "All amounts in EUR m", "单位：万元".
MEASURE = re.compile(
    r"""(?i:\bin\s(?:\S{1,4}\s)?(?:thousands|millions|billions|lakhs|crores)\b
        | \b(?:units?(?:\sof\s\w+)?|currency)\**\s?: | \b(?:amounts|figures|values)\s(?:\w+\s){0,4}in\b)
    | (?:[$€£¥]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|RMB))\s?(?:['’]?000s?|[kKmM]|mn|bn|(?:thousand|[mb]illion)s?)\b
    | [单單]位[\s*]{0,3}[:：为為均] | (?:[(（以]|人民币)[百千万萬亿億]{1,2}[美港欧日]?[元吨股]""",
    re.VERBOSE,
)

_ABBREVIATIONS = (
    "Mr|Ms|Dr|St|No|no|Co|Jr|Sr|Mt|vs|pp|cf|al|Rs",
    "Mrs|Inc|Ltd|Fig|Sec|Art|Nos|Vol|Rev|Gen|Sen|Rep|Gov|Hon|est",
    "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
    "Corp|Prof|Sept|Dept|Bros|excl|incl|Capt",
    "approx",
)
# It opens with one set of characters, which lets a search skip quickly from stop to stop.
SENTENCE_END = re.compile(
    r"[.!?。！？।](?:(?<=[。！？।])(?<![。！？।].)[。！？।]*+[”’」』）]*+"
    r"""|(?<=[.!?])["'”’)\]]{0,3}+(?=\s++[^\sa-z,;]|[\u4e00-\u9fff])"""
    r"(?<!\b[A-Z]\.)(?<!\.[a-z]\.)"  # not an initial, or "e.g."
    r"(?<!^\d\.)(?<!^\d\d\.)(?<!  \d\.)(?<!  \d\d\.)(?<!^\d\.\d\.)"  # nor a clause's number
    + "".join(rf"(?<!\b(?:{words})\.)" for words in _ABBREVIATIONS)
    + ")",
    re.MULTILINE,
)
