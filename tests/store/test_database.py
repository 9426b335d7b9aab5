"""Starting: the tables, and which database belongs to which Redis."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from pydantic import ValidationError

from afterword.core.errors import SetupError
from afterword.db.opening import prepare
from afterword.db.sqlite import Sqlite
from afterword.store.opening import open_store
from tests.harness.postgres import PASSWORD
from tests.harness.processes import free_port
from tests.store.deployment import deployment

PREPARE = """
import asyncio, sys
import afterword.db.postgres
from afterword.core.config import Config
from afterword.db.opening import database_of, prepare

async def main():
    database = database_of(Config(database_url=sys.argv[1], database_timeout=30))
    print("ready", flush=True)
    input()
    print((await prepare(database, 16))["id"])
    await database.aclose()

asyncio.run(main())
"""


async def start(stack, **settings):
    async with open_store(stack.config(**settings)) as store:
        return store.id


def test_processes_that_start_at_once_make_the_tables_once(new_database):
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
    database = Sqlite(tmp_path / "new.db", 30)
    with closing(sqlite3.connect(tmp_path / "new.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        preparing = asyncio.create_task(prepare(database, 16))
        await asyncio.wait([preparing], timeout=0.5)
    assert (await preparing)["partitions"] == "16"
    assert await database.fetch("PRAGMA journal_mode") == [("wal",)]
    await database.aclose()


@pytest.mark.parametrize("role", ["hub", "worker", "notifier"])
async def test_a_role_with_no_database_or_another_one_refuses_to_start(shared, folder, role):
    refusals = {
        None: "Set AFTERWORD_DATABASE_URL",
        f"sqlite:///{folder}/another.db": "is not the database that other processes use with this Redis",
    }
    for url, words in refusals.items():
        process = getattr(shared, role)(wait=False, database_url=url)
        shared.processes.remove(process)
        assert await process.exited() == 1
        assert words in process.log and "Traceback" not in process.log


async def test_mistakes_in_the_url_are_named_without_the_password(stack, postgres, tmp_path):
    (tmp_path / "text").write_text("This is no database, but it is long enough to be looked at.")
    good = postgres.new_database()
    mistakes = {
        good.replace(PASSWORD, f"{PASSWORD}x"): "password authentication failed",
        postgres.url("missing"): '"missing" does not exist',
        good.replace(str(postgres.port), str(free_port())): "can't be used",
        good.replace(PASSWORD, f"{PASSWORD}/#"): "percent-encode its password",
        good.replace(PASSWORD, f"[{PASSWORD}"): "percent-encode its password",
        good.replace(PASSWORD, f"x?{PASSWORD}=y"): "percent-encode its password",
        good.replace(PASSWORD, f"1/{PASSWORD}"): "percent-encode its password",
        good.replace(PASSWORD, f"x@{PASSWORD}"): "percent-encode its password",
        f"{good}?sslmode=sure": "Check its options",
        f"{good}?sslmode=verify-full&sslrootcert={tmp_path}/missing": "can't be used|Check its options",
        f"{good}?schema=other": "search_path",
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


async def test_a_backup_is_restored_beside_a_redis_that_is_ahead_of_it(
    redis, tmp_path, new_database, postgres, user
):
    """With the commands of docs/history.md."""
    url, restored = new_database(), new_database()
    with deployment(redis, tmp_path, database_url=url) as stack:
        await stack.ask(user, "before", "recall")
        if url.startswith("sqlite"):
            with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
                database.execute("VACUUM INTO ?", [restored.removeprefix("sqlite:///")])
        else:
            postgres.run("pg_dump", "--format=custom", "--file", tmp_path / "history.dump", url)
            postgres.run("pg_restore", "--no-owner", "--dbname", restored, tmp_path / "history.dump")
        async with stack.api.client(user) as client:
            view = await client.subscribe()
            await view.ended(lost := await client.submit("recall", "after"))
        stack.close()
        stack.processes.clear()

        stack.settings["database_url"] = restored
        stack.start()
        async with stack.api.client(user) as client:
            await client.subscribe(view=view)
            again = await view.ended(await client.submit("recall", "again"))
        assert again["data"] == {"turns": 2, "history": ["before"]} and lost not in view.runs
