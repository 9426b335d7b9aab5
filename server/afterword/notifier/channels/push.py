"""Web Push: one encrypted message to each of a user's browsers, through its vendor's push service."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

import aiohttp
import orjson
from py_vapid import Vapid02
from pywebpush import WebPusher
from yarl import URL

from afterword.core.notify.push import PUSH, Subscription, read_push_key
from afterword.core.text.plain import shorten
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.outcome import Outcome, judge_error
from afterword.notifier.channels.replies import Codes, Reply
from afterword.notifier.message import Message
from afterword.notifier.render import words_of
from afterword.store.profiles import Profile, remove_device
from afterword.store.store import Store, patiently

# Firefox on Android gets a push through Google, whose 4,096 bytes must hold it encrypted and in base64.
_LARGEST_PAYLOAD = 2800
_KEPT_FOR = 86400
_SIGNED_FOR = 12 * 3600
# Apple asks for a new token no more than once an hour.
_TOKEN_REUSED_FOR = 3600
# No browser shows more, and a part of the choices would mislead.
_MOST_ACTIONS = 2
_GONE = Outcome("skipped", "The browser has ended its subscription.")


class Push(Channel):
    def __init__(self, key: str, store: Store, http: aiohttp.ClientSession) -> None:
        config = store.config
        super().__init__(PUSH, "device", PUSH, config)
        self._store, self._http = store, http
        # The strict check refuses a contact with a path or a port, which the standard allows.
        self._vapid = Vapid02(read_push_key(key), conf={"no-strict": True})
        self._contact = config.push_contact or _default_contact(config.base_url)
        self._tokens: dict[str, tuple[float, dict[str, str]]] = {}

    def is_private(self, profile: Profile) -> bool:
        return True

    async def deliver(self, profile: Profile, message: Message, reached: Sequence[str] = ()) -> Outcome:
        """It is tried again while any device may yet get it, and has been sent if any did."""
        payload = _payload(message)
        devices = [device for name, device in profile.devices.items() if name not in reached]
        outcomes = await asyncio.gather(*(self._push(profile.user, device, payload) for device in devices))
        reached = [
            *reached,
            *(it.device for it, got in zip(devices, outcomes, strict=True) if got.state == "sent"),
        ]
        if passing := [outcome for outcome in outcomes if outcome.state == "retry"]:
            return replace(max(passing, key=lambda outcome: outcome.pause or 0), reached=reached)
        if reached:
            return Outcome("sent")
        return next((outcome for outcome in outcomes if outcome.state == "failed"), _GONE)

    async def _push(self, user: str, device: Subscription, payload: bytes) -> Outcome:
        if not device.is_at(self._store.config.push_hosts):
            return Outcome("failed", f"{device.origin} is not in AFTERWORD_PUSH_HOSTS.")
        headers = {"Content-Encoding": "aes128gcm", "TTL": str(_KEPT_FOR), "Urgency": "high"}
        try:
            async with self._http.post(
                URL(device.endpoint, encoded=True),
                data=WebPusher(device.model_dump()).encode(payload)["body"],
                headers=headers | self._authorization(device.origin),
                allow_redirects=False,
            ) as response:
                if 200 <= response.status < 300:
                    return Outcome("sent")
                said = (await response.content.read(4096)).decode(errors="replace")
        except (aiohttp.ClientError, OSError) as error:
            # Always worth another try: a second copy has the first one's tag, and replaces it.
            return judge_error(error, handed_over=False)
        if response.status in (404, 410):
            await patiently(lambda: remove_device(self._store, user, device.device))
            return _GONE
        reply = Reply(response.status, said, response.headers.get("Retry-After"))
        return reply.judge(device.endpoint, Codes(), accepted=False)

    def _authorization(self, origin: str) -> dict[str, str]:
        now = time.time()
        if origin not in self._tokens or now >= self._tokens[origin][0] + _TOKEN_REUSED_FOR:
            claims = {"aud": origin, "sub": self._contact, "exp": int(now) + _SIGNED_FOR}
            self._tokens[origin] = now, self._vapid.sign(claims)
        return self._tokens[origin][1]


def _payload(message: Message) -> bytes:
    """What `push-worker.js` reads. To fit, the words give way, and then the buttons."""
    item, alone = message.items[0], len(message.items) == 1
    lines = words_of(item) if alone else [each.title for each in message.items]
    answers = item.answers if len(item.answers) <= _MOST_ACTIONS else [item.answer]
    actions = [{"title": shorten(it.label, 40), "url": it.url} for it in answers if it]
    fields = {"title": message.title, "url": item.link, "tag": item.run, "lang": message.language}
    body = "\n".join(lines)
    while (
        len(payload := orjson.dumps({"afterword": {**fields, "body": body, "actions": actions}}))
        > _LARGEST_PAYLOAD
    ):
        if not body:
            return orjson.dumps({"afterword": fields})
        body = shorten(body, len(body) * 3 // 4)
    return payload


def _default_contact(base_url: str) -> str:
    """Apple refuses one at localhost."""
    parts = urlsplit(base_url)
    return f"https://{parts.hostname}" if parts.scheme == "https" else "mailto:afterword@example.com"
