"""Reading a user's inbox."""

from collections.abc import Sequence

import orjson
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.rules.inbox import InboxItem, NoticeItem, item_of
from afterword.core.rules.records import User
from afterword.db.database import Connection, Row
from afterword.db.tables import storable
from afterword.store.changes.rows import load_run, load_user
from afterword.store.changes.scope import WAITING_QUESTIONS, questions_frame
from afterword.store.store import Store

_NEWEST = 2**62


class WaitingQuestion(TypedDict):
    run: str
    session: str
    agent: str
    question: str
    prompt: str
    asked_at: float


class Inbox(TypedDict):
    items: list[InboxItem | NoticeItem]
    questions: list[WaitingQuestion]
    questions_version: int
    unread: int
    version: int
    next: str | None


async def read_inbox(store: Store, user: str, before: str | None, limit: int) -> Inbox:
    """Newest first, and all of one instant. `before` is a page's `next`, or a run's id."""
    key = store.user_key(user)

    async def read(connection: Connection) -> Inbox:
        found = await _page(connection, key, await _position(connection, key, before), limit + 1)
        runs, record = [load_run(json) for (json,) in found], await _user(connection, key)
        waiting = questions_frame(await connection.fetch(WAITING_QUESTIONS, key), record.questions_version)
        return {
            "items": [item_of(run) for run in runs[:limit]],
            "questions": waiting["questions"],
            "questions_version": record.questions_version,
            "unread": record.unread,
            "version": record.inbox_version,
            "next": str(runs[limit - 1].inbox_position) if len(runs) > limit else None,
        }

    return await store.database.read(read)


async def missed_frames(store: Store, key: str) -> list[bytes]:
    """What brings a socket up to date that may have missed some of the user's frames."""

    async def read(connection: Connection) -> list[bytes]:
        user = await _user(connection, key)
        sql = "SELECT record FROM afterword_run WHERE id = $1 AND inbox_position IS NOT NULL"
        latest = await connection.fetch(sql, user.inbox_last or "") or await _page(
            connection, key, _NEWEST, 1
        )
        state = {"type": "inbox", "unread": user.unread, "version": user.inbox_version}
        waiting = questions_frame(await connection.fetch(WAITING_QUESTIONS, key), user.questions_version)
        return [
            *(orjson.dumps({**state, "item": item_of(load_run(json))}) for (json,) in latest),
            orjson.dumps(waiting),
        ]

    return await store.database.read(read)


async def _user(connection: Connection, key: str) -> User:
    found = await connection.fetch("SELECT record FROM afterword_user WHERE key = $1", key)
    return load_user(found[0][0]) if found else User(key=key)


async def _page(connection: Connection, key: str, before: int, limit: int) -> Sequence[Row]:
    return await connection.fetch(
        "SELECT record FROM afterword_run WHERE user_key = $1 AND inbox_position < $2 "
        "ORDER BY inbox_position DESC LIMIT $3",
        *(key, before, limit),
    )


async def _position(connection: Connection, key: str, before: str | None) -> int:
    if not before or (before.isascii() and before.isdecimal()):
        return min(int(before or _NEWEST), _NEWEST)
    sql = "SELECT inbox_position FROM afterword_run WHERE id = $1 AND user_key = $2 AND inbox_position IS NOT NULL"
    for (position,) in await connection.fetch(sql, storable(before), key):
        return int(position)
    raise Refused("bad_request", "before: must be the `next` of the previous page")
