"""The AI SDK's `WebSocketChatTransport`: many requests on one socket, each with its own token."""

import asyncio
import itertools
import time
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson
import structlog
from aiohttp import WSMsgType, web
from pydantic import ConfigDict, Field

from afterword.core.errors import Refused
from afterword.core.wire.requests import Name, Request, SessionName, validate
from afterword.hub.auth import Caller
from afterword.hub.connections import Close
from afterword.hub.http.api import Routes, authenticate
from afterword.hub.http.origins import require_allowed_origin
from afterword.hub.hub import Hub
from afterword.hub.live.outlet import JsonSocketOutlet
from afterword.hub.live.socket import parse_frame
from afterword.hub.live.websocket import needs_upgrade
from afterword.hub.protocols.ai_sdk import ChatRequest
from afterword.hub.protocols.ai_sdk_chunks import Chunks
from afterword.hub.protocols.chats import Chat, Options, Place
from afterword.hub.protocols.messages import Message
from afterword.hub.protocols.responses import RunReader, counted
from afterword.store import runs

# A resume that replaces another aborts it first, exactly as `stop()` does. Only what follows tells them apart.
_REPLACED_WITHIN = 1.0
routes = Routes()
log = structlog.get_logger()


class _Envelope(Request):
    type: Literal["send", "resume", "abort"]
    request_id: Name = Field(alias="requestId")


class _Extras(Request):
    model_config = ConfigDict(extra="allow")
    afterword: Options = Options()


class _Opening(Request):
    id: SessionName
    headers: dict[str, str] = Field(default_factory=dict)
    body: _Extras = _Extras()


@dataclass(eq=False)
class _Reading:
    chat: Chat
    run: str
    is_resume: bool
    task: asyncio.Task[None] = field(init=False)


@routes("GET", "/ai-sdk/{agent}/ws", "anyone")
async def ai_sdk_socket(request: web.Request, hub: Hub, agent: str) -> web.StreamResponse:
    require_allowed_origin(request, hub.config)
    socket = web.WebSocketResponse(
        heartbeat=hub.config.heartbeat, compress=False, max_msg_size=2 * hub.config.max_frame_bytes, timeout=2
    )
    if not request.headers.get("Sec-WebSocket-Key", "").isascii() or not socket.can_prepare(request):
        raise needs_upgrade()
    await socket.prepare(request)
    if request.transport is None:
        return socket
    connection = _Connection(request, hub, agent, socket, JsonSocketOutlet(request.transport, hub.config))
    try:
        while (message := await socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            await connection.handle(message.data)
    finally:
        await asyncio.shield(connection.release())
    return socket


class _Connection:
    """Requests are accepted one at a time and in order, so an abort never overtakes its send."""

    def __init__(
        self,
        request: web.Request,
        hub: Hub,
        agent: str,
        socket: web.WebSocketResponse,
        wire: JsonSocketOutlet,
    ) -> None:
        self._request, self._hub, self._agent, self._socket, self._wire = request, hub, agent, socket, wire
        self._loop = asyncio.get_running_loop()
        self._readings: dict[str, _Reading] = {}
        self._doubtful: dict[str, tuple[_Reading, asyncio.TimerHandle]] = {}
        """By chat, aborted resumes whose run is canceled unless another resume follows."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._canceling: set[asyncio.Task[None]] = set()
        self._user: str | None = None
        self._held = ExitStack()
        self._alarm = self._loop.call_later(hub.config.hello_timeout, self._close, Close.NO_HELLO)
        hub.connections.hold(self._close)

    async def release(self) -> None:
        self._hub.connections.let_go(self._close)
        self._alarm.cancel()
        self._held.close()
        self._wire.let_go()
        self._stop_reading()
        for session in list(self._doubtful):
            self._settle(session, stopped=True)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def handle(self, data: str | bytes) -> None:
        try:
            frame = parse_frame(self._hub, data, signed_in=True)  # the token comes with the history
            envelope = validate(_Envelope, frame)
        except Refused as refusal:
            # With no request to answer, closing is the one way to make the client show an error.
            await self._socket.close(code=1008, message=str(refusal).encode("ascii", "replace")[:120])
            return
        try:
            if envelope.type == "abort":
                self._abort(envelope.request_id)
            else:
                await self._open(envelope, frame)
        except Refused as refusal:
            self._refuse(envelope.request_id, refusal)
        await self._wire.drain()

    async def _open(self, envelope: _Envelope, frame: dict[str, Any]) -> None:
        opening, is_resume = validate(_Opening, frame), envelope.type == "resume"
        if is_resume:
            self._settle(opening.id, stopped=False)
        headers = {name.lower(): value for name, value in opening.headers.items()}
        caller = await self._sign_in(headers)
        if envelope.request_id in self._readings:
            raise Refused("conflict", "This requestId is in use.")
        if len(self._readings) >= (limit := self._hub.config.max_subscriptions):
            raise Refused("rate_limited", f"A socket may have {limit} open requests at most.")
        upgrade = {name.lower(): value for name, value in self._request.headers.items()}
        request = self._request.clone(headers=upgrade | headers)
        chat = Chat(request, self._hub, caller, self._agent, opening.id, opening.body.afterword)
        if not is_resume:
            self._settle(opening.id, stopped=True)
        if self._canceling:
            await asyncio.wait(self._canceling)  # or the stopped run would still make the session busy
        answered: Message | None = None
        if is_resume:
            place = await chat.to_resume(headers.get("afterword-run"))
        else:
            place, answered = await validate(ChatRequest, frame).carry_out(chat, opening.body.model_extra)
        if place is None:
            self._send(envelope.request_id, "no-active")
            return
        reading = self._readings[envelope.request_id] = _Reading(chat, place.run, is_resume)
        reading.task = self._spawn(self._stream(envelope.request_id, chat, place, answered))

    async def _sign_in(self, headers: dict[str, str]) -> Caller:
        """By the request's `headers`, or else by the upgrade's, which a proxy may have set."""
        request = self._request.clone(headers=headers) if "authorization" in headers else self._request
        caller = await authenticate(request, self._hub, "user")
        assert caller is not None
        if self._user is None:
            self._hub.feeds.check_room(caller.user)
            self._held.enter_context(counted(self._hub, caller.user))
            self._user = caller.user
        elif self._user != caller.user:
            raise Refused("forbidden", "A socket can't change its user. Call the transport's close() first.")
        self._hub.connections.hold(self._close, caller)
        self._alarm.cancel()
        self._alarm = self._loop.call_later(
            min(caller.expires_at - time.time(), 1e8), self._close, Close.TOKEN_EXPIRED
        )
        return caller

    async def _stream(self, request_id: str, chat: Chat, place: Place, answered: Message | None) -> None:
        sequence = itertools.count()

        def emit(chunk: dict[str, Any]) -> None:
            if request_id in self._readings:
                self._send(request_id, "chunk", sequence=next(sequence), chunk=chunk)

        self._send(request_id, "start")
        try:
            awaits_id = await chat.names_answers()
            chunks = Chunks(emit, chat, can_reset=True, continued=answered, awaits_id=awaits_id)
            await RunReader(chat, place, chunks, self._wire).run(self._loop.create_future())
        except Exception:
            log.exception("a request failed")
            self._refuse(request_id, Refused("internal", "The hub failed."))
        else:
            self._send(request_id, "end")
        self._readings.pop(request_id, None)

    def _abort(self, request_id: str) -> None:
        if (reading := self._readings.pop(request_id, None)) is None:
            return
        reading.task.cancel()
        if not reading.is_resume:
            self._cancel(reading)
        elif all(other.run != reading.run for other in self._readings.values()):
            session = reading.chat.session
            self._settle(session, stopped=True)
            timer = self._loop.call_later(_REPLACED_WITHIN, lambda: self._settle(session, stopped=True))
            self._doubtful[session] = reading, timer

    def _settle(self, session: str, *, stopped: bool) -> None:
        if session in self._doubtful:
            reading, timer = self._doubtful.pop(session)
            timer.cancel()
            if stopped:
                self._cancel(reading)

    def _cancel(self, reading: _Reading) -> None:
        async def cancel() -> None:
            with suppress(Refused):  # an abort has no reply
                await runs.cancel(self._hub.store, reading.run, reading.chat.caller.user)

        task = self._spawn(cancel())
        self._canceling.add(task)
        task.add_done_callback(self._canceling.discard)

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _refuse(self, request_id: str, refusal: Refused) -> None:
        """The error's text is what the HTTP transport would get as a body."""
        self._send(request_id, "error", errorText=orjson.dumps({"error": refusal.as_object()}).decode())

    def _send(self, request_id: str, kind: str, **fields: Any) -> None:
        if not self._socket.closed:
            self._wire.send(orjson.dumps({"type": kind, "requestId": request_id, **fields}))

    def _close(self, code: Close = Close.RECONNECT) -> None:
        self._stop_reading()
        reason = code.name.lower().replace("_", " ").encode()
        self._spawn(self._socket.close(code=code, message=reason, drain=False))

    def _stop_reading(self) -> None:
        """Silently: the client would answer an error chunk with an abort, which cancels the run."""
        readings, self._readings = self._readings, {}
        for reading in readings.values():
            reading.task.cancel()
