"""An app that every release runs. It talks to its test through files."""

import asyncio
import os
from pathlib import Path

from afterword import App, current_call

app = App()


def file(name):
    return Path(os.environ["TEST_FOLDER"]) / name


def note(name, line):
    with file(name).open("a") as notes:
        notes.write(f"{line}\n")


def find_payment(key):
    return "found" if file("upgraded").exists() and key in file("payments").read_text() else None


@app.tool(writes=True, confirm=find_payment, timeout=100)
async def pay(what):
    note("payments", f"{what} {current_call().idempotency_key}")
    if what == "reply lost":
        raise ConnectionResetError
    return "paid"


@app.tool()
async def look_up():
    note("lookups", "one")
    return "in stock"


@app.agent()
async def clerk(run):
    match run.input:
        case "run":
            yield "Begun, "
        case "ask":
            first = await run.ask("Which one?", ["this", "that"])
            yield f"{first}, {await run.ask('Sure? 确定', [1, 2.5])}, "
        case "count":
            await run.save("count", count := (await run.load("count") or 0) + 1)
            yield f"{count}, "
        case "read":
            yield f"{(await run.files[0].read()).decode()}, "
        case "pay" | "reply lost":
            yield f"{(await pay(run.input)).state}, "
    while run.input in ("run", "pay") and not file("upgraded").exists():
        await asyncio.sleep(0.02)
    yield "done."


if os.environ.get("TEST_DURABLE"):  # the first release has no such agents

    @app.agent(durable=True)
    async def buyer(run):
        yield f"{(await look_up()).value}, {(await pay('desk')).state}, "
        yield await run.ask("Deliver it?")


@app.on_end
def keep(run):
    if not file("upgraded").exists():
        raise RuntimeError("the database is down")
    note("ends", run["id"])
