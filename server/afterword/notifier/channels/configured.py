"""Every channel that the settings turn on."""

import aiohttp
import structlog

from afterword.core.config import Config
from afterword.core.notify.push import PUSH
from afterword.notifier.channels.apprise import open_channels
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.push import Push
from afterword.store.store import Store

log = structlog.get_logger()


def open_http(config: Config) -> aiohttp.ClientSession:
    """For pushes and webhooks. NOTIFY_CONCURRENCY bounds its connections."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=config.notify_timeout),
        headers={"User-Agent": "Afterword"},
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=True,
    )


def all_channels(store: Store, http: aiohttp.ClientSession) -> dict[str, Channel]:
    config = store.config
    channels: dict[str, Channel] = dict(open_channels(config))
    if key := config.web_push_key:
        channels[PUSH] = Push(key, store, http)
    elif config.push_key:
        log.warning("AFTERWORD_CHANNELS__PUSH takes the name `push`, so Web Push is off; rename that channel")
    for name in config.channel_delays.keys() - channels.keys():
        log.warning(f"AFTERWORD_CHANNEL_DELAYS__{name.upper()} is for a channel that is not set")
    return channels
