"""Carrying one run from its session's log to one response."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import orjson
from aiohttp import web

from afterword.core.errors import Refused
from afterword.hub.hub import Hub
from afterword.hub.live.outlet import Outlet
from afterword.hub.live.sse import EventStream
from afterword.hub.live.subscription import Subscription
from afterword.hub.protocols.changes import Changes, Translator
from afterword.hub.protocols.chats import Chat, Place
from afterword.store import runs
from afterword.store.reading import read_run
from afterword.store.store import patiently

Emit = Callable[[dict[str, Any]], object]

_CLAIM_EVERY = 2.0


class Filter:
    """A subscription's outlet that rewrites frames. The connection's own, `wire`, says when the reader is behind."""

    def __init__(self, wire: Outlet) -> None:
        self._wire = wire

    @property
    def is_behind(self) -> bool:
        return self._wire.is_behind

    async def drain(self) -> bool:
        return await self._wire.drain()


class RunReader(Filter):
    def __init__(self, chat: Chat, place: Place, translator: Translator, wire: Outlet) -> None:
        super().__init__(wire)
        self._chat, self._place, self._translator = chat, place, translator
        self._changes = Changes(place.run, translator, place.held)
        self._left_the_log = asyncio.Event()
        self._has_browser_call = asyncio.Event()
        self._open_on_arrival: str | None = None
        """The browser call that this reader found open, or "" if there was none."""
        self._end_was_taken = False

    async def run(self, cut: asyncio.Future[None]) -> None:
        """Returns once the client has been told how the run ended, or why this response can't go on."""
        self._translator.begin(self._place.run)
        if self._place.start:
            self._changes.reconcile(self._place.start)
            self._note_changes()
        tasks = [asyncio.create_task(work) for work in (self._follow(), self._take_browser_calls())]
        try:
            await asyncio.wait([*tasks, cut], return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                if task.done():
                    task.result()
        finally:
            for task in tasks:
                task.cancel()
            self._changes.interrupt("reconnect")
            # Also when canceled: a client hangs up as soon as it has read an error.
            await asyncio.shield(self._mark_seen())

    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        if self._left_the_log.is_set():
            return True
        event = orjson.loads(frame)
        if event["type"] == "snapshot":
            run = next((run for run in event["runs"] if run["id"] == self._place.run), None)
            if run is None:
                self._left_the_log.set()
            else:
                self._changes.reconcile(run)
        elif event.get("run") == self._place.run:
            self._changes.apply(event)
        self._note_changes()
        return not self._wire.is_behind

    def _note_changes(self) -> None:
        if self._open_on_arrival is None:
            self._open_on_arrival = call["question"] if (call := self._changes.browser_call) else ""
        if self._changes.is_over:
            self._end_was_taken = not self._wire.is_behind
            self._left_the_log.set()
        elif self._changes.browser_call:
            self._has_browser_call.set()

    async def _take_browser_calls(self) -> None:
        """While another page has a call, this one reads on.

        Such a client can't renew its claim, so one that has run out says nothing of its page. Only a reader that
        arrives afterwards may be that page reloaded, and takes the call over.
        """
        store, user, by = self._chat.hub.store, self._chat.caller.user, secrets.token_hex(8)
        while await self._has_browser_call.wait():
            while not self._changes.is_over and (call := self._changes.browser_call):
                try:
                    await runs.claim(store, self._place.run, user, call["question"], by)
                except Refused as refusal:
                    is_anothers = refusal.code == "conflict" and call["question"] != self._open_on_arrival
                    await self._wait_for_another_call(call["question"], None if is_anothers else _CLAIM_EVERY)
                else:
                    self._changes.hand_over(call["question"])
                    self._note_changes()
            self._has_browser_call.clear()

    async def _wait_for_another_call(self, question: str, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (call := self._changes.browser_call) is None or call["question"] == question:
                    self._has_browser_call.clear()
                    await self._has_browser_call.wait()

    async def _follow(self) -> None:
        chat, place = self._chat, self._place
        with closing(Subscription(chat.hub.feeds, self, chat.caller.user, chat.session)) as subscription:
            subscription.start(await patiently(lambda: subscription.prepare(place.epoch, place.after)))
            await self._left_the_log.wait()
        if not self._changes.is_over:
            # A snapshot has every unended run, so this one ended long ago or was erased.
            with suppress(Refused):
                self._changes.reconcile(
                    await patiently(lambda: read_run(chat.hub.store, place.run, chat.caller.user))
                )
            self._changes.interrupt("gone")
        self._end_was_taken = self._end_was_taken or await self._wire.drain()

    async def _mark_seen(self) -> None:
        run = self._changes.ended
        if self._chat.opts_into("Afterword-Says-Seen"):
            return
        if run is not None and self._end_was_taken and not run["detached"]:
            with suppress(Refused):  # at worst, the user is notified as well
                await runs.mark_seen(self._chat.hub.store, run["id"], self._chat.caller.user)


class EventResponse:
    """A run as server-sent events, one JSON object each."""

    def __init__(self, request: web.Request, chat: Chat) -> None:
        chat.hub.feeds.check_room(chat.caller.user)
        self._chat = chat
        self.stream = EventStream(request, chat.hub, chat.caller)

    def emit(self, event: dict[str, Any]) -> None:
        self.stream.send(orjson.dumps(event))

    async def carry(self, place: Place, translator: Translator) -> web.StreamResponse:
        with counted(self._chat.hub, self._chat.caller.user):
            async with self.stream.open() as over:
                await RunReader(self._chat, place, translator, self.stream).run(over)
        return self.stream.response


@contextmanager
def counted(hub: Hub, user: str) -> Iterator[None]:
    """Counts a connection towards the user's limit."""
    outlet = _NoInbox()
    hub.feeds.connect(user, outlet)
    try:
        yield
    finally:
        hub.feeds.disconnect(user, outlet)


class _NoInbox:
    is_behind = False

    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        return True

    async def drain(self) -> bool:
        return True
