"""Printing. Results go to standard output and all else to standard error, and no text can steer the terminal."""

import json
import re
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.trace import ExecutionTrace

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def harmless(text: object) -> str:
    """Control characters written out, in the spelling that JSON uses too."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text).replace("\r\n", "\n"))


def show(text: object, end: str = "\n") -> None:
    print(harmless(text), end=end, flush=True)


def show_json(value: Any, indent: int | None = 2) -> None:
    show(json.dumps(value, ensure_ascii=False, indent=indent, default=str))


def show_answer(trace: "ExecutionTrace") -> None:
    """What is piped stays as it is."""
    if sys.stdout.isatty():
        from .answers import lay_out

        lay_out(trace)
    elif isinstance(trace.output, str):
        show(trace.output)
    else:
        show_json(trace.output)


def note(text: object) -> None:
    """One line on standard error."""
    print(harmless(text).replace("\n", " "), file=sys.stderr, flush=True)
