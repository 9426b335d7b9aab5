"""The harness's scripted agents, for clients that can only send text: the steps come as JSON."""

import asyncio
import json

from afterword import App, Budget, current_call
from tests.harness.agents import board_of, play

app = App()


async def scripted(run):
    run.input = json.loads(run.input)
    async for text in play(run):
        yield text


AGENTS = {
    "play": {"ack": "On it."},
    "short": {"budget": Budget(deadline=2)},
    "attached": {"on_disconnect": "cancel"},
    "reject": {"if_busy": "reject"},
}
for name, options in AGENTS.items():
    app.agent(name=name, **options)(scripted)


@app.tool(label="Searching…", speed="slow")
async def search(query: str) -> str:
    call = current_call()
    board = board_of(call.run.user)
    board.note("searches")
    call.progress(0.5, "Halfway")
    while not board.is_open("found"):
        await asyncio.sleep(0.02)
    return query


@app.tool(timeout=0.05)
async def stuck() -> None:
    await asyncio.Event().wait()


@app.agent
async def researcher(run):
    yield "Looking. "
    await search("revenue")
    await stuck()
    yield "Done."
