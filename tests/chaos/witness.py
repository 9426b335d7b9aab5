"""A second tab on the bare protocol. The Python client quietly repairs a gap, and this one reports it."""

import asyncio
import random
from contextlib import suppress

from websockets.exceptions import WebSocketException

from tests.chaos.conversation import SESSION
from tests.harness.client import Client, View
from tests.harness.stack import token

_SILENCE = 3


class Witness:
    def __init__(self, user, url, reader=None):
        """With a `reader`, it is the tab of a colleague with whom the user's conversation is shared."""
        self.user, self.reader, self.view = user, reader or user, View()
        self._url = url

    async def __aenter__(self):
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_):
        self._watching.cancel()
        await asyncio.wait([self._watching])

    async def _watch(self):
        while not asyncio.current_task().cancelling():
            with suppress(OSError, WebSocketException, AssertionError):
                await self._follow(await Client(self._url, None, open_timeout=_SILENCE).__aenter__())
            await asyncio.sleep(random.uniform(0.1, 0.6))

    async def _follow(self, client):
        try:
            async with asyncio.timeout(_SILENCE):
                await client.ok("hello", token=token(self.reader))
                client.views[SESSION] = self.view
                await client.ok("subscribe", session=SESSION, epoch=self.view.epoch, after=self.view.seq)
            while True:
                await asyncio.sleep(1)
                async with asyncio.timeout(_SILENCE):
                    await client.ok("ping")
        finally:
            client.cut()
