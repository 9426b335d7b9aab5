"""Doing work when its time has come, without asking the database all the time."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from afterword.core.errors import Refused
from afterword.store.changes.transaction import LOOK_EVERY
from afterword.store.store import Store

_WITHOUT_HINTS = 0.25
_REST = 0.01

log = structlog.get_logger()


class Alarm:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._at = math.inf
        self._moved = asyncio.Event()

    def set(self, at: float = 0) -> None:
        """An earlier time stands."""
        if at < self._at:
            self._at = at
            self._moved.set()

    def is_time_to_look(self, looked_at: float) -> bool:
        return self._store.now() >= looked_at + self._pause(LOOK_EVERY)

    async def ring(self, every: float = LOOK_EVERY, *, needs_hints: bool = True) -> None:
        """Waits for the earliest time that is set, or else for the next look, which is sooner while hints are down."""
        self.set(self._store.now() + (self._pause(every) if needs_hints else every))
        while (left := self._at - self._store.now()) > 0:
            self._moved.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(left + 0.001):
                    await self._moved.wait()
        self._at = math.inf

    def _pause(self, every: float) -> float:
        return every if self._store.hints.is_up else min(every, _WITHOUT_HINTS)


async def keep_looking(
    store: Store,
    topic: str,
    look: Callable[[], Awaitable[float | None]],
    *,
    delay: float = 0,
    every: float = LOOK_EVERY,
) -> None:
    """Until canceled. `look` may say when it next has work. So does a hint, but for the `delay`."""
    alarm = Alarm(store)
    with store.hints.listening(topic, lambda text: alarm.set(float(text) + delay if text else 0)):
        while True:
            next_at = await guarded(look)
            alarm.set(math.inf if next_at is None else next_at)
            await asyncio.sleep(_REST)
            await alarm.ring(every)


async def repeat(work: Callable[[], Awaitable[object]], every: float) -> None:
    while True:
        await guarded(work)
        await asyncio.sleep(every)


async def guarded(work: Callable[[], Awaitable[object]]) -> float | None:
    try:
        result = await work()
    except Refused:  # whatever is unavailable has said so, once
        return None
    except Exception:
        log.exception("upkeep failed")
        return None
    return result if isinstance(result, float | int) else None


async def each(*changes: Awaitable[object]) -> None:
    """Side by side, so that they share a transaction. One whose run has been erased meanwhile is no failure."""
    for result in await asyncio.gather(*changes, return_exceptions=True):
        if isinstance(result, BaseException) and not (
            isinstance(result, Refused) and result.code == "not_found"
        ):
            raise result
