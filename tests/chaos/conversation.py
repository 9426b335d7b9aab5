"""One user of the Python client, who asks, answers, steers, edits and stops, and notes what was acknowledged."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass, field

from afterword import Refused
from afterword.client import connect
from afterword.core.accounts import split
from tests.chaos.agents import answer_to
from tests.harness.stack import token

SESSION = "s"


def address_of(user):
    return "{}@{}.example.com".format(*split(user))


@dataclass
class Asked:
    """An accepted run, and what its user did about it."""

    stopped: bool = False
    replaced: bool = False
    replaces: str | None = None
    seen: bool = False
    messages: list[str] = field(default_factory=list)
    """Each acknowledged `steer`."""


class Conversation:
    def __init__(self, user, random, url, rate):
        self.user, self.asked = user, {}
        self.connections = 0
        self._random, self._rate = random, rate
        self._client = connect(url, self._token, timeout=300)

    async def __aenter__(self):
        await self._client
        self.session = await self._client.subscribe(SESSION)
        self._answering = asyncio.create_task(self._answer_questions())
        return self

    async def __aexit__(self, *_):
        self._answering.cancel()
        await self._client.close()

    async def talk(self, last_call):
        for turn in itertools.count():
            if last_call.is_set():
                return
            agent = self._random.choice(["defaults", "persistent", "durable"])
            whims = {None: 70, "stop": 5, "edit": 10, "steer": 0 if agent == "defaults" else 25}
            [whim] = self._random.choices(list(whims), list(whims.values()))
            question, edited = self._question(), self._question()
            patience, looks = self._random.uniform(0, 6), self._random.random() < 0.7
            run = await self._submit(str(turn), agent, question)
            if whim:
                await asyncio.sleep(patience)
                await self._indulge(run, whim)
            if whim == "edit":
                run = await self._submit(f"{turn}-edited", agent, edited, run) or run
            await self.session.result(run)
            if looks:
                self.asked[run].seen = True
                await self._client.seen(run)

    def _token(self):
        self.connections += 1
        return token(self.user, contacts={"email": address_of(self.user)})

    def _question(self):
        lengths = [self._random.randint(self._rate, 3 * self._rate) for _ in range(3)]
        edges = [0, *itertools.accumulate(lengths)]
        deeds = [*self._random.sample([None, None, "read", "read", "ask", "write"], 2), None]
        return {
            "stretches": [list(it) for it in zip(edges, edges[1:], deeds, strict=False)],
            "rate": self._rate,
            "asker": self.user,
        }

    async def _submit(self, key, agent, question, replaces=None):
        """None if it could not replace the other."""
        edit = {"replaces": replaces} if replaces else {}
        try:
            run = await self._client.submit(SESSION, agent, question, key=key, **edit)
        except Refused as refusal:
            if replaces and refusal.code == "conflict":
                return None
            raise
        self.asked[run] = Asked(replaces=replaces)
        if replaces:
            self.asked[replaces].replaced = True
        return run

    async def _indulge(self, run, whim):
        try:
            if whim == "stop":
                self.asked[run].stopped = True
                await self._client.cancel(run)
            elif whim == "steer":
                for message in (f"first message to {run}", f"second message to {run}"):
                    await self._client.steer(run, message)
                    self.asked[run].messages.append(message)
        except Refused as refusal:
            if refusal.code != "conflict":
                raise

    async def _answer_questions(self):
        while True:
            await asyncio.sleep(0.3)
            for run in list(self.session.runs.values()):
                if question := run["question"]:
                    # Some answers come only after the run has let go of its worker.
                    await asyncio.sleep(0 if ord(run["id"][-1]) % 2 else 3)
                    with suppress(Refused):
                        await self._client.answer(
                            run["id"], question["question"], answer_to(question["prompt"])
                        )
