"""A message that comes while a durable run has no worker doesn't change what the run had done."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from afterword import App
from afterword.core.runs.submission import Submission
from afterword.store import runs
from afterword.store.opening import open_store
from afterword.store.reading import read_run, read_stored
from afterword.worker.embedded import embedded_worker
from tests.contract.reading import outline
from tests.harness.processes import PATIENCE


class Scene:
    """One run of the agent `agent`, and its worker."""

    def __init__(self, config, store, worker):
        self.app, self.config, self.store, self.worker = App(), config, store, worker

    async def start_worker(self):
        await self.worker.enter_async_context(embedded_worker(self.app, self.config))

    async def begin(self):
        await self.start_worker()
        asked = Submission(user="user", session="session", agent="agent", input=None)
        self.run = (await runs.submit(self.store, asked)).run

    async def sees(self, condition):
        while not condition(run := await read_run(self.store, self.run, None)) and not run["ended_at"]:
            await asyncio.sleep(0.01)
        return run

    async def steer(self, message):
        await runs.steer(self.store, self.run, "user", message, None)

    async def steer_and_answer(self, prompt, message):
        run = await self.sees(lambda run: run["question"])
        assert run["question"]["prompt"] == prompt
        while (await read_stored(self.store, self.run)).run.lease:
            await asyncio.sleep(0.01)
        await self.steer(message)
        await runs.answer(self.store, self.run, "user", run["question"]["question"], "yes")


@pytest.fixture
async def scene(stack):
    config = stack.config(drain_timeout=0, flush_interval=0.005)
    async with open_store(config) as store, AsyncExitStack() as worker:
        yield Scene(config, store, worker)


@pytest.mark.parametrize("in_step", [False, True])
async def test_a_message_to_a_parked_run_comes_after_its_question(scene, in_step):
    @scene.app.agent(durable=True, steerable=True)
    async def agent(run):
        for prompt in ("First?", "Second?"):
            run.write(f"Heard {await run.incoming()}.")
            await (run.step("ask", run.ask, prompt) if in_step else run.ask(prompt))
        run.write(f"Heard {await run.incoming()}.")

    async with asyncio.timeout(PATIENCE):
        await scene.begin()
        await scene.steer_and_answer("First?", "EU")
        await scene.steer_and_answer("Second?", "euros")
        run = await scene.sees(lambda run: run["ended_at"])
    assert outline(run) == [
        "Heard [].",
        "<First? yes>",
        "<message EU>",
        "Heard ['EU'].",
        "<Second? yes>",
        "<message euros>",
        "Heard ['euros'].",
    ]


async def test_a_message_during_a_deploy_comes_after_the_write_that_was_cut(scene):
    ordered = []

    @scene.app.tool(writes=True)
    async def order(what: list[str]) -> None:
        ordered.append(what)
        await asyncio.Future()

    @scene.app.agent(durable=True, steerable=True)
    async def agent(run):
        await order(["desk", *await run.incoming()])
        run.write(f"Heard {await run.incoming()}.")

    async with asyncio.timeout(PATIENCE):
        await scene.begin()
        await scene.sees(lambda run: ordered)
        await scene.worker.aclose()
        await scene.steer("chair")
        await scene.start_worker()
        run = await scene.sees(lambda run: run["ended_at"])
    assert (run["state"], run["text"], ordered) == ("completed", "Heard ['chair'].", [["desk"]])
