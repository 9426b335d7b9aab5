"""A stand-in for a browser vendor's push service (RFC 8030), and for the browsers behind it.

It checks the sender's VAPID signature (RFC 8292), and decrypts as a browser does (RFC 8291).
"""

import base64
import json
import os
import re
import time
from dataclasses import dataclass, field

import http_ece
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from afterword.core.notify.push import from_base64url, new_push_key, public_push_key, to_base64url
from tests.harness.smtp import Threaded


@dataclass
class Browser:
    endpoint: str
    key: ec.EllipticCurvePrivateKey = field(default_factory=lambda: ec.generate_private_key(ec.SECP256R1()))
    auth: bytes = field(default_factory=lambda: os.urandom(16))
    received: list[bytes] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    refusals: list[int | web.Response] = field(default_factory=list)
    """Statuses or whole replies for the next pushes."""

    @property
    def messages(self):
        return [json.loads(data)["afterword"] for data in self.received]

    @property
    def subscription(self):
        point = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {"p256dh": to_base64url(point), "auth": to_base64url(self.auth)}
        return {"endpoint": self.endpoint, "expirationTime": None, "keys": keys}


class PushService(Threaded):
    def __init__(self):
        self.key = new_push_key()
        self._browsers = {}

    @property
    def settings(self):
        return {"push_key": self.key, "push_hosts": self.origin}

    def subscribe(self):
        name = f"{os.urandom(8).hex()}:APA91b%2F"
        self._browsers[name] = Browser(f"{self.origin}/send/{name}")
        return self._browsers[name]

    def _is_signed(self, header):
        token, key = re.fullmatch(r"vapid t=([\w.-]+), ?k=([\w-]+)", header).groups()
        public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), from_base64url(key))
        claims = jwt.decode(token, public, ["ES256"], audience=self.origin)
        return (
            key == public_push_key(self.key)
            and claims["exp"] <= time.time() + 86400
            and claims["sub"].startswith(("mailto:", "https://"))
        )

    async def _take(self, request):
        browser, body = self._browsers.get(request.raw_path.removeprefix("/send/")), await request.read()
        if browser is None:
            return web.Response(status=404)
        if not self._is_signed(request.headers["Authorization"]):
            return web.Response(status=403)
        if not request.headers["TTL"].isdigit() or request.headers["Content-Encoding"] != "aes128gcm":
            return web.Response(status=400)
        # The strictest limit: Mozilla's service hands this to Google's for Firefox on Android.
        bridged = {"chid": "0" * 36, "con": "aes128gcm", "body": base64.urlsafe_b64encode(body).decode()}
        if len(json.dumps(bridged)) > 4096:
            return web.Response(status=413)
        if browser.refusals:
            if isinstance(refusal := browser.refusals.pop(0), web.Response):
                return refusal
            return web.Response(status=refusal, headers={"Location": browser.endpoint})
        browser.tokens.append(request.headers["Authorization"])
        browser.times.append(time.time())
        browser.received.append(http_ece.decrypt(body, private_key=browser.key, auth_secret=browser.auth))
        return web.Response(status=201)

    async def _listen(self):
        runner = web.ServerRunner(web.Server(self._take, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
        return runner.cleanup
