"""A dispatcher for each queue of messages. A tenant's own channel has one while it has deliveries."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from afterword.core.accounts import split, tenant_of
from afterword.core.rules.profiles import Route
from afterword.notifier.channels.apprise import Slack
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.configured import Channels
from afterword.notifier.channels.outcome import Outcome
from afterword.notifier.dispatcher import Dispatcher
from afterword.notifier.senders import MessageSender, Sender
from afterword.store.outbox import Claim
from afterword.store.store import Store


class ChannelSender:
    """It keeps the pace of the channel that it was made for, and sends on the one that the user's tenant has now."""

    def __init__(self, store: Store, channels: Channels, route: Route, paced: Channel | None) -> None:
        self.name, self.route, self.identity = route.name, route, paced.identity if paced else route.queue
        self.interval, self.address_interval = (
            (paced.interval, paced.address_interval) if paced else (0.0, 0.0)
        )
        self._store, self._channels = store, channels

    async def send(self, claim: Claim) -> Outcome:
        channel = (await self._channels.of(tenant_of(claim.profile.user))).get(self.name)
        # A user who gave their own address has not agreed to one fixed destination.
        if channel is None or channel.route.needs != self.route.needs:
            return Outcome("skipped", "the channel is gone")
        if self.name == "slack" and isinstance(channel, Slack) and self._store.config.hears_slack:
            from afterword.notifier.slack.summaries import TwoWay  # its SDK is slow to import

            channel = TwoWay(channel, self._store)
        return await MessageSender(channel, self._store, self._store.texts).send(claim)


class Queues:
    def __init__(self, store: Store, channels: Channels, tasks: asyncio.TaskGroup) -> None:
        self._store, self._channels, self._tasks = store, channels, tasks
        self._dispatchers: list[Dispatcher] = []
        self._of_tenants: dict[str, tuple[Channel | None, Dispatcher, asyncio.Task[None]]] = {}
        for channel in channels.shared.values():
            self.start(ChannelSender(store, channels, channel.route, channel))

    @property
    def sending(self) -> set[asyncio.Task[None]]:
        return {task for dispatcher in self._dispatchers for task in dispatcher.sending}

    def start(self, sender: Sender) -> tuple[Dispatcher, asyncio.Task[None]]:
        self._dispatchers = [it for it in self._dispatchers if it.sending or not it.is_stopping]
        self._dispatchers.append(dispatcher := Dispatcher(sender, self._store))
        return dispatcher, self._tasks.create_task(dispatcher.run())

    def stop(self) -> None:
        for dispatcher in self._dispatchers:
            dispatcher.stop()

    async def follow(self, pending: Collection[str]) -> None:
        """`pending` are the queues that have deliveries."""
        for queue in self._of_tenants.keys() - pending:
            await self._end(queue)
        for queue in pending:
            name, tenant = split(queue)
            if tenant is None:
                continue
            channel = (await self._channels.of(tenant)).get(name)
            if queue in self._of_tenants and self._of_tenants[queue][0] is channel:
                continue
            await self._end(queue)
            route = replace(channel.route if channel else Route(name, "address"), tenant=tenant)
            self._of_tenants[queue] = (
                channel,
                *self.start(ChannelSender(self._store, self._channels, route, channel)),
            )

    async def _end(self, queue: str) -> None:
        if queue in self._of_tenants:
            _, dispatcher, running = self._of_tenants.pop(queue)
            dispatcher.stop()
            await asyncio.wait([running])  # a topic of hints has one listener
