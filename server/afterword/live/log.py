"""The conversations' logs: their recent events, numbered, for clients to follow and resume.

Events get there in two ways. A change is committed to the database first, and the log takes it only as its next
version. A writer's batch goes to the log first, and is saved later. A log that is missing or behind is never
repaired: it begins again under a new epoch, and its readers take a snapshot.

An entry is `FIRST_SEQ COUNT VERSION BATCH TOKEN`, and then a line for each event: its JSON after the opening brace.
Its id is the epoch and a place that follows from the entry before it. So a writer that knows the last entry needs no
script: Redis refuses its plain XADD if anyone else has been there first.
"""

import asyncio
import hashlib
import math
import secrets
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import orjson

from afterword.core.errors import Refused
from afterword.core.runs.events import Event
from afterword.live.link import Command, redis_is_away
from afterword.live.redis import Lane, Redis, checked

UNKNOWN_EPOCH = "?"

_SCRIPT = files("afterword.live").joinpath("log.lua").read_text()
PLACES = 1000
# In place of a token, in an entry that is neither a change nor a batch, and only stops the writers.
_NEW_HUB = "@"
_PAGE_ENTRIES, _PAGE_BYTES = 32, 256 * 1024
# A change that is committed but not yet in the log may only be slow. After these, its process is taken for dead.
_PAUSES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.3, 0)


def numbered(bodies: list[bytes], first: int) -> list[bytes]:
    if len(bodies) == 1:
        return [b'{"seq":%d,%b' % (first, bodies[0])]
    return [b'{"seq":%d,%b' % pair for pair in enumerate(bodies, first)]


class Head(NamedTuple):
    epoch: str
    version: int
    base: int
    """The version at which this epoch began."""
    place: int
    seq: int
    hubs: Sequence[bytes] = ()
    """Those that follow it, if a writer has asked."""


class Entry(NamedTuple):
    first: int
    size: int
    version: int
    batch: int
    """0 for a change."""
    token: str
    bodies: bytes

    @classmethod
    def parse(cls, value: bytes) -> "Entry":
        header, _, bodies = value.partition(b"\n")
        first, size, version, batch, token = header.split()
        return cls(int(first), int(size), int(version), int(batch), token.decode(), bodies)

    def frames(self) -> list[bytes]:
        return numbered(self.bodies.split(b"\n"), self.first) if self.size else []

    def events(self) -> list[Event]:
        return orjson.loads(b"[{%b]" % self.bodies.replace(b"\n", b",{")) if self.size else []


@dataclass(frozen=True, kw_only=True)
class Committed:
    """A change that the database has."""

    conversation: str
    previous: int
    version: int
    bodies: list[bytes]
    relies_on: str
    """If not empty: the change has saved events that only the log of this epoch has shown."""
    is_fence: bool
    """Writers must ask the database before they go on."""
    unsaved_since: int | None
    """The version after which writers have events that only the log holds. None if there is no writer."""


class Logs:
    def __init__(self, redis: Redis, retention: float) -> None:
        self._redis = redis
        self._retention = math.ceil(retention * 1000)
        self._scripts = {lane.base: _Script(lane) for lane in redis.lanes}
        self._erasing: set[asyncio.Task[None]] = set()

    def channel(self, digest: str) -> tuple[Lane, bytes]:
        """Of a conversation, or of a user."""
        lane = self._redis.lane_of(digest)
        return lane, f"{lane.base}{digest}".encode()

    def tell_user(self, user: str, frame: bytes) -> None:
        lane, channel = self.channel(user)
        lane.commands.send([("SPUBLISH", channel, frame)])

    async def is_watched(self, conversation: str) -> bool:
        """Hubs listen to a conversation exactly while they have a client on it."""
        lane, channel = self.channel(conversation)
        return bool(checked(await lane.commands.call(("PUBSUB", "SHARDNUMSUB", channel)))[0][1])

    async def look(self, conversation: str, hub: str | None = None) -> Head | None:
        """With a hub's name, that hub gets the writers' batches from now on, for as long as this epoch lasts."""
        return (await self.step(conversation, "look", *([hub] if hub else [])))[1]

    def unfollow(self, conversation: str, hub: str) -> None:
        lane, key = self.channel(conversation)
        lane.commands.send([("HDEL", key + b":head", f"@{hub}")])

    async def begin_again(self, conversation: str, version: int, found: Head | None) -> Head:
        _, head = await self.step(conversation, "begin", version, *(found[:2] if found else ("", 0)))
        assert head is not None
        return head

    async def reach(self, conversation: str, version: int) -> Head:
        """The log, once it has this version of the database."""
        for pause in _PAUSES:
            head = await self.look(conversation)
            if head is None or (not pause and head.version < version):
                head = await self.begin_again(conversation, version, head)
            if head.version >= version:
                return head
            await asyncio.sleep(pause)
        raise redis_is_away()

    async def announce(self, change: Committed) -> str | None:
        """Gives the log's epoch."""
        has_writers = change.unsaved_since is not None
        cut = min(change.version - self._retention, change.unsaved_since or change.version)
        events = len(change.bodies), b"\n".join(change.bodies)
        for pause in _PAUSES:
            order = change.previous, change.version, change.relies_on, int(not pause)
            flags = int(change.is_fence), int(has_writers)
            outcome, head = await self.step(
                change.conversation, "change", *order, *flags, *events, cut, self._retention
            )
            if outcome != "gap":
                return head.epoch if head else None
            await asyncio.sleep(pause)
        return None

    async def erase(self, conversation: str) -> None:
        """If Redis is away, this is done when it is back: it may still have the log, and serve an old cursor."""
        lane, key = self.channel(conversation)

        async def later() -> None:
            await lane.commands.up.wait()
            await self.erase(conversation)

        try:
            await lane.commands.call(
                ("UNLINK", key + b":head", key + b":log"), ("SPUBLISH", key, "- 1 0 0 0 -\n")
            )
        except Refused:
            self._erasing.add(task := asyncio.create_task(later()))
            task.add_done_callback(self._erasing.discard)

    async def frames_after(self, conversation: str, head: Head, after: int) -> list[bytes] | None:
        """The next page, or None if the log doesn't have it."""
        if after >= head.seq:
            return [] if after == head.seq else None
        lane, key = self.channel(conversation)
        start, stream = f"{head.epoch}-{(after + 2) * PLACES - 1}", key + b":log"
        pages = await lane.commands.call(
            ("XREVRANGE", stream, start, head.epoch, "COUNT", 1),
            ("XRANGE", stream, f"({start}", head.epoch, "COUNT", _PAGE_ENTRIES),
        )
        frames, size = list[bytes](), 0
        for entry in (Entry.parse(fields[1]) for page in checked(pages) for _, fields in page):
            if (held := after + len(frames) + 1 - entry.first) < 0 or size > _PAGE_BYTES:
                break
            frames += entry.frames()[held:]
            size += len(entry.bodies)
        return frames or None

    async def newest_first(self, conversation: str, head: Head) -> AsyncGenerator[Entry, None]:
        """Up to the head, and as far back as the log has them without a gap."""
        lane, key = self.channel(conversation)
        end, following = f"{head.epoch}-{head.place}", head.seq + 1
        while True:
            command = ("XREVRANGE", key + b":log", end, head.epoch, "COUNT", _PAGE_ENTRIES)
            [page] = checked(await lane.commands.call(command))
            for _, fields in page:
                if (entry := Entry.parse(fields[1])).first + entry.size != following:
                    return
                following = entry.first
                if entry.token != _NEW_HUB:
                    yield entry
            if len(page) < _PAGE_ENTRIES:
                return
            end = f"({page[-1][0].decode()}"

    async def step(
        self, conversation: str, step: str, *arguments: str | bytes | int
    ) -> tuple[Any, Head | None]:
        lane, key = self.channel(conversation)
        outcome, *head = await self._scripts[lane.base].call(key, step, arguments)
        if not head:
            return outcome.decode(), None
        epoch, version, base, place, seq, *hubs = head
        return outcome.decode(), Head(epoch.decode(), version, base, place, seq, hubs)


class _Script:
    """A restart or a promotion can bring back an older log, which must not pass for the one that clients have read.

    A server forgets its scripts as it restarts, and a replica never had them. So the script has a random mark in its
    text, which the logs carry too. Whoever finds the script unknown sets a new mark, and that voids every log.

    So a release that changes log.lua must take the last release's script, if it is known, as proof of the mark.
    """

    def __init__(self, lane: Lane) -> None:
        self._link, self._mark_key = lane.commands, f"{lane.base}mark"
        self._mark = self._sha = ""

    async def call(self, key: bytes, step: str, arguments: Sequence[str | bytes | int]) -> list[Any]:
        keys = 3, self._mark_key, key + b":head", key + b":log"
        for _ in range(5):
            mark, reply = self._mark, None
            if mark:
                [reply] = await self._link.call(("EVALSHA", self._sha, *keys, step, key, *arguments))
            if reply is None or (isinstance(reply, Exception) and str(reply).startswith("NOSCRIPT")):
                claim: Command = ("EVAL", _source(secrets.token_hex(8)), *keys, "claim", key, mark)
                [reply] = await self._link.call(claim)
            if (result := checked([reply])[0])[0] != b"mark":
                return list(result)
            self._mark = result[1].decode()
            self._sha = hashlib.sha1(_source(self._mark).encode(), usedforsecurity=False).hexdigest()
        raise redis_is_away()


def _source(mark: str) -> str:
    return f"local MARK = '{mark}'\n{_SCRIPT}"
