"""The knowledge base and the blueprint library."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from .options import User, json_file, opened_home, stands_alone, with_settings
from .output import note, show

knowledge = typer.Typer(name="knowledge", help="List or remove the documents of the knowledge base.")
blueprints = typer.Typer(name="blueprints", help="List, add or remove blueprints.")

with_embeddings = with_settings("embedding_model", "base_url")


@with_embeddings
def ingest(paths: list[Path], *, settings: dict[str, Any], user: User = None) -> None:
    """Add files and folders to the knowledge base: shared, or private with --user."""
    with opened_home(**settings) as home:
        report = home.knowledge.ingest(paths, user=user, progress=lambda path, outcome: note(f"{outcome:<10}{path}"))
    counts = {name: len(getattr(report, name)) for name in ("added", "replaced", "unchanged", "failed")}
    if not any(counts.values()):
        raise InputError("There are no files there. Name files, or folders that hold some.")
    for _, message in report.skipped:
        note(f"Warning: {message}")
    for _, message in report.failed:
        note(f"Error: {message}")
    if report.replaced:
        note(f"The replaced text is erased from {report.database}.")
    show(", ".join(f"{number} {name}" for name, number in counts.items()))
    if report.failed:
        raise typer.Exit(2 if len(report.failed) == sum(counts.values()) else 1)


@with_embeddings
def search(
    query: str,
    *,
    settings: dict[str, Any],
    budget: Annotated[int, typer.Option(help="The most tokens to print.")] = 2000,
    documents: Annotated[
        list[str] | None,
        typer.Option("--in", metavar="PATTERN", help="Only documents whose name holds or matches this. Repeatable."),
    ] = None,
    user: User = None,
) -> None:
    """Print the best passages of the knowledge base, with citations."""
    with opened_home(**settings) as home:
        found = home.knowledge.search(query, documents=documents or (), budget=budget, user=user)
    if found.text:
        show(found.text)
    else:
        note("Nothing relevant is stored. Try other words, or add documents with `context-engine ingest`.")
    if found.text and found.unknown_names:
        note(f"No document that was searched mentions {', '.join(found.unknown_names)}.")


@knowledge.callback(invoke_without_command=True)
@knowledge.command("list")
def list_documents(context: typer.Context, user: User = None) -> None:
    """List the documents that a user can search."""
    if stands_alone(context):
        with opened_home() as home:
            for stored in home.knowledge.documents(user):
                show(f"{'shared' if stored.user is None else 'private'}\t{stored.path}")


@knowledge.command("remove")
@with_embeddings
def remove_document(name: str, *, settings: dict[str, Any], user: User = None) -> None:
    """Erase a document, by its name or path."""
    with opened_home(**settings) as home:
        note(f"Erased from {home.knowledge.remove(name, user)}.")
    note("Runs that quoted it keep their quotes until `context-engine threads delete` erases them.")


@blueprints.callback(invoke_without_command=True)
@blueprints.command("list")
def list_blueprints(context: typer.Context, user: User = None) -> None:
    """List the blueprints that a user can use."""
    from .display import console, labelled, put

    if stands_alone(context):
        with opened_home() as home:
            put(
                console(stderr=False),
                labelled((each.name, each.scene_goal) for each in home.blueprints.blueprints(user)),
            )


@blueprints.command("add")
@with_embeddings
def add_blueprint(file: Path, *, settings: dict[str, Any], user: User = None) -> None:
    """Add a blueprint from a JSON file with a name, description, scene_goal, style_guide and structure."""
    from pydantic import ValidationError

    from ..storage.libraries import Blueprint

    try:
        blueprint = Blueprint.model_validate(json_file(file))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{file} is no blueprint ({' '.join(map(str, first['loc']))}: {first['msg']}). Correct it."
        ) from None
    with opened_home(**settings) as home:
        home.blueprints.add(blueprint, user)


@blueprints.command("remove")
@with_embeddings
def remove_blueprint(name: str, *, settings: dict[str, Any], user: User = None) -> None:
    """Remove a blueprint that was added."""
    with opened_home(**settings) as home:
        note(f"Erased from {home.blueprints.remove(name, user)}.")
