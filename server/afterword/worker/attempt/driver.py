"""Driving one agent call to an outcome."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any, Literal

import structlog

from afterword.core.errors import Failure
from afterword.core.runs.ending import Ending
from afterword.core.runs.events import RunStarted
from afterword.core.runs.raised import as_raised
from afterword.core.wire.values import valid_text
from afterword.worker.agents import Agent
from afterword.worker.attempt.attempt import Attempt, Outcome, current_attempt
from afterword.worker.run import Run
from afterword.worker.transcript import declared_tools

_CLEAN_UP_TIME = 2.0
_TURN = 0.01
_MESSAGE_LENGTH = 2000
log = structlog.get_logger()


class Driver:
    """The agent runs in one task from start to end, as frameworks keep context variables across yields."""

    def __init__(self, agent: Agent, attempt: Attempt) -> None:
        self._attempt, attempt.run = attempt, Run(attempt)
        self._task = asyncio.create_task(
            _drive(agent, attempt), name=f"agent {attempt.agent} {attempt.start.run}"
        )

    async def outcome(
        self, interruptions: Sequence[asyncio.Future[Any]] = ()
    ) -> Outcome | Literal["parking"] | None:
        """None if one of the interruptions comes first. Never waits for an agent that ignores its deadline."""
        attempt = self._attempt
        ends: list[asyncio.Future[Any]] = [self._task, attempt.clock.expired, attempt.cut, *interruptions]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if attempt.clock.expired.done() or attempt.clock.remaining <= 0:
            return Outcome("timed_out", "request_timeout")
        if attempt.cut.done():
            return attempt.cut.result()
        if not self._task.done():
            return None
        error = self._task.result()
        return Outcome("completed") if error is None else Outcome("failed", "agent_error", error)

    def stop(self, outcome: Outcome | None) -> None:
        self._attempt.close(outcome)
        self._task.cancel()

    async def clean_up(self) -> None:
        """Gives a stopped agent time for its `finally` blocks."""
        for _ in range(3):
            done, _ = await asyncio.wait([self._task], timeout=_CLEAN_UP_TIME)
            if done:
                return
            self._task.cancel()
        log.warning("the agent ignores cancellation and is still running; its output is dropped")


def ending_of(attempt: Attempt, outcome: Outcome) -> Ending:
    error = outcome.error
    if error is None:
        return Ending(incomplete=attempt.journal.is_incomplete and outcome.state == "completed")
    while isinstance(error, BaseExceptionGroup):  # task groups wrap what their tasks raise
        error = (error.subgroup(Failure) or error).exceptions[0]
    exception = as_raised(error, _MESSAGE_LENGTH)
    return Ending(error=exception["message"] if isinstance(error, Failure) else None, exception=exception)


async def _drive(agent: Agent, attempt: Attempt) -> BaseException | None:
    current_attempt.set(attempt)
    declared_tools.set(agent.app._tools)
    start, run = attempt.start, attempt.run
    try:
        words = agent.ack(run) if agent.ack else None
        words = await words if inspect.isawaitable(words) else words
        message = None if words is None else valid_text(str(words))
        started: RunStarted = {"type": "run.started", "attempt": start.number, "message": message}
        if start.number > 1:
            started["deadline_at"] = start.deadline_at
        attempt.output.emit(started)
        answer = agent.function(run)
        if isinstance(answer, AsyncIterator):
            await _stream(answer, attempt)
        elif (text := await answer) is not None:
            run.write(text)
    except BaseException as error:  # a sys.exit() in one agent must not end the worker
        return error
    return None


async def _stream(tokens: AsyncIterator[str], attempt: Attempt) -> None:
    output, turn_ends_at, count = attempt.output, 0.0, 0
    try:
        async for token in tokens:
            if output.closed:
                break
            if token is not None:  # models' streams have chunks with no content
                output.write(token)
            count += 1
            # A generator that never awaits would hold the loop, and with it every other run.
            if (count % 64 == 0 or (token and len(token) > 256)) and time.monotonic() > turn_ends_at:
                await asyncio.sleep(0)
                await attempt.host.keep_pace()
                turn_ends_at = time.monotonic() + _TURN
    finally:
        if hasattr(tokens, "aclose"):
            await tokens.aclose()
