"""A hub's background work. Any number of hubs may do it at once."""

import asyncio
from functools import partial

from afterword.store import files, notices, retention, tenants
from afterword.store.alarm import keep_looking, repeat
from afterword.store.clock import Presence, Timers
from afterword.store.erasure import finish_erasures
from afterword.store.recovery import recover_lost_runs
from afterword.store.schedules import Ticks
from afterword.store.store import Store

_LONGEST_REST = 60.0


async def keep_up(store: Store) -> None:
    """Until canceled."""
    config = store.config
    work = [
        keep_looking(store, "timers", Timers(store).fire),
        keep_looking(store, "presence", Presence(store).look, every=10),
        keep_looking(store, "leases", partial(recover_lost_runs, store), every=config.lease / 4),
        repeat(partial(finish_erasures, store), 10),
        keep_looking(store, tenants.ERASURES, partial(tenants.finish_erasures, store), every=10),
        keep_looking(
            store, "retention", partial(retention.delete_old_conversations, store), every=_LONGEST_REST
        ),
        keep_looking(store, "schedules", Ticks(store).fire),
        keep_looking(store, notices.NOTICES, partial(notices.hand_out, store)),
        repeat(partial(retention.forget_old_bookkeeping, store), 10 * _LONGEST_REST),
    ]
    if store.blobs:
        work.append(repeat(partial(files.expire, store), min(config.upload_ttl / 2, _LONGEST_REST)))
    if keep := config.keep_answers:
        work.append(repeat(partial(retention.shrink_old_answers, store, keep), min(keep / 2, _LONGEST_REST)))
    async with asyncio.TaskGroup() as tasks:
        for each in work:
            tasks.create_task(each)
