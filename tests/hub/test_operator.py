"""The routes behind the console."""

import asyncio
from urllib.parse import urlencode

import pytest

from afterword.core.errors import Refused
from afterword.core.runs.agent import AgentSpec, Budget
from afterword.core.timeouts import check_reserves, proposed_timeout
from afterword.store.retention import forget_old_bookkeeping
from tests.harness.clocked import clocked_hub
from tests.harness.processes import until
from tests.harness.smtp import Smtp


async def admin(hub, path, method="GET", body=None, **query):
    response = await hub.http(method, f"/v1/admin/{path}?{urlencode(query)}", body=body, backend=True)
    assert response.status == 200, response.text
    return response.json


async def all_pages(hub, **query):
    found, page = [], {"next": ""}
    while page["next"] is not None:
        page = await admin(hub, "runs", before=page["next"], **query)
        found += [it["run"] for it in page["runs"]]
    return found


async def test_any_run_is_found_once_by_user_agent_state_and_time(stack):
    hub, _ = stack.hub(), stack.worker()
    stuck = await hub.submit("cy", "play", [["gate", "never"]])
    failed = await hub.submit("ann", "play", [["raise", "The key is wrong."]])
    plain = [(user, await hub.submit(user, "echo", "Hi")) for user in ["ann", "bob:季"] * 6]
    times = {run: (await hub.ended(user, run))["created_at"] for user, run in plain}
    newest_first = sorted(times, key=lambda run: (times[run], run), reverse=True)

    assert await all_pages(hub, limit=5) == [*newest_first, failed, stuck]
    assert await all_pages(hub, user="bob:季", limit=4) == [
        it for it in newest_first if ("bob:季", it) in plain
    ]
    assert await all_pages(hub, q=" B:季 ") == await all_pages(hub, user="bob:季")
    assert [await all_pages(hub, q=q) for q in ('"CY"', '"c"', "_", "%")] == [[stuck], [], [], []]
    assert await all_pages(hub, user="c") == []
    assert await all_pages(hub, agent="play") == [failed, stuck]
    assert await all_pages(hub, state="live") == [stuck]
    [entry] = (await admin(hub, "runs", state="failed"))["runs"]
    assert entry["exception"] == {"type": "RuntimeError", "message": "The key is wrong."}
    assert [it["run"] for it in (await admin(hub, "runs", before=min(times.values())))["runs"]] == [
        failed,
        stuck,
    ]
    assert await admin(hub, f"runs/{failed}") == entry
    assert (await admin(hub, "overview"))["oldest_live"]["run"] == stuck
    assert "RuntimeError" not in str(await hub.run("ann", failed))
    assert (await hub.http("GET", "/v1/admin/runs?before=yesterday", backend=True)).code == "bad_request"


async def test_a_timeline_keeps_its_times_its_lost_calls_and_its_deliveries(stack, user, board):
    with Smtp() as smtp:
        stack.settings |= {"lease": 1, "notify_grace": 0, "channels__email": smtp.url}
        hub, worker, _ = stack.hub(wait=False), stack.worker(wait=False), stack.notifier(wait=False)
        stack.ready()
        await hub.http("PUT", "/v1/contacts", user, {"email": "ada@example.com"}, backend=True)
        run = await hub.submit(user, "play", [["look_for", "go"], ["order", "desk"], "Done."])

        async def calls():
            return (await admin(hub, f"runs/{run}/timeline"))["tools"]

        async def sent():
            return (await admin(hub, "deliveries", state="sent", q=run))["deliveries"]

        await until(calls)
        worker.kill()
        board.open("go")
        worker.start(wait=False)
        ended = await hub.ended(user, run)
        before = await calls(), await until(sent)
    stack.close()
    async with clocked_hub(stack, worker=False) as hub:
        await hub.advance(40 * 86400)
        await forget_old_bookkeeping(hub.store)
        assert (await calls(), await sent()) == before
    assert [(it["tool"], it["state"]) for it in before[0]] == [
        ("look_for", "tool_failed"),
        ("look_for", "ok"),
        ("order", "ok"),
    ]
    times = [ended["created_at"], *(it["began_at"] for it in before[0]), ended["ended_at"]]
    assert times == sorted(times) and times[2] > times[1] + 0.5


async def test_pauses_outcomes_tokens_and_the_usual_end(stack, user, board):
    hub, worker = stack.hub(wait=False), stack.worker(wait=False, drain_timeout=0)
    stack.ready()
    steps = [["usage", {"prompt_tokens": 7, "completion_tokens": 2}], "Hi", ["count", 0, 1, 0.2]]
    for _ in range(5):
        assert (await hub.ended(user, await hub.submit(user, "play", steps)))["expected_at"] is None
    run = await hub.submit(user, "play", [["ask", "Go?", {}], ["on_attempt", 1, ["gate", "never"]]])
    asked = await hub.run(user, run)
    assert 0.2 <= asked["expected_at"] - asked["created_at"] < 30

    async def pauses():
        return [
            (it["kind"], it["ended_at"] is not None) for it in (await admin(hub, f"runs/{run}"))["pauses"]
        ]

    assert await until(pauses) == [("waiting", False)]
    await hub.http("POST", f"/v1/runs/{run}/answer", user, {"question": "q1", "value": "Yes"})
    worker.terminate()
    await worker.exited()
    assert await pauses() == [("waiting", True), ("no_worker", False)]
    assert {it["workers"] for it in (await admin(hub, "overview"))["agents"]} == {0}
    await asyncio.to_thread(worker.start)
    await hub.ended(user, run)
    assert await pauses() == [("waiting", True), ("no_worker", True)]

    async def counted():
        hours = [it for it in (await admin(hub, "statistics"))["hours"] if it["first_text_p50"]]
        return sum(it["outcomes"]["completed"] for it in hours) == 6 and hours

    hours = await until(counted)
    assert [sum(it[field] for it in hours) for field in ("input_tokens", "output_tokens")] == [35, 10]


async def test_a_sleep_is_not_taken_for_a_wait_for_the_user(clocked, user):
    run = await clocked.submit(user, "play", [["sleep", 600]])

    async def pauses():
        return [
            (it["kind"], it["ended_at"] is None) for it in (await admin(clocked, f"runs/{run}"))["pauses"]
        ]

    assert await until(pauses) == [("sleeping", True)]
    await clocked.advance(601)
    assert await pauses() == [("sleeping", False)]


async def test_saves_at_the_same_instant_all_hold(stack):
    hub = stack.hub()
    changes = [{"tools": {f"t{n}": n + 1}} for n in range(10)]
    changes += [{"agents": {"a": {"deadline": 9}}}, {"agents": {"a": {"detach_after": None}}}]
    await asyncio.gather(*(admin(hub, "timeouts", "PATCH", it) for it in changes))
    tools = {f"t{n}": n + 1 for n in range(10)}
    assert await admin(hub, "timeouts") == {
        "tools": tools,
        "agents": {"a": {"deadline": 9, "detach_after": None}},
    }
    del tools["t0"]
    reset = {"tools": {"t0": None}, "agents": {"a": None}}
    assert await admin(hub, "timeouts", "PATCH", reset) == {"tools": tools, "agents": {}}


async def test_a_reserve_must_fit_the_deadline_in_the_code(hub):
    for method in ("PATCH", "PUT"):
        body = {"agents": {"short": {"reserve": 3}}}
        refused = await hub.http(method, "/v1/admin/timeouts", body=body, backend=True)
        assert refused.json["error"]["message"] == "The reserve of short must be less than its deadline, 3 s."
    assert "short" not in (await admin(hub, "timeouts"))["agents"]


def test_a_reserve_that_a_release_has_overtaken_gets_half_and_blocks_no_other_change():
    old = {"tools": {}, "agents": {"a": {"reserve": 60}}}
    agents = [AgentSpec(name="a", budget=Budget(deadline=30))]
    assert agents[0].with_budget(old["agents"]["a"]).budget == Budget(deadline=30, reserve=15)
    check_reserves(old | {"tools": {"search": 5}}, old, agents)
    with pytest.raises(Refused, match="less than its deadline, 30 s"):
        check_reserves(old | {"agents": {"a": {"reserve": 40}}}, old, agents)


async def test_a_tool_that_always_fails_does_not_look_healthy(stack, user):
    hub, _ = stack.hub(wait=False), stack.worker("tests.tools.app:app", wait=False)
    stack.ready()
    await hub.ended(user, await hub.submit(user, "plain", [["broken"]] * 20))

    async def counted():
        return [it for it in (await admin(hub, "tools"))["tools"] if it["calls"] == 20]

    [tool] = await until(counted)
    assert (tool["errors"], tool["timeouts"], tool["proposed_timeout"]) == (20, 0, None)
    assert [proposed_timeout(3.1, calls, 1) for calls in (19, 20)] == [None, 5]
