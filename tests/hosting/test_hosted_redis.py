"""Redis as hosts offer it: with commands taken away, few connections, odd certificates and a distance."""

import asyncio
from contextlib import asynccontextmanager, closing

import pytest
import trustme

from afterword.cli.admin.diagnosis import diagnose
from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.live import advice
from afterword.store.redis.store import open_store
from afterword.store.sessions.log import read_snapshot
from tests.harness.agents import tokens
from tests.harness.processes import free_port, until
from tests.harness.relay import Relay
from tests.harness.servers import Server, Single
from tests.harness.stack import Stack


async def errors_of_doctor(url):
    findings = (await diagnose(Config(redis_url=url)))["Redis"]
    return "\n".join(message for level, message in findings if level == "error")


async def error_at_start(url):
    with pytest.raises(SetupError) as raised:
        async with open_store(Config(redis_url=url)):
            pass
    return str(raised.value)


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
            ready = await readyz_says(hub, advice.NO_WAIT)
            assert (ready.status, ready.json["ok"]) == (200, True)
            assert "volatile-lru" in ready.text
            for process in (hub, worker):
                await until(lambda it=process: advice.NO_WAIT in it.log)
                assert (process.log.count(advice.NO_WAIT), process.log.count("volatile-lru")) == (1, 1)
                assert "refused a command" not in process.log


@pytest.mark.parametrize("options", [[], ["--rename-command", "INFO", ""]], ids=["with INFO", "without"])
async def test_a_restart_changes_the_epoch_at_once_and_nothing_else_does(tmp_path, options):
    with closing(Single(tmp_path, *options)) as redis:
        server, config = redis.servers[0], Config(redis_url=redis.url)

        async def epoch(store):
            return (await read_snapshot(store, "u", "s"))["epoch"]

        async with open_store(config) as store:
            first = await epoch(store)
            server.client.client_kill_filter(_type="normal", skipme=True)
            async with open_store(config) as another:
                assert await epoch(store) == await epoch(another) == first
            server.kill()
            server.start()
            server.client.config_set("maxmemory", 1)
            assert await epoch(store) != first
        server.client.config_set("maxmemory", 0)
        assert await errors_of_doctor(redis.url) == ""


async def test_a_failover_that_breaks_no_connection_changes_the_epoch(tmp_path):
    """As behind a host's proxy."""
    with closing(Single(tmp_path, "--enable-debug-command", "yes")) as redis:
        async with open_store(Config(redis_url=redis.url)) as store:
            first = (await read_snapshot(store, "u", "s"))["epoch"]
            await until(lambda: store.script_socket.call("PING"), "the last connection to open")
            redis.servers[0].client.execute_command("DEBUG", "CHANGE-REPL-ID")
            await until(lambda: store.primary_moves)
            assert (await read_snapshot(store, "u", "s"))["epoch"] != first


async def test_the_acknowledgement_takes_one_round_trip_and_the_first_text_three(tmp_path, folder, user):
    with closing(Single(tmp_path)) as redis:
        async with behind_a_relay(redis, folder) as (relay, stack):
            hub, _ = await started(stack)
            async with hub.client(user) as client:
                view = await client.subscribe()

                async def trips_until(event):
                    seen = len(view.events)
                    asking = asyncio.create_task(client.submit("echo", "Hello."))
                    trips = await relay.round_trips(
                        lambda: event in [it["type"] for it in view.events[seen:]]
                    )
                    await view.ended(await asking)
                    return trips

                for event, trips in (("run.accepted", 1), ("draft.delta", 3)):
                    counted = []
                    while len(counted) < 15 and min(counted, default=trips + 1) > trips:
                        counted.append(await trips_until(event))
                    assert 0 < min(counted) <= trips, (event, counted)


async def test_a_cluster_given_as_one_server(tmp_path):
    node = Server(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port())
    try:
        assert advice.IS_A_CLUSTER in await error_at_start(node.url)
        assert advice.IS_A_CLUSTER in await errors_of_doctor(node.url)
    finally:
        node.kill()


async def test_shards_behind_one_address(tmp_path):
    """Redis Software's proxy calls itself standalone, and refuses a script whose keys span slots."""
    with closing(Single(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port())) as redis:
        node = redis.servers[0]
        node.ask("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        await until(lambda: "cluster_state:ok" in node.ask("CLUSTER", "INFO"))
        async with Relay(node.port) as relay:
            relay.censor = lambda data: data.replace(b"_mode:cluster", b"_mode:unknown")
            assert advice.IS_SHARDED in await errors_of_doctor(f"redis://127.0.0.1:{relay.port}")
        assert node.client.dbsize() == 0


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
        assert (await readyz_says(hub, advice.UNTRUSTED_CERTIFICATE)).status == 503


async def test_no_free_connection_and_no_free_memory(tmp_path, folder, user):
    with closing(Single(tmp_path)) as redis, Stack(redis, folder) as stack:
        hub, _ = await started(stack)
        server, admin = redis.servers[0], redis.servers[0].client
        assert (await readyz_says(hub, "true")).json == {"ok": True}

        admin.config_set("maxclients", 1)
        assert advice.NO_FREE_CONNECTION in await error_at_start(server.url)
        assert advice.NO_FREE_CONNECTION in await errors_of_doctor(server.url)
        await readyz_says(hub, advice.NO_FREE_CONNECTION)
        admin.client_kill_filter(_type="normal", skipme=True)
        assert (await readyz_says(hub, advice.NO_FREE_CONNECTION)).status == 503
        admin.config_set("maxclients", 1000, "maxmemory", 1)

        assert (await readyz_says(hub, advice.FULL)).status == 503
        for _ in range(3):
            assert (await hub.http("POST", "/v1/sessions/s/runs", user, {"agent": "echo"})).status == 503
        assert (hub.log.count(advice.NO_FREE_CONNECTION), hub.log.count(advice.FULL)) == (1, 1)
        admin.config_set("maxmemory", 0)
        assert (await readyz_says(hub, "true")).json == {"ok": True}
