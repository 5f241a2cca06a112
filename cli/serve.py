"""`mcp`: the engine as a server for Model Context Protocol clients."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import with_settings


@with_settings()
def mcp(
    folders: Annotated[
        list[Path] | None, Argument(metavar="[FOLDER]...", help="Where clients may read files.  [default: nowhere]")
    ] = None,
    *,
    settings: dict[str, Any],
    more: Annotated[list[Path] | None, Option("--folder", help="The same, as an option.")] = None,
) -> None:
    """Serve the engine and its agents over the Model Context Protocol, on standard input and output."""
    from ..serving import serve

    serve([*(folders or ()), *(more or ())], **settings)
