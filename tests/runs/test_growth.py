"""Work is counted in SQLite's steps and in bytes, which don't depend on how busy the machine is."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from afterword.core.runs.submission import Submission
from afterword.core.wire.jobs import JobBatch
from afterword.store import runs
from afterword.store.opening import open_store
from afterword.store.reading import read_run, read_snapshot
from afterword.store.sessions import search_sessions
from tests.harness.databases import new_database
from tests.harness.servers import Single
from tests.harness.stack import Stack
from tests.harness.writing import writing


class Desk:
    def __init__(self, store, redis, counts):
        self.store, self.redis, self.counts = store, redis, counts

    async def add_run(self, session):
        job = await runs.submit(self.store, Submission(user="u", session=session, agent="job"), is_job=True)
        await runs.write_batch(self.store, job.run, "u", JobBatch(batch=1, events=[{"type": "run.ended"}]))

    async def visit(self, session, pieces=1):
        """The cost of all that happens around one answer."""
        before = self._totals()
        async with writing(self.store, "u", session) as writer:
            for _ in range(pieces):
                writer.add_text("word " * 200)
                await writer.flush()
        assert len((await read_run(self.store, writer.run, "u"))["text"]) == 1000 * pieces
        await read_snapshot(self.store, "u", session)
        await search_sessions(self.store, "u", "", None, 50)
        return self._totals() - before

    def _totals(self):
        stats = self.redis.info("stats")
        return self.counts + Counter(redis=stats["total_net_input_bytes"] + stats["total_net_output_bytes"])


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    counts, connect = Counter(), sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: counts.update(steps=1), 20)
        connection.set_trace_callback(lambda statement: counts.update(sent=len(statement)))
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    with closing(Single(tmp_path)) as redis:
        stack = Stack(redis, tmp_path, database_url=new_database(tmp_path, "sqlite"))
        async with open_store(stack.config(max_submits_per_minute=10_000)) as store:
            desk = Desk(store, redis.servers[0].client, counts)
            await desk.visit("loads the script")
            yield desk


async def test_a_megabyte_answer_costs_ten_times_a_tenth_of_it(desk):
    small, large = await desk.visit("small", 100), await desk.visit("large", 1000)
    assert all(large[it] < 12 * small[it] for it in ("steps", "sent", "redis")), (small, large)


@pytest.mark.parametrize("session", [lambda number: "one", str], ids=["runs", "sessions"])
async def test_an_answer_costs_the_same_after_two_thousand_as_after_two_hundred(desk, session):
    costs = []
    for start, stop in ((0, 200), (200, 2000)):
        for first in range(start, stop, 20):
            await asyncio.gather(*(desk.add_run(session(number)) for number in range(first, first + 20)))
        costs.append(await desk.visit("one"))
    assert all(costs[1][it] < 1.25 * costs[0][it] for it in ("steps", "sent", "redis")), costs
