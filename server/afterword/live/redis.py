"""An open Redis: its links, and the names of its keys and channels."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError
from afterword.live.advice import explain, require_fit, unavailable
from afterword.live.connection import (
    TIMEOUT,
    TROUBLE,
    Client,
    RedisUrl,
    database_of,
    follow_sentinels,
    keeping_cancellation,
    open_client,
    read_info,
)
from afterword.live.link import Command, Link
from afterword.live.pubsub import Subscriber


class Lane(NamedTuple):
    """Keys that are on one server. A cluster has a lane for each partition, and any other Redis has one."""

    base: str
    """Starts each of its keys and channels, and has the hash tag."""
    commands: Link
    subscriber: Subscriber


class Redis:
    """Whatever goes wrong with it comes out as `Refused("unavailable")`, within a few seconds."""

    def __init__(self, url: RedisUrl, client: Client, prefix: str, partitions: int) -> None:
        self.url, self.client = url, client
        # Pub/sub ignores the database number, so the names carry it.
        bases = [
            f"{prefix}:{{{n}}}:db{database_of(client)}:" for n in range(partitions if url.is_cluster else 1)
        ]
        self.lanes = [Lane(base, Link(client, base), Subscriber(client, base)) for base in bases]
        self.shared = self.lanes[0]
        self.links = [link for lane in self.lanes for link in (lane.commands, lane.subscriber)]

    def lane_of(self, digest: str) -> Lane:
        return self.lanes[int(digest[:4], 16) % len(self.lanes)]

    @property
    def up_for(self) -> float:
        """For how many seconds every link has been up."""
        return max(0.0, asyncio.get_running_loop().time() - max(link.up_since for link in self.links))

    @property
    def has_been_down(self) -> bool:
        return any(link.trouble for link in self.links)

    @property
    def is_up(self) -> bool:
        return all(link.up.is_set() for link in self.links)

    async def ask(self, *commands: Command) -> list[Any]:
        """On the lane of all that is not a conversation's or a user's."""
        return checked(await self.shared.commands.call(*commands))

    async def draw(self, names: list[str], seconds: float) -> list[bool]:
        """For each name, whether this caller is the first in that time. With no Redis, it is."""
        commands = (
            ("SET", f"{self.shared.base}drawn:{it}", 1, "NX", "PX", math.ceil(1000 * seconds)) for it in names
        )
        with suppress(Refused):
            return [reply is not None for reply in (await self.ask(*commands) if names else ())]
        return [True] * len(names)

    def drop_links(self) -> None:
        for link in self.links:
            link.drop("the primary has moved")


def checked(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise unavailable(reply)
    return replies


def redis_url(config: Config) -> RedisUrl:
    if config.redis_url is None:
        raise SetupError("Set AFTERWORD_REDIS_URL, as in redis://localhost:6379, or use `afterword dev`.")
    return RedisUrl(config.redis_url.get_secret_value())


@asynccontextmanager
async def open_redis(config: Config, partitions: int, *, may_be_away: bool = False) -> AsyncIterator[Redis]:
    url = redis_url(config)
    client, tasks = open_client(url), list[asyncio.Task[None]]()
    try:
        redis = Redis(url, client, config.prefix, partitions)
        try:
            with keeping_cancellation():
                async with asyncio.timeout(TIMEOUT):
                    require_fit(await read_info(client.execute_command, "server"), url)
                    tasks = _keep_connected(redis)
                    await asyncio.gather(*(link.up.wait() for link in redis.links))
        except TROUBLE as error:
            if not may_be_away:
                why = next((link.trouble for link in redis.links if link.trouble), None) or explain(error)
                raise SetupError(f"Redis at {url} can't be used: {why}") from None
            tasks = tasks or _keep_connected(redis)
        yield redis
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await client.aclose()


def _keep_connected(redis: Redis) -> list[asyncio.Task[None]]:
    work = [
        follow_sentinels(redis.client, redis.drop_links),
        *(link.stay_connected() for link in redis.links),
    ]
    return [asyncio.create_task(each) for each in work]
