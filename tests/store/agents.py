"""The app that these tests' workers run."""

import asyncio
import hashlib
import json
import os
from pathlib import Path

from afterword import App, Refused
from afterword.core.runs.journal import remote_answer_name

app = App()


@app.agent()
async def echo(run):
    run.metadata(usage={"input_tokens": 7, "output_tokens": 3})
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
    run.metadata(usage={"input_tokens": 7, "output_tokens": 3})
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
async def relayer(run):
    """Keeps an answer where a remote agent does."""
    await run.save(remote_answer_name(run.id), "a remote answer")


@app.on_end
def bill(run):
    if run["context"] == {"plan": "billed"}:
        (Path(os.environ["TEST_FOLDER"]) / f"{run['id']}.end").write_text(json.dumps(run))
