"""The harness's agents, and some that say who is at work."""

import asyncio

from afterword import App
from tests.harness.agents import board_of, play

app = App()
app.agent(name="play", if_busy="parallel", steerable=True)(play)


@app.agent(name="limited", concurrency=2, if_busy="parallel")
@app.agent(if_busy="parallel")
async def held(run):
    """Its input is a board's name, a gate, and optionally a question to ask first."""
    name, gate, *prompt = run.input
    board = board_of(name)
    if prompt:
        await run.ask(*prompt)
    board.note("began", [run.tenant, run.user, gate])
    while not board.is_open(gate):
        await asyncio.sleep(0.02)


@app.agent(steerable=True)
async def witness(run):
    while run.input == "wait" and not board_of(run.user).is_open("go"):
        await asyncio.sleep(0.02)
    said = [it["content"] for it in await run.transcript() if it["role"] == "user"]
    run.data(
        "saw", {"user": run.user, "tenant": run.tenant, "said": said, "files": [it.name for it in run.files]}
    )
    board_of(run.user).note("claims", run.claims.get("sub"))
    return "Noted."


@app.agent(if_busy="parallel")
async def scribe(run):
    """Its input is a name, words to add to what is saved there, and optionally a gate to pass before it saves."""
    name, words, *gate = run.input
    text = (await run.load(name) or "") + words
    yield f"{len(text)} letters."
    while gate and not board_of(run.user).is_open(*gate):
        await asyncio.sleep(0.02)
    await run.save(name, text)


@app.on_end
def keep(run):
    board_of(run["user"]).note("ends", [run["id"], run["tenant"]])
