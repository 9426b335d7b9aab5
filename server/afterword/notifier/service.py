"""The notifier role. Any number may run: they share the work through leases in the database."""

import asyncio
from collections.abc import Coroutine, Iterator, Mapping
from functools import partial

import aiohttp
import structlog
from prometheus_client import Gauge

from afterword.core.accounts import tenant_of
from afterword.core.config import Config
from afterword.core.rules.profiles import WEBHOOKS
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.configured import Channels, open_http
from afterword.notifier.dispatcher import OF_TENANTS
from afterword.notifier.queues import Queues
from afterword.notifier.senders import WebhookSender
from afterword.store import outbox
from afterword.store.alarm import keep_looking, repeat
from afterword.store.roster import present
from afterword.store.store import Store, patiently

PENDING = Gauge(
    "afterword_notifications_pending", "Deliveries not yet sent, in the whole deployment.", ["channel"]
)
_COUNT_EVERY = 5.0
log = structlog.get_logger()


async def serve(config: Config, store: Store, stop: asyncio.Event) -> None:
    """Returns once `stop` is set and the sends under way have ended or had their time."""
    async with open_http(config) as http:
        channels = Channels(store, http)
        webhooks = None
        if config.webhook_url:
            webhooks = WebhookSender(
                config.webhook_url.get_secret_value(), config.webhook_secret, store, http
            )
        _warn_of_gaps(config, channels.shared)
        names = sorted(channels.shared)
        await patiently(partial(outbox.declare_webhook, store, is_set=webhooks is not None))
        async with present(store, "notifier", lambda: {"channels": names}), asyncio.TaskGroup() as tasks:
            queues = Queues(store, channels, tasks)
            if webhooks:
                queues.start(webhooks)
            upkeep = [tasks.create_task(work) for work in _upkeep(store, channels, queues, http)]
            log.info("notifier is ready", channels=names)
            await stop.wait()
            queues.stop()
            for task in upkeep:
                task.cancel()
        if sending := queues.sending:
            _, late = await asyncio.wait(sending, timeout=min(config.drain_timeout, config.notify_timeout))
            for task in late:
                task.cancel()  # its lease runs out, and another notifier sends it
            await asyncio.gather(*late, return_exceptions=True)


def _warn_of_gaps(config: Config, channels: Mapping[str, Channel]) -> None:
    if not channels:
        log.warning("no channel is set, so results only reach the inbox; see AFTERWORD_CHANNELS__<NAME>")
    elif config.public_url is None and config.session_url is None:
        log.info(
            "links in messages lead to this address; set AFTERWORD_PUBLIC_URL to change it",
            url=config.base_url,
        )
    elif config.public_url is None:
        log.warning(
            "set AFTERWORD_PUBLIC_URL to the hub's address, or links to answer and unsubscribe lead to 127.0.0.1"
        )


def _upkeep(
    store: Store, channels: Channels, queues: Queues, http: aiohttp.ClientSession
) -> Iterator[Coroutine[None, None, None]]:
    config = store.config

    async def count_pending() -> None:
        pending = await outbox.count_pending(store)
        for name in (*channels.shared, *[WEBHOOKS.name] * bool(config.webhook_url)):
            PENDING.labels(name).set(pending.get(name, 0))
        PENDING.labels(OF_TENANTS).set(sum(count for queue, count in pending.items() if tenant_of(queue)))

    async def follow_tenants() -> None:
        await queues.follow(await outbox.pending_queues(store))

    planning = partial(outbox.plan, store, channels.routes_of)
    yield keep_looking(store, "news", planning, delay=config.notify_grace)
    yield keep_looking(store, outbox.TENANTS_QUEUES, follow_tenants)
    yield repeat(count_pending, _COUNT_EVERY)
    if config.hears_slack:
        from afterword.notifier.slack import service as slack  # its SDK is slow to import

        yield slack.SlackWork(store, channels, http).run()
        if config.slack_app_token:
            yield slack.listen(store, http, config.slack_app_token.get_secret_value())
