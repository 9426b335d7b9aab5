"""One reader's place in one conversation's log."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

import orjson
from prometheus_client import Counter

from afterword.core.errors import Refused
from afterword.core.rules.privacy import as_read_by
from afterword.core.rules.records import conversation_id
from afterword.hub.live.feeds import Feeds
from afterword.hub.live.outlet import Outlet
from afterword.store.reading import Reading, take_snapshot
from afterword.store.store import patiently

_AFTER_A_FAULT = 5.0

RESUMES = Counter("afterword_resumes", "Subscriptions, by how they began.", ["by"])


class LogPage(NamedTuple):
    epoch: str
    seq: int
    """The log's last, which may lie beyond this page."""
    version: int
    frames: list[bytes]


class Subscription:
    """Sends each event once and in order, or a snapshot where that can't be done.

    While live, it passes on what pub/sub offers. On any doubt it stops doing so and reads the log instead, until it
    has reached the highest seq offered. With no log to be had, it sends a snapshot whenever the database has more.
    """

    __slots__ = (
        "_doubt",
        "_feed",
        "_feeds",
        "_had_snapshot",
        "_live",
        "_offered",
        "_outdated",
        "_outlet",
        "_session",
        "_task",
        "_user",
        "epoch",
        "reader",
        "seq",
    )

    def __init__(self, feeds: Feeds, outlet: Outlet, user: str, session: str) -> None:
        self._feeds = feeds
        self._outlet = outlet
        self._live = self._doubt = self._had_snapshot = False
        self._outdated = True
        self._offered: tuple[str, int] | None = None
        self._task: asyncio.Task[None] | None = None
        self.epoch, self.seq = "", 0
        self._user, self._session, self.reader = user, session, feeds.store.user_key(user)
        self._feed = feeds.follow(self._own, self)

    async def prepare(self, epoch: str | None = None, after: int | None = None) -> LogPage | Reading:
        """Reads what the reader is owed, and sends nothing until `start`."""
        await self._feeds.confirm(self._feed)
        has_cursor = epoch is not None and after is not None
        if epoch and after is not None:
            with suppress(Refused):
                await self._feeds.vouch_for_log(self._feed)
                self.epoch, self.seq = epoch, after
        first = await self._read()
        RESUMES.labels(
            "cursor" if isinstance(first, LogPage) else "snapshot" if has_cursor else "fresh"
        ).inc()
        return first

    def start(self, first: LogPage | Reading) -> None:
        self._live = self._deliver(first)
        if not self._live:
            self._task = asyncio.create_task(self._catch_up())

    def close(self) -> None:
        self._live = False
        self._feeds.guests.pop(self, None)
        self._feeds.unfollow(self._feed, self)
        if self._task is not None:
            self._task.cancel()

    def offer(self, epoch: str, first: int, frames: list[bytes]) -> None:
        if not self._live:
            self._offered = epoch, first + len(frames) - 1
        elif epoch != self.epoch or first > self.seq + 1:
            self.resync()
        else:
            for frame in frames if first > self.seq else frames[self.seq + 1 - first :]:
                self.seq += 1
                if not self._outlet.send(frame, epoch, self.seq):
                    return self.resync()
        return None

    def resync(self, *, is_outdated: bool = False) -> None:
        self._doubt, self._outdated = True, self._outdated or is_outdated
        if self._live:
            self._live = False
            self._task = asyncio.create_task(self._catch_up())

    def show_out(self) -> None:
        """Its user is no longer a member, and has an empty conversation of that name again."""
        self._follow(self._own)
        self.epoch = ""
        self.resync(is_outdated=True)

    @property
    def _own(self) -> str:
        return conversation_id(self.reader, self._session)

    def _follow(self, id: str) -> None:
        self._feeds.unfollow(self._feed, self)
        self._feed = self._feeds.follow(id, self)
        self._feeds.guests.pop(self, None)
        if id != self._own:
            self._feeds.guests[self] = id, self._own
            self._feeds.unchecked.add(id)

    async def _catch_up(self) -> None:
        while await self._outlet.drain():
            try:
                read = await patiently(self._read)
            except Refused:  # the store has logged it; a reader must not be left without a task
                await asyncio.sleep(_AFTER_A_FAULT)
                continue
            if self._deliver(read):
                self._live, self._task = True, None
                return

    async def _read(self) -> LogPage | Reading:
        """It begins on the user's own conversation. Only a snapshot can say that the name stands for another."""
        while True:
            self._doubt, self._offered, feed = False, None, self._feed
            read: LogPage | Reading | None = (
                None if self._outdated else LogPage(self.epoch, self.seq, feed.version, [])
            )
            with suppress(Refused):
                read = await self._read_log() if self.epoch else None
            read = read or await take_snapshot(self._feeds.store, self._user, self._session)
            if isinstance(read, Reading) and read.conversation != self._feed.id:
                self._follow(read.conversation)
            if self._feed is feed:
                return read
            await self._feeds.confirm(self._feed)

    async def _read_log(self) -> LogPage | None:
        logs, id = self._feeds.logs, self._feed.id
        known = 0 if self._had_snapshot else self._feed.version  # after an erasure, versions begin again
        head = await logs.look(id, self._feeds.store.process)
        if head is None or head.epoch != self.epoch or head.version < known:
            self._outdated = True
            return None
        frames = await logs.frames_after(id, head, self.seq)
        return (
            None
            if frames is None
            else LogPage(head.epoch, head.seq, head.version, as_read_by(self.reader, frames))
        )

    def _deliver(self, read: LogPage | Reading) -> bool:
        """True if the reader now has everything, and room for more."""
        self._had_snapshot = not isinstance(read, LogPage)
        if isinstance(read, LogPage):
            last = read.seq
            for frame in read.frames:
                self.seq += 1
                self._outlet.send(frame, self.epoch, self.seq)
        else:
            self.epoch, self.seq = read.snapshot["epoch"], (last := read.snapshot["seq"])
            self._outlet.send(orjson.dumps(read.snapshot), self.epoch, last)
        if self._feed.version == -1:
            self._feed.version = read.version
        self._outdated = self._outdated and self._doubt
        epoch, offered = self._offered or (self.epoch, 0)
        return (
            not self._had_snapshot  # only reading the log tells its writers of this hub
            and epoch == self.epoch
            and self.seq >= max(last, offered)
            and not (self._doubt or self._outlet.is_behind)
        )


def position(first: LogPage | Reading) -> dict[str, str | int]:
    if isinstance(first, LogPage):
        return {"epoch": first.epoch, "seq": first.seq}
    return {"epoch": first.snapshot["epoch"], "seq": first.snapshot["seq"]}
