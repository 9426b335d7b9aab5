"""Taking work from the queue: runs to start, and hooks to call.

A hint names a job, and a worker with room takes it at once. It searches the queue only when it has been full, or
now and then in case a hint was lost.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

import orjson
import structlog

from afterword.core.errors import Refused, plain_traceback
from afterword.store.alarm import Alarm, guarded
from afterword.store.attempts import Job, Work, waiting_jobs
from afterword.store.store import Store
from afterword.worker.places import Places

# Small bites leave some of a burst for the other workers.
_BITE = 32
_QUEUES_AT_ONCE = 100
_BUSY_WAIT = 0.02
_DRAWN_FOR = 1.0

log = structlog.get_logger()


class Intake:
    def __init__(
        self, store: Store, agents: Iterable[str], handle: Callable[[Job, Places], Awaitable[object]]
    ) -> None:
        self.running: dict[Job, asyncio.Task[None]] = {}
        self.is_leaving = False
        self._store, self._handle = store, handle
        hooks, config = Places(store.config.hook_concurrency), store.config
        self._places: dict[tuple[Work, str], Places] = {}
        for agent in agents:
            self._places["start", agent] = Places(config.concurrency, config.max_waiting_runs)
            self._places["hooks", agent] = hooks
        self._hinted: list[Job] = []
        self._to_search = set(self._places)
        self._alarm = Alarm(store)

    async def run(self) -> None:
        """Until canceled."""
        with self._store.hints.listening("work", self._wake):
            searched_at = self._store.now()
            while True:
                await guarded(self._take)
                if self._to_search:  # nothing tells us when a place has come free
                    self._alarm.set(self._store.now() + _BUSY_WAIT)
                await self._alarm.ring()
                if self._alarm.is_time_to_look(searched_at):
                    searched_at, self._to_search = self._store.now(), set(self._places)

    async def wait(self, seconds: float, condition: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while condition():
                    await asyncio.wait(self.running.values(), return_when=asyncio.FIRST_COMPLETED)

    def _wake(self, text: str) -> None:
        if not text:
            self._to_search = set(self._places)
        elif (job := Job(*orjson.loads(text)))[:2] in self._places:
            self._hinted.append(job)
        self._alarm.set()

    async def _take(self) -> None:
        jobs, hinted, self._hinted = list[Job](), self._hinted, []
        room = {places: places.free for places in self._places.values()}
        for job in hinted:
            if (queue := (job.work, job.agent)) in self._to_search or room[self._places[queue]] <= 0:
                self._to_search.add(queue)  # it must not overtake those that were there first
            else:
                room[self._places[queue]] -= 1
                jobs.append(job)
        await self._begin(jobs)
        queues = [it for it in self._to_search if self._places[it].free > 0][:_QUEUES_AT_ONCE]
        self._to_search.difference_update(queues)
        found = await waiting_jobs(self._store, dict.fromkeys(queues, 2 * _BITE))
        room, jobs = {places: min(places.free, _BITE) for places in self._places.values()}, []
        for job in sorted(found, key=lambda job: job.due_at):
            if job in self.running or room[self._places[job.work, job.agent]] <= 0:
                self._to_search.add((job.work, job.agent))
            else:
                room[self._places[job.work, job.agent]] -= 1
                jobs.append(job)
        if await self._begin(jobs) and self._to_search:
            self._alarm.set()

    async def _begin(self, jobs: list[Job]) -> bool:
        """Every worker hears of a job, so they draw for it. The database decides all the same."""
        redis, names = self._store.redis, [f"{job.work}:{job.run}:{job.due_at}" for job in jobs]
        won = await redis.draw(names, _DRAWN_FOR) if redis else [True] * len(jobs)
        for job, is_won in zip(jobs, won, strict=True):
            if is_won and job not in self.running:
                self._places[job.work, job.agent].reserve()
                self.running[job] = asyncio.create_task(self._work_on(job))
        return any(won)

    async def _work_on(self, job: Job) -> None:
        """A job that is dropped here is still in the queue."""
        places = self._places[job.work, job.agent]
        structlog.contextvars.bind_contextvars(run=job.run, agent=job.agent)
        try:
            async with places.take():
                if not self.is_leaving:
                    await self._handle(job, places)
        except Exception as error:
            if not (isinstance(error, Refused) and error.code in ("not_found", "unavailable")):
                log.error("a job failed", kind=job.work, exception=plain_traceback(error))
        finally:
            del self.running[job]
