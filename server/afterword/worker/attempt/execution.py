"""An attempt in a worker, from the fence to the end."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import structlog
from prometheus_client import Gauge, Histogram

from afterword.core import tracing
from afterword.core.errors import Refused, plain_traceback
from afterword.core.runs.journal import Past
from afterword.producer.batcher import Batcher
from afterword.producer.writer import Writer
from afterword.store.redis.store import patiently
from afterword.store.runs.journal import read_past
from afterword.store.runs.lifecycle import Runs
from afterword.worker.app import Agent
from afterword.worker.attempt.attempt import Attempt, Outcome
from afterword.worker.attempt.driver import Driver, ending_of
from afterword.worker.attempt.redis_host import RedisHost
from afterword.worker.places import Places
from afterword.worker.streams.endpoints.ledger import under_way
from afterword.worker.tools.shared import SharedTools

RUNNING = Gauge("afterword_attempts_running", "Attempts under way in this worker.", ["agent"])
FIRST_TEXT = Histogram(
    "afterword_first_text_seconds",
    "From acceptance to the first text.",
    ["agent"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300),
)
# A write that is cut off stays `unknown`, so a worker that is leaving waits this long for it.
_LAST_WRITE_TIME = 2.0
LAST_REQUEST_TIME = 15.0
"""For a request that can't be sent again. The process ends 20 s after its drain, and needs the rest to hand on."""
log = structlog.get_logger()


@dataclass
class Worker:
    """What a worker's attempts share."""

    runs: Runs
    batcher: Batcher
    tools: SharedTools
    resources: Any
    hand_on: asyncio.Future[None]
    """Done when the worker is leaving and can wait no longer."""


async def attempt_run(worker: Worker, agent: Agent, run_id: str, places: Places) -> None:
    token, store, name = secrets.token_hex(6), worker.runs.store, agent.spec.name
    start = await patiently(partial(worker.runs.begin, run_id, token))
    if start is None:
        return
    log.info("attempt started", attempt=start.number)
    queued_for = start.age if start.number == 1 else None
    with (
        RUNNING.labels(name).track_inprogress(),
        worker.batcher.writer(run_id, start.user, start.session, f"{token}:0") as writer,
        tracing.attempt(
            start.traceparent,
            run=run_id,
            agent=name,
            session=start.session,
            number=start.number,
            queued_for=queued_for,
        ),
    ):
        writer.skew = start.now - time.time()
        if start.number == 1:
            past, accepted_at, first_text = Past(), time.monotonic() - start.age, FIRST_TEXT.labels(name)
            writer.on_first_text = lambda: first_text.observe(time.monotonic() - accepted_at)
        else:
            past = await patiently(partial(read_past, store, run_id))
        host = RedisHost(store, start, writer, places, worker.batcher.name)
        attempt = Attempt(start, agent.spec, past, host, worker.tools, store.config, worker.resources)
        driver = Driver(agent, attempt)
        outcome = await driver.outcome([writer.stopped, worker.hand_on])
        if outcome is None and not writer.stopped.done():
            outcome = await _let_actions_finish(attempt, driver, writer)

        rejection = writer.stopped.result() if writer.stopped.done() else None
        ended_by = outcome if isinstance(outcome, Outcome) else None
        if rejection:
            ended_by = rejection.state and Outcome(rejection.state, rejection.cause)
        opening = driver.stop(ended_by)
        if ended_by and ended_by.error:
            log.error("the agent raised", exception=plain_traceback(ended_by.error))
        tracing.outcome(*ended_by) if ended_by else tracing.outcome("interrupted")
        with suppress(Refused):  # erased meanwhile
            await _conclude(worker, attempt, writer, outcome, opening)
    await driver.clean_up()


async def _let_actions_finish(
    attempt: Attempt, driver: Driver, writer: Writer
) -> Outcome | Literal["parking"] | None:
    outcome, began_at = None, time.monotonic()

    def is_worth_waiting() -> bool:
        waited = time.monotonic() - began_at
        if attempt.start.run in under_way:
            return waited < LAST_REQUEST_TIME and not writer.stopped.done()
        return waited < _LAST_WRITE_TIME and any(turn.locked() for turn in attempt.calls.turns.values())

    while not outcome and is_worth_waiting():
        outcome = await driver.outcome([asyncio.create_task(asyncio.sleep(0.02))])
    return outcome


async def _conclude(
    worker: Worker,
    attempt: Attempt,
    writer: Writer,
    outcome: Outcome | Literal["parking"] | None,
    opening: str | None,
) -> None:
    runs, run, whole = worker.runs, attempt.start.run, await writer.flush()
    why: Literal["lost", "leaving", "parking"] = "lost"
    if not whole:
        rejection = writer.stopped.result()
        if rejection.state or not rejection.exists:
            return
        if worker.hand_on.done() and rejection.fence is None:  # nobody else holds the run
            why = "leaving"
    elif isinstance(outcome, Outcome):
        ending = ending_of(attempt, outcome)
        if await patiently(
            partial(runs.finish, run, writer.fence, outcome.state, outcome.cause, opening, ending)
        ):
            return
    else:
        why = outcome or "leaving"
    log.info(_GIVING_UP[why])
    await patiently(partial(runs.give_up, run, attempt.start.token, why))


_GIVING_UP = {
    "lost": "the store doesn't hold what this attempt wrote",
    "leaving": "handing the run on",
    "parking": "the run waits for its answer with no worker",
}
