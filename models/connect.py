"""From names to models: OpenAI, or any compatible server, or the caller's own LangChain objects."""

import threading
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel

from ..core.defaults import MAIN_MODEL, SUMMARIZER_MODEL
from ..core.settings import Options, Settings
from .endpoint import endpoint
from .model import Model, Traits


class Models:
    def __init__(
        self, settings: Settings, main: BaseChatModel | None = None, summarizer: BaseChatModel | None = None
    ) -> None:
        self._settings, self._main, self._summarizer = settings, main, summarizer
        self._lock = threading.Lock()
        self._connect = lru_cache(32)(self._client)
        self._traits = lru_cache(32)(lambda name: Traits())

    @property
    def has_objects(self) -> bool:
        return self._main is not None or self._summarizer is not None

    def wanted(self, options: Options) -> bool:
        """Whether a run uses models. One that was asked for and cannot be had is an error, later."""
        given = (self._main, self._summarizer, options.model, options.summarizer_model)
        return any(value is not None for value in (*given, self._settings.api_key, self._settings.base_url))

    def main(self, options: Options) -> Model:
        return self._resolve(options.model, self._main) or self._named(MAIN_MODEL)

    def summarizer(self, options: Options) -> tuple[Model, int]:
        """The model that reads long text, and its budget. The main model keeps its own budget in that work too."""
        main, name = self.main(options), options.summarizer_model
        if name is None and not (self._summarizer or self._main or self._settings.base_url):
            name = SUMMARIZER_MODEL
        model = None if name == main.name and not self._summarizer else self._resolve(name, self._summarizer)
        if model is None or model.chat is main.chat:
            return main, min(options.budget, options.summarizer_budget)
        return model, options.summarizer_budget

    def of(self, chat: BaseChatModel) -> Model:
        name = name_of(chat)
        return Model(chat, name, self._traits(name))

    def _resolve(self, name: str | None, given: BaseChatModel | None) -> Model | None:
        if given is not None and name in (None, name_of(given)):
            return self.of(given)
        return self._named(name) if name else None

    def _named(self, name: str) -> Model:
        with self._lock:
            return self.of(self._connect(name))

    def _client(self, name: str) -> BaseChatModel:
        from langchain_openai import ChatOpenAI

        settings = self._settings
        own_server: dict[str, Any] = {"use_responses_api": False} if settings.base_url else {}
        return ChatOpenAI(
            model=name,
            max_retries=0,  # the client would retry unseen by the ledger, and also when the quota is spent
            reasoning_effort=settings.reasoning_effort,
            extra_body=settings.extra_body or None,
            **endpoint(settings, name),
            **own_server,
        )


def name_of(chat: Any) -> str:
    names = (getattr(chat, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str) and name), type(chat).__name__)
