"""One user, who asks question after question and reconnects as a real client would."""

import asyncio
import itertools
from contextlib import suppress

from websockets.exceptions import WebSocketException

from tests.harness.client import Client, View
from tests.harness.stack import token

_SILENCE = 3


class Conversation:
    def __init__(self, name, random, urls, rate):
        self.user, self.address = name, f"{name}@example.com"
        self.view = View()
        self.asked = {}
        """Accepted runs, with their input."""
        self.seen = set()
        self.rolled_back = 0
        self.connections = 0
        self.client = None
        self._random, self._urls, self._rate = random, urls, rate
        self._token = token(name, contacts={"email": self.address})

    async def talk(self, last_call):
        for key in itertools.count():
            if last_call.is_set():
                return
            words = self._random.randrange(3 * self._rate, 8 * self._rate)
            order_at = self._random.randrange(words) if self._random.random() < 0.3 else None
            question = {"words": words, "order_at": order_at, "rate": self._rate}
            looks, stops = self._random.random() < 0.7, self._random.random() < 0.05
            await self._persist(
                lambda key=key, it=question, looks=looks, stops=stops: self._ask(str(key), it, looks, stops)
            )

    async def settle(self):
        """Whatever the last fault did, the client ends up connected."""
        await self._persist(lambda: self._request("ping"))

    async def leave(self):
        if self.client:
            client, self.client = self.client, None
            client.cut()
            await client.closed()

    async def _ask(self, key, question, looks, stops):
        run = (await self._request("submit", session="s", agent="teller", input=question, key=key))["run"]
        for lost in [it for it, (known, _) in self.asked.items() if known == key and it != run]:
            del self.asked[lost]
            self.rolled_back += 1
        self.asked[run] = key, question
        snapshots = len(self.view.snapshots)
        while not (held := self.view.runs.get(run)) or not held["ended_at"]:
            if not held and len(self.view.snapshots) > snapshots:
                raise ConnectionError("a snapshot came without the run: ask again, under the same key")
            if stops and held and held["text"]:
                await self._request("cancel", run=run)
            await asyncio.sleep(0.5)
            await self._request("ping")
        if looks:
            self.seen.add(run)
            await self._request("seen", run=run)

    async def _persist(self, action):
        while True:
            with suppress(OSError, WebSocketException, AssertionError):
                if self.client is None:
                    await self._connect()
                return await action()
            await self.leave()
            await asyncio.sleep(0.1 + self._random.random() / 2)

    async def _connect(self):
        self.client = await Client(self._random.choice(self._urls), None, open_timeout=_SILENCE).__aenter__()
        self.connections += 1
        await self._request("hello", token=self._token)
        self.client.views["s"] = self.view
        await self._request("subscribe", session="s", epoch=self.view.epoch, after=self.view.seq)

    async def _request(self, op, **fields):
        while True:
            async with asyncio.timeout(_SILENCE):
                reply = await self.client.request(op, **fields)
            if reply["ok"]:
                return reply
            if not reply["error"]["retry"]:
                raise ConnectionError(reply["error"])
            await asyncio.sleep(0.3)
