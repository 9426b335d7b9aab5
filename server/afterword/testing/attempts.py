"""A run's attempts in a unit test, with the deploys and the stop that the test puts between them."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from afterword.core.runs.run import RunObject
from afterword.producer.writers import open_writers
from afterword.store import runs
from afterword.store.alarm import keep_looking
from afterword.store.attempts import Job
from afterword.store.clock import fire_timers
from afterword.store.reading import read_stored
from afterword.store.store import Store
from afterword.testing.host import TestHost, World
from afterword.worker.agents import Agent
from afterword.worker.attempt.execution import Worker, attempt_run
from afterword.worker.places import Places
from afterword.worker.tools.shared import SharedTools

Moment = float | Callable[[RunObject], object]
"""Seconds after the attempt began, or the first time that a function of the run is true."""


async def run_attempts(
    store: Store,
    agent: Agent,
    user: str,
    world: World,
    tools: SharedTools,
    resources: Any,
    cancel_after: float | None,
    interrupts: Sequence[Moment],
) -> BaseException | None:
    """Gives the agent's exception, if that is how the run ended."""

    async def press_stop() -> None:
        if cancel_after is not None:
            await asyncio.sleep(cancel_after)
            await runs.cancel(store, job.run, user)

    job, moments, error = (
        Job("start", agent.spec.name, world.run["id"], store.user_key(user), 0),
        list(interrupts),
        None,
    )
    meanwhile = [press_stop(), keep_looking(store, "timers", partial(fire_timers, store))]
    tasks = [asyncio.create_task(work) for work in meanwhile]
    try:
        async with open_writers(store) as writers:
            while (stored := await read_stored(store, job.run)).run.ended_at is None:
                if stored.run.ready_at is None and stored.run.question:
                    await asyncio.gather(world.answer(store, job.owner), return_exceptions=True)
                    if world.person.mistake:
                        break
                    continue
                world.run, deploy = stored.shown(), _moment(world, moments[0] if moments else None)
                worker = Worker(
                    store,
                    writers,
                    tools,
                    resources,
                    deploy,
                    is_deployed=False,
                    host=partial(TestHost, world),
                )
                outcome = await attempt_run(worker, agent, job, Places(1))
                world.on_change, error = None, outcome.error if outcome else None
                del moments[: deploy.done()]
    finally:
        for task in tasks:
            task.cancel()
    return error


def _moment(world: World, moment: Moment | None) -> asyncio.Future[None]:
    loop = asyncio.get_running_loop()
    reached: asyncio.Future[None] = loop.create_future()

    def look() -> None:
        if not reached.done() and (not callable(moment) or moment(world.run)):
            reached.set_result(None)

    if callable(moment):
        world.on_change = look
    elif moment is not None:
        loop.call_later(moment, look)
    return reached
