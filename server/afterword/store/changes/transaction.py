"""The records that one transaction has loaded, and what it will store. Several changes may share it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from afterword.core.config import Config
from afterword.core.rules.draft import Draft
from afterword.core.rules.records import Conversation, Run, Tenant, User
from afterword.db.database import Connection, Row
from afterword.db.tables import Key, Values, Writes
from afterword.store.changes import rows

LOOK_EVERY = 2.0
"""How often a process looks for work that it has had no hint of."""

_LOAD = """
WITH wanted AS (
    SELECT id FROM afterword_conversation WHERE id = ANY($2)
    UNION SELECT conversation FROM afterword_member WHERE id = ANY($2)
    UNION SELECT conversation FROM afterword_run WHERE id = ANY($3)
)
SELECT 'user', key, 0, 0, record FROM afterword_user WHERE key = ANY($1)
UNION ALL SELECT 'conversation', id, 0, 0, record FROM afterword_conversation WHERE id IN (SELECT id FROM wanted)
UNION ALL SELECT 'run', id, 0, 0, record FROM afterword_run WHERE unended_in IN (SELECT id FROM wanted)
UNION ALL SELECT 'run', id, 0, 0, record FROM afterword_run WHERE id = ANY($3) AND unended_in IS NULL
UNION ALL SELECT 'run', id, 0, 0, record FROM afterword_run WHERE submit_key = ANY($4)
UNION ALL SELECT 'setting', name, 0, 0, value FROM afterword_setting WHERE name = ANY($5)
UNION ALL SELECT 'item', run, 0, 0, json FROM afterword_item WHERE run = ANY($6) AND kind = 'request'
UNION ALL SELECT 'draft', run, 0, 0, json FROM afterword_draft WHERE run = ANY($7)
UNION ALL SELECT 'event', run, version, batch, json FROM afterword_event WHERE run = ANY($7)
UNION ALL SELECT 'tenant', name, 0, 0, record FROM afterword_tenant WHERE name = ANY($8)
"""


@dataclass
class Wants:
    """What is loaded before a change, in one statement for all that share the transaction."""

    users: list[str] = field(default_factory=list)
    conversations: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    """Each with its conversation. A conversation always comes with its unended runs."""
    submit_keys: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)
    drafts: list[str] = field(default_factory=list)
    tenants: list[str] = field(default_factory=list)


class NeedsLocks(Exception):
    """Locks are taken all at once and in order, so the transaction begins again with these too."""

    def __init__(self, keys: set[str]) -> None:
        self.keys = keys


class Transaction:
    def __init__(self, connection: Connection, config: Config, now: float, held: set[str]) -> None:
        """`held` are the keys that it has locked."""
        self.connection, self.config, self.now, self.held = connection, config, now, held
        self.tenants: dict[str, Tenant] = {}
        self.writes = Writes()
        self.users: dict[str, User] = {}
        self.conversations: dict[str, Conversation] = {}
        self.runs_of: dict[str, dict[str, Run]] = defaultdict(dict)
        """By conversation. Erased runs are under ""."""
        self.settings: dict[str, str] = {}
        self.hints: dict[tuple[str, str], None] = {}
        """Topics and texts, to send after the commit."""
        self._stored: dict[str, str] = {}
        """Each record's JSON as the database has it, by its key."""
        self._touched: set[str] = set()
        self._children: dict[tuple[str, str], dict[Key, str]] = {}

    async def load(self, *wants: Wants) -> None:
        """What is loaded already stays as it is. A conversation needs its owner's lock, and a run its author's."""
        people = set[str]()
        lists = {name: [it for each in wants for it in getattr(each, name)] for name in vars(wants[0])}
        self._children |= {("item", run): {} for run in lists["requests"]}
        self._children |= {(table, run): {} for run in lists["drafts"] for table in ("draft", "event")}
        for kind, key, version, batch, json in await self.connection.fetch(_LOAD, *lists.values()):
            if kind == "setting":
                self.settings[key] = json
            elif kind == "tenant":
                self.tenants[key] = rows.load_tenant(json)
            elif kind in ("item", "draft", "event"):
                rest = {"item": ("request", ""), "draft": (), "event": (version, batch)}[kind]
                self._children[kind, key][key, *rest] = json
            elif key not in self._stored:
                self._stored[key] = json
                if kind == "user":
                    self.users[key] = rows.load_user(json)
                elif kind == "conversation":
                    self.conversations[key] = rows.load_conversation(json)
                    people.add(self.conversations[key].user)
                else:
                    self.add(run := rows.load_run(json))
                    people.add(run.user)
        self.tenants |= {name: Tenant(name=name) for name in lists["tenants"] if name not in self.tenants}
        self.need(people)

    def need(self, keys: Iterable[str]) -> None:
        if missing := set(keys) - self.held:
            raise NeedsLocks(missing)

    def user(self, key: str) -> User:
        if key not in self.users:
            self.need([key])
            self.users[key] = User(key=key)
            self._stored[key] = rows.json_text(self.users[key])
        return self.users[key]

    def find(self, run: str) -> Run | None:
        return next((runs[run] for runs in self.runs_of.values() if run in runs), None)

    def add(self, run: Run) -> None:
        self.runs_of["" if run.erased else run.conversation][run.id] = run

    def touch(self, run: Run) -> None:
        """Has its row written even if its record is unchanged."""
        self._touched.add(run.id)

    def remove(self, run: Run) -> None:
        del self.runs_of["" if run.erased else run.conversation][run.id]
        for table in ("run", "draft", "event", "journal", "item", "delivery", "guest"):
            self.writes.delete(table, run.id)
        for sums in rows.usage_rows(run, rows.load_run(json) if (json := self._stored.get(run.id)) else None):
            self.writes.put("usage", **sums)
        self._stored[run.id] = ""

    async def fetch(self, sql: str, *arguments: Any) -> Sequence[Row]:
        """Sees all that has been changed so far."""
        await self.flush()
        return await self.connection.fetch(sql, *arguments)

    async def item(self, run: str, name: str) -> bytes | None:
        key = (run, *name.partition(":")[::2])
        stored = self._children.get(("item", run)) if name == "request" else None
        if stored is None:
            sql = "SELECT json FROM afterword_item WHERE run = $1 AND kind = $2 AND name = $3"
            stored = {key: found[0][0]} if (found := await self.connection.fetch(sql, *key)) else {}
        json = self.writes.over("item", run, stored).get(key)
        return None if json is None else json.encode()

    async def draft(self, run: str, upto: Callable[[Key], bool] = lambda _: True) -> tuple[Draft, list[Key]]:
        """With the events whose keys pass folded in, and those keys."""
        if ("event", run) not in self._children:
            await self.load(Wants(drafts=[run]))
        stored, events = (self.writes.over(it, run, self._children[it, run]) for it in ("draft", "event"))
        draft, keys = rows.load_draft(stored.get((run,))), [key for key in events if upto(key)]
        if keys:
            draft.add(run, rows.load_events((key, events[key]) for key in keys))
        return draft, keys

    async def flush(self) -> None:
        for user in self.users.values():
            if self._replace(user.key, user) is not None:
                self.writes.put("user", **rows.user_row(user))
        for conversation in self.conversations.values():
            if conversation.positions and self._replace(conversation.id, conversation) is not None:
                self.writes.put("conversation", **rows.conversation_row(conversation))
        for run in [run for runs in self.runs_of.values() for run in runs.values()]:
            if (before := self._replace(run.id, run)) is not None:
                self._store_run(run, rows.load_run(before) if before else None)
        writes = self.writes.take()
        self._touched.clear()
        self._children = {key: it for key, it in self._children.items() if not writes.concerns(*key)}
        await self.connection.apply(writes)

    def _replace(self, key: str, record: object) -> str | None:
        """What was stored before, which is "" for nothing. None if the record hasn't changed."""
        before, self._stored[key] = self._stored.get(key, ""), rows.json_text(record)
        return None if before == self._stored[key] and key not in self._touched else before

    def _store_run(self, run: Run, before: Run | None) -> None:
        self.writes.put("run", **(row := rows.run_row(run, self.config, self._stored[run.id])))
        self._hint(run, row, rows.work_of(before, self.config) if before else defaultdict(lambda: None))
        for sums in rows.usage_rows(run, before):
            self.writes.put("usage", **sums)
        for guest in set(run.guests).difference(before.guests if before else ()):
            self.writes.put("guest", run=run.id, user_key=guest)
        earlier = before.deliveries if before else {}
        for name in earlier.keys() - run.deliveries.keys():
            self.writes.delete("delivery", run.id, name)
        for name, delivery in run.deliveries.items():
            if delivery != earlier.get(name) or (before and before.user != run.user):
                copy = rows.delivery_row(run, name, self.users[run.user].name)
                self.writes.put("delivery", **copy)
                if copy["due_at"] is not None and "token" not in delivery:
                    self.hints[f"deliveries:{copy['queue']}", repr(copy["due_at"])] = None

    def _hint(self, run: Run, row: Values, before: Values) -> None:
        def is_sooner(column: str, limit: float) -> bool:
            return (
                row[column] is not None
                and row[column] <= limit
                and row[column] < (before[column] or limit + 1)
            )

        for kind, column in (("start", "ready_at"), ("hooks", "hook_at")):
            if is_sooner(column, self.now):
                self.hints[
                    "work",
                    orjson.dumps(
                        [kind, run.agent, run.id, run.user, row[column], run.tenant, row["via"]]
                    ).decode(),
                ] = None
        if is_sooner("wake_at", self.now + LOOK_EVERY):
            self.hints["timers", repr(row["wake_at"])] = None
        if is_sooner("news_at", self.now):
            self.hints["news", repr(row["news_at"])] = None
        if row["cancel_after"] is not None and before["cancel_after"] is None:
            self.hints["presence", ""] = None
        is_revoked = run.lease and not row["process"]
        has_closed = run.lease and not run.question and before["standing"] != row["standing"]
        if before["process"] and (is_revoked or has_closed):
            self.hints[f"worker:{before['process']}", run.id] = None
