"""What waits in the queue, and what a job that goes wrong does to the others: nothing."""

import asyncio
import re

import pytest
from structlog.testing import capture_logs

from afterword.core.runs.submission import Submission
from afterword.store.opening import open_store
from afterword.store.profiles import read_user
from afterword.store.reading import read_run
from afterword.store.runs import submit
from tests.harness.processes import until
from tests.harness.stack import Stack


@pytest.fixture(scope="module")
def site(redis, folder):
    """One place for each agent's runs, so that a hook that took one would stop the agent."""
    with Stack(redis, folder, concurrency=1, hook_timeout=1) as stack:
        stack.hub(wait=False)
        stack.worker("tests.queue.app:app", wait=False)
        yield stack.ready()


async def test_queue_depth_counts_only_runs_that_wait_for_a_worker(site, user, board):
    hub = site.processes[0]

    async def depth():
        overview = (await hub.http("GET", "/v1/admin/overview", backend=True)).json
        metrics = (await hub.http("GET", "/metrics")).text
        return overview["queues"]["agent1"], float(re.search(r'depth{agent="agent1"} (\S+)', metrics)[1])

    running = await hub.submit(user, "agent1", [["gate", "go"]])
    await until(lambda: board.notes("starts"))
    waiting = [await hub.submit(user, "agent1", []) for _ in range(6)]
    assert await depth() == (6, 6)
    await hub.http("POST", f"/v1/runs/{waiting.pop()}/cancel", user)
    assert await depth() == (5, 5)
    board.open("go")
    assert {(await hub.ended(user, run))["state"] for run in (running, *waiting)} == {"completed"}
    assert await depth() == (0, 0)


async def test_a_hook_that_hangs_or_exits_stops_nothing_and_is_called_again(site, user, board):
    hub, worker = site.processes
    faults = ("hang", "block", "exit", "exit the thread")
    runs = [await hub.submit(user, "agent2", [fault]) for fault in faults]
    await until(lambda: all(board.notes(fault) for fault in faults), "each hook to be called")
    healthy = await hub.ended(user, await hub.submit(user, "agent2", ["Still here."]))
    await until(lambda: board.notes("ends") == [healthy["id"]])
    await until(lambda: "on_end took too long" in worker.log and "SystemExit: 3" in worker.log)
    board.open("mended")
    await until(lambda: set(board.notes("ends")) == {healthy["id"], *runs}, "each hook to be called again")
    assert worker.alive and all(len(board.notes(fault)) >= 2 for fault in faults)


async def test_an_exception_in_a_job_is_logged_and_the_worker_goes_on(site, user, board):
    hub, worker = site.processes
    await hub.submit(user, "agent3", [["gate", "go"]])
    await until(lambda: board.notes("starts"))
    damaged = await hub.submit(user, "agent3", [])
    site.sql(f"UPDATE afterword_item SET json = 'not JSON' WHERE run = '{damaged}'")
    board.open("go")
    [line, *_] = await until(lambda: [it for it in worker.log.splitlines() if "JSONDecodeError" in it])
    assert damaged in line
    assert (await hub.ended(user, await hub.submit(user, "agent3", ["Next."])))["text"] == "Next."


async def test_a_change_that_raises_is_internal_and_spares_those_that_share_its_transaction(stack, user):
    def faulty(scope):
        scope.user.unread = 7
        raise KeyError("oops")

    async with open_store(stack.config()) as store:
        with capture_logs() as logs:
            failure, accepted = await asyncio.gather(
                store.change(store.user_key(user), faulty, name=user),
                submit(store, Submission(user=user, session="s", agent="job"), is_job=True),
                return_exceptions=True,
            )
        assert (failure.code, (await read_run(store, accepted.run, user))["state"]) == ("internal", "running")
        assert (await read_user(store, user)).unread == 0
    [entry] = logs
    assert entry["event"] == "a change failed" and "KeyError" in entry["exception"]
