"""Server-sent events: a session's frames for clients that can't have a socket."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from aiohttp import web

from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.live.outlet import TransportOutlet
from afterword.hub.live.subscription import Subscription

routes = Routes()


class EventStream(TransportOutlet):
    def __init__(self, request: web.Request, hub: Hub, caller: Caller) -> None:
        if request.transport is None:
            raise asyncio.CancelledError
        super().__init__(request.transport, hub.config)
        self._request, self._hub, self._caller = request, hub, caller
        self.response = web.StreamResponse(
            headers={
                "Content-Type": "text/event-stream; charset=utf-8",
                "Cache-Control": "no-cache, no-transform",
                "X-Accel-Buffering": "no",
                "Afterword-Heartbeat": f"{hub.config.heartbeat:g}",
            }
        )
        self._chunked = request.version >= (1, 1)

    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        event_id = f"id: {epoch}:{seq}\n".encode() if epoch else b""
        return self._write_chunk(b"%bdata: %b\n\n" % (event_id, frame))

    @asynccontextmanager
    async def open(self) -> AsyncIterator[asyncio.Future[None]]:
        """Starts the response and its heartbeat. The future is done when the hub leaves or the token expires."""
        await self.response.prepare(self._request)
        await self.response.write(b": open\n\n")
        loop = asyncio.get_running_loop()
        over: asyncio.Future[None] = loop.create_future()

        def end(*_: object) -> None:
            if not over.done():
                over.set_result(None)

        expiry = loop.call_later(min(self._caller.expires_at - time.time(), 1e8), end)
        heartbeat = asyncio.create_task(self._keep_alive())
        self._hub.connections.hold(end, self._caller)
        try:
            yield over
        finally:
            self._hub.connections.let_go(end)
            expiry.cancel()
            heartbeat.cancel()
            self.let_go()

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(self._hub.config.heartbeat)
            self._write_chunk(b": ping\n\n")

    def _write_chunk(self, data: bytes) -> bool:
        return self.write(b"%x\r\n%b\r\n" % (len(data), data) if self._chunked else data)


@routes("GET", "/v1/sessions/{session}/events", replies={200: "text/event-stream"})
async def follow_session(request: web.Request, hub: Hub, caller: Caller, session: str) -> web.StreamResponse:
    """The socket's frames as server-sent events. `Last-Event-ID: epoch:seq` resumes."""
    epoch, _, seq = request.headers.get("Last-Event-ID", "").rpartition(":")
    has_cursor = epoch.isascii() and seq.isascii() and seq.isdecimal() and len(seq) < 16
    stream = EventStream(request, hub, caller)
    hub.feeds.check_room(caller.user)
    with closing(Subscription(hub.feeds, stream, caller.user, session)) as subscription:
        first = await (subscription.prepare(epoch, int(seq)) if has_cursor else subscription.prepare())
        async with stream.open() as over:
            hub.feeds.connect(caller.user, stream)
            try:
                subscription.start(first)
                await over
            finally:
                hub.feeds.disconnect(caller.user, stream)
    return stream.response
