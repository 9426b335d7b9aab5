"""The notifier role. Any number may run: they share the work through leases in the database."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

import structlog
from prometheus_client import Gauge

from afterword.core.config import Config
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.configured import all_channels, open_http
from afterword.notifier.dispatcher import Dispatcher
from afterword.notifier.senders import MessageSender, Sender, WebhookSender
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
        channels, texts = all_channels(store, http), store.texts
        senders: list[Sender] = [MessageSender(channel, store, texts) for channel in channels.values()]
        if config.webhook_url:
            senders.append(
                WebhookSender(config.webhook_url.get_secret_value(), config.webhook_secret, store, http)
            )
        _warn_of_gaps(config, channels)
        await _dispatch(store, senders, sorted(channels), stop)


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


async def _dispatch(
    store: Store, senders: Sequence[Sender], channels: list[str], stop: asyncio.Event
) -> None:
    config, routes = store.config, [sender.route for sender in senders]

    async def count_pending() -> None:
        pending = await outbox.count_pending(store)
        for route in routes:
            PENDING.labels(route.name).set(pending.get(route.name, 0))

    await patiently(partial(outbox.declare_routes, store, routes))
    async with present(store, "notifier", lambda: {"channels": channels}), asyncio.TaskGroup() as tasks:
        planning = keep_looking(
            store, "notices", partial(outbox.plan, store, routes), delay=config.notify_grace
        )
        upkeep = [tasks.create_task(planning), tasks.create_task(repeat(count_pending, _COUNT_EVERY))]
        dispatchers = [Dispatcher(sender, store) for sender in senders]
        for dispatcher in dispatchers:
            tasks.create_task(dispatcher.run())
        log.info("notifier is ready", channels=channels)
        await stop.wait()
        for dispatcher in dispatchers:
            dispatcher.stop()
        for task in upkeep:
            task.cancel()
    if sending := {task for dispatcher in dispatchers for task in dispatcher.sending}:
        _, late = await asyncio.wait(sending, timeout=min(config.drain_timeout, config.notify_timeout))
        for task in late:
            task.cancel()  # its lease runs out, and another notifier sends it
        await asyncio.gather(*late, return_exceptions=True)
