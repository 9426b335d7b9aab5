"""CopilotKit and assistant-ui in Chromium, with a Python agent and with LangGraph behind its adapter."""

import asyncio
import json
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.frameworks.model_server import ModelServer, Turn
from tests.harness.processes import PATIENCE, Process, free_port
from tests.harness.stack import Stack, token

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]
expect.set_options(timeout=PATIENCE * 1000)
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def model():
    with closing(ModelServer()) as server:
        yield server


@pytest.fixture(scope="module")
def deployment(redis, folder, model):
    graph_port, app_port = free_port(), free_port()
    with Stack(redis, folder, allowed_origins="*") as stack:
        stack.the_hub, stack.app = stack.hub(wait=False), f"http://127.0.0.1:{app_port}"
        stack.worker(
            "tests.copilot.app:app", wait=False, env={"TEST_GRAPH": f"http://127.0.0.1:{graph_port}/"}
        )
        graph = [sys.executable, "-m", "uvicorn", "tests.copilot.graph:api", "--port", graph_port]
        app = ["node", "server.js", app_port, stack.the_hub.url, "guide", "graph"]
        quiet = {"COPILOTKIT_TELEMETRY_DISABLED": "1"}
        for process in (
            Process(graph, folder / "graph.log", ready="Uvicorn running", env=model.environment),
            Process(app, folder / "copilot.log", ready="the app is ready", env=quiet, cwd=HERE),
        ):
            stack.processes.append(process.start(False))
        yield stack.ready()


@pytest_asyncio.fixture(loop_scope="module")
async def open_app(chromium, deployment, user):
    page, errors = await chromium.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))

    async def open_app(agent, app="copilot"):
        query = {"hub": deployment.the_hub.url, "agentId": agent, "threadId": user, "token": token(user)}
        await page.goto(f"{deployment.app}/{app}?{urlencode(query)}")
        return page

    yield open_app
    await page.close()
    assert not errors


async def ask(page, text):
    await page.get_by_role("textbox").fill(text)
    await page.get_by_test_id("copilot-send-button").click()


async def state_of(page):
    return json.loads(await page.locator("output").text_content())


async def runs_of(deployment, user):
    return (await deployment.the_hub.http("GET", f"/v1/sessions/{user}", user)).json["runs"]


async def test_a_python_agent_shares_state_and_calls_tools_through_a_reload(open_app, deployment, user):
    page = await open_app("guide")
    await page.get_by_role("textbox").fill("Oslo")
    await expect(page.get_by_test_id("copilot-send-button")).to_be_enabled()
    await page.get_by_text("Start at home").click()
    await ask(page, "Oslo")
    await expect(page.get_by_text("Book it")).to_be_visible()
    assert await page.evaluate("calls") == ["Oslo"]
    assert await state_of(page) == {"stops": ["Home", "Oslo"], "zoomed": "Oslo"}

    await page.reload()
    await page.get_by_text("Book it").click()
    await expect(page.get_by_text("It is booked.")).to_be_visible()
    for said in ("Off to Oslo, in Norway.", "The map shows Oslo, and its state says Oslo."):
        await expect(page.get_by_text(said)).to_have_count(1)
    assert await page.evaluate("calls") == []
    [run] = await runs_of(deployment, user)
    assert [(it["tool"], it["output"]) for it in run["tools"]] == [
        ("zoom", {"shows": "Oslo"}),
        ("confirm", "booked"),
    ]


async def test_a_failure_that_the_page_keeps_comes_with_the_next_question(open_app, deployment, user):
    page = await open_app("guide")
    await ask(page, "Atlantis")
    await page.wait_for_function("calls.length")
    await ask(page, "Bergen")
    await expect(page.get_by_text("Book it")).to_be_visible()
    first, _ = await runs_of(deployment, user)
    assert (first["state"], first["tools"][0]["state"]) == ("completed", "tool_failed")


async def test_langgraph_gets_the_pages_tools_context_and_state(open_app, deployment, model, user):
    calls = [("zoom", '{"city": "Oslo"}'), ("zoom", '{"city": "Bergen"}')]
    model.will_say(Turn("Let me show you.", calls), Turn("Two stops."), Turn("You are welcome."))
    page = await open_app("graph")
    await page.get_by_role("textbox").fill("Plan a trip")
    await expect(page.get_by_test_id("copilot-send-button")).to_be_enabled()
    await page.get_by_text("Start at home").click()
    await ask(page, "Plan a trip")
    await expect(page.get_by_text("Two stops.")).to_be_visible()
    await expect(page.get_by_text("Let me show you.")).to_have_count(1)
    assert await page.evaluate("calls") == ["Oslo", "Bergen"]
    assert model.offered("zoom")[0] == "Zooms the map."
    assert model.tool_results() == ['{"shows":"Oslo"}', '{"shows":"Bergen"}']
    assert model.requests[-1]["messages"][0]["content"] == "['The open map: Norway'], zoomed to Bergen"

    await ask(page, "Thanks")
    await expect(page.get_by_text("You are welcome.")).to_be_visible()
    assert [role for role, _ in model.conversation()] == ["user", "assistant", "assistant", "user"]
    assert len(model.tool_results()) == 2
    state = await state_of(page)
    assert (state["stops"], state["zoomed"], "messages" in state) == (
        ["Home", "Oslo", "Bergen"],
        "Bergen",
        False,
    )


async def test_assistant_ui_makes_calls_and_shows_each_word_once(open_app, deployment, model, user):
    oslo, bergen = ([("zoom", json.dumps({"city": city}))] for city in ("Oslo", "Bergen"))
    model.will_say(Turn("First.", oslo), Turn("Second.", bergen), Turn("Two stops."), Turn("Welcome."))
    page = await open_app("graph", "assistant")
    for question, answer in (("Plan a trip", "Two stops."), ("Thanks", "Welcome.")):
        await page.get_by_role("textbox").fill(question)
        await page.keyboard.press("Enter")
        await expect(page.get_by_text(answer)).to_be_visible()
        await expect(page.get_by_text("●")).to_have_count(0)  # its sign of an answer under way
    said = " ".join((await page.locator("main").inner_text()).split())
    assert said == "Plan a trip First. Second. Two stops. Thanks Welcome."
    assert await page.evaluate("calls") == ["Oslo", "Bergen"]
    assert [it["input"] for it in await runs_of(deployment, user)] == ["Plan a trip", "Thanks"]


async def test_one_tab_gets_each_call_and_another_takes_over_if_it_leaves(deployment, user):
    command = ["node", "tabs.js", f"{deployment.the_hub.url}/ag-ui/guide", token(user)]
    node = await asyncio.create_subprocess_exec(*command, cwd=HERE, stdout=asyncio.subprocess.PIPE)
    seen = json.loads((await node.communicate())[0])
    assert seen["handed"] == [["first", "zoom"], ["second", "confirm"], ["reloaded", "confirm"]]
    assert (
        seen["first"]
        == seen["reloaded"]
        == seen["loaded"]
        == {
            "state": {"stops": ["Oslo"], "zoomed": "Oslo"},
            "said": [
                "Oslo",
                "Off to Oslo, in Norway. ",
                "zoom",
                '{"shows":"Oslo"}',
                "The map shows Oslo, and its state says Oslo. ",
                "confirm",
                "booked",
                "It is booked.",
            ],
        }
    )
