"""Taking work from the queue: runs to start, and hooks to call.

A hint names a job, and a worker with room takes it at once. What has to wait goes into a backlog, from which each free
place goes to the tenant and the user with the least at work. Now and then it searches, in case a hint was lost.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

import orjson
import structlog

from afterword.core.accounts import account
from afterword.core.errors import Refused, plain_traceback
from afterword.core.fair import share_of
from afterword.store.alarm import Alarm, guarded
from afterword.store.attempts import Job
from afterword.store.backlog import Backlog, Waiting, search_all
from afterword.store.concurrency import holdings
from afterword.store.store import Store
from afterword.worker.places import Places

# Small bites leave some of a burst for the other workers.
_BITE = 32
# Nothing tells us when a run gives up its place to wait for an answer, or when another worker's run ends.
_BUSY_WAIT, _LIMITED_WAIT = 0.02, 0.1
_DRAWN_FOR = 1.0
# Counting what is at work reads a row for each run, so a large deployment does it less often.
_COUNTED_PER_SECOND = 20_000

log = structlog.get_logger()


class Intake:
    def __init__(
        self,
        store: Store,
        limits: Mapping[str, int | None],
        handle: Callable[[Job, Places], Awaitable[object]],
    ) -> None:
        """`limits` has each agent's `concurrency`."""
        self.running: dict[Job, asyncio.Task[None]] = {}
        self.is_leaving = False
        self._store, self._limits, self._handle = store, limits, handle
        hooks, config = Places(store.config.hook_concurrency), store.config
        self._queues: dict[tuple[str, str], tuple[Backlog, Places]] = {}
        for agent in limits:
            places = Places(config.concurrency, config.max_waiting_runs)
            self._queues["start", agent] = Backlog(store, "start", agent), places
            self._queues["hooks", agent] = Backlog(store, "hooks", agent), hooks
        self._hinted: list[Job] = []
        self._must_search = True
        self._refused: set[Job] = set()
        """Drawn, and then held back by a limit."""
        self._counts_at = 0.0
        self._alarm = Alarm(store)

    async def run(self) -> None:
        """Until canceled."""
        with self._store.hints.listening("work", self._wake):
            searched_at = self._store.now()
            while True:
                await guarded(self._take)
                if waiting := [places for backlog, places in self._queues.values() if backlog.queue]:
                    has_room = any(places.free > 0 for places in waiting)
                    self._alarm.set(self._store.now() + (_LIMITED_WAIT if has_room else _BUSY_WAIT))
                await self._alarm.ring()
                if self._alarm.is_time_to_look(searched_at):
                    searched_at, self._must_search = self._store.now(), True

    async def wait(self, seconds: float, condition: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while condition():
                    await asyncio.wait(self.running.values(), return_when=asyncio.FIRST_COMPLETED)

    def _wake(self, text: str) -> None:
        if not text:
            self._must_search = True
        elif (job := Job(*orjson.loads(text)))[:2] in self._queues:
            self._hinted.append(job)
        self._alarm.set()

    async def _take(self) -> None:
        backlogs = [backlog for backlog, _ in self._queues.values()]
        if self._must_search:
            self._must_search = False
            await search_all(self._store, backlogs)
        jobs, hinted, self._hinted = list[Job](), self._hinted, []
        room = {places: places.free for _, places in self._queues.values()}
        for job in hinted:
            backlog, places = self._queues[job.work, job.agent]
            if backlog.queue or room[places] <= 0:
                backlog.add(Waiting(*job[2:]))
            else:
                room[places] -= 1
                jobs.append(job)
        await self._begin(jobs)
        if self._store.now() < self._counts_at:
            self._alarm.set(self._counts_at)
        elif chosen := await self._choose(
            [it for it in self._queues.values() if it[0].queue and it[1].free > 0]
        ):
            self._alarm.set()
            for backlog, items in chosen.items():
                await self._begin(
                    [Job(backlog.work, backlog.name, *it[:-1]) for it in await backlog.still_waiting(items)]
                )

    async def _choose(self, queues: list[tuple[Backlog, Places]]) -> dict[Backlog, list[Waiting]]:
        """Runs are counted over all workers, and hooks within this one."""
        held = await holdings(self._store) if any(it.work == "start" for it, _ in queues) else []
        self._counts_at, ids = (
            self._store.now() + len(held) // 100 * 100 / _COUNTED_PER_SECOND,
            {it.run for it in held},
        )
        at_work = [("start", it.agent, it.account) for it in held if it.is_working]
        at_work += [(it.work, it.agent, Waiting(*it[2:]).account) for it in self.running if it.run not in ids]
        by_agent = Counter(agent for work, agent, _ in at_work if work == "start")
        by_share = Counter(share_of(user) for work, _, user in at_work if work == "start")
        limits = {account("", it.tenant): it.tenants_limit for it in held if it.tenants_limit}
        full = {share for share, limit in limits.items() if by_share[share] >= limit}
        for backlog, _ in queues:
            backlog.queue.set_working(Counter(user for work, _, user in at_work if work == backlog.work))
        room, chosen = (
            {places: min(places.free, _BITE) for _, places in queues},
            dict[Backlog, list[Waiting]](),
        )
        while queues:
            backlog, places = queues.pop(0)
            is_run, limit = backlog.work == "start", self._limits[backlog.name]
            if not room[places] or (is_run and limit and by_agent[backlog.name] >= limit):
                continue
            if item := backlog.queue.take_unless_of(full if is_run else ()):
                chosen.setdefault(backlog, []).append(item)
                queues.append((backlog, places))
                room[places] -= 1
                by_agent[backlog.name] += is_run
                by_share[share := share_of(item.account)] += is_run
                if share in limits and by_share[share] >= limits[share]:
                    full.add(share)
        return chosen

    async def _begin(self, jobs: list[Job]) -> None:
        """Every worker hears of a job, so they draw for it. The database decides all the same."""
        redis, names = self._store.redis, [f"{job.work}:{job.run}:{job.due_at}" for job in jobs]
        won = await redis.draw(names, _DRAWN_FOR) if redis else [True] * len(jobs)
        for job, is_won in zip(jobs, won, strict=True):
            if (is_won or job in self._refused) and job not in self.running:
                self._queues[job.work, job.agent][1].reserve()
                self.running[job] = asyncio.create_task(self._work_on(job))

    async def _work_on(self, job: Job) -> None:
        """A job that is dropped here is still in the queue."""
        backlog, places = self._queues[job.work, job.agent]
        structlog.contextvars.bind_contextvars(run=job.run, agent=job.agent)
        try:
            async with places.take():
                if not self.is_leaving:
                    await self._handle(job, places)
            if backlog.queue:
                self._alarm.set()
        except Exception as error:
            code = error.code if isinstance(error, Refused) else None
            if code == "busy":
                backlog.add(Waiting(*job[2:]), first=True)
                self._refused.add(job)
                asyncio.get_running_loop().call_later(_DRAWN_FOR, self._refused.discard, job)
                self._alarm.set(self._store.now() + _BUSY_WAIT)
            elif code not in ("not_found", "unavailable"):
                log.error("a job failed", kind=job.work, exception=plain_traceback(error))
        finally:
            del self.running[job]
