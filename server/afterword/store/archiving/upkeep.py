"""A hub's background work for history and files."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import structlog
from prometheus_client import Gauge

from afterword.core.errors import Refused
from afterword.store.archiving.checks import count_backlog
from afterword.store.archiving.members import split_member
from afterword.store.archiving.opening import cold_after, record_archive
from afterword.store.redis.keys import escape
from afterword.store.redis.schedule import Schedule
from afterword.store.redis.store import LOOK_EVERY, Store
from afterword.store.sessions.erasure import finish_erasures

if TYPE_CHECKING:
    from afterword.archive.database import Database

BACKLOG = Gauge(
    "afterword_archive_backlog", "Sessions and users with changes that the database has yet to get."
)
# Runs that end within this time share a transaction.
_WRITE_EVERY = 0.5
_RELEASE_EVERY = 3.0
log = structlog.get_logger()


async def keep_archive(store: Store, schedule: Schedule) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(schedule.when_due("erasing", partial(finish_erasures, store)))
        if store.files is not None:
            tasks.create_task(_repeat(store.files.expire, min(store.config.upload_ttl / 2, 600)))
        if (database := store.database) is None:
            return
        from afterword.store.archiving.outgoing import adopt_existing, archive_due, release_due

        rest = min(_WRITE_EVERY, cold_after(store.config) / 2)
        slower = min(_RELEASE_EVERY, cold_after(store.config) / 2)
        tasks.create_task(_repeat(partial(adopt_existing, store), LOOK_EVERY, until_done=True))
        tasks.create_task(schedule.when_due("unarchived", partial(archive_due, store, database), rest=rest))
        tasks.create_task(schedule.when_due("cooling", partial(release_due, store, database), rest=slower))
        tasks.create_task(schedule.when_due("wanted", partial(_bring_wanted, store, database)))
        tasks.create_task(_repeat(partial(_take_stock, store, database), LOOK_EVERY))
        if keep := store.config.keep_answers:
            tasks.create_task(_repeat(partial(_shrink_old_answers, store, database, keep), min(keep, 60)))


async def _bring_wanted(store: Store, database: "Database", partitions: list[int]) -> None:
    for claim in await store.call_each("claim_wanted", [(partition, {}) for partition in partitions]):
        for member in claim["members"]:
            await store.gate.bring_back(database, *split_member(member))


async def _take_stock(store: Store, database: "Database") -> None:
    await record_archive(store, database)
    BACKLOG.set(await count_backlog(store))
    await database.ping()


async def _shrink_old_answers(store: Store, database: "Database", keep: float) -> None:
    from afterword.archive.reads import has_whole_answers
    from afterword.archive.writes import shrink_some

    before = time.time() - keep
    while await has_whole_answers(database, before):
        freed: dict[int, list[dict[str, Any]]] = {}
        for (user, session), size in (await database.write(lambda it: shrink_some(it, before))).items():
            refund = {"user": escape(user), "session": escape(session), "bytes": size}
            freed.setdefault(store.keys.partition_of_user(user), []).append(refund)
        await store.call_each("refund", [(partition, {"freed": it}) for partition, it in freed.items()])


async def _repeat(work: Callable[[], Awaitable[object]], every: float, *, until_done: bool = False) -> None:
    while True:
        try:
            with suppress(Refused):  # whatever is unavailable has said so, once
                await work()
                if until_done:
                    return
        except Exception:
            log.exception("upkeep failed")
        await asyncio.sleep(every)
