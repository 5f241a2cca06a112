"""The Comparer lists every change between two versions of a text, and calls no model for that."""

import logging
import re
from dataclasses import replace
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Annotated

from ..core.material import Material, Whole
from ..runtime.reducing import summarize
from ..runtime.step import Step
from .researcher import Facts

if TYPE_CHECKING:
    from .versions import Change, Comparison

log = logging.getLogger(__name__)

_ENDS = 80  # characters shown from each end of a long passage that is only pointed at
_CUT_CHINESE = re.compile(r"(?<=[\u3001-\u9fff\uff01-\uff5e])\r?\n(?=\S)|\r?\n(?=[\u3001-\u9fff\uff01-\uff5e])")


def comparer(before: Annotated[str, Whole], after: Annotated[str, Whole], step: Step) -> Facts:
    """Finds every change between two versions of a text."""
    from .versions import compare

    old, new = Material.of(before), Material.of(after)
    comparison = compare(old, new, old.places, new.places)
    names = _name(old, "the first text"), _name(new, "the second text")
    if not comparison.related:
        return {"facts": _by_topic(step, old, new, names)}
    count = len(comparison.changes)
    log.info("found %d changes", count)
    found = f"{count:,} change{'s' * (count > 1)}" if count else "no change of wording"
    opening = f"All of {names[0]} (before) was compared with {names[1]} (after): {found}."
    entries = [_entry(number, change, old, new) for number, change in enumerate(comparison.changes, 1)]
    facts = Material.joined([opening, *entries, *_remarks(comparison, new)], "\n\n")
    if step.turn.has_model and not (step.is_last or step.keeps_all) and step.turn.count(facts) > step.share:
        step.turn.warn(f"The {found} do not fit one request, so the answer may not name each. Ask for a list of all.")
    return {"facts": facts}


def _entry(number: int, change: "Change", old: Material, new: Material) -> Material:
    was, now = old.part(*change.before), new.part(*change.after)
    if change.kind == "moved":
        return Material.joined([f'{number}. Moved: "{_ends(now)}" from', was.bracket(), "to", now.bracket()], " ")
    if change.kind != "changed":
        return _quoted(f"{number}. {change.kind.capitalize()}:", was or now)
    edits = [(_ends(old[slice(*x)]), _ends(new[slice(*y)])) for x, y in change.edits]
    words = "; ".join(_edit(*edit) for edit in edits)
    if len(edits) == 2 and edits[0] == edits[1][::-1] and not all(edits[0]) and max(edits[0]).endswith((":", "：")):
        words = f'"{_passed(change, old, new)}" {"no longer" if edits[0][0] else "now"} comes under "{max(edits[0])}"'
    return Material.joined([f"{number}. Changed: {words}", _quoted("   Before:", was), _quoted("   After:", now)], "\n")


def _passed(change: "Change", old: str, new: str) -> str:
    """The items between the old and the new place of a list's opening words, without their numbers, which differ."""
    (x0, y0), (x1, y1) = change.edits
    was, now = _unwrapped(old[x0.end : x1.start]), _unwrapped(new[y0.end : y1.start])
    start, _, size = SequenceMatcher(None, was, now, autojunk=False).find_longest_match()
    return _ends(was[start : start + size])


def _edit(was: str, now: str) -> str:
    return f'"{was}" → "{now}"' if was and now else f'"{was}" removed' if was else f'"{now}" added'


def _quoted(lead: str, passage: Material) -> Material:
    return Material.joined(filter(None, [lead, _unwrapped(passage), passage.bracket()]), " ")


def _unwrapped(passage: str) -> str:
    return " ".join(_CUT_CHINESE.sub("", passage).split())


def _ends(passage: str) -> str:
    text = _unwrapped(passage)
    return text if len(text) <= 3 * _ENDS else f"{text[:_ENDS].rsplit(' ', 1)[0]} … {text[-_ENDS:].split(' ', 1)[-1]}"


def _remarks(comparison: "Comparison", new: Material) -> list[str]:
    """What is no change of wording, but a reader should know."""
    remarks = [f"Clauses with a new number, which is no change: {comparison.renumbered:,}."] * bool(
        comparison.renumbered
    )
    remarks += [
        _quoted("This reference reads as before, but its clause has a new number:", new.part(*span))
        for span in comparison.left_behind
    ]
    for side, lines in zip(("before", "after"), comparison.headers, strict=True):
        shown = "; ".join(lines[:5]) + f"; and {len(lines) - 5} more" * (len(lines) > 5)
        remarks += [f"Left aside as running headers or footers, only {side}: {shown}"] * bool(lines)
    return remarks


def _by_topic(step: Step, old: Material, new: Material, names: tuple[str, str]) -> Material:
    finding = f"{names[0]} and {names[1]} are different documents, not two versions of one, so each is given by topic."
    step.turn.warn(finding)
    half = replace(step, share=max(step.share // 2 - 40, 50), work="summarize")
    pieces = [finding]
    for key, name, text in zip(("before", "after"), names, (old, new), strict=True):
        pieces += [f"{name}:", summarize(half, key, text, step.turn.goal)]
    return Material.joined(pieces, "\n\n")


def _name(text: Material, otherwise: str) -> str:
    return text.origins[0].name if text.origins else otherwise
