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
from afterword.live.log import PLACES, Logs, numbered
from afterword.live.redis import Lane

Written = Literal["ok", "missing", "fenced", "unknown"]
Told = tuple[str, str, int, list[bytes]]
"""What a hub gets, in a list: a conversation, its epoch, the first seq, and the frames."""

_pack = msgpack.Packer().pack
_Sent = tuple["Pen", int, list[bytes], Told]


class Pen:
    """Where one writer stands in a log."""

    def __init__(
        self,
        pens: "Pens",
        conversation: str,
        token: str,
        epoch: str,
        version: int,
        then: Callable[[Written], None],
    ) -> None:
        """At that version, the database has said that the lease is this writer's. `then` follows each write."""
        self.conversation, self.token, self.epoch, self.then = conversation, token, epoch, then
        self.checked = self.version = version
        self.lane, key = pens.logs.channel(conversation)
        self.seq = 0
        self.hubs: Sequence[bytes] = ()
        self.heard_on: float | None = None
        """The connection that `seq` is known from. After a reconnect, the log may be an older one."""
        self._pens, self._link = pens, self.lane.commands
        self._commands, self._sent = pens.unsent[self.lane]
        self._tag, self._epoch = token.encode(), epoch.encode()
        self._xadd = b"*6\r\n$4\r\nXADD\r\n$%d\r\n%b:log\r\n$10\r\nNOMKSTREAM\r\n" % (len(key) + 4, key)

    def write(self, batch: int, bodies: list[bytes]) -> None:
        """It leaves at `Pens.send`. A writer waits for `then` before its next batch, which is what leaves no gap."""
        if self.heard_on != self._link.up_since:
            return self._pens.ask_script(self, batch, bodies)
        first = self.seq + 1
        value = b"%d %d %d %d %b\n%b" % (
            first,
            len(bodies),
            self.version,
            batch,
            self._tag,
            b"\n".join(bodies),
        )
        id = b"%b-%d" % (self._epoch, first * PLACES)
        self._commands.append(
            b"%b$%d\r\n%b\r\n$1\r\ne\r\n$%d\r\n%b\r\n" % (self._xadd, len(id), id, len(value), value)
        )
        return self._sent.append(
            (self, batch, bodies, (self.conversation, self.epoch, first, numbered(bodies, first)))
        )


def hub_channel(lane: Lane, hub: bytes) -> bytes:
    return b"%bhub:%b" % (lane.base.encode(), hub)


class Pens:
    def __init__(self, logs: Logs) -> None:
        self.logs = logs
        self.unsent: dict[Lane, tuple[list[bytes], list[_Sent]]] = defaultdict(lambda: ([], []))
        self._asking: set[asyncio.Task[None]] = set()

    def send(self) -> None:
        for lane, (commands, sent) in self.unsent.items():
            if sent:
                lane.commands.send_now(commands, partial(self._publish, lane, sent.copy()))
                commands.clear()
                sent.clear()

    def _publish(self, lane: Lane, sent: list[_Sent], replies: list[Any] | None) -> None:
        by_hub, written = defaultdict[bytes, list[Told]](list), list[Pen]()
        for (pen, batch, bodies, told), reply in zip(sent, replies or [None] * len(sent), strict=True):
            if type(reply) is bytes:
                pen.seq += len(bodies)
                written.append(pen)
                for hub in pen.hubs:
                    by_hub[hub].append(told)
            elif replies is None:
                pen.then("unknown")
            else:
                self.ask_script(pen, batch, bodies)
        if by_hub:
            lane.commands.send(
                [("SPUBLISH", hub_channel(lane, hub), _pack(it)) for hub, it in by_hub.items()]
            )
            lane.commands.flush()
        for pen in written:
            pen.then("ok")

    def ask_script(self, pen: Pen, batch: int, bodies: list[bytes]) -> None:
        async def ask() -> None:
            outcome: Written = "unknown"
            with suppress(Refused):
                connection, writer = pen.lane.commands.up_since, f"{batch} {pen.token}"
                arguments = pen.epoch, pen.checked, len(bodies), writer, b"\n".join(bodies)
                outcome, head = await self.logs.step(pen.conversation, "write", *arguments)
                if head and outcome == "ok":
                    pen.version, pen.seq, pen.hubs = head.version, head.seq, head.hubs
                    pen.heard_on = connection
            pen.then(outcome)

        self._asking.add(task := asyncio.create_task(ask()))
        task.add_done_callback(self._asking.discard)
