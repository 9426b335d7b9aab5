"""A real test message to a user on every channel, sent from this process and not through the outbox."""

import asyncio
from dataclasses import dataclass

from afterword.core.accounts import tenant_of
from afterword.core.rules.profiles import why_unreachable
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.configured import Channels, open_http
from afterword.notifier.message import Composer
from afterword.store.profiles import Profile, read_user
from afterword.store.store import Store

_LACKING = {
    "address": 'the user has no address: PUT /v1/contacts {"NAME": "…"}',
    "consent": 'one fixed destination, for users with the contact {"NAME": true}',
    "device": "the user has turned it on in no browser",
}


@dataclass(frozen=True)
class Report:
    channel: str
    state: str
    detail: str = ""


async def try_channels(store: Store, user: str) -> list[Report]:
    """Sends whatever the user's preferences say, and reports where they would stop a real message."""
    config, record = store.config, await read_user(store, user)
    profile = Profile.of(user, record)
    message = Composer(config, store.texts, profile.preferences.locale).test()

    async def attempt(channel: Channel) -> Report:
        name, obstacle = channel.name, why_unreachable(record, channel.route)
        if obstacle == "no contact":
            return Report(name, "skipped", _LACKING[str(channel.route.needs)].replace("NAME", name))
        outcome = await channel.deliver(profile, message)
        if outcome.state != "sent":
            return Report(name, "failed" if outcome.state == "retry" else outcome.state, outcome.reason or "")
        remark = "but the user's preferences turn this channel off" if obstacle else outcome.reason
        return Report(name, "sent", remark or "")

    async with open_http(config) as http:
        channels = await Channels(store, http).of(tenant_of(user))
        reports = await asyncio.gather(*map(attempt, channels.values()))
    unset = [name for name in profile.contacts if name not in channels]
    return [
        *reports,
        *(Report(it, "skipped", f"AFTERWORD_CHANNELS__{it.upper()} is not set") for it in unset),
    ]
