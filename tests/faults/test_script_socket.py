import asyncio
from contextlib import closing

import pytest

from afterword.core.errors import Refused
from afterword.store.redis import store as store_module
from afterword.live.connection import taken_over
from afterword.store.redis.store import open_store
from afterword.store.sessions.log import read_snapshot
from tests.harness.processes import PATIENCE, until
from tests.harness.relay import Relay
from tests.harness.servers import Single, start_redis
from tests.harness.stack import Stack


@pytest.fixture
async def relay(tmp_path):
    with closing(Single(tmp_path)) as redis:
        async with Relay(redis.servers[0].port) as relay:
            relay.config = Stack(redis, tmp_path, redis_url=f"redis://127.0.0.1:{relay.port}").config()
            yield relay


@pytest.fixture
async def store(relay):
    async with open_store(relay.config) as store:
        await until(lambda: store.script_socket.call("PING"))
        yield store


async def test_a_canceled_call_leaves_the_others_their_own_replies(store):
    calls = [asyncio.create_task(store.script_socket.call("ECHO", number)) for number in range(5)]
    await asyncio.sleep(0)
    calls.pop(1).cancel()
    assert await asyncio.gather(*calls) == [b"0", b"2", b"3", b"4"]


async def test_a_call_survives_forgotten_scripts_and_a_cut_connection(store, relay):
    expected = await read_snapshot(store, "u", "s")
    await store.client.script_flush()
    assert await read_snapshot(store, "u", "s") == expected
    relay.drop()
    assert await read_snapshot(store, "u", "s") == expected
    await until(lambda: store.script_socket.call("PING"))


async def test_a_connection_that_has_gone_silent_is_replaced(store, relay, monkeypatch):
    relay.black_hole()
    with monkeypatch.context() as patch, pytest.raises(Refused, match="unavailable"):
        patch.setattr(store_module, "TIMEOUT", 0.1)
        await read_snapshot(store, "u", "s")
    async with asyncio.timeout(30):
        await until(lambda: store.script_socket.call("PING"))


@pytest.mark.parametrize("shape", ["single", "cluster"])
async def test_a_cancellation_at_any_turn_of_connecting_is_not_lost(tmp_path, shape):
    async def listen(store):
        async with taken_over(store.client, "key", asyncio.Protocol()):
            connected.set()
            await asyncio.Event().wait()

    connected, turns = asyncio.Event(), 0
    with closing(start_redis(tmp_path, shape)) as redis:
        async with open_store(Stack(redis, tmp_path).config()) as store:
            while turns < 200 or not connected.is_set():
                turns += 1
                listening = asyncio.create_task(listen(store))
                for _ in range(turns):
                    await asyncio.sleep(0)
                listening.cancel()
                await asyncio.wait([listening], timeout=PATIENCE)
                assert listening.cancelled()
