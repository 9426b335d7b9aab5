"""A live response's body, which can be looked into before its reader gets it."""

import json
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable
from datetime import timedelta
from typing import Any

import httpx2

_ENCODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_LONGEST_OPENING = 1024 * 1024


class Body(httpx2.AsyncByteStream):
    def __init__(self, live: httpx2.Response) -> None:
        self.live = live
        self.content_type = live.headers.get("content-type", "")
        self.is_events = "text/event-stream" in self.content_type
        self.opening = bytearray()
        self.is_opened = False
        self._chunks = live.aiter_bytes()

    async def open_until(self, is_enough: Callable[[bytes], bool]) -> None:
        """Reads into `opening`. `is_enough` is given each chunk."""
        self.is_opened = True
        async for chunk in self._chunks:
            self.opening += chunk
            if is_enough(chunk) or len(self.opening) > _LONGEST_OPENING:
                return

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self.opening:
            yield bytes(self.opening)
        async for chunk in self._chunks:
            yield chunk

    async def aclose(self) -> None:
        await self.live.aclose()


class Passing(httpx2.AsyncByteStream):
    """A response's decoded bytes, on their way to its reader."""

    def __init__(
        self, body: Body, chunks: AsyncIterator[bytes], on_close: Callable[[], None] = lambda: None
    ) -> None:
        self._body = body
        self._chunks = chunks
        self._on_close = on_close

    def as_response(self) -> httpx2.Response:
        live = self._body.live
        response = httpx2.Response(
            live.status_code,
            headers=[it for it in live.headers.multi_items() if it[0].lower() not in _ENCODING_HEADERS],
            stream=self,
            request=live.request,
            extensions=live.extensions,
            history=live.history,
            default_encoding=live.default_encoding,
        )
        response.next_request = live.next_request
        return response

    @property
    def elapsed(self) -> timedelta:
        return self._body.live.elapsed

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._chunks

    async def aclose(self) -> None:
        self._on_close()
        await self._body.aclose()


class EventData:
    """Finds the data of server-sent events. Models' APIs put each event's on one line."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        self._unfinished += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._unfinished = self._unfinished.split(b"\n")
        fields = (line.removeprefix(BOM_UTF8) for line in lines)
        return [bytes(it[5:]) for it in fields if it.startswith(b"data:")]


def json_or_none(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None
