"""The settings that govern notifications."""

from pydantic import BaseModel, SecretStr

from afterword.core.limits import SecondsOrZero


class NotifyConfig(BaseModel):
    channels: dict[str, SecretStr] = {}
    session_url: str | None = None
    notify_grace: SecondsOrZero = 10
