"""An attempt in a worker, from the fence to the end."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import structlog
from prometheus_client import Gauge, Histogram

from afterword.core import tracing
from afterword.core.errors import plain_traceback
from afterword.core.rules import attempts as rules
from afterword.core.runs.journal import Past, Start
from afterword.producer.writer import Writer
from afterword.producer.writers import Writers
from afterword.store.attempts import Job, begin, read_past
from afterword.store.store import Store, patiently
from afterword.worker.agents import Agent
from afterword.worker.attempt.attempt import Attempt, Outcome
from afterword.worker.attempt.driver import Driver, ending_of
from afterword.worker.attempt.host import Host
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

    store: Store
    writers: Writers
    tools: SharedTools
    resources: Any
    hand_on: asyncio.Future[None]
    """Done when the worker is leaving and can wait no longer."""
    is_deployed: bool = True
    """In a unit test, an interruption waits for nothing, and an attempt's course is not logged."""
    host: Callable[[Store, Start, Writer, Places], Host] = Host


async def attempt_run(worker: Worker, agent: Agent, job: Job, places: Places) -> Outcome | None:
    """How this attempt ended the run, if it did."""
    worker.writers.tokens.add(token := secrets.token_hex(6))
    try:
        if (
            begun := await patiently(partial(begin, worker.store, job, token, agent.spec.concurrency))
        ) is None:
            return None
        start, name = begun[0], agent.spec.name
        if worker.is_deployed:
            log.info("attempt started", attempt=start.number)
        queued_for = start.age if start.number == 1 else None
        with (
            RUNNING.labels(name).track_inprogress(),
            worker.writers.writer(*begun) as writer,
            tracing.attempt(
                start.traceparent,
                run=job.run,
                agent=name,
                session=start.session,
                number=start.number,
                queued_for=queued_for,
            ),
        ):
            driver, outcome = await _attempt(worker, agent, start, writer, places)
    finally:
        worker.writers.tokens.discard(token)
    await driver.clean_up()
    return outcome


async def _attempt(
    worker: Worker, agent: Agent, start: Start, writer: Writer, places: Places
) -> tuple[Driver, Outcome | None]:
    store = worker.store
    if start.number == 1:
        past, accepted_at, first_text = (
            Past(),
            time.monotonic() - start.age,
            FIRST_TEXT.labels(agent.spec.name),
        )
        writer.on_first_text = lambda: first_text.observe(time.monotonic() - accepted_at)
    else:
        past = await patiently(partial(read_past, store, start.run))
    host = worker.host(store, start, writer, places)
    attempt = Attempt(start, agent.spec, past, host, worker.tools, store.config, worker.resources)
    driver = Driver(agent, attempt)
    try:
        outcome = await driver.outcome([writer.stopped, worker.hand_on])
        if outcome is None and not writer.stopped.done() and worker.is_deployed:
            outcome = await _let_actions_finish(attempt, driver, writer)
    except asyncio.CancelledError:
        driver.stop(None)
        raise
    ended_by = outcome if isinstance(outcome, Outcome) else None
    if writer.stopped.done():
        stopped = writer.stopped.result()
        ended_by = stopped.outcome and Outcome(stopped.outcome, stopped.cause)
    driver.stop(ended_by)
    if ended_by and ended_by.error:
        log.error("the agent raised", exception=plain_traceback(ended_by.error))
    tracing.outcome(*ended_by) if ended_by else tracing.outcome("interrupted")

    if isinstance(outcome, Outcome) and not writer.stopped.done():
        await writer.end(
            partial(
                rules.finish, outcome=outcome.state, cause=outcome.cause, ending=ending_of(attempt, outcome)
            )
        )
    else:
        why: rules.Reason = "lost" if writer.stopped.done() else "parking" if outcome else "leaving"
        if worker.is_deployed and not ended_by:
            log.info(_GIVING_UP[why])
        await writer.end(partial(rules.release, why=why))
    return driver, ended_by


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


_GIVING_UP = {
    "lost": "this attempt has lost its run",
    "leaving": "handing the run on",
    "parking": "the run waits for its answer with no worker",
}
