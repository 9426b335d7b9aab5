"""Two users who never open the page: one replies to each email, and one writes in Slack."""

import asyncio
import itertools
from contextlib import suppress
from email.message import EmailMessage

import aiohttp

from tests.chaos.agents import NOTED
from tests.harness.slack_app import SIGNING_SECRET, Person

INBOUND_SECRET = "a-secret-for-inbound-mail-in-a-storm"
_LOOP_GUARD = 15


def settings(slack, workspace):
    return {
        "reply_address": "reply+{token}@in.example.com",
        "inbound_secret": INBOUND_SECRET,
        "channels__slack": workspace.url,
        "slack_api_url": slack.api_url,
        "slack_signing_secret": SIGNING_SECRET,
        "slack_agent": "defaults",
    }


async def _until(condition):
    while not (found := condition()):
        await asyncio.sleep(0.2)
    return found


async def _insisting(send):
    """As a provider does, until a hub has said yes."""
    while True:
        with suppress(aiohttp.ClientError, AssertionError, TimeoutError):
            async with asyncio.timeout(5):
                return await send()
        await asyncio.sleep(0.3)


class Replier:
    def __init__(self, hub):
        self.said, self._hub = [], hub

    async def violations(self):
        """Each reply is one question, in order, on one branch."""
        [listed] = (await self._hub.http("GET", "/v1/sessions", self.user)).json["sessions"]
        runs = (await self._hub.http("GET", f"/v1/sessions/{listed['session']}?limit=500", self.user)).json[
            "runs"
        ]
        parents = [None, *(it["id"] for it in runs[:-1])]
        if [(it["input"], it["parent"]) for it in runs] != list(zip(self.said, parents, strict=False)) or len(
            runs
        ) != len(self.said):
            return [f"{self.user}: said {self.said}, and the conversation has {[it['input'] for it in runs]}"]
        return []


class ByEmail(Replier):
    user, address = "mailer", "mailer@example.com"

    async def begin(self, smtp, url):
        self._smtp, self._url = smtp, url
        await self._hub.http("PUT", "/v1/contacts", self.user, {"email": self.address}, backend=True)
        self.said.append("Hello")
        await self._hub.submit(self.user, "defaults", "Hello")
        return self

    async def talk(self, last_call):
        [mail, *_] = await _until(lambda: self._smtp.to(self.address))
        for turn in itertools.takewhile(lambda _: not last_call.is_set(), range(_LOOP_GUARD)):
            reply, id = EmailMessage(), f"<{turn}@example.com>"
            reply["From"], reply["To"], reply["Message-ID"] = self.address, mail.message["Reply-To"], id
            reply.set_content(words := f"Reply {turn}")
            self.said.append(words)
            for _ in range(2):
                await _insisting(lambda reply=reply: self._post(reply))
            [mail, *_] = await _until(
                lambda id=id: [it for it in self._smtp.mails if it.message["In-Reply-To"] == id]
            )
            assert NOTED in mail.text

    async def _post(self, reply):
        headers = {"Authorization": f"Bearer {INBOUND_SECRET}"}
        async with aiohttp.request(
            "POST", f"{self._url}/v1/email", data=bytes(reply), headers=headers
        ) as got:
            assert got.status == 200


class InSlack(Replier):
    user = "slacker"

    async def begin(self, slack, workspace, url):
        slack.request_url, send = f"{url}/v1/slack", slack.send
        slack.send = lambda payload: _insisting(lambda: send(payload))
        self._person, self._root = Person(slack, workspace), None
        await self._hub.http("PUT", "/v1/contacts", self.user, {"slack": self._person.id}, backend=True)
        return self

    async def talk(self, last_call):
        for turn in itertools.takewhile(lambda _: not last_call.is_set(), itertools.count()):
            self.said.append(words := f"Reply {turn}")
            message = await self._person.say(words, self._root)
            self._root = self._root or message
            await _until(lambda: self._answers() >= len(self.said) and not self._is_streaming())

    async def violations(self):
        wrong = self._answers() != len(self.said) or self._is_streaming()
        return await super().violations() + [f"Slack shows {self._answers()} answers to {self.said}"] * wrong

    def _answers(self):
        return self._person.reads(self._root).count(NOTED)

    def _is_streaming(self):
        return any(it.is_streaming for it in self._person.sees(self._root))
