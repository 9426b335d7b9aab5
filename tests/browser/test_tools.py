"""With our own client: tools that run in the page, signals and shared state; a queue, sleep and tenants."""

import re
from functools import partial

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button, say
from tests.harness.processes import until
from tests.harness.stack import Stack, token

pytestmark = pytest.mark.asyncio(loop_scope="module")

OFFER = """async ([token, hangs]) => {
  const { connect } = await import("/static/src/index.js");
  const { offerTools } = await import("/static/src/tools.js");
  const client = connect(location.origin, token);
  Object.assign(window, { session: client.session("s"), calls: [], signals: [] });
  session.onSignal(({ name, value }) => signals.push([name, value]));
  const paint = ({ to }) => (calls.push(to), hangs ? new Promise(() => {}) : to);
  const tools = {
    paint: { description: "Sets the theme", parameters: { type: "object" }, run: paint },
    broken: { run: () => Promise.reject(new Error("No GPS")) },
    huge: { run: () => "x".repeat(5e6) },
  };
  offerTools(client, "s", tools, { uiState: () => "painted" });
  await new Promise((resolve) => session.subscribe(({ loaded }) => loaded && resolve()));
}"""


@pytest.fixture(scope="module")
def hub(redis, folder):
    with Stack(redis, folder, tenant_claim="org") as stack:
        started = stack.hub(wait=False)
        stack.worker("tests.browser.app:app", wait=False)
        stack.ready()
        yield started


async def test_one_of_two_tabs_runs_a_call_and_both_hear_the_signals(chat, hub, user):
    pages = [await chat(), await chat()]
    for page in pages:
        await page.evaluate(OFFER, [token(user), False])
    run = await page.evaluate("session.submit('driver', ['paint', 'broken', 'huge'])")
    ended = await hub.ended(user, run)
    assert ended["text"] == "ok:dark tool_failed:None tool_failed:None "
    assert ended["data"] == {"offered": ["paint", "broken", "huge"]}
    assert sorted([await page.evaluate("calls") for page in pages]) == [[], ["dark"]]
    for page in pages:
        assert await until(partial(page.evaluate, "session.state.uiState")) == {"was": "painted"}
        assert await page.evaluate("signals") == [["word", "a"], ["word", "a"], ["word", "b"]]

    run = await page.evaluate("session.submit('driver', [], { uiState: { zoom: 2 } })")
    assert (await hub.ended(user, run))["ui_state"] == {"was": {"zoom": 2}}


async def test_a_call_survives_a_reload_and_the_chat_page_shows_no_question(chat, hub, user):
    page = await chat()
    await page.evaluate(OFFER, [token(user), True])
    run = await page.evaluate("session.submit('driver', ['paint'])")
    await until(lambda: page.evaluate("calls"))
    await page.reload()
    await expect(page.locator(".calls")).to_contain_text("paint")
    await expect(page.locator("#dock")).to_contain_text("Working")
    await expect(page.locator(".question, #aim:visible, #badge:visible")).to_have_count(0)
    await page.evaluate(OFFER, [token(user), False])
    await expect(answer(page, run)).to_have_text("ok:dark")
    await expect(page.locator(".question")).to_have_count(0)


async def test_a_run_that_has_to_wait_says_so(chat, hub, user):
    first = await hub.submit(user, "single", session="other")
    page = await chat()
    await say(page, "Next", agent="single")
    await expect(page.locator(".reply")).to_contain_text("Still waiting to start")
    await hub.http("POST", f"/v1/runs/{first}/cancel", user)
    await expect(page.locator(".text")).to_have_text("Begun.")
    await expect(page.locator("main")).not_to_contain_text("Still waiting")
    await expect(button(page, "Members")).to_be_hidden()


async def test_a_spent_quota_is_explained_and_the_draft_stays_in_its_tenant(tabs, hub, user):
    await hub.http("PUT", "/v1/admin/tenants/spent", body={"monthly_tokens": 0}, backend=True)
    page = await tabs.new()
    await page.goto(f"{hub.url}/?session=s#token={token(user, org='spent')}")
    await say(page, "Over the limit", agent="driver")
    await expect(page.locator("#toasts")).to_contain_text("used up. You can ask again from")
    await expect(page.get_by_label("Message")).to_have_value("Over the limit")
    async with page.expect_event("load"):
        await page.goto(f"{page.url}#token={token(user, org='other')}")
    await expect(page.locator("#missing")).to_be_visible()
    await expect(page.get_by_label("Message")).to_have_value("")


async def test_a_sleeping_run_says_when_it_goes_on_and_leaves_the_box_free(chat):
    page = await chat(viewport={"width": 375, "height": 600})
    await say(page, "Wake me", agent="sleeper")
    for place in ("#dock", ".reply"):
        await expect(page.locator(place)).to_contain_text(re.compile(r"Will go on: \w+ \d+, \d{4}"))
    await expect(page.locator("#aim")).to_be_hidden()
    await expect(page.locator(".reply")).not_to_contain_text("Working on it")
    await expect(button(page, "Add or correct something").locator("svg")).to_be_visible()
    await button(page, "Stop").click()
    await expect(page.locator(".reply")).not_to_contain_text("Will go on")
