"""Wake-ups. Each is only a hint: whoever listens also looks for its work now and then."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from afterword.live.redis import Redis


class _Listener(NamedTuple):
    wake: Callable[[str], None]

    def hear(self, message: bytes) -> None:
        self.wake(message.decode())

    def missed(self) -> None:
        self.wake("")


class Hints:
    """With no Redis, they reach only this process."""

    def __init__(self, redis: Redis | None) -> None:
        self._redis = redis
        self._listeners: dict[str, _Listener] = {}

    @property
    def is_up(self) -> bool:
        lane = self._redis.shared if self._redis else None
        return lane is not None and lane.commands.up.is_set() and lane.subscriber.up.is_set()

    def send(self, topic: str, text: str = "") -> None:
        if self._redis and self.is_up:
            self._redis.shared.commands.send([("SPUBLISH", self.channel(topic), text)])
        elif listener := self._listeners.get(topic):
            asyncio.get_running_loop().call_soon(listener.wake, text)

    @contextmanager
    def listening(self, topic: str, wake: Callable[[str], None]) -> Iterator[None]:
        """`wake` gets "" when hints may have been lost."""
        self._listeners[topic] = _Listener(wake)
        if self._redis:
            self._redis.shared.subscriber.listen(self.channel(topic), self._listeners[topic])
        try:
            yield
        finally:
            del self._listeners[topic]
            if self._redis:
                self._redis.shared.subscriber.leave(self.channel(topic))

    def channel(self, topic: str) -> bytes:
        assert self._redis
        return f"{self._redis.shared.base}hint:{topic}".encode()
