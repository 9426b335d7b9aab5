"""A user's schedules, and their ticks. A tick's run and the schedule's next time are one change."""

import secrets
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import orjson
from typing_extensions import TypedDict

from afterword.core.accounts import account, tenant_of
from afterword.core.errors import Refused
from afterword.core.rules import quota, schedules
from afterword.core.rules.records import Schedule
from afterword.core.runs.submission import Submission
from afterword.core.wire.codec import short_digest
from afterword.core.wire.requests import ScheduleBody
from afterword.db.tables import storable
from afterword.store import runs
from afterword.store.alarm import each
from afterword.store.backlog import Backlog, Waiting
from afterword.store.changes.rows import load_schedule, load_user
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import LOOK_EVERY
from afterword.store.concurrency import holdings
from afterword.store.recovery import collect_revoked
from afterword.store.settings import find_agent
from afterword.store.store import Store

# A tick becomes a run only while its agent has fewer than this many that no worker has taken.
_QUEUED_AT_ONCE = 20
_FOR_WORKERS = 0.1
_TRIES_AGAIN_AFTER = 60.0


class Shown(TypedDict):
    name: str
    agent: str
    input: Any
    session: str | None
    cron: str | None
    words: str | None
    at: float | None
    timezone: str
    paused: bool
    paused_because: str | None
    next_at: float | None
    last_run: str | None


class Listed(Shown):
    user: str
    tenant: str | None


async def put(
    store: Store, user: str, name: str, wish: ScheduleBody, *, sets_context: bool, by_tick: bool = False
) -> Shown:
    """Unless it `sets_context`, the one that it has stays for as long as it asks the same.

    A tick that makes one can't run itself in a tight loop, undo a pause, or hide its failures.
    """
    if wish.agent is None:
        raise Refused("bad_request", "agent: Field required")
    await find_agent(store, agent := wish.agent)

    async def step(scope: Scope) -> Shown:
        scope.require("writer")
        old, fields = await scope.schedule(scope.user.key, name), wish.model_dump(exclude={"at", "agent"})
        fields["timezone"] = wish.timezone or scope.user.preferences.get("timezone") or "UTC"
        new = Schedule(user=scope.user.key, tenant=tenant_of(user), name=name, agent=agent, **fields)
        if old and by_tick:
            new.failures, new.paused, new.paused_because = old.failures, old.paused, old.paused_because
        schedules.set_times(
            scope, new, wish.at, scope.now + scope.config.min_schedule_interval if by_tick else 0
        )
        if old:
            is_same = (old.agent, old.input, old.session) == (new.agent, new.input, new.session)
            new.last_run, new.context = (
                old.last_run,
                old.context if is_same and not sets_context else new.context,
            )
        else:
            [(count,)] = await scope.fetch(
                "SELECT count(*) FROM afterword_schedule WHERE user_key = $1", new.user
            )
            if count >= (most := scope.config.max_schedules):
                raise Refused("too_large", f"A user may have {most} schedules at most. Delete one first.")
        if (size := len(orjson.dumps(new))) > (limit := scope.config.max_schedule_bytes):
            raise Refused("too_large", f"A schedule may have {limit} bytes at most, as JSON.")
        quota.count_submit(scope, size)
        scope.keep_schedule(new)
        return _shown(new)

    shown: Shown = await store.change_session(user, wish.session or secrets.token_hex(8), step, name=user)
    return shown


async def set_paused(store: Store, user: str, name: str, paused: bool) -> Shown:
    async def step(scope: Scope) -> Shown:
        if (schedule := await scope.schedule(scope.user.key, name)) is None:
            raise Refused("not_found", "There is no such schedule.")
        schedules.set_paused(scope, schedule, paused)
        scope.keep_schedule(schedule)
        return _shown(schedule)

    return await store.change(store.user_key(user), step)


async def remove(store: Store, user: str, name: str) -> None:
    key = store.user_key(user)
    await store.change(
        key, lambda scope: scope.transaction.writes.delete("schedule", key, short_digest(name))
    )


async def list_own(store: Store, user: str) -> list[Shown]:
    found = await store.database.fetch(
        "SELECT record FROM afterword_schedule WHERE user_key = $1", store.user_key(user)
    )
    return sorted((_shown(load_schedule(json)) for (json,) in found), key=lambda it: it["name"])


async def list_all(
    store: Store, tenant: str | None, after: str, limit: int
) -> tuple[list[Listed], str | None]:
    """For the operator, without what they ask. Also gives the `after` of the next page."""
    found = await store.database.fetch(
        "SELECT s.user_key || s.digest, s.record, u.name, u.tenant FROM afterword_schedule s "
        "JOIN afterword_user u ON u.key = s.user_key WHERE (s.user_key, s.digest) > ($1, $2) "
        f"{'AND u.tenant = $4' if tenant else ''} ORDER BY s.user_key, s.digest LIMIT $3",
        *(storable(after[:32]), storable(after[32:]), limit + 1, *([tenant] if tenant else [])),
    )
    page: list[Any] = [
        {**_shown(load_schedule(json)), "input": None, "user": name, "tenant": of}
        for _, json, name, of in found
    ]
    return page[:limit], found[limit - 1][0] if len(found) > limit else None


class Ticks:
    """Any number of hubs may do this: each tick runs in one of them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._backlogs: dict[str, Backlog] = {}
        self._next_search = 0.0

    async def fire(self) -> float | None:
        """Says when to look again."""
        store, now = self._store, self._store.now()
        if not any(it.queue for it in self._backlogs.values()) or now >= self._next_search:
            self._next_search = now + LOOK_EVERY
            due = await store.database.fetch(
                "SELECT DISTINCT agent FROM afterword_schedule WHERE due_at <= $1", now
            )
            self._backlogs = {it: self._backlogs.get(it) or Backlog(store, "schedules", it) for (it,) in due}
            for backlog in self._backlogs.values():
                await backlog.search()
        if any([await self._fire_some(it) for it in self._backlogs.values() if it.queue]):
            return store.now()
        if any(it.queue for it in self._backlogs.values()):
            return store.now() + _FOR_WORKERS
        [(at,)] = await store.database.fetch(
            "SELECT min(due_at) FROM afterword_schedule WHERE due_at > $1", now
        )
        return float(at) if at else None

    async def _fire_some(self, backlog: Backlog) -> bool:
        """A tenant that is at its own limit has one tick queued, and takes none of the others' room."""
        found = await self._store.database.fetch(
            "SELECT tenant, count(*) FROM afterword_run WHERE agent = $1 AND ready_at IS NOT NULL AND via = 'schedule' "
            "GROUP BY tenant",
            backlog.name,
        )
        held = await holdings(self._store) if any(tenant for tenant, _ in found) else []
        working = Counter(it.tenant for it in held if it.is_working)
        limited = {it.tenant for it in held if it.tenants_limit and working[it.tenant] >= it.tenants_limit}
        backlog.queue.set_working({account("", tenant): count + working[tenant] for tenant, count in found})
        full, taken = {account("", tenant) for tenant, _ in found if tenant in limited}, list[Waiting]()
        room = _QUEUED_AT_ONCE - sum(count for tenant, count in found if tenant not in limited)
        while len(taken) < room and (item := backlog.queue.take_unless_of(full)):
            taken.append(item)
        await each(*(_tick(self._store, it.owner, it.run.removeprefix(it.owner)) for it in taken))
        return bool(taken)


async def _tick(store: Store, key: str, digest: str) -> None:
    async def step(json: str, new: Submission, scope: Scope) -> Scope:
        if (schedule := await scope.schedule(key, name)) != load_schedule(json) or not schedule:
            return scope
        due_at, last = schedule.next_at, scope.transaction.find(schedule.last_run or "")
        schedules.plan_next(scope, schedule)
        try:
            if schedule.cron is None or last is None or last.ended_at is not None:
                run = await runs.accept(store, scope, store.run_id(new.user), new)
                schedules.note_tick(schedule, run)
                schedule.next_at = schedule.next_at if schedule.cron else None
        except Refused as refusal:
            if refusal.retry:
                schedule.next_at = max(due_at or 0, scope.now + _TRIES_AGAIN_AFTER)
            else:
                schedules.note_failure(scope, schedule, refusal.message)
        scope.keep_schedule(schedule)
        return scope

    for json, user in await store.database.fetch(
        "SELECT s.record, u.record FROM afterword_schedule s JOIN afterword_user u ON u.key = s.user_key "
        "WHERE s.user_key = $1 AND s.digest = $2 AND s.due_at <= $3",
        *(key, digest, store.now()),
    ):
        it, asker = load_schedule(json), load_user(user).name or ""
        name, session = it.name, it.session or f"schedule-{secrets.token_hex(8)}"
        asked = {"agent": it.agent, "input": it.input, "context": it.context, "locale": it.locale}
        new = Submission(user=asker, session=session, via="schedule", **asked)
        wants = replace(runs.wants_of(store, new), runs=[it.last_run] if it.last_run else [])
        await collect_revoked(
            store, await store.change_session(asker, session, partial(step, json, new), wants)
        )


def _shown(schedule: Schedule) -> Shown:
    fields: Any = {name: getattr(schedule, name) for name in Shown.__annotations__ if name != "words"}
    shown: Shown = fields | {"words": schedules.in_words(schedule)}
    return shown
