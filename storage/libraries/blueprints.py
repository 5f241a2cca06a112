"""The blueprint library: how a kind of text is written, found by what the reader wants."""

from __future__ import annotations

import json
from functools import cache, cached_property
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from ...core.errors import InputError
from ...core.material import storable
from .intents import essence, fit
from .library import Library

if TYPE_CHECKING:
    from .embedder import Floats


class Blueprint(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=100)
    description: str = Field(min_length=1, max_length=2000, description="What the blueprint is found by")
    scene_goal: str = Field(min_length=1, description="What the text should achieve")
    style_guide: str = ""
    structure: list[str] = []


NEUTRAL = Blueprint(
    name="neutral",
    description="Used when no other blueprint is close.",
    scene_goal="Give the reader what was asked for, accurately.",
    style_guide="Clear, plain prose. Follow any form, tone or length that the request names.",
)


class ContextLibrary(Library):
    """The built-in blueprints, and those added under `home`, shared or private to a user."""

    namespace = "ContextLibrary"
    folder = "blueprints"

    def find(self, intent: str, user: str | None = None) -> Blueprint:
        """The closest blueprint, or the neutral one in doubt."""
        known = self.blueprints(user)
        by_words, by_meaning = fit(intent, tuple(map(_found_by, known))), self._by_meaning(essence(intent), user)
        scores = [score + by_meaning.get(each.name, 0) for each, score in zip(known, by_words, strict=True)]
        if not (top := max(scores)):
            return NEUTRAL
        first, *equals = (each for each, score in zip(known, scores, strict=True) if score == top)
        # An added blueprint comes first, and is preferred to a built-in one. Between those, a tie is a doubt.
        return NEUTRAL if equals and first in _built_in() else first

    def add(self, blueprint: Blueprint, user: str | None = None) -> None:
        """Add or replace a blueprint. It hides a shared or built-in one of the same name."""
        with self._writing(user) as file:
            file.put(blueprint.name, "", blueprint.model_dump_json(), [_found_by(blueprint)])
            self._embed(file)

    def blueprints(self, user: str | None = None) -> list[Blueprint]:
        """The user's own blueprints, then the shared ones, then the built-in ones."""
        with self._visible(user) as files:
            added = [Blueprint.model_validate_json(e.details) for file in files.values() for e in file.documents()]
        known: dict[str, Blueprint] = {}
        for blueprint in (*added, *_built_in()):
            known.setdefault(blueprint.name, blueprint)
        return list(known.values())

    def remove(self, name: str, user: str | None = None) -> Path:
        """Erase one of the user's own blueprints or, with no user, a shared one. Gives the file that held it."""
        with self._visible(user) as files:
            name = storable(name)
            if (file := files.get(user)) and (file.documents("key = ?", name) or file.is_erasing(name)):
                return self._delete(file, name)
        if any(blueprint.name == name for blueprint in _built_in()):
            raise InputError(f"The blueprint {name!r} is built in. Add one of that name to take its place.")
        whose = "shared blueprint" if user is None else "blueprint of this user"
        raise InputError(f"No {whose} is called {name!r}. List the blueprints to see their names.")

    def _by_meaning(self, intent: str, user: str | None) -> dict[str, float]:
        if self._vectors is None or not intent:
            return {}
        from .embedder import CLOSE

        vector = self._vectors.embedder.query(intent)
        built_in = self._vectors.embedder.closeness(vector, self._built_in_vectors).tolist()
        scores = {b.name: closeness for b, closeness in zip(_built_in(), built_in, strict=True) if closeness >= CLOSE}
        with self._visible(user) as files:
            for file in reversed(files.values()):
                self._vectors.update(file)
                with file.transaction("DEFERRED"):
                    close = {p.document: value for p, value in self._vectors.nearest(file, intent, vector, 4)}
                    for row in file.documents():
                        scores.pop(row.key, None)
                        if row.id in close:
                            scores[row.key] = close[row.id]
        return scores

    @cached_property
    def _built_in_vectors(self) -> Floats:
        assert self._vectors
        return self._vectors.embedder.passages([_found_by(blueprint) for blueprint in _built_in()])


@cache
def _built_in() -> tuple[Blueprint, ...]:
    return tuple(
        map(Blueprint.model_validate, json.loads((resources.files(__package__) / "blueprints.json").read_bytes()))
    )


def _found_by(blueprint: Blueprint) -> str:
    return f"{blueprint.name}: {blueprint.description}"
