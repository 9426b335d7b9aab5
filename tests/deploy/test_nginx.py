import asyncio
import os
import shutil
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.harness.agents import tokens
from tests.harness.client import View
from tests.harness.processes import ROOT, free_port, until
from tests.harness.sse import event_stream
from tests.harness.stack import Hub, token

IDLE_LIMIT = 3


@pytest.fixture
def deployment(stack, tmp_path):
    """The shipped config, with a short idle limit, in front of two hubs."""
    stack.settings |= {"heartbeat": 1.5, "drain_timeout": 0.2}
    hubs = [stack.hub(wait=False) for _ in range(2)]
    for start in (stack.worker, stack.worker, stack.notifier):
        start(wait=False)
    port = free_port()
    site = (ROOT / "examples/nginx/afterword.conf").read_text()
    changes = {
        ":8700": f":{hubs[0].port}",
        ":8701": f":{hubs[1].port}",
        "listen 80": f"listen 127.0.0.1:{port}",
    }
    for shipped, here in (changes | {"75s": f"{IDLE_LIMIT}s", "fail_timeout=2s": "max_fails=0"}).items():
        assert shipped in site
        site = site.replace(shipped, here)
    paths = "".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    top = f"daemon off; master_process off; pid {tmp_path}/pid; error_log stderr notice; events {{}}"
    (tmp_path / "nginx.conf").write_text(f"{top} http {{ access_log off; {paths} {site} }}")
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    nginx = Hub([program, "-e", "stderr", "-c", tmp_path / "nginx.conf"], tmp_path / "log", port=port)
    nginx.ready = "nginx/"
    stack.ready()
    yield nginx.start()
    nginx.kill()


async def test_heartbeats_hold_a_silent_run_past_the_proxys_idle_limit(deployment, user, board):
    streamed = View()
    async with (
        deployment.client(user, origin=deployment.url) as client,
        event_stream(deployment.url, token(user), streamed),
    ):
        view = await client.subscribe()
        run = await client.submit("play", ["Unbuffered, ", ["gate", "go"], "and still here."])
        await streamed.sees(run, lambda it: it["text"])
        await asyncio.sleep(IDLE_LIMIT + 1.5)
        board.open("go")
        assert (
            (await view.ended(run))["text"]
            == (await streamed.ended(run))["text"]
            == "Unbuffered, and still here."
        )


async def test_a_rolling_restart_of_every_role_loses_no_run(stack, deployment, user, board):
    steps = [["count", 0, 100, 0.01], ["gate", "go"], "end"]
    runs = {f"s{n}": await deployment.submit(user, "once", steps, session=f"s{n}") for n in range(10)}
    codes = []

    async def follow(session):
        view, run = View(), runs[session]
        while not view.runs.get(run, {}).get("ended_at"):
            client = deployment.client(user)
            with suppress(ConnectionClosed, ConnectionError, InvalidStatus):  # it met a hub on its way out
                async with client:
                    await client.subscribe(session, view)
                    await until(
                        lambda c=client: c.socket.close_code or view.runs[run]["ended_at"], timeout=100
                    )
                    codes.append(client.socket.close_code)
            await asyncio.sleep(0.3)
        return await view.ended(run)

    following = asyncio.gather(*map(follow, runs))
    await until(lambda: len(board.notes("starts")) == 10)
    for process in stack.processes:
        process.terminate()
        assert await process.exited() == 0
        await until(process.start(wait=False).is_ready)
    board.open("go")
    assert {(run["state"], run["text"]) for run in await following} == {("completed", tokens(0, 100) + "end")}
    assert set(codes) == {4000, None}
