"""A model that never says the same thing twice, so a reply that was paid for again shows in the text."""

import asyncio
import json
import random
import secrets
import time
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web
from aiohttp.test_utils import TestServer


class Reply(NamedTuple):
    run: str
    start: int
    mark: str
    worker: str
    at: float


class Model:
    """Streams as OpenAI's Chat Completions do. A reply's mark begins with the end of the one that it follows."""

    def __init__(self):
        self.finished = []
        """Each reply that was sent to its end, whether or not its worker was there to read it."""
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        self._server = TestServer(app)

    async def __aenter__(self):
        await self._server.start_server()
        self.url = str(self._server.make_url("/v1/chat/completions"))
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    async def _complete(self, request):
        asked = await request.json()
        mark = asked["after"][-4:] + secrets.token_hex(2)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for number in range(asked["start"], asked["stop"]):
                chunk = {"choices": [{"index": 0, "delta": {"content": f"{mark}.{number} "}}]}
                await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
                await asyncio.sleep(random.expovariate(asked["rate"]))
            await response.write(b"data: [DONE]\n\n")
            self.finished.append(
                Reply(asked["run"], asked["start"], mark, request.headers["Worker"], time.time())
            )
        return response
