"""Erasing a conversation or a user, and ending a user's tokens."""

import asyncio
import math
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from afterword.core.errors import Refused
from afterword.core.rules import ending, members, schedules, stopping
from afterword.core.rules.records import User
from afterword.store import files, slack
from afterword.store.alarm import each
from afterword.store.attempts import Save, take_output
from afterword.store.changes import rows
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.members import withdraw_everywhere
from afterword.store.recovery import last_words
from afterword.store.store import Store

REVOCATIONS = "revocations"

_CONVERSATIONS_AT_ONCE = 20
_ANNOUNCED_ITEMS = 200
_LONGEST = 120.0
_TAKEN_UP_AFTER = 10.0
_NEED_THE_RULES = f"""
SELECT id FROM afterword_run r WHERE conversation = $1 AND (hook_at IS NOT NULL OR EXISTS (
    SELECT 1 FROM afterword_delivery d WHERE d.run = r.id AND d.queue = '~webhook' AND d.state <> 'sent'))
UNION SELECT * FROM (SELECT id FROM afterword_run WHERE conversation = $1 AND inbox_position IS NOT NULL
    ORDER BY position DESC LIMIT {_ANNOUNCED_ITEMS}) AS announced
"""

Condition = Callable[[Scope], Awaitable[bool]]


async def erase_session(store: Store, user: str, session: str) -> None:
    await erase_conversation(store, store.user_key(user), store.conversation_id(user, session), session)
    await _clear_away(store)


async def erase_without_trace(store: Store, user: str, session: str) -> None:
    """For a trial's own user, who has no other session. No webhook hears of it."""

    async def keep_quiet(scope: Scope) -> bool:
        scope.has_webhook = False
        return True

    await erase_conversation(
        store, key := store.user_key(user), store.conversation_id(user, session), session, keep_quiet
    )
    await store.database.execute("DELETE FROM afterword_user WHERE key = $1", key)
    await store.database.execute("DELETE FROM afterword_usage WHERE user_key = $1", key)


async def erase_conversation(
    store: Store, owner: str, id: str, session: str, only_if: Condition | None = None
) -> None:
    """In one transaction. Its unended runs end as canceled, with the usage that their writers have reported."""
    unended = await store.database.fetch("SELECT record FROM afterword_run WHERE unended_in = $1", id)
    written = [run for (json,) in unended if (run := rows.load_run(json)).lease and not run.is_external]
    words = {run.lease["token"]: await last_words(store, run, 0) for run in written if run.lease}

    async def step(scope: Scope) -> bool:
        scope.require("owner")
        if only_if is None:  # not for its age, as a schedule may write to it seldom
            await scope.remove_schedules([owner])
        if is_erased := scope.conversation.positions > 0 and (only_if is None or await only_if(scope)):
            await _end_runs(scope, words)
            await _erase(scope)
        return is_erased

    wants = Wants(conversations=[id])
    if await store.change(owner, step, wants=wants, session=session, timeout=_LONGEST) and store.logs:
        with suppress(Refused):  # a log that is ahead of the database is never believed
            await store.logs.erase(id)


async def erase_user(store: Store, user: str) -> None:
    """If this raises `unavailable` after it has begun, a hub finishes it as soon as it can."""

    await _end_tokens(store, user, partial(begin_erasure, store), finish_erasure(store, store.user_key(user)))


async def begin_erasure(store: Store, scope: Scope) -> None:
    await slack.drop_events(store, scope)
    scope.user.erasing, scope.user.erased_at = True, math.ceil(scope.now)
    scope.transaction.writes.delete("schedule", scope.user.key)
    scope.user.contacts, scope.user.devices, scope.user.link_key = {}, {}, None


async def revoke_tokens(store: Store, user: str) -> None:
    async def step(scope: Scope) -> None:
        scope.user.revoked_at = math.ceil(scope.now)
        for (json,) in await scope.fetch(
            "SELECT record FROM afterword_schedule WHERE user_key = $1", scope.user.key
        ):
            because = scope.texts.get("schedule_revoked", (schedule := rows.load_schedule(json)).locale)
            schedules.set_paused(scope, schedule, True, because)
            scope.keep_schedule(schedule)

    await _end_tokens(store, user, step, asyncio.sleep(0))


async def revocations_since(store: Store, since: float) -> list[User]:
    found = await store.database.fetch("SELECT record FROM afterword_user WHERE revoked_at > $1", since)
    return [rows.load_user(json) for (json,) in found]


async def finish_erasures(store: Store) -> None:
    """Those whose caller died, or found the database unavailable."""
    sql = "SELECT key FROM afterword_user WHERE erasing_since < $1"
    for (key,) in await store.database.fetch(sql, store.now() - _TAKEN_UP_AFTER):
        await finish_erasure(store, key)


async def _end_tokens(
    store: Store, user: str, step: Callable[[Scope], object], meanwhile: Awaitable[None]
) -> None:
    """`iat` counts whole seconds. So tokens end at the next one, and a token issued after this returns is later."""
    await store.change(store.user_key(user), step)
    store.hints.send(REVOCATIONS)
    await asyncio.gather(meanwhile, asyncio.sleep(math.ceil(store.now()) - store.now() + 0.01))


async def finish_erasure(store: Store, key: str) -> None:
    async def is_erasing(scope: Scope) -> bool:
        return scope.user.erasing

    async def forget(scope: Scope) -> None:
        user = scope.user
        if user.erasing:
            files.discard(
                scope,
                await scope.fetch(
                    "SELECT user_key, id, path, json FROM afterword_file WHERE user_key = $1", key
                ),
            )
            scope.transaction.writes.delete("cached", key)
            await scope.fetch("DELETE FROM afterword_run WHERE user_key = $1 AND via = 'notice'", key)
            await scope.fetch(
                "UPDATE afterword_usage SET user_key = $2 WHERE user_key = $1", key, secrets.token_hex(16)
            )
            vars(user).update(vars(User(key=key, revoked_at=user.revoked_at, erased_at=user.erased_at)))

    async def erase_some() -> bool:
        sql = f"SELECT id, session FROM afterword_conversation WHERE user_key = $1 LIMIT {_CONVERSATIONS_AT_ONCE}"
        if found := await store.database.fetch(sql, key):
            await each(*(erase_conversation(store, key, id, name, is_erasing) for id, name in found))
        return bool(found) and await store.change(key, is_erasing)

    while await erase_some():  # nothing is added while the user is being erased
        pass
    if await store.change(key, is_erasing):
        await withdraw_everywhere(store, key)
    await store.change(key, forget, timeout=_LONGEST)
    await _clear_away(store)


async def _clear_away(store: Store) -> None:
    with suppress(Refused):  # a long reader is in the way, and the next checkpoint does it
        await store.database.scrub()
    await files.purge(store)


async def _end_runs(scope: Scope, words: dict[str, Save | None]) -> None:
    for run in scope.unended():
        if run.lease and not run.is_external:
            scope.transaction.hints[f"worker:{run.lease['process']}", run.id] = None
            if last := words.get(run.lease["token"]):
                take_output(scope, run, last)
        stopping.cancel(scope, run)
        run.lease, run.messages_read = None, len(run.messages)
    await scope.close_stopped()


async def _erase(scope: Scope) -> None:
    """Runs that are owed nothing, and that no socket needs to hear of, are deleted without being loaded."""
    id, user, transaction = scope.conversation.id, scope.user, scope.transaction
    await transaction.load(Wants(runs=[run for (run,) in await scope.fetch(_NEED_THE_RULES, id)]))
    runs = sorted(scope.runs.values(), key=lambda run: run.position)
    others = await scope.fetch(
        "SELECT user_key, sum(bytes), sum(unread) FROM afterword_run WHERE conversation = $1 AND NOT (id = ANY($2)) "
        "GROUP BY user_key UNION ALL SELECT $3, sum(bytes), 0 FROM afterword_state WHERE conversation = $1",
        *(id, [run.id for run in runs], user.key),
    )
    transaction.need(authors := {key for key, _, _ in others} | {run.user for run in runs})
    for key, size, unread in others:
        transaction.user(key).bytes -= int(size or 0)
        transaction.user(key).unread -= int(unread or 0)
    kept = [(rest, await scope.billing_request(run)) for run in runs if (rest := ending.erase(scope, run))]
    for run in runs:
        transaction.remove(run)
    only_here = await scope.fetch(
        f"SELECT f.user_key, f.id, f.path, f.json FROM {files.ATTACHED} "
        "WHERE a.conversation = $1 AND NOT EXISTS (SELECT 1 FROM afterword_attachment b "
        "WHERE b.user_key = a.user_key AND b.file = a.file AND b.conversation <> $1)",
        id,
    )
    files.discard(scope, only_here)
    for key in authors:  # a cached result doesn't say which conversation it came from
        transaction.writes.delete("cached", key)
    await scope.remove_schedules(scope.conversation.members)
    members.tell_everyone(scope, gone=True)
    await scope.fetch("DELETE FROM afterword_run WHERE conversation = $1", id)
    await scope.fetch("DELETE FROM afterword_conversation WHERE id = $1", id)
    del transaction.conversations[id]
    scope.events, scope.items, scope.changes_writers, scope.relies_on = [], {}, False, ""
    for rest, request in kept:
        transaction.add(rest)
        scope.items[rest.id, "request"] = request
