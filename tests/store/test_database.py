"""Starting: migrations, and which database belongs to which Redis."""

import asyncio
import secrets
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from pydantic import ValidationError
from sqlalchemy import text

from afterword.archive import schema
from afterword.archive.database import Database
from afterword.core.errors import SetupError
from afterword.store.archiving.checks import check_archive
from afterword.store.redis.store import open_store
from tests.store.deployment import deployment
from tests.harness.postgres import PASSWORD
from tests.harness.processes import free_port

PREPARE = """
import asyncio, sys
from afterword.archive.database import Database
import alembic.command

async def main():
    database = Database(sys.argv[1], 30)
    print("ready", flush=True)
    input()
    await database.prepare(16)
    print(database.id)
    await database.aclose()

asyncio.run(main())
"""


async def start(stack, **settings):
    async with open_store(stack.config(**settings)) as store:
        return await check_archive(store)


async def test_migrations_lead_to_the_schema(new_database):
    settings = Config()
    settings.set_main_option("script_location", "afterword.archive:migrations")
    assert ScriptDirectory.from_config(settings).get_heads() == [schema.REVISION]

    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        return compare_metadata(context, schema.metadata)

    database = Database(new_database(), 30)
    await database.prepare(16)
    assert await database.read(lambda connection: connection.run_sync(differences)) == []

    await database.write(lambda it: it.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '99'")))
    with pytest.raises(SetupError, match=r"schema 99.*Upgrade Afterword"):
        await database.prepare(16)
    await database.aclose()


def test_processes_that_start_at_once_make_one_archive(new_database):
    program, pipes = (
        [sys.executable, "-c", PREPARE, new_database()],
        {"stdin": -1, "stdout": -1, "text": True},
    )
    processes = [subprocess.Popen(program, **pipes) for _ in range(3)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
    for process in processes:
        print(file=process.stdin, flush=True)
    ids = {process.communicate()[0] for process in processes}
    assert ([process.returncode for process in processes], len(ids)) == ([0, 0, 0], 1)


async def test_a_new_sqlite_file_that_another_process_is_setting_up_is_waited_for(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/new.db", 30)
    with closing(sqlite3.connect(tmp_path / "new.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        preparing = asyncio.create_task(database.prepare(16))
        await asyncio.wait([preparing], timeout=0.5)
    assert await preparing == 16
    assert await database.read(lambda it: it.scalar(text("PRAGMA journal_mode"))) == "wal"
    await database.aclose()


async def test_a_process_with_another_database_or_none_refuses_to_start(stack, new_database):
    url = new_database()
    for checks in await asyncio.gather(*(start(stack, database_url=url) for _ in range(2))):
        assert checks[0].ok
    with pytest.raises(SetupError, match="every process needs the same AFTERWORD_DATABASE_URL"):
        await start(stack)
    with pytest.raises(SetupError, match="is not the database that this Redis keeps"):
        await start(stack, database_url=new_database())


async def test_mistakes_in_the_url_are_named_without_the_password(stack, postgres, tmp_path):
    (tmp_path / "text").write_text("This is no database, but it is long enough to be looked at.")
    good = postgres.new_database()
    mistakes = {
        good.replace(PASSWORD, f"{PASSWORD}x"): "password authentication failed",
        postgres.url("missing"): '"missing" does not exist',
        good.replace(str(postgres.port), str(free_port())): "can't be used",
        good.replace(PASSWORD, f"{PASSWORD}/#"): "percent-encode its password",
        f"sqlite:///{tmp_path}/text": "not a database",
        f"sqlite:///{tmp_path}/text/below.db": "can't be used",
    }
    for url, words in mistakes.items():
        with pytest.raises(SetupError, match=words) as raised:
            await start(stack, database_url=url)
        assert PASSWORD not in str(raised.value)
    for url in ("mysql://127.0.0.1/app", "history.db", "sqlite:///:memory:"):
        with pytest.raises(ValidationError, match="must be sqlite:///PATH"):
            stack.config(database_url=url)

    hosted = good.replace("postgresql:", "postgres:") + "?sslmode=prefer&channel_binding=require"
    assert (await start(stack, database_url=hosted))[0].ok
    with pytest.raises(SetupError, match="password authentication failed"):  # no outage, so it doesn't wait
        await start(stack, database_url=next(iter(mistakes)))


async def test_a_cancellation_that_meets_a_result_is_not_lost(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/history.db", 5)

    async def work():
        asyncio.get_running_loop().call_soon(asyncio.get_running_loop().call_soon, caller.cancel)

    caller = asyncio.create_task(database._bounded(work(), 5))
    await asyncio.wait([caller])
    await database.aclose()
    assert caller.cancelled()


async def as_the_first_schema_left_it(url):
    def create(connection):
        settings = Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "afterword.archive:migrations")
        command.upgrade(settings, "1")

    database = Database(url, 30)
    async with database._engine.begin() as connection:
        await connection.run_sync(create)
        await connection.execute(text("INSERT INTO afterword_archive VALUES ('first', 16, 0)"))
    await database.aclose()


async def test_search_ignores_accents_in_what_the_first_schema_stored(redis, folder, new_database, user):
    with deployment(redis, folder, database_url=new_database(), cold_after=0.2) as stack:
        await stack.bring_in(user, "s", [("Zoë?", "Hélène.")] * 250)
        await stack.put(user, "/v1/sessions/s", {"title": "Café"}, "PATCH")
        await stack.gone_cold(user)
        await stack.sql("UPDATE afterword_runs SET words = 'zoë?\nhélène.'")
        await stack.sql("UPDATE afterword_sessions SET words = 'café'")
        await stack.sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '1'")
        stack.api = stack.hub()
        (newest,) = (await stack.get(user, "/v1/sessions/s?limit=1"))["runs"]
        for query, match in (("helene", {"run": newest["id"], "snippet": "Zoë? Hélène."}), ("cafe", None)):
            found = (await stack.get(user, f"/v1/sessions?q={query}"))["sessions"]
            assert [it["match"] for it in found] == [match]
        assert await stack.sql("SELECT DISTINCT words FROM afterword_runs") == [("zoe?\nhelene.",)]


@pytest.mark.parametrize("is_new", [True, False])
async def test_no_other_role_reads_the_tables_even_with_a_grant(redis, folder, postgres, user, is_new):
    """As on Supabase, where the public key's role is granted every new table, and the owner is no superuser."""
    owner, anon = f"owner_{secrets.token_hex(4)}", f"anon_{secrets.token_hex(4)}"
    admin = postgres.new_database()
    url = admin.replace("//afterword:", f"//{owner}:")

    def sql(url, query):
        return postgres.run("psql", url, "-qAtc", query).split()

    sql(
        admin,
        f"CREATE ROLE {owner} LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO {owner};"
        f"CREATE ROLE {anon}; ALTER DEFAULT PRIVILEGES FOR ROLE {owner} GRANT ALL ON TABLES TO {anon}",
    )
    if not is_new:
        await as_the_first_schema_left_it(url)
    with deployment(redis, folder, database_url=url, cold_after=0.2) as stack:
        await stack.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
        run = await stack.ask(user, "private", "recall")
        await stack.gone_cold(user, run["id"])
        assert (await stack.api.run(user, run["id"]))["input"] == "private"
    tables = sql(admin, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    assert tables
    for table in tables:
        assert sql(admin, f"SET ROLE {anon}; SELECT count(*) FROM {table}") == ["0"], table
    assert "private" in postgres.run("pg_dump", url)
