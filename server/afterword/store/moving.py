"""Moving a user to another tenant. Their key changes, and with it the ids of their conversations."""

from dataclasses import replace
from typing import Any

from afterword.core.accounts import account, name_of, tenant_of
from afterword.core.errors import Refused
from afterword.core.rules.records import User, conversation_id
from afterword.db.tables import TABLES
from afterword.store.changes import rows
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.store import Store

_LONGEST = 120.0
_RUNS_AT_ONCE = 500
_SUMS = ("bytes", "files", "file_bytes", "unread")
_BY_CONVERSATION = [name for name, it in TABLES.items() if "conversation" in it.types and name != "run"]


async def move_user(store: Store, user: str, tenant: str | None) -> None:
    """In one transaction. What they have there already stays, and a repeat finds nothing to move."""
    moved = account(name_of(user), tenant)
    old, new = store.user_key(user), store.user_key(moved)

    async def step(scope: Scope) -> list[str]:
        source, target = scope.user, scope.transaction.user(new)
        if old == new or source.name is None:
            return []
        await _check(scope, source, target)
        if tenant and scope.transaction.tenants[tenant].erasing_since is not None:
            raise Refused("conflict", "That tenant is being erased.")
        scope.enrol(moved, _merged(source, target))
        conversations = await _copy_conversations(scope, old, new, tenant)
        await _move_runs(scope, old, target, tenant, conversations)
        titled = [
            id
            for (id,) in await scope.fetch("SELECT id FROM afterword_conversation WHERE titled_by = $1", old)
        ]
        await scope.transaction.load(Wants(conversations=titled))
        for id in titled:
            scope.transaction.conversations[id].titled_by = new
        for before, after in conversations.items():
            for name in _BY_CONVERSATION:
                sql = f"UPDATE {TABLES[name].name} SET conversation = $2 WHERE conversation = $1"
                await scope.fetch(sql, before, after)
        for name in ("file", "attachment", "guest"):
            await scope.fetch(f"UPDATE {TABLES[name].name} SET user_key = $2 WHERE user_key = $1", old, new)
        for row in await scope.fetch("DELETE FROM afterword_usage WHERE user_key = $1 RETURNING *", old):
            sums: dict[str, Any] = dict(zip(TABLES["usage"].types, row, strict=True))
            scope.transaction.writes.put("usage", **sums | {"user_key": new, "tenant": tenant})
        for (json,) in await scope.fetch(
            "DELETE FROM afterword_schedule WHERE user_key = $1 RETURNING record", old
        ):
            scope.keep_schedule(replace(rows.load_schedule(json), user=new, tenant=tenant))
        await scope.fetch("DELETE FROM afterword_conversation WHERE user_key = $1", old)
        scope.transaction.writes.delete("cached", old)
        vars(source).update(vars(User(key=old, revoked_at=source.revoked_at, erased_at=source.erased_at)))
        return list(conversations)

    for id in await store.change(
        old, step, wants=Wants(tenants=[tenant] if tenant else []), locks=[new], timeout=_LONGEST
    ):
        if store.logs:
            await store.logs.erase(id)


async def _check(scope: Scope, source: User, target: User) -> None:
    if source.unended or source.erasing or target.erasing:
        raise Refused(
            "busy", "This user has runs that are unended, or is being erased. Try again afterwards."
        )
    if await scope.fetch(
        "SELECT 1 FROM afterword_member WHERE user_key = $1 UNION ALL SELECT 1 FROM afterword_conversation c "
        "JOIN afterword_member m ON m.conversation = c.id WHERE c.user_key = $1 LIMIT 1",
        source.key,
    ):
        raise Refused(
            "conflict",
            "This user is in shared conversations, which can't span tenants. Remove the members, and add them again "
            "once all have moved.",
        )
    if tenant_of(source.name or "") and await scope.fetch(
        "SELECT 1 FROM afterword_conversation c JOIN afterword_run r ON r.conversation = c.id WHERE c.user_key = $1 "
        "AND (c.titled_by IS NOT NULL OR r.user_key <> $1 "
        "OR EXISTS (SELECT 1 FROM afterword_guest g WHERE g.run = r.id)) LIMIT 1",
        source.key,
    ):
        raise Refused(
            "conflict", "This user's conversations hold colleagues' words, which can't leave their tenant."
        )
    for (session,) in await scope.fetch(
        "SELECT session FROM afterword_conversation WHERE user_key = $1 INTERSECT SELECT session FROM ("
        "SELECT session FROM afterword_conversation WHERE user_key = $2 "
        "UNION ALL SELECT session FROM afterword_member m JOIN afterword_conversation c ON c.id = m.conversation "
        "WHERE m.user_key = $2) AS there",
        *(source.key, target.key),
    ):
        raise Refused("conflict", f"The user has a conversation named {session!r} in both tenants.")


def _merged(source: User, target: User) -> User:
    """Where both have a setting, the target's is the newer."""
    for name, value in vars(source).items():
        if name in _SUMS:
            setattr(target, name, getattr(target, name) + value)
        elif name in ("revoked_at", "erased_at", "inbox_version", "questions_version"):
            setattr(target, name, max(getattr(target, name) or 0, value or 0) or value)
        elif not getattr(target, name):
            setattr(target, name, value)
    return target


async def _copy_conversations(scope: Scope, old: str, new: str, tenant: str | None) -> dict[str, str]:
    """Gives each one's new id, by its old one."""
    ids = {}
    for (json,) in await scope.fetch("SELECT record FROM afterword_conversation WHERE user_key = $1", old):
        it = rows.load_conversation(json)
        ids[it.id] = id = conversation_id(new, it.session)
        it.id, it.user, it.tenant, it.version = id, new, tenant, max(it.version + 1, int(scope.now * 1000))
        scope.transaction.writes.put("conversation", **rows.conversation_row(it))
    return ids


async def _move_runs(
    scope: Scope, old: str, target: User, tenant: str | None, conversations: dict[str, str]
) -> None:
    """Those that they asked, or have words in, and those that former members asked in their conversations."""
    found = await scope.fetch(
        "SELECT id, user_key FROM afterword_run WHERE user_key = $1 "
        "UNION SELECT id, user_key FROM afterword_run WHERE conversation = ANY($2) "
        "UNION SELECT id, r.user_key FROM afterword_guest g JOIN afterword_run r ON r.id = g.run WHERE g.user_key = $1",
        *(old, list(conversations)),
    )
    scope.transaction.need(key for _, key in found)
    for at in range(0, len(found), _RUNS_AT_ONCE):
        ids = [id for id, _ in found[at : at + _RUNS_AT_ONCE]]
        for (json,) in await scope.fetch("SELECT record FROM afterword_run WHERE id = ANY($1)", ids):
            run = rows.load_run(json)
            run.conversation = conversations.get(run.conversation, run.conversation)
            run.guests = [target.key if it == old else it for it in run.guests]
            if run.user == old:
                run.user, run.tenant = target.key, tenant
                for name in run.deliveries:
                    scope.transaction.writes.put("delivery", **rows.delivery_row(run, name, target.name))
            scope.transaction.writes.put("run", **rows.run_row(run, scope.config))
