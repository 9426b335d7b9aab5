"""An HTTP client for a model's SDK, which counts a run's calls, waits out limits, and has the journal behind it."""

import asyncio
import math
import re
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import Any

import httpx2
import msgpack

from afterword.worker.attempt.attempt import Attempt, current_attempt
from afterword.worker.attempt.journal import Journal, Recording
from afterword.worker.models.body import Body, Passing
from afterword.worker.models.calls import model_calls
from afterword.worker.models.meter import ModelCall, overheard
from afterword.worker.request_identity import identify

# The last event of a stream, in each protocol. Clients need not read on after it, and a cut stream ends cleanly too.
_LAST_EVENT = re.compile(
    rb'^data: ?(?:\[DONE\]|\{.*?"type": ?"(?:message_stop|response\.(?:completed|incomplete)|RUN_FINISHED)")',
    re.MULTILINE,
)
_LAST_EVENT_HINTS = (
    b"[DONE]",
    b"message_stop",
    b"response.completed",
    b"response.incomplete",
    b"RUN_FINISHED",
)
_FINISH_REASON = re.compile(rb'"finish_?[rR]eason": ?"\w')
_ERROR_EVENT = re.compile(rb'^(?:event: ?error|data: ?\{\s*"(?:error": ?[{"]|type": ?"error"))', re.MULTILINE)
# A worker's concurrency bounds its streams. A limit here would only make runs wait in silence.
_CONNECTIONS = httpx2.Limits(max_connections=None, max_keepalive_connections=100)


def http_client(
    ignore: Iterable[str] = (), *, max_wait: float | None = None, **options: Any
) -> httpx2.AsyncClient:
    """For an SDK's `http_client=`. It counts a run's tokens, and waits while a provider is busy.

    In a durable run, a finished response is recorded and never requested again. `ignore` names the fields of a
    JSON body that don't identify a request. `max_wait` limits the seconds that a request waits for a busy
    provider, as the run's deadline does anyway. `options` go to `httpx2.AsyncClient`.
    """
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    return _Client(ignored, math.inf if max_wait is None else max_wait, **{"limits": _CONNECTIONS, **options})


class _Client(httpx2.AsyncClient):
    def __init__(self, ignored: set[str], max_wait: float, **options: Any) -> None:
        super().__init__(**options)
        self._ignored = ignored
        self._max_wait = max_wait

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        attempt = current_attempt.get()
        if attempt is None or attempt.over.done():
            return await super().send(request, stream=stream, **options)
        await request.aread()
        send = partial(super().send, request, stream=True, **options)
        live = partial(model_calls(attempt).send_patiently, request, send, self._max_wait)
        if attempt.is_durable and attempt.loop is asyncio.get_running_loop():
            response = await self._once(attempt, request, live)
        else:
            body = await live()
            is_untouched = not body.is_opened and not _may_hold_usage(body)
            response = (
                body.live if is_untouched else Passing(body, _counted(attempt, request, body)).as_response()
            )
        if not stream:
            try:
                await response.aread()
            finally:
                await response.aclose()
        return response

    async def _once(
        self, attempt: Attempt, request: httpx2.Request, live: Callable[[], Awaitable[Body]]
    ) -> httpx2.Response:
        journal, asked = attempt.journal, identify(request, self._ignored)
        if (record := await journal.replay(asked)) is not None:
            status, content_type, content = msgpack.unpackb(record)
            replayed = httpx2.Response(
                status,
                headers={"content-type": content_type},
                stream=_Replayed(journal, content),
                request=request,
            )
            body = Body(replayed)
            return Passing(body, _counted(attempt, request, body, is_paid=False)).as_response()
        recording = journal.begin(asked)
        try:
            body = await live()
        except BaseException:
            journal.open.discard(recording)
            raise
        # Counted first, so that a response's usage is stored no later than its record.
        recorded = _recorded(journal, recording, body, _counted(attempt, request, body))
        return Passing(body, recorded, partial(journal.open.discard, recording)).as_response()


def _may_hold_usage(body: Body) -> bool:
    """A GET only tells of a call that was made earlier."""
    return body.live.request.method == "POST" and (body.is_events or "json" in body.content_type)


def _counted(
    attempt: Attempt, request: httpx2.Request, body: Body, *, is_paid: bool = True
) -> AsyncIterator[bytes]:
    if not _may_hold_usage(body):
        return aiter(body)
    calls, sent = model_calls(attempt), request.content if body.live.is_success else b""
    return overheard(
        body, ModelCall(is_paid), calls.overhear, calls.overhear_words, request=sent, is_events=body.is_events
    )


class _Replayed(httpx2.AsyncByteStream):
    def __init__(self, journal: Journal, body: bytes) -> None:
        self._journal = journal
        self._body = body
        self._is_open = True
        journal.streams_replaying += 1

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Its last event comes by itself, so that a client that stops there has taken in all the others."""
        last = self._body.rfind(b"\n\n", 0, -2) + 2 if b"\n\n" in self._body[:-2] else 0
        yield self._body[:last]
        await self.aclose()
        yield self._body[last:]

    async def aclose(self) -> None:
        self._journal.streams_replaying -= self._is_open
        self._is_open = False


async def _recorded(
    journal: Journal, recording: Recording, body: Body, chunks: AsyncIterable[bytes]
) -> AsyncIterator[bytes]:
    content, checked = bytearray(), 0

    async def record() -> None:
        """A failed request is no occurrence: its retry is recorded in its place."""
        has_failed = not body.live.is_success or (b"error" in content and _ERROR_EVENT.search(content))
        if recording in journal.open and not has_failed:
            await journal.record(
                recording, msgpack.packb([body.live.status_code, body.content_type, content])
            )
        journal.open.discard(recording)

    try:
        async for chunk in chunks:
            content += chunk
            if body.is_events and chunk.endswith((b"\n\n", b"\n\r\n")):
                fresh, checked = bytes(content[checked:]), len(content)
                if any(hint in fresh for hint in _LAST_EVENT_HINTS) and _LAST_EVENT.search(fresh):
                    await record()
            yield chunk
        if not body.is_events or _FINISH_REASON.search(content) or _LAST_EVENT.search(content, checked):
            await record()
    finally:
        journal.open.discard(recording)
