"""Getting a run back from a writer that is shut out or lost, with the last words that it left in the log."""

from contextlib import suppress
from functools import partial

from afterword.core.errors import Refused
from afterword.core.rules import attempts
from afterword.core.rules.records import Run
from afterword.live.log import UNKNOWN_EPOCH
from afterword.store.alarm import each
from afterword.store.attempts import Logged, Save, take_output
from afterword.store.changes.rows import load_run
from afterword.store.changes.scope import Scope
from afterword.store.reading import Stored, recent_entries, unsaved
from afterword.store.roster import reachable_since
from afterword.store.store import Store

_RUNS_AT_ONCE = 500


async def collect_revoked(store: Store, scope: Scope, *, is_overdue: bool = False) -> None:
    """After a change that may have revoked leases. If the log can't tell, the writer gets time to save for itself."""
    revoked = [run for run in scope.runs.values() if run.lease and "revoked_at" in run.lease]
    if revoked and scope.announced:
        await scope.announced
    with suppress(Refused):  # then its timer does it
        await each(*(_collect(store, run, scope.conversation.version, is_overdue) for run in revoked))


async def last_words(store: Store, run: Run, version: int) -> Save | None:
    """What its writer has put in the log and not saved, once the log has that version. None if the log can't tell."""
    assert run.lease is not None
    with suppress(Refused):
        if (
            store.logs
            and (head := await store.logs.reach(run.conversation, version)).base <= run.lease["saved_at"]
        ):
            entries = unsaved(
                run.lease,
                await recent_entries(store.logs, run.conversation, head, [Stored(run)], head.version),
            )
            logged = [Logged(entry.version, entry.batch, entry.events()) for entry in entries]
            return Save(number=0, logged=logged, relies_on=head.epoch if logged else "", wrote_at=store.now())
    return None


async def recover_lost_runs(store: Store) -> float | None:
    """A worker is lost once it has been silent for a lease, and this process has had the database for all that time.

    A heartbeat can be held up behind its worker's own saves, so beginning or saving any run breaks the silence too.
    """
    now, lease = store.now(), store.config.lease
    if (judges_from := reachable_since(store) + lease) > now:
        return min(judges_from, now + lease / 4)
    found = await store.database.fetch(
        "SELECT r.record FROM afterword_process p CROSS JOIN afterword_run r "
        f"WHERE r.process = p.id AND p.alive_until < $1 LIMIT {_RUNS_AT_ONCE}",
        now,
    )
    held = [(run, run.lease) for (record,) in found if (run := load_run(record)).lease]
    busy = {it["process"] for _, it in held if it["renewed_at"] + lease >= now}
    lost = [run for run, it in held if it["process"] not in busy]
    if reachable_since(store) + lease <= now:
        await each(*(_lose_if_silent(store, run.id, run.user) for run in lost))
    return now if lost and len(found) == _RUNS_AT_ONCE else now + lease / 4


async def lose(store: Store, run: str, owner: str, token: str) -> None:
    """If the attempt with that token still has it."""

    def step(scope: Scope, run: Run) -> Scope:
        if run.is_held_by(token):
            attempts.lose(scope, run, scope.now)
        return scope

    await collect_revoked(store, await store.change_run(run, owner, step))


async def _lose_if_silent(store: Store, run: str, owner: str) -> None:
    """A worker that was held up may be back by now."""

    async def step(scope: Scope, run: Run) -> Scope:
        sql, seconds = "SELECT alive_until FROM afterword_process WHERE id = $1", scope.config.lease
        if run.lease:
            for (until,) in await scope.transaction.connection.fetch(sql, run.lease["process"]):
                if (heard_at := max(until - seconds, run.lease["renewed_at"])) + seconds < scope.now:
                    attempts.lose(scope, run, heard_at)
        return scope

    await collect_revoked(store, await store.change_run(run, owner, step))


async def _collect(store: Store, run: Run, version: int, is_overdue: bool) -> None:
    def step(token: str, words: Save, scope: Scope, run: Run) -> None:
        if run.lease and run.lease["token"] == token:
            take_output(scope, run, words)
            attempts.release(scope, run, "lost")

    assert run.lease is not None
    if (words := await last_words(store, run, version)) or is_overdue:
        collected = partial(step, run.lease["token"], words or Save(number=0, relies_on=UNKNOWN_EPOCH))
        await store.change_run(run.id, run.user, collected, drafts=[run.id])
