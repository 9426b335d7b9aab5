"""The route to which a mail provider posts replies."""

import asyncio
import hmac
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import BodyPartReader, web

from afterword.core.errors import Refused
from afterword.core.limits import MIB
from afterword.hub.email.receiving import Received, receive
from afterword.hub.http.api import Routes, error_response, json_response
from afterword.hub.hub import Hub

_FORM_FIELD = "email"
routes = Routes()


@routes("POST", "/v1/email", "anyone", replies={200: Received}, takes="message/rfc822")
async def receive_email(request: web.Request, hub: Hub) -> web.Response:
    """Takes a reply as raw MIME, or as a form's field `email`. The bearer or basic password is INBOUND_SECRET."""
    config = hub.config
    if not (config.inbound_secret and config.reply_address):
        raise Refused(
            "not_found", "Replies by email need AFTERWORD_REPLY_ADDRESS and AFTERWORD_INBOUND_SECRET."
        )
    if not hmac.compare_digest(_secret_in(request), config.inbound_secret.get_secret_value().encode()):
        response = error_response(
            Refused("unauthorized", "Send AFTERWORD_INBOUND_SECRET as the bearer or the password.")
        )
        response.headers["WWW-Authenticate"] = 'Basic realm="email"'  # some clients wait to be asked
        return response
    limit, source = 2 * config.max_file_bytes + MIB, bytearray()
    try:
        async with asyncio.timeout(config.stall_timeout) as patience:
            read = await _reader(request)
            while len(source) <= limit and (chunk := await read(MIB)):
                source += chunk
                patience.reschedule(asyncio.get_running_loop().time() + config.stall_timeout)
    except (web.RequestPayloadError, TimeoutError, ValueError):
        raise Refused("bad_request", "The body is cut short or wrongly encoded.") from None
    return json_response(await receive(hub.store, bytes(source), is_whole=len(source) <= limit))


def _secret_in(request: web.Request) -> bytes:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(given).partition(b":")[2]
    return given.strip().encode(errors="surrogateescape") if scheme.lower() == "bearer" else b""


async def _reader(request: web.Request) -> Callable[[int], Awaitable[bytes]]:
    if request.content_type != "multipart/form-data":
        return request.content.read
    async for part in await request.multipart():
        if isinstance(part, BodyPartReader) and part.name == _FORM_FIELD:
            return part.read_chunk
    raise Refused(
        "bad_request", f"The form has no field `{_FORM_FIELD}`. Have the provider post the raw MIME message."
    )
