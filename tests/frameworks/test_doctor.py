"""`afterword doctor`, against real servers in each of the states that it should report."""

import json
import re
import subprocess
from contextlib import closing

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from afterword.cli.admin.diagnosis import diagnose
from afterword.core.config import Config
from afterword.live import checks
from tests.harness.processes import Process, clean_environment, free_port, until
from tests.harness.relay import Relay
from tests.harness.servers import Cluster, Single
from tests.harness.stack import AFTERWORD, API_KEY, SECRET, Stack

MAIL = "mailto://bot:hunter2@127.0.0.1:1?from=bot@example.com&to={address}"


@pytest.fixture
def server(tmp_path):
    with closing(Single(tmp_path, "--appendonly", "no")) as single:
        yield single.servers[0]


async def faults(section, **settings):
    """What isn't ok, a line each."""
    findings = (await diagnose(Config(**settings)))[section]
    return "\n".join(f"{level}: {message}" for level, message in findings if level != "ok")


async def trial_faults(stack, **settings):
    findings = await diagnose(stack.config(**settings))
    found = [*findings["Redis"], *findings["Database and files"]]
    return "\n".join(f"{level}: {message}" for level, message in found if level != "ok")


def doctor(folder, environment):
    return subprocess.run([*AFTERWORD, "doctor"], cwd=folder, env=environment, capture_output=True, text=True)


async def test_a_sound_deployment_passes_and_a_lost_worker_shows(stack, server, tmp_path):
    stack.settings["redis_url"] = server.url
    stack.settings |= {"public_url": "https://chat.example.com", "channels__email": MAIL}
    stack.hub(wait=False)
    stack.notifier(wait=False)
    worker = stack.worker(wait=False)
    stack.ready()

    async def running():
        return await faults("Running", **stack.settings)

    await until(lambda: "Errors: 0. Warnings: 0." in doctor(tmp_path, stack.environment()).stdout)
    worker.terminate()
    report = await until(running)
    assert "No worker is running" in report
    assert "echo" in report
    assert doctor(tmp_path, stack.environment()).returncode == 0


def test_it_finds_every_role_of_the_folders_dev(tmp_path):
    command = [*AFTERWORD, "dev", "--port", free_port()]
    dev = Process(command, tmp_path / "dev.log", ready="Afterword is running", cwd=tmp_path).start()
    try:
        report = doctor(tmp_path, clean_environment())
    finally:
        dev.terminate()
        dev.popen.wait()
    assert report.returncode == 0, report.stdout
    assert re.findall(r"ok +(\w+): \S+#", report.stdout) == ["hub", "worker", "notifier"]


def test_every_fault_is_reported_at_once_and_no_secret_is_printed(server, tmp_path):
    server.client.config_set("requirepass", "right")
    (tmp_path / ".env").write_text(
        f"AFTERWORD_REDIS_URL=redis://:hunter1@127.0.0.1:{server.port}\n"
        f"AFTERWORD_CHANNELS__EMAIL={MAIL}\n"
        "AFTERWORD_CHANNELS__SLACK=slak://hunter3/{address}\n"
        "AFTERWORD_CHANNELS__CHAT=slack://xoxb-hunter4/{user}\n"
        "AFTERWORD_SECRET=hunter5\n"
        "AFTERWORD_API_KEY=hunter6\n"
        f"AFTERWORD_JWKS_URL=http://127.0.0.1:{free_port()}/keys?key=hunter7\n"
        "AFTERWORD_MESSAGES=missing.toml\n"
        "AFTERWORD_WEBHOOK_URL=http://127.0.0.1:1/hunter8\n"
    )
    result = doctor(tmp_path, clean_environment())
    assert (result.returncode, result.stderr) == (1, "")
    assert "hunter" not in result.stdout
    for expected in (
        "invalid username-password",
        "Set AFTERWORD_DATABASE_URL",
        "AFTERWORD_SECRET is shorter",
        "AFTERWORD_API_KEY is shorter",
        "needs AFTERWORD_JWT_AUDIENCE",
        "AFTERWORD_JWKS_URL can't be reached",
        "email: a well-formed URL",
        "AFTERWORD_CHANNELS__SLACK is not a URL",
        "AFTERWORD_CHANNELS__CHAT has {user}",
        "missing.toml",
        "needs AFTERWORD_WEBHOOK_SECRET",
    ):
        assert expected in result.stdout


async def test_a_run_and_a_file_are_tried_and_nothing_of_them_is_left(stack, server, tmp_path):
    (tmp_path / "files").mkdir()
    settings = {"files_url": (tmp_path / "files").as_uri(), "webhook_url": "http://127.0.0.1:1/"}
    assert await trial_faults(stack, redis_url=server.url, **settings) == ""
    assert server.client.info("commandstats")["cmdstat_xadd"]["calls"] > 0
    for table in ("user", "conversation", "run", "delivery"):
        assert stack.sql(f"SELECT * FROM afterword_{table}") == []
    assert [path for path in (tmp_path / "files").rglob("*") if path.is_file()] == []
    assert list(server.client.scan_iter(_type="stream")) == []


async def test_a_database_that_cannot_be_used_shows_whether_or_not_redis_can(stack):
    database_url = f"postgresql://afterword:hunter2@127.0.0.1:{free_port()}/afterword"
    for redis_url in (stack.redis.url, f"redis://127.0.0.1:{free_port()}"):
        report = await trial_faults(stack, database_url=database_url, redis_url=redis_url)
        assert "error: The database of AFTERWORD_DATABASE_URL can't be used" in report
        assert "hunter2" not in report


async def test_another_database_than_that_of_the_running_processes(stack):
    stack.notifier()
    other = Stack(stack.redis, stack.folder, prefix=stack.prefix)
    assert "is not the database that other processes use" in await trial_faults(other)


async def test_no_persistence_and_any_eviction_will_do_but_not_a_full_memory(server):
    server.client.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
    server.client.execute_command("ACL", "SETUSER", "default", "-config")
    assert await faults("Redis", redis_url=server.url) == ""
    server.client.execute_command("ACL", "SETUSER", "default", "+config")
    server.client.config_set("maxmemory", "1000")
    assert re.search("error: .* Redis is full", await faults("Redis", redis_url=server.url))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("~afterword:* +@all", "publish on channels"),
        ("~* &* +@all -@scripting", "run scripts"),
        ("~* &* +@all -xadd", "error: A trial run"),
        ("~* &* +@all -xrange", "read streams"),
        ("~* &* +@all -ssubscribe", "error: "),
        ("~afterword:* &afterword:* +@all -@dangerous +info", "^$"),
    ],
)
async def test_an_acl_users_rights(stack, server, rules, expected):
    server.client.execute_command("ACL", "SETUSER", "app", "on", ">pw", *rules.split())
    url = f"redis://app:pw@127.0.0.1:{server.port}"
    assert re.search(expected, await trial_faults(stack, redis_url=url, prefix="afterword"))


async def test_a_replica_a_frozen_server_and_a_dead_one(server, monkeypatch):
    server.client.replicaof("127.0.0.1", free_port())
    assert "This is a replica" in await faults("Redis", redis_url=server.url)
    server.freeze()
    with monkeypatch.context() as patch:
        patch.setattr(checks, "TIMEOUT", 0.2)
        assert "no answer in time" in await faults("Redis", redis_url=server.url)
    server.kill()
    assert "can't be used" in await faults("Redis", redis_url=server.url)


async def test_an_old_redis(server):
    async with Relay(server.port) as relay:
        relay.censor = lambda data: re.sub(rb"redis_version:\d", b"redis_version:6", data)
        assert "too old" in await faults("Redis", redis_url=f"redis://127.0.0.1:{relay.port}")


async def test_data_of_a_newer_release(stack):
    assert await trial_faults(stack) == ""
    stack.sql("UPDATE afterword_setting SET value = '99' WHERE name = 'format'")
    assert re.search("error: .* format 99", await trial_faults(stack))


async def test_every_primary_of_a_cluster_is_examined(tmp_path):
    with closing(Cluster(tmp_path)) as cluster:
        assert await trial_faults(Stack(cluster, tmp_path)) == ""
        assert "redis+cluster://" in await faults("Redis", redis_url=cluster.servers[0].url)
        for primary in cluster.primaries:
            primary.client.config_set("maxmemory", 1000)
        report = await faults("Redis", redis_url=cluster.url)
        assert sorted(map(int, re.findall(r":(\d+): Redis is full", report))) == sorted(
            primary.port for primary in cluster.primaries
        )


async def test_secrets():
    assert await faults("Secrets", secret=SECRET, api_key=API_KEY) == ""
    assert "error: Set AFTERWORD_SECRET" in await faults("Secrets", api_key=API_KEY)
    assert "equals AFTERWORD_SECRET" in await faults("Secrets", secret=SECRET, api_key=SECRET)
    assert "nobody could submit" in await faults("Secrets", secret=SECRET, submit="backend")


PUBLIC_KEY = ECAlgorithm.to_jwk(ec.generate_private_key(ec.SECP256R1()).public_key(), as_dict=True)


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (200, json.dumps({"keys": [PUBLIC_KEY]}), "^$"),
        (200, json.dumps({"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}), "no public key"),
        (200, json.dumps({"jwks_uri": "/keys"}), "gives no key set"),
        (200, "<html>", "gives no key set"),
        (404, "", "status 404"),
    ],
)
async def test_the_key_set(status, body, expected):
    async def keys(_):
        return web.Response(status=status, text=body)

    app = web.Application()
    app.router.add_get("/", keys)
    async with TestServer(app) as provider:
        settings = {"jwks_url": str(provider.make_url("/")), "jwt_audience": "a", "jwt_issuer": "i"}
        assert re.search(expected, await faults("Secrets", api_key=API_KEY, **settings))
