"""Real workers that are redeployed, killed, frozen and blocked."""

import asyncio
import json
from collections import Counter
from functools import partial
from itertools import pairwise

import pytest

from afterword.core.runs.fold import fold
from afterword.store.opening import open_store
from afterword.store.reading import read_stored
from tests.harness.processes import until

APP = "tests.durable.app:app"


def finished_steps(run):
    return run["text"].count(". ")


async def interrupt_each_step(stack, user, board, count, interrupt):
    """Gives the ended run, and all that a client saw of it."""
    hub, workers = stack.hub(wait=False), [stack.worker(APP, wait=False), stack.worker(APP, wait=False)]
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("steps", count)
        for step in range(count):
            await view.sees(run, lambda it, step=step: it["text"].endswith(f"Step {step}, take {step + 1}"))
            [worker] = [it for it in workers if it.pid == board.notes("calls")[-1]["pid"]]
            await interrupt(worker, lambda n=step + 2: view.sees(run, lambda seen: seen["attempt"] == n))
            await view.sees(run, lambda it, step=step: it["text"].endswith(f"Step {step}, take {step + 2}"))
            board.open(f"step{step}")
        ended = await view.ended(run)
    assert ended["text"] == "".join(f"Step {step}, take {step + 2}. " for step in range(count))
    assert [(it["tool"], it["state"]) for it in ended["tools"]] == [("look", "ok"), ("order", "ok")] * count
    assert Counter(it["step"] for it in board.notes("calls")) == dict.fromkeys(range(count), 2)
    assert board.notes("looks") == board.notes("orders") == list(range(count))

    screens, runs = [], {}
    for event in view.events:
        screens.append((runs := fold(runs, [event]))[run])
    for before, after in pairwise(screens):
        assert finished_steps(after) >= finished_steps(before) and len(after["tools"]) >= len(before["tools"])
    assert not stack.sql("SELECT 1 FROM afterword_journal")
    return ended, view


@pytest.mark.slow
async def test_ten_rolling_deploys_cost_only_the_calls_that_were_cut(stack, user, board):
    async def deploy(worker, taken_over):
        worker.terminate()
        await asyncio.gather(worker.exited(), taken_over())
        await asyncio.to_thread(worker.start)

    stack.settings |= {"drain_timeout": 0}
    ended, view = await interrupt_each_step(stack, user, board, 10, deploy)
    assert not view.of(ended["id"], "draft.reset")


@pytest.mark.slow
async def test_a_run_that_gets_further_outlives_any_number_of_lost_workers(stack, user, board):
    faults = iter(["kill", "freeze", "kill", "kill"])

    async def lose(worker, taken_over):
        getattr(worker, fault := next(faults))()
        await taken_over()
        await asyncio.to_thread(worker.thaw if fault == "freeze" else worker.start)
        if (
            fault == "freeze"
        ):  # until it hears that it was replaced, its attempt could call a tool that only reads
            await until(lambda: "this attempt has lost its run" in worker.log)

    stack.settings |= {"lease": 1.5}
    await interrupt_each_step(stack, user, board, 4, lose)


async def test_time_lost_to_a_hand_over_is_given_back_up_to_one_deadline(stack, user, board):
    hub, worker = stack.hub(wait=False), stack.worker(APP, wait=False, drain_timeout=0)
    stack.ready()
    run = await hub.submit(user, "hurried", 1)
    async with open_store(stack.config()) as store:

        def lose(seconds, _, record):
            record.deadline_at -= seconds
            return record.deadline_at

        async def lose_and_hand_over(seconds, attempt):
            await until(lambda: len(board.notes("calls")) == attempt)
            before = await store.change_run(run, store.user_key(user), partial(lose, seconds))
            worker.terminate()
            await worker.exited()
            await asyncio.to_thread(worker.start)
            await until(lambda: len(board.notes("calls")) == attempt + 1)
            return (await read_stored(store, run)).run.deadline_at - before

        first, second = await lose_and_hand_over(35, 1), await lose_and_hand_over(35, 2)
    assert first > 35 and first + second == pytest.approx(60, abs=0.01)


async def test_a_parked_run_needs_no_worker_and_no_upkeep(stack, user, board):
    hub, worker = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    week = 7 * 86400
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit(
            "durable", ["Before. ", ["order", "a"], ["ask", "Go?", {"timeout": week}], " After."]
        )
        await until(lambda: board.notes("halts"))
        worker.terminate()
        assert await worker.exited() == 0
        [(ready_at, process, wait)] = stack.sql(
            "SELECT ready_at, process, wake_at - asked_at FROM afterword_run"
        )
        assert (ready_at, process, round(wait)) == (None, None, week)
        await asyncio.to_thread(worker.start)
        assert ((waiting := await hub.run(user, run))["state"], waiting["attempt"]) == ("waiting", 1)
        await client.ok("answer", run=run, question="q1", value="Yes.")
        ended = await view.ended(run)
    assert (ended["text"], board.notes("orders")) == ("Before. Yes. After.", ["a"])
    assert not view.of(run, "parts.revised", "draft.reset") and len(view.of(run, "question")) == 1


async def test_a_parked_question_times_out_into_the_agent(hub, user):
    run = await hub.submit(
        user, "durable", [["ask", "Go?", {"timeout": 1}], ["ask", "Go?", {"timeout": 0.01}]]
    )
    ended = await hub.ended(user, run)
    assert (ended["text"], [it["state"] for it in ended["parts"][::2]]) == (
        "unanswered" * 2,
        ["unanswered"] * 2,
    )


async def test_waiting_runs_give_up_their_places_up_to_a_bound(stack, user):
    hub, _ = stack.hub(wait=False), stack.worker(wait=False, concurrency=1, max_waiting_runs=2)
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        runs = [await client.submit("parallel", [["ask", "Go?", {}]]) for _ in range(4)]
        await view.sees(runs[2], lambda it: it["question"])
        assert (await hub.run(user, runs[3], wait=0.5))["state"] == "queued"
        await client.ok("answer", run=runs[0], question="q1", value="Yes.")
        assert (await view.ended(runs[0]))["text"] == "Yes."
        await view.sees(runs[3], lambda it: it["question"])


async def test_a_restart_keeps_one_question_and_owes_no_second_message(stack, user, board):
    hub, worker = stack.hub(wait=False), stack.worker(wait=False, drain_timeout=0)
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["order", "a"], ["ask", "Go?", {}]])
        await view.sees(run, lambda it: it["question"])
        [(owed_since,)] = stack.sql("SELECT news_at FROM afterword_run")
        worker.terminate()
        await worker.exited()
        await asyncio.to_thread(worker.start)
        await until(lambda: len(board.notes("starts")) == 2)
        await hub.run(user, run, wait=0.5)
        assert owed_since and stack.sql("SELECT news_at FROM afterword_run") == [(owed_since,)]
        await client.ok("answer", run=run, question="q1", value="Yes.")
        ended = await view.ended(run)
    assert (ended["state"], board.notes("orders"), len(view.of(run, "question"))) == ("completed", ["a"], 1)


async def test_other_runs_survive_a_blocking_call_and_the_log_names_it(stack, user, board):
    stack.settings |= {"lease": 1.5}
    hub, worker = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    neighbour = await hub.submit(
        user, "once", [["count", 0, 20, 0.01], ["look_for", "go"], "Done."], session="other"
    )
    await until(lambda: board.notes("looking"))
    blocker = await hub.submit(user, "play", [["block", "go"]])
    await until(lambda: "blocking code" in worker.log)
    await hub.run(user, neighbour, wait=4)
    board.open("go")
    assert [((it := await hub.ended(user, run))["state"], it["attempt"]) for run in (neighbour, blocker)] == [
        ("completed", 1)
    ] * 2
    assert (await hub.run(user, neighbour))["tools"][0]["state"] == "ok"
    [warning] = [
        json.loads(line) for line in worker.log.splitlines() if "blocking code" in line and blocker in line
    ]
    assert warning["agent"] == "play" and "tests/harness/agents.py:" in warning["line"]
