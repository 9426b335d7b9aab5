"""An HTTP client for a model's SDK, which a durable run's journal stands behind."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from typing import Any

import httpx2
import msgpack

from afterword.worker.attempt.attempt import current_attempt
from afterword.worker.attempt.journal import Journal, Recording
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
_ENCODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


def http_client(ignore: Iterable[str] = (), **options: Any) -> httpx2.AsyncClient:
    """For an SDK's `http_client=`. In a durable run, a finished response is recorded and never requested again.

    `ignore` names the fields of a JSON body that don't identify a request. `options` go to `httpx2.AsyncClient`.
    """
    return _Client([ignore] if isinstance(ignore, str) else ignore, **options)


class _Client(httpx2.AsyncClient):
    def __init__(self, ignore: Iterable[str], **options: Any) -> None:
        super().__init__(**options)
        self._ignored = set(ignore)

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        attempt = current_attempt.get()
        if (
            attempt is None
            or not attempt.is_durable
            or attempt.over.done()
            or attempt.loop is not asyncio.get_running_loop()
        ):
            return await super().send(request, stream=stream, **options)
        await request.aread()
        journal, asked = attempt.journal, identify(request, self._ignored)
        if (record := await journal.replay(asked)) is not None:
            status, content_type, body = msgpack.unpackb(record)
            headers = {"content-type": content_type}
            response = httpx2.Response(
                status, headers=headers, stream=_Replayed(journal, body), request=request
            )
        else:
            recording = journal.begin(asked)
            try:
                live = await super().send(request, stream=True, **options)
            except BaseException:
                journal.open.discard(recording)
                raise
            response = httpx2.Response(
                live.status_code,
                headers=[it for it in live.headers.multi_items() if it[0].lower() not in _ENCODING_HEADERS],
                stream=_Recorded(journal, recording, live),
                request=request,
                extensions=live.extensions,
            )
        if not stream:
            try:
                await response.aread()
            finally:
                await response.aclose()
        return response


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


class _Recorded(httpx2.AsyncByteStream):
    def __init__(self, journal: Journal, recording: Recording, live: httpx2.Response) -> None:
        self._journal = journal
        self._recording = recording
        self._live = live
        self._content_type = live.headers.get("content-type", "")
        self._body = bytearray()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        body, is_events, checked = self._body, "text/event-stream" in self._content_type, 0
        try:
            async for chunk in self._live.aiter_bytes():
                body += chunk
                if is_events and chunk.endswith((b"\n\n", b"\n\r\n")):
                    fresh, checked = bytes(body[checked:]), len(body)
                    if any(hint in fresh for hint in _LAST_EVENT_HINTS) and _LAST_EVENT.search(fresh):
                        await self._record()
                yield chunk
            if not is_events or _FINISH_REASON.search(body) or _LAST_EVENT.search(body, checked):
                await self._record()
        finally:
            self._journal.open.discard(self._recording)

    async def aclose(self) -> None:
        self._journal.open.discard(self._recording)
        await self._live.aclose()

    async def _record(self) -> None:
        """A failed request is no occurrence: its retry is recorded in its place."""
        body = bytes(self._body)
        has_failed = not self._live.is_success or (b"error" in body and _ERROR_EVENT.search(body))
        if self._recording in self._journal.open and not has_failed:
            await self._journal.record(
                self._recording, msgpack.packb([self._live.status_code, self._content_type, body])
            )
        self._journal.open.discard(self._recording)
