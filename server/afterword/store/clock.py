"""A hub's work by the clock: runs' timers, and canceling the runs whose user has gone."""

import asyncio
import math

from afterword.core.rules import stopping, timers
from afterword.core.rules.records import Run
from afterword.store.alarm import each
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import LOOK_EVERY
from afterword.store.recovery import collect_revoked
from afterword.store.roster import reachable_since
from afterword.store.store import Store

_TIMERS_AT_ONCE = 200
# After an outage of the database, a run that was finished meanwhile gets to say so before its deadline is fired.
_CATCH_UP_TIME = 1.0
# After an outage of Redis, every hub gets to say again whom it has.
_RESUBSCRIBE_TIME = 2.0


class Timers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._first_heard_at = store.heard_since

    async def fire(self) -> float | None:
        """Any number of hubs may do this: each timer fires in one of them."""
        store, now = self._store, self._store.now()
        since = reachable_since(store)
        if since != self._first_heard_at and now < since + _CATCH_UP_TIME:
            return now + _CATCH_UP_TIME / 4
        return await fire_timers(store, max(since, now - store.redis.up_for if store.redis else -math.inf))


async def fire_timers(store: Store, reachable_since: float = -math.inf) -> float | None:
    """Says when the next is due."""

    async def step(scope: Scope, run: Run) -> tuple[Scope, bool]:
        due = {timer for timer, at in timers.timers(run, scope.config).items() if at <= scope.now}
        if due & {"detach", "reassure", "question"}:
            await scope.learn_durations(run.agent)
        if "collect" not in due:
            timers.fire_due(scope, run, reachable_since)
        run.looked_at_by = None
        scope.transaction.touch(run)  # its time may have been worked out with other settings
        return scope, "collect" in due

    async def fire(run: str, owner: str) -> None:
        scope, is_overdue = await store.change_run(run, owner, step, even_if_erased=True)
        await collect_revoked(store, scope, is_overdue=is_overdue)

    now = store.now()
    soon = await store.database.fetch(
        f"SELECT id, user_key, wake_at FROM afterword_run WHERE wake_at < $1 ORDER BY wake_at LIMIT {_TIMERS_AT_ONCE}",
        now + 2 * LOOK_EVERY,
    )
    await each(*(fire(run, owner) for run, owner, at in soon if at <= now))
    return now if soon and soon[0][2] <= now else soon[0][2] if soon else None


class Presence:
    """For `on_disconnect="cancel"`. Nobody counts as having left while Redis can't say who is there."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._absent_since: dict[str, float] = {}

    async def look(self) -> float | None:
        store, earlier, self._absent_since = self._store, self._absent_since, {}
        found = await store.database.fetch(
            "SELECT id, user_key, conversation, cancel_after, watched FROM afterword_run WHERE cancel_after IS NOT NULL"
        )
        if not (found and store.logs and store.redis):
            return None
        if store.redis.up_for < _RESUBSCRIBE_TIME and store.redis.has_been_down:
            return store.now() + _RESUBSCRIBE_TIME / 4
        presence, now = await asyncio.gather(*(store.logs.is_watched(row[2]) for row in found)), store.now()
        changes = []
        for (run, owner, _, grace, was_watched), is_watched in zip(found, presence, strict=True):
            if is_watched and not was_watched:
                changes.append(store.change_run(run, owner, _note_watched))
            elif was_watched and not is_watched:  # a run that nobody ever watched has no connection to lose
                self._absent_since[run] = earlier.get(run, now)
                if now - self._absent_since[run] >= grace:
                    changes.append(self._abandon(run, owner))
        await each(*changes)
        return now + (0.1 if self._absent_since else max(0.1, min(1, *(row[3] / 4 for row in found))))

    async def _abandon(self, run: str, owner: str) -> None:
        def step(scope: Scope, run: Run) -> Scope:
            if not run.detached:
                stopping.stop(scope, run, "canceled", "disconnected")
            return scope

        await collect_revoked(self._store, await self._store.change_run(run, owner, step))


def _note_watched(scope: Scope, run: Run) -> None:
    run.watched = True
