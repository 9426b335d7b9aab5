"""The routes for schedules and notices."""

from typing import Annotated
from urllib.parse import urlsplit

from aiohttp import web
from pydantic import AfterValidator, BaseModel, Field
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.limits import NAME_LENGTH
from afterword.core.wire.requests import Name, Named, Request, ScheduleBody, TenantName, validate
from afterword.hub.auth import USER_LENGTH, Caller
from afterword.hub.http.api import Routes, json_response, tenant_in
from afterword.hub.hub import Hub
from afterword.hub.routes.history import one_line
from afterword.hub.routes.sessions import Done
from afterword.store import notices, schedules

routes = Routes()


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable() or " " in url:
        raise ValueError("must be an http or https address")
    return url


class NoticeBody(Request):
    users: list[Annotated[str, Field(min_length=1, max_length=USER_LENGTH)]] | None = Field(
        None, max_length=100_000
    )
    tenant: TenantName | None = Field(None, description="Alone, all its users. With `users`, theirs.")
    title: Annotated[str, Field(max_length=NAME_LENGTH), AfterValidator(one_line)]
    text: Annotated[str, Field(max_length=4000)] = ""
    url: Annotated[str, Field(max_length=2000), AfterValidator(_web_address)] | None = None
    key: Name | None = None


class ScheduleFilter(BaseModel):
    tenant: TenantName | None = None
    after: Annotated[str, Field(max_length=100)] = ""
    limit: Annotated[int, Field(ge=1, le=500)] = 50


class Schedules(TypedDict):
    schedules: list[schedules.Shown]


class AllSchedules(TypedDict):
    schedules: list[schedules.Listed]
    next: str | None


class Sent(TypedDict):
    notice: str


@routes("GET", "/v1/schedules")
async def list_schedules(hub: Hub, caller: Caller) -> Schedules:
    """The user's schedules, by name."""
    return {"schedules": await schedules.list_own(hub.store, caller.user)}


@routes("PUT", "/v1/schedules/{name}")
async def put_schedule(hub: Hub, caller: Caller, name: str, body: ScheduleBody) -> schedules.Shown:
    """Makes or replaces a schedule. A body with only `paused` changes only that."""
    validate(Named, {"name": name})
    if body.model_fields_set == {"paused"}:
        if not body.paused:
            hub.check_may_submit(caller)
        return await schedules.set_paused(hub.store, caller.user, name, body.paused)
    hub.check_may_submit(caller)
    if body.context is not None and not caller.is_backend:
        raise Refused("forbidden", "`context` needs the API key.")
    return await schedules.put(hub.store, caller.user, name, body, sets_context=caller.is_backend)


@routes("DELETE", "/v1/schedules/{name}")
async def delete_schedule(hub: Hub, caller: Caller, name: str) -> Done:
    """Removes a schedule. A run that it has begun goes on."""
    await schedules.remove(hub.store, caller.user, name)
    return {"ok": True}


@routes("GET", "/v1/admin/schedules", "operator")
async def list_all_schedules(hub: Hub, query: ScheduleFilter) -> AllSchedules:
    """Every user's schedules, without their input. `after` takes the previous page's `next`."""
    page, following = await schedules.list_all(hub.store, query.tenant, query.after, query.limit)
    return {"schedules": page, "next": following}


@routes("POST", "/v1/notices", "operator", replies={202: Sent})
async def send_notice(request: web.Request, hub: Hub, body: NoticeBody) -> web.Response:
    """Tells users something, in the background. Nobody gets the same `key` twice."""
    if body.users is None and body.tenant is None:
        raise Refused("bad_request", "Give `users` or `tenant`.")
    if (tenant := body.tenant or tenant_in(request)) != (tenant_in(request) or tenant):
        raise Refused("bad_request", "`tenant` and the header Afterword-Tenant differ.")
    id = await notices.send_notice(hub.store, tenant, body.users, body.title, body.text, body.url, body.key)
    return json_response({"notice": id}, 202)


@routes("POST", "/v1/notices/{notice}/seen")
async def see_notice(hub: Hub, caller: Caller, notice: str) -> Done:
    """Says that a person looked at the notice."""
    await notices.mark_seen(hub.store, notice, caller.user)
    return {"ok": True}
