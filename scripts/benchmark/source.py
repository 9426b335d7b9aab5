"""The stand-in for a model, inside a producer: one timer plays a plan. `node/source.js` is its twin.

The benchmark drives it over standard input and output: a plan's path ("loaded"), then the time to start at
("played"). By then the file holds, in place of the plan, the time at which each token was emitted.
"""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from time import monotonic

import orjson

# A producer that has fallen further behind than this emits no more.
_GRACE = 0.25


class Source:
    def __init__(self, plan: bytes) -> None:
        parsed = orjson.loads(plan)
        self._tokens: list[list[str]] = parsed["tokens"]
        self._ticks: list[list[int]] = parsed["ticks"]
        self._released = [0] * len(self._tokens)
        self._waiters: list[asyncio.Future[None] | None] = [None] * len(self._tokens)
        self._over = asyncio.get_running_loop().create_future()
        self.emitted_at: list[list[float]] = [[] for _ in self._tokens]

    async def stream(self, conversation: int) -> AsyncIterator[str]:
        loop, over, emitted_at = asyncio.get_running_loop(), self._over, self.emitted_at[conversation]
        for index, token in enumerate(self._tokens[conversation]):
            if index == self._released[conversation]:
                waiter = self._waiters[conversation] = loop.create_future()
                await waiter
            if over.done():
                return
            emitted_at.append(monotonic())
            yield token
        await asyncio.shield(over)

    async def play(self, start_at: float) -> None:
        loop, released, waiters = asyncio.get_running_loop(), self._released, self._waiters

        def release(first: int) -> None:
            reached = max(first, int((monotonic() - start_at) * 1000) + 1)
            for tick in self._ticks[first:reached]:
                for conversation in tick:
                    released[conversation] += 1
                    if waiter := waiters[conversation]:
                        waiters[conversation] = None
                        waiter.set_result(None)
            if reached < len(self._ticks):
                loop.call_later(0.001, release, reached)
            else:
                loop.call_later(_GRACE, self._over.set_result, None)

        loop.call_later(start_at - monotonic(), release, 0)
        await self._over


async def take_orders(on_loaded: Callable[[Source], None]) -> None:
    orders = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(orders), sys.stdin
    )
    while line := await orders.readline():
        path = Path(line.decode().strip())
        source = Source(path.read_bytes())
        gc.freeze()  # scanning the plan is no part of a producer's work
        on_loaded(source)
        print("loaded", flush=True)
        await source.play(float(await orders.readline()))
        path.write_bytes(orjson.dumps(source.emitted_at))
        print("played", flush=True)
