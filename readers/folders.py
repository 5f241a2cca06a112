"""Paths that come from a remote caller."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import AccessError, InputError


def inside(path: str | Path, folders: Sequence[str | Path] | None) -> Path:
    """The path, if it leads under one of the folders and to no hidden file such as `.env`. `None` allows any."""
    if folders is None:
        return Path(path)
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
