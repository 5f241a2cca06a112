"""The check that a summary's figures are in its source."""

import re

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


def unsupported(summary: str, source: str) -> list[str]:
    """The figures of `summary` that are not in `source`."""
    known = {figure.replace(",", "") for figure in _FIGURE.findall(source)}
    claims = re.sub(r"(?m)^\s*\d+[.)]\s|\[[^\[\]\n]*\]", " ", summary)
    return list(dict.fromkeys(f for f in _FIGURE.findall(claims) if f.replace(",", "") not in known))
