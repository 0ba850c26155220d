"""Parsing `openai:MODEL` and `anthropic:MODEL` agents, and checking their requirements before a run starts."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from urllib.parse import urlsplit

from msgspec import UNSET, Struct, UnsetType

from silo_core.errors import SiloError
from silo_core.redaction import KEYS


class ModelOptions(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Settings for an `openai:MODEL` or `anthropic:MODEL` agent. None uses the provider's default.

    Attributes:
        base_url: The address of a compatible server.
        temperature: The sampling temperature.
        max_tokens: The token limit for each reply.
        max_retries: How many times a failed request is retried.

    Example:
        >>> ModelOptions(temperature=0).max_retries
        4
    """

    base_url: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    max_retries: int = 4


class ModelAgent(Struct, frozen=True):
    provider: str
    model: str
    options: ModelOptions = ModelOptions()


def is_model(agent: str) -> bool:
    return ":" in agent and agent.partition(":")[0] in KEYS


def options_for(name: str | None, options: ModelOptions | None) -> ModelOptions | UnsetType:
    """Return the options to store beside an agent's or a user's name. Only a model has any."""
    return (options or ModelOptions()) if is_model(name or "") else UNSET


def sdks_of(sources: Iterable[object]) -> tuple[str, ...]:
    """Return the SDKs that these agents and users need."""
    return tuple(sorted({source.provider for source in sources if isinstance(source, ModelAgent)}))


def model_agent(agent: str, options: ModelOptions) -> ModelAgent:
    provider, _, model = agent.partition(":")
    if not model:
        raise SiloError("agent_invalid", f"Name the model too, as in {provider}:MODEL.")
    if options.base_url is not None:
        try:
            url, variable = urlsplit(options.base_url), f"{provider.upper()}_BASE_URL"
        except ValueError as error:
            raise SiloError("agent_invalid", f"The base URL cannot be read ({error}). Check it.") from None
        if url.scheme not in ("http", "https") or not url.netloc:
            raise SiloError("agent_invalid", "The base URL must start with http:// or https://.")
        if "@" in url.netloc or url.query:
            raise SiloError(
                "agent_invalid", f"The base URL is stored with each run. If it holds a secret, set {variable}."
            )
    return ModelAgent(provider, model, options)


def require_access(provider: str) -> None:
    """Raise SiloError unless the provider's SDK is installed and its API key is set."""
    require_extra(provider, provider)
    if not any(os.environ.get(name) for name in KEYS[provider]):
        message = f"Set {KEYS[provider][0]} in the environment. For a server that needs no key, set it to anything."
        raise SiloError("api_key_missing", message)


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        remedy = f"In Silo's clone, run: pip install '.[{extra}]'"
        raise SiloError("extra_missing", f"This needs the package {module}, which is not installed. {remedy}")
