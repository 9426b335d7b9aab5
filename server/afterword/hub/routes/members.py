"""The routes for sharing a conversation."""

from typing import Literal

from typing_extensions import TypedDict

from afterword.core.accounts import account, tenant_of
from afterword.core.errors import Refused
from afterword.core.wire.requests import Request
from afterword.hub.auth import USER_LENGTH, Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.store import members

routes = Routes()


class Membership(Request):
    role: Literal["writer", "reader"]


class Members(TypedDict):
    members: list[members.Listed]
    may_share: bool


@routes("GET", "/v1/sessions/{session}/members")
async def list_members(hub: Hub, caller: Caller, session: str) -> Members:
    """Who has the conversation, the owner first. `may_share` says whether this caller can add to them."""
    people = await members.list_members(hub.store, caller.user, session)
    is_owner = _colleague(caller, people[0]["user"]) == caller.user
    return {"members": people, "may_share": is_owner and _knows_colleagues(hub, caller)}


@routes("PUT", "/v1/sessions/{session}/members/{user}")
async def put_member(hub: Hub, caller: Caller, session: str, user: str, body: Membership) -> Members:
    """The owner shares the conversation with a user of the same tenant, who has it under the same name."""
    if not _knows_colleagues(hub, caller):
        raise Refused("forbidden", "For a user of no tenant, only the API key may share a conversation.")
    await members.put(hub.store, caller.user, session, _colleague(caller, user), body.role)
    return await list_members(hub, caller, session)


@routes("DELETE", "/v1/sessions/{session}/members/{user}")
async def remove_member(hub: Hub, caller: Caller, session: str, user: str) -> Done:
    """The owner removes a member, or a member leaves. That stops the member's unended runs."""
    await members.remove(hub.store, caller.user, session, _colleague(caller, user))
    return {"ok": True}


def _knows_colleagues(hub: Hub, caller: Caller) -> bool:
    """Otherwise anyone could put a conversation in any stranger's list. Under `dev`, anyone can be anyone."""
    return caller.is_backend or tenant_of(caller.user) is not None or hub.config.token_url == "/dev/token"


def _colleague(caller: Caller, name: str) -> str:
    if len(name) > USER_LENGTH:
        raise Refused("bad_request", f"A user's name may have {USER_LENGTH} characters at most.")
    return account(name, tenant_of(caller.user))
