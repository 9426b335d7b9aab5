"""Where frames go. Sending never waits: a reader that falls behind is skipped, and caught up later."""

import asyncio
import struct
from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Protocol

import msgpack
import orjson
from prometheus_client import Counter

from afterword.core.limits import Limits

SLOW = Counter("afterword_slow_sockets", "Readers that fell behind, by what became of them.", ["outcome"])
_LAST_WORDS = 10.0
_TEXT, _BINARY = 0x81, 0x82
_SHORT_TEXT_HEADERS = [bytes((_TEXT, length)) for length in range(126)]


class Outlet(Protocol):
    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        """Takes a frame as JSON. False if the reader is behind, and should get no more until it has drained."""

    @property
    def is_behind(self) -> bool: ...

    async def drain(self) -> bool:
        """False if the reader is gone."""


class TransportOutlet(ABC):
    """Writes straight to the connection's transport, so a live event needs no task and no queue."""

    __slots__ = ("_limit", "_limits", "_transport")

    def __init__(self, transport: asyncio.Transport, limits: Limits) -> None:
        self._transport = transport
        self._limits = limits
        self._limit = limits.max_socket_buffer_bytes

    @abstractmethod
    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool: ...

    def write(self, data: bytes) -> bool:
        transport = self._transport
        if transport.is_closing():
            return False
        transport.write(data)
        return transport.get_write_buffer_size() <= self._limit

    @property
    def is_behind(self) -> bool:
        return self._transport.is_closing() or self._transport.get_write_buffer_size() > self._limit

    def abort(self) -> None:
        self._transport.abort()

    def let_go(self) -> None:
        """Closing a transport waits for its buffer to empty, which a stalled reader's never does."""
        transport = self._transport
        if transport.get_write_buffer_size():
            grace = min(_LAST_WORDS, self._limits.stall_timeout)
            asyncio.get_running_loop().call_later(grace, _abort_if_stuck, transport)

    async def drain(self) -> bool:
        if not self.is_behind:
            return True
        loop, transport = asyncio.get_running_loop(), self._transport
        least, moved_at = float("inf"), loop.time()
        while not transport.is_closing():
            buffered = transport.get_write_buffer_size()
            if buffered <= self._limit // 2:
                SLOW.labels("caught_up").inc()
                return True
            if buffered < least:
                least, moved_at = buffered, loop.time()
            elif loop.time() - moved_at > self._limits.stall_timeout:
                SLOW.labels("closed").inc()
                transport.abort()  # a close frame would only queue behind the rest
            await asyncio.sleep(0.02)
        return False


def _abort_if_stuck(transport: asyncio.Transport) -> None:
    if transport.get_write_buffer_size():
        transport.abort()


class JsonSocketOutlet(TransportOutlet):
    __slots__ = ()

    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        length = len(frame)
        return self.write((_SHORT_TEXT_HEADERS[length] if length < 126 else _header(_TEXT, length)) + frame)


class PackedSocketOutlet(TransportOutlet):
    __slots__ = ()

    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        return self.write(_packed(frame))


@lru_cache(maxsize=1)  # an event goes to all its sockets before the next one comes
def _packed(frame: bytes) -> bytes:
    payload: bytes = msgpack.packb(orjson.loads(frame))
    return _header(_BINARY, len(payload)) + payload


def _header(opcode: int, length: int) -> bytes:
    if length < 126:
        return bytes((opcode, length))
    if length < 65536:
        return struct.pack("!BBH", opcode, 126, length)
    return struct.pack("!BBQ", opcode, 127, length)
