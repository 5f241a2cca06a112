"""The three strategies of the Summarizer, and the lines that tell a writer how much was read."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from ..core.material import Material
from ..core.trace import Receipt, Span, without
from ..reduction import clip, reduce
from ..storage.namespace import digest
from .citing.labels import labelled_size
from .recording import record_receipt
from .step import Step
from .summarizing import prompts
from .summarizing.by_file import heading, headings, left_out
from .summarizing.lookup import look_up
from .summarizing.notes import Notes, extract, extract_to_cite
from .summarizing.points import as_points
from .summarizing.reader import Reader
from .summarizing.thorough import read_all

_ALL = "all"
_SHORTEST_EXTRACT = 50  # tokens from each of several files


def summarize(step: Step, name: str, text: Material, objective: str, terms: Sequence[str] = ()) -> Material:
    """The text reduced toward the objective, with a receipt.

    Only work that keeps all, and a lookup's notes on several files, may be over the step's share.
    """
    turn, receipt = step.turn, Receipt(input=step.reducing or name, objective=objective)
    if turn.has_model and turn.settings.strategy != "extract":
        notes = _remembered(step, receipt, text, terms)
    elif step.keeps_all and turn.has_model and not step.is_last:
        notes = Notes.whole(text)  # the Writer takes it in parts
    else:
        notes = _extracted(step, text, objective, terms)
    if notes.problem:
        turn.warn(f"An extract took the place of a summary, in whole or in part. {notes.problem}")
    if notes.missing:
        turn.warn(
            f"Only the likeliest passages of {clip(', '.join(notes.missing), 80)} were read, and they did not answer. "
            "To read all, use --strategy thorough."
        )
    if not (step.reducing and headings(text)):  # or `fitted` names them
        _warn_dropped(step, notes.dropped)
    record_receipt(step, receipt, text, notes)
    return notes.text


def fitted(step: Step, notes: Material, shorter: Material) -> Material:
    """`shorter` up to its last citation within the step's share. A warning names the files of `notes` it lacks."""
    if labelled_size(shorter) > step.share:
        ends = [cited.at[1] for cited in shorter.citations if cited.at]
        fitting = bisect_right(ends, step.share, key=lambda end: labelled_size(shorter.part(0, end)))
        shorter = shorter.part(0, ends[fitting - 1]) if fitting else shorter
    _warn_dropped(step, left_out(list(headings(notes).values()), shorter))
    return shorter


def _warn_dropped(step: Step, names: list[str]) -> None:
    if names:
        step.turn.warn(f"For lack of room, the answer may leave out {', '.join(names)}. Raise --budget.")


def _extracted(step: Step, text: Material, objective: str, terms: Sequence[str]) -> Notes:
    turn, files, is_lookup = step.turn, text.files(), step.work == "lookup"
    if step.keeps_all:
        turn.warn("This is an extract, so it is not the complete list, count or translation that was asked for.")
    if turn.has_model and not step.is_last:
        names = list(map(_name, files)) if is_lookup and len(files) > 1 else []
        files = files if len(files) <= step.share // (2 * _SHORTEST_EXTRACT) else [text]
        share = (step.share - 30) // len(files)
        notes = Notes.together([extract_to_cite(f, objective, share, terms, focused=is_lookup or None) for f in files])
        told = Material(f"(An extract: {_share(step, text, notes)} of the text.)")
        return replace(notes, items=[*notes.items, told], dropped=left_out(names, notes.text))
    if not step.is_last:
        return extract(text, objective, step.share, terms, focused=is_lookup or None)
    share = max(step.share // len(files), min(step.share, 2 * _SHORTEST_EXTRACT if is_lookup else _SHORTEST_EXTRACT))
    each = [_points(file, objective, share, terms, is_lookup) for file in files]
    if silent := [_name(file) for file, notes in zip(files, each, strict=True) if not notes.items]:
        each.append(Notes([Material(f"No passage of {', '.join(silent)} seems to answer this.")]))
        turn.warn("Local matching can miss an answer in other words. Try the source's own words, or a model.")
    return Notes.together(each)


def _points(text: Material, objective: str, tokens: int, terms: Sequence[str], is_lookup: bool) -> Notes:
    cut = reduce(
        text, objective, tokens, terms=terms, places=text.places, relevant_only=is_lookup, focused=is_lookup or None
    )
    best = [span for each in cut.best for span in text.locate([each])] if is_lookup else []
    return Notes([as_points(text.parts(cut.spans), best)] if cut.spans else [], kept=text.locate(cut.spans))


def _remembered(step: Step, receipt: Receipt, text: Material, terms: Sequence[str]) -> Notes:
    """A user pays for the same reading once."""
    turn, settings = step.turn, step.turn.settings
    question = clip(turn.scrub(turn.question), max(settings.budget // 10, 50))
    reader = Reader(
        step.caller,
        turn.services.models,
        settings,
        receipt.objective,
        step.share,
        step.work,
        step.form,
        question,
        terms,
        step.is_last,
    )
    asked = (step.share, step.work, step.form, step.is_last, question, terms, text.locate(), text.citations)
    served = (reader.model.name, reader.budget, settings.base_url, settings.redact, settings.strategy)
    key = digest(prompts.REPORT, prompts.ANSWER, receipt.objective, repr((asked, served, text.places)), text)
    if saved := turn.archive.cached(key):
        notes, receipt.cached = (
            Notes([Material.marked(*saved["notes"])], [Span(*s) for s in saved["read"]], [], saved["missing"]),
            True,
        )
    else:
        notes = _read(step, reader, text)
    if not (saved or notes.problem or notes.dropped):
        turn.archive.cache(
            key, {"notes": [notes.text, notes.text.marks()], "read": notes.read, "missing": notes.missing}
        )
    is_all = not without(text.locate(), notes.read + notes.kept)
    receipt.strategy = "extract" if notes.problem and not notes.read else "thorough" if is_all else "focused"
    return notes


def _read(step: Step, reader: Reader, text: Material) -> Notes:
    """Lines among the notes say how much was read, so that an answer claims no more than that.

    `missing` names the files that did not answer and were not read to their end.
    """
    is_lookup = reader.work == "lookup" and reader.settings.strategy != "thorough"
    files = text.files() if is_lookup and reader.reports else [text]
    found = look_up(reader, files) if is_lookup else [read_all(reader, text)]
    notes, shares = (
        Notes.together(found, repeats=True),
        [_share(step, *each) for each in zip(files, found, strict=True)],
    )
    if reader.work == "count" and reader.reports and not notes.problem:
        return _counted(reader, notes, shares[0])
    is_told = reader.reports and reader.work != "list" and (len(files) > 1 or not reader.is_final)
    items: list[Material] = []
    silent: dict[bool, list[str]] = {True: [], False: []}  # by whether all of the file was read
    for file, own, share in zip(files, found, shares, strict=True):
        silent[share == _ALL] += [_name(file)] * (not own.items)
        items += [heading(share, _name(file))] * (is_told and bool(own.items)) + own.items
    absent: list[Material] = []
    if silent[True]:
        absent.append(
            Material(f"All of {', '.join(silent[True])} was read, and it holds nothing on this: {reader.objective}")
        )
    if silent[False]:
        share = shares[0] if len(files) == 1 else "a share"
        absent.append(Material(f"Nothing on this was found in {share} of {', '.join(silent[False])}."))
    if len(files) > 1 and not reader.is_final and labelled_size(Material.joined(items, "\n")) > reader.limit:
        items = _shorter(reader, notes.text, list(headings(Material.joined(items, "\n")).values()), absent) or items
    missing = [_name(file) for file, own in zip(files, found, strict=True) if own.missing]
    return replace(notes, items=items + absent, missing=missing, dropped=found[0].dropped)


def _shorter(reader: Reader, notes: Material, names: list[str], beside: list[Material]) -> list[Material]:
    """The notes merged, but only if they then fit and still cite each of the files."""
    merged = read_all(replace(reader, work="list"), notes)
    items = [heading("a share", "each file"), *merged.items]
    fits = labelled_size(Material.joined(items + beside, "\n")) <= reader.limit
    return items if fits and merged.items and not merged.problem and not left_out(names, merged.text) else []


def _counted(reader: Reader, notes: Notes, share: str) -> Notes:
    items = [Material(f"Counted by code, {share} of the text has {len(notes.items)} of these:")]
    room = reader.limit - 50
    for item in notes.items:
        if (room := room - labelled_size(item) - 2) < 0 and not reader.is_final:
            return replace(notes, items=[*items, Material("(There is no room to list the others.)")])
        items.append(Material.joined(["- ", item]))
    return replace(notes, items=items)


def _share(step: Step, text: Material, notes: Notes) -> str:
    """How much of the text's sources the notes rest on. Rounding never turns nearly all into all."""
    wholes = [Span(key, 0, len(step.turn.archive.text(key))) for key in {span.source for span in text.locate()}]
    if not wholes:  # it is another step's output, which may be an extract itself
        return "a share"
    left = sum(span.end - span.start for span in without(wholes, notes.read + notes.kept))
    return f"{min(max(round(100 * (1 - left / sum(span.end for span in wholes))), 1), 99)}%" if left else _ALL


def _name(text: Material) -> str:
    names = {origin.name for origin in text.origins}
    return names.pop() if len(names) == 1 else "the text"
