"""The React example, under StrictMode, behind Vite's proxy."""

import json
from collections import Counter

import pytest
from playwright.async_api import expect

from tests.browser.tabs import button, runs_of
from tests.harness.processes import ROOT, Process, free_port, until
from tests.harness.stack import token

pytestmark = pytest.mark.asyncio(loop_scope="module")


def serve_example(hub_url, folder):
    port, example = free_port(), ROOT / "examples/react"
    command = [example / "node_modules/.bin/vite", "--host", "127.0.0.1", "--port", port]
    vite = Process(command, folder / "vite.log", ready="ready in", env={"HUB_URL": hub_url}, cwd=example)
    vite.url = f"http://127.0.0.1:{port}"
    return vite.start()


@pytest.fixture(scope="module")
def example(shared, tmp_path_factory):
    """On a hub with the tests' agents, which has no /dev/token."""
    vite = serve_example(shared.hubs[0].url, tmp_path_factory.mktemp("vite"))
    yield vite
    vite.kill()


@pytest.fixture
def visit(tabs, example, user):
    async def open_page(agent="echo"):
        page = await tabs.new()
        await page.route("**/dev/token", lambda route: route.fulfill(json={"token": token(user)}))
        await page.goto(f"{example.url}/?session=s&agent={agent}")
        return page

    return open_page


async def test_it_works_with_the_demo_and_sends_each_request_once(tabs, dev, tmp_path):
    vite = serve_example(dev.url, tmp_path)
    try:
        page, ops = await tabs.new(), []

        def listen(socket):
            if socket.url.endswith("/v1/ws"):
                socket.on("framesent", lambda frame: ops.append(json.loads(frame)["op"]))

        page.on("websocket", listen)
        await page.goto(vite.url)
        await page.get_by_label("Question").fill("Order more")
        await button(page, "Send").click()
        await button(page, "Decline").click()
        await expect(page.locator("article")).to_contain_text("Nothing was ordered.")
        await until(lambda: "seen" in ops)
        assert [op for op in ops if op != "ping"] == ["hello", "subscribe", "submit", "answer", "seen"]
    finally:
        vite.kill()


async def test_it_renders_markdown_follows_after_a_reload_and_takes_a_typed_answer(visit, hub, user, board):
    opening = "**Bold** ![pixel](https://example.com/a.png)\n\n| a |\n|-|\n| 1 |\n\n" + "line\n\n" * 100
    steps = [opening, ["gate", "go"], "more\n\n" * 100, ["ask", "Which region?", {}]]
    run = await hub.submit(user, "play", steps)
    page = await visit()
    await expect(page.locator("article strong, article a, article td")).to_have_text(["Bold", "pixel", "1"])
    await page.reload()
    await expect(page.get_by_text("line", exact=True).last).to_be_in_viewport()
    board.open("go")
    await expect(page.get_by_label("Your answer")).to_be_in_viewport()
    await page.get_by_label("Your answer").fill("EU")
    await button(page, "Reply").click()
    assert (await hub.ended(user, run))["text"].endswith("EU")


async def test_an_event_renders_its_own_answer_and_no_earlier_one(visit, hub, user, board):
    for number in range(24):
        await hub.submit(user, "echo", f"**Answer {number}**")
    words = [step for number in range(4) for step in (["gate", str(number)], f"word{number} ")]
    await hub.submit(user, "play", ["Begun ", *words, ["gate", "never"]])
    page = await visit()
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("Profiler.enable")
    await devtools.send("Profiler.startPreciseCoverage", {"callCount": True})
    await page.reload()

    async def renders():
        scripts = (await devtools.send("Profiler.takePreciseCoverage"))["result"]
        calls = Counter()
        for function in (each for script in scripts for each in script["functions"]):
            calls[function["functionName"]] += function["ranges"][0]["count"]
        return calls["Answer"], calls["Markdown"]

    await expect(page.locator("article p", has_text="Begun")).to_be_visible()
    assert min(await renders()) >= 2 * 25  # StrictMode renders all twice
    for number in range(4):
        board.open(str(number))
        await expect(page.locator("article p", has_text=f"word{number}")).to_be_visible()
    answers, parses = await renders()
    assert 4 <= parses <= answers < 2 * 24, "four events together cost as much as rendering the history"


async def test_it_takes_no_blank_question_steers_and_says_who_stopped_a_run(visit, hub, user, board):
    run = await hub.submit(user, "steerable", [["gate", "go"], ["incoming"], "Read.", ["gate", "never"]])
    page = await visit()
    await expect(page.locator("article em")).not_to_be_empty()
    await page.get_by_label("Question").fill("   ")
    await page.get_by_label("Question").press("Enter")
    await expect(button(page, "Correct the answer")).to_be_disabled()
    await page.get_by_label("Question").fill(" Only the West ")
    await button(page, "Correct the answer").click()
    await expect(page.get_by_role("blockquote")).to_have_text("Only the West")
    board.open("go")
    await expect(page.get_by_text("Read.", exact=True)).to_be_visible()
    await hub.http("POST", f"/v1/admin/runs/{run}/cancel", backend=True)
    await expect(page.locator("article em")).to_have_text("Stopped by the people who run this service.")
    await expect(button(page, "Correct the answer")).to_have_count(0)
    assert [it["data"] for it in await runs_of(hub, user)] == [{"incoming": ["Only the West"]}]


async def test_it_keeps_a_refused_question(visit):
    page = await visit("nobody")
    await page.get_by_label("Question").fill("Keep me")
    await button(page, "Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("nobody")
    await expect(page.get_by_label("Question")).to_have_value("Keep me")


async def test_it_says_why_it_cannot_connect(tabs, example):
    page = await tabs.new()
    await page.goto(example.url)
    await expect(page.get_by_role("status")).to_contain_text("HTTP 404. Is `afterword dev` running")
