"""The threads that blocking tools run in. A thread can't be killed, so one that is given up on is counted."""

import asyncio
import contextvars
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import structlog
from prometheus_client import Gauge

from afterword.core.fair import FairQueue, share_of

ABANDONED = Gauge(
    "afterword_tool_threads_abandoned", "Threads still running after their call ended.", ["tool"]
)
WAITING = Gauge("afterword_tool_threads_waiting", "Blocking calls that are waiting for a thread.")
log = structlog.get_logger()


@dataclass(eq=False)
class _Job:
    tool: str
    work: Callable[[], Any]
    account: str
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    future: Future[Any] = field(default_factory=Future)
    abandoned: bool = False


class Threads:
    """Runs `size` calls at once. Up to `size` abandoned threads are replaced; more than that take up room.

    An abandoned thread still counts in its tenant's share. Half of the replacements are kept for other tenants.
    ThreadPoolExecutor can't replace a thread, and a stuck one would keep the process from exiting.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._lock = threading.Lock()
        self._waiting = FairQueue[_Job]()
        self._running: set[_Job] = set()

    async def run(self, tool: str, work: Callable[[], Any], account: str = "") -> Any:
        job = _Job(tool, work, account)
        with self._lock:
            self._waiting.add(account, job)
            self._start_what_fits()
        try:
            return await asyncio.wrap_future(job.future)
        except asyncio.CancelledError:
            self._abandon(job)
            raise

    def _abandon(self, job: _Job) -> None:
        with self._lock:
            if job in self._running:
                job.abandoned = True
                ABANDONED.labels(job.tool).inc()
            elif self._waiting.discard(job.account, job):
                log.error(
                    "a blocking tool never got a thread; see AFTERWORD_TOOL_THREADS",
                    tool=job.tool,
                    busy=dict(Counter(each.tool for each in self._running if not each.abandoned)),
                    abandoned=dict(Counter(each.tool for each in self._running if each.abandoned)),
                )
            self._start_what_fits()

    def _start_what_fits(self) -> None:
        room = self.size + min(self.size, sum(job.abandoned for job in self._running))
        while self._waiting and len(self._running) < room:
            held = Counter(share_of(job.account) for job in self._running)
            full = [share for share, count in held.items() if count >= 1.5 * self.size]
            if (job := self._waiting.take_unless_of(full)) is None:
                break
            if job.future.set_running_or_notify_cancel():
                threading.Thread(target=self._work, args=[job], name=f"tool {job.tool}", daemon=True).start()
                self._running.add(job)
            else:
                self._waiting.release(job.account)
        WAITING.set(len(self._waiting))

    def _work(self, job: _Job) -> None:
        try:
            job.future.set_result(job.context.run(job.work))
        except BaseException as error:
            # An asyncio future refuses StopIteration, and its waiter would hang.
            job.future.set_exception(RuntimeError(repr(error)) if isinstance(error, StopIteration) else error)
        with self._lock:
            self._running.remove(job)
            self._waiting.release(job.account)
            if job.abandoned:
                ABANDONED.labels(job.tool).dec()
            self._start_what_fits()


threads = Threads(32)
