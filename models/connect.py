"""From names to models: OpenAI, a compatible server, `provider:name`, or the caller's own LangChain objects."""

import os
import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from dotenv import dotenv_values

from ..core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from ..core.errors import AccountError, InputError, explain
from ..core.settings import Options, Settings, name_of
from .clients import without_retries
from .endpoint import endpoint, key_variable
from .model import Habits, Model
from .names import divided, is_retired, provider_of

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


class Models:
    def __init__(
        self, settings: Settings, main: "BaseChatModel | None" = None, summarizer: "BaseChatModel | None" = None
    ) -> None:
        self._settings, self._main, self._summarizer = settings, main, summarizer
        self._lock = threading.RLock()
        self._connect = lru_cache(32)(self._connected)
        self._habits = lru_cache(32)(lambda name, address: Habits())
        self._known: dict[int, Model] = {}  # by the id of the client, which a model keeps alive

    @property
    def has_objects(self) -> bool:
        return self._main is not None or self._summarizer is not None

    def wanted(self, options: Options) -> bool:
        """Whether a run uses models. One that was asked for and cannot be had is an error, later."""
        given = (self._main, self._summarizer, options.model, options.summarizer_model)
        return any(value is not None for value in (*given, self._settings.api_key, self._settings.base_url))

    def main(self, options: Options) -> Model:
        return self._resolve(options.model, self._main, options) or self._named(MAIN_MODEL, options)

    def summarizer(self, options: Options) -> tuple[Model, int]:
        """The model that reads long text, and its budget."""
        main, name = self.main(options), options.summarizer_model
        if name and name != self._settings.summarizer_model and is_retired(name) and not is_retired(main.name):
            name = None  # a thread saved it, and resumes on a current main model
        on_openai = provider_of(main.chat) == "openai" and not divided(main.name)[0] and not self._settings.base_url
        if name is None and on_openai and not self.has_objects:
            name = SUMMARIZER_MODEL
        is_main = name == main.name and not self._summarizer
        model = (None if is_main else self._resolve(name, self._summarizer, options)) or main
        return model, summarizer_budget(options, model.chat, main.chat)

    def server(self, options: Options) -> str | None:
        """The base URL that a run saves. OPENAI_BASE_URL must not become another provider's address on resume."""
        names = filter(None, (options.model or MAIN_MODEL, options.summarizer_model))
        are_others = all(divided(name)[0] for name in names) and provider_of(self.main(options).chat) != "openai"
        return None if are_others and self._settings.base_url == _variable("OPENAI_BASE_URL") else self._settings.server

    def of(self, chat: "BaseChatModel", name: str | None = None) -> Model:
        """The name says whose model it is, so that a run which saves it cannot resume with another provider."""
        with self._lock:
            if id(chat) not in self._known:
                provider = provider_of(chat)
                name = name or (name_of(chat) if provider in (None, "openai") else f"{provider}:{name_of(chat)}")
                if len(self._known) > 64:  # middleware may make a client for every request
                    self._known.pop(next(reversed(self._known)))
                habits = self._habits(name, getattr(chat, "openai_api_base", None))
                self._known[id(chat)] = Model(chat, name, habits, without_retries(chat))
            return self._known[id(chat)]

    def _resolve(self, name: str | None, given: "BaseChatModel | None", options: Options) -> Model | None:
        if given is not None and name in (None, name_of(given), self.of(given).name):
            return self.of(given).for_user(options.user)
        return self._named(name, options) if name else None

    def _named(self, name: str, options: Options) -> Model:
        # One base URL cannot be two providers'. Where they differ, it is that of the name without one.
        providers = {divided(each)[0] for each in (options.model or MAIN_MODEL, options.summarizer_model) if each}
        with self._lock:
            return self._connect(name, not divided(name)[0] or len(providers) == 1).for_user(options.user)

    def _connected(self, name: str, at_base_url: bool) -> Model:
        provider, bare = divided(name)
        if provider not in (None, "openai") and (chat := self._own_client(str(provider), bare, at_base_url)):
            return self.of(chat, name)

        from langchain_openai import ChatOpenAI

        name, settings = bare if provider == "openai" else name, self._settings
        chat = ChatOpenAI(
            model=name,
            max_retries=0,
            reasoning_effort=settings.reasoning_effort,
            extra_body=settings.extra_body or None,
            **endpoint(settings, name),
        )
        return self.of(chat, name)

    def _own_client(self, provider: str, name: str, at_base_url: bool) -> "BaseChatModel | None":
        """The maker's client, with the maker's key. `None` when the name's first part is no provider."""
        from langchain.chat_models import init_chat_model

        settings, variable = self._settings, key_variable(provider)
        given: dict[str, Any] = {
            "api_key": _variable(variable),
            "timeout": settings.timeout,
            "extra_body": settings.extra_body,
            "reasoning" if provider == "ollama" else "reasoning_effort": settings.reasoning_effort,
        }
        if at_base_url and settings.base_url != _variable("OPENAI_BASE_URL"):
            given["azure_endpoint" if provider == "azure_openai" else "base_url"] = settings.base_url
        if provider in ("anthropic", "google_genai"):
            given["model_kwargs"] = {"extra_body": body} if (body := given.pop("extra_body")) else None
        try:
            chat: BaseChatModel = init_chat_model(
                name, model_provider=provider, **{k: v for k, v in given.items() if v}
            )
        except ImportError as error:
            raise InputError(f"The client for {provider} is not installed. {error}") from None
        except Exception as error:
            if "Unsupported provider" in str(error):
                return None
            raise AccountError(f"Cannot set up {provider}:{name} ({explain(error)[:300]}). Check {variable}.") from None
        # Clients that are built on OpenAI's take OPENAI_API_KEY when they find no key of their own.
        taken = getattr(getattr(chat, "root_client", None), "api_key", None)
        if taken and taken == os.environ.get("OPENAI_API_KEY") and not given["api_key"]:
            raise AccountError(f"There is no key for the model {provider}:{name}. Set {variable}.")
        return chat


def _variable(name: str) -> str | None:
    return os.environ.get(name) or dotenv_values(".env", encoding="utf-8-sig").get(name)


def summarizer_budget(options: Options, summarizer: "BaseChatModel", main: "BaseChatModel") -> int:
    """The main model keeps its own budget when it summarizes."""
    is_main = name_of(summarizer) == name_of(main)
    return min(options.budget, options.summarizer_budget) if is_main else options.summarizer_budget
