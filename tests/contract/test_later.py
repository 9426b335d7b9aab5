"""`run.sleep` and `run.schedule`, through replays and restarts."""

import asyncio
from datetime import UTC, datetime

import pytest

from afterword import Refused
from afterword.testing import run_agent


@pytest.mark.parametrize("durable", [False, True], ids=["restarted", "durable"])
@pytest.mark.parametrize("inside_a_step", [False, True])
async def test_each_sleep_is_slept_once(app, durable, inside_a_step):
    wakes, held = set(), []

    @app.agent(durable=durable)
    async def watcher(run):
        for number in range(3):
            await (run.step("wait", run.sleep, 86400) if inside_a_step else run.sleep(86400))
            yield f"{number} "
            if number == 1 and not held:
                held.append(run.progress("held"))
                await asyncio.Future()

    def is_held(run):
        wakes.add(run["wakes_at"])
        return run["progress"]

    run = await run_agent(watcher, interrupts=[is_held, lambda it: wakes.add(it["wakes_at"])])
    assert (run["state"], run["parts"]) == ("completed", [{"type": "text", "text": "0 1 2 "}])
    assert len(wakes - {None}) == 3


@pytest.mark.parametrize("seconds", [-1, "soon", float("inf")])
async def test_a_mistaken_sleep_says_so(app, seconds):
    @app.agent
    async def careless(run):
        await run.sleep(seconds)

    with pytest.raises(ValueError, match="number of seconds"):
        await run_agent(careless, raise_errors=True)


async def test_a_replay_does_not_schedule_again(app):
    @app.agent(durable=True)
    async def planner(run):
        at = datetime(2099, 1, run.attempt, tzinfo=UTC)
        run.data("first", await run.schedule("report", "Report", at=at))
        await run.sleep(1)
        await run.unschedule("report")
        with pytest.raises(Refused, match="cron"):
            await run.schedule("report", "Report", cron="often")

    run = await run_agent(planner, raise_errors=True)
    first = run["data"]["first"]
    assert (run["attempt"], first["agent"], first["session"]) == (2, "planner", "session")
    assert first["next_at"] == datetime(2099, 1, 1, tzinfo=UTC).timestamp()
