"""What a page has to hear of to follow a whole chat: which runs have changed, without their text."""

from contextlib import closing

import orjson
from aiohttp import web

from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.live.sse import EventStream
from afterword.hub.live.subscription import Subscription
from afterword.hub.protocols.chats import Chat, Options
from afterword.hub.protocols.responses import Filter, counted

_NEWS = {
    "snapshot",
    "run.accepted",
    "run.started",
    "run.detached",
    "run.asleep",
    "run.awake",
    "run.ended",
    "milestone",
    "message",
    "question",
    "question.closed",
}
routes = Routes()


class _News(Filter):
    def send(self, frame: bytes, epoch: str = "", seq: int = 0) -> bool:
        event = orjson.loads(frame)
        if event["type"] in _NEWS:
            self._wire.send(orjson.dumps({"run": event.get("run")}))
        return not self._wire.is_behind


@routes("GET", "/ai-sdk/{agent}/{chat}/changes", replies={200: "text/event-stream"})
async def ai_sdk_changes(
    request: web.Request, hub: Hub, caller: Caller, agent: str, chat: str
) -> web.StreamResponse:
    """Sends `{"run"}` when a run begins, asks, goes on or ends. It is null at first, and when any may have."""
    session = Chat(request, hub, caller, agent, chat, Options()).session
    stream = EventStream(request, hub, caller)
    hub.feeds.check_room(caller.user)
    with closing(Subscription(hub.feeds, _News(stream), caller.user, session)) as subscription:
        first = await subscription.prepare()
        with counted(hub, caller.user):
            async with stream.open() as over:
                subscription.start(first)
                await over
    return stream.response
