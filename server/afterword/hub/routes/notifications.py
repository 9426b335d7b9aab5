"""The routes for the inbox, preferences, contacts and deliveries."""

from typing import Annotated, Any, Literal, cast

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from afterword.core.accounts import tenant_of
from afterword.core.notify.contacts import Contact, Contacts
from afterword.core.notify.preferences import Preferences
from afterword.core.runs.run import DeliveryState
from afterword.core.wire.requests import WHOLE, Request
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes, json_response
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.store import notices, profiles, runs
from afterword.store.alarm import each
from afterword.store.console import deliveries
from afterword.store.console.deliveries import DeliveryPage
from afterword.store.inbox import Inbox, read_inbox
from afterword.store.roster import list_processes
from afterword.store.tenants import read_limits

routes = Routes()


class InboxPage(BaseModel):
    before: Annotated[str, Field(max_length=40)] | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class InboxVersion(Request):
    version: Annotated[int, Field(ge=0, lt=2**53), WHOLE]


class DeliveryFilter(BaseModel):
    tenant: Annotated[str, Field(max_length=512)] | None = None
    state: DeliveryState | None = None
    q: Annotated[str, Field(max_length=200)] = ""
    before: Annotated[str, Field(pattern=deliveries.CURSOR)] | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


class Undelivered(BaseModel):
    tenant: Annotated[str, Field(max_length=512)] | None = None
    model_config = ConfigDict(extra="forbid")

    state: Literal["failed", "unknown"]
    q: Annotated[str, Field(max_length=200)] | None = None


class Resent(TypedDict):
    resent: int


@routes("GET", "/v1/inbox")
async def get_inbox(hub: Hub, caller: Caller, query: InboxPage) -> Inbox:
    """The results that the user may have missed, newest first. `before` takes the previous page's `next`."""
    return await read_inbox(hub.store, caller.user, query.before, query.limit)


@routes("POST", "/v1/inbox/seen")
async def see_inbox(hub: Hub, caller: Caller, body: InboxVersion) -> Done:
    """Says `seen` for every item that the inbox had at this `version`. Later ones stay unread."""

    async def see(item: dict[str, str]) -> None:
        mark = notices.mark_seen if "notice" in item else runs.mark_seen
        await mark(hub.store, item.get("notice") or item["run"], caller.user)

    before: str | None = str(body.version + 1)
    while before:
        page = await read_inbox(hub.store, caller.user, before, 200)
        await each(*(see(cast(Any, it)) for it in page["items"] if not it["seen"]))
        before = page["next"] if page["unread"] else None
    return {"ok": True}


@routes("GET", "/v1/preferences", replies={200: Preferences})
async def get_preferences(hub: Hub, caller: Caller) -> web.Response:
    """When, where and how the user is notified."""
    return json_response((await profiles.read_profile(hub.store, caller.user)).preferences.model_dump())


@routes("PUT", "/v1/preferences", replies={200: Preferences})
async def put_preferences(hub: Hub, caller: Caller, body: Preferences) -> web.Response:
    """Replaces the preferences. What is left out takes its default."""
    return json_response((await profiles.set_preferences(hub.store, caller.user, body)).model_dump())


@routes("GET", "/v1/contacts")
async def get_contacts(hub: Hub, caller: Caller) -> dict[str, Contact]:
    """Where the user can be reached, by channel."""
    return (await profiles.read_profile(hub.store, caller.user)).contacts


@routes("PUT", "/v1/contacts", "backend")
async def put_contacts(hub: Hub, caller: Caller, body: Contacts) -> dict[str, Contact | list[str]]:
    """Replaces the contacts. `ignored` names those whose channel no notifier has; they are kept for when one does."""
    await profiles.set_contacts(hub.store, caller.user, body.root)
    notifiers = [it["channels"] for it in await list_processes(hub.store) if it["role"] == "notifier"]
    own = (await read_limits(hub.store, tenant))["channels"] if (tenant := tenant_of(caller.user)) else []
    unknown = sorted(set(body.root).difference(own, *notifiers)) if notifiers else []
    return {**body.root, "ignored": unknown} if unknown else {**body.root}


@routes("GET", "/v1/admin/deliveries", "operator")
async def list_deliveries(hub: Hub, query: DeliveryFilter) -> DeliveryPage:
    """Notifications of all users, and webhooks, the most recently changed first.

    `q` is looked for in the user, the run, the channel and the reason. `before` takes the previous page's `next`.
    """
    states = [query.state] if query.state else []
    return await deliveries.read_page(hub.store, states, query.limit, query.q, query.before, query.tenant)


@routes("POST", "/v1/admin/deliveries/resend", "operator")
async def resend_all(hub: Hub, body: Undelivered) -> Resent:
    """Makes every delivery in this state pending again, or with `q` those that the list has for it."""
    return {"resent": await deliveries.resend_all(hub.store, body.state, body.q or "", body.tenant)}


@routes("POST", "/v1/admin/deliveries/{run}/{delivery}/resend", "operator")
async def resend(hub: Hub, run: str, delivery: str) -> Done:
    """Makes a failed or unknown delivery pending again."""
    await deliveries.resend(hub.store, run, delivery)
    return {"ok": True}
