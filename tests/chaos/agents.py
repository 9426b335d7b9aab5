"""Each word says which attempt wrote it and where it belongs, so a hole or a stale write shows in the text."""

import asyncio
import random

from afterword import App, Budget, current_call
from tests.harness.agents import board_of

app = App()


def story(attempt, words):
    return "".join(f"{attempt}.{number} " for number in range(words))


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


@app.agent(attempts=6, budget=Budget(reassure_after=2, detach_after=5, deadline=90))
async def teller(run):
    for number in range(run.input["words"]):
        if number == run.input["order_at"]:
            await place_order(run.id)
        yield f"{run.attempt}.{number} "
        await asyncio.sleep(random.expovariate(run.input["rate"]))


@app.on_end
async def keep(run):
    board_of("shop").note("ends", {"run": run["id"], "state": run["state"], "at": run["ended_at"]})
