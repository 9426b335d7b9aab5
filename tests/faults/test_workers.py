import asyncio

import pytest

from tests.harness.processes import until

LEASE = 2


@pytest.fixture
def crew(stack):
    """A hub, and two workers."""
    stack.settings |= {"lease": LEASE, "drain_timeout": 0.5}
    hub, workers = stack.hub(wait=False), [stack.worker(wait=False), stack.worker(wait=False)]
    stack.ready()
    return hub, {worker.pid: worker for worker in workers}


async def test_a_healthy_run_outlasts_three_leases_in_one_execution(crew, user, board):
    hub, _ = crew
    run = await hub.submit(user, "play", [["gate", "go"], "Done."])
    await hub.run(user, run, wait=3.2 * LEASE)
    board.open("go")
    assert (await hub.ended(user, run))["attempt"] == 1
    assert len(board.notes("starts")) == 1


async def test_another_worker_takes_over_from_a_killed_one(crew, user, board):
    hub, workers = crew
    steps = [
        ["on_attempt", 2, ["gate", "go"]],
        "Draft. ",
        ["ask", "Sure?", {}],
        ["on_attempt", 1, ["gate", "never"]],
    ]
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", steps)
        question = (await view.sees(run, lambda it: it["question"]))["question"]["question"]
        await client.ok("answer", run=run, question=question, value="Yes.")
        await view.sees(run, lambda it: it["text"] == "Draft. Yes.")
        workers[board.notes("starts")[0]["pid"]].kill()
        restarted = await view.sees(run, lambda it: it["attempt"] == 2)
        assert restarted["text"] == "Draft. Yes.", "the old draft stays until there is a new one"
        board.open("go")
        ended = await view.ended(run)
    assert (ended["state"], ended["text"]) == ("completed", "Draft. Yes.")
    assert (view.of(run, "draft.reset"), len(view.of(run, "question"))) == ([], 1)
    assert await hub.run(user, run) == ended


async def test_with_no_attempt_left_the_run_is_lost_and_keeps_its_draft(crew, user):
    hub, workers = crew
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("once", ["All I wrote.", ["gate", "never"]])
        await view.sees(run, lambda it: it["text"])
        for worker in workers.values():
            worker.kill()
        ended = await view.ended(run)
    assert (ended["state"], ended["cause"], ended["partial"]) == ("failed", "worker_lost", True)
    assert ended["text"] == ended["summary"] == "All I wrote."
    assert [item["run"] for item in (await hub.http("GET", "/v1/inbox", user)).json["items"]] == [run]


async def test_a_frozen_worker_that_wakes_after_being_replaced_writes_nothing(crew, user, board):
    hub, workers = crew
    steps = ["Draft", ["on_attempt", 1, ["gate", "woken"]], ["on_attempt", 1, ["write", " STALE"]]]
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [*steps, ["on_attempt", 2, ["gate", "go"]], "."])
        await view.sees(run, lambda it: it["text"])
        frozen = workers[board.notes("starts")[0]["pid"]]
        frozen.freeze()
        await view.sees(run, lambda it: it["attempt"] == 2)
        board.open("woken")
        frozen.thaw()
        await until(lambda: 1 in board.notes("halts"))
        await hub.run(user, run, wait=1.5 * LEASE)  # its successor is left in peace
        board.open("go")
        ended = await view.ended(run)
    assert (ended["state"], ended["text"], ended["attempt"]) == ("completed", "Draft.", 2)
    assert "STALE" not in str(view.of(run, "draft.delta"))


async def test_sigterm_hands_a_run_on_without_spending_an_attempt(crew, user, board):
    hub, workers = crew
    run = await hub.submit(user, "once", ["Whole", ["on_attempt", 1, ["gate", "never"]], " answer."])
    leaving = workers[(await until(lambda: board.notes("starts")))[0]["pid"]]
    leaving.terminate()
    ended, code = await asyncio.gather(hub.ended(user, run), leaving.exited())
    assert (ended["state"], ended["text"], code) == ("completed", "Whole answer.", 0)
    assert "Traceback" not in leaving.log


async def test_a_draining_worker_finishes_what_it_can_and_takes_nothing_new(stack, user, board):
    hub, worker = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    run = await hub.submit(user, "play", [["gate", "go"], "Done."])
    await until(lambda: board.notes("starts"))
    worker.terminate()
    await hub.run(user, run, wait=0.5)
    later = await hub.submit(user, "echo", "Later.", session="other")
    board.open("go")
    assert (await hub.ended(user, run))["attempt"] == 1
    assert await worker.exited() == 0
    assert (await hub.run(user, later))["state"] == "queued"
    stack.worker()
    assert (await hub.ended(user, later))["text"] == "Later."


async def test_a_question_outlives_a_deploy_and_its_first_id_can_still_be_answered(stack, user):
    hub, worker = stack.hub(wait=False), stack.worker(wait=False, drain_timeout=0)
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["ask", "How much?", {"choices": [1.0, 2.5]}]])
        first = (await view.sees(run, lambda it: it["question"]))["question"]
        worker.terminate()
        await worker.exited()
        assert (await hub.run(user, run))["question"] == first
        worker.start()
        await view.sees(run, lambda it: it["attempt"] == 2 and it["question"])
        await client.ok("answer", run=run, question=first["question"], value=1)
        assert (await view.ended(run))["text"] == "1"


async def test_a_worker_that_saves_keeps_all_its_runs_though_its_heartbeat_is_late(stack, user, board):
    stack.settings["lease"] = LEASE
    hub, _ = stack.hub(wait=False), stack.worker(wait=False, lease=60)  # which makes its heartbeats rare
    stack.ready()
    steps = [step for n in range(40) for step in (["milestone", str(n)], ["count", n, n + 1, 0.1])]
    quiet = await hub.submit(user, "once", [["gate", "go"]], session="other")
    run = await hub.submit(user, "once", steps)
    while not (found := await hub.run(user, run, wait=0.1))["ended_at"]:
        stack.sql("UPDATE afterword_process SET alive_until = 0")
    board.open("go")
    assert {(it["state"], it["attempt"]) for it in (found, await hub.ended(user, quiet))} == {
        ("completed", 1)
    }
