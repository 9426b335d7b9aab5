"""Turning a claimed delivery into what goes out: a message to a user, or a webhook to the backend."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Protocol

import aiohttp
import orjson
from pydantic import SecretStr
from standardwebhooks import Webhook

from afterword.core.accounts import split
from afterword.core.errors import SetupError
from afterword.core.rules.profiles import WEBHOOKS, Route
from afterword.core.runs.run import RunObject
from afterword.core.text.texts import Texts
from afterword.notifier.answers import in_thread
from afterword.notifier.channels.apprise import MailApi
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.outcome import Outcome, judge_error, judge_refusal
from afterword.notifier.message import DIGEST_ITEMS, Composer, Message
from afterword.store import replies
from afterword.store.email import reply_address
from afterword.store.hooks import read_for_backend
from afterword.store.notices import read_notices
from afterword.store.outbox import Claim
from afterword.store.reading import read_run
from afterword.store.store import Store


class Sender(Protocol):
    name: str
    route: Route
    identity: str
    interval: float
    address_interval: float

    async def send(self, claim: Claim) -> Outcome:
        """Raises Refused if a run can't be read."""


class MessageSender:
    def __init__(self, channel: Channel, store: Store, texts: Texts) -> None:
        self.name, self.route, self.identity = channel.name, channel.route, channel.identity
        self.interval, self.address_interval = channel.interval, channel.address_interval
        self._channel, self._store, self._texts = channel, store, texts

    async def send(self, claim: Claim) -> Outcome:
        notices = await read_notices(self._store, shown := claim.runs[:DIGEST_ITEMS])
        runs = {id: await read_run(self._store, id, None) for id in shown if id not in notices}
        # None for a notice, and for a digest, which is about several conversations.
        run = runs.get(shown[0]) if len(claim.names) == 1 else None
        profile, config, asking = claim.profile, self._store.config, run["question"] if run else None
        if claim.kind == "question" and (
            asking is None or asking["question"] != claim.delivery.get("question")
        ):
            return Outcome("skipped", "the question is closed")
        # Whoever else reads a destination must not be able to act for this user.
        answer_url = unsubscribe_url = None
        if asking and claim.by_link and self._channel.is_private(profile):
            answer_url = f"{config.base_url}/v1/answer/{profile.answer_token(shown[0], asking)}"
        if self._channel.is_addressed:
            unsubscribe_url = f"{config.base_url}/v1/unsubscribe/{profile.unsubscribe_token(self.name)}"
        composer = Composer(
            config,
            self._texts,
            locale=profile.preferences.locale or claim.locale,
            link_only=profile.preferences.content == "link",
            unsubscribe_url=unsubscribe_url,
            answer_url=answer_url,
        )
        message = composer.about(claim.kind, [notices.get(id) or runs[id] for id in shown], len(claim.names))
        thread = claim.delivery.get("thread", {})
        if run and thread:
            message = await in_thread(message, run, claim, composer, self._store)
        if run and "refusal" not in thread:  # a refusal takes no reply, which is what ends a loop
            message = self._invite_reply(message, claim, composer)
        return await self._channel.deliver(profile, message, claim.delivery.get("reached", ()))

    def _invite_reply(self, message: Message, claim: Claim, composer: Composer) -> Message:
        config, channel = self._store.config, self._channel
        takes_replies = isinstance(channel, MailApi) and channel.takes_replies
        if not (config.reply_address and takes_replies and channel.is_private(claim.profile)):
            return message
        question = claim.delivery.get("question")
        address = reply_address(config.reply_address, claim.profile, claim.runs[0], self.name, question)
        goes_on = replies.are_allowed(self._store) and (not question or composer.answer_url)
        return replace(
            message, reply_address=address, reply_hint=composer.say("reply_hint") if goes_on else ""
        )


class WebhookSender:
    """Standard Webhooks. The receiver tells a repeat by its id, so whatever is in doubt is sent again."""

    name, route, interval, address_interval = "webhook", WEBHOOKS, 0.0, 0.0

    def __init__(self, url: str, secret: SecretStr | None, store: Store, http: aiohttp.ClientSession) -> None:
        if secret is None:
            raise SetupError(
                "AFTERWORD_WEBHOOK_URL needs AFTERWORD_WEBHOOK_SECRET. "
                "Make one with: echo whsec_$(openssl rand -base64 32)"
            )
        self.identity = hashlib.sha256(url.encode()).hexdigest()[:16]
        self._url, self._store, self._http = url, store, http
        self._signer = Webhook(secret.get_secret_value())

    async def send(self, claim: Claim) -> Outcome:
        told, event_at = await read_for_backend(self._store, claim.runs[0]), claim.delivery["event_at"]
        (user, tenant), context = split(told.user), told.request.get("context")
        data: dict[str, Any] = {**told.run, "user": user, "tenant": tenant, "context": context}
        if question := claim.delivery.get("question"):
            data["question"] = _question(told.run, question)
        timestamp = datetime.fromtimestamp(event_at, UTC).isoformat(timespec="milliseconds")
        body = orjson.dumps({"type": claim.kind, "timestamp": timestamp.replace("+00:00", "Z"), "data": data})
        name, now = f"msg_{'_'.join(claim.names[0])}_{round(event_at * 1000)}", datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(name, now, body.decode()),
        }
        try:
            async with self._http.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status, retry_after = response.status, response.headers.get("Retry-After")
        except (aiohttp.ClientError, OSError) as error:
            return judge_error(error, handed_over=False)
        if 200 <= status < 300:
            return Outcome("sent")
        refusal = judge_refusal(status, retry_after)
        # A 401 or a 404 is as likely to be a deployment under way. Only 410 says to stop.
        return refusal if status == 410 else replace(refusal, state="retry")


def _question(run: RunObject, question: str) -> dict[str, Any] | None:
    """The one that the event is about, even if it has been closed since."""
    for part in run["parts"]:
        if part["type"] == "question" and part["question"] == question:
            return {name: value for name, value in part.items() if name != "type"}
    return None
