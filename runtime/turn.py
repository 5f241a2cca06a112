"""One turn of a thread, as a node sees it: the graph's state, with the engine's services at hand."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from ..core.errors import AccessError, InputError
from ..core.material import Material
from ..core.redaction import redact
from ..core.settings import Options, Settings
from ..core.trace import Source
from ..models.caller import Admit, Caller
from ..models.structured import Form
from ..reduction import clip, count_tokens
from ..state import Context, State
from ..storage.archive import Archive, not_yours
from ..storage.journal import Journal
from ..storage.profiles import Profiles
from .conversation.memory import Memory
from .conversation.window import Past
from .services import Services


@dataclass(frozen=True)
class Unsaved:
    """What a caller brings to a run that no checkpoint can hold. It travels in the config."""

    form: Form | None = None  # the schema as it was given, which may be a class with validators
    admit: Admit | None = None  # limits that several runs share, in the place of `max_cost`
    archive: Archive | None = None  # the thread's, found to be the caller's, with the new sources still in memory


@dataclass
class Turn:
    services: Services
    state: State
    runtime: Runtime[Any]
    config: RunnableConfig
    journal: Journal

    @classmethod
    def of(cls, services: Services, state: State, runtime: Runtime[Any], config: RunnableConfig) -> "Turn":
        facts = state["turn"]
        user, thread = facts["options"]["user"], facts["thread"]
        if (caller := given_options(runtime.context)["user"]) is not None and str(caller) != user:
            raise not_yours(thread)
        journal = services.journals.open(Archive(services.store(runtime), user, thread), facts["number"])
        if journal is None:
            raise InputError(f"The Store has no record of thread {thread!r}. Start a new thread.")
        return cls(services, state, runtime, config, journal)

    @property
    def question(self) -> str:
        """The goal with a schema's fields, which a goal such as "Extract the terms" leaves unsaid."""
        properties = (self.state["turn"]["schema"] or {}).get("properties", {})
        about = {name: isinstance(kind, dict) and kind.get("description") for name, kind in properties.items()}
        named = ", ".join(f"{name} ({words})" if words else name for name, words in about.items())
        return f"{self.goal}\nThe answer's fields: {clip(named, self.settings.budget // 8)}" if named else self.goal

    @cached_property
    def settings(self) -> Settings:
        """The options that the run began with. One that resumes it may change any but the user and the role."""
        given = given_options(self.runtime.context) | {"user": None, "role": None}
        options = self.state["turn"]["options"]
        if any(value not in (None, options[name]) for name, value in given.items()):
            options = Options(**options).overlaid(given).model_dump()
        redact = options["redact"] or self.services.settings.redact  # once on, on either side, it stays on
        return self.services.settings.model_copy(update=options | {"redact": redact})

    @cached_property
    def context(self) -> Any:
        """The caller's context with the settings filled in, also when the run was resumed without one."""
        given = self.runtime.context
        values = self.state["turn"]["context"] | {f.name: getattr(self.settings, f.name) for f in fields(Context)}
        schema = self.services.context_schema
        own = {f.name: getattr(given, f.name) for f in fields(schema)} if isinstance(given, schema) else {}
        context = self.services.context(own | values)
        for field in fields(schema):
            if field.name in self.state["turn"]["unsaved"] and getattr(context, field.name) is field.default:
                self.warn(f"The context's {field.name!r} was not saved, so it has its default. Pass it to resume.")
        return context

    @property
    def unsaved(self) -> Unsaved:
        return self.config["configurable"].get("unsaved") or Unsaved()

    @property
    def archive(self) -> Archive:
        return self.journal.archive

    @property
    def goal(self) -> str:
        return self.state["turn"]["goal"]

    @property
    def has_model(self) -> bool:
        return self.state["turn"]["options"]["model"] is not None

    @cached_property
    def sources(self) -> list[Source]:
        """The thread's files and pasted texts, this turn's first."""
        return [Source(**row) for row in self.state["sources"]]

    @property
    def new_sources(self) -> list[Source]:
        return self.sources[: self.state["turn"]["new_sources"]]

    def text(self, source: Source) -> Material:
        """The text of one of the thread's sources, which from now on counts as used by this run."""
        self.journal.use(source)
        return self.archive.text(source.id)

    @cached_property
    def profile(self) -> dict[str, Any]:
        return Profiles(self.archive.store).get(self.settings.user)

    @cached_property
    def about_user(self) -> str:
        """The profile as words for a prompt. One long value cannot crowd out the others."""
        lines = "\n".join(clip(self.scrub(f"- {key}: {value}"), 60) for key, value in self.profile.items())
        return lines and f"The user's profile. Suit them:\n{clip(lines, self.settings.budget // 8 + 30)}"

    @property
    def request(self) -> BaseMessage:
        """The user's message that began this turn."""
        return next(message for message in self.state["messages"] if message.id == self.state["turn"]["message_id"])

    @cached_property
    def history(self) -> list[BaseMessage]:
        """The window of the conversation before this turn's request."""
        _, window = self.past.memory.divide(self.state["messages"])
        return [message for message in window if message.id != self.state["turn"]["message_id"]]

    @cached_property
    def past(self) -> Past:
        memory = Memory(**self.archive.memory())
        return Past(memory, self.archive.transcript) if memory.last_id else Past()

    @property
    def last_answer(self) -> str | None:
        said = next((m.text for m in reversed(self.history) if isinstance(m, AIMessage) and not m.tool_calls), None)
        return said and self.with_citations(said)

    def with_citations(self, answer: str) -> Material:
        """An answer as the state knows it, unless it was changed since."""
        known = self.archive.kept(kept) if (kept := self.state.get("answer")) else None
        return Material.of(known if known == answer else str(answer))

    def caller(self, step: int | None = None) -> Caller:
        return Caller(self.settings, self.journal, step=step, config=self.config, admit=self.unsaved.admit)

    def count(self, text: str) -> int:
        return count_tokens(text, self.settings.model or "")

    def scrub(self, text: str) -> str:
        """Every request is redacted as it leaves. Text needs it sooner only if a cut could halve an address."""
        return redact(text) if self.settings.redact else text

    def warn(self, warning: str) -> None:
        self.journal.warn(warning)

    def allows(self, name: str) -> bool:
        return self.services.allows(self.settings.role, name)

    def refusal(self, name: str) -> AccessError:
        who = f"The role {self.settings.role!r}" if self.settings.role else "A run with no role"
        return AccessError(f"{who} may not use {name}. Use a role that allows it.")


def given_options(context: Any) -> dict[str, Any]:
    """The options in a context, which may be missing, or be that of a parent graph."""
    names = [option.name for option in fields(Context)]
    return {name: context.get(name) if isinstance(context, dict) else getattr(context, name, None) for name in names}
