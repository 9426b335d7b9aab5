"""Carries one outside job's output over a link, and keeps its lease."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from afterword.core.errors import Refused
from afterword.core.runs.run import EndState
from afterword.core.wire.jobs import Receipt
from afterword.core.wire.requests import Submit
from afterword.producer.buffer import BATCH_BYTES, Buffer

# Checking in is also how a quiet job hears of a stop.
_CHECK_EVERY = 0.5
T = TypeVar("T")


class Link(Protocol):
    """Both steps can be repeated, and raise only `Refused`."""

    async def open(self, new: Submit) -> tuple[str, bool]:
        """The run's id, and whether the run is new."""

    async def send(self, run: str, batch: dict[str, Any]) -> Receipt: ...


async def persist(operation: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Repeats an operation while the other side is in trouble, beginning no new try after `seconds`."""
    loop, pause = asyncio.get_running_loop(), 0.05
    until = loop.time() + seconds
    while True:
        try:
            return await operation()
        except Refused as refusal:
            if refusal.code != "unavailable" or loop.time() >= until:
                raise
        await asyncio.sleep(pause)
        pause = min(2 * pause, _CHECK_EVERY)


class Sender(Buffer):
    """Each sender writes under its own name, so a job that is started twice never mixes two outputs."""

    def __init__(self, link: Link, run: str, session: str, flush_interval: float, max_held: int) -> None:
        super().__init__(run, session, time.time, max_held)
        self._link = link
        self._name = secrets.token_hex(6)
        self._flush_interval = flush_interval
        self._due = asyncio.Event()
        self._tick: asyncio.TimerHandle | None = None
        self._written = 0
        self.receipt: Receipt = {"canceled": False, "state": "running", "lease": None}
        self.failure: Refused | None = None
        """Why output was lost, if it was."""

    def _at_next_tick(self) -> None:
        if self._tick is None:
            self._tick = asyncio.get_running_loop().call_later(self._flush_interval, self._due.set)

    def _at_once(self) -> None:
        self._due.set()

    async def claim(self) -> None:
        await self._send({"claim": True, "events": []})

    async def carry(self, outcome: "asyncio.Future[EndState]") -> None:
        """Returns once the run has ended: as `outcome` says and after all output, or by someone else's doing."""
        try:
            while self._may_write:
                closing = outcome.done()
                if not await self._send_next() and closing:
                    await self._end(outcome.result())
                elif self._may_write:
                    await self._rest(outcome)
        except Refused as refusal:
            self.failure = refusal
            self.close()
            with suppress(Refused):  # then the lease ends it
                await self._end("failed", patience=0)
        finally:
            self.close()

    @property
    def _may_write(self) -> bool:
        return self.receipt["lease"] is not None

    async def _rest(self, outcome: "asyncio.Future[EndState]") -> None:
        due: asyncio.Future[Any] = asyncio.create_task(self._due.wait())
        longest = min(_CHECK_EVERY, (self.receipt["lease"] or 0) / 3)
        try:
            await asyncio.wait([due, outcome], timeout=longest, return_when=asyncio.FIRST_COMPLETED)
        finally:
            due.cancel()

    async def _send_next(self) -> bool:
        """False if there was nothing to send but a heartbeat."""
        if self.is_closed:
            raise Refused("too_large", "The job wrote more than could be sent or held.")
        self._due.clear()
        if self._tick is not None:
            self._tick.cancel()
            self._tick = None
        batch = self.take()
        await self._write(
            batch.events if batch else [], batch.notes.summary if batch and batch.notes else None
        )
        if batch:
            self.held -= batch.size
            if self.has_output:
                self._at_once() if self.held > BATCH_BYTES else self._at_next_tick()
        return batch is not None

    async def _end(self, state: EndState, patience: float = float("inf")) -> None:
        await self._write([{"type": "run.ended", "state": state}], None, patience)

    async def _write(self, events: list[Any], summary: str | None, patience: float = float("inf")) -> None:
        number = self._written + bool(events or summary is not None)
        await persist(lambda: self._send({"batch": number, "events": events, "summary": summary}), patience)
        self._written = number

    async def _send(self, batch: dict[str, Any]) -> None:
        try:
            self.receipt = await self._link.send(self.run, {**batch, "writer": self._name})
        except Refused as refusal:
            if refusal.code != "not_found":
                raise
            self.receipt = {"canceled": True, "state": "canceled", "lease": None}  # its session was erased
