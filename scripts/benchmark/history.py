"""The command line of scripts/bench-history. The runs that are timed are real, and the rest are copies of such."""

import argparse
import asyncio
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from typing import TypeVar

import asyncpg
import uvloop

from afterword.core.rules.accepting import PastRun
from afterword.store import attempts, sessions
from afterword.store.backlog import Backlog
from afterword.store.concurrency import holdings
from afterword.store.reading import read_snapshot

from .durable import Deployment, deployed

_SAMPLES, _SESSIONS, _TURNS = 100, 10, 10
_ANSWER = "Revenue grew in the north, while the margin fell. 收入增长，毛利下降。 " * 6
T = TypeVar("T")


async def _copy(database: asyncpg.Connection, table: str, where: str, times: int) -> None:
    """Each copy has other ids, which lie all over the indexes."""
    table = f"afterword_{table}"
    sql = "SELECT column_name FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position"
    ids = {"id", "run", "parent", "user_key", "conversation", "unended_in", "submit_key"}
    columns = [
        f"md5({name} || n)" if name in ids else f"{name} + 0.001 * n + 60" if name == "ready_at" else name
        for (name,) in await database.fetch(sql, table)
    ]
    await database.execute(
        f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table}, generate_series(1, {times}) n WHERE {where}"
    )


async def _fill(system: Deployment, stored: int, waiting: int) -> None:
    async def converse(user: str) -> None:
        for session in range(_SESSIONS):
            past = [
                PastRun(str(n), "plain_ask", f"Question {n}", _ANSWER, time.time() - 99 + n)
                for n in range(_TURNS)
            ]
            await sessions.import_runs(system.store, user, f"s{session}", past)

    await system.reach(
        await system.submit("durable_ask", _SAMPLES), "asked_at IS NOT NULL AND process IS NULL"
    )
    for role in ("producer", "hub"):  # they would work on the copies
        system.processes.pop(role).kill()
    await system.submit("plain_ask", _SAMPLES)
    await asyncio.gather(*(converse(f"user-{n}") for n in range(_SAMPLES)))
    database = await asyncpg.connect(system.database_url)
    for session, times in (
        ("<> 's'", stored // (_SAMPLES * _SESSIONS * _TURNS) - 1),
        ("= 's'", waiting // _SAMPLES - 1),
    ):
        conversations = f"SELECT id FROM afterword_conversation WHERE session {session}"
        await _copy(database, "conversation", f"session {session}", times)
        await _copy(database, "run", f"conversation IN ({conversations})", times)
        runs = f"run IN (SELECT id FROM afterword_run WHERE id LIKE 'r\\_%' AND conversation IN ({conversations}))"
        await _copy(database, "draft", runs, times)
        await _copy(database, "event", runs, times)
    await database.execute("VACUUM ANALYZE")
    await database.execute("CHECKPOINT")
    await database.close()


async def _sample(system: Deployment, backlog: Backlog, user: str, times: dict[str, list[float]]) -> None:
    async def timed(name: str, work: Awaitable[T]) -> T:
        began = time.perf_counter()
        result = await work
        times[name].append(1000 * (time.perf_counter() - began))
        return result

    async def claim() -> object:
        await holdings(store)
        await backlog.still_waiting([backlog.queue.take()])
        sql = "SELECT id, user_key, ready_at FROM afterword_run WHERE agent = $1 AND ready_at > 0"
        # Not the one that it chose, as a copy's record is not its own.
        [original] = await store.database.fetch(f"{sql} ORDER BY ready_at LIMIT 1", backlog.name)
        return await attempts.begin(store, attempts.Job("start", backlog.name, *original), user)

    store = system.store
    listed = await timed("Listing", sessions.search_sessions(store, user, "", None, 50))
    found = await timed("Searching", sessions.search_sessions(store, user, "毛利", None, 1))
    opened = await timed("Opening", read_snapshot(store, user, "s5"))
    sizes = len(listed["sessions"]), len(found["sessions"]), len(opened["runs"])
    if not await timed("Claiming", claim()) or sizes != (_SESSIONS, 1, _TURNS):
        raise SystemExit("A result was wrong.")


async def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/bench-history", description="Compares a database with a tenth of it."
    )
    parser.add_argument("--stored", type=int, default=1_000_000, help="ended runs; default: %(default)s")
    parser.add_argument(
        "--waiting", type=int, default=100_000, help="queued, and as many parked; default: %(default)s"
    )
    args = parser.parse_args()
    async with AsyncExitStack() as stack:
        systems = [await stack.enter_async_context(deployed()) for _ in range(2)]
        await asyncio.gather(
            *(
                _fill(it, args.stored // part, args.waiting // part)
                for it, part in zip(systems, (10, 1), strict=True)
            )
        )
        times: list[dict[str, list[float]]] = [defaultdict(list), defaultdict(list)]
        backlogs = [Backlog(it.store, "start", "plain_ask") for it in systems]
        await asyncio.gather(*(it.search() for it in backlogs))  # as a worker does when it starts
        for number in range(_SAMPLES):  # by turns, so that both meet the same machine
            for system, backlog, own in zip(systems, backlogs, times, strict=True):
                await _sample(system, backlog, f"user-{number}", own)
    print(f"| Median of {_SAMPLES}, in ms | A tenth | The whole | Ratio |\n" + "| --- " * 4 + "|")
    for name in times[0]:
        small, large = (statistics.median(own[name]) for own in times)
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.2f} |")


if __name__ == "__main__":
    uvloop.run(main())
