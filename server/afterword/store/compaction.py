"""Folding logs into stored runs, so that stored size follows the answers' length and not their token count."""

from contextlib import suppress
from urllib.parse import unquote

import orjson

from afterword.core.errors import Refused
from afterword.core.fold import fold
from afterword.core.run import Event, expired
from afterword.store.log import call_on_session
from afterword.store.store import Store

_CHORES_AT_ONCE = 50
_PAGE_EVENTS = 1024
_STEP_BYTES = 8 * 1024 * 1024


async def do_chores(store: Store, lane: list[int]) -> bool:
    """Folds, trims and expires what is due in these partitions. True if more is due."""
    due = await store.due(lane, "chores")
    results = await store.call_each("claim_chores", [(each, {"limit": _CHORES_AT_ONCE}) for each in due])
    for result in results:
        for chore in result["chores"]:
            with suppress(Refused):  # it comes due again, and must not keep the others waiting
                await compact(store, unquote(chore["user"]), unquote(chore["session"]), chore.get("expire"))
    return any(result["more"] for result in results)


async def compact(store: Store, user: str, session: str, expire: str | None = None) -> None:
    """Safe beside any other step: if the session has changed underneath, nothing is stored."""
    tail = await call_on_session(store, "read_unfolded", user, session)
    events = await _read_events(store, user, session, tail["folded"], tail["seq"])
    touched = list({event["run"] for event in events} | ({expire} if expire else set()))
    stored = []
    if touched:
        async with store.redis(store.keys.partition_of_user(user)) as redis:
            stored = await redis.mget([f"{store.keys.run(run)}:object" for run in touched])
    runs = fold({run: orjson.loads(json) for run, json in zip(touched, stored, strict=True) if json}, events)
    if expire in runs and runs[expire]["ended_at"] is not None:
        runs[expire] = expired(runs[expire])
    else:
        expire = None  # its end lies beyond this step; the chore comes due again
    await call_on_session(
        store,
        "store_fold",
        user,
        session,
        epoch=tail["epoch"],
        revision=tail["revision"],
        seq=tail["folded"] + len(events),
        objects={run: orjson.dumps(value) for run, value in runs.items()},
        expire=expire,
    )


async def _read_events(store: Store, user: str, session: str, after: int, last: int) -> list[Event]:
    key, events, size = f"{store.keys.session(user, session)}:log", list[Event](), 0
    while after + len(events) < last and size < _STEP_BYTES:
        async with store.redis(store.keys.partition_of_user(user)) as redis:
            entries = await redis.xrange(key, f"0-{after + len(events) + 1}", f"0-{last}", _PAGE_EVENTS)
        if not entries:
            break
        page = b"[{" + b",{".join([fields[1] for _, fields in entries]) + b"]"
        events += orjson.loads(page)
        size += len(page)
    return events
