"""The routes for what people do with their history: rename, feedback, import and export."""

import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any, Literal

import orjson
from aiohttp import web
from pydantic import AfterValidator, AwareDatetime, Field, field_validator
from typing_extensions import TypedDict

from afterword.core.accounts import name_of
from afterword.core.errors import Refused
from afterword.core.limits import NAME_LENGTH
from afterword.core.rules.accepting import PastRun
from afterword.core.runs.run import Feedback, RunObject
from afterword.core.wire.requests import Name, Request
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.http.streaming import send_stream
from afterword.hub.hub import Hub
from afterword.store import runs, schedules, sessions
from afterword.store.inbox import read_inbox
from afterword.store.profiles import list_devices, read_profile
from afterword.store.reading import read_all, read_run
from afterword.store.sessions import SessionEntry
from afterword.store.store import Store

JSON_LINES = "application/x-ndjson"
_LONGEST_COMMENT = 10_000
_DAY = 86400
routes = Routes()


def one_line(title: str) -> str:
    if not (words := title.split()):
        raise ValueError("must not be blank")
    return " ".join(words)


class Rename(Request):
    title: Annotated[str, Field(min_length=1, max_length=NAME_LENGTH), AfterValidator(one_line)]


class FeedbackBody(Request):
    rating: Literal[1, -1] | None
    comment: Annotated[str, Field(max_length=_LONGEST_COMMENT)] | None = None

    @field_validator("rating", mode="before")
    @classmethod
    def _refuse_true(cls, rating: Any) -> Any:
        if isinstance(rating, bool):  # Python takes it for 1
            raise ValueError("must be 1, -1 or null")
        return rating


class ImportedRun(Request):
    key: Name
    agent: Name
    input: Any = None
    text: str = ""
    created_at: float | Annotated[AwareDatetime, Field(strict=False)] = Field(
        description="Seconds since 1970, or an ISO 8601 time with its zone."
    )

    @property
    def timestamp(self) -> float:
        return self.created_at.timestamp() if isinstance(self.created_at, datetime) else self.created_at


class Import(Request):
    runs: Annotated[list[ImportedRun], Field(max_length=5000)]


class Imported(TypedDict):
    runs: list[str]
    imported: int


@routes("PATCH", "/v1/sessions/{session}")
async def rename_session(hub: Hub, caller: Caller, session: str, body: Rename) -> SessionEntry:
    """Gives the session another title."""
    return await sessions.rename(hub.store, caller.user, session, body.title)


@routes("PUT", "/v1/runs/{run}/feedback")
async def put_feedback(hub: Hub, caller: Caller, run: str, body: FeedbackBody) -> RunObject:
    """Replaces the user's feedback on the run. With no rating and no comment, it is removed."""
    feedback: Feedback = {"rating": body.rating, "comment": body.comment or None}
    await runs.give_feedback(hub.store, run, caller.user, feedback if any(feedback.values()) else None)
    return await read_run(hub.store, run, caller.user)


@routes("POST", "/v1/sessions/{session}/import", "backend")
async def import_runs(hub: Hub, caller: Caller, session: str, body: Import) -> Imported:
    """Adds past turns, as seen and with no notification. A key that the session has already is passed over."""
    keys: set[str] = set()
    for index, run in enumerate(body.runs):
        if not 0 < run.timestamp < time.time() + _DAY:
            raise Refused(
                "bad_request", f"runs.{index}.created_at: must be in the past, in seconds since 1970"
            )
        if run.key in keys:
            raise Refused("bad_request", f"runs.{index}.key: an earlier run of this request has it too")
        keys.add(run.key)
    past = [PastRun(it.key, it.agent, it.input, it.text, it.timestamp) for it in body.runs]
    ids, imported = await sessions.import_runs(hub.store, caller.user, session, past)
    return {"runs": ids, "imported": imported}


@routes("GET", "/v1/user/export", replies={200: JSON_LINES})
async def export_user(request: web.Request, hub: Hub, caller: Caller) -> web.StreamResponse:
    """All that the other routes show of the user, as JSON lines."""
    return await send_export(request, hub, lines_of_user(hub.store, caller.user))


async def send_export(request: web.Request, hub: Hub, lines: AsyncIterator[bytes]) -> web.StreamResponse:
    headers = {
        "Content-Type": JSON_LINES,
        "Content-Disposition": 'attachment; filename="export.jsonl"',
        "Cache-Control": "no-store",
    }
    return await send_stream(request, headers, lines, hub.config.stall_timeout)


async def lines_of_user(store: Store, user: str) -> AsyncIterator[bytes]:
    entries = await sessions.all_sessions(store, user)
    profile = await read_profile(store, user)
    about = {
        "user": name_of(user),
        "contacts": profile.contacts,
        "preferences": profile.preferences.model_dump(),
        "devices": await list_devices(store, user),
    }
    yield _lines("user", [about])
    yield _lines("schedule", await schedules.list_own(store, user))
    for entry in entries:
        yield _lines("session", [entry])
        async for page in read_all(store, user, entry["session"]):
            yield _lines("run", page)
    inbox = await read_inbox(store, user, None, 500)
    yield _lines("inbox", inbox["items"])
    while inbox["next"]:
        inbox = await read_inbox(store, user, inbox["next"], 500)
        yield _lines("inbox", inbox["items"])


def _lines(kind: str, values: list[Any]) -> bytes:
    return b"".join(orjson.dumps({"type": kind, **value}) + b"\n" for value in values)
