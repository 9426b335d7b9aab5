"""What follows a commit: the log, the users' sockets, wake-ups and counts. Any of it may be lost."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import orjson
import structlog
from prometheus_client import Counter as Metric

from afterword.core.errors import Refused
from afterword.core.rules.records import Run
from afterword.core.timeouts import bucket_of
from afterword.live.advice import operators_log
from afterword.live.hints import Hints
from afterword.live.log import Committed, Logs
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Transaction

ENDED = Metric("afterword_runs_ended", "Runs that this process ended.", ["agent", "state", "cause"])
DETACHED = Metric("afterword_runs_detached", "Runs that outlasted their foreground budget.", ["agent"])

T = TypeVar("T")

log = structlog.get_logger()


class Announcer:
    def __init__(self, logs: Logs | None, hints: Hints, counts: Counter[str]) -> None:
        self._logs, self._hints, self._counts = logs, hints, counts
        self._tasks: set[asyncio.Task[Any]] = set()

    def announce(self, transaction: Transaction, scopes: list[Scope]) -> None:
        """Tasks start in the order in which they were made, so the events leave before the hints."""
        for scope in scopes:
            if scope.committed:
                scope.announced = self._begin(self._to_log(scope.committed))
            for run in scope.closed.values() if self._logs else ():
                self._count(run)
            for event in scope.events:
                if event["type"] == "run.detached" and event.get("code") == "detached":
                    DETACHED.labels(scope.runs[event["run"]].agent).inc()
        asyncio.get_running_loop().call_soon(self._tell, transaction, scopes)

    async def aclose(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    def _begin(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _to_log(self, committed: Committed) -> str | None:
        with suppress(Refused):  # the log is now behind, which its readers notice
            return await self._logs.announce(committed) if self._logs else None
        return None

    def _tell(self, transaction: Transaction, scopes: list[Scope]) -> None:
        for scope in scopes:
            for user, frame in scope.user_frames:
                if self._logs:
                    self._logs.tell_user(user, orjson.dumps(frame))
        for topic, text in transaction.hints:
            self._hints.send(topic, text)

    def _count(self, run: Run) -> None:
        if run.terms and operators_log.is_open:  # not an imported run, nor a command's trial
            ENDED.labels(run.agent, run.state, run.cause or "").inc()
            log.info("run ended", run=run.id, agent=run.agent, state=run.state, cause=run.cause)
            self._counts[f"ended:{run.state}"] += 1
            self._counts.update({f"tokens:{name}": count for name, count in run.usage.items()})
            if run.first_text_at and not run.is_external:
                self._counts[f"first_text:{bucket_of(run.first_text_at - run.created_at)}"] += 1
