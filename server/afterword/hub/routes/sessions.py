"""The routes for a user's sessions."""

import asyncio
from typing import Annotated, cast

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from afterword.core.runs.run import Snapshot
from afterword.core.wire.requests import Name
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.store import erasure, reading
from afterword.store.sessions import SessionList, read_conversation, search_sessions

routes = Routes()


class Page(BaseModel):
    before: Annotated[str, Field(max_length=4000)] | None = None
    limit: Annotated[int, Field(ge=1, le=5000)] = reading.SNAPSHOT_RUNS


class SessionPage(Page):
    q: Annotated[str, Field(max_length=500)] = ""


class RunPage(Page):
    before: Name | None = None


class TitledSnapshot(Snapshot):
    title: str


class Done(TypedDict):
    ok: bool


@routes("GET", "/v1/sessions")
async def list_sessions(hub: Hub, caller: Caller, query: SessionPage) -> SessionList:
    """The user's sessions, the most recently used first. `before` takes the previous page's `next`.

    With `q`, only those that have all its words in their title, or in one run's question and answer.
    """
    return await search_sessions(hub.store, caller.user, query.q, query.before, query.limit)


@routes("GET", "/v1/sessions/{session}")
async def get_session(hub: Hub, caller: Caller, session: str, query: RunPage) -> TitledSnapshot:
    """The snapshot, with the session's title. `before` takes a run's id, and pages back."""
    snapshot, conversation = await asyncio.gather(
        reading.read_snapshot(hub.store, caller.user, session, before=query.before, limit=query.limit),
        read_conversation(hub.store, caller.user, session),
    )
    return cast(TitledSnapshot, {**snapshot, "title": conversation.title if conversation else ""})


@routes("DELETE", "/v1/sessions/{session}")
async def erase_session(hub: Hub, caller: Caller, session: str) -> Done:
    """Erases the session, and stops its runs."""
    await erasure.erase_session(hub.store, caller.user, session)
    return {"ok": True}


@routes("DELETE", "/v1/user", "backend")
async def erase_user(hub: Hub, caller: Caller) -> Done:
    """Erases all that is stored of the user, and ends the tokens issued so far."""
    await asyncio.shield(erasure.erase_user(hub.store, caller.user))
    await hub.connections.look()
    return {"ok": True}


@routes("POST", "/v1/user/revoke", "backend")
async def revoke_tokens(hub: Hub, caller: Caller) -> Done:
    """Ends the user's tokens issued so far, and closes their connections on every hub."""
    await erasure.revoke_tokens(hub.store, caller.user)
    await hub.connections.look()
    return {"ok": True}
