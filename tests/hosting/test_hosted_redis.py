"""Redis as hosts offer it: with commands taken away, few connections and odd certificates."""

from contextlib import asynccontextmanager, closing

import pytest
import trustme

from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.core.runs.submission import Submission
from afterword.live import advice
from afterword.live.checks import AWAY, check_redis
from afterword.live.redis import open_redis
from afterword.store import runs
from afterword.store.opening import open_store
from afterword.store.reading import read_snapshot
from afterword.store.trial import try_run
from tests.harness.agents import tokens
from tests.harness.processes import free_port, until
from tests.harness.relay import Relay
from tests.harness.servers import Server, Single
from tests.harness.stack import Stack


async def errors_of_doctor(url):
    findings = await check_redis(Config(redis_url=url))
    return "\n".join(message for level, message in findings if level == "error")


async def error_at_start(url):
    with pytest.raises(SetupError) as raised:
        async with open_redis(Config(redis_url=url), 1):
            pass
    return str(raised.value)


async def epoch(store):
    """Of a conversation that has a run under way."""
    await runs.submit(store, Submission(user="u", session="s", agent="job", key="k"), is_job=True)
    snapshot = await read_snapshot(store, "u", "s")
    return snapshot["epoch"] if store.redis.is_up else None


async def readyz_says(hub, text):
    async def reply():
        response = await hub.http("GET", "/readyz")
        return response if text in response.text else None

    return await until(reply, f"/readyz to say {text!r}")


@asynccontextmanager
async def behind_a_relay(redis, folder, **settings):
    async with Relay(redis.servers[0].port) as relay:
        with Stack(redis, folder, redis_url=f"redis://127.0.0.1:{relay.port}", **settings) as stack:
            yield relay, stack


async def take_all_slots(node):
    node.ask("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    await until(lambda: "cluster_state:ok" in node.ask("CLUSTER", "INFO"))


async def started(stack):
    """Without blocking the loop, on which a relay runs."""
    hub, worker = stack.hub(wait=False), stack.worker(wait=False)
    await until(lambda: hub.is_ready() and worker.is_ready(), "a hub and a worker", 90)
    return hub, worker


async def test_a_host_with_no_info_in_scripts_no_wait_and_an_evicting_policy(tmp_path, folder, user):
    """As Redis Cloud and ElastiCache Serverless document them. Only the relay knows INFO's new name."""
    removed = [
        word for name in ("WAIT", "CONFIG", "MEMORY", "KEYS") for word in ("--rename-command", name, "")
    ]
    options = [*removed, "--rename-command", "INFO", "OFNI", "--maxmemory-policy", "volatile-lru"]
    with closing(Single(tmp_path, *options)) as redis:
        async with behind_a_relay(redis, folder) as (relay, stack):
            relay.rewrite = lambda data: data.replace(b"$4\r\nINFO\r\n", b"$4\r\nOFNI\r\n")
            hub, worker = await started(stack)
            async with hub.client(user) as client:
                view = await client.subscribe()
                run = await client.submit("attached", [["count", 0, 20, 0.01]])
                assert (await view.ended(run))["text"] == tokens(0, 20)
            assert await errors_of_doctor(stack.settings["redis_url"]) == ""
            assert (await hub.http("GET", "/readyz")).json == {"ok": True}
            assert "refused a command" not in hub.log + worker.log


@pytest.mark.parametrize("options", [[], ["--rename-command", "INFO", ""]], ids=["with INFO", "without"])
async def test_a_restart_changes_the_epoch(tmp_path, options):
    """Its logs look whole, and may lack their last entries."""
    with closing(Single(tmp_path, *options)) as redis:
        server, config = redis.servers[0], Stack(redis, tmp_path).config()
        async with open_store(config) as store, open_store(config) as another:
            first = await epoch(store)
            assert await epoch(another) == first
            server.kill()
            await until(lambda: not store.redis.is_up)
            server.start()
            await until(lambda: store.redis.is_up)
            assert await epoch(store) not in (first, None)
        assert await errors_of_doctor(redis.url) == ""


async def test_a_failover_that_breaks_no_connection_changes_the_epoch(tmp_path):
    """As behind a host's proxy. All that shows is that the promoted replica has no scripts."""
    with closing(Single(tmp_path)) as redis:
        async with open_store(Stack(redis, tmp_path).config()) as store:
            first = await epoch(store)
            redis.servers[0].client.script_flush()
            assert await epoch(store) not in (first, None)


async def test_a_cluster_given_as_one_server(tmp_path):
    node = Server(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port())
    try:
        assert advice.IS_A_CLUSTER in await error_at_start(node.url)
        assert advice.IS_A_CLUSTER in await errors_of_doctor(node.url)
    finally:
        node.kill()


async def test_shards_behind_one_address(tmp_path, folder, user):
    """Redis Software's proxy calls itself standalone, and refuses a script whose keys span slots."""
    with closing(Single(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port())) as redis:
        await take_all_slots(redis.servers[0])
        async with behind_a_relay(redis, folder) as (relay, stack):
            relay.censor = lambda data: data.replace(b"_mode:cluster", b"_mode:unknown")
            hub, worker = await started(stack)
            async with hub.client(user) as client:
                view = await client.subscribe()
                run = await client.submit("attached", [["count", 0, 20, 0.01]])
                assert (await view.ended(run))["text"] == tokens(0, 20)
            assert "draft.delta" in [event["type"] for event in view.of(run)]
            assert "refused a command" not in hub.log + worker.log


async def test_a_cluster_whose_certificate_names_a_host_and_whose_nodes_go_by_address(tmp_path):
    """As Azure Managed Redis does."""
    authority, port, pem = trustme.CA(), free_port(), tmp_path / "node.pem"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    options = {
        "cluster-enabled": "yes",
        "cluster-port": free_port(),
        "cluster-announce-ip": "127.0.0.1",
        "tls-port": port,
        "tls-auth-clients": "no",
        "tls-cert-file": pem,
        "tls-key-file": pem,
    }
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    with closing(Single(tmp_path, *flags, valkey=True)) as redis:
        await take_all_slots(redis.servers[0])
        url = f"rediss+cluster://localhost:{port}?ssl_ca_certs={tmp_path}/ca.pem"
        assert advice.NODES_BY_ADDRESS in await error_at_start(url)
        assert advice.NODES_BY_ADDRESS in await errors_of_doctor(url)
        config = Stack(redis, tmp_path, redis_url=f"{url}&ssl_check_hostname=false").config()
        async with open_store(config) as store:
            assert (await try_run(store)).level == "ok"


async def test_a_certificate_that_cannot_be_checked(tmp_path, folder):
    def certificate(name):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(tmp_path / f"{name}-ca.pem")
        issued = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        issued.write_to_path(path := tmp_path / f"{name}.pem")
        return ["tls-cert-file", str(path), "tls-key-file", str(path)]

    port, first = free_port(), [f"--{it}" if it.startswith("tls") else it for it in certificate("first")]
    url = f"rediss://127.0.0.1:{port}"
    with (
        closing(
            Single(tmp_path, "--tls-port", port, "--tls-auth-clients", "no", *first, valkey=True)
        ) as redis,
        Stack(redis, folder, redis_url=f"{url}?ssl_ca_certs={tmp_path}/first-ca.pem") as stack,
    ):
        assert advice.UNTRUSTED_CERTIFICATE in await error_at_start(url)
        assert advice.UNTRUSTED_CERTIFICATE in await errors_of_doctor(url)
        assert await errors_of_doctor(f"{url}?ssl_cert_reqs=none") == ""
        hub, admin = stack.hub(), redis.servers[0].client
        admin.config_set("maxclients", 1)
        assert "no free connection" in await error_at_start(stack.settings["redis_url"])
        admin.config_set("maxclients", 1000, *certificate("second"))
        admin.client_kill_filter(_type="normal", skipme=True)
        assert (await readyz_says(hub, AWAY)).status == 200
        await until(lambda: advice.UNTRUSTED_CERTIFICATE in hub.log)


async def test_no_free_connection_and_no_free_memory(tmp_path, folder, user):
    with closing(Single(tmp_path)) as redis, Stack(redis, folder) as stack:
        hub, _ = await started(stack)
        server, admin = redis.servers[0], redis.servers[0].client
        assert (await readyz_says(hub, "true")).json == {"ok": True}

        admin.config_set("maxclients", 1)
        assert advice.NO_FREE_CONNECTION in await error_at_start(server.url)
        assert advice.NO_FREE_CONNECTION in await errors_of_doctor(server.url)
        admin.client_kill_filter(_type="normal", skipme=True)
        assert (await readyz_says(hub, AWAY)).status == 200
        await until(lambda: advice.NO_FREE_CONNECTION in hub.log)
        assert (await hub.ended(user, await hub.submit(user, "echo", "Away.")))["text"] == "Away."
        admin.config_set("maxclients", 1000, "maxmemory", 1)

        assert (await readyz_says(hub, advice.FULL)).status == 200
        for _ in range(3):
            assert (await hub.ended(user, await hub.submit(user, "echo", "Full.")))["text"] == "Full."
        assert (hub.log.count(advice.NO_FREE_CONNECTION), hub.log.count(advice.FULL)) == (1, 1)
        admin.config_set("maxmemory", 0)
        await readyz_says(hub, '{"ok":true}')
