"""The files that a caller's paths, folders and patterns name, and the folders that a remote caller is kept to."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..core.errors import AccessError, InputError
from .document import printable
from .files import walk


def find(names: Iterable[str | Path], folders: Sequence[str | Path] | None = None) -> list[Path]:
    """Each file once, in order. A name is a file, a folder, or a pattern such as `2024/**/*.pdf`.

    A name that gives no file is refused. With `folders`, so is one that leads outside them, and what is found beneath
    a name is left out if it does.
    """
    files: dict[str, Path] = {}
    for name in names:
        if not (found := list(_files(name, folders))):
            raise InputError(f"There are no files at {printable(str(name))}. Check the path.")
        for path in found:
            files.setdefault(os.path.normpath(path.absolute()), path)
    return list(files.values())


def _files(name: str | Path, folders: Sequence[str | Path] | None) -> Iterable[Path]:
    matches, parts = [inside(name, folders)], Path(name).parts
    plain = next((n for n in range(len(parts)) if _is_pattern(Path(*parts[: n + 1]), folders)), None)
    if plain is not None:
        start, pattern = Path(*parts[:plain]), str(Path(*parts[plain:]))
        roots = [start] if folders is None else [Path(folder).expanduser().resolve() / start for folder in folders]
        matches = [
            root / match
            for root in _allowed(roots, folders)
            for match in _matches(pattern, root) or _matches(pattern.replace("[", "[[]"), root)
            if not Path(match).name.startswith("~$") and not (root / match).is_fifo()
        ]
    elif not os.path.lexists(matches[0]):
        raise InputError(f"Cannot read {printable(str(name))}: there is no such file. Check the path.")
    # Following a broken link gives a missing path, which a second search might take for a pattern.
    return filter(os.path.lexists, _allowed(walk(_allowed(matches, folders)), folders))


def _is_pattern(path: Path, folders: Sequence[str | Path] | None) -> bool:
    """A file or folder may be called `scan[1].pdf` or `lease [final]`."""
    return glob.escape(path.name) != path.name and not any(map(os.path.lexists, _allowed([path], folders)))


def _matches(pattern: str, root: Path) -> list[str]:
    """An extension matches in either case, since scanners and Windows write `.PDF`."""
    extension = found[0] if (found := re.search(r"\.[A-Za-z\d?*]+$", pattern)) else ""
    either = "".join(f"[{each.lower()}{each.upper()}]" if each.isalpha() else each for each in extension)
    return sorted(glob.glob(pattern.removesuffix(extension) + either, root_dir=root, recursive=True))  # noqa: PTH207 (skips hidden files)


def _allowed(paths: Iterable[Path], folders: Sequence[str | Path] | None) -> Iterator[Path]:
    for path in paths:
        with suppress(InputError):
            yield inside(path, folders)


def inside(path: str | Path, folders: Sequence[str | Path] | None) -> Path:
    """The path, if it leads under one of the folders and to no hidden file such as `.env`. `None` allows any."""
    if folders is None:
        return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on a name such as `~$lock.docx`)
    roots = [Path(folder).expanduser().resolve() for folder in folders]
    try:
        candidates = [(root, (root / path).resolve()) for root in roots]
        # At a link that loops, `resolve` gives up, so that `loop/../link` still ends in a link.
        candidates = [(root, target) for root, target in candidates if target == target.resolve()]
        candidates.sort(key=lambda candidate: not candidate[1].exists())
    except (OSError, RuntimeError, ValueError):
        raise InputError(f"Cannot follow {str(path)[:200]!r} to a file. Check the path.") from None
    for root, target in candidates:
        if target.is_relative_to(root) and not any(part.startswith(".") for part in target.relative_to(root).parts):
            return target
    allowed = ", ".join(map(str, roots)) or "none"
    raise AccessError(f"{path} is hidden, or outside the allowed folders ({allowed}). Use a file inside them.")
