"""Tools that talk to a `Service`, and an agent that makes the calls its input lists."""

import asyncio
import json
import os
from contextlib import suppress
from dataclasses import dataclass

from afterword import AnswerTimeout, App, Budget, UpstreamError, current_call

app = App()
# Tools take no port, as `confirm` couldn't be told one.
PORT = "TEST_SERVICE_PORT"


async def request(*words):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ[PORT]))
    try:
        writer.write(json.dumps(words).encode() + b"\n")
        return json.loads(await reader.readuntil())
    finally:
        writer.close()


@dataclass
class Receipt:
    number: int


@app.tool(label="Fetching…", timeout=3, retries=2)
async def fetch(name):
    try:
        return await request("get", name)
    except asyncio.CancelledError:
        current_call().progress(1, "too late")
        return "too late"


@app.tool(timeout=100, retries=2)
async def wait(name):
    return await request("get", name)


@app.tool(timeout=100, fallback="cache")
async def cached(name) -> Receipt:
    answer = await request("get", name)
    if answer == "down":
        raise ConnectionResetError
    return Receipt(answer)


@app.tool(timeout=1)
def block(name):
    call = current_call()
    call.progress(0.1, "begun")
    asyncio.run(request("get", name))
    call.progress(0.9, "too late")
    asyncio.run(request("note", f"{name} canceled={call.canceled}"))
    return "too late"


@app.tool
async def broken():
    raise UpstreamError("password=hunter2", status=503)


async def find_order(key):
    number = await request("find", key)
    return number and Receipt(number)


@app.tool(writes=True, confirm=find_order, timeout=100)
async def order(name) -> Receipt:
    return Receipt(await request("order", name, current_call().idempotency_key))


async def play(run):
    """A step is [tool, *arguments], ["pause", name] or ["ask", prompt, timeout]. Each writes a line."""
    for kind, *arguments in run.input:
        if kind == "pause":
            await request("get", *arguments)
        elif kind == "ask":
            try:
                run.write(f"{await run.ask(arguments[0], ['yes', 'no'], timeout=arguments[1])}\n")
            except AnswerTimeout:
                run.write("unanswered\n")
        else:
            result = await globals()[kind](*arguments)
            run.write(f"{result.state} {result.value!r}\n")


app.agent(name="plain")(play)
app.agent(name="brief", budget=Budget(deadline=8))(play)
app.agent(name="chatty", budget=Budget(reassure_after=0.3))(play)
app.agent(name="clingy", on_disconnect="cancel")(play)
app.agent(name="once", attempts=1)(play)


@app.agent(budget=Budget(deadline=2, reserve=0))
async def stubborn(run):
    run.write("in time")
    with suppress(asyncio.CancelledError):
        await asyncio.sleep(100)
    run.write("too late")
    with suppress(asyncio.CancelledError):
        await order(run.input)
    await request("note", run.input)
