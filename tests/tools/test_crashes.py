"""Writes, answers and timeouts when a worker is lost or cut off."""

import asyncio

from tests.harness.processes import until
from tests.harness.stack import Stack
from tests.tools.service import DROP

APP = "tests.tools.app:app"


async def states(hub, user, run):
    return [call["state"] for call in (await hub.run(user, run))["tools"]]


async def confirmed(hub, user, run):
    async def is_ok():
        return await states(hub, user, run) == ["ok"]

    await until(is_ok, "the write to be confirmed")


async def test_a_crash_repeats_no_write_and_no_question(redis, folder, service):
    with Stack(redis, folder, lease=2) as stack:
        hub, first = stack.hub(wait=False), stack.worker(APP, wait=False, env=service.env)
        stack.ready()
        service.replies["done"] = 1
        lost = await hub.submit("ann", "once", [["order", "lost"]])
        midway = await hub.submit("bob", "plain", [["order", "midway"]])
        done = await hub.submit("cy", "plain", [["ask", "Pay?", 100], ["order", "done"], ["pause", "gate"]])

        async def question():
            return (await hub.run("cy", done))["question"]

        answer = {"question": (await until(question))["question"], "value": "yes"}
        await hub.http("POST", f"/v1/runs/{done}/answer", "cy", answer)
        await until(lambda: all(service.requests[name] for name in ("lost", "midway", "gate")))
        first.kill()
        service.replies["gate"] = True
        await asyncio.to_thread(stack.worker, APP, env=service.env)

        ended = await hub.ended("ann", lost)
        assert (ended["cause"], ended["attempt"]) == ("worker_lost", 1)
        await confirmed(hub, "ann", lost)
        ended = await hub.ended("bob", midway)
        assert (ended["attempt"], ended["text"]) == (2, "ok Receipt(number=7)\n")
        await confirmed(hub, "bob", midway)
        ended = await hub.ended("cy", done)
        assert (ended["attempt"], ended["text"]) == (2, "yes\nok Receipt(number=1)\n")
        assert sorted(name for name, _ in service.orders) == ["done", "lost", "midway"]


async def test_a_run_that_kills_five_workers_is_given_up_and_has_written_once(stack, user, board):
    stack.settings |= {"lease": 1}
    hub, worker = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    run = await hub.submit(user, "play", [["order", "desk"], ["crash"]])
    for _ in range(5):
        await worker.exited()
        worker.start(wait=False)
    ended = await hub.ended(user, run)
    assert (ended["state"], ended["cause"], len(board.notes("starts"))) == ("failed", "worker_lost", 5)
    assert board.notes("orders") == ["desk"]
    assert (await hub.ended(user, await hub.submit(user, "echo", "Next.")))["text"] == "Next."


async def test_a_leaving_worker_hands_on_what_it_was_confirming(stack, service, user):
    hub, first = stack.hub(wait=False), stack.worker(APP, wait=False, env=service.env)
    stack.ready()
    service.replies[user] = DROP
    service.hidden.add(user)
    run = (await hub.ended(user, await hub.submit(user, "plain", [["order", user]])))["id"]
    first.terminate()
    second = stack.worker(APP, wait=False, env=service.env)
    assert await first.exited() == 0 and await states(hub, user, run) == ["unknown"]
    service.hidden.remove(user)
    await confirmed(hub, user, run)

    second.freeze()
    await hub.http("PUT", "/v1/admin/timeouts", body={"tools": {"wait": 0.1}}, backend=True)
    second.thaw()

    async def is_in_force():
        run = await hub.run(user, await hub.submit(user, "plain", [["wait", "never"]]), wait=1)
        await hub.http("POST", f"/v1/runs/{run['id']}/cancel", user)
        return run["text"] == "tool_timeout None\n"

    await until(is_in_force, "a change made while the worker was frozen")
