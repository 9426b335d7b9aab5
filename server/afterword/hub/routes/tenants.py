"""The operator's routes for tenants and usage."""

import asyncio
from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated, Any, get_args

import orjson
from aiohttp import web
from pydantic import BaseModel, BeforeValidator, Field
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.wire.requests import WHOLE, Name, Request, TenantName
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes, json_response
from afterword.hub.hub import Hub
from afterword.hub.routes.history import JSON_LINES, lines_of_user, send_export
from afterword.hub.routes.sessions import Done
from afterword.store import tenants
from afterword.store.moving import move_user
from afterword.store.store import Store
from afterword.store.usage import Grouping, read_usage

_WAITS_FOR_ERASURE = 5.0
_Day = Annotated[date, BeforeValidator(date.fromisoformat)]
routes = Routes()


class TenantBody(Request):
    concurrency: Annotated[int, Field(gt=0, lt=2**31), WHOLE] | None = None
    monthly_tokens: Annotated[int, Field(ge=0, lt=2**53), WHOLE] | None = None
    delete_after: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    channels: dict[Name, str] | None = Field(
        None, max_length=20, description="URLs by name. They replace all that it has."
    )


class Move(Request):
    tenant: TenantName | None


class ExportPlace(BaseModel):
    after: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = None


class UsageQuery(BaseModel):
    by: Annotated[list[Grouping], BeforeValidator(lambda it: it.replace(",", " ").split())] = Field(
        [], description=f"Any of {', '.join(get_args(Grouping))}, with commas."
    )
    tenant: TenantName | None = None
    first: _Day = Field(date.min, alias="from")
    last: _Day = Field(date.max, alias="to")


class TenantList(TypedDict):
    tenants: list[tenants.Limits]


class Usage(TypedDict):
    usage: list[dict[str, Any]]


@routes("GET", "/v1/admin/tenants", "operator")
async def list_tenants(hub: Hub) -> TenantList:
    """The tenants that have limits or users."""
    return {"tenants": await tenants.list_tenants(hub.store)}


@routes("GET", "/v1/admin/tenants/{tenant}", "operator")
async def get_tenant(hub: Hub, tenant: str) -> tenants.Standing:
    """Its limits, the names of its channels, and how far an erasure has got."""
    return await tenants.read_tenant(hub.store, tenant)


@routes("PUT", "/v1/admin/tenants/{tenant}", "operator")
async def put_tenant(hub: Hub, tenant: str, body: TenantBody) -> tenants.Standing:
    """Sets the fields that are given. Null removes a limit."""
    channels = body.channels and await asyncio.to_thread(_checked, body.channels)
    await tenants.put_tenant(
        hub.store, tenant, body.model_dump(exclude={"channels"}, exclude_unset=True), channels
    )
    return await tenants.read_tenant(hub.store, tenant)


@routes(
    "DELETE", "/v1/admin/tenants/{tenant}", "operator", replies={200: tenants.Standing, 202: tenants.Standing}
)
async def erase_tenant(hub: Hub, tenant: str) -> web.Response:
    """Erases its users, limits and channels. After five seconds the reply is 202, and it goes on in the background."""
    await tenants.erase_tenant(hub.store, tenant)
    until = hub.store.now() + _WAITS_FOR_ERASURE
    while (standing := await tenants.read_tenant(hub.store, tenant))["erasing"] and hub.store.now() < until:
        await asyncio.sleep(0.1)
    await hub.connections.look()
    return json_response(standing, 202 if standing["erasing"] else 200)


@routes("GET", "/v1/admin/tenants/{tenant}/export", "operator", replies={200: JSON_LINES})
async def export_tenant(
    request: web.Request, hub: Hub, tenant: str, query: ExportPlace
) -> web.StreamResponse:
    """Each user's export, with a `progress` line after it. If it is cut, pass that line's `after` to go on."""
    return await send_export(request, hub, _export(hub.store, tenant, query.after or ""))


@routes("GET", "/v1/admin/usage", "operator")
async def get_usage(hub: Hub, query: UsageQuery) -> Usage:
    """Ended runs, tokens, and the seconds that those runs `waited` to start. Days are in UTC, and both ends count."""
    return {"usage": await read_usage(hub.store, query.by, query.tenant, query.first, query.last)}


@routes("POST", "/v1/user/move", "backend")
async def move(hub: Hub, caller: Caller, body: Move) -> Done:
    """Moves the user, and all that they own, to a tenant."""
    await move_user(hub.store, caller.user, body.tenant)
    return {"ok": True}


def _checked(channels: dict[str, str]) -> dict[str, str]:
    from afterword.core.notify.channels import check_channel  # slow to import

    try:
        return {check_channel(name, url): url for name, url in channels.items()}
    except ValueError as error:
        raise Refused("bad_request", f"channels: {error}") from None


async def _export(store: Store, tenant: str, after: str) -> AsyncIterator[bytes]:
    yield orjson.dumps({"type": "tenant", **await tenants.read_tenant(store, tenant)}) + b"\n"
    async for key, user, left in tenants.users_after(store, tenant, after):
        async for lines in lines_of_user(store, user):
            yield lines
        yield orjson.dumps({"type": "progress", "after": key, "users_left": left}) + b"\n"
    yield b'{"type":"end"}\n'
