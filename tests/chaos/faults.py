"""The seeded schedule. Every kind of fault comes once before any comes twice."""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from functools import partial
from typing import NamedTuple

from tests.harness.processes import locked, until

_PAIRS = [
    (("worker", "kill"), ("redis", "kill")),
    (("worker", "kill"), ("redis", "flush")),
    (("worker", "kill"), ("hub", "kill")),
    (("worker", "freeze"), ("redis", "freeze")),
    (("notifier", "kill"), ("redis", "kill")),
    (("hub", "kill"), ("database", "kill")),
    (("redis", "kill"), ("database", "freeze")),
]


class Blow(NamedTuple):
    role: str
    how: str
    target: str
    """A worker's name, or else the role."""
    began: float
    ended: float


class Faults:
    def __init__(self, random, deployment, lease):
        self.done = Counter()
        self.blows = []
        self._random, self._lease = random, lease
        self._redis, self._roles, self._relays = deployment.redis, deployment.roles, deployment.balancers
        self._database_url = deployment.stack.settings["database_url"]
        # One fault at a time for each role, so that its other process carries on.
        self._turns = defaultdict(asyncio.Lock)
        self._sqlite = asyncio.Lock()
        self.kinds = {
            **{
                f"{how} {role}": partial(self._alone, role, how)
                for role in (*self._roles, "redis")
                for how in ("kill", "freeze")
            },
            **{f"{how} redis": partial(self._alone, "redis", how) for how in ("fill", "flush", "restore")},
            "redis away": self._take_redis_away,
            "rolling deploy": self._deploy,
            "two at once": self._two_at_once,
            "kill every worker": self._kill_every_worker,
            "cut pub/sub": self._cut_pubsub,
            "drop clients": self._drop_clients,
            "black-hole clients": self._black_hole,
        }

    async def strike(self, count, every, only=None):
        deck = []
        async with asyncio.TaskGroup() as tasks:
            for _ in range(count):
                kinds = only or list(self.kinds)
                deck = deck or self._random.sample(kinds, len(kinds))
                self.done[kind := deck.pop()] += 1
                tasks.create_task(self.kinds[kind](self._random.random()))
                await asyncio.sleep(every)

    async def _alone(self, role, how, luck):
        await self._together([(role, how)], luck)

    async def _two_at_once(self, luck):
        await self._together(_pick(_PAIRS, luck), luck)

    async def _together(self, blows, luck):
        async with AsyncExitStack() as turns:
            for role, _ in sorted(blows):
                await turns.enter_async_context(self._turns[role])
            await asyncio.gather(
                *(self._hit(role, how, _pick(self._processes(role), luck * 7), luck) for role, how in blows)
            )

    async def _kill_every_worker(self, luck):
        async with self._turns["worker"]:
            await asyncio.gather(*(self._hit("worker", "kill", it, luck) for it in self._roles["worker"]))

    async def _deploy(self, luck):
        async def one_by_one(role):
            async with self._turns[role]:
                for process in self._roles[role]:
                    await self._hit(role, "restart", process, luck)

        await asyncio.gather(*map(one_by_one, ("hub", "worker", "notifier")))

    def _processes(self, role):
        return self._redis.primaries if role == "redis" else self._roles[role]

    async def _hit(self, role, how, process, luck):
        began, lease = time.time(), self._lease
        if process is None:  # SQLite has no process to hit
            async with self._sqlite:
                with locked(self._database_url):
                    await asyncio.sleep(lease * (0.5 + 1.5 * luck))
        elif how == "freeze":
            async with self._sqlite:  # freezing waits for SQLite's lock, and blocks the event loop
                process.freeze()
            began = time.time()
            await asyncio.sleep(lease * (0.5 + 1.5 * luck if role != "worker" else 1.3 + luck / 2))
            process.thaw()
        elif how == "fill":
            process.client.config_set("maxmemory", 1)
            await asyncio.sleep(lease * (0.5 + luck))
            process.client.config_set("maxmemory", 0)
        elif how == "flush":
            process.ask("FLUSHALL")
        elif how == "restore":
            await until(lambda: process.ask("SAVE"), "a snapshot")  # refused while one is made for a replica
            await asyncio.sleep(lease * (0.5 + luck))
            process.kill()
            await _revive(process)
        elif how == "restart":
            process.terminate()
            await _revive(process)
        else:
            process.kill()
            if role == "redis":
                (process.folder / "dump.rdb").unlink(missing_ok=True)
            # Long enough for a replica to take over, where there is one.
            outages = {"redis": 5 if len(self._redis.servers) > 1 else 1, "database": lease * (0.5 + luck)}
            await asyncio.sleep(outages.get(role, 1))
            await _revive(process)
        target = process.env["CHAOS_WORKER"] if role == "worker" else role
        self.blows.append(Blow(role, how, target, began, time.time()))
        if role == "redis":
            await self._until_redis_is_whole()

    async def _take_redis_away(self, luck):
        async with self._turns["redis"]:
            began = time.time()
            for server in self._redis.servers:
                server.kill()
            await asyncio.sleep(self._lease * (2 + luck))
            await asyncio.gather(*map(_revive, self._redis.servers))
            self.blows.append(Blow("redis", "away", "redis", began, time.time()))
            await self._until_redis_is_whole()

    async def _until_redis_is_whole(self):
        await until(lambda: asyncio.to_thread(self._redis.is_whole), "Redis to be whole", 90)

    async def _cut_pubsub(self, luck):
        async with self._turns["redis"]:
            self._redis.drop_subscribers()

    async def _drop_clients(self, luck):
        _pick(self._relays, luck).drop()

    async def _black_hole(self, luck):
        _pick(self._relays, luck).black_hole()


def _pick(options, luck):
    return options[int(luck * 1000) % len(options)]


async def _revive(process):
    await process.exited()
    process.start(wait=False)
    await until(lambda: _is_back(process), f"{process.log_path} to start again", 90)


def _is_back(process):
    """A role that starts with neither store says so and exits, and its supervisor starts it again."""
    try:
        return process.is_ready()
    except AssertionError:  # it has exited
        if "can't be used" not in process.log.splitlines()[-1]:
            raise
    process.start(wait=False)
    return False
