"""One tenant queues far more than can be done, and another asks now and then for the same few places."""

import asyncio
import itertools
import time
from contextlib import suppress

import aiohttp

from afterword.client import connect
from afterword.core.accounts import account
from tests.harness.stack import token

FLOODER, MODEST = account("ada", "flood"), account("ada", "modest")
_RUNS = 400


class Flood:
    user = MODEST

    def __init__(self, url, hub):
        self._url, self._hub = url, hub
        self.asked_at = {}
        """When each of the modest tenant's runs was acknowledged."""

    async def fill(self):
        async with connect(self._url, lambda: token(FLOODER), timeout=300) as client:
            await asyncio.gather(*(client.submit(f"s{n}", "scarce") for n in range(_RUNS)))

    async def talk(self, last_call):
        async with connect(self._url, lambda: token(MODEST), timeout=300) as client:
            session = await client.subscribe("s")
            for turn in itertools.takewhile(lambda _: not last_call.is_set(), itertools.count()):
                run = await client.submit("s", "scarce", key=str(turn))
                self.asked_at[run] = time.time()
                await session.result(run)
        while True:  # under way while the last faults heal
            with suppress(aiohttp.ClientError):
                if (await self._hub.http("DELETE", "/v1/admin/tenants/flood", backend=True)).status == 200:
                    return
            await asyncio.sleep(0.5)
