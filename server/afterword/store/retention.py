"""What goes by age: KEEP_ANSWERS, DELETE_AFTER, and the store's own bookkeeping."""

from functools import partial
from typing import Any

from afterword.core.rules.draft import expired
from afterword.core.rules.records import Run
from afterword.core.runs.journal import remote_answer_name
from afterword.core.wire.codec import short_digest
from afterword.live.log import UNKNOWN_EPOCH
from afterword.store import notices
from afterword.store.alarm import each
from afterword.store.changes.scope import Scope
from afterword.store.erasure import erase_conversation
from afterword.store.files import purge
from afterword.store.roster import HOUR
from afterword.store.store import Store

_AT_ONCE = 50
# A conversation is in use while a run is unended, and was last used when its last run ended.
_IS_UNUSED = """c.updated_at < $1 AND NOT EXISTS (
    SELECT 1 FROM afterword_run r WHERE r.conversation = c.id AND (r.ended_at IS NULL OR r.ended_at >= $1))"""


async def shrink_old_answers(store: Store, keep: float) -> None:
    sql = (
        "SELECT r.id, r.user_key FROM afterword_draft d JOIN afterword_run r ON r.id = d.run "
        f"WHERE d.whole_since < $1 ORDER BY d.whole_since LIMIT {_AT_ONCE}"
    )
    while found := await store.database.fetch(sql, store.now() - keep):
        await each(*(store.change_run(run, owner, _shrink, drafts=[run]) for run, owner in found))


async def delete_old_conversations(store: Store) -> float | None:
    """A tenant's own `delete_after` goes before the deployment's. Says when to look again."""
    own = "afterword_tenant WHERE delete_after IS NOT NULL"
    limits: list[Any] = [
        ("c.tenant = $2", *it) for it in await store.database.fetch(f"SELECT delete_after, name FROM {own}")
    ]
    if store.config.delete_after:
        limits.append(
            (f"(c.tenant IS NULL OR c.tenant NOT IN (SELECT name FROM {own}))", store.config.delete_after)
        )
    for limit in limits:
        await _delete_unused(store, *limit)
    return store.now() + max(1, min(limit[1] for limit in limits) / 2) if limits else None


async def _delete_unused(store: Store, whose: str, keep: float, *tenant: str) -> None:
    async def is_unused(before: float, scope: Scope) -> bool:
        sql = f"SELECT 1 FROM afterword_conversation c WHERE {_IS_UNUSED} AND c.id = $2"
        return bool(await scope.fetch(sql, before, scope.conversation.id))

    sql = f"SELECT user_key, id, session FROM afterword_conversation c WHERE {whose} AND {_IS_UNUSED} LIMIT {_AT_ONCE}"
    while found := await store.database.fetch(sql, before := store.now() - keep, *tenant):
        await each(
            *(
                erase_conversation(store, owner, id, name, partial(is_unused, before))
                for owner, id, name in found
            )
        )
        await purge(store)
    await notices.delete_old(store, whose, store.now() - keep, *tenant)


async def forget_old_bookkeeping(store: Store) -> None:
    now, execute = store.now(), store.database.execute
    await execute("DELETE FROM afterword_cached WHERE stored_at < $1", now - store.config.result_ttl)
    await execute("DELETE FROM afterword_count WHERE hour < $1", int(now // HOUR) - 24)
    await execute(
        "DELETE FROM afterword_process WHERE alive_until < $1 "
        "AND NOT EXISTS (SELECT 1 FROM afterword_run WHERE process = afterword_process.id)",
        now - 24 * HOUR,
    )


async def _shrink(scope: Scope, run: Run) -> None:
    draft, _ = await scope.transaction.draft(run.id)
    assert draft.run is not None
    draft.run, run.expired = expired(draft.run), True
    draft.calls = [{**call, "label": None, "message": None} for call in draft.calls]
    scope.transaction.writes.delete("event", run.id)
    scope.keep_draft(run, draft)
    freed = await scope.transaction.connection.fetch(
        "DELETE FROM afterword_state WHERE conversation = $1 AND digest = $2 RETURNING bytes",
        *(run.conversation, short_digest(remote_answer_name(run.id))),
    )
    scope.users[scope.conversation.user].bytes -= sum(size for (size,) in freed)
    if scope.now - (run.ended_at or 0) < 2 * scope.config.log_retention:  # the log may still have the text
        scope.relies_on = UNKNOWN_EPOCH
