"""PostgreSQL, straight or through a pooler in transaction mode."""

import asyncio
import ssl
import time
from collections.abc import Iterator, Sequence
from typing import Any

import asyncpg

from afterword.db.database import Database, Row, T, Trouble, Work
from afterword.db.postgres_url import connection_options, unreadable
from afterword.db.tables import SCHEMA, TABLES, Table, Writes

_CONNECTIONS = 4
_IDLE_FOR = 30.0
# Classes of errors: a wrong password, a missing database, a missing privilege; and our own faults.
_MISTAKES, _FAULTS = ("28", "3D", "3F", "42"), ("22", "23")
# Every statement is made to follow an index. A queue's statistics are always out of date, and a plan that was
# made while it was empty would read all of it.
_PLANNING = {
    **{f"enable_{way}": "off" for way in ("seqscan", "bitmapscan", "hashjoin", "mergejoin")},
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
}
# Each save rewrites these rows. With room on the page that touches no index, and a record isn't compressed each time.
_OFTEN_REWRITTEN = """
ALTER TABLE afterword_run SET (fillfactor = 75, toast_tuple_target = 4080);
ALTER TABLE afterword_conversation SET (fillfactor = 85);
"""
# Supabase grants what is new in `public` to the roles of its public key.
_HIDE = """
DO $$ DECLARE grantee text; BEGIN
    FOR grantee IN SELECT rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated') LOOP
        EXECUTE format('REVOKE ALL ON {0} FROM %I', grantee);
    END LOOP;
END $$;
REVOKE ALL ON {0} FROM PUBLIC
"""


class Postgres(Database):
    kind = "PostgreSQL"

    def __init__(self, url: str, timeout: float) -> None:
        super().__init__(timeout)
        self._options = connection_options(url)
        self._is_pooled = False
        self._idle: list[tuple[float, asyncpg.Connection]] = []
        self._places = asyncio.Semaphore(_CONNECTIONS)
        self._working: set[asyncio.Task[Any]] = set()
        # A process that froze in a transaction lets go of its locks before those who wait for them give up.
        self._settings = {**_PLANNING, "idle_in_transaction_session_timeout": str(round(500 * timeout))}

    async def clock(self) -> float:
        return float((await self.fetch("SELECT extract(epoch FROM clock_timestamp())"))[0][0])

    async def scrub(self) -> None:
        """Its own vacuum does that."""

    async def aclose(self) -> None:
        for task in self._working:
            task.cancel()
        closing = [connection.close(timeout=1) for _, connection in self._idle]
        self._idle = []
        await asyncio.gather(*self._working, *closing, return_exceptions=True)

    async def _read(self, work: Work[T], *, is_single: bool) -> T:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return await self._shielded(work, begin, "", self.timeout, is_single=is_single)

    async def _write(self, work: Work[T], locks: list[int], timeout: float) -> T:
        numbers = ",".join(f"{lock:d}" for lock in locks)
        first = f"; SELECT count(pg_advisory_xact_lock(it)) FROM unnest('{{{numbers}}}'::bigint[]) it"
        if timeout > self.timeout:
            first += f"; SET LOCAL idle_in_transaction_session_timeout = {round(500 * timeout)}"
        return await self._shielded(work, "BEGIN ISOLATION LEVEL READ COMMITTED", first, timeout)

    async def _shielded(
        self, work: Work[T], begin: str, first: str, timeout: float, is_single: bool = False
    ) -> T:
        """A caller that is canceled must not cost a connection."""

        async def use() -> T:
            async with asyncio.timeout(timeout), self._places:
                connection = await self._connection()
                try:
                    if is_single and not self._is_pooled:
                        return await work(_Connection(connection))
                    return await self._transaction(connection, begin, first, work)
                except BaseException as error:
                    if connection.is_in_transaction() or not isinstance(error, Exception):
                        connection.terminate()
                    raise
                finally:
                    self._idle.append((time.monotonic(), connection))

        self._working.add(task := asyncio.create_task(use()))
        task.add_done_callback(self._forget)
        try:
            return await asyncio.shield(task)
        except (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError) as error:
            if (state := str(getattr(error, "sqlstate", ""))).startswith(_FAULTS):
                raise RuntimeError(f"PostgreSQL refused a statement ({state}).") from None  # it quotes rows
            reason = str(error).partition("\n")[0] or "no answer in time"
            raise Trouble(reason, is_mistake=state.startswith(_MISTAKES)) from None

    async def _transaction(self, connection: asyncpg.Connection, begin: str, first: str, work: Work[T]) -> T:
        await connection.execute(f"{begin}{self._set('SET LOCAL') if self._is_pooled else ''}{first}")
        try:
            result = await work(_Connection(connection))
        except Exception:
            if not connection.is_closed():
                await connection.execute("ROLLBACK")
            raise
        await connection.execute("COMMIT")
        return result

    async def _connection(self) -> asyncpg.Connection:
        while len(self._idle) > 1 and self._idle[0][0] < time.monotonic() - _IDLE_FOR:
            self._idle.pop(0)[1].terminate()
        while self._idle:
            if not (connection := self._idle.pop()[1]).is_closed():
                return connection
        return await self._connect()

    async def _connect(self) -> asyncpg.Connection:
        """A pooler shows by making up a process id. Behind one, nothing may outlive a transaction."""
        try:
            connection = await asyncpg.connect(
                **self._options, statement_cache_size=0 if self._is_pooled else 200
            )
        except ssl.SSLCertVerificationError as error:
            raise Trouble(
                f"its certificate is not trusted: {error.verify_message}", is_mistake=True
            ) from None
        except ValueError:  # its message may quote a part of the password
            raise unreadable() from None
        try:
            is_direct = f"SELECT 1 WHERE pg_backend_pid() = {connection.get_server_pid()}"
            if self._is_pooled or await connection.execute(is_direct) == "SELECT 1":
                # asyncpg looks these types up when it first meets them, and changes a session setting to do so.
                await connection.execute("BEGIN")
                await connection.fetch("SELECT $1::bigint[], $2::float8[], $3::bytea[]", [], [], [])
                await connection.execute(f"ROLLBACK{'' if self._is_pooled else self._set('SET')}")
                return connection
        except BaseException:
            connection.terminate()
            raise
        self._is_pooled = True
        await connection.close()
        return await self._connect()

    def _set(self, command: str) -> str:
        return "".join(f"; {command} {name} = {value}" for name, value in self._settings.items())

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._working.discard(task)
        if not task.cancelled():
            task.exception()


class _Connection:
    def __init__(self, connection: asyncpg.Connection) -> None:
        self._connection = connection

    async def fetch(self, sql: str, *arguments: Any) -> Sequence[Row]:
        rows: Sequence[Row] = await self._connection.fetch(sql, *arguments)
        return rows

    async def apply(self, writes: Writes) -> None:
        """One statement, unless the order matters: its parts don't see each other's changes."""
        deletions: list[tuple[Table, str, Sequence[Row]]] = [
            (
                table,
                f"DELETE FROM {table.name} WHERE ({', '.join(table.key[: len(starts[0])])}) IN ({{}})",
                starts,
            )
            for table, starts in writes.deletions()
        ]
        inserts: list[tuple[Table, str, Sequence[Row]]] = [
            (
                table,
                f"INSERT INTO {table.name} {{}} {table.on_conflict}",
                [[it[c] for c in table.types] for it in rows],
            )
            for table, rows in writes.rows()
        ]
        for parts in (deletions, inserts) if writes.replaces_rows() else ([*deletions, *inserts],):
            arguments: list[Any] = []
            steps = [
                sql.format(f"SELECT * FROM unnest({', '.join(_arrays(table, rows, arguments))})")
                for table, sql, rows in parts
            ]
            if steps:
                named = ", ".join(f"step{number} AS ({step})" for number, step in enumerate(steps))
                await self._connection.fetch(f"WITH {named} SELECT", *arguments)

    async def has_table(self, name: str) -> bool:
        """Not by `to_regclass`, whose cache may be from before a wait for a lock."""
        sql = "SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = $1"
        return bool(await self.fetch(f"{sql} AND nspname = ANY(current_schemas(false))", name))

    async def create_schema(self) -> None:
        tables = [table.name for table in TABLES.values()]
        private = "".join(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY;" for name in tables)
        await self._connection.execute(
            SCHEMA + _OFTEN_REWRITTEN + private + _HIDE.format(", ".join([*tables, "afterword_report"]))
        )


def _arrays(table: Table, rows: Sequence[Row], arguments: list[Any]) -> Iterator[str]:
    """Adds the rows to the arguments, a column each, and gives their placeholders. A key's columns come first."""
    for kind, column in zip(table.types.values(), zip(*rows, strict=True), strict=False):
        arguments.append(column)
        yield f"${len(arguments)}::{kind}[]"
