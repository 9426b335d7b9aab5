"""Users' contacts, preferences and browsers, and the links in their messages. They stay until the user is erased."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import structlog
from typing_extensions import TypedDict

from afterword.core.notify.contacts import MAX_CHANNELS, Contact, channel_name, read_contact
from afterword.core.notify.preferences import Preferences
from afterword.core.notify.push import Subscription, from_base64url, to_base64url
from afterword.core.rules import outbox, profiles
from afterword.core.rules.records import User
from afterword.core.runs.run import Question
from afterword.core.wire.codec import canonical
from afterword.store.changes.rows import load_user
from afterword.store.changes.scope import Scope
from afterword.store.store import Store

log = structlog.get_logger()


class Device(TypedDict):
    device: str
    endpoint: str
    created_at: float


@dataclass(frozen=True)
class Profile:
    user: str
    contacts: dict[str, Contact]
    preferences: Preferences
    devices: dict[str, Subscription]
    link_key: str | None

    @classmethod
    def of(cls, name: str, user: User) -> "Profile":
        preferences = Preferences(**user.preferences, unsubscribes=user.unsubscribes)
        devices = {device: Subscription(**it) for device, it in user.devices.items()}
        return cls(name, dict(user.contacts), preferences, devices, user.link_key)

    def sign(self, statement: bytes) -> bytes:
        """With a random key of this user's, so that a link needs no shared secret and dies with the user."""
        return hmac.digest((self.link_key or "").encode(), statement, "sha256")[:15]

    def unsubscribe_token(self, channel: str) -> str:
        return f"{to_base64url(self.user.encode())}.{channel}.{to_base64url(self.sign(channel.encode()))}"

    def answer_token(self, run: str, question: Question) -> str:
        """Nothing is stored for it, so it ends with its question."""
        statement = canonical([run, question["question"], question["prompt"], question["choices"]])
        return f"{run}.{self.sign(statement).hex()}"


async def read_user(store: Store, user: str) -> User:
    found = await store.database.fetch(
        "SELECT record FROM afterword_user WHERE key = $1", store.user_key(user)
    )
    return load_user(found[0][0]) if found else User(key=store.user_key(user))


async def read_profile(store: Store, user: str) -> Profile:
    return Profile.of(user, await read_user(store, user))


async def set_preferences(store: Store, user: str, preferences: Preferences) -> Preferences:
    """Gives them as stored: with any channel left off that the user has unsubscribed from since they were read."""

    async def step(scope: Scope) -> Preferences:
        profiles.set_preferences(scope.user, preferences)
        length, ends_at = preferences.digest, scope.user.digest_ends_at
        scope.user.digest_ends_at = min(ends_at, scope.now + length) if length and ends_at else None
        sql = "SELECT DISTINCT run FROM afterword_delivery WHERE user_key = $1 AND due_at IS NOT NULL"
        for change, run in await scope.visit([run for (run,) in await scope.fetch(sql, scope.user.key)]):
            outbox.reconsider(change, run)
        return Profile.of(user, scope.user).preferences

    return await store.change(store.user_key(user), step, name=user)


async def set_contacts(store: Store, user: str, contacts: Mapping[str, Contact]) -> None:
    await store.change(
        store.user_key(user), lambda it: profiles.set_contacts(it.user, contacts, it.now), name=user
    )


async def apply_claim(store: Store, user: str, claim: Any, issued_at: float) -> None:
    """A mistake in a token's `contacts` claim is logged and left out, so that the user can still chat."""
    if not isinstance(claim, dict):
        log.warning("a token's contacts claim is not an object, and is ignored")
        return
    contacts, faults = dict[str, Contact](), []
    for typed, value in list(claim.items())[:MAX_CHANNELS]:
        try:
            if contact := read_contact(name := channel_name(typed), value):
                contacts[name] = contact
        except ValueError as error:
            faults.append(str(error))

    def step(scope: Scope) -> bool:
        if is_taken := profiles.takes_claim(scope.user, issued_at) and not scope.user.erasing:
            scope.user.contacts, scope.user.contacts_at = contacts, issued_at
            scope.enrol(user)
        return is_taken

    if await store.change(store.user_key(user), step) and faults:
        log.warning("part of a token's contacts claim is ignored", reason="; ".join(faults))


async def set_subscribed(store: Store, user: str, channel: str, wanted: bool) -> None:
    def step(scope: Scope) -> None:
        if scope.user.link_key:
            profiles.set_subscribed(scope.user, channel, wanted=wanted)

    await store.change(store.user_key(user), step)


async def add_device(store: Store, user: str, subscription: Subscription) -> Device:
    def step(scope: Scope) -> Device:
        profiles.add_device(scope.user, subscription.device, subscription.model_dump(), scope.now)
        return _device(scope.user, subscription.device)

    return await store.change(store.user_key(user), step, name=user)


async def list_devices(store: Store, user: str) -> list[Device]:
    """Oldest first, and without their keys."""
    record = await read_user(store, user)
    return sorted((_device(record, name) for name in record.devices), key=lambda it: it["created_at"])


async def remove_device(store: Store, user: str, device: str) -> None:
    await store.change(store.user_key(user), lambda scope: scope.user.devices.pop(device, None))


async def read_unsubscribe_token(store: Store, token: str) -> tuple[Profile, str] | None:
    """The profile and the channel that a token is for, or None if it isn't valid."""
    try:
        encoded, channel, _ = token.split(".")
        user = from_base64url(encoded).decode()
    except ValueError:
        return None
    profile = await read_profile(store, user)
    return (profile, channel) if _is_signed(profile, token, profile.unsubscribe_token(channel)) else None


def _is_signed(profile: Profile, token: str, expected: str) -> bool:
    return bool(profile.link_key) and hmac.compare_digest(token.encode(), expected.encode())


def _device(user: User, name: str) -> Device:
    return Device(
        device=name, endpoint=user.devices[name]["endpoint"], created_at=user.devices[name]["created_at"]
    )
