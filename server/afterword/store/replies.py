"""One rule for a reply, wherever it comes from.

It answers the open question if it fits. Otherwise it steers a working run, and otherwise it is the next question on
its branch. That is decided and recorded in one change, so no reply falls between two of them, or is taken twice.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from afterword.core.accounts import tenant_of
from afterword.core.errors import Refused
from afterword.core.notify.choices import typed_answer
from afterword.core.rules import accepting, inbox, members, outbox
from afterword.core.rules.change import no_such_run
from afterword.core.rules.records import Run
from afterword.core.runs.run import Via
from afterword.core.runs.submission import Submission
from afterword.core.wire.codec import short_digest
from afterword.db.tables import storable
from afterword.store import runs
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.recovery import collect_revoked
from afterword.store.store import Store
from afterword.store.usage import check_may_ask

_TAKEN = "SELECT run, taken_as FROM afterword_reply WHERE conversation = $1 AND digest = $2"
_TREE = "SELECT id, parent FROM afterword_run WHERE conversation = $1 ORDER BY position"


@dataclass(frozen=True, kw_only=True)
class Reply:
    user: str
    """An account."""
    session: str
    via: Via
    key: str
    """The same for a repeat."""
    text: str
    after: str | None = None
    """The run whose message it replies to. With none, it may begin the conversation."""
    file_ids: Sequence[str] = ()
    """Only a question can carry files."""
    reply_to: dict[str, str] = field(default_factory=dict)
    """For the record of the run that takes it, if that run is this user's."""
    needs_link: bool = False
    """It answers only what was asked with `by_link`."""
    question: str | None = None
    """If given, it answers no other."""
    agent: str | None = None
    """For a branch that no agent has answered on. By default, the only one."""
    locale: str | None = None


@dataclass(frozen=True)
class Taken:
    run: str
    how: Literal["answer", "steer", "question"]
    is_new: bool = True
    question: str | None = None
    """The one that it has just answered."""


def are_allowed(store: Store) -> bool:
    return store.config.submit != "backend" or store.config.allow_replies


def check_allowed(store: Store) -> None:
    if not are_allowed(store):
        raise Refused("forbidden", "Only the backend may submit here.")


async def take(
    store: Store,
    reply: Reply,
    *,
    check: Callable[[Scope], Awaitable[None]] | None = None,
    also: Callable[[Scope, Run, Taken], Awaitable[None]] | None = None,
) -> Taken:
    """For a new reply, `check` may refuse it before anything changes, and `also` adds to the same change."""
    check_allowed(store)
    if len(reply.text.encode()) > store.config.max_body_bytes:
        raise Refused("too_large", f"A reply may have {store.config.max_body_bytes} bytes at most.")
    digest = short_digest([reply.via, reply.user, reply.key])

    async def step(scope: Scope) -> tuple[Taken, Scope]:
        conversation = scope.conversation.id
        for run, how in await scope.fetch(_TAKEN, conversation, digest):
            return Taken(run, how, is_new=False), scope
        scope.require("writer")
        if reply.after and reply.after not in scope.runs:
            raise no_such_run()
        if check:
            await check(scope)
        branch = _branch(dict(await scope.fetch(_TREE, conversation)), reply.after, scope.conversation.head)
        live = [scope.runs[id] for id in branch if id in scope.runs and not scope.runs[id].outcome]
        taken = (
            await _answer(scope, reply, live)
            or await _steer(store, scope, reply, live, digest)
            or await _ask(store, scope, reply, branch)
        )
        scope.transaction.writes.put(
            "reply", conversation=conversation, digest=digest, run=taken.run, taken_as=taken.how
        )
        if (replied_to := scope.runs.get(reply.after or "")) and replied_to.ended_at is not None:
            inbox.mark_seen(scope, replied_to)
        await_at(scope, run := scope.runs[taken.run], reply.via, reply.reply_to)
        if also:
            await also(scope, run, taken)
        return taken, scope

    tenant = tenant_of(reply.user)
    wants = Wants(runs=[storable(reply.after)] if reply.after else [], tenants=[tenant] if tenant else [])
    taken, scope = await store.change_session(reply.user, reply.session, step, wants, name=reply.user)
    await collect_revoked(store, scope)
    return cast(Taken, taken)


def await_at(scope: Scope, run: Run, via: Via, address: dict[str, str]) -> None:
    """A colleague's reply leaves the author's notifications as they are."""
    if run.user == scope.user.key:
        run.reply_to[via] = dict(address)
        outbox.withdraw_unwanted(scope, run)


def _branch(parents: Mapping[str, str | None], after: str | None, head: str | None) -> list[str]:
    """Newest first: from `head` if that descends from `after`, and otherwise from its newest descendant."""
    descendants = {after: None}
    for id, parent in parents.items():
        if parent in descendants:
            descendants[id] = None
    branch, tip = list[str](), head if head in descendants else next(reversed(descendants))
    while tip and tip in parents:
        branch.append(tip)
        tip = parents[tip]
    return branch


async def _answer(scope: Scope, reply: Reply, live: list[Run]) -> Taken | None:
    for run in live:
        if not (asked := run.question) or not run.asks_user or reply.file_ids:
            continue
        name, is_theirs = asked["question"], run.user == scope.user.key or asked.get("anyone")
        if not is_theirs or reply.question not in (None, name) or (reply.needs_link and not asked["by_link"]):
            continue
        locales = (scope.user.preferences.get("locale"), run.locale)
        for value in typed_answer(reply.text, asked["choices"], scope.texts, locales):
            await scope.learn_durations(run.agent)
            members.answer(scope, run, name, value)
            return Taken(run.id, "answer", question=name)
    return None


async def _steer(store: Store, scope: Scope, reply: Reply, live: list[Run], key: str) -> Taken | None:
    """A run that waits for an answer would not read it."""
    for run in live:
        if run.terms.get("steerable") and not run.asks_user and not reply.file_ids:
            await check_may_ask(store, scope, reply.user)
            try:
                accepting.steer(scope, run, reply.text, key)
            except Refused as refusal:
                if refusal.code != "too_large":
                    raise
            else:
                return Taken(run.id, "steer")
    return None


async def _ask(store: Store, scope: Scope, reply: Reply, branch: list[str]) -> Taken:
    """Of the agent that last answered on the branch. An outside job has a name, and no agent."""
    last = None
    for id in branch:
        await scope.transaction.load(Wants(runs=[id]))
        if not scope.runs[id].is_external:
            last = scope.runs[id]
            break
    new = Submission(
        user=reply.user,
        session=reply.session,
        agent=last.agent if last else reply.agent or await _only_agent(scope),
        input=reply.text,
        via=reply.via,
        locale=reply.locale or (last.locale if last else None),
        parent=branch[0] if branch else None,
    )
    await scope.transaction.load(runs.wants_of(store, new))
    run = await runs.accept(store, scope, store.run_id(reply.user), new, reply.file_ids)
    return Taken(run.id, "question")


async def _only_agent(scope: Scope) -> str:
    found = await scope.fetch("SELECT name FROM afterword_setting WHERE name LIKE 'agent:%'")
    if len(found) != 1:
        raise Refused("unknown_agent", "No agent has been chosen to answer here.")
    return str(found[0][0]).removeprefix("agent:")
