"""`reduce` and `count`, as Unix filters. They load neither LangGraph nor a database."""

from typing import Annotated

from typer import Argument, Option

from ..core.defaults import MAIN_MODEL
from .options import AsJson, document
from .output import note, show, show_json

Model = Annotated[str, Option(help="Whose tokenizer counts.", envvar="CONTEXT_ENGINE_MODEL")]


def reduce(
    file: Annotated[str, Argument(help="- is standard input.")] = "-",
    objective: Annotated[str, Option(help="What the text is needed for. With none, all of it is covered.")] = "",
    budget: Annotated[int, Option(help="The most tokens to print.")] = 2000,
    pin: Annotated[list[str] | None, Option(help="Text that must survive.")] = None,
    model: Model = MAIN_MODEL,
    as_json: AsJson = False,
) -> None:
    """Cut a file to a budget, keeping the sentences that serve an objective. No model is called."""
    from dataclasses import fields

    from ..readers.reducing import reduce_document

    cut = reduce_document(document(file), objective, budget, pin or (), model)
    if as_json:
        public = [field.name for field in fields(cut) if not field.name.startswith("_")]
        return show_json({name: getattr(cut, name) for name in (*public, "tokens_before")}, indent=None)
    show(cut.text, end="" if cut.text.endswith("\n") or cut.tokens_after == budget else "\n")
    note(f"{cut.tokens_before:,} → {cut.tokens_after:,} tokens")


def count(
    files: Annotated[list[str] | None, Argument(help="- is standard input.")] = None, model: Model = MAIN_MODEL
) -> None:
    """Count the tokens of files."""
    from ..reduction import count_tokens

    counts = [(count_tokens(document(file).text, model), file) for file in files or ["-"]]
    for tokens, name in counts + [(sum(tokens for tokens, _ in counts), "total")] * (len(counts) > 1):
        show(tokens if name == "-" else f"{tokens}\t{name}")
