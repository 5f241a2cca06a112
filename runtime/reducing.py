"""The three strategies of the Summarizer, and the lines that tell a writer how much was read."""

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
from .summarizing.lookup import look_up
from .summarizing.notes import Notes, extract, extract_to_cite
from .summarizing.points import as_points
from .summarizing.reader import Reader
from .summarizing.thorough import read_all

_SHORTEST_EXTRACT = 50  # tokens from each of several files


def summarize(step: Step, name: str, text: Material, objective: str, terms: Sequence[str] = ()) -> Material:
    """The text reduced toward the objective, with a receipt. Only work that keeps all may be over the step's share."""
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
    record_receipt(step, receipt, text, notes)
    return notes.text


def _extracted(step: Step, text: Material, objective: str, terms: Sequence[str]) -> Notes:
    turn, files, is_lookup = step.turn, text.files(), step.work == "lookup"
    if step.keeps_all:
        turn.warn("This is an extract, so it is not the complete list, count or translation that was asked for.")
    if turn.has_model and not step.is_last:
        files = files if len(files) <= step.share // (2 * _SHORTEST_EXTRACT) else [text]
        share = (step.share - 30) // len(files)
        notes = Notes.together([extract_to_cite(f, objective, share, terms, focused=is_lookup or None) for f in files])
        return replace(
            notes, items=[*notes.items, Material(f"(An extract: {_share_of(text, notes.kept)} of the text.)")]
        )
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
    question = clip(turn.question, max(settings.budget // 10, 50))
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
        notes = _read(reader, text)
    if not (saved or notes.problem):
        turn.archive.cache(
            key, {"notes": [notes.text, notes.text.marks()], "read": notes.read, "missing": notes.missing}
        )
    is_all = not without(text.locate(), notes.read + notes.kept)
    receipt.strategy = "extract" if notes.problem and not notes.read else "thorough" if is_all else "focused"
    return notes


def _read(reader: Reader, text: Material) -> Notes:
    """Its `missing` names the files that gave nothing and were not read to their end."""
    if reader.work != "lookup" or reader.settings.strategy == "thorough":
        files, found = [text], [read_all(reader, text)]
    else:
        found = look_up(reader, files := text.files() if reader.reports else [text])
    if reader.work == "count" and reader.reports and not found[0].problem:
        return _counted(reader, found[0])
    told = [_told(reader, file, notes, len(files) > 1) for file, notes in zip(files, found, strict=True)]
    unsure = [_name(file) for file, notes in zip(files, found, strict=True) if notes.missing]
    notes = replace(Notes.together(told, repeats=True), missing=unsure)
    if reader.work == "lookup" and len(files) > 1 and labelled_size(notes.text) > reader.limit and not reader.is_final:
        shorter = read_all(reader, notes.text)
        return replace(notes, items=shorter.items, problem=notes.problem or shorter.problem)
    return notes


def _told(reader: Reader, text: Material, notes: Notes, is_one_of_several: bool) -> Notes:
    """The notes under a line that says how much was read, so that an answer claims no more than that."""
    share, name = _share_of(text, notes.read + notes.kept), _name(text)
    if not notes.items:
        line = f"All of {name} was read, and it holds nothing on this: {reader.objective}"
        line = line if share == "100%" else f"Nothing on this was found in the likeliest {share} of {name}."
        return replace(notes, items=[Material(line)])
    if not reader.reports or reader.work == "list" or (reader.is_final and not is_one_of_several):
        return notes
    line = f"From all of {name}:" if share == "100%" else f"From the {share} of {name} that was read:"
    return replace(notes, items=[Material(line), *notes.items])


def _counted(reader: Reader, notes: Notes) -> Notes:
    items = [Material(f"All of the text was read. Counted by code, it has {len(notes.items)} of these:")]
    room = reader.limit - 50
    for item in notes.items:
        if (room := room - labelled_size(item) - 2) < 0 and not reader.is_final:
            return replace(notes, items=[*items, Material("(There is no room to list the others.)")])
        items.append(Material.joined(["- ", item]))
    return replace(notes, items=items)


def _share_of(text: Material, seen: list[Span]) -> str:
    """Rounding never turns nearly all into all, or a little into none."""
    whole, left = (
        sum(span.end - span.start for span in spans) for spans in (text.locate(), without(text.locate(), seen))
    )
    return f"{min(max(round(100 * (1 - left / whole)), 1), 99)}%" if left else "100%"


def _name(text: Material) -> str:
    names = {origin.name for origin in text.origins}
    return names.pop() if len(names) == 1 else "the text"
