"""The WebSocket protocol. A socket's requests are answered one at a time, in order."""

import asyncio
import time
from functools import partial
from typing import Any

import orjson
import structlog
from aiohttp import web

from afterword.core.accounts import name_of
from afterword.core.errors import Refused
from afterword.core.wire import requests
from afterword.core.wire.codec import parse_object
from afterword.core.wire.requests import validate
from afterword.hub.auth import Caller, TokenExpired
from afterword.hub.connections import Close
from afterword.hub.http.origins import require_allowed_origin
from afterword.hub.hub import HUB, Hub
from afterword.hub.live.outlet import JsonSocketOutlet, PackedSocketOutlet
from afterword.hub.live.subscription import Subscription, position
from afterword.hub.live.watch import Watch
from afterword.hub.live.websocket import Socket, take_over
from afterword.store import runs

JSON, MSGPACK = "afterword.v1.json", "afterword.v1.msgpack"
_HELLO_BYTES = 64 * 1024
_PING = b"\x89\x00"
Frame = dict[str, Any]
log = structlog.get_logger()


def parse_frame(hub: Hub, data: str | bytes, *, signed_in: bool, packed: bool = False) -> Frame:
    limit = hub.config.max_frame_bytes if signed_in else min(hub.config.max_frame_bytes, _HELLO_BYTES)
    if len(data) > limit or (isinstance(data, str) and not data.isascii() and len(data.encode()) > limit):
        raise Refused("too_large", f"A frame may have {limit} bytes at most.")
    return parse_object(data, hub.config.max_nesting, packed=packed)


async def serve_socket(request: web.Request) -> web.StreamResponse:
    require_allowed_origin(request, request.app[HUB].config)
    take_over(request, (JSON, MSGPACK), partial(_Connection, request.app[HUB]))


class _Connection(Socket):
    __slots__ = ("_alarm", "_caller", "_closes_at", "_following", "_hub", "_owes_pong")

    def __init__(self, hub: Hub, transport: asyncio.Transport, subprotocol: str | None) -> None:
        outlet = PackedSocketOutlet if subprotocol == MSGPACK else JsonSocketOutlet
        # A frame up to twice the limit is read and refused with `too_large`; a larger one closes the socket.
        super().__init__(transport, outlet(transport, hub.config), 2 * hub.config.max_frame_bytes)
        self._hub = hub
        self._caller: Caller | None = None
        self._following: dict[str, Subscription | Watch] = {}
        self._closes_at = time.time() + hub.config.hello_timeout
        self._owes_pong = False
        self._alarm = 0
        self._sleep()
        hub.connections.hold(self._close)

    def on_heard(self) -> None:
        if self._owes_pong:
            self._owes_pong = False
            self._sleep()

    def on_closing(self) -> None:
        self._hub.alarms.cancel(self, self._alarm)
        for session in list(self._following):
            self._leave(session)
        if self._caller is not None:
            self._hub.feeds.disconnect(self._caller.user, self._outlet)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._hub.connections.let_go(self._close)

    def wake(self) -> None:
        if time.time() >= self._closes_at:
            return self._close(Close.NO_HELLO if self._caller is None else Close.TOKEN_EXPIRED)
        # No pong can be seen during a request, or from a reader that is behind: STALL_TIMEOUT covers that one.
        can_answer = not self.is_busy and not self._outlet.is_behind
        if self._owes_pong and can_answer:
            return self._outlet.abort()
        self._owes_pong = can_answer
        if self._owes_pong:
            self._outlet.write(_PING)
        return self._sleep()

    async def handle(self, message: str | bytes) -> None:
        request_id = None
        try:
            packed = isinstance(message, bytes) and isinstance(self._outlet, PackedSocketOutlet)
            frame = parse_frame(self._hub, message, signed_in=self._caller is not None, packed=packed)
            request_id, op = frame.get("id"), frame.get("op")
            if not isinstance(op, str) or op not in _OPS:
                raise Refused("bad_request", f"Unknown op {str(op)[:40]!r}. The ops are: {', '.join(_OPS)}.")
            if self._caller is None and op != "hello":
                raise Refused("unauthorized", "Send `hello` first.")
            if (result := await getattr(self, op)(frame)) is not None:
                self._reply(request_id, ok=True, **result, **_ignored(frame))
        except Refused as refusal:
            self._reply(request_id, ok=False, error=refusal.as_object())
        except Exception:
            log.exception("a request failed")
            self._reply(request_id, ok=False, error=Refused("internal", "The hub failed.").as_object())

    async def hello(self, frame: Frame) -> Frame | None:
        feeds = self._hub.feeds
        try:
            caller = await self._hub.connections.sign_in(validate(requests.Hello, frame).token)
            if self._caller is None:
                feeds.check_room(caller.user)
        except Refused as refusal:
            if self._caller is not None or refusal.code not in ("unauthorized", "rate_limited"):
                raise  # a failed refresh leaves the old token in force until it expires
            self._reply(frame.get("id"), ok=False, error=refusal.as_object())
            bad_token = Close.TOKEN_EXPIRED if isinstance(refusal, TokenExpired) else Close.BAD_TOKEN
            self._close(Close.TOO_MANY_SOCKETS if refusal.code == "rate_limited" else bad_token)
            return None
        if self._caller and self._caller.user != caller.user:
            raise Refused("forbidden", "A socket can't change its user.")
        if self.is_open:
            self._hub.connections.hold(self._close, caller)
            if self._caller is None:
                feeds.connect(caller.user, self._outlet)
        self._caller, self._closes_at = caller, caller.expires_at
        self._sleep()
        config = self._hub.config
        claim = {"tenant_claim": config.tenant_claim} if config.tenant_claim else {}
        return {"user": name_of(caller.user), "heartbeat": config.heartbeat, **claim}

    async def subscribe(self, frame: Frame) -> None:
        wish = validate(requests.Subscribe, frame)
        limit = self._hub.config.max_subscriptions
        if wish.session not in self._following and len(self._following) - len(self._watched()) >= limit:
            raise Refused("rate_limited", f"A socket may subscribe to {limit} sessions at most.")
        subscription = Subscription(self._hub.feeds, self._outlet, self._user, wish.session)
        try:
            first = await subscription.prepare(wish.epoch, wish.after)
        except BaseException:
            subscription.close()
            raise
        if not self.is_open:
            return subscription.close()
        self._leave(wish.session)
        self._following[wish.session] = subscription
        self._reply(frame.get("id"), ok=True, **position(first), **_ignored(frame))
        return subscription.start(first)

    async def unsubscribe(self, frame: Frame) -> Frame:
        self._leave(validate(requests.AboutSession, frame).session)
        return {}

    async def submit(self, frame: Frame) -> Frame:
        new = validate(requests.Submit, frame)
        assert self._caller is not None
        accepted = await self._hub.submit(self._caller, new.session, new, watched=True)
        if accepted.needs_presence and new.session not in self._following and self.is_open:
            self._following[new.session] = Watch(self._hub.feeds, accepted.conversation)
            for session in self._watched()[: -self._hub.config.max_active_runs]:
                self._leave(session)
        return {"run": accepted.run}

    async def steer(self, frame: Frame) -> Frame:
        message = validate(requests.Steer, frame)
        assert self._caller is not None
        await self._hub.steer(self._caller, message.run, message)
        return {}

    async def cancel(self, frame: Frame) -> Frame:
        await runs.cancel(self._hub.store, validate(requests.AboutRun, frame).run, self._user)
        return {}

    async def detach(self, frame: Frame) -> Frame:
        await runs.detach(self._hub.store, validate(requests.AboutRun, frame).run, self._user)
        return {}

    async def seen(self, frame: Frame) -> Frame:
        await runs.mark_seen(self._hub.store, validate(requests.AboutRun, frame).run, self._user)
        return {}

    async def answer(self, frame: Frame) -> Frame:
        answer = validate(requests.Answer, frame)
        await runs.answer(
            self._hub.store, answer.run, self._user, answer.question, answer.value, answer.error, answer.page
        )
        return {}

    async def claim(self, frame: Frame) -> Frame:
        claim = validate(requests.Claim, frame)
        await runs.claim(self._hub.store, claim.run, self._user, claim.question, claim.by)
        return {}

    async def ping(self, frame: Frame) -> Frame:
        return {}

    @property
    def _user(self) -> str:
        assert self._caller is not None
        return self._caller.user

    def _sleep(self) -> None:
        """Until the next ping, the time for its pong, or the time to close, whichever comes first."""
        alarms, heartbeat = self._hub.alarms, self._hub.config.heartbeat
        alarms.cancel(self, self._alarm)
        if self.is_open:
            after = heartbeat / 2 if self._owes_pong else heartbeat
            self._alarm = alarms.set(self, min(after, self._closes_at - time.time()))

    def _reply(self, request_id: Any, **fields: Any) -> None:
        if self.is_open:
            self._outlet.send(orjson.dumps({"id": request_id, **fields}))

    def _watched(self) -> list[str]:
        """The sessions that it has submitted to and not subscribed to, oldest first."""
        return [session for session, following in self._following.items() if isinstance(following, Watch)]

    def _leave(self, session: str) -> None:
        if following := self._following.pop(session, None):
            following.close()

    def _close(self, code: Close) -> None:
        self.close(code, code.name.lower().replace("_", " "))


_OPS: dict[str, type[requests.Request]] = {
    "hello": requests.Hello,
    "subscribe": requests.Subscribe,
    "unsubscribe": requests.AboutSession,
    "submit": requests.Submit,
    "steer": requests.Steer,
    "cancel": requests.AboutRun,
    "detach": requests.AboutRun,
    "seen": requests.AboutRun,
    "answer": requests.Answer,
    "claim": requests.Claim,
    "ping": requests.Request,
}


def _ignored(frame: Frame) -> dict[str, list[str]]:
    return requests.ignored(
        _OPS[frame["op"]], {name: it for name, it in frame.items() if name not in ("id", "op")}
    )
