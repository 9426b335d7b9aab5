"""An attempt's dealings with the store: its beginning, its saves, and what it finds of earlier attempts."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from afterword.core.errors import Refused
from afterword.core.rules import attempts, budget, output
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.events import Event
from afterword.core.runs.journal import Asked, Past, Start, load_write
from afterword.core.runs.run import Cause, EndState
from afterword.live.log import UNKNOWN_EPOCH
from afterword.store.backlog import Work
from afterword.store.changes import rows
from afterword.store.changes.scope import Scope
from afterword.store.concurrency import check_room, likely_locks
from afterword.store.reading import read_run
from afterword.store.store import Store

_NEXT_SAVE_WITHIN = 5.0


class Job(NamedTuple):
    work: Work
    agent: str
    run: str
    owner: str
    """The user's key."""
    due_at: float
    tenant: str | None = None
    via: str = ""


class Held(NamedTuple):
    """An attempt's hold on its run."""

    run: str
    owner: str
    conversation: str
    token: str


class Version(NamedTuple):
    number: int
    epoch: "asyncio.Future[str | None]"
    """Of the log, once that has this version. None if it could not be told."""


class Stopped(NamedTuple):
    """The lease is gone. With no outcome, the run goes on without this attempt."""

    outcome: EndState | None = None
    cause: Cause | None = None


class Answer(NamedTuple):
    json: str | None
    """None if the question closed unanswered."""
    remaining: float


class Logged(NamedTuple):
    version: int
    batch: int
    events: list[Event]


@dataclass(kw_only=True)
class Save:
    number: int
    logged: Sequence[Logged] = ()
    relies_on: str = ""
    """The epoch of the log that has those."""
    unlogged: list[Event] = field(default_factory=list)
    batches: int = 0
    """How many the writer has made, up to this save's last."""
    notes: output.Notes = field(default_factory=output.Notes)
    wrote_at: float = 0
    version: int = 0
    """The log's, as the writer last heard. 0 if it will write nothing there before this save is announced."""
    then: Callable[[Change, Run], None] | None = None
    """How the attempt ends."""


async def begin(
    store: Store, job: Job, token: str, limit: int | None = None
) -> tuple[Start, Held, Version] | None:
    """None if there is nothing to do: the run has ended, or another worker has it.

    `limit` is the agent's. It is `busy` while that, or the tenant's, is reached.
    """

    async def step(scope: Scope, run: Run) -> tuple[Start, Held, Scope] | None:
        is_limited = run.ready_at is not None and await check_room(store, scope, run, limit)
        if not attempts.begin(scope, run, token, store.process):
            return None
        if is_limited and run.lease:
            run.lease["limit"] = limit
        scope.changes_writers = True  # also for a repeat
        start = Start(
            run=run.id,
            token=token,
            number=run.attempt,
            user=scope.user.name or "",
            session=run.session,
            remaining=budget.remaining(scope, run),
            now=scope.now,
            deadline_at=run.deadline_at or 0,
            reserve=run.terms.get("reserve", 0),
            reassure_after=run.terms.get("reassure_after"),
            age=scope.now - run.created_at,
            request=orjson.loads(await scope.transaction.item(run.id, "request") or "{}"),
            locale=run.locale,
            traceparent=run.traceparent,
        )
        return start, Held(run.id, run.user, run.conversation, token), scope

    locks, tenants = likely_locks(store, job.agent, job.tenant, limit), [job.tenant] if job.tenant else []
    begun = await store.change_run(job.run, job.owner, step, requests=[job.run], tenants=tenants, locks=locks)
    return begun and (begun[0], begun[1], _version(begun[2]))


async def save(store: Store, held: Held, saved: Save) -> Version | Stopped:
    """A lease that is revoked can still save, until its last words have been collected."""

    def step(scope: Scope, run: Run) -> Scope | Stopped:
        if run.lease is None or run.lease["token"] != held.token:
            return Stopped(run.outcome, run.cause)
        stopped = None if run.is_held_by(held.token) else Stopped(run.outcome, run.cause)
        run.lease["renewed_at"] = scope.now
        if saved.number > run.lease.get("saves", 0):
            wakes_at = rows.wake_time(run, scope.config) or 0
            take_output(scope, run, saved)
            run.looked_at_by = (
                wakes_at if wakes_at > scope.now + _NEXT_SAVE_WITHIN and not saved.then else None
            )
            scope.only_saves = not saved.then and saved.version > 0 and saved.relies_on != UNKNOWN_EPOCH
        else:  # its first try was committed, and may not have been announced
            scope.relies_on = UNKNOWN_EPOCH
        if saved.then:
            saved.then(scope, run)
        return stopped or scope

    try:
        result = await store.change_run(held.run, held.owner, step, drafts=[held.run] if saved.then else [])
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return Stopped()
    return result if isinstance(result, Stopped) else _version(result)


def take_output(scope: Scope, run: Run, saved: Save) -> None:
    assert run.lease is not None
    new = [it for it in saved.logged if it.batch > run.lease["saved"]]
    for version, group in groupby(new, lambda it: it.version):
        batches = list(group)
        events = _joined([event for it in batches for event in it.events if event["type"] != "signal"])
        scope.keep_events(run, version, batches[-1].batch, events)
        output.take_events(scope, run, events, saved.wrote_at)
    scope.events += saved.unlogged
    output.take_events(scope, run, saved.unlogged, saved.wrote_at)
    output.take_notes(scope, run, saved.notes)
    for number, record in saved.notes.records.items():
        if record is None:
            scope.transaction.writes.delete("journal", run.id, number)
        else:
            scope.transaction.writes.put("journal", run=run.id, number=number, record=record)
    scope.relies_on, scope.changes_writers = saved.relies_on, True
    # Where these are 0, they become this change's version.
    run.lease["saved_at"], run.lease["version"] = (
        0,
        saved.version and max(saved.version, run.lease["version"]),
    )
    run.lease["saves"], run.lease["saved"] = saved.number, max(saved.batches, run.lease["saved"])


async def check(store: Store, held: Held, question: str | None) -> Stopped | Answer | None:
    """None if all is as the attempt thinks: it holds the run, and this question is still open."""
    for record, json in await store.database.fetch(
        "SELECT record, (SELECT json FROM afterword_item WHERE run = $1 AND kind = 'answer' AND name = $2) "
        "FROM afterword_run WHERE id = $1",
        *(held.run, question or ""),
    ):
        if not (run := rows.load_run(record)).is_held_by(held.token):
            return Stopped(run.outcome, run.cause)
        return Answer(json, (run.deadline_at or 0) - store.now()) if question in run.answers else None
    return Stopped()


async def standings(store: Store) -> dict[str, tuple[str, str]]:
    """The runs that this process holds, each with its owner and its `standing_of`."""
    sql = "SELECT id, user_key, standing FROM afterword_run WHERE process = $1"
    return {id: (owner, standing) for id, owner, standing in await store.database.fetch(sql, store.process)}


async def read_past(store: Store, run: str) -> Past:
    """The run is read first, so a question that closes meanwhile is either answered here or still open."""
    past = Past(await read_run(store, run, None))
    found = await store.database.fetch(
        "SELECT kind, name, json FROM afterword_item WHERE run = $1 AND kind IN ('write', 'asked', 'answer')",
        run,
    )
    past.records = dict(
        await store.database.fetch("SELECT number, record FROM afterword_journal WHERE run = $1", run)
    )
    answers = {name: json for kind, name, json in found if kind == "answer"}
    still_open = past.run and past.run["question"] and past.run["question"]["question"]
    for kind, name, json in found:
        if kind == "write":
            past.writes[name] = load_write(json)
        elif kind == "asked":
            state: Any = "answered" if name in answers else "open" if name == still_open else "unanswered"
            value = orjson.loads(answers.get(name, "null"))
            past.questions.append(replace(Asked(**orjson.loads(json)), state=state, value=value))
    past.questions.sort(key=lambda asked: int(asked.question[1:].partition("-")[0]))
    return past


def _version(scope: Scope) -> Version:
    assert scope.committed and scope.announced
    return Version(scope.committed.version, scope.announced)


def _joined(events: list[Event]) -> list[Event]:
    """So that stored size follows an answer's length, and not its number of tokens."""
    joined: list[Any] = []
    for kind, group in groupby(events, lambda event: event["type"]):
        if kind in ("draft.delta", "reasoning.delta"):
            deltas: list[Any] = list(group)
            joined.append({**deltas[0], "text": "".join(delta["text"] for delta in deltas)})
        else:
            joined += group
    return joined
