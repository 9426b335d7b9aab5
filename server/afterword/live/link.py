"""One connection to Redis that many commands share, read straight from the socket.

redis-py only makes the connection. Its reader costs as much for a message as sending the frame does, and it
reconnects silently, which hides that something was lost.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import hiredis

from afterword.core.errors import Refused
from afterword.live.advice import explain, operators_log
from afterword.live.connection import TROUBLE, Client, pack_command, taken_over

Command = tuple[str | bytes | int, ...]

_LOOK_EVERY = 0.5
_SILENT_LOOKS = 5
_NOT_THE_PRIMARY = ("MOVED", "ASK", "READONLY", "LOADING", "CLUSTERDOWN", "MASTERDOWN")
_TURNED_AWAY = (*_NOT_THE_PRIMARY, "ERR max number of clients")


def redis_is_away() -> Refused:
    return Refused("unavailable", "Redis is unavailable.")


class Link(asyncio.Protocol):
    """While it is down, a call fails at once. Commands of one turn of the event loop leave together, in order."""

    def __init__(self, client: Client, anchor: str) -> None:
        """It leads to the primary that holds the key `anchor`."""
        self.up = asyncio.Event()
        self.up_since = float("inf")
        self.trouble: str | None = None
        """Why it last went down."""
        self._client = client
        self._anchor = anchor
        self._transport: asyncio.Transport | None = None
        self._reader = hiredis.Reader()
        self._unsent: list[bytes] = []
        self._calls: deque[tuple[int, Callable[[list[Any] | None], None]]] = deque()
        self._replies: list[Any] = []
        self._silent_looks = 0
        self._lost: asyncio.Future[str] | None = None

    async def call(self, *commands: Command) -> list[Any]:
        """An error is among the replies, as an exception. If this raises, Redis may have carried them out."""
        if not self.up.is_set():
            raise redis_is_away()
        done: asyncio.Future[list[Any] | None] = asyncio.get_running_loop().create_future()
        self.send(commands, lambda replies: None if done.done() else done.set_result(replies))
        if (replies := await done) is None:
            raise redis_is_away()
        return replies

    def send(
        self, commands: Sequence[Command], then: Callable[[list[Any] | None], None] = lambda _: None
    ) -> None:
        """`then` gets the replies, or None if the link is lost first."""
        if self._transport is None:
            return then(None)
        self._calls.append((len(commands), then))
        return self._write(commands)

    def send_now(self, packed: list[bytes], then: Callable[[list[Any] | None], None]) -> None:
        """As `send`, for commands that are in Redis's protocol already."""
        if self._transport is None:
            return then(None)
        self._calls.append((len(packed), then))
        self._unsent += packed
        return self.flush()

    def drop(self, trouble: str) -> None:
        self.up.clear()
        self._transport, self._unsent, self._replies, self.up_since = None, [], [], float("inf")
        if self._lost and not self._lost.done():
            self._lost.set_result(trouble)
        while self._calls:
            self._calls.popleft()[1](None)

    async def stay_connected(self) -> None:
        task = asyncio.current_task()
        while task and not task.cancelling():  # redis-py can swallow the cancellation itself
            try:
                self.trouble = await self._serve_one_connection()
            except TROUBLE as error:
                self.trouble = explain(error)
            operators_log.say(f"A link to Redis is down: {self.trouble}")
            await asyncio.sleep(0.1)

    def data_received(self, data: bytes) -> None:
        self._silent_looks = 0
        self._reader.feed(data)
        while self._transport is not None and (reply := self._reader.gets()) is not False:
            self._take(reply)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drop("Redis closed the connection")

    def _take(self, reply: Any) -> None:
        if not self._calls or (isinstance(reply, Exception) and str(reply).startswith(_TURNED_AWAY)):
            return self.drop(explain(reply) if isinstance(reply, Exception) else str(reply))
        self._replies.append(reply)
        if len(self._replies) == self._calls[0][0]:
            replies, self._replies = self._replies, []
            self._calls.popleft()[1](replies)
        return None

    def _greet(self) -> None:
        self.send([("PING",)], lambda replies: self._come_up() if replies else None)

    def _come_up(self) -> None:
        self.up_since = asyncio.get_running_loop().time()
        self.up.set()

    def _write(self, commands: Sequence[Command]) -> None:
        if self._transport is not None:
            if not self._unsent:
                asyncio.get_running_loop().call_soon(self.flush)
            self._unsent += map(pack_command, commands)

    def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent and self._transport is not None and not self._transport.is_closing():
            self._transport.write(b"".join(unsent))

    async def _serve_one_connection(self) -> str:
        """It counts its looks and reads no clock, so a process that was itself held up doesn't blame Redis."""
        async with taken_over(self._client, self._anchor, self) as transport:
            self._transport, self._reader, self._silent_looks = transport, hiredis.Reader(), 0
            lost = self._lost = asyncio.get_running_loop().create_future()
            try:
                self._greet()
                for look in count(1):
                    if (await asyncio.wait([lost], timeout=_LOOK_EVERY))[0]:
                        break
                    self._silent_looks = self._silent_looks + 1 if self._calls else 0
                    if self._silent_looks >= _SILENT_LOOKS:
                        self.drop("no answer in time")
                    elif look % _SILENT_LOOKS == 0:
                        self.send([("PING",)])
                return str(lost.result())
            finally:
                self.drop("closed")
