"""Keeping a worker's tools in step with the store: the operator's timeouts, and how long calls take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from afterword.store.alarm import keep_looking
from afterword.store.settings import TIMEOUTS, read_timeouts
from afterword.store.store import Store, patiently
from afterword.worker.tools.shared import SharedTools
from afterword.worker.tools.threads import threads

_LOOK_EVERY = 10.0
_GOODBYE_TIME = 1.0


@asynccontextmanager
async def open_shared_tools(store: Store) -> AsyncIterator[SharedTools]:
    async def look() -> None:
        shared.timeouts = (await read_timeouts(store))["tools"]

    threads.size, shared = store.config.tool_threads, SharedTools(counts=store.counts)
    await patiently(look)
    looking = asyncio.create_task(keep_looking(store, TIMEOUTS, look, every=_LOOK_EVERY))
    try:
        yield shared
    finally:
        looking.cancel()
        if shared.background:
            await asyncio.wait(shared.background.values(), timeout=_GOODBYE_TIME)
        for task in shared.background.values():
            task.cancel()  # the run's `confirm` hook asks another worker
