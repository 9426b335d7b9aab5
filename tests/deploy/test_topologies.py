"""The whole suite runs on any of these with TEST_REDIS. Here is what only they can show."""

import asyncio
from contextlib import AsyncExitStack, closing

import pytest
import trustme

from tests.harness.agents import tokens
from tests.harness.processes import free_port, until
from tests.harness.servers import Single, start_redis
from tests.harness.stack import Stack

# As docs/redis.md has them.
RULES = ["~afterword:*", "&afterword:*", "+@all", "-@dangerous", "+info"]


@pytest.mark.parametrize("shape", ["sentinel", "cluster"])
async def test_a_failover_during_streaming_costs_no_word_and_no_attempt(tmp_path, folder, user, shape):
    with closing(start_redis(tmp_path, shape)) as redis, Stack(redis, folder, lease=4) as stack:
        hub, _ = stack.hub(wait=False), stack.worker(wait=False)
        stack.ready()
        async with AsyncExitStack() as sockets:
            clients = [await sockets.enter_async_context(hub.client(f"{user}-{n}")) for n in range(24)]
            views = [await client.subscribe() for client in clients]
            runs = [await client.submit("play", [["count", 0, 300, 0.02]]) for client in clients]
            for view, run in zip(views, runs, strict=True):
                await view.sees(run, lambda it: len(it["text"]) > 20)
            max(redis.primaries, key=lambda server: len(server.client.keys("*:log"))).kill()
            ended = await asyncio.gather(
                *(view.ended(run, 80) for view, run in zip(views, runs, strict=True))
            )
            assert {(run["state"], run["attempt"], run["text"]) for run in ended} == {
                ("completed", 1, tokens(0, 300))
            }
            assert any(len(view.snapshots) > 1 for view in views), "a new primary is a new epoch"
            await until(hub.has_redis, "a replica to take over")
            for client, view in zip(clients, views, strict=True):
                assert (await view.ended(await client.submit("echo", "After.")))["text"] == "After."
                assert not view.epoch.startswith("stored"), "it follows a log again"


async def test_valkey_with_tls_and_an_acl_user_held_to_its_prefix(tmp_path, folder, user):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    tls = ["--tls-port", port, "--tls-auth-clients", "no"]
    tls += ["--tls-cert-file", tmp_path / "server.pem", "--tls-key-file", tmp_path / "server.pem"]
    password = "p@ss:w/rd#?"
    url = f"rediss://chat:{password}@127.0.0.1:{port}/3?ssl_ca_certs={tmp_path}/ca.pem"
    with (
        closing(Single(tmp_path, *tls, valkey=True)) as redis,
        Stack(redis, folder, redis_url=url, prefix="afterword") as stack,
    ):
        redis.servers[0].client.execute_command("ACL", "SETUSER", "chat", "on", f">{password}", *RULES)
        hub, worker = stack.hub(wait=False), stack.worker(wait=False)
        stack.ready()
        async with hub.client(user) as client:
            view = await client.subscribe()
            assert (await view.ended(await client.submit("attached", [["count", 0, 50, 0.01]])))[
                "text"
            ] == tokens(0, 50)
        assert redis.servers[0].client.acl_log() == []
        assert password not in hub.log + worker.log


async def test_a_cluster_with_an_acl_user_held_to_its_prefix(tmp_path, folder, user):
    with closing(start_redis(tmp_path, "cluster")) as redis:
        for server in redis.servers:
            server.client.execute_command("ACL", "SETUSER", "chat", "on", ">secret", *RULES)
        url = redis.url.replace("://", "://chat:secret@")
        with Stack(redis, folder, redis_url=url, prefix="afterword") as stack:
            hub, _ = stack.hub(wait=False), stack.worker(wait=False)
            stack.ready()
            assert (await hub.ended(user, await hub.submit(user, "echo", "Hello.")))["text"] == "Hello."
        assert [entry for server in redis.servers for entry in server.client.acl_log()] == []
