"""The settings' names, defaults and rules. `settings.loading` reads them from the environment.

Each field's docstring is its row in docs/settings.md, which `scripts/settings.py` writes.
"""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PositiveInt, SecretStr, field_validator

from afterword.core.limits import Limits, Seconds, SecondsOrZero
from afterword.core.notify.config import NotifyConfig
from afterword.core.remote import RemoteConfig
from afterword.core.storage_config import StorageConfig

Port = Annotated[int, Field(ge=0, le=65535)]
_AnyCase = BeforeValidator(lambda value: str(value).lower())


class Config(Limits, NotifyConfig, StorageConfig, RemoteConfig):
    redis_url: SecretStr | None = None
    """Required. [Redis or Valkey](redis.md#urls). Plain `REDIS_URL` works too."""
    prefix: Annotated[str, Field(pattern=r"^[\w.:-]+$")] = "afterword"
    """Starts the name of every key and channel in Redis."""
    partitions: Annotated[int, Field(gt=0, le=4096)] | None = None
    """How many slots of a Redis Cluster are used, 16 if unset. It is fixed when the tables are created."""
    host: str = "127.0.0.1"
    """Where hubs and `METRICS_PORT` listen."""
    port: Port = 8700
    """The hub's port. Plain `PORT` works too."""
    public_url: str | None = None
    """Where people reach the hub, for links. Unset, `http://127.0.0.1:PORT`."""

    secret: SecretStr | None = None
    """Checks HS256 [tokens](backend.md#mint-tokens). Use 32 characters or more. A hub needs this or `JWKS_URL`."""
    jwks_url: str | None = None
    """Your identity provider's keys. They are fetched every five minutes and for an unknown key id, and the
    last good ones serve during an outage."""
    jwt_audience: str | None = None
    """The audiences to accept, with commas. Required with `JWKS_URL`."""
    jwt_audience_claim: Annotated[Literal["aud", "azp", "client_id"], _AnyCase] = "aud"
    """The claim that holds the audience: `aud`, `azp` or `client_id`."""
    jwt_issuer: str | None = None
    """The issuer to accept. Required with `JWKS_URL`."""
    allow_anonymous: bool = False
    """Lets in the anonymous users of Supabase and Firebase, which any visitor can become."""
    tenant_claim: str | None = None
    """The claim that names a user's [tenant](teams.md)."""
    encryption_key: SecretStr | None = None
    """Encrypts [tenants' channels](teams.md#a-tenants-own-channels). Unset, `API_KEY` does."""
    api_key: SecretStr | None = None
    """The key of your backend and the console."""
    token_url: str | None = None
    """Where [the chat page](chat-page.md) gets its token."""
    submit: Annotated[Literal["anyone", "backend"], _AnyCase] = "anyone"
    """With `backend`, [only the API key starts runs](backend.md#enforce-quotas)."""
    allowed_origins: tuple[str, ...] = ()
    """The origins of your pages, with commas, or `*`. Unset, only the hub's own."""

    disconnect_grace: SecondsOrZero = 3
    """How long `on_disconnect="cancel"` waits for the user to come back."""
    lease: Seconds = 15
    """The silence after which a worker or a job counts as lost. It starts over after an outage of the
    database or of every hub."""
    drain_timeout: SecondsOrZero = 25
    """How long a worker goes on after SIGTERM."""
    heartbeat: Seconds = 20
    """How often a hub sends something on a quiet connection."""
    flush_interval: SecondsOrZero = 0.04
    """How long text may be held to be merged. A run's first text is never held."""
    result_ttl: Seconds = 86400
    """The life of cached tool results. A run's submit key holds, and its `on_end` is retried, for this long
    after its end."""
    log_retention: Seconds = 120
    """How long events can be replayed. An older cursor gets a snapshot."""
    concurrency: PositiveInt = 1000
    """Runs at once, for each agent in each worker."""
    hook_concurrency: PositiveInt = 32
    """`on_end` hooks at once in a worker."""
    hook_timeout: Seconds = 60
    """How long an `on_end` hook may take."""
    tool_threads: PositiveInt = 32
    """A worker's threads for blocking [tools](tools.md)."""

    messages: Path | None = None
    """A file of [your own texts](notifications.md#texts-and-languages)."""
    metrics_port: Port | None = None
    """Serves a process's [metrics](deployment.md#health-and-metrics), on the first free port from this one up."""
    log_format: Annotated[Literal["json", "text"], _AnyCase] | None = None
    """`json` or `text`. Unset, it is `text` only on a terminal."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "info"
    """`debug`, `info`, `warning` or `error`."""

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _read_origins(cls, value: Any) -> tuple[str, ...]:
        typed = value.replace(",", " ").split() if isinstance(value, str) else value
        return tuple(text if text == "*" else _origin(text) for text in typed)

    @field_validator("jwks_url", "public_url")
    @classmethod
    def _check_url(cls, value: str | None) -> str | None:
        if value is not None:
            _origin(value)
        return value

    @property
    def base_url(self) -> str:
        """Where people reach the hub, without a trailing slash."""
        return (self.public_url or f"http://127.0.0.1:{self.port}").rstrip("/")

    @property
    def public_origin(self) -> str | None:
        return self.public_url and _origin(self.public_url)


def _origin(url: str) -> str:
    """An address as a browser writes it in the Origin header."""
    parts = urlsplit(url.lower())
    if not parts.scheme or not parts.netloc:
        raise ValueError(f"{url!r} needs a scheme and a host, as in https://app.example.com")
    default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"
