"""The seeded schedule. Every kind of fault comes once before any comes twice."""

import asyncio
from collections import Counter, defaultdict
from functools import partial

from tests.harness.processes import until


class Faults:
    def __init__(self, random, redis, roles, relays, conversations, lease):
        self.done = Counter()
        self._random, self._redis, self._roles = random, redis, roles
        self._relays, self._conversations, self._lease = relays, conversations, lease
        # One fault at a time for each role, so that its other process carries on.
        self._turns = defaultdict(asyncio.Lock)
        self._kinds = {
            **{
                f"{how} {role}": partial(self._hit, role, how)
                for role in roles
                for how in ("kill", "freeze", "restart")
            },
            "kill redis": partial(self._hit, "redis", "kill"),
            "freeze redis": partial(self._hit, "redis", "freeze"),
            "cut pub/sub": self._cut_pubsub,
            "drop clients": self._drop_clients,
            "black-hole clients": self._black_hole,
        }

    async def strike(self, seconds, every, only=None):
        deck = []
        async with asyncio.TaskGroup() as tasks:
            for _ in range(int(seconds / every)):
                kinds = only or list(self._kinds)
                deck = deck or self._random.sample(kinds, len(kinds))
                self.done[kind := deck.pop()] += 1
                tasks.create_task(self._kinds[kind](self._random.random()))
                await asyncio.sleep(every)

    async def _hit(self, role, how, luck):
        async with self._turns[role]:
            processes = self._redis.primaries if role == "redis" else self._roles[role]
            process = processes[int(luck * 1000) % len(processes)]
            # Long enough for a replica to take over, where there is one.
            outage = 5 if role == "redis" and len(self._redis.servers) > 1 else 1
            if how == "freeze":
                process.freeze()
                await asyncio.sleep(self._lease * (0.5 + luck if role != "worker" else 1.3 + luck / 2))
                process.thaw()
            else:
                process.kill() if how == "kill" else process.terminate()
                await process.exited()
                await asyncio.sleep(outage if how == "kill" else 0)
                process.start(wait=False)
                await until(lambda: _is_back(process), f"{role} to start again", 90)
            if role == "redis":
                await until(lambda: asyncio.to_thread(self._redis.is_whole), "Redis to be whole", 90)

    async def _cut_pubsub(self, luck):
        async with self._turns["redis"]:
            self._redis.drop_subscribers()

    async def _drop_clients(self, luck):
        for conversation in self._conversations[int(luck * 2) :: 2]:
            if conversation.client:
                conversation.client.socket.transport.abort()

    async def _black_hole(self, luck):
        for relay in self._relays:
            relay.black_hole()


def _is_back(process):
    """A role that starts while Redis is down says so and exits, and its supervisor starts it again."""
    try:
        return process.is_ready()
    except AssertionError:  # it has exited
        if "can't be used" not in process.log.splitlines()[-1]:
            raise
    process.start(wait=False)
    return False
