"""Pauses that all notifiers respect. While Redis is away, each keeps its own."""

import math
import time
from contextlib import suppress

from afterword.core.errors import Refused
from afterword.live.redis import Redis


class Pauses:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._own: dict[str, float] = {}

    async def left(self, name: str) -> float:
        own = self._own.get(name, 0) - time.monotonic()
        with suppress(Refused):
            return max(0, own, int((await self._redis.ask(("PTTL", self._key(name))))[0]) / 1000)
        return max(0, own)

    async def begin(self, name: str, seconds: float) -> bool:
        """False if one is under way."""
        if not seconds:
            return True
        if self._own.get(name, 0) > time.monotonic() or not (await self._redis.draw([name], seconds))[0]:
            return False
        self._keep(name, seconds)
        return True

    async def extend(self, name: str, seconds: float) -> None:
        """Never shortens one."""
        self._keep(name, seconds)
        key, milliseconds = self._key(name), math.ceil(seconds * 1000)
        with suppress(Refused):
            await self._redis.ask(
                ("SET", key, 1, "NX", "PX", milliseconds), ("PEXPIRE", key, milliseconds, "GT")
            )

    def _keep(self, name: str, seconds: float) -> None:
        now = time.monotonic()
        until = max(now + seconds, self._own.pop(name, 0))
        while self._own and self._own[oldest := next(iter(self._own))] < now:
            del self._own[oldest]
        self._own[name] = until

    def _key(self, name: str) -> str:
        return f"{self._redis.shared.base}drawn:{name}"
