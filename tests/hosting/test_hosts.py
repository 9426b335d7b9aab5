"""What platforms do to a deployment: wrong clocks, routers that cut silence, and a Redis that starts afresh."""

import sys
import time
from contextlib import closing

import aiohttp

from afterword.cli.admin.diagnosis import diagnose
from tests.harness.databases import new_database
from tests.harness.servers import Single
from tests.harness.stack import Stack, token

DAY = 86400


async def test_skewed_clocks_change_no_duration(stack, user):
    stack.settings["database_url"] = new_database(stack.folder, "postgresql")
    stack.program = [sys.executable, "-m", "tests.hosting.skewed"]
    hub = stack.hub(wait=False, env={"SKEW": "1000"})
    stack.worker(wait=False, env={"SKEW": str(-DAY)})
    stack.ready()
    began = time.time()
    async with hub.client(user) as client:
        view = await client.subscribe()
        steps = ["One. ", ["milestone", "Half."], ["progress", "Nearly."], ["ask", "More?", {}]]
        run = await client.submit("play", steps)
        question = (await view.sees(run, lambda it: it["question"]))["question"]["question"]
        await client.ok("answer", run=run, question=question, value="Two.")
        ended = await view.ended(run)
    job = await hub.submit(user, "job", external=True, backend=True, session="jobs")
    batch = {"batch": 1, "events": [{"type": "milestone", "message": "Half."}]}
    assert (await hub.http("POST", f"/v1/runs/{job}/events", user, batch, backend=True)).status == 200

    assert (ended["state"], ended["text"]) == ("completed", "One. Two.")
    stamps = {event["type"]: event["at"] for event in view.of(run) if "at" in event}
    stamps["a job's milestone"] = (await hub.run(user, job))["milestones"][0]["at"]
    assert {"run.started", "milestone", "run.ended"} < stamps.keys()
    assert {name: at for name, at in stamps.items() if not began - 60 < at < time.time() + 60} == {}

    running = [message for level, message in (await diagnose(stack.config()))["Running"] if level == "ok"]
    assert [message.partition(":")[0] for message in running] == ["hub", "worker"]


async def test_a_long_poll_keeps_talking_so_that_no_router_cuts_it(stack, user, board):
    hub, _ = stack.hub(wait=False, heartbeat=0.05), stack.worker(wait=False)
    stack.ready()

    async def poll(run, then):
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {token(user)}"}) as http,
            http.get(f"{hub.url}/v1/runs/{run}?wait=100") as response,
        ):
            assert (response.status, response.content_type) == (200, "application/json")
            assert await response.content.readexactly(3) == b"   "
            then()
            return await response.json()

    run = await hub.submit(user, "play", [["gate", "go"], "At last."])
    assert (await poll(run, lambda: board.open("go")))["text"] == "At last."
    run = await hub.submit(user, "play", [["gate", "never"]])
    interrupted = await poll(run, hub.terminate)
    assert (interrupted["id"], interrupted["ended_at"]) == (run, None)


async def test_a_redis_that_comes_back_empty_does_not_answer_unknown_agent(tmp_path, folder, user):
    with closing(Single(tmp_path)) as redis, Stack(redis, folder) as stack:
        hub, worker = stack.hub(wait=False), stack.worker(wait=False)
        stack.ready()
        worker.terminate()
        redis.servers[0].client.flushall()
        run = await hub.submit(user, "echo", "Again.")
        stack.worker()
        assert (await hub.ended(user, run))["text"] == "Again."
        refused = await hub.http("POST", "/v1/sessions/s/runs", user, {"agent": "nobody"})
        assert refused.code == "unknown_agent"
