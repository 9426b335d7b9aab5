"""A hub and a worker in the test's own process, on a real Redis, with a clock that moves only when it is told to."""

import asyncio
import math
import time
from contextlib import asynccontextmanager
from functools import partial

from afterword.hub import service as hub_role
from afterword.store import retention
from afterword.store.clock import Presence, fire_timers
from afterword.store.opening import open_store
from afterword.store.reading import read_stored, read_versions, read_whole
from afterword.worker import service as worker_role
from tests.harness.agents import app
from tests.harness.processes import until
from tests.harness.stack import Hub

# A jump of the clock must not look like a worker's silence.
LEASE = 10 * 86400
_NEXT_TIMER = "SELECT min(wake_at) FROM afterword_run"
_WRITERS = "SELECT id, process, conversation FROM afterword_run WHERE process IS NOT NULL"


class ClockedHub(Hub):
    def __init__(self, store, port):
        self.store, self.port, self.url = store, port, f"http://127.0.0.1:{port}"
        self._presence = Presence(store)

    async def advance(self, seconds):
        """Fires each timer at its own time, and then does the upkeep that has come due."""
        store = self.store
        await self.let_writers_save()
        await self._presence.look()
        end = round(store.now() + seconds, 3)
        while (at := (await store.database.fetch(_NEXT_TIMER))[0][0]) and round(at, 3) <= end:
            set_time(store, max(store.now(), math.ceil(at * 1000) / 1000))
            await fire_timers(store)
        set_time(store, end)
        await self._presence.look()
        if store.config.keep_answers:
            await retention.shrink_old_answers(store, store.config.keep_answers)
        await retention.delete_old_conversations(store)

    async def reaches(self, user, run, condition):
        """The run, once the condition holds for it. Unlike a long poll, this doesn't count as being there."""

        async def is_so():
            return condition(found := await self.run(user, run)) and found

        return await until(is_so, f"{run} to get further")

    async def let_writers_save(self):
        """They save by real time, and would have done so before the next timer."""
        store = self.store

        async def have_saved():
            behind = False
            for run, process, conversation in await store.database.fetch(_WRITERS):
                [saved] = await store.database.read(partial(read_whole, runs=[run]))
                if len((await read_stored(store, run)).events) > len(saved.events):
                    store.hints.send(f"worker:{process}", run)
                    behind = True
                stored = (await read_versions(store, [conversation]))[conversation]
                behind |= (head := await store.logs.look(conversation)) is None or head.version < stored
            return not behind

        await until(have_saved, "the writers to save")


def set_time(store, now):
    store.clock, store.skew = lambda: now, 0


@asynccontextmanager
async def clocked_hub(stack, *, worker=True, app=app):
    stop = asyncio.Event()
    async with open_store(stack.config(lease=LEASE, drain_timeout=0)) as store, asyncio.TaskGroup() as tasks:
        set_time(store, float(int(time.time())))
        listener, ready = hub_role.bind("127.0.0.1", 0), asyncio.Queue()
        roles = [hub_role.serve(store, listener, stop, on_ready=lambda: ready.put_nowait(None))]
        if worker:
            roles.append(worker_role.serve(app, store, stop, lambda: ready.put_nowait(None)))
        for role in roles:
            tasks.create_task(role)
        for _ in roles:
            await ready.get()
        try:
            yield ClockedHub(store, listener.getsockname()[1])
        finally:
            stop.set()
