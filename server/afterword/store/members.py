"""Sharing a conversation, and taking a person out of those of others."""

from functools import partial

from typing_extensions import TypedDict

from afterword.core.accounts import name_of, tenant_of
from afterword.core.errors import Refused
from afterword.core.rules import members, stopping
from afterword.core.rules.records import Conversation, Role, Run, conversation_id
from afterword.core.runs.journal import remote_answer_name
from afterword.core.runs.submission import Submission
from afterword.core.wire.codec import short_digest
from afterword.live.log import UNKNOWN_EPOCH
from afterword.store.alarm import each
from afterword.store.changes.rows import load_user
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.recovery import collect_revoked
from afterword.store.sessions import read_conversation
from afterword.store.store import Store

_RUNS_AT_ONCE = 20
# Also by a schedule, which would otherwise write into someone else's conversation.
_IS_TAKEN = """SELECT 1 FROM afterword_conversation WHERE id = $1 UNION ALL SELECT 1 FROM afterword_member WHERE id = $1
UNION ALL SELECT 1 FROM afterword_schedule WHERE target = $1"""


class Listed(TypedDict):
    user: str
    role: Role


async def put(
    store: Store, owner: str, session: str, member: str, role: Role, *, is_joining: bool = False
) -> None:
    """`owner` and `member` are accounts. One who `is_joining` has come by themselves, from a thread in Slack."""
    key, own = store.user_key(member), store.conversation_id(member, session)

    async def step(scope: Scope) -> Scope:
        conversation = _existing(scope)
        scope.require("owner")
        if is_joining and (key in conversation.barred or not conversation.is_all_from_slack):
            raise Refused("forbidden", "Only its owner can add you to this conversation.")
        if tenant_of(member) != tenant_of(owner):
            raise Refused("forbidden", "A conversation can be shared only within its tenant.")
        if (user := scope.transaction.user(key)).erasing:
            raise Refused("unavailable", "This user is being erased. Try again in a moment.")
        if key not in conversation.members and key != conversation.user and await scope.fetch(_IS_TAKEN, own):
            raise Refused("conflict", "This user has another conversation of that name.")
        was_private = not conversation.members
        members.put(scope, key, {"user": member, "role": role})
        scope.enrol(member, user)
        if was_private:  # its log has personal events that aren't marked
            scope.relies_on = UNKNOWN_EPOCH
        if role == "reader":
            await scope.remove_schedules([key])
        version = int(scope.now * 1000)
        scope.transaction.writes.put(
            "member", id=own, conversation=conversation.id, user_key=key, version=version
        )
        return scope

    await collect_revoked(store, await store.change_session(owner, session, step, locks=[key]))


async def remove(store: Store, user: str, session: str, member: str) -> None:
    """The owner removes anyone, and a member themselves."""
    key = store.user_key(member)

    async def step(scope: Scope) -> Scope:
        if key == _existing(scope).user:
            raise Refused("conflict", "The owner can't leave a conversation, but can delete it.")
        scope.require("reader" if user == member else "owner")
        conversation = scope.conversation
        may_return = user == member and conversation.role_of(key) == "writer"
        if key in conversation.members and conversation.is_all_from_slack and not may_return:
            conversation.barred.append(key)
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
    sql = "SELECT id, session FROM afterword_conversation WHERE titled_by = $1"
    for id, session in await store.database.fetch(sql, key):
        await store.change(key, _take_title_back, wants=Wants(conversations=[id]), session=session)
    found = await store.database.fetch(
        "SELECT id, user_key FROM afterword_run WHERE user_key = $1 AND conversation IS NOT NULL "
        "UNION SELECT id, r.user_key FROM afterword_guest g JOIN afterword_run r ON r.id = g.run WHERE g.user_key = $1",
        key,
    )

    async def withdraw(run: str, author: str) -> None:
        step = partial(_take_words_out, key)
        while stopped := await store.change_run(run, author, step, drafts=[run], locks=[key]):
            await collect_revoked(store, stopped, is_overdue=True)

    for at in range(0, len(found), _RUNS_AT_ONCE):
        await each(*(withdraw(*row) for row in found[at : at + _RUNS_AT_ONCE]))


async def _remove(key: str, scope: Scope) -> Scope:
    conversation = scope.conversation
    if key in conversation.members:
        sql = "SELECT id FROM afterword_run WHERE conversation = $1 AND user_key = $2"
        await scope.transaction.load(
            Wants(runs=[id for (id,) in await scope.fetch(sql, conversation.id, key)])
        )
        await scope.remove_schedules([key])
        members.remove(scope, key)
        scope.transaction.writes.delete("member", conversation_id(key, conversation.session))
        scope.changes_writers = True  # for a new version, which has the hubs look
    return scope


async def _take_title_back(scope: Scope) -> None:
    """It is the opening of its owner's first question again."""
    conversation = scope.conversation
    if conversation.titled_by != scope.user.key:
        return
    conversation.title, conversation.titled_by = "", None
    sql = "SELECT id FROM afterword_run WHERE conversation = $1 AND user_key = $2 ORDER BY position LIMIT 1"
    for (id,) in await scope.fetch(sql, conversation.id, conversation.user):
        draft, _ = await scope.transaction.draft(id)
        if first := draft.run:
            asked = Submission(
                user="", session="", agent=first["agent"], input=first["input"], files=first["files"]
            )
            conversation.title = asked.title
    members.tell_everyone(scope)


async def _drop_saved_since(scope: Scope, run: Run) -> bool:
    """Any later run may have read this one's words, and saved them. Says whether an agent's own values went."""
    dropped = await scope.fetch(
        "DELETE FROM afterword_state WHERE conversation = $1 AND (position >= $2 OR digest = $3) "
        "RETURNING bytes, position",
        *(run.conversation, run.position, short_digest(remote_answer_name(run.id))),
    )
    scope.transaction.user(scope.conversation.user).bytes -= sum(size for size, _ in dropped)
    return any(position is not None for _, position in dropped)


async def _take_words_out(key: str, scope: Scope, run: Run) -> Scope | None:
    """An unended run has them in its worker too, so it is stopped first. Then this gives its scope."""
    user, transaction = scope.transaction.user(key), scope.transaction
    if not user.erasing:
        return None
    if run.ended_at is None:
        stopping.cancel(scope, run)
        return scope
    if await _drop_saved_since(scope, run):
        for begun in [it for it in scope.unended() if it.attempt and not it.is_external]:
            stopping.cancel(scope, begun)  # it may have loaded them, and would save them again
        return scope
    draft, _ = await transaction.draft(run.id)
    assert draft.run is not None
    members.without_words(draft.run, name_of(user.name or ""), is_author=run.user == key)
    transaction.writes.delete("event", run.id)
    transaction.writes.delete("guest", run.id, key)
    scope.keep_draft(run, draft)
    scope.relies_on, run.guests = UNKNOWN_EPOCH, [it for it in run.guests if it != key]
    if run.user == key:
        run.feedback, run.news, run.reply_to = None, {}, {}
        run.deliveries = {
            name: it
            for name, it in run.deliveries.items()
            if it["kind"] == "run.ended" and it["state"] != "sent"
        }
        if run.keeps_items:
            scope.items[run.id, "request"] = await scope.billing_request(run)
        # Or it would be theirs again if they came back.
        nobody = transaction.user(run_user := short_digest([key, user.erased_at]).ljust(32, "0"))
        run.user, run.slack_answerers, nobody.bytes = run_user, {}, nobody.bytes + run.bytes
    return None


def _existing(scope: Scope) -> Conversation:
    if not scope.conversation.positions:
        raise _no_such_session()
    return scope.conversation


def _no_such_session() -> Refused:
    return Refused("not_found", "There is no such session.")
