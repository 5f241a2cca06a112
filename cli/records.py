"""Commands that show and change what is stored: traces, threads, profiles. And the list of agents."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from .options import AsJson, User, opened_home, stands_alone
from .output import note, show_json

threads = typer.Typer(name="threads", help="List or delete past runs.")
profile = typer.Typer(name="profile", help="Set, show or erase what is known of a user.", no_args_is_help=True)


def trace(
    thread: str,
    user: User = None,
    turn: Annotated[int | None, typer.Option(help="Which turn, from 1.  [default: the last]")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it as one web page.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what each model saw in a run, and what it cost."""
    from .trace_view import show_trace

    with opened_home() as home:
        found = home.threads.trace(thread, user, turn)
        sources = home.threads.sources(thread, user) if html else {}
        is_last = found.turn == home.threads.find(thread, user).turns
    if html:
        from ..page import render

        try:
            html.expanduser().write_bytes(render(found, sources, is_last=is_last).encode())
        except OSError as error:
            raise InputError(f"Cannot write {html}: {error.strerror}. Name a file in a folder of yours.") from None
        note(f"Wrote {html}. It holds the full text of the run's sources.")
    if as_json:
        show_json(found.model_dump())
    elif not html:
        show_trace(found)


def agents() -> None:
    """List the agents that a plan can use."""
    from ..registry import AgentRegistry
    from .display import console, labelled, put

    rows = ((agent.name, f"{agent.role}\nInputs: {', '.join(agent.inputs.model_fields)}") for agent in AgentRegistry())
    put(console(stderr=False), labelled(rows))


@threads.callback(invoke_without_command=True)
@threads.command("list")
def list_threads(context: typer.Context, user: User = None, as_json: AsJson = False) -> None:
    """List the threads, the latest first."""
    from .display import console, put, table

    if not stands_alone(context):
        return None
    with opened_home() as home:
        found = home.threads.all(user)
    if as_json:
        return show_json([info.model_dump() for info in found])
    rows = (
        (t.thread_id, t.user or "", t.status, f"{datetime.fromtimestamp(t.updated):%F}", " ".join(t.goal.split())[:60])
        for t in found
    )
    put(console(stderr=False), table(("Thread", "User", "Status", "Updated", "Last goal"), rows))


@threads.command()
def delete(
    names: Annotated[list[str] | None, typer.Argument(metavar="[THREAD]...")] = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, max=1e5, help="All unused so long.")
    ] = None,
    user: User = None,
) -> None:
    """Delete threads, with their checkpoints, their traces and the sources that nothing else uses."""
    if bool(names) == (older_than is not None):
        raise InputError("Say which threads to delete: name them, or give --older-than DAYS.")
    with opened_home() as home:
        if older_than is not None:
            names = home.threads.delete_older_than(timedelta(days=older_than), user)
        else:
            home.threads.delete(*names or (), user=user)
        note(f"Deleted {len(names or ())} thread(s) from {home.location}.")


@profile.command("set")
def set_fact(user: str, key: str, value: str) -> None:
    """Keep a fact: language, level, tone, interests, or anything else. An empty value removes it."""
    with opened_home() as home:
        home.profiles.set(user, key, value or None)


@profile.command("show")
def show_profile(user: str) -> None:
    """Print a profile as JSON."""
    with opened_home() as home:
        show_json(home.profiles.get(user))


@profile.command()
def forget(user: str) -> None:
    """Erase all that is stored for a user: profile, threads, sources, private knowledge and blueprints."""
    with opened_home() as home:
        places = home.forget(user)
    note(f"Erased all that was stored for {user} from {', '.join(places)}.")
