"""Browser tools, signals and sleep between a real worker and real clients."""

import asyncio
import re

import pytest

from afterword.client import connect
from tests.harness.stack import Stack, token

APP = "tests.runs.pages_app:app"


@pytest.fixture(scope="module")
def deployment(redis, folder):
    with Stack(redis, folder, drain_timeout=0) as stack:
        stack.the_hub, stack.the_worker = stack.hub(wait=False), stack.worker(APP, wait=False)
        yield stack.ready()


@pytest.fixture
def hub(deployment):
    return deployment.the_hub


async def deploy(deployment):
    deployment.the_worker.terminate()
    await deployment.the_worker.exited()
    deployment.the_worker.start(False)  # not in a thread, as it would die with that


async def sees(session, run, condition):
    return await anext(it async for it in session.watch(run) if condition(it))


async def test_every_signal_arrives_in_order_and_none_is_stored(deployment, hub, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("chatter", 2000)
        waiting = await view.sees(run, lambda it: it["question"])
    assert [it["value"] for it in view.of(run, "signal")] == [f"fleeting{n}" for n in range(2000)]
    assert [it["type"] for it in waiting["parts"]] == ["text", "question"]
    assert "fleeting" not in deployment.dump()
    assert (await hub.run(user, run))["text"] == "." * 2000


async def test_of_two_clients_one_gets_a_call_which_outlives_a_deploy(deployment, hub, user):
    async with connect(hub.url, token(user)) as one, connect(hub.url, token(user)) as other:
        session = await one.subscribe("s")
        run = await one.submit("s", "caller", browser_tools=[{"name": "zoom"}], ui_state={"level": 1})
        waiting = await sees(session, run, lambda it: it["question"])
        question = waiting["question"]["question"]
        assert (waiting["question"]["details"]["input"], waiting["ui_state"]) == ({"level": 3}, {"level": 1})
        assert sorted(await asyncio.gather(one.claim(run, question), other.claim(run, question))) == [0, 1]
        assert (await hub.http("GET", "/v1/inbox", user)).json["questions"] == []
        stranger = await hub.http("POST", f"/v1/runs/{run}/claim", "eve", {"question": question, "by": "x"})
        assert stranger.status == 404

        await deploy(deployment)
        await sees(session, run, lambda it: it["attempt"] == 2)
        await one.answer(run, question, "zoomed", ui_state={"level": 3}, browser_tools=[{"name": "pan"}])
        ended = await session.result(run)
    assert (ended["data"]["got"], ended["ui_state"]) == (
        ["ok", "zoomed", {"level": 3}, ["pan"]],
        {"level": 3},
    )
    assert [it["state"] for it in ended["tools"]] == ["ok"]


async def test_a_call_ends_on_its_clock_and_says_whether_a_page_took_it(hub, user):
    async with connect(hub.url, token(user)) as client:
        session = await client.subscribe("taken")
        untaken, taken = await hub.submit(user, "caller", 0.2), await client.submit("taken", "caller", 3)
        waiting = await sees(session, taken, lambda it: it["question"])
        assert await client.claim(taken, waiting["question"]["question"])
    ended = [await hub.ended(user, run) for run in (untaken, taken)]
    assert [(it["text"], it["data"]["got"][0], it["tools"][0]["state"]) for it in ended] == [
        ("Done.", "tool_timeout", "tool_timeout"),
        ("Done.", "unknown", "unknown"),
    ]


async def test_a_sleep_keeps_its_time_through_a_deploy_until_a_message_or_the_clock_ends_it(
    deployment, hub, user
):
    async with connect(hub.url, token(user)) as client:
        session = await client.subscribe("s")
        plain, durable = [await client.submit("s", f"sleeper-{it}") for it in (False, True)]
        asleep = [await sees(session, run, lambda it: it["wakes_at"]) for run in (plain, durable)]
        await deploy(deployment)
        await sees(session, plain, lambda it: it["attempt"] == 2)
        assert (await client.run("s", "sleeper-True", 0.5))["text"] == "Later. Back: []"
        for before in asleep:
            now = session.runs[before["id"]]
            assert (now["state"], now["question"], now["wakes_at"]) == ("waiting", None, before["wakes_at"])
            await client.steer(now["id"], "Now!")
            ended = await session.result(now["id"])
            assert (ended["text"], ended["wakes_at"]) == ("Later. Back: ['Now!']", None)


async def test_a_long_sleep_ends_an_ag_ui_response(hub, user):
    body = {"threadId": "s", "runId": "1", "messages": [{"id": "m", "role": "user", "content": "Wait"}]}
    response = await hub.http("POST", "/ag-ui/sleeper-True", user, body)
    assert '"RUN_FINISHED"' in response.text
    thread = (await hub.http("GET", "/ag-ui/sleeper-True/s/messages", user)).json
    assert (await hub.run(user, thread["unended"]))["wakes_at"]


@pytest.mark.parametrize("content", ["[" * 150 + "]" * 150, "x" * 2**23], ids=["deep", "large"])
async def test_an_ag_ui_result_beyond_the_limits_fails_its_call_and_the_run_goes_on(hub, user, content):
    asked = {"id": "m", "role": "user", "content": "30"}
    body = {"threadId": "s", "runId": "1", "messages": [asked], "tools": [{"name": "zoom"}]}
    handed = await hub.http("POST", "/ag-ui/caller", user, body)
    call = re.search(r'"toolCallId":"(.+?)"', handed.text)[1]
    result = {"id": "t", "role": "tool", "toolCallId": call, "content": content}
    rest = await hub.http("POST", "/ag-ui/caller", user, body | {"runId": "2", "messages": [asked, result]})
    assert '["tool_failed",null' in rest.text and "Done." in rest.text


@pytest.mark.parametrize("field", [{"tools": [{}]}, {"tools": [{"name": "t"}] * 129}, {"context": ["x"]}])
async def test_an_ag_ui_page_that_describes_itself_badly_is_refused(hub, user, field):
    body = {"threadId": "s", "runId": "1", "messages": [{"role": "user", "content": "30"}], **field}
    assert (await hub.http("POST", "/ag-ui/caller", user, body)).status == 400
