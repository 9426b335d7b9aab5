"""The route to which a mail provider posts replies."""

import asyncio
import hmac
from base64 import b64decode
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from aiohttp import BodyPartReader, web

from afterword.core.errors import Refused
from afterword.core.limits import MIB
from afterword.hub.email.proof import SENDGRID_FIELDS, checks_in_form
from afterword.hub.email.receiving import Received, receive
from afterword.hub.http.api import Routes, error_response, json_response
from afterword.hub.hub import Hub

_SOURCE = "email"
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
    limit, fields = 2 * config.max_file_bytes + MIB, dict[str, bytearray]()
    try:
        async with asyncio.timeout(config.stall_timeout) as patience:
            async for name, read in _fields(request):
                field, room = fields.setdefault(name, bytearray()), limit if name == _SOURCE else MIB
                while len(field) <= room and (chunk := await read(MIB)):
                    field += chunk
                    patience.reschedule(asyncio.get_running_loop().time() + config.stall_timeout)
                if len(field) > limit:
                    break
    except (web.RequestPayloadError, TimeoutError, ValueError):
        raise Refused("bad_request", "The body is cut short or wrongly encoded.") from None
    if (source := fields.pop(_SOURCE, None)) is None:
        raise Refused(
            "bad_request", f"The form has no field `{_SOURCE}`. Have the provider post the raw MIME message."
        )
    checks = checks_in_form({name: it.decode(errors="replace") for name, it in fields.items()})
    return json_response(await receive(hub.store, bytes(source), checks, is_whole=len(source) <= limit))


def _secret_in(request: web.Request) -> bytes:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(given).partition(b":")[2]
    return given.strip().encode(errors="surrogateescape") if scheme.lower() == "bearer" else b""


async def _fields(request: web.Request) -> AsyncIterator[tuple[str, Callable[[int], Awaitable[bytes]]]]:
    if request.content_type != "multipart/form-data":
        yield _SOURCE, request.content.read
        return
    async for part in await request.multipart():
        if isinstance(part, BodyPartReader) and part.name and part.name in (_SOURCE, *SENDGRID_FIELDS):
            yield part.name, part.read_chunk
