"""Fan-out: one pub/sub channel for each conversation with a client on this hub, and one for each connected user."""

import asyncio
from contextlib import suppress
from typing import Protocol

import msgpack

from afterword.core.errors import Refused
from afterword.core.rules.privacy import as_read_by
from afterword.hub.live.outlet import Outlet
from afterword.live.log import Entry
from afterword.live.pen import hub_channel
from afterword.live.pubsub import Listener
from afterword.store.alarm import guarded
from afterword.store.inbox import missed_frames
from afterword.store.members import find_left
from afterword.store.reading import agreed_head, read_versions
from afterword.store.store import Store

_PATROL_EVERY, _PATROL_WITHOUT_REDIS = 1.0, 0.25
# A change may be committed a while after the time that its version bears.
_OVERLAP_MS = 3000
_CHECKED_AT_ONCE = 2000
_RESUME_WAITS = 2.0


class Follower(Protocol):
    reader: str
    """The user's key."""

    def offer(self, epoch: str, first: int, frames: list[bytes]) -> None:
        """With no frames, it only says where the log stands."""

    def resync(self, *, is_outdated: bool = False) -> None:
        """What was offered may not be the whole truth. If it `is_outdated`, the database is known to have more."""


class Guest(Protocol):
    def show_out(self) -> None: ...


class SessionFeed:
    __slots__ = ("_feeds", "followers", "id", "version")

    def __init__(self, feeds: "Feeds", id: str) -> None:
        self._feeds, self.id = feeds, id
        self.followers: list[Follower] = []
        self.version = -1
        """The last that its followers have been told of."""

    def hear(self, message: bytes) -> None:
        epoch, _, value = message.partition(b" ")
        entry = Entry.parse(value)
        frames, name = entry.frames(), epoch.decode()
        if entry.version > self.version:
            self.version = entry.version
        for follower in self.followers:
            follower.offer(name, entry.first, frames if entry.batch else as_read_by(follower.reader, frames))

    def missed(self) -> None:
        self._feeds.unchecked.add(self.id)
        for follower in self.followers:
            follower.resync()


class UserFeed:
    """Inbox frames. Each has a version, so one that is sent twice does no harm."""

    __slots__ = ("_feeds", "outlets", "user")

    def __init__(self, feeds: "Feeds", user: str) -> None:
        self._feeds = feeds
        self.user = user
        self.outlets: list[Outlet] = []

    def hear(self, message: bytes) -> None:
        for outlet in self.outlets:
            if outlet.is_behind:
                self.missed()
            else:
                outlet.send(message)

    def missed(self) -> None:
        self._feeds.stale_inboxes.add(self)


class Feeds:
    def __init__(self, store: Store) -> None:
        assert store.logs and store.redis
        self.store, self.logs, self._redis = store, store.logs, store.redis
        self.sessions: dict[str, SessionFeed] = {}
        self.users: dict[str, UserFeed] = {}
        self.unchecked: set[str] = set()
        """Conversations whose log has been believed without asking the database."""
        self.guests: dict[Guest, tuple[str, str]] = {}
        """The followers of others' conversations, each with that conversation and the id of its membership."""
        self.stale_inboxes: set[UserFeed] = set()
        self._patrolled_at = store.now()
        self._repairs: dict[str, asyncio.Task[None]] = {}
        self._resuming: tuple[list[str], asyncio.Task[dict[str, int]]] | None = None
        self._reading = asyncio.Lock()
        for lane in store.redis.lanes:
            lane.subscriber.listen(hub_channel(lane, store.process.encode()), self)

    def hear(self, message: bytes) -> None:
        """A worker's tick."""
        sessions = self.sessions
        for id, epoch, first, frames in msgpack.unpackb(message):
            if feed := sessions.get(id):
                for follower in feed.followers:
                    follower.offer(epoch, first, frames)

    def missed(self) -> None:
        """Each feed is told for itself."""

    def follow(self, id: str, follower: Follower) -> SessionFeed:
        """Await `confirm` before the first read of the log, so that nothing falls between the two."""
        if (feed := self.sessions.get(id)) is None:
            feed = self.sessions[id] = SessionFeed(self, id)
            self._listen(id, feed)
        feed.followers.append(follower)
        return feed

    async def confirm(self, feed: SessionFeed) -> None:
        with suppress(Refused):  # when the link is back, the feed is told that it has missed something
            await self.logs.channel(feed.id)[0].subscriber.confirm()

    async def vouch_for_log(self, feed: SessionFeed) -> None:
        """Before a resume: the log has all that was acknowledged. With no database, it is believed for now."""

        async def read(ids: list[str]) -> dict[str, int]:
            async with self._reading:  # so that a crowd of reconnects shares a few queries
                self._resuming = None
                with suppress(Refused):
                    return await read_versions(self.store, ids)
                return {}

        if self._resuming is None:
            self._resuming = (ids := list[str]()), asyncio.create_task(read(ids))
        ids, reading = self._resuming
        ids.append(feed.id)
        await asyncio.wait([reading], timeout=_RESUME_WAITS)
        if reading.done() and feed.id in reading.result():
            await agreed_head(self.store, feed.id, reading.result()[feed.id])
        else:
            self.unchecked.add(feed.id)

    def unfollow(self, feed: SessionFeed, follower: Follower) -> None:
        feed.followers.remove(follower)
        if not feed.followers:
            del self.sessions[feed.id]
            self.unchecked.discard(feed.id)
            self._leave(feed.id)
            self.logs.unfollow(feed.id, self.store.process)

    def connect(self, user: str, outlet: Outlet) -> None:
        if (feed := self.users.get(user)) is None:
            feed = self.users[user] = UserFeed(self, user)
            self._listen(self.store.user_key(user), feed)
        feed.outlets.append(outlet)

    def disconnect(self, user: str, outlet: Outlet) -> None:
        feed = self.users[user]
        feed.outlets.remove(outlet)
        if not feed.outlets:
            del self.users[user]
            self.stale_inboxes.discard(feed)
            self._leave(self.store.user_key(user))

    def check_room(self, user: str) -> None:
        limit = self.store.config.max_sockets_per_user
        if user in self.users and len(self.users[user].outlets) >= limit:
            raise Refused("rate_limited", f"This user already has {limit} connections to this hub.")

    async def patrol(self) -> None:
        """Finds the changes that the log never heard of: their process died, or Redis is away."""
        while True:
            await asyncio.sleep(_PATROL_EVERY if self._redis.is_up else _PATROL_WITHOUT_REDIS)
            await guarded(self._compare_versions)

    async def refresh_inboxes(self) -> None:
        for inbox in list(self.stale_inboxes):
            frames = await missed_frames(self.store, self.store.user_key(inbox.user))
            self.stale_inboxes.discard(inbox)
            for frame in frames:
                inbox.hear(frame)

    async def _compare_versions(self) -> None:
        now, told = (
            self.store.now(),
            {id: self.sessions[id].version for id in list(self.unchecked)[:_CHECKED_AT_ONCE]},
        )
        since = int(self._patrolled_at * 1000) - _OVERLAP_MS
        stored = await read_versions(self.store, list(told), since) if self.sessions else {}
        if guests := {
            guest: id for guest, (conversation, id) in self.guests.items() if conversation in stored
        }:
            left = await find_left(self.store, list(guests.values()))
            for guest in [it for it, id in guests.items() if id in left and it in self.guests]:
                guest.show_out()
        self.unchecked.difference_update(told)
        if self.store.now() - self._patrolled_at > _OVERLAP_MS / 1000:
            self.unchecked.update(self.sessions)  # after a stall, a change of any age may be committed
        self._patrolled_at = now
        for id, version in stored.items():
            feed = self.sessions.get(id)
            if feed and id not in self._repairs and (version > feed.version or version < told.get(id, 0)):
                self._repairs[id] = asyncio.create_task(self._repair(feed, version))

    async def _repair(self, feed: SessionFeed, version: int) -> None:
        is_erased = version < feed.version
        with suppress(Refused):
            await agreed_head(self.store, feed.id, version)
        del self._repairs[feed.id]
        if is_erased or feed.version < version:  # or else it was only on its way
            feed.version = version
            for follower in feed.followers:
                follower.resync(is_outdated=True)

    def _listen(self, digest: str, listener: Listener) -> None:
        lane, channel = self.logs.channel(digest)
        lane.subscriber.listen(channel, listener)

    def _leave(self, digest: str) -> None:
        lane, channel = self.logs.channel(digest)
        lane.subscriber.leave(channel)
