"""A writer's way into a log. This is what every token passes through.

A tick's batches leave together, each as one plain XADD. Then each hub gets one message with all that were taken.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import msgpack

from afterword.core.errors import Refused
from afterword.live.link import Command
from afterword.live.log import PLACES, Logs, numbered
from afterword.live.redis import Lane

Written = Literal["ok", "missing", "fenced", "unknown"]
Told = tuple[str, str, int, list[bytes]]
"""What a hub gets, in a list: a conversation, its epoch, the first seq, and the frames."""

_pack = msgpack.Packer().pack
_Sent = tuple["Pen", int, list[bytes]]


class Pen:
    """Where one writer stands in a log."""

    def __init__(
        self,
        logs: Logs,
        conversation: str,
        token: str,
        epoch: str,
        version: int,
        then: Callable[[Written], None],
    ) -> None:
        """At that version, the database has said that the lease is this writer's. `then` follows each write."""
        self.conversation, self.token, self.epoch, self.then = conversation, token, epoch, then
        self.checked = self.version = version
        self.lane, key = logs.channel(conversation)
        self.stream, self.tag = key + b":log", token.encode()
        self.seq = 0
        self.hubs: Sequence[bytes] = ()
        self.heard_on: float | None = None
        """The connection that `seq` is known from. After a reconnect, the log may be an older one."""


def hub_channel(lane: Lane, hub: bytes) -> bytes:
    return b"%bhub:%b" % (lane.base.encode(), hub)


class Pens:
    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self._unsent: dict[Lane, tuple[list[Command], list[_Sent]]] = defaultdict(lambda: ([], []))
        self._asking: set[asyncio.Task[None]] = set()

    def write(self, pen: Pen, batch: int, bodies: list[bytes]) -> None:
        """It leaves at `send`. A writer waits for `then` before its next batch, which is what leaves no gap."""
        if pen.heard_on != pen.lane.commands.up_since:
            return self._ask_script(pen, batch, bodies)
        first, (commands, sent) = pen.seq + 1, self._unsent[pen.lane]
        value = b"%d %d %d %d %b\n%b" % (first, len(bodies), pen.version, batch, pen.tag, b"\n".join(bodies))
        commands.append((b"XADD", pen.stream, b"NOMKSTREAM", f"{pen.epoch}-{first * PLACES}", b"e", value))
        return sent.append((pen, batch, bodies))

    def send(self) -> None:
        while self._unsent:
            lane, (commands, sent) = self._unsent.popitem()
            lane.commands.send(commands, partial(self._publish, lane, sent))
            lane.commands.flush()

    def _publish(self, lane: Lane, sent: list[_Sent], replies: list[Any] | None) -> None:
        by_hub, written = defaultdict[bytes, list[Told]](list), list[Pen]()
        for (pen, batch, bodies), reply in zip(sent, replies or [None] * len(sent), strict=True):
            if type(reply) is bytes:
                told = pen.conversation, pen.epoch, pen.seq + 1, numbered(bodies, pen.seq + 1)
                pen.seq += len(bodies)
                written.append(pen)
                for hub in pen.hubs:
                    by_hub[hub].append(told)
            elif replies is None:
                pen.then("unknown")
            else:
                self._ask_script(pen, batch, bodies)
        if by_hub:
            lane.commands.send(
                [("SPUBLISH", hub_channel(lane, hub), _pack(it)) for hub, it in by_hub.items()]
            )
            lane.commands.flush()
        for pen in written:
            pen.then("ok")

    def _ask_script(self, pen: Pen, batch: int, bodies: list[bytes]) -> None:
        async def ask() -> None:
            outcome: Written = "unknown"
            with suppress(Refused):
                connection, writer = pen.lane.commands.up_since, f"{batch} {pen.token}"
                arguments = pen.epoch, pen.checked, len(bodies), writer, b"\n".join(bodies)
                outcome, head = await self._logs.step(pen.conversation, "write", *arguments)
                if head and outcome == "ok":
                    pen.version, pen.seq, pen.hubs = head.version, head.seq, head.hubs
                    pen.heard_on = connection
            pen.then(outcome)

        self._asking.add(task := asyncio.create_task(ask()))
        task.add_done_callback(self._asking.discard)
