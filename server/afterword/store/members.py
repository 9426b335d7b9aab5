"""Sharing a conversation, and taking a person out of those of others."""

from functools import partial

from typing_extensions import TypedDict

from afterword.core.accounts import name_of, tenant_of
from afterword.core.errors import Refused
from afterword.core.rules import members, stopping
from afterword.core.rules.records import Conversation, Role, Run, conversation_id
from afterword.live.log import UNKNOWN_EPOCH
from afterword.store.changes.rows import load_user
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.recovery import collect_revoked
from afterword.store.sessions import read_conversation
from afterword.store.store import Store


class Listed(TypedDict):
    user: str
    role: Role


async def put(store: Store, owner: str, session: str, member: str, role: Role) -> None:
    """`owner` and `member` are accounts."""
    key, own = store.user_key(member), store.conversation_id(member, session)

    async def step(scope: Scope) -> None:
        conversation = _existing(scope)
        scope.require("owner")
        if tenant_of(member) != tenant_of(owner):
            raise Refused("forbidden", "A conversation can be shared only within its tenant.")
        if (user := scope.transaction.user(key)).erasing:
            raise Refused("unavailable", "This user is being erased. Try again in a moment.")
        sql = "SELECT id FROM afterword_conversation WHERE id = $1 "
        sql += "UNION SELECT conversation FROM afterword_member WHERE id = $1"
        if any(id != conversation.id for (id,) in await scope.fetch(sql, own)):
            raise Refused("conflict", "This user has another conversation of that name.")
        was_private = not conversation.members
        members.put(scope, key, {"user": member, "role": role})
        scope.enrol(member, user)
        scope.relies_on = (
            UNKNOWN_EPOCH if was_private else ""
        )  # its log has personal events that aren't marked
        version = int(scope.now * 1000)
        scope.transaction.writes.put(
            "member", id=own, conversation=conversation.id, user_key=key, version=version
        )

    await store.change_session(owner, session, step, locks=[key])


async def remove(store: Store, user: str, session: str, member: str) -> None:
    """The owner removes anyone, and a member themselves."""
    key = store.user_key(member)

    async def step(scope: Scope) -> Scope:
        if key == _existing(scope).user:
            raise Refused("conflict", "The owner can't leave a conversation, but can delete it.")
        scope.require("reader" if user == member else "owner")
        return await _remove(key, scope)

    await collect_revoked(store, await store.change_session(user, session, step, locks=[key]))


async def list_members(store: Store, user: str, session: str) -> list[Listed]:
    """The owner first."""
    if (conversation := await read_conversation(store, user, session)) is None:
        raise _no_such_session()
    [(owner,)] = await store.database.fetch(
        "SELECT record FROM afterword_user WHERE key = $1", conversation.user
    )
    people = [Listed(user=load_user(owner).name or "", role="owner"), *conversation.members.values()]
    return [{"user": name_of(it["user"]), "role": it["role"]} for it in people]


async def role_of(store: Store, owner: str, session: str, user: str) -> Role | None:
    conversation = await read_conversation(store, owner, session)
    return conversation.role_of(store.user_key(user)) if conversation else None


async def find_left(store: Store, memberships: list[str]) -> set[str]:
    """Of ids in `afterword_member`, those that are there no longer."""
    found = await store.database.fetch("SELECT id FROM afterword_member WHERE id = ANY($1)", memberships)
    return set(memberships) - {id for (id,) in found}


async def withdraw_everywhere(store: Store, key: str) -> None:
    """For a user who is being erased, and has no conversation of their own left. It can be repeated."""
    sql = "SELECT c.id, c.session FROM afterword_member m JOIN afterword_conversation c ON c.id = m.conversation"
    for id, session in await store.database.fetch(f"{sql} WHERE m.user_key = $1", key):
        scope = await store.change(
            key, partial(_remove, key), wants=Wants(conversations=[id]), session=session
        )
        await collect_revoked(store, scope)
    for run, author in await store.database.fetch(
        "SELECT id, user_key FROM afterword_run WHERE user_key = $1 AND conversation IS NOT NULL "
        "UNION SELECT id, r.user_key FROM afterword_guest g JOIN afterword_run r ON r.id = g.run WHERE g.user_key = $1",
        key,
    ):
        step = partial(_take_words_out, key)
        while stopped := await store.change_run(run, author, step, drafts=[run], locks=[key]):
            await collect_revoked(store, stopped, is_overdue=True)


async def _remove(key: str, scope: Scope) -> Scope:
    conversation = scope.conversation
    if key in conversation.members:
        sql = "SELECT id FROM afterword_run WHERE conversation = $1 AND user_key = $2 AND inbox_position IS NOT NULL"
        await scope.transaction.load(
            Wants(runs=[id for (id,) in await scope.fetch(sql, conversation.id, key)])
        )
        await scope.remove_schedules([key])
        members.remove(scope, key)
        scope.transaction.writes.delete("member", conversation_id(key, conversation.session))
        scope.changes_writers = True  # for a new version, which has the hubs look
    return scope


async def _take_words_out(key: str, scope: Scope, run: Run) -> Scope | None:
    """An unended run has them in its worker too, so it is stopped first. Then this gives its scope."""
    user, transaction = scope.transaction.user(key), scope.transaction
    if not user.erasing:
        return None
    if run.ended_at is None:
        stopping.cancel(scope, run)
        return scope
    draft, _ = await transaction.draft(run.id)
    assert draft.run is not None
    members.without_words(draft.run, name_of(user.name or ""), is_author=run.user == key)
    transaction.writes.delete("event", run.id)
    transaction.writes.delete("guest", run.id, key)
    scope.keep_draft(run, draft)
    scope.relies_on, run.guests = UNKNOWN_EPOCH, [it for it in run.guests if it != key]
    if run.user == key:
        run.bytes, run.feedback, run.key, run.digest, run.notices, run.reply_to = 0, None, None, None, {}, {}
        run.deliveries = {
            name: it
            for name, it in run.deliveries.items()
            if it["kind"] == "run.ended" and it["state"] != "sent"
        }
        if run.keeps_items:
            scope.items[run.id, "request"] = await scope.billing_request(run)
    return None


def _existing(scope: Scope) -> Conversation:
    if not scope.conversation.positions:
        raise _no_such_session()
    return scope.conversation


def _no_such_session() -> Refused:
    return Refused("not_found", "There is no such session.")
