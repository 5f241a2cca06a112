"""Subtitles and meeting transcripts (WebVTT and SubRip) as speakers' turns, with the time as the place."""

import html
import re
from collections.abc import Iterator

from .document import Content, one_line
from .text import decode

_CUE = re.compile(r"^ *(?:(\d+):)?(\d\d?:\d\d)(?:[.,]\d+)? *--> .*\n?", re.M)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)? +([^<>]+)>")
_NAME = r"(?:[A-Z][\w.'’-]*+,? ?){1,4}(?:\d{1,2}|\([^()]{1,30}\))?(?=: )|[一-鿿]{2,4}"
_SPEAKER = re.compile(rf"(?:>> ?|- )?({_NAME})[:：] ?")
_MARKUP = re.compile(r"</?(?:[cbiuv]|font|ruby|lang|span)\b[^<>]*>|<rt>[^<]*</rt>|<[\d:.]+>|\{\\[^{}]*\}")
_PLACE, _LONGEST = 300, 1500  # Short turns share a place, and a long one is cut at a sentence.


def read_transcript(data: bytes) -> Content:
    source = "\n".join(line.rstrip() for line in decode(data).split("\n"))
    turns: list[tuple[str, str, str]] = []
    for time, speaker, words in _speeches(source):
        if turns and speaker in ("", turns[-1][1]):
            start, speaker, before = turns[-1]
            if len(before) < (_PLACE if before[-1] in ".?!。？！" else _LONGEST):
                turns[-1] = start, speaker, before + ("" if min(before[-1], words[0]) >= "\u3000" else " ") + words
                continue
        turns.append((time, speaker, words))
    if not turns:
        return Content("" if "-->" in source or source.strip() == "WEBVTT" else source)
    lines = [f"{speaker}: {words}" if speaker else words for _, speaker, words in turns]
    places: list[tuple[int, str]] = []
    offset = 0
    for (time, _, _), line in zip(turns, lines, strict=True):
        if not places or len(turns) <= 12 or offset - places[-1][0] + len(line) >= _PLACE:
            places.append((offset, time))
        offset += len(line) + 1
    return Content("\n".join(lines), tuple(places))


def _speeches(source: str) -> Iterator[tuple[str, str, str]]:
    """The time, speaker and words of each line. The speaker is "" where the line names none."""
    rolls = re.search(r"<\d\d:[\d:.]+><c>", source)  # Live captions show each line again under the next.
    parts, last = _CUE.split(source + "\n\n"), ""
    for hours, minutes, cue in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        # After a blank line come notes and the next cue's name. Some files lack it, and have only the next number.
        text = "" if re.fullmatch(r"\n+[\w/-]*\n?", cue) else cue.lstrip("\n")
        text = text.partition("\n\n")[0] if "\n\n" in text else re.sub(r"(?:^|\n)\d+\n$", "", text)
        for line in text.replace("<v", "\n<v").split("\n"):
            voice = _VOICE.match(line)
            words = one_line(html.unescape(_MARKUP.sub("", line)))
            if named := None if voice else _SPEAKER.match(words):
                words = words[named.end() :]
            if words and not (rolls and words == last):
                name = voice or named
                yield f"{int(hours or 0):02}:{minutes:0>5}", html.unescape(name[1]).strip() if name else "", words
                last = words
