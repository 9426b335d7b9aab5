"""The app that these tests' workers run."""

import asyncio
import hashlib
import os
from pathlib import Path

from afterword import App, Refused

app = App()
calls = 0


@app.agent()
async def echo(run):
    run.write(f"You said: {run.input}")


@app.agent()
async def recall(run):
    """Shows what it knows of the conversation, and counts its turns in saved state."""
    turns = (await run.load("turns") or 0) + 1
    await run.save("turns", turns)
    run.data("turns", turns)
    run.data("history", [earlier["input"] for earlier in await run.history()])
    run.write("noted")


@app.agent()
async def wait(run):
    """Until the file of that name exists."""
    run.write("waiting")
    while not (Path(os.environ["TEST_FOLDER"]) / str(run.input)[:40]).exists():
        await asyncio.sleep(0.05)


@app.agent(steerable=True)
async def interviewer(run):
    run.reason("Private musing")
    await run.ask("Which mammal?")
    await run.incoming()


@app.agent()
async def hoard(run):
    try:
        await run.save("hoard", "x" * run.input)
    except Refused as refusal:
        run.write(refusal.message)


@app.agent()
async def chatter(run):
    for count in range(run.input):
        run.progress(f"step {count}")
        if count % 500 == 0:
            await asyncio.sleep(0.01)
    run.write("done")


@app.agent()
async def bulky(run):
    run.data("bulk", "x" * run.input)
    run.write("done")


@app.tool(fallback="cache")
async def look_up(what: str) -> str:
    return f"the secret of {what}"


@app.agent()
async def researcher(run):
    await look_up(run.input)


@app.agent()
async def clerk(run):
    """Reads what was attached, and hands back a report."""
    digests = {file.name: hashlib.sha256(await file.read()).hexdigest() for file in run.files}
    run.data("digests", digests)
    run.write("Here it is.")
    await run.attach("report.csv", f"files\n{len(digests)}\n")


@app.agent()
async def prompter(run):
    run.data("transcript", await run.transcript())
    run.write("seen")


@app.agent()
async def typist(run):
    for _ in range(run.input):
        run.write("word ")
        await asyncio.sleep(0.02)
