"""A bare reader of server-sent events."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp


@asynccontextmanager
async def event_stream(url, token, view, **headers):
    """Applies the stream to the view. Gives its lines, and the task that reads them."""
    lines = []

    async def read(response):
        async for line in response.content:
            lines.append(line.decode().rstrip("\n"))
            if line.startswith(b"data: ") and "seq" in (frame := json.loads(line[6:])):
                view.apply(frame)

    headers["Authorization"] = f"Bearer {token}"
    async with (
        aiohttp.ClientSession() as http,
        http.get(f"{url}/v1/sessions/s/events", headers=headers) as response,
    ):
        assert response.content_type == "text/event-stream"
        reader = asyncio.create_task(read(response))
        yield lines, reader
        reader.cancel()
