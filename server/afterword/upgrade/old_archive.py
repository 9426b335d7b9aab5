"""The tables in which format 2 kept a copy of ended runs, and all that had left Redis."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import orjson

from afterword.core.errors import Refused
from afterword.db.database import Database, Row
from afterword.upgrade.old_redis import Hash, OldRun

_TABLES = ("afterword_saved", "afterword_runs", "afterword_sessions", "afterword_users", "afterword_archive")
_LONGEST = 3600.0


class OldArchive:
    """Reads as empty where there is none."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.id: str | None = None
        self.partitions: int | None = None

    async def open(self) -> None:
        if await self._has("afterword_archive"):
            found = await self._database.fetch("SELECT id, partitions FROM afterword_archive")
            self.id, self.partitions = found[0] if found else (None, None)

    async def users(self) -> set[str]:
        sql = "SELECT user_id FROM afterword_users UNION SELECT user_id FROM afterword_sessions"
        found = await self._database.write(lambda it: it.fetch(sql), timeout=_LONGEST) if self.id else ()
        return {unquote(user) for (user,) in found}

    async def profile(self, user: str) -> Hash:
        found = await self._fetch("SELECT profile FROM afterword_users WHERE user_id = $1", user)
        profile: Hash = orjson.loads(found[0][0]) if found else {}
        return profile

    async def sessions(self, user: str) -> dict[str, tuple[str, float]]:
        """Their titles and times."""
        found = await self._fetch(
            "SELECT session, title, updated_at FROM afterword_sessions WHERE user_id = $1", user
        )
        return {unquote(session): (unquote(title), at) for session, title, at in found}

    async def positions(self, user: str, session: str) -> dict[str, float]:
        sql = "SELECT id, position FROM afterword_runs WHERE user_id = $1 AND session = $2"
        return dict(await self._fetch(sql, user, session))

    async def runs(self, ids: list[str]) -> dict[str, OldRun]:
        sql = "SELECT id, record, object, inbox_position FROM afterword_runs WHERE id = ANY($1)"
        found = await self._database.fetch(sql, ids) if self.id and ids else ()
        return {id: OldRun(id, orjson.loads(record), json, position) for id, record, json, position in found}

    async def saved(self, user: str, session: str) -> Hash:
        sql = "SELECT name, value FROM afterword_saved WHERE user_id = $1 AND session = $2"
        return {unquote(name): value for name, value in await self._fetch(sql, user, session)}

    async def remove(self) -> None:
        """The table of versions stays, and makes the old release refuse to start."""
        for table in _TABLES if self.id else ():
            if await self._has(table):
                await self._run("UPDATE afterword_version SET version_num = '3'")
                try:
                    await self._run(f"DROP TABLE {table}")
                except Refused:  # someone's view is built on it
                    await self._run(f"DELETE FROM {table}")
        with suppress(Refused):
            await self._database.scrub()

    async def _has(self, table: str) -> bool:
        return await self._database.read(lambda connection: connection.has_table(table))

    async def _run(self, sql: str) -> None:
        await self._database.write(lambda connection: connection.fetch(sql), timeout=_LONGEST)

    async def _fetch(self, sql: str, *names: Any) -> Sequence[Row]:
        stored = (name.replace("%", "%25").replace("\0", "%00") for name in names)
        return await self._database.fetch(sql, *stored) if self.id else ()
