"""The AI SDK's `onToolCall` and `addToolOutput`, with no hook of ours."""

import aiohttp
import pytest

from afterword.hub.protocols import responses
from tests.harness.processes import until
from tests.harness.stack import token
from tests.interop.clients import AI_SDK, notes

each_client = pytest.mark.parametrize("kind", AI_SDK)


async def give(page, number, **result):
    await page.shows(lambda view: len(view["toolCalls"]) == number and not view["following"])
    page.do("giveResult", result)


@each_client
async def test_a_python_agent_gets_results_and_failures(kind, open_page, hub, user):
    page = open_page(kind, "locator")
    page.do("send", "me you all")
    await give(page, 1, output="Oslo")
    await give(page, 2, state="output-error", errorText="Not allowed")
    await give(page, 3, output="Bergen")
    view = await page.shows(lambda view: view["succeeded"] and not view["busy"])
    assert view["text"] == "me: Oslo. you: tool_failed. all: Bergen. "
    assert view["toolCalls"] == [["locate", {"what": it}] for it in ("me", "you", "all")]
    assert view["signals"] == [["data-found", it] for it in ("me", "you", "all")]
    calls = [it for it in view["messages"][-1]["parts"] if "toolCallId" in it]
    assert [(it["type"], it.get("output")) for it in calls] == [
        ("tool-locate", it) for it in ("Oslo", None, "Bergen")
    ]
    assert not notes(view, "question")
    assert len((await hub.http("GET", "/v1/sessions/s", user)).json["runs"]) == 1


@each_client
@pytest.mark.parametrize("question", ["where where", "both where where"])
async def test_a_route_gets_the_results_of_its_calls(kind, question, open_page, routes):
    page = open_page(kind, "plain")
    page.do("send", question)
    await give(page, 1, output="Oslo")
    await give(page, 2, state="output-error", errorText="Not allowed")
    view = await page.shows(lambda view: view["succeeded"])
    assert view["text"] == f"{question}: Oslo: error-text"
    assert view["toolCalls"] == [["locate", {"what": f"where {it}"}] for it in (0, 1)]


async def test_one_of_two_tabs_is_asked_and_both_see_the_answer(open_page):
    first, second = open_page("ai7", "locator"), open_page("ai7-socket", "locator")
    first.do("send", "me")
    await first.shows(lambda view: view["toolCalls"])
    second.do("resume")
    assert (await second.shows(lambda view: view["run"].get("browser_call")))["run"]["question"] is None
    await give(first, 1, output="Oslo")
    await first.reads("me: Oslo. ")
    assert (await second.reads("me: Oslo. "))["toolCalls"] == []


async def test_a_slow_call_goes_to_a_reloaded_tab_and_never_to_a_second_one(
    clocked, user, board, monkeypatch
):
    claim, claimants = responses.runs.claim, []

    async def noted(*arguments):
        try:
            await claim(*arguments)
        finally:
            claimants.append(arguments[-1])

    async def open_tab():
        response = await http.get(f"{clocked.url}/ai-sdk/play/s/stream")
        await response.content.readuntil(b"data-run")
        return response.content

    monkeypatch.setattr(responses.runs, "claim", noted)
    monkeypatch.setattr(responses, "_CLAIM_EVERY", 0.01)
    run = await clocked.submit(user, "play", [["gate", "go"], ["browser_tool", "zoom"], "Done."])
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token(user)}"}) as http:
        tabs = [await open_tab(), await open_tab()]
        board.open("go")
        await until(lambda: len(claimants) >= 2)
        reloaded = await open_tab()
        await until(lambda: len(claimants) >= 5)
        await clocked.advance(11)
        assert b"tool-input-available" in await reloaded.read()
        assert [claimants.count(it) for it in claimants[:2]] == [1, 1]
        await clocked.http("POST", f"/v1/runs/{run}/answer", user, {"question": "q1", "value": "ok"})
        assert sorted([b"Done." in await it.read() for it in tabs]) == [False, True]


async def test_a_result_that_is_too_large_fails_its_call(open_page):
    page = open_page("ai7", "locator")
    page.do("send", "me")
    await give(page, 1, output="x" * 9_000_000)
    await page.reads("me: tool_failed. ")


async def test_with_no_page_the_route_is_told_so_and_answers(hub, user, routes):
    run = await hub.ended(user, await hub.submit(user, "impatient", "where"))
    assert (run["state"], run["text"]) == ("completed", "where: error-text")
    assert [call["state"] for call in run["tools"]] == ["tool_timeout"]
