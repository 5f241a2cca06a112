"""Settings: an argument beats a `CONTEXT_ENGINE_*` variable, which beats `.env`, which beats the default."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from .defaults import CONCURRENT_RUNS
from .errors import InputError

Strategy = Literal["auto", "extract", "thorough"]


class Price(BaseModel, extra="forbid"):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    reasoning: float | None = Field(default=None, ge=0)


class Options(BaseModel):
    """What may differ from run to run. A run saves them, so that it resumes as it began."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    user: str | None = Field(None, min_length=1)
    role: str | None = None
    budget: int = Field(8000, gt=0)
    summarizer_budget: int = Field(16000, gt=0)
    strategy: Strategy = "auto"
    model: str | None = None
    summarizer_model: str | None = None
    max_cost: float | None = Field(None, ge=0)
    approve_plan: bool = False
    redact: bool = False

    def overlaid(self, given: dict[str, Any]) -> "Options":
        """These options, with every one of `given` that is set taking its place."""
        with _explained():
            return Options(
                **{
                    name: getattr(self, name) if given.get(name) is None else given[name]
                    for name in Options.model_fields
                }
            )


class Settings(Options, BaseSettings):
    """The default options, and all that stays fixed for the life of an engine."""

    model_config = SettingsConfigDict(
        env_prefix="CONTEXT_ENGINE_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        populate_by_name=True,
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("context-engine"))
    database_url: SecretStr | None = None
    thread: str | None = None
    api_key: SecretStr | None = Field(None, validation_alias=AliasChoices("CONTEXT_ENGINE_API_KEY", "OPENAI_API_KEY"))
    base_url: str | None = Field(
        None, pattern=r"^https?://.", validation_alias=AliasChoices("CONTEXT_ENGINE_BASE_URL", "OPENAI_BASE_URL")
    )
    timeout: float = Field(600, gt=0)
    tool_timeout: float = Field(60, gt=0)
    max_retries: int = Field(5, ge=0)
    max_reply_tokens: int = Field(8000, gt=0)
    parallel_calls: int = Field(16, gt=0)
    concurrent_runs: int = Field(CONCURRENT_RUNS, gt=0)
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] = {}
    prices: dict[str, Price] = {}
    embedding_model: str | None = None
    pinecone_index: str | None = None
    pinecone_api_key: SecretStr | None = Field(None, validation_alias="PINECONE_API_KEY")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @property
    def server(self) -> str | None:
        """The base URL as it may be stored: without a password or a query, where a key could be."""
        address = urlsplit(self.base_url or "")
        return address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl() or None

    @property
    def key_mark(self) -> str | None:
        """Enough of the key's hash to tell it from another, and too little to find it from."""
        return hashlib.sha256(self.api_key.get_secret_value().encode()).hexdigest()[:6] if self.api_key else None

    def thread_name(self, given: str | None = None) -> str:
        """The thread that was asked for, or else the default one, or else a new one."""
        return str(given or self.thread or uuid.uuid4().hex[:12])

    @classmethod
    def load(cls, **given: Any) -> Self:
        """The settings, with arguments that are `None` left to the environment."""
        if unknown := given.keys() - cls.model_fields.keys():
            raise InputError(f"There is no setting {min(unknown)!r}. Use one of: {', '.join(cls.model_fields)}.")
        with _explained():
            return cls(**{name: value for name, value in given.items() if value is not None})


def name_of(client: Any) -> str:
    """The model that a LangChain chat or embedding client calls."""
    names = (getattr(client, field, None) for field in ("model_name", "model", "model_id", "deployment_name"))
    return next((name for name in names if isinstance(name, str) and name), type(client).__name__)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"])).lower().removeprefix("context_engine_").removeprefix("openai_")
        raise InputError(f"Bad value for {name}: {first['msg']}. Correct the option or its variable.") from None
    except UnicodeDecodeError:
        raise InputError("The .env file is not UTF-8. Save it as UTF-8.") from None
    except SettingsError as error:
        raise InputError(f"Bad setting: {error}. Write the variable as JSON.") from None
