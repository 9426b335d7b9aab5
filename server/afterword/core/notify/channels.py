"""Reading a channel's URL. No error repeats one, as it holds a secret."""

import logging
import re
from typing import Any
from urllib.parse import quote

from apprise import Apprise

from afterword.core.notify.contacts import channel_name

SAMPLE_EMAIL = "recipient@afterword.invalid"
SAMPLES = (SAMPLE_EMAIL, "U0123456789", "+15555550123", "123456789", "a" * 30, "a" * 32, "a" * 64)
MAIL_APIS = (
    *("ACS", "Brevo", "Groundmail", "MailerSend", "Mailgun", "Office365", "Postmark", "Resend", "SendGrid"),
    *("SendPulse", "SMTP2Go", "SparkPost"),
)


def check_channel(name: str, url: str) -> str:
    """Gives the name in lower case. Raises ValueError."""
    name = channel_name(name)
    try:
        sample_of(url.strip())
    except ValueError as error:
        raise ValueError(f"the channel {name} {error}") from None
    return name


def sample_of(url: str) -> Any:
    """Apprise's service, for a made-up address. The text of a ValueError follows the channel's name."""
    logging.getLogger("apprise").propagate = False
    if other := re.search(r"\{(?!address\})(\w+)\}", url):
        raise ValueError(f"has {{{other[1]}}}, but only {{address}} is filled in.")
    for address in SAMPLES:
        sample: Any = Apprise.instantiate(fill(url, address))
        if sample is None:
            continue
        is_addressed_mail = "{address}" in url and kind_of(sample) in ("Email", "SES", *MAIL_APIS)
        if is_addressed_mail and SAMPLE_EMAIL not in map(address_of, sample.targets):
            raise ValueError("must have {address} as a whole recipient, as in ?to={address}.")
        return sample
    raise ValueError(
        "is not a URL that Apprise can use. It looks like "
        "mailtos://USER:PASSWORD@smtp.example.com?from=bot@example.com&to={address} or "
        "slack://xoxb-TOKEN/{address}, with special characters in a password percent-encoded."
    )


def fill(url: str, address: str) -> str:
    return url.replace("{address}", quote(address, safe=""))


def kind_of(service: Any) -> str:
    return type(service).__name__.removeprefix("Notify")


def address_of(target: str | tuple[Any, str]) -> str:
    return target if isinstance(target, str) else target[1]
