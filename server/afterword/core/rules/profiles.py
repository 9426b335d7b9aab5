"""How a user can be reached, and wants to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from afterword.core.accounts import account
from afterword.core.notify.contacts import Contact
from afterword.core.notify.preferences import Preferences
from afterword.core.notify.push import PUSH
from afterword.core.rules.records import User

MAX_DEVICES = 20
Needs = Literal["address", "consent", "device"]
"""What a user must have to be reached. Consent is the contact `true`, for a channel with one fixed destination."""


@dataclass(frozen=True)
class Route:
    """A queue of deliveries: a channel's, under its name, or that of the webhooks."""

    name: str
    needs: Needs | None
    delay: float = 0
    tenant: str | None = None
    """Whose own channel it is."""

    @property
    def queue(self) -> str:
        return account(self.name, self.tenant)


WEBHOOKS = Route("~webhook", None)


def why_unreachable(user: User, route: Route) -> Literal["no contact", "turned off"] | None:
    contact = user.contacts.get(route.name)
    has = {"device": bool(user.devices), "address": isinstance(contact, str), "consent": contact is True}
    if not has[str(route.needs)]:
        return "no contact"
    return "turned off" if user.preferences.get("when") == "never" or not _wants(user, route.name) else None


def set_contacts(user: User, contacts: Mapping[str, Contact], now: float) -> None:
    user.contacts, user.contacts_at = dict(contacts), max(now, user.contacts_at or 0)


def takes_claim(user: User, issued_at: float) -> bool:
    """A token's contacts count only if it was issued after the last change to them. An erasure is one."""
    is_new = user.contacts_at is None or issued_at > user.contacts_at
    return is_new and issued_at >= (user.erased_at or 0)


def set_preferences(user: User, preferences: Preferences) -> None:
    """An unsubscribe that came after the caller read them stays in force."""
    user.preferences = preferences.model_dump(exclude={"unsubscribes"}, exclude_none=True)
    for channel, number in user.unsubscribed.items():
        if preferences.unsubscribes is not None and number > preferences.unsubscribes:
            _choose(user, channel, wanted=False)


def set_subscribed(user: User, channel: str, *, wanted: bool) -> None:
    if wanted:
        user.unsubscribed.pop(channel, None)
    elif _wants(user, channel):
        user.unsubscribed[channel] = user.unsubscribes = user.unsubscribes + 1
    _choose(user, channel, wanted=wanted)


def add_device(user: User, device: str, subscription: dict[str, Any], now: float) -> None:
    """A new one turns the channel on, and past the limit replaces the oldest."""
    if device not in user.devices:
        if len(user.devices) >= MAX_DEVICES:
            del user.devices[min(user.devices, key=lambda name: user.devices[name]["created_at"])]
        _choose(user, PUSH, wanted=True)
    user.devices[device] = {"created_at": now, **user.devices.get(device, {}), **subscription}


def _wants(user: User, channel: str) -> bool:
    return channel in user.preferences.get("channels", [channel])


def _choose(user: User, channel: str, *, wanted: bool) -> None:
    """Turning one off makes "all channels" the list of the others that the user has."""
    if _wants(user, channel) != wanted:
        chosen = user.preferences.get("channels", sorted({*user.contacts, *[PUSH][: len(user.devices)]}))
        user.preferences["channels"] = [it for it in chosen if it != channel] + [channel] * wanted
