"""What lies between a process and Redis fails, while Redis itself is well."""

import asyncio
from contextlib import closing

import pytest

from afterword.core.errors import Refused
from afterword.live.connection import taken_over
from afterword.live.redis import open_redis
from tests.harness.processes import PATIENCE, until
from tests.harness.relay import Relay
from tests.harness.servers import start_redis
from tests.harness.stack import Stack


@pytest.fixture
async def relay(server):
    async with Relay(server.port) as relay:
        relay.redis_url = f"redis://127.0.0.1:{relay.port}"
        yield relay


@pytest.fixture
async def relayed_hub(own, relay):
    hub = own.hub(wait=False, redis_url=relay.redis_url)
    await until(hub.is_ready)
    return hub


async def test_twelve_idle_seconds_break_nothing_and_log_no_error(own, user):
    hub, _ = own.hub(wait=False, lease=None), own.worker(wait=False, lease=None)
    own.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        await view.ended(await client.submit("echo", "Before."))
        await asyncio.sleep(12)
        run = await client.submit("play", ["After.", ["gate", "never"]])
        await view.sees(run, lambda it: it["text"])
        await client.ok("cancel", run=run)
        assert (await view.ended(run))["state"] == "canceled"
    for process in own.processes:
        assert all('"level": "info"' in line for line in process.log.splitlines()), process.log


async def test_a_deaf_hub_says_so_and_still_tells_of_an_ending(own, server, own_hub, user, board):
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Heard, ", ["gate", "go"], "missed."])
        await view.sees(run, lambda it: it["text"])
        server.client.execute_command("ACL", "SETUSER", "default", "-ssubscribe")
        own.redis.drop_subscribers()
        await until(lambda: own_hub.has_redis(False))
        board.open("go")
        assert (await view.ended(run))["text"] == "Heard, missed."
    assert len(view.snapshots) == 1
    server.client.execute_command("ACL", "SETUSER", "default", "+ssubscribe")
    await until(own_hub.has_redis)


@pytest.mark.parametrize("lost", [b"swallowed", b"run.ended"])
async def test_a_message_that_vanishes_is_read_from_the_log(own, relay, relayed_hub, user, lost):
    def censor(data):
        """Sends the message to a channel that nobody listens to."""
        parts = data.split(b"smessage")
        hidden = [
            part.replace(b":db0:", b":db_:") if lost in part and b"accepted" not in part else part
            for part in parts[1:]
        ]
        censored.extend(set(hidden) - set(parts))
        return b"smessage".join([parts[0], *hidden])

    censored, relay.censor = [], censor
    await until(own.worker(wait=False).is_ready)
    async with relayed_hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["swallowed", ["milestone", "then"], " and more"])
        assert (await view.ended(run))["text"] == "swallowed and more"
    assert censored
    assert len(view.snapshots) == 1


async def test_a_hub_that_dies_between_its_commit_and_the_log_hides_nothing(
    own_hub, relay, relayed_hub, user
):
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Good.", ["gate", "never"]])
        await view.sees(run, lambda it: it["text"])
        relay.black_hole()
        assert (await relayed_hub.http("POST", f"/v1/runs/{run}/detach", user)).status in (200, 503)
        relayed_hub.kill()
        await view.sees(run, lambda it: it["detached"] and it["text"] == "Good.")
        await client.ok("cancel", run=run)
        assert await view.ended(run) == await own_hub.run(user, run)
    assert len(view.snapshots) > 1


async def test_a_resume_brings_all_that_was_acknowledged(own, server, user):
    hub, worker = own.hub(wait=False), own.worker(wait=False)
    own.ready()
    worker.kill()
    async with hub.client(user) as client:
        view = await client.subscribe()
        await view.sees(await client.submit("echo", "First."), bool)
    server.client.config_set("maxmemory", 1)
    unlogged = await hub.submit(user, "echo", "Second.")
    server.client.config_set("maxmemory", 0)
    async with hub.client(user) as client:
        client.views["s"] = view
        reply = await client.ok("subscribe", session="s", epoch=view.epoch, after=view.seq)
        await until(lambda: (view.epoch, view.seq) == (reply["epoch"], reply["seq"]))
        assert unlogged in view.runs


async def test_a_log_whose_erasure_did_not_reach_redis_goes_once_it_can(
    own_hub, server, relay, relayed_hub, user
):
    await own_hub.ended(user, await own_hub.submit(user, "echo", "A secret."))
    assert server.client.keys("*:log")
    relay.black_hole()
    assert (await relayed_hub.http("DELETE", "/v1/sessions/s", user)).status == 200
    await until(lambda: not server.client.keys("*:log"), "the log to go")


async def test_a_canceled_call_leaves_the_others_their_own_replies(own):
    async with open_redis(own.config(), 1) as redis:
        calls = [asyncio.create_task(redis.ask(("ECHO", number))) for number in range(5)]
        await asyncio.sleep(0)
        calls.pop(1).cancel()
        assert await asyncio.gather(*calls) == [[b"0"], [b"2"], [b"3"], [b"4"]]


async def test_a_connection_that_has_gone_silent_is_replaced(own, relay):
    async with open_redis(own.config(redis_url=relay.redis_url), 1) as redis:
        relay.black_hole()
        with pytest.raises(Refused, match="unavailable"):
            await redis.ask(("PING",))
        await until(lambda: redis.is_up)
        assert await redis.ask(("ECHO", "back")) == [b"back"]


@pytest.mark.parametrize("shape", ["single", "cluster"])
async def test_a_cancellation_at_any_turn_of_connecting_is_not_lost(tmp_path, shape):
    async def listen(redis):
        async with taken_over(redis.client, "key", asyncio.Protocol()):
            connected.set()
            await asyncio.Event().wait()

    connected, turns = asyncio.Event(), 0
    with closing(start_redis(tmp_path, shape)) as servers:
        async with open_redis(Stack(servers, tmp_path).config(), 1) as redis:
            while turns < 200 or not connected.is_set():
                turns += 1
                listening = asyncio.create_task(listen(redis))
                for _ in range(turns):
                    await asyncio.sleep(0)
                listening.cancel()
                await asyncio.wait([listening], timeout=PATIENCE)
                assert listening.cancelled()
