"""The results: one JSON line for each report, which is also the record of what is done.

When the output is a spreadsheet, the lines lie hidden beside it, and it is made from them when a run ends. It has no
row for a file that is gone, or a renamed file would count twice in a sum.
"""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from filelock import Timeout
from pydantic import BaseModel, Field

from ..core.errors import InputError, StorageError
from ..storage.locks import locked
from .job import Outcome, Report, fingerprint
from .spreadsheet import FORMATS, Rows, rows
from .summary import Spend

_OPENING = b'{"source": '
_LINE_BREAKS = {
    code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)
}  # legal in JSON, but some readers split there


class Manifest(BaseModel):
    """What belongs to the whole batch. It lies in a hidden file, since the output holds only reports."""

    id: str = Field(default_factory=lambda: f"batch-{uuid.uuid4().hex[:8]}")
    settings: dict[str, str] = {}  # a hash of each
    plan: Any = None
    planning: Spend = Spend()
    spreadsheets: list[str] = []  # the hashes of the last two that were written, since a kill may leave either


@dataclass(frozen=True, slots=True)
class SavedLine:
    """A line, without its text."""

    offset: int
    content: str
    completed: bool
    fallback: bool
    first_call: float | None
    own: Spend
    earlier: Spend  # on the lines that this one replaced
    whole: Spend

    @classmethod
    def of(cls, line: dict[str, Any], offset: int) -> "SavedLine":
        facts, ledger = line["batch"], line["ledger"]
        tokens = ledger.get("baseline_tokens")
        return cls(
            offset,
            facts["content"],
            line["status"] == "completed",
            facts["fallback"],
            facts["first_call"],
            Spend.of(ledger),
            Spend(**facts["earlier"]),
            Spend(tokens, ledger["baseline_cost"]) if tokens else Spend(),
        )


class ResultsFile:
    """Lines are only appended while a batch runs. Those that were replaced go when it ends, in one rename."""

    def __init__(self, out: str | Path) -> None:
        self._name, self.out, suffix = out, Path(out).expanduser().resolve(), Path(out).suffix.lower()
        if suffix in (".xls", ".xlsm", ".ods", ".tsv"):
            raise InputError(f"A batch cannot write {suffix}. Give --out a name that ends in .xlsx, .csv or .jsonl.")
        self._format = FORMATS.get(suffix)
        self.path = self._beside("jsonl") if self._format else self.out
        self.lines: dict[str, SavedLine] = {}  # by the report's absolute path
        self.gone: set[str] = set()  # those of the paths that are neither named nor on the disk any more
        self.manifest = Manifest()
        self._stamp, self._is_tidy = "", True
        self._open = ExitStack()

    def __enter__(self) -> Self:
        with self._writing():
            if self.out.exists() and not self.out.is_file():
                raise InputError(f"{self._name} is not a regular file. Give --out a file, such as results.jsonl.")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._open.enter_context(locked(self._beside("lock"), timeout=0))
            except Timeout:
                raise InputError(f"Another batch is writing {self._name}. Wait for it, or use another --out.") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def resume(self, hashes: dict[str, str], paths: Collection[str], schema: dict[str, Any] | None = None) -> None:
        """Take up what the file holds, if the settings with these hashes made it. Otherwise nothing is touched."""
        self._stamp, kept = fingerprint(hashes), Manifest()
        with self._writing():
            if self.out.exists():
                with suppress(FileNotFoundError, ValueError):
                    kept = Manifest.model_validate_json(self._beside("batch").read_bytes())
            if self._format and not (held := self._unedited(kept)):
                self.path.unlink(missing_ok=True)  # to delete the spreadsheet is to begin anew
            elif self._format and held.startswith(_OPENING):  # JSON lines under a spreadsheet's name
                shutil.copy(self.out, self.path)
            if self.path.exists():
                self._read(paths, [name for name, value in kept.settings.items() if hashes.get(name) != value])
            self.manifest = kept if kept.settings == hashes else Manifest(settings=hashes)
            self.manifest.spreadsheets = kept.spreadsheets
            self.save_manifest()
            self.path.touch()
            self._tidy()
        if self._format:
            save = partial(self._save_spreadsheet, self._format, schema)
            save()  # now too, so that a batch that is killed is not taken for one whose spreadsheet was deleted
            self._open.callback(save)

    def save_manifest(self) -> None:
        with self._writing():
            self._replace(self._beside("batch"), [self.manifest.model_dump_json(indent=2).encode()])

    def is_done(self, report: Report) -> bool:
        saved = self.lines.get(report.path)
        return bool(saved and saved.content == report.content and saved.completed and not saved.fallback)

    def add(self, report: Report, outcome: Outcome) -> None:
        before, earlier = self.lines.get(report.path), Spend()
        if before:
            if before.completed and before.content == report.content and outcome.result["status"] != "completed":
                return  # a result that fell back is better than none
            earlier = before.earlier if before.first_call == outcome.first_call else before.earlier + before.own
        facts = {"settings": self._stamp, "path": report.path, "content": report.content}
        facts_of_run = {"fallback": outcome.fallback, "first_call": outcome.first_call, "earlier": asdict(earlier)}
        line = {"source": report.source, **outcome.result, "batch": facts | facts_of_run}
        text = json.dumps(line, ensure_ascii=False, default=str).translate(_LINE_BREAKS)
        with self._writing():
            offset = self.path.stat().st_size
            try:
                with self.path.open("ab") as file:
                    file.write(f"{text}\n".encode(errors="backslashreplace"))
            except BaseException:
                os.truncate(self.path, offset)
                raise
        self.lines[report.path] = SavedLine.of(line, offset)
        self._is_tidy &= before is None

    def finish(self) -> None:
        with self._writing():
            self._tidy()
            with self.path.open("ab") as file:
                os.fsync(file.fileno())

    def _save_spreadsheet(self, format_: Callable[[Rows], bytes], schema: dict[str, Any] | None) -> None:
        def in_order() -> Iterator[dict[str, Any]]:
            with self.path.open("rb") as file:
                for path in sorted(self.lines.keys() - self.gone):
                    file.seek(self.lines[path].offset)
                    yield json.loads(file.readline())

        with self._writing():
            data = format_(rows(in_order(), schema))
            self.manifest.spreadsheets = [fingerprint(self._unedited(self.manifest)), fingerprint(data)]
            self.save_manifest()
            self._replace(self.out, [data])

    def _unedited(self, manifest: Manifest) -> bytes:
        """What the spreadsheet holds, provided that nobody's work is lost when it is replaced."""
        held = self.out.read_bytes() if self.out.exists() else b""
        if held and not held.startswith(_OPENING) and fingerprint(held) not in manifest.spreadsheets:
            raise InputError(f"{self._name} holds work that no batch wrote. Rename it, or use another --out.")
        return held

    def _read(self, paths: Collection[str], changed: list[str]) -> None:
        offset = 0
        with self.path.open("rb") as file:
            for number, text in enumerate(file, 1):
                self._is_tidy &= text.endswith(b"\n") and not text.isspace()
                try:
                    line = json.loads(text)
                    stamp, saved = line["batch"]["settings"], SavedLine.of(line, offset)
                except (ValueError, LookupError, TypeError, RecursionError):
                    was_cut = not text.endswith(b"\n") and _OPENING.startswith(text[: len(_OPENING)])
                    if not (was_cut or text.isspace()):
                        message = f"Line {number} of {self._name} is not a batch's. Use another --out, or remove it."
                        raise InputError(message) from None
                else:
                    if stamp != self._stamp:
                        what = (
                            f"another {changed[0].replace('_', ' ')}" if changed else "another goal or other settings"
                        )
                        raise InputError(f"{self._name} was made with {what}. Use another --out, or delete the file.")
                    # The first holds when the command is run from elsewhere, and the second when the folder has moved.
                    path = line["batch"]["path"] if line["batch"]["path"] in paths else absolute(line["source"])
                    self._is_tidy &= path not in self.lines
                    self.lines[path] = saved
                    if path not in paths and not any(map(os.path.lexists, (path, line["batch"]["path"]))):
                        self.gone.add(path)
                offset += len(text)

    def _tidy(self) -> None:
        def latest() -> Iterator[bytes]:
            offset = 0
            with self.path.open("rb") as file:
                for path, saved in self.lines.items():
                    file.seek(saved.offset)
                    yield (text := file.readline().rstrip() + b"\n")
                    self.lines[path] = replace(saved, offset=offset)
                    offset += len(text)

        if not self._is_tidy:
            self._replace(self.path, latest())
            self._is_tidy = True

    def _replace(self, target: Path, pieces: Iterable[bytes]) -> None:
        draft = self._beside("draft")
        try:
            with draft.open("wb") as file:
                if self.out.exists():
                    shutil.copymode(self.out, draft)
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _beside(self, suffix: str) -> Path:
        return self.out.with_name(f".{self.out.name}.{suffix}")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                message = (
                    f"The disk is full, and {self._name} keeps what was finished. Free some space, then run this again."
                )
                raise StorageError(message) from None
            raise InputError(f"Cannot write {self._name}: {error.strerror}. Use another --out.") from None


def absolute(path: str | Path) -> str:
    """Links are not followed, since each name of a file gets a line of its own."""
    return os.path.normpath(Path(path).absolute())
