"""The settings that govern notifications."""

import base64
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, PositiveInt, SecretStr, field_validator

from afterword.core.limits import Seconds, SecondsOrZero
from afterword.core.notify.contacts import ChannelName, channel_name, is_email
from afterword.core.notify.push import PUSH, VENDOR_HOSTS, read_push_key

_PUSH_HOST = re.compile(r"(https?://)?(\*\.)?[a-z0-9][a-z0-9.-]*(:[0-9]{1,5})?")
_SHORTEST_WEBHOOK_SECRET = 24
_BESIDE_THE_TOKEN = 24


class NotifyConfig(BaseModel):
    channels: dict[str, SecretStr] = {}
    """A [channel](notifications.md), as an Apprise URL."""
    channel_delays: dict[ChannelName, SecondsOrZero] = {}
    """How long that channel waits beyond `NOTIFY_GRACE`."""
    session_url: str | None = None
    """The link to a conversation, with `{session}` and `{run}`. Unset, the chat page."""
    product_name: str = "Afterword"
    """Your product's name, in messages and on the pages that they link to."""
    notify_grace: SecondsOrZero = 10
    """How long a result or a question may stay unseen before it is sent."""
    notify_milestone_interval: SecondsOrZero = 60
    """The least time between two milestone messages of a run."""
    notify_timeout: Seconds = 15
    """How long to wait for a service or a webhook to reply."""
    notify_retry_after: Seconds = 2
    """The longest first pause before a retry."""
    notify_give_up_after: Seconds = 86400
    """How long a delivery may fail, or wait for a notifier, before it is `failed`."""
    notify_concurrency: PositiveInt = 8
    """Sends at once, for each channel in each notifier."""

    push_key: SecretStr | None = None
    """Turns on [Web Push](push.md), unless you have a channel named `push`."""
    push_hosts: tuple[str, ...] = VENDOR_HOSTS
    """The only push services that are called, with commas. An entry with no scheme or port means HTTPS on 443."""
    push_contact: Annotated[str, Field(pattern=r"^(mailto:\S+@|https://)\S+$")] | None = None
    """A `mailto:` or `https:` address at which push services can reach you. Unset, the host of an HTTPS
    `PUBLIC_URL`."""

    webhook_url: SecretStr | None = None
    """Where [webhooks](webhooks.md) go."""
    webhook_secret: SecretStr | None = None
    """Signs them."""

    allow_replies: bool = False
    """Takes replies from Slack and by email even with `SUBMIT=backend`."""
    reply_address: str | None = None
    """Turns on [replies by email](email.md)."""
    inbound_secret: SecretStr | None = None
    """What your mail provider sends to `POST /v1/email`."""
    slack_signing_secret: SecretStr | None = None
    """Lets [Slack](slack.md) call the hubs."""
    slack_app_token: SecretStr | None = None
    """Lets notifiers connect to Slack, in Socket Mode."""
    slack_agent: str | None = None
    """Who answers a new Slack conversation, or a reply to a job. Unset, the only agent."""
    slack_users: Literal["contacts", "workspace"] = "contacts"
    """With `workspace`, every full member [may talk to the agent](slack.md#who-may-talk-to-it)."""
    slack_api_url: Annotated[str, Field(pattern=r"^https?://[^\s{}]+$")] | None = None
    """Another address for Slack's Web API, such as `https://slack-gov.com/api/`."""

    @property
    def hears_slack(self) -> bool:
        return bool(self.slack_signing_secret or self.slack_app_token)

    @property
    def web_push_key(self) -> str | None:
        """None where Web Push is off, as it is if the operator has another channel of its name."""
        return self.push_key.get_secret_value() if self.push_key and PUSH not in self.channels else None

    @field_validator("channels")
    @classmethod
    def _name_channels(cls, channels: dict[str, SecretStr]) -> dict[str, SecretStr]:
        """A channel set to nothing is off."""
        return {channel_name(name): url for name, url in channels.items() if url.get_secret_value().strip()}

    @field_validator("session_url")
    @classmethod
    def _check_link(cls, url: str | None) -> str | None:
        if not url:
            return None
        if not urlsplit(url).scheme or "://" not in url:
            raise ValueError("needs a scheme, as in https://app.example.com/chat/{session}")
        for name in re.findall(r"\{(\w*)\}", url):
            if name not in ("session", "run"):
                raise ValueError(f"has {{{name}}}, but only {{session}} and {{run}} are filled in")
        return url.strip()

    @field_validator("reply_address")
    @classmethod
    def _check_reply_address(cls, address: str | None) -> str | None:
        has_token = address and address.partition("@")[0].count("{token}") == 1
        if address and not (has_token and is_email(address.replace("{token}", "token", 1))):
            raise ValueError("must have {token} once before the @, as in reply+{token}@in.example.com")
        if address and len(address.partition("@")[0]) - len("{token}") > _BESIDE_THE_TOKEN:
            raise ValueError(f"may have {_BESIDE_THE_TOKEN} characters before the @, besides {{token}}")
        return address

    @field_validator("slack_app_token")
    @classmethod
    def _check_app_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not token.get_secret_value().startswith("xapp-"):
            raise ValueError("must be an app-level token, which starts with xapp-")
        return token

    @field_validator("push_key")
    @classmethod
    def _check_push_key(cls, key: SecretStr | None) -> SecretStr | None:
        try:
            if key:
                read_push_key(key.get_secret_value())
        except ValueError:
            raise ValueError("is not a VAPID private key; `afterword push-key` makes one") from None
        return key

    @field_validator("push_hosts", mode="before")
    @classmethod
    def _read_push_hosts(cls, value: Any) -> tuple[str, ...]:
        typed = value.replace(",", " ").split() if isinstance(value, str) else value
        hosts = tuple(host.lower().rstrip("/") for host in typed)
        for host in hosts:
            if not _PUSH_HOST.fullmatch(host):
                raise ValueError(f"{host!r} must be a host, as in push.example.com or *.push.example.com")
        return hosts

    @field_validator("webhook_url")
    @classmethod
    def _check_webhook_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.fullmatch(r"https?://[^\s/?#]+\S*", url.get_secret_value(), re.IGNORECASE):
            raise ValueError("needs a scheme and a host, as in https://app.example.com/webhooks/afterword")
        return url or None

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if not secret:
            return None
        encoded = secret.get_secret_value().removeprefix("whsec_").rstrip("=")
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError:
            key = b""
        if len(key) < _SHORTEST_WEBHOOK_SECRET:
            raise ValueError(
                f"must be at least {_SHORTEST_WEBHOOK_SECRET} bytes in base64, "
                "as from: echo whsec_$(openssl rand -base64 32)"
            )
        return secret
