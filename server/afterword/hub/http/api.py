"""Declaring HTTP routes. One declaration authenticates, validates, and describes the route in /openapi.json."""

import re
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_type_hints
from urllib.parse import unquote

import orjson
from aiohttp import web

from afterword.core.accounts import account, check_tenant
from afterword.core.errors import STATUS, Refused
from afterword.core.wire.codec import parse_object
from afterword.core.wire.requests import AboutSession, ignored, validate
from afterword.core.wire.values import valid_text
from afterword.hub.auth import Caller, check_user
from afterword.hub.hub import HUB, Hub

Access = Literal["anyone", "user", "backend", "operator"]
"""user: a token, or the API key and a user. backend: the API key and a user. operator: the API key alone."""
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


@dataclass(frozen=True)
class Route:
    """The handler's parameters are filled by name: `request`, `hub`, `caller`, `body` and `query` (each
    annotated with its model), and the path's variables. It returns a response, or a value to send as JSON."""

    method: str
    path: str
    access: Access
    handler: Callable[..., Awaitable[Any]]
    hints: dict[str, Any]
    replies: dict[int, Any] | None
    """Statuses and their types or media types, where the return annotation doesn't say."""
    takes: str | None = None
    """The media type of a body that the handler reads itself."""

    def definition(self) -> web.RouteDef:
        # aiohttp's own pattern refuses braces, which a session's name may have.
        return web.route(self.method, re.sub(r"\{(\w+)\}", r"{\1:[^/]+}", self.path), self._handle)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        hub, notes = request.app[HUB], {}
        given: dict[str, Any] = {"request": request, "hub": hub}
        given["caller"] = await authenticate(request, hub, self.access)
        given |= {name: valid_text(value) for name, value in request.match_info.items()}
        if "session" in given:
            validate(AboutSession, given)
        if "tenant" in given:
            check_tenant(given["tenant"])
        if "query" in self.hints:
            query = {name: valid_text(value) for name, value in request.query.items() if value}
            given["query"] = validate(self.hints["query"], query, strict=False)
        if "body" in self.hints:
            model = self.hints["body"]
            given["body"] = validate(model, body := await _read_body(request, hub, getattr(model, "ROOM", 1)))
            notes = ignored(model, body)
        result = await self.handler(**{name: given[name] for name in self.hints if name != "return"})
        response = result if isinstance(result, web.StreamResponse) else json_response(result)
        if notes and isinstance(response, web.Response) and response.content_type == "application/json":
            response.body = orjson.dumps(orjson.loads(response.text or "{}") | notes)
        return response


class Routes(list[Route]):
    def __call__(
        self,
        method: str,
        path: str,
        access: Access = "user",
        replies: dict[int, Any] | None = None,
        takes: str | None = None,
    ) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Route(method, path, access, handler, get_type_hints(handler), replies, takes))
            return handler

        return declare


def json_response(value: Any, status: int = 200) -> web.Response:
    headers = {"Cache-Control": "no-store"}
    return web.Response(
        body=orjson.dumps(value), status=status, content_type="application/json", headers=headers
    )


def error_response(refusal: Refused, status: int | None = None) -> web.Response:
    response = json_response({"error": refusal.as_object()}, status or STATUS[refusal.code])
    if refusal.code == "unauthorized":
        response.headers["WWW-Authenticate"] = "Bearer"
    elif refusal.retry:
        response.headers["Retry-After"] = "1"
    return response


async def authenticate(request: web.Request, hub: Hub, access: Access) -> Caller | None:
    if access == "anyone":
        return None
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (bearer := bearer.strip()):
        raise Refused("unauthorized", "Send the header `Authorization: Bearer <token>`.")
    if not hub.auth.is_api_key(bearer):
        if access == "user":
            return await hub.connections.sign_in(bearer)
        if bearer.count(".") != 2:
            raise Refused("unauthorized", "That is not the API key.")
        await hub.auth.verify(bearer)
        raise Refused("forbidden", "This route needs the API key.")
    if access == "operator":
        return None
    if not (user := request.headers.get("Afterword-User")):
        raise Refused("bad_request", "With the API key, name the user in the header `Afterword-User`.")
    return Caller(
        account(check_user(unquote(user, errors="surrogateescape")), tenant_in(request)), is_backend=True
    )


def tenant_in(request: web.Request) -> str | None:
    tenant = unquote(request.headers.get("Afterword-Tenant", ""), errors="surrogateescape")
    return check_tenant(tenant) if tenant else None


async def _read_body(request: web.Request, hub: Hub, room: int) -> dict[str, Any]:
    """A model's `ROOM` is how many times the usual limit its body may have."""
    limit = hub.config.max_body_bytes * room
    too_large = Refused("too_large", f"A body may have {limit} bytes at most.")
    if (request.content_length or 0) > limit:
        raise too_large
    try:
        body = await request.clone(client_max_size=limit + 1).read()
        return parse_object(body.removeprefix(BOM_UTF8), hub.config.max_nesting)  # as Windows saves a file
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except web.RequestPayloadError:
        raise Refused("bad_request", "The body is cut short or wrongly encoded.") from None
