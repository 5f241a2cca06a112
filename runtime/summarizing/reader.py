"""One request to the summarizer model: what it is shown, and the checks on its reply."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from ...core.errors import UnreachableError
from ...core.material import Material, tagged
from ...core.settings import Settings
from ...core.trace import KEEPS_ALL, Format, Span, Work
from ...models.caller import Caller
from ...models.connect import Models
from ...models.model import Model
from ...models.replies import RejectedError, json_in
from ...models.request import Request
from ...reduction import count_tokens, unsupported
from ..citing.labels import Labels, without_labels
from . import prompts
from .absence import is_only_absence, sounds_absent
from .notes import Notes, extract_to_cite, joined_json
from .parts import SMALLEST_PART

_REFUSAL = re.compile(
    r"\W*(?:(?:i'm |i am )?sorry\b|i apologi[sz]e|as an ai\b|i(?: can(?:'|’|no)t| won't|(?:'m| am) (?:unable|not able))"
    r"|很?抱歉|对不起|我(?:无法|不能))",
    re.IGNORECASE,
)
_REPAIR = 150  # tokens left free in a request, to send a bad reply back with
_FRAMING = 60  # tokens
_ALWAYS_SHORT = 60  # tokens: a note this short is never held to be longer than its text


@dataclass(frozen=True)
class Reader:
    caller: Caller
    models: Models
    settings: Settings
    objective: str
    limit: int  # tokens of the result
    work: Work = "summarize"
    form: Format = "text"
    question: str = ""  # the user's own words
    terms: Sequence[str] = ()
    is_final: bool = False  # its words are used as they are, and not as notes for a writer

    @property
    def keeps_all(self) -> bool:
        return self.work in KEEPS_ALL

    @property
    def reworks(self) -> bool:
        return self.work in ("rewrite", "translate")

    @property
    def reports(self) -> bool:
        """Whether the model gives what it found and what is missing as fields, rather than a text in some form."""
        return (
            self.form == "text" and not self.reworks and not (self.is_final and self.work in ("summarize", "fiction"))
        )

    @property
    def model(self) -> Model:
        return self.models.summarizer(self.settings)[0]

    @property
    def budget(self) -> int:
        return self.models.summarizer(self.settings)[1]

    @cached_property
    def room(self) -> int:
        """The tokens of text that one request can hold."""
        frame = sum(self._request("", "", 1000, []).parts(self.model.name).values()) + _FRAMING
        room = self.model.limit(self.budget) - frame
        if room < SMALLEST_PART:
            option = "--budget" if self._is_main else "--summarizer-budget"
            raise self.model.too_small(frame + SMALLEST_PART, self.budget, option)
        return max(room - _REPAIR, SMALLEST_PART)

    def read(self, text: Material, framing: str, tokens: int) -> Notes:
        labels, spans, tries = Labels(), text.locate(), []
        shown = text.cited() if self.reworks or self.form == "json" else labels.show(text)

        def check(reply: AIMessage) -> None:
            note = "\n".join(self._fields(reply.text)[0])
            self._check(without_labels(note), f"{shown}\n{framing}", count_tokens(shown))
            tries.append(note)
            if len(tries) == 1 and (unknown := labels.resolve(note).doubts):
                raise RejectedError(f"{unknown[0].text} is no label of this text. Cite only its [#labels].")

        request = self._request(shown, framing, tokens, spans)
        reply = self.caller.call(self.model, request, self.budget, "summarizer", check=check, repairs=1)
        found, missing = self._fields(reply.text)
        if self.work == "lookup" and self.form != "json" and any(map(sounds_absent, found)):
            found = [note for note in found if not is_only_absence(note, f"{self.question} {self.objective}")]
            missing = missing or [self.objective]
        items = [joined_json(found)] if found and self.form == "json" else list(map(labels.resolve, found))
        return Notes(items, read=spans, missing=missing or [self.objective] * (not found))

    def fallback(self, text: Material, error: Exception | str, tokens: int | None = None) -> Notes:
        """An extract in a summary's place. Where every item counts, that is all of the text."""
        if self._is_main and isinstance(error, UnreachableError):
            raise error
        cause = re.sub(r"(?<=\.) [^.]+\.$", "", str(error))  # its remedy is for a run that has failed
        notes = (
            Notes.whole(text)
            if self.keeps_all
            else extract_to_cite(text, self.objective, tokens or self.limit, self.terms)
        )
        return replace(notes, problem=cause)

    @property
    def _is_main(self) -> bool:
        return self.model.chat is self.models.main(self.settings).chat

    def _fields(self, reply: str) -> tuple[list[str], list[str]]:
        """What was found, and what is missing. A model that ignores the form is taken to have found what it says."""
        with suppress(RejectedError):
            said = json_in(reply) if self.reports else None
            if isinstance(said, dict) and (said.keys() & {"found", "missing"} or reply.strip() == "{}"):
                return _texts(said.get("found")), _texts(said.get("missing"))
            if isinstance(said, list) and reply.strip().startswith('["'):
                return _texts(said), []
        if reply.strip(" \n*`").startswith("NOT_FOUND") and "[#" not in reply:
            if self.reworks:
                raise RejectedError("Every part must be given. Work through all of the text.")
            return [], []
        lines = [line for line in _texts(reply.splitlines()) if not line.endswith((":", "："))]
        is_list = len(lines) > 1 or "[#" in reply or not reply.rstrip().endswith((".", "。"))
        if self.reports and (re.match(r"\W*(?:json\W*)?\{", reply) or (self.work == "count" and not is_list)):
            raise RejectedError('The reply is not valid JSON of the form {"found": […], "missing": […]}.')
        return lines if self.work == "count" else _texts(reply), []

    def _check(self, note: str, text: str, tokens: int) -> None:
        if _REFUSAL.match(note) and note[:40] not in without_labels(text):
            raise RejectedError("The reply is a refusal. Condense the text as asked.")
        if invented := unsupported(note, f"{text}\n{self.objective}\n{self.question}"):
            raise RejectedError(f"These are not in the text: {', '.join(invented[:5])}. Use only its figures.")
        # A note on a few sentences may outgrow them, since it spells out subjects and units.
        longest = max(tokens * (3 if self.form != "text" or tokens < 300 else 1), _ALWAYS_SHORT)
        if not self.keeps_all and count_tokens(note) > longest:
            raise RejectedError("The reply is longer than the text. Make it shorter.")
        if note and self.form == "json":
            json_in(note)

    def _request(self, text: str, framing: str, tokens: int, quotes: list[Span]) -> Request:
        most = min(tokens, max(self.budget // 3, 200), self.settings.max_reply_tokens * 2 // 3)
        length = {"count": prompts.TO_COUNT, "lookup": "Be brief."}.get(
            self.work, f"Use at most {most * 3 // 5} words, and fewer if they will do."
        )
        asked = f"The user asked: {self.question}" if self.question not in ("", self.objective) else ""
        last = " ".join(
            filter(None, [framing, prompts.EVERY_ITEM if self.keeps_all and self.work != "count" else length])
        )
        task = "\n".join(filter(None, [asked, f"Objective: {self.objective}", last]))
        system = prompts.REPORT if self.reports else prompts.ANSWER
        return Request(
            [SystemMessage(system), HumanMessage(f"{tagged('text', text)}\n\n{task}")], task, True, quotes=quotes
        )


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value] if value else []
    texts = (" ".join(map(str, item.values())) if isinstance(item, dict) else str(item) for item in items if item)
    return [text.strip() for text in texts if text.strip().rstrip(".").lower() not in ("", "none", "n/a", "null")]
