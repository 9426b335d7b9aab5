"""Coming back: to a long conversation, to an old one, from another device, and while the database is down."""

import time

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button
from tests.harness.postgres import Postgres
from tests.harness.stack import Stack, token

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def bring_in(hub, user, session, questions, since):
    turns = [
        {"key": it, "agent": "echo", "input": it, "text": it, "created_at": since + place}
        for place, it in enumerate(questions)
    ]
    path = f"/v1/sessions/{session}/import"
    return (await hub.http("POST", path, user, {"runs": turns}, backend=True)).json["runs"]


async def test_an_early_edit_and_the_chosen_version_outlast_a_reload(chat, hub, user):
    runs = await bring_in(hub, user, "s", [f"turn {number}" for number in range(1, 121)], time.time() - 999)
    await hub.submit(user, "echo", "edited", replaces=runs[2])
    page = await chat()
    asked = page.locator(".asked")
    await expect(asked).to_have_text(["turn 1", "turn 2", "edited"])
    await button(page, "Previous version").click()
    await page.locator("#conversations a").click()
    await expect(asked).to_have_count(120)
    await page.reload()
    await expect(asked.last).to_have_text("turn 120")


async def test_a_new_row_leads_to_the_unread_answer_in_its_version(chat, hub, user):
    first = await hub.submit(user, "echo", "first", session="other")
    unread = await hub.submit(user, "echo", "unread", session="other")
    newest = await hub.submit(user, "echo", "newest", session="other", parent=first)
    for run in (first, newest):
        await hub.ended(user, run)
        await hub.http("POST", f"/v1/runs/{run}/seen", user)
    page = await chat()
    await page.locator("#conversations a", has=page.locator("b.good")).click()
    await expect(answer(page, unread)).to_be_in_viewport()
    await expect(page.locator("#conversations b.good")).to_have_count(0)


async def test_an_old_conversation_has_its_title_and_year_and_follows_other_devices(chat, hub, user):
    await bring_in(hub, user, "s", ["Long ago"], 1_600_000_000)
    for number in range(50):
        await bring_in(hub, user, f"newer-{number}", ["Newer"], 1_700_000_000)
    page = await chat()
    await expect(page.locator("#title")).to_have_text("Long ago")
    await expect(page.locator(".byline time")).to_contain_text("2020")
    await hub.http("PATCH", "/v1/sessions/s", user, {"title": "Renamed elsewhere"})
    await expect(page.locator("#title")).to_have_text("Renamed elsewhere")

    await page.get_by_label("Message").fill("unsent")
    await button(page, "New conversation").click()
    await hub.http("DELETE", "/v1/sessions/s", user)
    await expect(button(page, "Show older")).to_be_hidden()
    await page.go_back()
    await expect(page.locator("#missing")).to_be_visible()
    await expect(page.locator("#title")).to_have_text("Conversation")
    await expect(page.get_by_label("Message")).to_have_value("")


async def test_a_token_link_signs_in_a_tab_that_is_already_there(tabs, hub, user):
    page = await tabs.new()
    await page.goto(hub.url)
    await expect(page.get_by_label("Token")).to_be_visible()
    for name in (user, f"not-{user}"):
        await page.goto(f"{hub.url}/#token={token(name)}")
        await expect(page.locator("#user")).to_have_text(name)


@pytest.mark.parametrize("path", ["sessions?*", "agents", "inbox", "sessions/s/members"])
async def test_a_failed_load_says_so_and_is_tried_again(chat, hub, user, path):
    await hub.submit(user, "echo", "Kept")
    page = await chat()
    away = {"error": {"code": "unavailable", "message": "The database is away.", "retry": True}}
    await page.route(f"**/v1/{path}", lambda route: route.fulfill(status=503, json=away))
    await page.reload()
    await expect(page.locator("#connection")).to_have_text("Retrying…")
    await expect(page.locator("#trouble")).to_be_visible()
    await page.unroute(f"**/v1/{path}")
    await expect(page.locator("#connection")).to_have_text("Connected")
    await expect(page.locator("#conversations .clip, .text")).to_have_text(["Kept", "Kept"])


async def test_with_the_database_down_the_page_says_so_and_then_fills(tabs, redis, folder, user):
    with (
        Postgres(folder) as postgres,
        Stack(redis, folder, database_url=postgres.new_database(), database_timeout=1) as stack,
    ):
        hub = stack.hub()
        await bring_in(hub, user, "s", ["Kept"], time.time() - 9)
        postgres.kill()
        page = await tabs.new()
        await page.goto(f"{hub.url}/?session=s#token={token(user)}")
        await expect(page.locator("#trouble")).to_be_visible()
        await expect(page.locator("#connection")).not_to_contain_text("Connected")
        await expect(page.locator("#missing")).to_be_hidden()
        postgres.start()
        await expect(page.locator("#conversations .clip, .text")).to_have_text(["Kept", "Kept"])
        await expect(page.locator("#connection")).to_have_text("Connected")
        await expect(page.locator("#trouble")).to_be_hidden()
