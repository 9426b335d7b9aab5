"""One change to one conversation, inside a transaction: the rules' `Change`, and what follows from it."""

import asyncio
import math
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson

from afterword.core.rules import accepting, ending, quota, schedules
from afterword.core.rules.change import Change
from afterword.core.rules.draft import Draft
from afterword.core.rules.privacy import PERSONAL
from afterword.core.rules.records import Conversation, Run, Schedule, User, conversation_id
from afterword.core.runs.events import Event
from afterword.core.wire.codec import short_digest
from afterword.db.database import Row
from afterword.db.tables import storable
from afterword.live.log import Committed
from afterword.store.changes import rows
from afterword.store.changes.transaction import LOOK_EVERY, Transaction, Wants

WAITING_QUESTIONS = """
SELECT record FROM afterword_run WHERE user_key = $1 AND asked_at IS NOT NULL ORDER BY asked_at LIMIT 100
"""

_NOT_STORED = (*PERSONAL, "signal")
_DURATIONS, _DURATIONS_FOR, _DURATIONS_SINCE = 50, 5.0, 30 * 86400
# Events are folded once they outweigh the draft, so saving and reading both cost no more than a run's size.
_FOLD_AFTER_BYTES, _ROW_BYTES = 64 * 1024, 200

Durations = dict[str, tuple[float, list[float]]]


@dataclass(kw_only=True)
class Scope(Change):
    transaction: Transaction
    known_durations: Durations
    relies_on: str = ""
    """See `Committed`."""
    only_saves: bool = False
    others: list["Scope"] = field(default_factory=list)
    committed: Committed | None = None
    announced: "asyncio.Future[str | None] | None" = None
    """After the commit: the log's epoch, once that has the change."""
    closed: dict[str, Run] = field(default_factory=dict)

    async def fetch(self, sql: str, *arguments: Any) -> list[Row]:
        return list(await self.transaction.fetch(sql, *arguments))

    async def visit(self, runs: list[str]) -> list[tuple["Scope", Run]]:
        """Other runs of the same user, each in a change of its own that is committed with this one."""
        await self.transaction.load(Wants(runs=runs))
        scopes = {self.conversation.id: self}
        found = [run for run in map(self.transaction.find, runs) if run and run.user == self.user.key]
        for id in {"" if run.erased else run.conversation for run in found} - scopes.keys():
            scopes[id] = self.on(
                self.transaction.conversations.get(id) or Conversation(id="", user="", session="")
            )
            self.others.append(scopes[id])
        return [(scopes["" if run.erased else run.conversation], run) for run in found]

    def on(self, conversation: Conversation) -> "Scope":
        shared = ("now", "config", "texts", "user", "users", "has_webhook", "transaction", "known_durations")
        runs = self.transaction.runs_of[conversation.id]
        return Scope(**{name: getattr(self, name) for name in shared}, conversation=conversation, runs=runs)

    def enrol(self, name: str, user: User | None = None) -> None:
        """Something of this user's is being stored. By default, they are who acts."""
        user = user or self.user
        user.name, user.link_key = name, user.link_key or secrets.token_urlsafe(16)

    async def billing_request(self, run: Run) -> bytes:
        """What `on_end` and webhooks still need of a request once its author's words are erased."""
        request = orjson.loads(await self.transaction.item(run.id, "request") or "{}")
        return orjson.dumps(
            {"user": request.get("user") or self.author(run).name, "context": request.get("context")}
        )

    async def schedule(self, user: str, name: str) -> Schedule | None:
        sql = "SELECT record FROM afterword_schedule WHERE user_key = $1 AND digest = $2"
        return next(
            (rows.load_schedule(json) for (json,) in await self.fetch(sql, user, short_digest(name))), None
        )

    def keep_schedule(self, schedule: Schedule) -> None:
        row, transaction = rows.schedule_row(schedule), self.transaction
        if schedule.is_over:
            return transaction.writes.delete("schedule", schedule.user, row["digest"])
        if (schedule.next_at or math.inf) < self.now + LOOK_EVERY:
            transaction.hints["schedules", repr(schedule.next_at)] = None
        return transaction.writes.put("schedule", **row)

    async def remove_schedules(self, users: Iterable[str]) -> None:
        """Those of theirs that write to this conversation."""
        targets = [conversation_id(user, self.conversation.session) for user in users]
        await self.fetch("DELETE FROM afterword_schedule WHERE target = ANY($1)", targets)

    async def learn_durations(self, agent: str) -> None:
        """For `expected_at`. Once an agent has a full sample, one more run changes little."""
        read_at, durations = self.known_durations.get(agent, (0, []))
        if len(durations) < _DURATIONS or not 0 <= self.now - read_at < _DURATIONS_FOR:
            found = await self.transaction.connection.fetch(
                "SELECT duration FROM afterword_run WHERE agent = $1 AND duration IS NOT NULL AND ended_at > $2 "
                f"ORDER BY ended_at DESC LIMIT {_DURATIONS}",
                storable(agent),
                self.now - _DURATIONS_SINCE,
            )
            if durations := [seconds for (seconds,) in found]:
                self.known_durations[agent] = self.now, durations
        self.durations = {agent: durations}

    async def parents_since(self, run: Run) -> accepting.Parents:
        sql = (
            "SELECT id, parent FROM afterword_run WHERE conversation = $1 AND position > $2 ORDER BY position"
        )
        return dict(await self.fetch(sql, run.conversation, run.position))

    def keep_events(self, run: Run, version: int, batch: int, events: list[Event]) -> None:
        json = rows.json_text(events)
        self.transaction.writes.put("event", run=run.id, version=version, batch=batch, json=json)
        run.unfolded_bytes += len(json) + _ROW_BYTES

    def keep_draft(self, run: Run, draft: Draft) -> None:
        assert draft.run is not None
        self.transaction.writes.put("draft", **(row := rows.draft_row(draft.run, draft)))
        run.folded_bytes, run.unfolded_bytes = len(row["json"].encode()), 0
        quota.resize(self, run, max(run.folded_bytes, run.bytes if run.ended_at is None else 0))

    async def close_stopped(self) -> None:
        for run in [run for run in self.runs.values() if ending.is_ready_to_close(run)]:
            self._store_items()
            draft, _ = await self.transaction.draft(run.id)
            so_far = draft.add(run.id, [it for it in self.events if it["run"] == run.id])
            longest, told = (
                await self.transaction.item(run.id, "longest") if run.longest_draft else None,
                len(self.events),
            )
            ending.close(self, run, so_far, longest)
            draft.add(run.id, self.events[told:])
            for table in ("event", "journal"):
                self.transaction.writes.delete(table, run.id)
            self.keep_draft(run, draft)
            self.closed[run.id] = run
            if run.schedule and (schedule := await self.schedule(run.user, run.schedule)) and schedule.cron:
                schedules.note_ending(self, schedule, run)
                self.keep_schedule(schedule)
            if unread := ending.unread_messages(run):
                await self._forward(run, unread)

    async def conclude(self) -> None:
        """Gives the change its version, and stages all that the rules have left in it."""
        await self.close_stopped()
        for copy in self.notices:
            self.transaction.add(copy)
        self._store_items()
        for run in list(self.runs.values()):
            self._tidy(run)
        if self.events or self.changes_writers or self.relies_on:
            await self._take_version()
        people = (
            {self.user.key, self.conversation.user, *self.conversation.members}
            if self.changes_questions
            else ()
        )
        for user in [self.users[key] for key in people if key in self.users]:
            user.questions_version = max(user.questions_version + 1, int(self.now * 1000))
            waiting = await self.fetch(WAITING_QUESTIONS, user.key)
            self.user_frames.append((user.key, questions_frame(waiting, user.questions_version)))

    async def _forward(self, run: Run, unread: range) -> None:
        """Each person's messages start a run of their own, so that nobody's words work under another's claims."""

        async def item(name: str) -> Any:
            return orjson.loads(await self.transaction.item(run.id, name) or "{}")

        by_sender = dict[str, list[Any]]()
        for number in unread:
            by_sender.setdefault(run.senders.get(str(number), run.user), []).append(
                await item(f"message:{number}")
            )
        for key, inputs in by_sender.items():
            if self.conversation.role_of(key) in ("owner", "writer"):
                request = await item("request" if key == run.user else f"message:from {key}")
                accepting.forward(
                    self, run, inputs, request, await self.parents_since(run), self.transaction.user(key)
                )

    def _store_items(self) -> None:
        for (run, name), json in self.items.items():
            kind, _, rest = name.partition(":")
            if json is None:
                self.transaction.writes.delete("item", run, kind, rest)
            else:
                self.transaction.writes.put("item", run=run, kind=kind, name=rest, json=json.decode())
        self.items.clear()

    def _tidy(self, run: Run) -> None:
        """What only an unended run needs goes with its end, and the rest as soon as nothing is owed."""
        writes = self.transaction.writes
        if run.ended_at is None or not run.keeps_items:
            return
        if run.erased and not ending.needs_items(self, run):
            self.transaction.remove(run)
        elif not ending.needs_items(self, run):
            writes.delete("item", run.id)
            run.keeps_items = False
        else:
            for kind in ("message", "asked", "answer", "longest") if run.id in self.closed else ():
                writes.delete("item", run.id, kind)
            if not ending.needs_request(run):
                writes.delete("item", run.id, "request")

    async def _take_version(self) -> None:
        conversation, by_run = self.conversation, dict[str, list[Event]]()
        previous = conversation.version
        version = conversation.version = max(previous + 1, int(self.now * 1000))
        if self.events or not self.only_saves:
            conversation.notable_version = version
        for event in self.events:
            if event["run"] not in self.closed and event["type"] not in _NOT_STORED:
                by_run.setdefault(event["run"], []).append(event)
        for id, events in by_run.items():
            self.keep_events(self.runs[id], version, 0, events)
        leases = [run.lease for run in self.runs.values() if run.lease and not run.is_external]
        for lease in leases:
            lease["version"], lease["saved_at"] = (
                lease["version"] or version,
                lease.get("saved_at") or version,
            )
        for run in list(self.runs.values()):
            if run.ended_at is None and run.unfolded_bytes > max(_FOLD_AFTER_BYTES, run.folded_bytes):
                await self._fold(run, run.lease["version"] if run.lease and not run.is_external else version)
        self.committed = Committed(
            conversation=conversation.id,
            previous=previous,
            version=version,
            bodies=[orjson.dumps(event)[1:] for event in self.events],
            relies_on=self.relies_on,
            is_fence=self.changes_writers and any("revoked_at" in lease for lease in leases),
            unsaved_since=min((lease["version"] for lease in leases), default=None),
        )

    async def _fold(self, run: Run, version: int) -> None:
        """Only up to that version, since what the writer has yet to save may belong before any later one."""
        draft, keys = await self.transaction.draft(run.id, lambda key: key[1] <= version)
        for key in keys:
            self.transaction.writes.delete("event", *key)
        self.keep_draft(run, draft)


def questions_frame(waiting: Any, version: int) -> dict[str, Any]:
    """The whole list, so that one frame is all that a client needs. Later questions move up as the first close."""
    questions, size = [], 0
    for run in (rows.load_run(record) for (record,) in waiting):
        if run.question and size < 256 * 1024:
            size += len(run.question["prompt"])
            asked = {
                name: it for name, it in run.question.items() if name in ("question", "prompt", "asked_at")
            }
            questions.append({"run": run.id, "session": run.session, "agent": run.agent, **asked})
    return {"type": "questions", "version": version, "questions": questions}
