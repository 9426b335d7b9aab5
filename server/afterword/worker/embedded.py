"""A worker inside someone else's process. It installs no signal handler, and leaves logging as it is."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from afterword.core.config import Config
from afterword.upgrade.upgrade import open_upgraded
from afterword.worker.agents import Agents
from afterword.worker.service import serve


@asynccontextmanager
async def embedded_worker(app: Agents, config: Config) -> AsyncIterator[None]:
    stop, ready = asyncio.Event(), asyncio.get_running_loop().create_future()
    async with open_upgraded(config, stop) as store:
        serving = asyncio.create_task(
            serve(app, store, stop, lambda: ready.set_result(None)), name="afterword worker"
        )
        try:
            await asyncio.wait([serving, ready], return_when=asyncio.FIRST_COMPLETED)
            if serving.done():
                serving.result()
            yield
        finally:
            stop.set()
            if not ready.done():
                serving.cancel()
            await asyncio.wait([serving])
        serving.result()
