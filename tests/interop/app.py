"""The harness's scripted agents, for clients that can only send text: the steps come as JSON."""

import asyncio
import json
import os

from afterword import App, Budget, Failure, current_call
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
    "durable": {"durable": True, "steerable": True},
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


@app.tool(show=True)
async def weather(city: str) -> dict:
    return {"city": city, "degrees": 21}


@app.agent
async def rich(run):
    """Every kind of part."""
    run.reason("Let me ")
    run.reason("look.")
    yield "Looking. "
    await weather("Oslo")
    run.source("https://example.com/oslo", "Oslo")
    run.data("city", "Oslo")
    run.data("city#2", "Bergen")
    await run.attach("report.csv", "day,degrees")
    run.reason("Found it.")
    yield "Mild. "
    while not board_of(run.user).is_open("go"):
        await asyncio.sleep(0.02)
    run.metadata(model="m", usage={"input_tokens": 3})
    yield "Done."


@app.agent
async def typed(run):
    run.metadata(typed_tools=["weather"])
    await weather("Oslo")
    await stuck()


@app.agent
async def refuser(run):
    raise Failure("Your plan has run out.")


@app.agent
async def mailer(run):
    """Asks about a call that is under way, inside another that is."""
    yield "Writing. "
    async with run.tool_call("errands", timeout=60), run.tool_call("send", {"to": "ann"}, timeout=60):
        answer = await run.ask("Send it?", ["Yes", "No"], details={"tool": "send", "input": {"to": "ann"}})
    yield answer


@app.agent
async def locator(run):
    """Has the page run a tool for each word of the question."""
    for word in run.input.split():
        result = await run.browser_tool("locate", {"what": word})
        run.data("found", word, transient=True)
        yield f"{word}: {result.value if result else result.state}. "


@app.agent
async def sleeper(run):
    yield "Until then."
    await run.sleep(3600)


ROUTES = os.environ.get("TEST_ROUTES", "http://127.0.0.1:1")
for version in ("ai60", "ai7"):
    for manner in ("last", "either"):
        app.remote(f"{manner}-{version}", f"{ROUTES}/{manner}/{version}", ids="client", history=False)
app.remote("plain", f"{ROUTES}/last/ai7")
app.remote("impatient", f"{ROUTES}/last/ai7", browser_timeout=0.2)


@app.agent
async def parrot(run):
    """Says what a model would be given."""
    said = [message["content"] for message in await run.transcript() if message["role"] == "user"]
    yield "+".join(said)


@app.agent
async def viewer(run):
    files = [[file.name, file.media_type, len(await file.read())] for file in run.files]
    pieces = [
        message.get("parts") or message.get("content")
        for message in run.messages
        if message["role"] == "user"
    ]
    kinds = [[part["type"] for part in parts] for parts in pieces if isinstance(parts, list)]
    run.data("shown", {"input": run.input, "files": files, "kinds": kinds})
    yield "Seen. "
