"""Tool calls and questions, as a client on a real socket sees them. `user` doubles as a fresh name."""

import asyncio
import json
import subprocess

import pytest

from tests.harness.processes import until
from tests.harness.stack import AFTERWORD
from tests.tools.service import DROP


def states(run):
    return [call["state"] for call in run["tools"]]


async def logged(worker, run):
    def lines():
        whole = worker.log.split("\n")[:-1]
        return [json.loads(line) for line in whole if run in line and "tool call ended" in line]

    return await until(lines, "the call's log line")


async def answer_of(hub, user, *steps, agent="plain"):
    return await hub.ended(user, await hub.submit(user, agent, steps))


async def test_a_prompt_tool_is_ok_and_the_agent_has_its_value(hub, service, user):
    service.replies[user] = "42"
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await view.ended(await client.submit("plain", [["fetch", user]]))
    assert run["text"] == "ok '42'\n"
    started, ended = view.of(run["id"], "tool.started", "tool.ended")
    assert (started["call"], started["tool"], started["label"]) == ("c1", "fetch", "Fetching…")
    assert (ended["call"], ended["state"], ended["stale"], ended["partial"]) == ("c1", "ok", False, False)


async def test_a_tool_that_never_returns_times_out_and_the_agent_still_answers(hub, worker, service, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await view.ended(await client.submit("brief", [["fetch", user]]))
        await until(lambda: service.hung_up[user], "the tool's connection to close")
    assert (run["state"], run["text"], states(run)) == ("completed", "tool_timeout None\n", ["tool_timeout"])
    assert run["tools"][0]["elapsed"] > 2.9 and service.requests[user] == 1
    assert "too late" not in str(client.frames) and await hub.run(user, run["id"]) == run
    [line] = await logged(worker, run["id"])
    assert (line["tool"], line["deadline"], line["canceled_by"]) == ("fetch", 3, "tool_timeout")
    assert line["level"] == "warning" and 0 < line["budget_left"] < 5.1


@pytest.mark.parametrize("cause", ["user_canceled", "disconnected"])
async def test_stopping_or_leaving_cancels_the_call(hub, worker, service, user, cause):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("clingy", [["wait", user]])
        await view.sees(run, lambda it: it["tools"] and service.requests[user])
        if cause == "user_canceled":
            await client.ok("cancel", run=run)
    await until(lambda: service.hung_up[user], "the tool's connection to close")
    ended = await hub.ended(user, run)
    assert (ended["state"], ended["cause"], states(ended)) == ("canceled", cause, ["user_canceled"])
    [line] = await logged(worker, run)
    assert (line["canceled_by"], line["tries"], service.requests[user]) == (cause, 1, 1)


async def test_a_write_whose_connection_drops_is_unknown_until_confirmed(hub, service, user):
    service.replies[user] = DROP
    service.hidden.add(user)
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await view.ended(await client.submit("plain", [["order", user], ["order", user]]))
        assert (run["text"], states(run)) == ("unknown None\nunknown None\n", ["unknown"])
        service.hidden.remove(user)
        await view.sees(run["id"], lambda it: states(it) == ["ok"])
    assert [event["state"] for event in view.of(run["id"], "tool.ended")] == ["unknown", "ok"]
    assert states(await hub.run(user, run["id"])) == ["ok"] and len(service.commits(user)) == 1


async def test_a_write_that_is_stopped_is_unknown_until_confirmed(hub, service, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("plain", [["order", user]])
        await until(lambda: service.commits(user))
        await client.ok("cancel", run=run)
        await view.sees(run, lambda it: states(it) == ["ok"])
    ends = [(event["type"], event["state"]) for event in view.of(run, "tool.ended", "run.ended")]
    assert ends == [("tool.ended", "unknown"), ("run.ended", "canceled"), ("tool.ended", "ok")]


async def test_a_completed_write_is_not_repeated_in_its_run(hub, service, user):
    service.replies[user] = 1
    for _ in range(2):
        run = await answer_of(hub, user, ["order", user], ["order", user])
        assert (run["text"], states(run)) == ("ok Receipt(number=1)\n" * 2, ["ok"])
    first, second = service.commits(user)
    assert first != second


async def test_a_blocking_tool_times_out_while_it_still_blocks(hub, service, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("plain", [["block", user], ["pause", f"{user} end"]])
        await view.sees(run, lambda it: it["text"] == "tool_timeout None\n")
        service.replies[user] = "released"
        await until(lambda: service.requests[f"{user} canceled=True"], "the thread to finish")
        service.replies[f"{user} end"] = True
        ended = await view.ended(run)
    assert ended["tools"][0]["message"] == "begun" and "too late" not in str(client.frames)


async def test_an_agent_that_swallows_cancellation_can_neither_speak_nor_write(hub, service, user):
    run = await hub.ended(user, await hub.submit(user, "stubborn", user))
    await until(lambda: service.requests[user], "the agent to finish")
    assert (run["state"], run["text"]) == ("timed_out", "in time")
    assert await hub.run(user, run["id"]) == run and not service.commits(user)


async def test_the_user_is_reassured_while_a_slow_tool_works(hub, service, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("chatty", [["wait", user]])
        await until(lambda: view.of(run, "tool.started", "progress")[1:] and view.of(run)[-1].get("auto"))
        service.replies[user] = "done"
        assert (await view.ended(run))["text"] == "ok 'done'\n"


async def test_exception_text_goes_to_the_log_and_not_to_clients(hub, worker, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await view.ended(await client.submit("plain", [["broken"]]))
    assert states(run) == ["upstream_error"] and "hunter2" not in str(client.frames)
    [line] = await logged(worker, run["id"])
    assert "hunter2" in line["error"] and line["status"] == 503


async def test_the_cache_is_one_users_and_is_erased_with_them(hub, deployment, service, user):
    service.replies[user] = 5
    await answer_of(hub, user, ["cached", user])
    service.replies[user] = "down"
    run = await answer_of(hub, user, ["cached", user])
    assert run["text"] == "connection_failed Receipt(number=5)\n" and run["tools"][0]["stale"]
    assert (await answer_of(hub, "someone else", ["cached", user]))["text"] == "connection_failed None\n"

    del service.replies[user]
    await hub.submit(user, "plain", [["cached", user]])
    await until(lambda: service.requests[user] == 4)
    assert (await hub.http("DELETE", "/v1/user", user, backend=True)).status < 300
    service.replies[user] = 6
    await answer_of(hub, "someone else", ["cached", user])
    sql = "SELECT DISTINCT u.name FROM afterword_cached c LEFT JOIN afterword_user u ON u.key = c.user_key"
    assert deployment.sql(sql) == [("someone else",)]


async def test_a_question_survives_a_reload_and_pauses_the_budget(hub, user):
    async with hub.client(user) as laptop:
        view = await laptop.subscribe()
        run = await laptop.submit("plain", [["ask", "Pay?", 100], ["ask", "Again?", 0.3]])
        before = await view.sees(run, lambda it: it["state"] == "waiting")
    async with hub.client(user) as phone:
        view = await phone.subscribe()
        assert view.runs[run]["question"] == before["question"]
        answer = {"run": run, "question": before["question"]["question"]}
        assert await phone.refused("answer", **answer, value="maybe") == "bad_request"
        await phone.ok("answer", **answer, value="yes")
        assert await phone.refused("answer", **answer, value="no") == "conflict"
        ended = await view.ended(run)
    assert ended["text"] == "yes\nunanswered\n" and ended["deadline_at"] > before["deadline_at"] + 0.29


async def test_timeouts_change_without_a_release(hub, deployment, user):
    async def command(*words):
        options = {"env": deployment.environment(), "capture_output": True, "text": True}
        return await asyncio.to_thread(subprocess.run, [*AFTERWORD, "timeouts", *words], **options)

    async def admin(path):
        return (await hub.http("GET", f"/v1/admin/{path}", backend=True)).json

    async def times_of_wait():
        return next(it for it in (await admin("tools"))["tools"] if it["tool"] == "wait")

    async def call_is_counted():
        return (await times_of_wait())["calls"] > calls

    assert "Did you mean wait?" in (await command("set", "wiat=1")).stderr
    assert "0.2 (code: 100)" in (await command("set", "wait=200ms", "plain.detach_after=none")).stdout
    assert await admin("timeouts") == {"tools": {"wait": 0.2}, "agents": {"plain": {"detach_after": None}}}
    calls = (await times_of_wait())["calls"]

    async def is_in_force():
        run = await hub.run(user, await hub.submit(user, "plain", [["wait", user]]), wait=1)
        await hub.http("POST", f"/v1/runs/{run['id']}/cancel", user)
        return states(run) == ["tool_timeout"] and run

    assert (await until(is_in_force))["detach_at"] is None
    await until(call_is_counted)
    times = await times_of_wait()
    assert (times["timeout"], times["declared_timeout"]) == (0.2, 100) and times["p99"] > 0.19
    await command("reset", "--all")
    assert await admin("timeouts") == {"tools": {}, "agents": {}}


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ({"tools": {"wait": -1}}, "tools.wait"),
        ({"tools": {"wait": True}}, "tools.wait"),
        ({"tool": {"wait": 1}}, "tool"),
        ({"agents": {"plain": {"deadline": None}}}, "agents.plain.deadline"),
        ({"agents": {"plain": {"detach": 1}}}, "agents.plain.detach"),
        ({"agents": {"plain": {"deadline": 5, "reserve": 5}}}, "reserve must be less"),
    ],
)
async def test_bad_timeouts_are_refused(hub, body, fault):
    response = await hub.http("PUT", "/v1/admin/timeouts", body=body, backend=True)
    assert response.code == "bad_request" and fault in response.text


async def test_only_the_operator_changes_timeouts(hub, user):
    assert (await hub.http("PUT", "/v1/admin/timeouts", user, {})).code == "forbidden"
