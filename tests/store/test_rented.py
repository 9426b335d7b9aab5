"""PostgreSQL as people rent it: behind a pooler, with a public key, and with URLs made for other clients."""

import asyncio
import secrets
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest

from afterword.core.errors import SetupError
from afterword.db.postgres_url import connection_options
from afterword.db.tables import TABLES
from afterword.store.opening import open_database, open_store
from tests.harness.databases import query
from tests.harness.postgres import PASSWORD, PgBouncer, Postgres
from tests.harness.processes import until
from tests.harness.webhooks import Receiver
from tests.store.deployment import deployment
from tests.store.test_erasure import leave_traces

pytestmark = pytest.mark.slow


async def use_everything(stack, user):
    await stack.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
    await stack.bring_in(user, "old", [("q", "a")] * 150)
    *_, waiting, last = await leave_traces(stack, user, "walrus", "s")
    answer = {"question": (await stack.reaches(user, waiting, "question"))["question"], "value": "okapi"}
    await stack.put(user, f"/v1/runs/{waiting}/answer", answer, "POST")
    await stack.api.ended(user, waiting)
    assert (await stack.api.ended(user, last))["text"] == "You said: walrus"
    assert len((await stack.get(user, "/v1/sessions?q=okapi"))["sessions"]) == 1
    assert (await stack.get(user, "/v1/inbox"))["unread"] == 5
    assert len(await stack.export(user)) > 155
    await stack.put(user, "/v1/sessions/old", None, "DELETE")
    await stack.put(user, "/v1/user", None, "DELETE", backend=True)
    return last


async def test_everything_works_through_pgbouncer_and_leaves_its_connections_as_they_were(
    redis, folder, postgres
):
    direct, pooler = postgres.new_database(), PgBouncer(folder, postgres)
    url = direct.replace(f":{postgres.port}/", f":{pooler.port}/")
    with Receiver() as receiver, deployment(redis, folder, database_url=url, **receiver.settings) as stack:
        stack.processes.append(pooler)
        runs = await asyncio.gather(*(use_everything(stack, f"user {n}") for n in range(6)))
        await until(lambda: all(receiver.events(run, "run.ended") for run in runs), "the webhooks")
        assert not [it.log for it in stack.processes[:-1] if '"error"' in it.log]
        left = (
            "SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val "
            "AND name <> 'application_name' UNION SELECT name FROM pg_prepared_statements"
        )
        assert [postgres.run("psql", url, "-Atc", left) for _ in range(6)] == [""] * 6


async def test_a_busy_process_has_four_connections_at_most(stack, postgres):
    url = postgres.new_database()
    async with open_store(stack.config(database_url=url)) as store:
        await asyncio.gather(*(store.database.fetch("SELECT pg_sleep(0.01)") for _ in range(50)))
        ours = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'afterword'"
        assert query(url, f"SELECT count(*) {ours}") == [(4,)]


async def test_supabases_public_roles_read_neither_tables_nor_the_view(redis, folder, postgres, user):
    """They are granted all that is new, and the owner is no superuser."""
    owner, admin = f"owner_{secrets.token_hex(4)}", postgres.new_database()
    postgres.run(
        "psql",
        admin,
        "-c",
        f"CREATE ROLE {owner} LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO {owner};"
        "CREATE ROLE anon; CREATE ROLE authenticated;"
        f"ALTER DEFAULT PRIVILEGES FOR ROLE {owner} GRANT ALL ON TABLES TO anon, authenticated",
    )
    with deployment(redis, folder, database_url=admin.replace("//afterword:", f"//{owner}:")) as stack:
        await stack.ask(user, "private", "recall")
        assert stack.sql("SELECT user_id FROM afterword_report") == [(user,)]
    privileges = query(
        admin,
        "SELECT has_table_privilege(rolname, c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE') FROM pg_class c, "
        "pg_roles WHERE relname LIKE 'afterword%' AND relkind IN ('r', 'v') AND rolname IN ('anon', 'authenticated')",
    )
    assert privileges == [(False,)] * 2 * (len(TABLES) + 1)
    query(admin, "GRANT SELECT ON afterword_run TO anon")
    assert postgres.run("psql", admin, "-qAtc", "SET ROLE anon; SELECT count(*) FROM afterword_run") == "0\n"


async def test_urls_as_hosts_and_libpq_write_them(stack, tmp_path, monkeypatch):
    async def is_encrypted(url):
        async with open_database(stack.config(database_url=url)) as (database, _):
            return (await database.fetch("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))[0][0]

    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} -keyout key -out crt".split(), cwd=tmp_path, check=True, capture_output=True)
    with Postgres(tmp_path) as server:
        for name in ("key", "crt"):
            server.own_file(f"data/server.{name}", (tmp_path / name).read_text())
        url = server.new_database()
        for statement in ("ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()"):
            query(url, statement)
        await until(lambda: is_encrypted(url), "TLS")

        with pytest.raises(SetupError, match="certificate is not trusted"):
            await is_encrypted(f"{url}?sslrootcert=system")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "crt"))
        for written in (
            url.replace("postgresql:", "postgres:"),
            f"{url}?sslmode=require&channel_binding=require",
            f"{url}?sslmode=require&supa=base-pooler.x&pgbouncer=true&connection_limit=1&schema=public",
            f"{url}?connect_timeout=10&keepalives=1&keepalives_idle=30&target_session_attrs=read-write",
            f"{url}?sslmode=verify-full&sslrootcert=system",
            f"{url}?sslmode=verify-full&sslrootcert={tmp_path / 'crt'}",
            f"{url}?options=-c%20search_path%3Dpublic&application_name=mine&client_encoding=utf8",
            f"postgresql:///{url.rpartition('/')[2]}?host=127.0.0.1&port={server.port}&user=afterword&password={PASSWORD}",
        ):
            assert await is_encrypted(written), written
        assert not await is_encrypted(f"{url}?sslmode=disable")


def test_neons_endpoint_is_passed_on_for_its_proxy():
    dsn = connection_options("postgresql://a:b@127.0.0.1/c?sslmode=require&options=endpoint%3Dep-cool-1")[
        "dsn"
    ]
    assert parse_qs(urlsplit(dsn).query)["options"] == ["endpoint=ep-cool-1"]
