"""Every channel that is turned on: the deployment's by its settings, and each tenant's own at run time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import aiohttp
import structlog

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.notify.push import PUSH
from afterword.core.rules.profiles import Route
from afterword.notifier.channels.apprise import open_channel, open_channels
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.outcome import Outcome
from afterword.notifier.channels.push import Push
from afterword.notifier.message import Message
from afterword.store.profiles import Profile
from afterword.store.store import Store
from afterword.store.tenants import channels_of, read_limits

_KEPT_OPEN = 4096
log = structlog.get_logger()


def open_http(config: Config) -> aiohttp.ClientSession:
    """For pushes, webhooks and Slack. NOTIFY_CONCURRENCY bounds its connections."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=config.notify_timeout),
        headers={"User-Agent": "Afterword"},
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=True,
    )


class _Sealed(Channel):
    """A tenant's, whose URL this process can't decrypt. Its messages wait, and never go by the deployment's."""

    def __init__(self, config: Config, tenant: str, name: str, why: str) -> None:
        super().__init__(name, "address", name, config)
        self.route, self._why = replace(self.route, tenant=tenant), why
        log.error(why, tenant=tenant, channel=name)

    def is_private(self, profile: Profile) -> bool:
        return False

    async def deliver(self, profile: Profile, message: Message, reached: Sequence[str] = ()) -> Outcome:
        return Outcome("retry", self._why)


class Channels:
    def __init__(self, store: Store, http: aiohttp.ClientSession) -> None:
        self._store, config = store, store.config
        self.own = lru_cache(_KEPT_OPEN)(self._open)
        """A tenant's, which is the same object for as long as its URL stays."""
        self._sealed = lru_cache(_KEPT_OPEN)(partial(_Sealed, config))
        self.shared: dict[str, Channel] = dict(open_channels(config))
        if key := config.web_push_key:
            self.shared[PUSH] = Push(key, store, http)
        elif config.push_key:
            log.warning(
                "AFTERWORD_CHANNELS__PUSH takes the name `push`, so Web Push is off; rename that channel"
            )
        for name in config.channel_delays.keys() - self.shared.keys():
            log.warning(f"AFTERWORD_CHANNEL_DELAYS__{name.upper()} is for a channel that is not set")

    async def of(self, tenant: str | None) -> dict[str, Channel]:
        """As they are now. A tenant's own replace the deployment's of the same name."""
        try:
            urls = await channels_of(self._store, tenant)
        except Refused as refusal:
            if refusal.retry or tenant is None:
                raise
            names = (await read_limits(self._store, tenant))["channels"]
            return self.shared | {name: self._sealed(tenant, name, refusal.message) for name in names}
        return self.shared | {name: self.own(tenant, name, url) for name, url in urls.items()}

    async def routes_of(self, tenant: str | None) -> list[Route]:
        return [channel.route for channel in (await self.of(tenant)).values()]

    def _open(self, tenant: str | None, name: str, url: str) -> Channel:
        channel = open_channel(name, url, self._store.config)
        channel.route = replace(channel.route, tenant=tenant)
        return channel
