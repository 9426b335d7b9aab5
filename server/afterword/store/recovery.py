"""Getting a run back from a writer that is shut out or lost, with the last words that it left in the log."""

from contextlib import suppress
from functools import partial

from afterword.core.errors import Refused
from afterword.core.rules import attempts
from afterword.core.rules.records import Run
from afterword.live.log import UNKNOWN_EPOCH
from afterword.store.alarm import each
from afterword.store.attempts import Logged, Save, take_output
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
            return Save(number=0, logged=logged, relies_on=head.epoch if logged else "", spoke_at=store.now())
    return None


async def recover_lost_runs(store: Store) -> float | None:
    """A worker is lost once its heartbeat is a lease old, and this process has had the database for all that time."""
    now, lease = store.now(), store.config.lease
    if (judges_from := reachable_since(store) + lease) > now:
        return min(judges_from, now + lease / 4)
    lost = await store.database.fetch(
        "SELECT r.id, r.user_key, p.id, p.alive_until FROM afterword_process p CROSS JOIN afterword_run r "
        f"WHERE r.process = p.id AND p.alive_until < $1 LIMIT {_RUNS_AT_ONCE}",
        now,
    )
    if reachable_since(store) + lease <= now:
        await each(*(lose(store, run, owner, process, until - lease) for run, owner, process, until in lost))
    return now if len(lost) == _RUNS_AT_ONCE else now + lease / 4


async def lose(store: Store, run: str, owner: str, holder: str, last_heard_at: float) -> None:
    """If that process, or the attempt with that token, still has it."""

    def step(scope: Scope, run: Run) -> Scope:
        if run.lease and holder in (run.lease["process"], run.lease["token"]):
            attempts.lose(scope, run, last_heard_at)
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
