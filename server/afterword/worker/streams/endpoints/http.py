"""Reaching an endpoint: its address, its credentials, and a request's events."""

import asyncio
import json
import re
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from functools import cached_property, partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Any

import httpx2
import jwt
import orjson
import structlog

from afterword.core.wire.values import jsonable
from afterword.worker.http_client import http_client
from afterword.worker.models.calls import model_calls
from afterword.worker.streams.endpoints.ledger import Ledger
from afterword.worker.streams.said import StreamError

if TYPE_CHECKING:
    from afterword.worker.run import Run

_IDENTITY_TTL = 60
_CONNECT_TIME = 5.0
_LONGEST_PAUSE = 2.0
_CLOSING_TIME = 2.0
_QUOTED_BYTES = 500
_SHORT_VALUE = 8
_TURNED_AWAY = (429, 503, 529)
log = structlog.get_logger()


class Rejected(StreamError):
    """The endpoint did not accept the request's body, and so has not acted on it."""


class Endpoint:
    def __init__(self, url: httpx2.URL, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():  # the client's own complaint would quote the value
            if not isinstance(value, str) or not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
                raise ValueError(
                    f"the header {name} must be printable ASCII text, with no space at its ends."
                )
        self.address = str(url.copy_with(query=None, fragment=None))
        self._url = url
        self._headers = dict(headers)

    def without_secrets(self, text: str) -> str:
        """An endpoint's complaint may quote the key that it was given."""
        for value in self._headers.values():
            secret = value.split(maxsplit=1)[-1]  # without a scheme, such as Bearer or Token
            # A short value, such as a version, is hidden only where it stands alone.
            edges = r"(?<!\w){}(?!\w)" if len(secret) < _SHORT_VALUE else "{}"
            text = re.sub(edges.format(re.escape(secret)), "…", text)
        return re.sub(r"eyJ[\w-]+\.[\w.-]*", "…", text)

    async def events(self, run: "Run", body: dict[str, Any], ledger: Ledger) -> AsyncIterator[Any]:
        response = await self._connect(run, orjson.dumps(jsonable(body)), ledger)
        try:
            if not response.is_success:
                start = self.without_secrets(
                    (await anext(response.aiter_bytes(), b"")).decode(errors="replace")
                )
                told = "Redirects are not followed." if response.is_redirect else start[:_QUOTED_BYTES]
                kind = Rejected if response.status_code in (400, 422) else StreamError
                raise kind(f"It answered with status {response.status_code}. {told}")
            response.encoding = "utf-8-sig"  # whatever its header says, and with or without a byte-order mark
            source = aiter(httpx2.EventSource(response, run._attempt.config.max_data_bytes))
            closes_at: float | None = None
            while sent := await _next(source, closes_at):
                if data := sent.data.strip():
                    # Unlike orjson, json takes an emoji that is split in two.
                    event = {"type": "done"} if data == "[DONE]" else json.loads(data)
                    yield event
                    is_last = isinstance(event, dict) and event.get("type") in ("done", "RUN_FINISHED")
                    closes_at = asyncio.get_running_loop().time() + _CLOSING_TIME if is_last else None
        except json.JSONDecodeError:
            raise StreamError("It sent a chunk that is not JSON.") from None
        finally:
            await response.aclose()

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        return http_client(
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIME),
            follow_redirects=False,
            ignore=["message"],  # it repeats the newest message, and is left out for a route that rejects it
            event_hooks={"response": [_note_response]},
            # A request on a connection that the server was just closing fails, and can't safely be repeated.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            # All users share this client, so it must not carry one's cookie to the next.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        )

    async def _connect(self, run: "Run", content: bytes, ledger: Ledger) -> httpx2.Response:
        pause = 0.0
        while True:
            headers = httpx2.Headers({"Content-Type": "application/json", "Accept": "text/event-stream"})
            headers.update(self._headers | self._identity(run))
            headers["Idempotency-Key"] = ledger.idempotency_key
            extensions = {"trace": partial(_note_sending, ledger, run if pause else None), "ledger": ledger}
            request = self._client.build_request(
                "POST", self._url, content=content, headers=headers, extensions=extensions
            )
            try:
                return await self._client.send(request, stream=True)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:  # nothing was sent
                if _is_tls(error) or run.remaining < _LONGEST_PAUSE + 1:
                    raise
                if not pause:
                    log.warning("the endpoint can't be reached; trying until the deadline", url=self.address)
                model_calls(run._attempt).tell("endpoint_unreachable")
            await asyncio.sleep(pause := min(2 * pause or 0.1, _LONGEST_PAUSE))

    def _identity(self, run: "Run") -> dict[str, str]:
        secret = run._attempt.config.remote_secret
        if secret is None:
            return {}
        now = int(time.time())
        claims = {
            "iss": "afterword",
            "aud": self.address,
            "sub": run.user,
            "iat": now,
            "exp": now + _IDENTITY_TTL,
        }
        claims |= {"session": run.session, "run": run.id, "claims": run.claims}
        if run.tenant:
            claims["tenant"] = run.tenant
        # Hubs check a shared secret only as HS256, so none accepts this even if it has the same secret.
        return {"Afterword-Identity": jwt.encode(claims, secret.get_secret_value(), "HS512")}


async def _next(
    source: AsyncIterator[httpx2.ServerSentEvent], closes_at: float | None
) -> httpx2.ServerSentEvent | None:
    """After its last event an endpoint gets a moment to tidy up, and how its connection ends doesn't matter."""
    if closes_at is None:
        return await anext(source, None)
    try:
        async with asyncio.timeout_at(closes_at):
            return await anext(source, None)
    except (TimeoutError, httpx2.TransportError):
        return None


async def _note_sending(ledger: Ledger, held_up: "Run | None", step: str, info: dict[str, Any]) -> None:
    """httpcore's trace is the only hook between connecting and sending. A proxy's CONNECT passes it too."""
    if step.endswith(".send_request_headers.started") and info["request"].method == b"POST":
        if held_up:
            model_calls(held_up._attempt).tell("still_working")
        await ledger.before_sending()


async def _note_response(response: httpx2.Response) -> None:
    if response.status_code in _TURNED_AWAY:
        await response.request.extensions["ledger"].turned_away()


def _is_tls(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, ssl.SSLError) or _is_tls(error.__cause__ or error.__context__)
    )
