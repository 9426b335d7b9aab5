"""SQLite, for one machine. A whole transaction runs on a thread, which costs a third of a hop for each statement."""

import asyncio
import re
import sqlite3
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import orjson

from afterword.core.errors import SetupError
from afterword.db.database import Database, Row, T, Trouble, Work
from afterword.db.tables import SCHEMA, Writes


class Sqlite(Database):
    kind = "SQLite"

    def __init__(self, path: Path | None, timeout: float) -> None:
        """With no path it is in memory, and needs no thread."""
        super().__init__(timeout)
        self._path = path and _touch(path.absolute())
        self._writer, self._readers = (ThreadPoolExecutor(n, "afterword database") for n in (1, 3))
        self._connections: dict[int, sqlite3.Connection] = {}

    async def clock(self) -> float:
        return time.time()

    async def scrub(self) -> None:
        """While another connection is in the way, a checkpoint raises nothing, and says so in its row."""
        until = time.monotonic() + self.timeout
        while (await self.fetch("PRAGMA wal_checkpoint(TRUNCATE)"))[0][0] and time.monotonic() < until:
            await asyncio.sleep(0.02)

    async def aclose(self) -> None:
        def close() -> None:
            for threads in (self._readers, self._writer):
                threads.shutdown(cancel_futures=True)
            for connection in self._connections.values():
                connection.close()

        await asyncio.to_thread(close)

    async def _read(self, work: Work[T], *, is_single: bool) -> T:
        return await self._on(self._readers, work, None if is_single else "BEGIN", self.timeout)

    async def _write(self, work: Work[T], locks: list[int], timeout: float) -> T:
        return await self._on(self._writer, work, "BEGIN IMMEDIATE", timeout)

    async def _on(self, threads: ThreadPoolExecutor, work: Work[T], begin: str | None, timeout: float) -> T:
        until = time.monotonic() + timeout
        if self._path is None:
            return self._run(work, begin, until)
        return await asyncio.get_running_loop().run_in_executor(threads, self._run, work, begin, until)

    def _run(self, work: Work[T], begin: str | None, until: float) -> T:
        try:
            connection = self._connection(until)
            if begin:
                _when_free(connection, begin, until)
            with connection:
                return cast(T, _result_of(work(_Connection(connection, until))))
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
                raise
            raise Trouble(str(error), is_mistake=not _is_busy(error)) from None

    def _connection(self, until: float) -> sqlite3.Connection:
        if (connection := self._connections.get(threading.get_ident())) is None:
            connection = sqlite3.connect(
                self._path or ":memory:", timeout=0, isolation_level=None, check_same_thread=False
            )
            for pragma in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "secure_delete = ON",
                "foreign_keys = ON",
            ):
                _when_free(connection, f"PRAGMA {pragma}", until)
            self._connections[threading.get_ident()] = connection
        return connection


class _Connection:
    def __init__(self, connection: sqlite3.Connection, until: float) -> None:
        self._connection = connection
        self._until = until

    async def fetch(self, sql: str, *arguments: Any) -> Sequence[Row]:
        values = [orjson.dumps(it).decode() if isinstance(it, list) else it for it in arguments]
        return _when_free(self._connection, _translate(sql), self._until, values)

    async def apply(self, writes: Writes) -> None:
        for table, starts in writes.deletions():
            match = " AND ".join(f"{column} = ?" for column in table.key[: len(starts[0])])
            self._connection.executemany(f"DELETE FROM {table.name} WHERE {match}", starts)
        for table, rows in writes.rows():
            values = ", ".join(f":{column}" for column in table.types)
            self._connection.executemany(
                f"INSERT INTO {table.name} VALUES ({values}) {table.on_conflict}", rows
            )

    async def has_table(self, name: str) -> bool:
        return bool(await self.fetch("SELECT 1 FROM sqlite_master WHERE name = $1", name))

    async def create_schema(self) -> None:
        for statement in SCHEMA.split(";\n"):  # `executescript` would commit first
            self._connection.execute(statement)


def _result_of(work: Any) -> Any:
    """Our connection never waits, so one step takes a transaction's coroutine to its end."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("A transaction waited for something other than its connection.")


@lru_cache(512)
def _translate(sql: str) -> str:
    return re.sub(r"= ANY\((\$\d+)\)", r"IN (SELECT value FROM json_each(\1))", sql).replace("$", "?")


def _when_free(
    connection: sqlite3.Connection, sql: str, until: float, values: Sequence[Any] = ()
) -> list[Row]:
    """SQLite's own wait sleeps for up to 100 ms at a time, in which a busier process takes the lock again."""
    began_at = time.monotonic()
    while True:
        try:
            return connection.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() >= until:
                raise
        time.sleep(0.0005 if time.monotonic() < began_at + 0.25 else 0.01)


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _touch(path: Path) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise SetupError(f"AFTERWORD_DATABASE_URL: {path} can't be used: {error.strerror}") from None
    return path
