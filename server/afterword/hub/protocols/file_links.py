"""Addresses for the protocols' file parts. A page puts them in `src` and `href`, which can't send a token."""

import hashlib
import hmac
import re
import time
from typing import Annotated
from urllib.parse import urlencode

from aiohttp import web
from pydantic import BaseModel, Field

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.wire.codec import canonical
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.routes.files import download_file
from afterword.store.profiles import read_user

_HOUR = 3600
_LIFE = 13 * _HOUR
_ADDRESS = re.compile(r"/v1/files/(f_[0-9a-f]{32})(?:$|/link\?)")
routes = Routes()


class Signed(BaseModel):
    user: str = ""
    until: Annotated[int, Field(ge=0, le=2**53)] = 0
    signature: str = ""


def link_to(file: str, caller: Caller, origin: str, config: Config) -> str:
    """With nothing to sign by, it is the file's own address, which needs the token."""
    user, now = caller.user, time.time()
    # Its life begins after any revocation, and on the hour if it can, so that a replay seldom changes it.
    until = (
        int(max(now // _HOUR * _HOUR, now if caller.is_backend else min(now, caller.issued_at or 0))) + _LIFE
    )
    address = f"{(config.public_url or origin).rstrip('/')}/v1/files/{file}"
    if signature := _signature(config, file, user, until):
        return f"{address}/link?{urlencode({'user': user, 'until': until, 'signature': signature})}"
    return address


def file_at(url: str) -> str | None:
    """The id in a file's address or link. That proves nothing about whose it is."""
    found = None if url[:5].lower() == "data:" else _ADDRESS.search(url)
    return found[1] if found else None


@routes("GET", "/v1/files/{file}/link", "anyone", replies={200: "*/*"})
async def follow_file_link(request: web.Request, hub: Hub, file: str, query: Signed) -> web.StreamResponse:
    """The file, by the signed link in an AI SDK or AG-UI message."""
    right = _signature(hub.config, file, query.user, query.until)
    if not right or not hmac.compare_digest(right.encode(), query.signature.encode()):
        raise Refused("not_found", "There is no such file.")
    if query.until < time.time() or query.until - _LIFE < (
        (await read_user(hub.store, query.user)).revoked_at or 0
    ):
        raise Refused("forbidden", "This link has expired. Load the conversation again.")
    return await download_file(request, hub, Caller(query.user), file)


def _signature(config: Config, file: str, user: str, until: int) -> str | None:
    if (key := config.api_key or config.secret) is None:
        return None
    signed = canonical(["file link", file, user, until])
    return hmac.new(key.get_secret_value().encode(), signed, hashlib.sha256).hexdigest()
