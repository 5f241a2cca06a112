"""Contracts made from a seed, the edits that people make to them, and the ways in which they get laid out."""

import random
import re
import textwrap

PARTIES = ["The Supplier", "The Buyer", "Each party", "The Guarantor", "The Carrier", "The Agent"]
VERBS = ["deliver", "inspect", "insure", "replace", "certify", "store", "return", "disclose", "audit", "label"]
THINGS = ["goods", "records", "spare parts", "non-conforming items", "samples", "invoices", "drawings", "containers"]
PLACES = ["warehouse", "port", "registered office", "factory", "laboratory", "depot", "showroom"]
TOPICS = ["Delivery", "Payment", "Warranty", "Insurance", "Notices", "Audit", "Title", "Packaging", "Liability"]
ENDINGS = [
    "within {days} days of a written request",
    "for a fee of ${amount:,}",
    "unless the price has risen by {days}%",
    "no later than thirty ({days}) days after the order",
    'under the "{place} terms" of lot {amount}',
]
EDITS = {
    "figure": (r"(?<=within )\d+|(?<=thirty \()\d+|(?<=\$)\d+", lambda old: str(int(old) + 7)),
    "comma": (r"(?<=\d),(?=\d{3})", lambda old: "."),
    "not removed": (r"(?<=shall )not ", lambda old: ""),
    "not added": (r"(?<=shall )(?!not)", lambda old: "not "),
    "word": (r"(?<=shall )[a-z]{5,}", lambda old: "abandon"),
    "sentence removed": (r"(?<=[a-z]{3}\. )[A-Z][^.\n]* shall [^.\n]*[a-z]\. ", lambda old: ""),
    "sentence added": (r"(?<=[a-z]{3}\. )(?=[A-Z][a-z]+ [^.\n]* shall )", lambda old: "Late fees accrue daily. "),
}


def sentence(rng):
    ending = rng.choice(ENDINGS).format(days=rng.randint(2, 90), amount=rng.randint(1000, 999_999), place="standard")
    duty = f"shall {rng.choice(['', '', 'not '])}{rng.choice(VERBS)} the {rng.choice(THINGS)}"
    return f"{rng.choice(PARTIES)} {duty} at the {rng.choice(PLACES)} {ending}."


def clauses(count, seed=0):
    """Eight of them fill a page."""
    rng = random.Random(seed)
    return [f"{rng.choice(TOPICS)}. " + " ".join(sentence(rng) for _ in range(4)) for _ in range(count)]


def numbered(bodies):
    return "\n\n".join(f"{number}. {body}" for number, body in enumerate(bodies, 1))


def plant(text, rng, count):
    """The text with edits that are far apart, and the range of the original that each one touched."""
    edits = []
    for _ in range(count):
        pattern, change = EDITS[rng.choice(list(EDITS))]
        found = re.compile(pattern).search(text, rng.randrange(len(text)))
        if found and all(abs(found.start() - start) > 1500 for start, _, _ in edits):
            edits.append((*found.span(), change(found[0])))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text, [edit[:2] for edit in sorted(edits)]


def wrapped(text, width):
    return "\n\n".join(textwrap.fill(paragraph, width) for paragraph in text.split("\n\n"))


def hyphenated(text, width):
    return re.sub(r"(?m)\b([a-z]{3})([a-z]{3,})\n", r"\1-\n\2 ", wrapped(text, width))


def paged(text, width, footer):
    lines = wrapped(text, width).split("\n")
    pages = ["\n".join(lines[start : start + 40]) for start in range(0, len(lines), 40)]
    return "".join(
        f"Supply Agreement – Confidential\n\n{page}\n\n{footer.format(n)}" for n, page in enumerate(pages, 1)
    )


LAYOUTS = {
    "wrapped": wrapped,
    "run together": lambda text, width: textwrap.fill(" ".join(text.split()), width),
    "hyphenated": hyphenated,
    "curly quotes": lambda text, width: re.sub(r'"([^"\n]*)"', r"“\1”", text).replace("'", "’"),
    "form feeds": lambda text, width: paged(text, width, "{}\n\f"),
    "page numbers": lambda text, width: paged(text, width, "Page {} of 99\n\n"),
}
