"""What an attempt stores for later ones, beside its output: writes, questions, messages read and saved state."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import orjson

from afterword.core.errors import Refused
from afterword.core.rules import calls, questions, quota
from afterword.core.rules.records import Run
from afterword.core.runs.journal import Asked, Write, dump_write, load_write
from afterword.core.wire.codec import short_digest
from afterword.store.attempts import Held
from afterword.store.changes.scope import Scope
from afterword.store.concurrency import check_room
from afterword.store.store import Store

CACHED_PER_USER, CACHED_BYTES = 200, 256 * 1024

T = TypeVar("T")


class LeaseGone(Exception):
    """The attempt is over, and its step changed nothing."""


class Cached(NamedTuple):
    json: bytes | str
    age: float


async def begin_write(store: Store, held: Held, write: Write) -> None:
    async def step(scope: Scope, run: Run) -> None:
        calls.begin_write(scope, run, write, await _stored_write(scope, run, write.key))

    await _fenced(store, held, step)


async def drop_write(store: Store, held: Held, key: str) -> None:
    async def step(scope: Scope, run: Run) -> None:
        if stored := await _stored_write(scope, run, key):
            calls.drop_write(scope, run, stored)

    await _fenced(store, held, step)


async def confirm_write(
    store: Store, run: str, owner: str, key: str, json: bytes, output: Any, elapsed: float | None
) -> None:
    async def step(scope: Scope, run: Run) -> None:
        if stored := await _stored_write(scope, run, key):
            calls.confirm_write(scope, run, stored, json, output, elapsed)

    try:
        await store.change_run(run, owner, step)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise


async def list_writes(store: Store, run: str) -> list[Write]:
    found = await store.database.fetch(
        "SELECT json FROM afterword_item WHERE run = $1 AND kind = 'write'", run
    )
    return [load_write(json) for (json,) in found]


async def ask(store: Store, held: Held, asked: Asked, timeout: float, by_link: bool) -> bool:
    """True if the run has to `resume` afterwards."""

    async def step(scope: Scope, run: Run) -> bool:
        questions.ask(scope, run, asked, timeout, by_link)
        if run.lease and "limit" in run.lease and run.is_idle:
            run.lease["resting"] = True
        return "resting" in (run.lease or ())

    return await _fenced(store, held, step)


async def resume(store: Store, held: Held) -> bool:
    """False while its agent or its tenant has no room for it."""

    async def step(scope: Scope, run: Run) -> bool:
        if run.lease and "resting" in run.lease:
            try:
                await check_room(store, scope, run, run.lease["limit"])
            except Refused:
                return False
            del run.lease["resting"]
        return True

    return await _fenced(store, held, step)


async def withdraw(store: Store, held: Held, question: str) -> None:
    async def step(scope: Scope, run: Run) -> None:
        if run.lease and run.question and run.question["question"] == question:
            run.lease.pop("resting", None)
            questions.close(scope, run)

    await _fenced(store, held, step)


async def read_messages(store: Store, held: Held, after: int, upto: int | None) -> list[Any]:
    """The user's messages after the first `after`, which now count as read. A repeat gives them again."""

    async def step(scope: Scope, run: Run) -> list[Any]:
        numbers = range(len(run.messages))[after:upto]
        run.messages_read = numbers[-1] + 1 if numbers else run.messages_read
        return [
            orjson.loads(await scope.transaction.item(run.id, f"message:{it}") or "null") for it in numbers
        ]

    return await _fenced(store, held, step)


async def save_state(store: Store, held: Held, name: str, json: bytes, covers: list[str]) -> None:
    """`covers` are the keys of the writes that came before it."""

    async def step(scope: Scope, run: Run) -> None:
        key, size = (run.conversation, short_digest(name)), len(name.encode()) + len(json)
        before = await scope.fetch(
            "SELECT bytes FROM afterword_state WHERE conversation = $1 AND digest = $2", *key
        )
        owner = scope.transaction.user(scope.conversation.user)
        quota.check_room(scope, growth := size - (before[0][0] if before else 0), owner)
        owner.bytes += growth
        position = None if name.startswith("afterword.") else scope.conversation.positions
        scope.transaction.writes.put(
            "state", conversation=key[0], digest=key[1], position=position, bytes=size, json=json.decode()
        )
        for write in [await _stored_write(scope, run, each) for each in covers]:
            if write:
                scope.items[run.id, f"write:{write.key}"] = dump_write(replace(write, saved=True))

    await _fenced(store, held, step)


async def load_state(store: Store, conversation: str, name: str) -> bytes | None:
    sql = "SELECT json FROM afterword_state WHERE conversation = $1 AND digest = $2"
    found = await store.database.fetch(sql, conversation, short_digest(name))
    return found[0][0].encode() if found else None


async def remember(store: Store, held: Held, name: str, json: bytes) -> None:
    """A tool's last good result, for the run's user. One that is too large only removes the one before."""

    async def step(scope: Scope, run: Run) -> None:
        writes, digest = scope.transaction.writes, short_digest(name)
        others = await scope.transaction.connection.fetch(
            "SELECT digest FROM afterword_cached WHERE user_key = $1 AND digest <> $2 ORDER BY stored_at DESC",
            *(run.user, digest),
        )
        for (oldest,) in others[CACHED_PER_USER - 1 :]:
            writes.delete("cached", run.user, oldest)
        if len(json) > CACHED_BYTES:
            writes.delete("cached", run.user, digest)
        else:
            writes.put("cached", user_key=run.user, digest=digest, stored_at=scope.now, json=json.decode())

    await store.change_run(held.run, held.owner, step)  # so a call that outlives an erasure stores nothing


async def recall(store: Store, held: Held, name: str) -> Cached | None:
    found = await store.database.fetch(
        "SELECT json, stored_at FROM afterword_cached WHERE user_key = $1 AND digest = $2 AND stored_at > $3",
        *(held.owner, short_digest(name), store.now() - store.config.result_ttl),
    )
    return Cached(found[0][0], max(0, store.now() - found[0][1])) if found else None


async def _stored_write(scope: Scope, run: Run, key: str) -> Write | None:
    json = await scope.transaction.item(run.id, f"write:{key}")
    return None if json is None else load_write(json)


async def _fenced(store: Store, held: Held, rule: Callable[[Scope, Run], Awaitable[T]]) -> T:
    async def step(scope: Scope, run: Run) -> T:
        if not run.is_held_by(held.token):
            raise Refused("not_found", "The attempt is over.")
        return await rule(scope, run)

    try:
        return await store.change_run(held.run, held.owner, step)
    except Refused as refusal:
        raise LeaseGone() if refusal.code == "not_found" else refusal from None
