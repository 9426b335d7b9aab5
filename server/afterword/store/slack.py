"""Slack's threads, and the work that is owed there: events to act on, runs to show, and buttons to take away."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import orjson

from afterword.core.accounts import name_of
from afterword.core.errors import AfterwordError, Refused
from afterword.core.notify.slack import Heard, Thread, read_payload, thread_name
from afterword.core.rules import ending, inbox, members, outbox
from afterword.core.rules.change import no_such_run
from afterword.core.rules.records import Run
from afterword.db.tables import storable
from afterword.store import replies
from afterword.store.changes.rows import json_text, load_user, run_row
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.replies import Reply, Taken
from afterword.store.store import Store

TOPIC = "slack"

_REPEATS_COME_FOR = 26 * 3600
_ADD = """
INSERT INTO afterword_slack_work (id, kind, thread, created_at, due_at, json) VALUES ($1, $2, $3, $4, $4, $5)
ON CONFLICT (id) DO NOTHING
"""
_DONE = "token = NULL, json = '{}', due_at = NULL"
_IS_KNOWN = """
SELECT 1 FROM afterword_slack_thread WHERE thread = $1
UNION ALL SELECT 1 FROM afterword_slack_work WHERE thread = $1 AND due_at IS NOT NULL LIMIT 1
"""
# A thread's events are acted on in order. Work with `asked_at` waits until its run is past that question or
# that sleep. Its run is its `id`, or for a summary's buttons its `thread`.
_DUE = """
SELECT id FROM afterword_slack_work w WHERE due_at <= $1 AND NOT (id = ANY($2))
AND NOT EXISTS (SELECT 1 FROM afterword_slack_work e WHERE e.thread = w.thread AND e.due_at IS NOT NULL
    AND e.kind = 'event' AND w.kind = 'event' AND (e.created_at, e.id) < (w.created_at, w.id))
AND NOT EXISTS (SELECT 1 FROM afterword_run r WHERE r.id IN (w.id, w.thread) AND w.asked_at IN (r.asked_at, r.wake_at))
ORDER BY due_at LIMIT $3
"""


class LeaseLost(AfterwordError):
    """Another notifier has taken the work over."""


class Place(NamedTuple):
    """What a thread continues."""

    owner: str
    session: str
    run: str


@dataclass
class Work:
    id: str
    kind: Literal["event", "run", "buttons"]
    token: str
    state: dict[str, Any]


async def hear(store: Store, payload: dict[str, Any]) -> None:
    """Stores what needs acting on, once however often it comes. People's talk among themselves is not stored."""
    if (heard := read_payload(payload)) is None:
        return
    thread = storable(heard.thread.name)
    if heard.is_for_the_bot or await store.database.fetch(_IS_KNOWN, thread):
        json = heard.model_dump_json()
        await store.database.execute(_ADD, _event_id(store, heard), "event", thread, store.now(), json)
        store.hints.send(TOPIC)


async def drop_events(store: Store, scope: Scope) -> None:
    """What this user has said in Slack, and no notifier has finished with."""
    user = scope.user
    as_named = name_of(user.name or "").partition("slack:")[2]
    for member in {as_named, user.slack_member, user.contacts.get("slack")}:
        if member and isinstance(member, str):
            await scope.fetch(
                f"UPDATE afterword_slack_work SET {_DONE} WHERE due_at IS NOT NULL AND id LIKE $1",
                f"% {store.user_key(member.upper())}",
            )


def _event_id(store: Store, heard: Heard) -> str:
    """It outlives an erasure, so it names nobody."""
    thread = heard.thread
    return storable(f"{thread.team} {thread.channel} {heard.at} {heard.kind} {store.user_key(heard.member)}")


async def users_with_contact(store: Store, contact: str) -> list[str]:
    """Accounts, with the one whose contacts were set last first."""
    sql = "SELECT record FROM afterword_user WHERE slack = $1"
    users = [load_user(json) for (json,) in await store.database.fetch(sql, storable(contact.lower()))]
    return [it.name for it in sorted(users, key=lambda it: -(it.contacts_at or 0)) if it.name]


async def author_of(store: Store, run: str) -> str:
    sql = "SELECT u.record FROM afterword_run r JOIN afterword_user u ON u.key = r.user_key WHERE r.id = $1"
    for (json,) in await store.database.fetch(sql, run):
        return load_user(json).name or ""
    raise no_such_run()


async def places_of(store: Store, thread: Thread) -> list[Place]:
    """There can be one for each workspace that shares the channel."""
    found = await store.database.fetch(
        "SELECT u.record, c.record, t.run FROM afterword_slack_thread t "
        "JOIN afterword_conversation c ON c.id = t.conversation JOIN afterword_user u ON u.key = c.user_key "
        "WHERE t.thread = $1",
        thread.name,
    )
    return [Place(load_user(user).name or "", orjson.loads(it)["session"], run) for user, it, run in found]


def _link(scope: Scope, run: Run, thread: str) -> None:
    """From now on, a reply in that thread continues this run's branch."""
    scope.transaction.writes.put("slack_thread", conversation=run.conversation, thread=thread, run=run.id)


async def take_reply(store: Store, reply: Reply, heard: Heard) -> None:
    """The run that takes it is shown in its thread."""

    async def check(scope: Scope) -> None:
        sql = "SELECT 1 FROM afterword_slack_work WHERE id = $1 AND due_at IS NOT NULL"
        if not await scope.fetch(sql, _event_id(store, heard)):
            raise Refused("not_found", "This message has been erased.")

    async def also(scope: Scope, run: Run, taken: Taken) -> None:
        scope.user.slack_member = heard.member
        if reply.after is None:
            _link(scope, run, heard.thread.name)
        if taken.question:
            run.slack_answerers[taken.question] = heard.member
        await _show(scope, run, heard.thread, heard.member, scope.user.name)

    await replies.take(store, reply, check=check, also=also)


async def choose(store: Store, user: str, run: str, question: str, choice: int, heard: Heard) -> None:
    """A pressed button. Once its question has closed, it changes nothing."""

    async def step(scope: Scope, run: Run) -> None:
        if (asked := run.question) and asked["question"] == question and not run.outcome:
            await scope.learn_durations(run.agent)
            members.answer(scope, run, question, orjson.loads(asked["choices"][choice]))
            replies.await_at(scope, run, "slack", {})
            run.slack_answerers[question] = heard.member
            await _show(scope, run, heard.thread, heard.member, scope.user.name)

    await store.act_on(run, user, step)


async def link_summary(store: Store, run: str, channel: str, ts: str, question: str | None) -> None:
    """If it has a question's buttons, they are taken away when that closes."""

    def step(scope: Scope, it: Run) -> None:
        _link(scope, it, thread := thread_name(channel, ts))
        if question:
            is_open = it.question and it.question["question"] == question
            state = {"run": run, "tenant": it.tenant, "channel": channel, "ts": ts, "question": question}
            scope.transaction.writes.put(
                "slack_work",
                id=f"{run} {thread}",
                kind="buttons",
                thread=run,
                token=None,
                created_at=scope.now,
                due_at=scope.now,
                json=json_text(state),
                asked_at=it.question["asked_at"] if it.question and is_open else None,
            )

    await store.change_run(run, await store.owner_of(run), step)


async def _show(scope: Scope, run: Run, thread: Thread, member: str, viewer: str | None) -> None:
    """`member` is whom the stream is written to. In a direct thread, it lasts only while `viewer` has the run."""
    state = {"thread": thread.model_dump(), "member": member, "tenant": run.tenant}
    state["viewer"] = viewer if thread.is_direct else None
    await scope.fetch(_ADD, run.id, "run", thread.name, scope.now, json_text(state))
    scope.transaction.hints[TOPIC, ""] = None


async def _end_showing(store: Store, work: Work, *, is_shown: bool) -> None:
    """The runs that took over its unread messages are next."""

    async def step(scope: Scope, run: Run) -> None:
        if run.reply_to.pop("slack", None) is not None:
            _notify_or_not(scope, run, is_shown=is_shown)
        if not ending.unread_messages(run):
            return
        sql = "SELECT id FROM afterword_run WHERE conversation = $1 AND position > $2 AND created_at = $3"
        heirs = [id for (id,) in await scope.fetch(sql, run.conversation, run.position, run.ended_at)]
        await scope.transaction.load(Wants(runs=heirs))
        for heir in (scope.runs[id] for id in heirs if not scope.runs[id].seen):
            await _show(
                scope, heir, Thread(**work.state["thread"]), work.state["member"], work.state["viewer"]
            )

    try:
        await store.change_run(work.id, await store.owner_of(work.id), step)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
    await store.database.execute("DELETE FROM afterword_slack_work WHERE id = $1", work.id)


def _notify_or_not(scope: Scope, run: Run, *, is_shown: bool) -> None:
    """A run that could not be shown is notified as any other."""
    if run.asks_user:
        outbox.owe_news(scope, run, "question")
    elif not is_shown and run.inbox_position is not None:
        outbox.owe_news(scope, run, "result")
    elif is_shown and not run.reply_to:
        inbox.mark_seen(scope, run)


async def unended_in(store: Store, thread: Thread) -> dict[str, bool]:
    """Of the runs that the thread shows, whether each is waiting."""
    found = await store.database.fetch(
        "SELECT r.id, r.state FROM afterword_slack_work w JOIN afterword_run r ON r.id = w.id "
        "WHERE w.thread = $1 AND w.due_at IS NOT NULL AND r.ended_at IS NULL ORDER BY r.position",
        thread.name,
    )
    return {run: state == "waiting" for run, state in found}


async def claim(store: Store, token: str, busy: Collection[str], limit: int) -> list[Work]:
    now = store.now()
    if not (due := [id for (id,) in await store.database.fetch(_DUE, now, list(busy), limit)]):
        return []
    taken = await store.database.execute(
        "UPDATE afterword_slack_work SET token = $1, due_at = $2, asked_at = NULL "
        "WHERE id = ANY($3) AND due_at <= $4 RETURNING id, kind, json, created_at",
        *(token, now + store.config.lease, due, now),
    )
    oldest_first = sorted(taken, key=lambda row: row[3])
    return [Work(id, kind, token, orjson.loads(json)) for id, kind, json, _ in oldest_first]


async def next_due(store: Store, after: float) -> float | None:
    sql = "SELECT min(due_at) FROM afterword_slack_work WHERE due_at > $1"
    return (await store.database.fetch(sql, after))[0][0] or None


async def renew(store: Store, token: str, ids: Collection[str]) -> None:
    if ids:
        sql = "UPDATE afterword_slack_work SET due_at = $1 WHERE token = $2 AND id = ANY($3)"
        await store.database.execute(sql, store.now() + store.config.lease, token, list(ids))


async def save(store: Store, work: Work) -> None:
    await _update(store, work, "json = $3", json_text(work.state))


async def put_back(store: Store, work: Work, delay: float) -> None:
    due_at = store.now() + delay
    await _update(store, work, "token = NULL, json = $3, due_at = $4", json_text(work.state), due_at)


async def park(store: Store, work: Work, waiting: Run) -> None:
    """Until the run's question has closed, or it has woken."""
    row = run_row(waiting, store.config)
    changes = "token = NULL, json = $3, due_at = $4, asked_at = $5"
    await _update(store, work, changes, json_text(work.state), store.now(), row["asked_at"] or row["wake_at"])


async def release(store: Store, token: str, ids: Collection[str]) -> None:
    if ids:
        sql = "UPDATE afterword_slack_work SET due_at = $1, token = NULL WHERE token = $2 AND id = ANY($3)"
        await store.database.execute(sql, store.now(), token, list(ids))
        store.hints.send(TOPIC)


async def end(store: Store, work: Work, *, is_done: bool) -> None:
    """An event's words go, and its id stays for as long as Slack may repeat it."""
    if work.kind == "run":
        await _end_showing(store, work, is_shown=is_done)
    else:
        await _update(store, work, _DONE)


async def forget_old_events(store: Store) -> None:
    sql = "DELETE FROM afterword_slack_work WHERE due_at IS NULL AND created_at < $1"
    await store.database.execute(sql, store.now() - _REPEATS_COME_FOR)


async def _update(store: Store, work: Work, changes: str, *values: Any) -> None:
    sql = f"UPDATE afterword_slack_work SET {changes} WHERE id = $1 AND token = $2 RETURNING id"
    if not await store.database.execute(sql, work.id, work.token, *values):
        raise LeaseLost
