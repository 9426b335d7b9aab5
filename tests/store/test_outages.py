"""Redis is lost whole, the database is down or frozen, and backups are restored."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from afterword.store.archiving.checks import check_archive
from afterword.store.redis.store import open_store
from tests.store.deployment import deployment
from tests.harness.postgres import Postgres
from tests.harness.processes import until
from tests.harness.servers import Single
from tests.harness.smtp import Smtp


@pytest.fixture
def own_redis(tmp_path):
    with closing(Single(tmp_path)) as server:
        yield server


async def backlog(stack):
    response = await stack.api.http("GET", "/metrics", backend=True)
    return float(re.search(r"^afterword_archive_backlog (\S+)", response.text, re.MULTILINE)[1])


async def test_conversations_go_on_after_redis_is_lost(own_redis, tmp_path, new_database, user):
    with deployment(own_redis, tmp_path, database_url=new_database(), partitions=4) as stack:
        await stack.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
        first = await stack.ask(user, "one", "recall")
        lost = await stack.api.submit(user, "wait", "never", detach_after=0)
        await stack.put(user, f"/v1/runs/{lost}/detach", None, "POST")
        assert (await stack.ask(user, "two", "recall"))["parent"] == lost
        await stack.has_archived(user, 2)

        async with stack.api.client(user) as client:
            view = await client.subscribe()
            server = own_redis.servers[0]
            server.kill()
            shutil.rmtree(server.folder / "appendonlydir")
            server.start()
            await until(lambda: lost not in view.runs, "a new snapshot")
            assert [run["input"] for run in view.runs.values()] == ["one", "two"]

        stack.close()
        stack.processes.clear()
        server.client.flushall()
        del stack.settings["partitions"]  # the database knows
        stack.start()
        assert await stack.api.run(user, first["id"]) == first
        assert await stack.get(user, "/v1/contacts") == {"email": "ada@example.com"}
        assert (await stack.get(user, "/v1/inbox"))["unread"] == 2
        assert (await stack.ask(user, "three", "recall"))["data"] == {"turns": 3, "history": ["one", "two"]}


@pytest.mark.slow
@pytest.mark.parametrize(("fail", "recover"), [("kill", "start"), ("freeze", "thaw")])
async def test_warm_conversations_outlast_the_database(redis, tmp_path, user, fail, recover):
    with (
        Smtp() as smtp,
        Postgres(tmp_path) as postgres,
        deployment(
            redis,
            tmp_path,
            database_url=postgres.new_database(),
            database_timeout=1,
            channels__email=smtp.url,
            cold_after=0.5,
            result_ttl=1,
            keep_answers=3600,
        ) as stack,
    ):
        cold = await stack.ask(user, "cold", session="cold")
        await stack.gone_cold(user)
        await stack.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
        async with stack.api.client(user) as client:
            await client.subscribe("doomed")
            await stack.ask(user, "walrus", session="doomed")
            await stack.has_archived(user, 2)
            getattr(postgres, fail)()

        runs = [await stack.ask(user, word, "recall", session="new") for word in ("one", "two")]
        assert runs[1]["data"] == {"turns": 2, "history": ["one"]}
        await until(lambda: [mail for mail in smtp.to("ada@example.com") if runs[1]["id"] in mail.text])
        needing = [
            "/v1/sessions/cold",
            f"/v1/runs/{cold['id']}",
            "/v1/sessions",
            "/v1/inbox",
            "/v1/user/export",
        ]
        for path in needing:
            assert (await stack.api.http("GET", path, user)).code == "unavailable", path
        assert (await stack.api.http("DELETE", "/v1/sessions/doomed", user)).code == "unavailable"
        await until(lambda: backlog(stack), "the backlog to show")

        stack.api.kill()
        stack.api = stack.hub()
        assert (await stack.api.run(user, runs[0]["id"]))["text"] == "noted"
        async with open_store(stack.config(channels__email=None)) as store:
            assert [check.ok for check in await check_archive(store)] == [False, True]

        getattr(postgres, recover)()
        await stack.gone_cold(user, *(run["id"] for run in runs))
        assert [it["session"] for it in (await stack.get(user, "/v1/sessions"))["sessions"]] == [
            "new",
            "cold",
        ]
        assert (await stack.api.run(user, runs[1]["id"]))["text"] == "noted"
        assert "a-password" not in "".join(process.log for process in stack.processes)


async def test_a_restored_backup_is_topped_up_from_redis(redis, tmp_path, new_database, postgres, user):
    """With the commands of docs/history.md."""
    url, restored = new_database(), new_database()
    with deployment(redis, tmp_path, database_url=url) as stack:
        await stack.ask(user, "before")
        await stack.has_archived(user, 1)
        if url.startswith("sqlite"):
            with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
                database.execute("VACUUM INTO ?", [restored.removeprefix("sqlite:///")])
        else:
            postgres.run("pg_dump", "--format=custom", "--file", tmp_path / "history.dump", url)
            postgres.run("pg_restore", "--no-owner", "--dbname", restored, tmp_path / "history.dump")
        await stack.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
        await stack.ask(user, "after")
        await stack.has_archived(user, 2)
        stack.close()
        stack.processes.clear()

        stack.settings |= {"database_url": restored, "cold_after": 0.2}
        for key in [key for key in stack.keys() if key.endswith(":cooling")]:  # an hour passes
            for server in redis.primaries:
                for member in server.ask("ZRANGE", key, 0, -1) or ():
                    server.ask("ZADD", key, 0, member)
        stack.start()
        await stack.gone_cold(user)
        assert [run["input"] for run in (await stack.get(user, "/v1/sessions/s"))["runs"]] == [
            "before",
            "after",
        ]
        assert await stack.get(user, "/v1/contacts") == {"email": "ada@example.com"}
