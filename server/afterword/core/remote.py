"""The settings that govern agents which are HTTP endpoints."""

from typing import Any

from pydantic import BaseModel, SecretStr, field_validator


class RemoteConfig(BaseModel):
    remote_key: SecretStr | None = None
    """The bearer token for a [`--remote` endpoint](remote.md)."""
    remote_secret: SecretStr | None = None
    """Signs the header `Afterword-Identity`, for every remote agent."""
    remote_options: tuple[str, ...] = ()
    """The client's options that may reach an `openai` `--remote` endpoint, as in `temperature,seed`."""

    @field_validator("remote_options", mode="before")
    @classmethod
    def _read_names(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value
