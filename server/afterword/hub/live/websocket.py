"""A WebSocket that has no task and no buffers of its own while it is idle, which takes a quarter of the memory.

aiohttp takes the request, and then hands the connection to websockets' I/O-free protocol.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NoReturn

from aiohttp import web
from websockets.datastructures import Headers
from websockets.frames import CloseCode, Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from afterword.core.errors import Refused
from afterword.hub.live.outlet import TransportOutlet

_CLOSING_TIME = 2.0
_HANDSHAKE = ("connection", "upgrade", "sec-websocket-key", "sec-websocket-version", "sec-websocket-protocol")


def needs_upgrade() -> Refused:
    return Refused("bad_request", "This route needs a WebSocket upgrade. Does a proxy strip it?")


def take_over(
    request: web.Request,
    subprotocols: tuple[str, ...],
    make: Callable[[asyncio.Transport, str | None], "Socket"],
) -> NoReturn:
    """The client's first choice among `subprotocols` wins, and it may name none. This ends aiohttp's handler."""
    handshake = ServerProtocol(
        select_subprotocol=lambda _, offered: next((it for it in offered if it in subprotocols), None)
    )
    named = ((name, value) for name, value in request.headers.items() if name.lower().startswith(_HANDSHAKE))
    response = handshake.accept(
        Request(request.path, Headers((name, it) for name, it in named if it.isascii()))
    )
    if response.status_code != 101:
        raise needs_upgrade()
    if (transport := request.transport) is not None and not transport.is_closing():
        request.protocol.transport = None  # or aiohttp would close it
        request.protocol.connection_lost(None)
        transport.write(response.serialize())
        transport.set_protocol(make(transport, handshake.subprotocol))
        transport.resume_reading()
    raise asyncio.CancelledError


class Socket(asyncio.Protocol, ABC):
    """Its messages are handled one at a time, in order."""

    __slots__ = ("_fragments", "_frames", "_outlet", "_reader", "_transport", "_waiting", "is_open")

    def __init__(self, transport: asyncio.Transport, outlet: TransportOutlet, max_size: int) -> None:
        self.is_open = True
        self._transport, self._outlet = transport, outlet
        self._frames = ServerProtocol(state=State.OPEN, max_size=max_size)
        self._fragments: tuple[Opcode, bytearray] | None = None
        self._waiting: list[str | bytes] | None = None
        self._reader: asyncio.Task[None] | None = None

    @abstractmethod
    async def handle(self, message: str | bytes) -> None: ...

    @abstractmethod
    def on_heard(self) -> None:
        """The client has sent something, if only a pong."""

    @abstractmethod
    def on_closing(self) -> None:
        """Comes once. Nothing more may be sent."""

    @property
    def is_busy(self) -> bool:
        return self._reader is not None

    def close(self, code: int, reason: str) -> None:
        """The client will make its unanswered requests again, on its next socket."""
        if self.is_open:
            self._waiting = None
            self._frames.send_close(code, reason)
            self._send_control_frames()

    def data_received(self, data: bytes) -> None:
        self._frames.receive_data(data)
        for frame in self._frames.events_received():
            if self.is_open and isinstance(frame, Frame) and frame.opcode <= Opcode.BINARY:
                self._assemble(frame)
        self._send_control_frames()
        self.on_heard()
        if self._reader is not None:  # reading no further is what bounds the replies owed to a client
            self._transport.pause_reading()
        elif self._waiting or (self.is_open and self._outlet.is_behind):
            self._reader = asyncio.create_task(self._handle_waiting())

    def connection_lost(self, exc: Exception | None) -> None:
        self._shut()

    def _assemble(self, frame: Frame) -> None:
        opcode, data = frame.opcode, frame.data
        if self._fragments or not frame.fin:
            opcode, data = self._fragments = self._fragments or (opcode, bytearray())
            data += frame.data
        if frame.fin:
            self._fragments = None
            try:
                message = str(data, "utf-8") if opcode is Opcode.TEXT else bytes(data)
            except UnicodeDecodeError:
                self._frames.fail(CloseCode.INVALID_DATA, "invalid UTF-8")
                return self._send_control_frames()
            if self._waiting is None:
                self._waiting = []
            self._waiting.append(message)
        return None

    async def _handle_waiting(self) -> None:
        """What a client sent just before it closed, such as a stop, still counts."""
        while True:
            messages, self._waiting = self._waiting or [], []
            for message in messages:
                if self._waiting is not None:
                    await self.handle(message)
                    await self._outlet.drain()
            await self._outlet.drain()
            if not self._waiting:
                break
        self._reader = self._waiting = None
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def _send_control_frames(self) -> None:
        for data in self._frames.data_to_send():
            if not self._transport.is_closing():
                # Closing outright would reset a client that is still sending, before it has read why.
                self._transport.write(data) if data else self._transport.write_eof()
        if self.is_open and self._frames.state is not State.OPEN:
            asyncio.get_running_loop().call_later(_CLOSING_TIME, self._transport.close)
            self._shut()

    def _shut(self) -> None:
        if self.is_open:
            self.is_open = False
            self._outlet.let_go()
            self.on_closing()
