"""Sharded pub/sub, with one listener for each channel."""

from typing import Any, Protocol

from afterword.live.connection import Client
from afterword.live.link import Link


class Listener(Protocol):
    def hear(self, message: bytes) -> None: ...

    def missed(self) -> None:
        """The link was down and is back: messages may have passed unheard."""


class Subscriber(Link):
    def __init__(self, client: Client, anchor: str) -> None:
        super().__init__(client, anchor)
        self._listeners: dict[bytes, Listener] = {}
        self._leaving = 0

    def listen(self, channel: bytes, listener: Listener) -> None:
        self._listeners[channel] = listener
        self._write([("SSUBSCRIBE", channel)])

    def leave(self, channel: bytes) -> None:
        del self._listeners[channel]
        self._leaving += 1
        self._write([("SUNSUBSCRIBE", channel)])

    async def confirm(self) -> None:
        """Returns once Redis has taken every `listen` so far: what is published later is heard or `missed`."""
        await self.call(("PING",))

    def _greet(self) -> None:
        # The anchor makes an idle process a subscriber too, so that it finds out when it can't be one.
        self._leaving = 0
        self._write([("SSUBSCRIBE", channel) for channel in (self._anchor.encode(), *self._listeners)])
        super()._greet()

    def _come_up(self) -> None:
        super()._come_up()
        for listener in list(self._listeners.values()):
            listener.missed()

    def _take(self, reply: Any) -> None:
        if type(reply) is not list:
            self.drop(str(reply))
        elif reply[0] == b"smessage":
            if listener := self._listeners.get(reply[1]):
                listener.hear(reply[2])
        elif reply[0] == b"pong":
            super()._take(reply)
        elif reply[0] == b"sunsubscribe":
            self._leaving -= 1
            if self._leaving < 0:
                self.drop("the slot has moved")
