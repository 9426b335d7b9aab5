"""Schedules and notices on the chat page, with the demo."""

import pytest
from playwright.async_api import expect

from tests.browser.tabs import backend, button, serious_violations
from tests.harness.processes import until

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_a_schedule_is_made_listed_paused_and_deleted(tabs, dev, user):
    async def has_zone():
        return (await backend(tabs, dev, "GET", "/v1/preferences", user))["timezone"]

    page = await tabs.new(timezone_id="Asia/Shanghai")
    await page.goto(f"{dev.url}/?user={user}")
    await until(has_zone)
    await button(page, "Send me the best region every Monday at 9").click()
    await expect(page.locator(".text").first).to_contain_text("every Monday at 9 (Asia/Shanghai)")
    await expect(page.locator("[data-state=completed]")).to_be_visible()
    await page.get_by_label("Message").fill("Quick, in one second")
    await page.keyboard.press("Enter")
    await expect(page.locator("article", has_text="sold the most").locator(".byline")).to_contain_text(
        "Scheduled"
    )

    address = page.url
    page = await tabs.new()
    page.on("dialog", lambda dialog: dialog.accept())
    await page.goto(f"{address}#schedules")
    row = page.locator("#schedule-list li")
    await expect(row).to_contain_text("Send me the best regionAt 09:00 on MondayNext:")
    await button(page, "Pause").click()
    await expect(button(page, "Resume")).to_be_focused()
    assert (await backend(tabs, dev, "GET", "/v1/schedules", user))["schedules"][0]["paused"]
    assert await serious_violations(page) == []
    await button(page, "Delete schedule").click()
    await expect(page.get_by_text("Nothing is scheduled.")).to_be_visible()
    await button(page, "Close").click()
    await expect(page).to_have_url(address)


async def test_notices_stay_text_and_are_seen_in_the_inbox(chat, hub, user):
    page = await chat()
    for notice in (
        {"title": "<b>Plain</b>"},
        {"title": "Green", "text": "**a**", "url": "https://example.com/ci"},
    ):
        await hub.http("POST", "/v1/notices", body={"users": [user], **notice}, backend=True)
    await button(page, "Inbox: 2").click()
    await expect(page.locator("#inbox-items").get_by_text("<b>Plain</b>")).to_be_visible()
    link = page.locator("#inbox-items a")
    await expect(link).to_contain_text("Green**a**")
    await expect(link).to_have_attribute("href", "https://example.com/ci")
    await expect(page.locator("#badge")).to_be_hidden()
    await expect(page.locator("#inbox-items li")).to_have_count(2)
    await expect(link).to_contain_text("example.com")
    await expect(page.locator("#inbox-items .tag")).to_have_text(["New", "New"])
    await page.keyboard.press("Escape")
    await expect(page.locator("#inbox-items .tag")).to_have_count(0)
