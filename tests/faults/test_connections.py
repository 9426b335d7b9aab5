import asyncio
import re
import socket
from contextlib import AsyncExitStack

import psutil
import pytest

from tests.harness.agents import tokens
from tests.harness.client import Client
from tests.harness.processes import until
from tests.harness.relay import Relay
from tests.harness.stack import token


async def metric(hub, name):
    found = re.search(rf"^{re.escape(name)} (\S+)$", (await hub.http("GET", "/metrics")).text, re.MULTILINE)
    return float(found[1]) if found else 0


async def metric_is(hub, name, value):
    return await metric(hub, name) == value


async def test_three_hundred_sockets_submit_at_once(hub, user):
    async with AsyncExitStack() as sockets:
        clients = [await sockets.enter_async_context(hub.client(f"{user}-{n}")) for n in range(300)]
        views = await asyncio.gather(*(client.subscribe() for client in clients))
        runs = await asyncio.gather(*(client.submit("echo", str(n)) for n, client in enumerate(clients)))
        texts = [(await view.ended(run))["text"] for view, run in zip(views, runs, strict=True)]
    assert texts == [str(n) for n in range(300)]


async def test_the_hub_notices_a_black_hole_and_the_client_resumes(stack, user, board):
    hub, _ = stack.hub(wait=False, heartbeat=1), stack.worker(wait=False)
    stack.ready()
    async with Relay(hub.port) as relay, Client(relay.url, token(user)) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Before, ", ["gate", "go"], "in the dark."])
        await view.sees(run, lambda it: it["text"])
        relay.black_hole()
        board.open("go")
        await until(lambda: metric_is(hub, "afterword_connections", 0))
        client.cut()
    async with hub.client(user) as client:
        await client.subscribe(view=view)
        assert (await view.ended(run))["text"] == "Before, in the dark."
    assert len(view.snapshots) == 1


async def test_pings_and_pongs_keep_a_silent_socket_open(stack, user):
    hub = stack.hub(heartbeat=1)
    async with hub.client(user) as client:
        await asyncio.sleep(3.5)
        await asyncio.wait_for(await client.socket.ping(b"mine"), 30)
        await client.ok("ping")


async def test_a_stalled_reader_is_skipped_and_catches_up(stack, user):
    hub, _ = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    async with AsyncExitStack() as sockets:
        stalled = [await sockets.enter_async_context(hub.client(user)) for _ in range(3)]
        views = [await client.subscribe() for client in stalled]
        for client in stalled:
            client.socket.transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16
            )
            client.socket.transport.pause_reading()
        async with hub.client(user) as healthy:
            view = await healthy.subscribe()
            run = await healthy.submit("play", [["flood", 2000, 10_000]])
            assert len((await view.ended(run))["text"]) == 20_000_000
        assert all(run not in it.runs or not it.runs[run]["ended_at"] for it in views)
        stalled[0].socket.transport.resume_reading()
        assert await views[0].ended(run) == view.runs[run]
        assert await metric(hub, 'afterword_slow_sockets_total{outcome="caught_up"}') >= 1
        for client in stalled:
            client.cut()


@pytest.mark.parametrize("limits", [{"stall_timeout": 0.5}, {"heartbeat": 2, "stall_timeout": 5}], ids=str)
async def test_a_reader_that_never_drains_is_dropped(stack, user, limits):
    hub, _ = stack.hub(wait=False, **limits), stack.worker(wait=False)
    stack.ready()
    async with hub.client(user) as client:
        await client.subscribe()
        client.socket.transport.pause_reading()
        await hub.submit(user, "play", [["flood", 2000, 10_000]])
        port, process = client.socket.local_address[1], psutil.Process(hub.pid)
        await until(lambda: port not in [it.raddr.port for it in process.net_connections() if it.raddr])
        await until(lambda: metric_is(hub, "afterword_connections", 0))
        client.cut()


async def test_twice_the_answer_is_about_twice_the_bytes(hub, user):
    sizes = []
    for length in (200, 400):
        async with hub.client(user) as client:
            view = await client.subscribe(str(length))
            run = await client.submit("play", [["flood", length, 1000]], session=str(length))
            await view.ended(run)
        sizes.append(len(str(client.frames)))
    assert 1.8 < sizes[1] / sizes[0] < 2.1


async def test_a_thousand_visits_leave_nothing_behind(stack, user):
    hub = stack.hub()

    async def visit(number):
        async with hub.client(f"{user}-{number % 50}") as client:
            await client.subscribe(f"s{number}")
            if number % 2:
                client.cut()

    async def left_behind():
        await until(lambda: metric_is(hub, "afterword_connections", 0))
        await until(lambda: not stack.redis.channels(f"{stack.prefix}:*:db0:[0-9a-f]*"), "unsubscribing")
        lasting = [
            key
            for it in stack.redis.primaries
            for key in it.client.keys(f"{stack.prefix}:*")
            if it.client.ttl(key) == -1
        ]
        return (
            await metric(hub, "afterword_sessions_followed"),
            {key[-4:] for key in lasting},
            stack.sql("SELECT key FROM afterword_user"),
        )

    await asyncio.gather(*map(visit, range(50)))
    before, files = await left_behind(), psutil.Process(hub.pid).num_fds()
    for start in range(0, 1000, 20):
        await asyncio.gather(*map(visit, range(start, start + 20)))
    assert await left_behind() == before == (0, {"mark"}, [])
    assert psutil.Process(hub.pid).num_fds() < files + 20  # the database may have more connections


async def test_sigterm_tells_clients_to_reconnect_and_they_resume_elsewhere(stack, user, board):
    leaving, staying = stack.hub("--processes", "2", wait=False), stack.hub(wait=False)
    stack.worker(wait=False)
    stack.ready()
    assert len(psutil.Process(leaving.pid).children()) == 2
    async with leaving.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["count", 0, 200, 0.005], ["gate", "go"]])
        await view.sees(run, lambda it: it["text"])
        await until(lambda: leaving.log.count("hub is ready") == 2)
        leaving.terminate()
        assert await client.closed() == 4000
    assert await leaving.exited() == 0
    assert "Traceback" not in leaving.log
    board.open("go")
    async with staying.client(user) as client:
        await client.subscribe(view=view)
        assert (await view.ended(run))["text"] == tokens(0, 200)
