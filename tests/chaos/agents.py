"""Each word carries a mark of who wrote it and its place, so a hole or a stale write shows in the text.

A question lists stretches of words, as `[start, stop, what to do after them]`.
"""

import asyncio
import json
import os
import random
import time
from contextlib import asynccontextmanager

from afterword import App, Budget, current_call, http_client
from afterword.core.rules.attempts import STARTS
from tests.harness.agents import board_of

FIRST_MARK = "0000"
NOTED = "Noted."
ATTEMPTS = {"defaults": STARTS, "persistent": 6}


@asynccontextmanager
async def lifespan():
    async with http_client(timeout=60, trust_env=False) as http:
        yield http


app = App(lifespan=lifespan)
budget = {"budget": Budget(deadline=1.5)} if os.environ.get("CHAOS_BREAK") == "deadline" else {}


def find_order(idempotency_key):
    return next(
        (order for order in board_of("shop").notes("orders") if order["key"] == idempotency_key), None
    )


@app.tool(writes=True, confirm=find_order)
async def place_order(run_id: str) -> dict:
    order = {"run": run_id, "key": current_call().idempotency_key}
    board_of("shop").note("orders", order)
    await asyncio.sleep(0.5)
    return order


@app.tool
async def look_up(number: int) -> int:
    await asyncio.sleep(0.3)
    return -number


async def act(run, deed, place):
    if deed == "write":
        await place_order(run.id)
    elif deed == "read":
        found = await look_up(place)
        assert found.state != "ok" or found.value == -place, "a read gave another call's value"
    elif deed == "ask":
        prompt = f"Go on after word {place}?"
        assert await run.ask(prompt) == answer_to(prompt), "a question got another's answer"


def answer_to(prompt):
    return f"Yes to: {prompt}"


async def tell(run, words, *, steerable):
    if not isinstance(run.input, dict):  # messages that came too late for the run before
        return NOTED
    heard, mark = [], FIRST_MARK
    for start, stop, deed in run.input["stretches"]:
        async for word in words(run, start, stop, mark):
            run.write(word)
            mark = word.partition(".")[0]
        await act(run, deed, stop)
        if steerable and stop < run.input["stretches"][-1][1]:
            heard += await run.incoming()
    run.data("heard", heard)
    return None


async def own_words(run, start, stop, _):
    for number in range(start, stop):
        yield f"{run.attempt}.{number} "
        await asyncio.sleep(random.expovariate(run.input["rate"]))


async def models_words(run, start, stop, after):
    request = {"run": run.id, "start": start, "stop": stop, "after": after, "rate": run.input["rate"]}
    request["seed"] = await run.step(f"seed {start}", random.random)
    url, headers = os.environ["CHAOS_MODEL"], {"Worker": os.environ["CHAOS_WORKER"]}
    async with run.resources.stream("POST", url, json=request, headers=headers) as response:
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                yield (word := json.loads(line.removeprefix("data: "))["choices"][0]["delta"]["content"])
    for _ in range(20):  # an attempt that is over gets this far too, and is canceled within a few turns
        await asyncio.sleep(0)
    board_of("shop").note("taken", [run.id, word.partition(".")[0]])


@app.agent(**budget)
async def defaults(run):
    run.metadata(usage={"input_tokens": run.attempt, "output_tokens": 7})
    return await tell(run, own_words, steerable=False)


@app.agent(
    attempts=ATTEMPTS["persistent"],
    steerable=True,
    **budget or {"budget": Budget(reassure_after=2, detach_after=5)},
)
async def persistent(run):
    return await tell(run, own_words, steerable=True)


@app.agent(durable=True, steerable=True, **budget)
async def durable(run):
    return await tell(run, models_words, steerable=True)


@app.agent(concurrency=3, attempts=100)
async def scarce(run):
    board_of("shop").note("scarce", {"run": run.id, "tenant": run.tenant, "at": time.time()})
    await asyncio.sleep(1)


@app.on_end
async def keep(run):
    board_of("shop").note("ends", {"run": run["id"], "state": run["state"], "at": run["ended_at"]})
