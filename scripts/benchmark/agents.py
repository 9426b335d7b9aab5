"""The app that Afterword's worker runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from afterword import App, Run

from .source import Source, take_orders


@asynccontextmanager
async def _lifespan() -> AsyncIterator[list[Source]]:
    sources: list[Source] = []
    orders = asyncio.create_task(take_orders(sources.append))
    yield sources
    orders.cancel()


app = App(name="benchmark", lifespan=_lifespan)


@app.agent
async def planned(run: Run) -> AsyncIterator[str]:
    async for token in run.resources[-1].stream(run.input):
        yield token


@app.agent
async def instant(run: Run) -> AsyncIterator[str]:
    yield "Yes."
