"""Where named models are served. This file loads no client until one is needed."""

from typing import TYPE_CHECKING, Any

from ..core.errors import AccountError
from ..core.settings import Settings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

HOW_TO_CONNECT = "Set OPENAI_API_KEY, or pass --base-url and --model for a compatible server."


def endpoint(settings: Settings, name: str) -> dict[str, Any]:
    if not (settings.api_key or settings.base_url):
        raise AccountError(f"There is no key for the model {name}. {HOW_TO_CONNECT}")
    return {"base_url": settings.base_url, "api_key": settings.api_key or "none", "timeout": settings.timeout}


def key_variable(provider: str | None) -> str:
    return f"{(provider or 'openai').removesuffix('_genai').upper()}_API_KEY"


def embeddings(settings: Settings, given: "Embeddings | None" = None) -> "Embeddings | None":
    """The caller's embedding model, or the one that the settings name, if any."""
    if given is None and settings.embedding_model:
        from langchain_openai import OpenAIEmbeddings

        # The length check would download a tokenizer, and send token ids that compatible servers do not take.
        name = settings.embedding_model
        batch = 10 if settings.base_url else 1000  # DashScope takes no more than 10 texts at a time
        given = OpenAIEmbeddings(
            model=name, chunk_size=batch, check_embedding_ctx_length=False, **endpoint(settings, name)
        )
    return given
