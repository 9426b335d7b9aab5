"""Requests to the hubs from a job that has only a Redis URL. Either half may be lost, so all can be repeated."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import orjson

from afterword.core.errors import Refused
from afterword.live.hints import Hints
from afterword.live.redis import Redis

_TOPIC = "jobs"
_REPLY_TIME = 2.0
_KEPT_FOR_MS = 10_000


class Asker:
    """Has one request under way at a time."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._name = secrets.token_hex(8)
        self._number = 0
        self._reply: asyncio.Future[Any] | None = None
        self._channel = Hints(redis).channel
        redis.shared.subscriber.listen(self._channel(self._name), self)

    async def ask(self, request: dict[str, Any]) -> Any:
        self._number, self._reply = self._number + 1, asyncio.get_running_loop().create_future()
        id = f"{self._name}:{self._number}"
        await self._redis.shared.subscriber.confirm()
        _, hubs = await self._redis.ask(
            ("SET", _key(self._redis, id), orjson.dumps(request), "PX", _KEPT_FOR_MS),
            ("SPUBLISH", self._channel(_TOPIC), id),
        )
        # In a cluster too, the count is of the node that has the channel, which is where hubs listen.
        if not hubs or not (await asyncio.wait([self._reply], timeout=_REPLY_TIME))[0]:
            prefix = self._redis.shared.base.partition(":{")[0]
            raise Refused("unavailable", f"No hub answers on {self._redis.url} with the prefix {prefix!r}.")
        if "error" in (reply := self._reply.result()):
            raise Refused(reply["error"]["code"], reply["error"]["message"])
        return reply["result"]

    def hear(self, message: bytes) -> None:
        reply = orjson.loads(message)
        if self._reply and not self._reply.done() and reply["number"] == str(self._number):
            self._reply.set_result(reply)

    def missed(self) -> None:
        """The request is made again when its time is up."""


async def answer_requests(redis: Redis, hints: Hints, handle: Callable[[Any], Awaitable[Any]]) -> None:
    """Until canceled. Every hub hears of a request, and the first to fetch it has it."""

    async def answer(id: str) -> None:
        name, _, number = id.partition(":")
        with suppress(Refused):
            if request := (await redis.ask(("GETDEL", _key(redis, id))))[0]:
                try:
                    reply = {"result": await handle(orjson.loads(request))}
                except Refused as refusal:
                    reply = {"error": refusal.as_object()}
                hints.send(name, orjson.dumps({"number": number, **reply}).decode())

    def begin(id: str) -> None:
        if id:
            answering.add(task := asyncio.create_task(answer(id)))
            task.add_done_callback(answering.discard)

    answering: set[asyncio.Task[None]] = set()
    with hints.listening(_TOPIC, begin):
        await asyncio.Future()


def _key(redis: Redis, id: str) -> str:
    return f"{redis.shared.base}request:{id}"
