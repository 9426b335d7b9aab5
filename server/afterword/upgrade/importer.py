"""Copies the old data into today's tables, a user at a time. It changes nothing old, so it can be repeated."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
import structlog

from afterword.core.errors import SetupError
from afterword.core.notify.preferences import Preferences
from afterword.core.rules.records import Conversation, Run, User
from afterword.core.runs.run import RunObject
from afterword.core.wire.codec import short_digest
from afterword.db.database import Connection, Work
from afterword.db.tables import Writes, storable
from afterword.store.changes import rows
from afterword.store.reading import read_whole
from afterword.store.roster import HOUR
from afterword.store.settings import TIMEOUTS, agent_setting
from afterword.store.store import Store
from afterword.upgrade.old_archive import OldArchive
from afterword.upgrade.old_redis import Hash, OldRedis, Owed
from afterword.upgrade.runs import Items, convert, draft_of, shown_run

_RUNS_AT_ONCE = 100
_ROWS_PER_COMMIT, _BYTES_PER_COMMIT = 500, 4 * 1024 * 1024
_REPORT_EVERY = 5.0

log = structlog.get_logger()


class Importer:
    def __init__(
        self,
        store: Store,
        redis: OldRedis,
        archive: OldArchive,
        commit: Callable[[Work[None]], Awaitable[None]],
    ) -> None:
        """`commit` fails if another process has taken the upgrade over."""
        self._store, self._redis, self._archive, self._commit = store, redis, archive, commit
        self._writes, self._rows, self._bytes = Writes(), 0, 0
        self._expected: dict[str, RunObject] = {}
        self._owed, self._usage = Owed(), list[dict[str, Any]]()
        self._done = Counter[str](users=0, runs=0)
        self._reported_at = time.monotonic()

    async def run(self) -> None:
        warm, self._owed = await self._redis.sessions_by_user(), await self._redis.owed()
        users = sorted(warm.keys() | await self._archive.users())
        log.info("importing the stored data", users=len(users))
        await self._import_settings()
        for name in users:
            sql = "SELECT 1 FROM afterword_user WHERE key = $1"  # a user's own row is written last
            if not await self._store.database.fetch(sql, self._store.user_key(name)):
                await self._import_user(name, warm.get(name))
            self._done["users"] += 1
        await self._store_and_check()
        log.info("the stored data is imported and checked", **self._done)

    async def _import_user(self, name: str, warm: set[str] | None) -> None:
        redis, key, user = (
            self._redis,
            self._redis.user_key(name),
            User(key=self._store.user_key(name), name=name),
        )
        if warm is not None and "erasing" in await redis.hash(f"{key}:account"):
            return
        cold = await self._archive.sessions(name)
        for session in sorted(cold.keys() | (warm or set())):
            await self._import_session(user, session, cold.get(session), is_warm=session in (warm or ()))
        profile = await redis.hash(f"{key}:profile") if warm is not None else {}
        _read_profile(user, profile or await self._archive.profile(name))
        if warm is not None:
            user.digest_ends_at = float(await redis.client.get(f"{key}:digest") or 0) or None
            cached = await redis.hash(f"{key}:cache")
            for tool, at in (await redis.scores(f"{key}:cache:times")).items():
                if tool in cached:
                    self._put(
                        "cached",
                        user_key=user.key,
                        digest=short_digest(tool),
                        stored_at=at,
                        json=cached[tool],
                    )
        while self._usage:  # sums, so they must not be written again if this user is imported again
            self._put("usage", **self._usage.pop())
        self._put("user", **rows.user_row(user))
        await self._store_if_full()

    async def _import_session(
        self, user: User, session: str, cold: tuple[str, float] | None, *, is_warm: bool
    ) -> None:
        redis, name = self._redis, user.name or ""
        key, (title, updated_at) = redis.session_key(name, session), cold or ("", 0)
        about = await redis.hash(key) if is_warm else {}
        if about.get("away") == "erasing":
            return
        positions = await self._archive.positions(name, session) if cold else {}
        saved = await self._archive.saved(name, session) if cold else {}
        in_redis, events, places = dict[str, float](), dict[str, list[Any]](), dict[str, Any]()
        if "generation" in about and "away" not in about:  # or else it is on its way to or from the database
            in_redis = await redis.scores(f"{key}:runs")
            events = await redis.unfolded_events(key, int(about.get("folded", 0)))
            saved |= await redis.hash(f"{key}:state")
            places = dict.fromkeys(await redis.scores(f"{key}:line"), "line")
            places |= {id.decode(): "turn" for id in await redis.client.smembers(f"{key}:holders")}
            used_at = await redis.client.zscore(f"{redis.user_key(name)}:sessions", key.rpartition(":")[2])
            title, updated_at = about.get("title", title), used_at or updated_at
        id, positions = self._store.conversation_id(name, session), positions | in_redis
        conversation = Conversation(
            id=id, user=user.key, session=session, title=title, updated_at=updated_at, version=1
        )
        order, submit_keys = sorted(positions, key=positions.__getitem__), dict[str, Run]()
        for page in (order[start : start + _RUNS_AT_ONCE] for start in range(0, len(order), _RUNS_AT_ONCE)):
            found = await redis.runs(name, [it for it in page if it in in_redis])
            found = {id: old for id, old in found.items() if old.json or id in events}
            found |= await self._archive.runs([it for it in page if it not in found])
            for old in (found[it] for it in page if it in found):
                if shown := shown_run(old, events.get(old.id, []), conversation.head):
                    conversation.positions += 1
                    shown["author"] = name
                    run, items = convert(old, shown, conversation, self._owed, self._store.now())
                    run.place, conversation.head = places.get(run.id), run.id
                    if run.key and (
                        earlier := submit_keys.pop(run.key, None)
                    ):  # it had expired, and was used again
                        earlier.key = None
                        self._put("run", **rows.run_row(earlier, self._store.config))
                    submit_keys |= {run.key: run} if run.key else {}
                    self._put("conversation", **rows.conversation_row(conversation))
                    self._put_run(user, run, rows.draft_row(shown, draft_of(old, shown)), items)
                    for number, record in old.journal.items() if run.ended_at is None else ():
                        self._put("journal", run=run.id, number=int(number), record=record)
                    self._expected[run.id] = shown
            await self._store_if_full()
        for saved_as, json in saved.items() if conversation.positions else ():
            user.bytes += (size := len(saved_as.encode()) + len(json.encode()))
            self._put(
                "state", conversation=id, digest=short_digest(saved_as), position=None, bytes=size, json=json
            )

    def _put_run(self, user: User, run: Run, draft: dict[str, Any], items: Items) -> None:
        run.bytes = run.folded_bytes = len(draft["json"].encode())
        user.bytes += run.bytes
        user.unended += run.ended_at is None
        user.unread += run.inbox_position is not None and not run.seen
        user.inbox_version = max(user.inbox_version, run.inbox_position or 0)
        user.questions_version = max(
            user.questions_version, int(1000 * run.question["asked_at"]) if run.question else 0
        )
        self._put("run", **rows.run_row(run, self._store.config))
        self._usage += rows.usage_rows(run, None)
        self._put("draft", **draft)
        for (kind, name), json in items.items():
            self._put("item", run=run.id, kind=kind, name=name, json=json)
        for name in run.deliveries:
            self._put("delivery", **rows.delivery_row(run, name, user.name))

    async def _import_settings(self) -> None:
        redis, settings = self._redis, dict[str, str]()
        settings |= {
            agent_setting(name): json for name, json in (await redis.hash(redis.shared("agents"))).items()
        }
        settings |= {
            f"tool:{storable(name)}": it for name, it in (await redis.hash(redis.shared("tools"))).items()
        }
        for name, key in ((TIMEOUTS, redis.shared("timeouts")), ("webhook", f"{redis.base(0)}webhooks")):
            if value := await redis.client.get(key):
                settings[name] = value.decode()
        for name, value in settings.items():
            self._put("setting", name=name, value=value)
        for hour in range(int(self._store.now() // HOUR) - 23, int(self._store.now() // HOUR) + 1):
            counts = Counter(
                {
                    f"tool:{it}": int(n)
                    for it, n in (await redis.hash(redis.shared(f"tool_times:{hour}"))).items()
                }
            )
            for base in map(redis.base, range(redis.partitions)):
                for name, count in (await redis.hash(f"{base}~stats:{hour}")).items():
                    kind = (
                        "first_text"
                        if name.isdecimal()
                        else "tokens"
                        if name.endswith("_tokens")
                        else "ended"
                    )
                    counts[f"{kind}:{name}"] += int(count)
            for name, total in counts.items():
                self._put("count", hour=hour, name=storable(name), count=total)

    def _put(self, table: str, /, **row: Any) -> None:
        self._writes.put(table, **row)
        self._rows, self._bytes = self._rows + 1, self._bytes + len(row.get("json") or row.get("record", ""))

    async def _store_if_full(self) -> None:
        if self._rows >= _ROWS_PER_COMMIT or self._bytes >= _BYTES_PER_COMMIT:
            await self._store_and_check()
        if time.monotonic() > self._reported_at + _REPORT_EVERY:
            self._reported_at = time.monotonic()
            log.info("imported so far", **self._done)

    async def _store_and_check(self) -> None:
        """Each run is read back as a client would get it, and must equal what the old release showed."""
        writes, expected = self._writes, self._expected
        self._writes, self._expected, self._rows, self._bytes = Writes(), {}, 0, 0

        async def store(connection: Connection) -> None:
            await connection.apply(writes)
            found = {it.run.id: it.shown() for it in await read_whole(connection, list(expected))}
            for id, run in expected.items():
                if id not in found or {**found[id], "deliveries": []} != {**run, "deliveries": []}:
                    raise SetupError(
                        f"Run {id} reads differently after its import. The old data is untouched."
                    )

        await self._commit(store)
        self._done["runs"] += len(expected)


def _read_profile(user: User, profile: Hash) -> None:
    fields = {name: orjson.loads(json) for name, json in profile.items()}
    user.contacts, user.contacts_at = fields.get("contacts") or {}, fields.get("contacts_at")
    user.unsubscribes, user.unsubscribed = fields.pop("unsubscribes", 0), fields.get("unsubscribed") or {}
    user.preferences = {name: it for name, it in fields.items() if name in Preferences.model_fields}
    user.devices = {
        name.removeprefix("device:"): it for name, it in fields.items() if name.startswith("device:")
    }
    user.link_key = fields.get("unsubscribe_key")
