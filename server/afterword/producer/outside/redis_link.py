"""A job's way to the hubs through Redis."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from afterword.core.config import Config
from afterword.core.wire.jobs import Receipt
from afterword.core.wire.requests import Submit
from afterword.live.redis import open_redis
from afterword.live.relay import Asker


class RedisLink:
    def __init__(self, asker: Asker, user: str) -> None:
        self._asker = asker
        self._user = user

    async def open(self, new: Submit) -> tuple[str, bool]:
        run, created = await self._asker.ask({"user": self._user, "open": new.model_dump(exclude_unset=True)})
        return run, created

    async def send(self, run: str, batch: dict[str, Any]) -> Receipt:
        return cast(Receipt, await self._asker.ask({"user": self._user, "run": run, "batch": batch}))


@asynccontextmanager
async def open_redis_link(config: Config, user: str) -> AsyncIterator[RedisLink]:
    async with open_redis(config, 1) as redis:
        yield RedisLink(Asker(redis), user)
