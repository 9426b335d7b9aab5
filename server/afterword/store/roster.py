"""The processes that are up. A worker's heartbeat is also the lease on all its runs."""

import asyncio
import math
import os
import socket
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import orjson

from afterword.core.errors import Refused
from afterword.db.database import Connection, Database
from afterword.db.opening import database_of
from afterword.db.tables import Writes, storable
from afterword.live.advice import operators_log
from afterword.store.changes.rows import json_text
from afterword.store.opening import pair, set_clock
from afterword.store.settings import find_agent, forget_agents
from afterword.store.store import Store, patiently

HOUR = 3600

_LONGEST_PAUSE = 2.0
_LISTED_FOR = 3 * _LONGEST_PAUSE
_CLOCK_EVERY = 30.0
_COUNTS_LOCK = int.from_bytes(b"counting") >> 1


@asynccontextmanager
async def present(store: Store, role: str, status: Callable[[], dict[str, Any]]) -> AsyncIterator[None]:
    """Inside, this process is listed, and its leases hold."""
    name = f"{role}@{socket.gethostname()}#{os.getpid()}"
    operators_log.is_open = store.database.reports_trouble = True

    async def renew(*, is_last: bool = False) -> None:
        await _renew_row(store, {"name": name, "role": role, **status()}, is_last)

    async def keep_renewing() -> None:
        while True:
            await asyncio.sleep(min(_LONGEST_PAUSE, store.config.lease / 4))
            await patiently(renew)

    async def keep_in_step() -> None:
        """Apart from the heartbeat, which a silent Redis must not hold up."""
        clock_set_at = store.now()
        while True:
            await asyncio.sleep(_LONGEST_PAUSE / 2)
            if not await pair(store):
                operators_log.say("Other processes use this Redis with another AFTERWORD_DATABASE_URL.")
            with suppress(Refused):
                await store_counts(store)
                if abs(store.now() - clock_set_at) > _CLOCK_EVERY:
                    await set_clock(store)
                    clock_set_at = store.now()

    await pair(store)
    await patiently(renew)
    tasks = [asyncio.create_task(keep_renewing()), asyncio.create_task(keep_in_step())]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(1):
                await renew(is_last=True)
                await store_counts(store)


def reachable_since(store: Store) -> float:
    """Since when this process has had the database. Others' silence before that may have been no fault of theirs."""
    return store.heard_since if store.now() - store.heard_at < store.config.lease / 2 else math.inf


@asynccontextmanager
async def own_heartbeat(store: Store) -> AsyncIterator[Callable[[], Any]]:
    """For another thread, while the event loop is blocked. It has a connection of its own."""
    database: Database = database_of(store.config)

    async def renew() -> None:
        with suppress(Refused):
            sql = "UPDATE afterword_process SET seen_at = $1, alive_until = $2 WHERE id = $3"
            await database.execute(sql, store.now(), store.now() + store.config.lease, store.process)

    try:
        yield renew
    finally:
        await database.aclose()


async def list_processes(store: Store) -> list[dict[str, Any]]:
    sql = "SELECT status, seen_at FROM afterword_process WHERE seen_at > $1"
    found = await store.database.fetch(sql, store.now() - _LISTED_FOR)
    return sorted(({**orjson.loads(status), "at": at} for status, at in found), key=lambda it: it["name"])


async def remove_agent(store: Store, name: str) -> None:
    """Takes an agent that is no longer deployed off the list. Its runs stay."""
    await find_agent(store, name)
    if workers := [each["name"] for each in await list_processes(store) if name in each.get("agents", ())]:
        raise Refused("conflict", f"{name!r} is still deployed. First stop {', '.join(workers)}.")
    await forget_agents(store, [name])


async def store_counts(store: Store) -> None:
    """They are only statistics, so those of a process that dies or finds no database are lost."""
    counts, hour = Counter(store.counts), int(store.now() // HOUR)
    store.counts.clear()

    async def add(connection: Connection) -> None:
        for name, count in counts.items():
            await connection.fetch(
                "INSERT INTO afterword_count VALUES ($1, $2, $3) "
                "ON CONFLICT (hour, name) DO UPDATE SET count = afterword_count.count + excluded.count",
                *(hour, storable(name), count),
            )

    if counts:
        await store.database.write(add, [_COUNTS_LOCK])


async def _renew_row(store: Store, status: dict[str, Any], is_last: bool) -> None:
    # Roles may share a store, as under `afterword dev`. Leases name the worker's row.
    id = store.process if status["role"] == "worker" else f"{store.process} {status['role']}"

    async def write(connection: Connection) -> None:
        writes, now = Writes(), store.now()  # after any wait for the database
        seen_at, until = (0, now) if is_last else (now, now + store.config.lease)
        writes.put("process", id=id, seen_at=seen_at, alive_until=until, status=json_text(status))
        await connection.apply(writes)

    await store.database.write(write)
    store.heard_since = min(reachable_since(store), store.now())
    store.heard_at = store.now()
