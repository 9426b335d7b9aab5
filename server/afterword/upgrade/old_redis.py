"""What formats 1 and 2 kept in Redis. Names inside keys are percent-encoded."""

import re
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import orjson

Hash = dict[str, str]

# Each process gave the list of processes 60 s to live, every 2 s. So the time that is left says, on Redis's own
# clock, when the last one was heard from.
_LIST_LIFETIME, _GONE_AFTER = 60, 10
_KEYS_AT_ONCE = 1000


@dataclass
class OldRun:
    id: str
    record: Hash
    json: bytes | str | None
    """The folded run, which the session's log may continue."""
    inbox_position: int | None = None
    work: Hash = field(default_factory=dict)
    journal: dict[bytes, bytes] = field(default_factory=dict)
    calls: Hash = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)


@dataclass
class Owed:
    """The partitions' work by time, regrouped by run."""

    timers: dict[str, float] = field(default_factory=dict)
    """By `KIND:RUN`."""
    fences: Hash = field(default_factory=dict)
    news: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    deliveries: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))


class OldRedis:
    def __init__(self, client: Any, prefix: str) -> None:
        self.client, self.partitions = client, 16
        self._prefix = prefix
        self._own = re.compile(
            rf"\{{?{re.escape(prefix)}:(~queue:|\{{all\}}:(?!format$)|\{{\d+\}}:(?!db\d+:))"
        )

    def shared(self, name: str) -> str:
        return f"{self._prefix}:{{all}}:{name}"

    def base(self, partition: int) -> str:
        return f"{self._prefix}:{{{partition}}}:"

    def user_key(self, user: str) -> str:
        return f"{self._base_of(user)}u:{quote(user, safe='')}"

    def session_key(self, user: str, session: str) -> str:
        return f"{self.user_key(user)}:s:{quote(session, safe='')}"

    async def hash(self, key: str) -> Hash:
        return _decoded(await self.client.hgetall(key))

    async def scores(self, key: str) -> dict[str, float]:
        return {name.decode(): score for name, score in await self.client.zrange(key, 0, -1, withscores=True)}

    async def processes(self) -> list[str]:
        names, left = await self.client.hkeys(key := self.shared("processes")), await self.client.ttl(key)
        return sorted(name.decode() for name in names) if left > _LIST_LIFETIME - _GONE_AFTER else []

    async def keys(self) -> AsyncIterator[str]:
        """All but the format's stamp. The first release's queue wrapped its prefix in braces on a cluster."""
        async for key in self.client.scan_iter(f"*{self._prefix}:*", _KEYS_AT_ONCE):
            if self._own.match(name := key.decode(errors="surrogateescape")):
                yield name

    async def sessions_by_user(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        pattern = re.compile(rf"{re.escape(self._prefix)}:\{{\d+\}}:u:([^:]+)(?::s:([^:]+))?")
        async for key in self.keys():
            if named := pattern.match(key):
                found[unquote(named[1])].update([unquote(named[2])] if named[2] else [])
        return found

    async def owed(self) -> Owed:
        owed = Owed()
        for base in map(self.base, range(self.partitions)):
            owed.timers |= await self.scores(f"{base}timers")
            owed.fences |= await self.hash(f"{base}fences")
            for member, since in (await self.scores(f"{base}outbox")).items():
                kind, run, _ = member.split(":", 2)
                owed.news[run][kind] = since
            for name, json in (await self.hash(f"{base}deliveries")).items():
                delivery, (run, _, number) = orjson.loads(json), name.partition(":")
                queue = "~webhook" if "event_at" in delivery else delivery["channel"]
                delivery["due_at"] = await self.client.zscore(f"{base}due:{queue}", name)
                delivery["changed_at"] = await self.client.zscore(
                    f"{base}deliveries:{delivery['state']}", name
                )
                owed.deliveries[run][number] = delivery
        return owed

    async def unfolded_events(self, key: str, folded: int) -> dict[str, list[Any]]:
        events, after = defaultdict(list), f"0-{folded}"
        while page := await self.client.xrange(f"{key}:log", f"({after}", "+", _KEYS_AT_ONCE):
            after = page[-1][0].decode()
            for event in (orjson.loads(b"{" + fields[b"e"]) for _, fields in page):
                events[event["run"]].append(event)
        return events

    async def runs(self, user: str, ids: list[str]) -> dict[str, OldRun]:
        """Without those that Redis has evicted."""
        pipeline, found = self.client.pipeline(transaction=False), {}
        for id in ids:
            key = f"{self._base_of(user)}r:{id}"
            pipeline.hgetall(key).get(f"{key}:object").zscore(f"{self.user_key(user)}:inbox", id)
            pipeline.hgetall(f"{key}:work").hgetall(f"{key}:journal").hgetall(f"{key}:calls")
            pipeline.lrange(f"{key}:messages", 0, -1)
        replies = await pipeline.execute() if ids else []
        for index, id in enumerate(ids):
            record, json, position, work, journal, calls, messages = replies[7 * index : 7 * index + 7]
            if record:
                rest = _decoded(work), journal, _decoded(calls), [it.decode() for it in messages]
                found[id] = OldRun(id, _decoded(record), json, position and int(position), *rest)
        return found

    async def remove_keys(self) -> None:
        batch = []
        async for key in self.keys():
            batch.append(key.encode(errors="surrogateescape"))
            if len(batch) == _KEYS_AT_ONCE:
                await self.client.unlink(*batch)
                batch = []
        if batch:
            await self.client.unlink(*batch)

    def _base_of(self, user: str) -> str:
        return self.base(zlib.crc32(user.encode()) % self.partitions)


def _decoded(stored: dict[bytes, bytes]) -> Hash:
    return {name.decode(): value.decode() for name, value in stored.items()}
