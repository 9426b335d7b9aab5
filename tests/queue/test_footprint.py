"""Small hosted plans allow 30 connections and 100 commands a second."""

import asyncio
from contextlib import closing

import pytest

from afterword.store.changes.transaction import LOOK_EVERY
from tests.harness.processes import until
from tests.harness.servers import Single
from tests.harness.smtp import Smtp
from tests.harness.stack import Stack
from tests.queue.app import AGENTS

pytestmark = pytest.mark.slow


async def test_three_processes_and_a_dozen_agents_fit_a_small_plan(tmp_path, user, board, folder):
    with closing(Single(tmp_path, "--maxclients", 20)) as redis, Smtp() as smtp:
        server = redis.servers[0].client
        server.ping()  # this takes one of the twenty
        with Stack(redis, folder, channels__email=smtp.url, notify_grace=0.1) as stack:
            hub = stack.hub(wait=False)
            stack.worker("tests.queue.app:app", wait=False)
            stack.notifier(wait=False)
            stack.ready()
            await hub.http("PUT", "/v1/contacts", user, {"email": "ada@example.com"}, backend=True)
            runs = await asyncio.gather(*(hub.submit(user, it, ["Done."], session=it) for it in AGENTS * 5))
            ended = await asyncio.gather(*(hub.ended(user, run) for run in runs))
            assert {(run["state"], run["attempt"]) for run in ended} == {("completed", 1)}
            await until(lambda: set(board.notes("ends")) == set(runs) and smtp.mails, "hooks and email")

            async with hub.client(user) as idle_tab:
                await idle_tab.subscribe(AGENTS[0])
                await asyncio.sleep(LOOK_EVERY)
                assert server.info("stats")["rejected_connections"] == 0, "twenty were not enough"
                server.config_resetstat()
                began = server.time()[0]
                await asyncio.sleep(2 * LOOK_EVERY)
                seconds = server.time()[0] - began
                # These counts include the commands that scripts run.
                calls = {name: it["calls"] for name, it in server.info("commandstats").items()}
            connections, rate = server.info("clients")["connected_clients"] - 1, sum(calls.values()) / seconds
            print(f"{connections} connections, {rate:.0f} commands a second")
            assert rate <= 100, calls
            for process in stack.processes:
                assert all('"level": "info"' in line for line in process.log.splitlines()), process.log
