"""Being on a session without reading its events: for long polls, and for a socket that only submitted."""

import asyncio
from contextlib import closing, suppress

from afterword.core.runs.run import RunObject
from afterword.hub.live.feeds import Feeds
from afterword.store.reading import find_conversation, read_run

_READ_AT_LEAST_EVERY = 5.0


class Watch:
    reader = ""

    def __init__(self, feeds: Feeds, conversation: str) -> None:
        self.maybe_ended = asyncio.Event()
        self._feeds = feeds
        self.feed = feeds.follow(conversation, self)

    def close(self) -> None:
        self._feeds.unfollow(self.feed, self)

    def offer(self, epoch: str, first: int, frames: list[bytes]) -> None:
        if not frames or any(b'"run.ended"' in frame for frame in frames):
            self.maybe_ended.set()

    def resync(self, *, is_outdated: bool = False) -> None:
        self.maybe_ended.set()


async def wait_for_end(feeds: Feeds, user: str, run: RunObject, seconds: float) -> RunObject:
    """The run once it has ended, or as it stands after that many seconds."""
    loop = asyncio.get_running_loop()
    until = loop.time() + seconds
    with closing(Watch(feeds, await find_conversation(feeds.store, user, run["session"]))) as watch:
        await feeds.confirm(watch.feed)
        while True:
            watch.maybe_ended.clear()
            run = await read_run(feeds.store, run["id"], user)
            if run["ended_at"] is not None or loop.time() >= until:
                return run
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_READ_AT_LEAST_EVERY, until - loop.time())):
                    await watch.maybe_ended.wait()
