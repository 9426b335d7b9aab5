"""The settings' names, defaults and rules. `settings.loading` reads them from the environment."""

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
    prefix: Annotated[str, Field(pattern=r"^[\w.:-]+$")] = "afterword"
    partitions: Annotated[int, Field(gt=0, le=4096)] | None = None
    host: str = "127.0.0.1"
    port: Port = 8700
    public_url: str | None = None

    secret: SecretStr | None = None
    jwks_url: str | None = None
    jwt_audience: str | None = None
    jwt_audience_claim: Annotated[Literal["aud", "azp", "client_id"], _AnyCase] = "aud"
    jwt_issuer: str | None = None
    tenant_claim: str | None = None
    encryption_key: SecretStr | None = None
    api_key: SecretStr | None = None
    token_url: str | None = None
    submit: Annotated[Literal["anyone", "backend"], _AnyCase] = "anyone"
    allowed_origins: tuple[str, ...] = ()

    disconnect_grace: SecondsOrZero = 3
    lease: Seconds = 15
    drain_timeout: SecondsOrZero = 25
    heartbeat: Seconds = 20
    flush_interval: SecondsOrZero = 0.04
    result_ttl: Seconds = 86400
    log_retention: Seconds = 120
    concurrency: PositiveInt = 1000
    hook_concurrency: PositiveInt = 32
    hook_timeout: Seconds = 60
    tool_threads: PositiveInt = 32

    messages: Path | None = None
    metrics_port: Port | None = None
    log_format: Annotated[Literal["json", "text"], _AnyCase] | None = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase] = "info"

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
