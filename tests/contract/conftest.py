"""`play` runs an agent to its end, once with `run_agent` and once with a real worker on Redis."""

import asyncio
import secrets
import time
from contextlib import AsyncExitStack

import pytest

from afterword import App
from afterword.core.config import Config
from afterword.core.runs.submission import Submission
from afterword.store import runs
from afterword.store.clock import fire_timers
from afterword.store.opening import open_store
from afterword.store.reading import read_run, read_stored
from afterword.testing import run_agent
from afterword.worker.attempt import journal, screen
from afterword.worker.embedded import embedded_worker
from tests.harness.databases import new_database
from tests.harness.processes import PATIENCE


@pytest.fixture
def app():
    return App()


@pytest.fixture
def quick_stall(monkeypatch):
    """For tests whose replay goes astray on purpose."""
    for module in (journal, screen):
        monkeypatch.setattr(module, "STALL_TIME", 0.2)


@pytest.fixture(params=["memory", "redis"])
def play(request, redis, app, tmp_path):
    async def on_redis(agent, input=None, *, answers=(), interrupts=(), incoming=(), options=None):
        config = Config(
            redis_url=redis.url,
            database_url=new_database(tmp_path),
            prefix=secrets.token_hex(4),
            drain_timeout=0,
            flush_interval=0.005,
        )
        answers, interrupts = list(answers), list(interrupts)
        async with open_store(config) as store, AsyncExitStack() as worker, asyncio.timeout(PATIENCE):
            async with embedded_worker(app, config):
                pass  # it declares the agent
            asked = Submission(
                user="user", session="session", agent=agent.__name__, input=input, options=options
            )
            id = (await runs.submit(store, asked)).run
            for message in incoming:
                await runs.steer(store, id, "user", message, None)
            await worker.enter_async_context(embedded_worker(app, config))
            while (run := await read_run(store, id, None))["ended_at"] is None:
                if interrupts and interrupts[0](run):
                    del interrupts[0]
                    await worker.aclose()
                    await worker.enter_async_context(embedded_worker(app, config))
                elif run["question"] and await is_ready_for_an_answer(store, id):
                    await runs.answer(store, id, "user", run["question"]["question"], answers.pop(0))
                await fire_timers(store)
                await asyncio.sleep(0.01)
            return run

    return run_agent if request.param == "memory" else on_redis


async def is_ready_for_an_answer(store, id):
    """A durable run is answered once it has parked, unless it has shown that it won't."""
    run = (await read_stored(store, id)).run
    return (
        not run.is_durable or not run.lease or (run.question and time.time() > run.question["asked_at"] + 1.5)
    )
