"""An extract, laid out for a person to read."""

import re

_LABEL = re.compile(r"^\[([^\[\]\n]+)\]$\n?", re.MULTILINE)
_GAP = re.compile(r"\s*(?:^|(?<=\s))(?:…|\[…\])(?=\s|$)\s*|\n\n+", re.MULTILINE)


def readable(extract: str) -> str:
    """Each passage as a point that ends with its citation. The words are unchanged."""
    before, *labelled = _LABEL.split(extract)
    points = []
    for label, text in zip(labelled[::2], labelled[1::2], strict=True):
        passages = (" ".join(passage.split()) for passage in _GAP.split(text))
        points += [f"- {p} [{label}]" for p in passages if p and not label.endswith(f", {p.lstrip('# ')}")]
    return "\n".join(filter(None, [before.strip("…\n " if points else None), *points]))
