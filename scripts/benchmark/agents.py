"""The app that Afterword's worker runs. It must also load on the commits that it is compared with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from afterword import App, Run

from .source import Source, take_orders

REASONING_TOKENS, ANSWER_TOKENS = 50, 500
INSTANT_ANSWER = " Yes."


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
    yield INSTANT_ANSWER


@app.tool
async def look_up(conversation: int) -> str:
    return f"Notes on conversation {conversation}"


@app.agent
async def whole(run: Run) -> AsyncIterator[str]:
    tokens = run.resources[-1].stream(run.input)
    for _ in range(REASONING_TOKENS):
        run.reason(await anext(tokens))
    await look_up(run.input)
    for _ in range(ANSWER_TOKENS):
        yield await anext(tokens)


@app.agent
async def calls(run: Run) -> str:
    await asyncio.gather(*(look_up(number) for number in range(int(run.input))))
    return INSTANT_ANSWER
