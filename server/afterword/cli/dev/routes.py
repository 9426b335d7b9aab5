"""The routes that only `afterword dev` has: tokens for anyone, and the caught mail."""

import re
from collections.abc import Iterable
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from afterword.cli.tokens import mint
from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.wire.codec import parse_object
from afterword.core.wire.requests import Name, Request, validate
from afterword.hub.http.api import json_response
from afterword.hub.http.origins import require_allowed_origin
from afterword.hub.hub import HUB
from afterword.store.console.runs import read_entry

_TOKEN_LIFE = 86400


class TokenWish(Request):
    user: Name = "demo"
    run: Name | None = None
    """Asks for this run's owner instead, as a notification's link names no user."""


def dev_routes(config: Config, mail_routes: Iterable[web.RouteDef]) -> list[web.RouteDef]:
    async def make_token(request: web.Request) -> web.Response:
        wish = validate(TokenWish, parse_object(await request.read() or b"{}", config.max_nesting))
        user = wish.user
        if wish.run:
            with suppress(Refused):
                user = (await read_entry(request.app[HUB].store, wish.run))["user"]
        made_up = f"{re.sub(r'[^A-Za-z0-9]+', '-', user).strip('-')[:40] or 'user'}@example.com"
        contacts = {"email": user if "@" in user else made_up}
        return json_response({"user": user, "token": mint(config, user, _TOKEN_LIFE, contacts=contacts)})

    def local_only(handler: Handler) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            # A web page can point its own host name at 127.0.0.1, and would then count as the same origin.
            if request.url.host not in ("127.0.0.1", "localhost"):
                raise Refused("forbidden", "Open this at 127.0.0.1 or localhost.")
            require_allowed_origin(request, config)
            return await handler(request)

        return handle

    routes = [web.post("/dev/token", make_token), *mail_routes]
    return [web.route(it.method, it.path, local_only(it.handler), **it.kwargs) for it in routes]
