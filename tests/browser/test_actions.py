"""An action shows at once, happens once, and outlasts a lost connection or a closed tab."""

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button, offline, runs_of, say
from tests.harness.relay import Relay

pytestmark = pytest.mark.asyncio(loop_scope="module")

APPROVAL = ["ask", "Order 40?", {"choices": ["Approve", "Decline"]}]


async def test_an_answer_given_offline_shows_and_cannot_be_contradicted(chat, hub, user):
    run = await hub.submit(user, "play", [APPROVAL])
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        await expect(button(page, "Approve")).to_be_visible()
        async with offline(page, relay):
            await button(page, "Approve").click()
            await expect(page.locator(".outcome")).to_have_text(
                "ApproveWill be sent when the connection is back"
            )
            await expect(button(page, "Decline")).to_have_count(0)
            await expect(page.locator("#aim")).to_be_hidden()
        await expect(page.locator(".outcome")).to_have_text("Approve")
        assert (await hub.ended(user, run))["text"] == "Approve"


async def test_a_stop_and_a_question_outlast_the_tab(chat, hub, user):
    run = await hub.submit(user, "play", ["so far", ["gate", "never"]])
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        await expect(answer(page, run)).to_have_text("so far")
        await page.get_by_label("Agent").select_option("echo")
        async with offline(page, relay):
            await button(page, "Stop").click()
            await expect(page.locator("#dock")).to_contain_text("Will stop when the connection is back")
            await expect(button(page, "Stop")).to_have_count(0)
            await say(page, "queued")
            await expect(page.locator(".sending")).to_be_visible()
            await page.close()
        page = await chat(relay.url, session="elsewhere")
        assert (await hub.ended(user, run))["state"] == "canceled"
        await page.goto(f"{relay.url}/?session=s")
        await expect(page.locator(".text")).to_have_text(["so far", "queued"])
    assert len(await runs_of(hub, user)) == 2


async def test_a_kept_question_that_is_refused_later_returns_to_its_box(chat, hub, user):
    run = await hub.submit(user, "reject", [["gate", "never"]])
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        await expect(page.get_by_label("Agent")).to_have_value("reject")
        async with offline(page, relay):
            await say(page, "me too", agent="reject")
            await expect(page.locator(".sending")).to_be_visible()
            await page.close()
        page = await chat(relay.url)
        await expect(page.get_by_label("Message")).to_have_value("me too")
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)


async def test_the_box_answers_an_open_question(chat, hub, user):
    run = await hub.submit(user, "play", [["ask", "Which region?", {}], APPROVAL, ["ask", "More?", {}]])
    page = await chat()
    box, aim = page.get_by_label("Message"), page.locator("#aim")
    await expect(aim).to_contain_text("Replying to: Which region?")
    await say(page, "EU")
    await expect(aim).to_contain_text("Replying to: Order 40?")
    await say(page, "not sure")
    await expect(page.locator("#toasts")).to_have_text("Reply with one of: Approve, Decline.")
    await expect(box).to_have_value("not sure")
    await say(page, "decline")
    await expect(aim).to_contain_text("Replying to: More?")
    assert [it["text"] for it in await runs_of(hub, user)] == ["EUDecline"]

    await button(page, "New question instead").click()
    await say(page, "something else")
    await expect(page.locator("article")).to_have_count(2)
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)


async def test_a_double_click_acts_once(chat, hub, user):
    page = await chat()
    await say(page, "again")
    await button(page, "Ask again").dblclick(delay=150)
    await expect(page.locator(".versions")).to_have_text("2 / 2")
    # Requests take effect in order, so a second one would be stored before this is.
    await say(page, "marker")
    await expect(page.locator(".text").last).to_have_text("marker")
    assert [it["input"] for it in await runs_of(hub, user)] == ["again", "again", "marker"]
