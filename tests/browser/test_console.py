"""The operator's console, on the demo."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.tabs import backend, button, serious_violations
from tests.harness.processes import until
from tests.harness.stack import API_KEY

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = '<b class="injected">'


async def open_console(tabs, dev, key=API_KEY):
    page = await tabs.new()
    await page.goto(f"{dev.url}/console")
    await page.get_by_label("API key").fill(key)
    await button(page, "Sign in").click()
    return page


async def ask(tabs, dev, user, question):
    run = await backend(
        tabs, dev, "POST", f"/v1/sessions/{user[:5]}/runs", user, agent="analyst", input=question
    )
    return run["id"]


async def test_a_wrong_key_shows_nothing(tabs, dev):
    page = await open_console(tabs, dev, "wrong")
    await expect(page.get_by_text("That is not the API key.")).to_be_visible()
    await expect(page.locator("#console")).to_be_hidden()


async def test_a_live_run_its_timeline_and_cancel(tabs, dev, user):
    page = await open_console(tabs, dev)
    run = await ask(tabs, dev, user + MARKUP, "Order more")
    row = page.locator(f"[data-run={run}]")
    await expect(row.locator("summary")).to_contain_text(f"waitinganalyst for {user}{MARKUP}")
    await expect(page.locator("#figures")).to_contain_text("Workers1")
    await row.locator("summary").click()
    await expect(row.locator(".step")).to_contain_text("okdb_query")
    assert await serious_violations(page) == []

    await button(row, "Cancel").click()
    await expect(row.locator("summary .tag")).to_have_text("canceled")
    assert (await backend(tabs, dev, "GET", f"/v1/runs/{run}", user + MARKUP))["cause"] == "user_canceled"
    await expect(page.get_by_role("row", name="db_query")).to_contain_text(re.compile(r"\d (ms|s)"))


async def test_a_timeout_is_edited_in_place_and_reset(tabs, dev):
    page = await open_console(tabs, dev)
    others = {"tools": {"pdf_parse": 7}, "agents": {"other": {"deadline": 9}}}
    await backend(tabs, dev, "PUT", "/v1/admin/timeouts", **others)
    field = page.get_by_label("Timeout of web_search")
    await field.fill("12.5")
    await field.press("Enter")
    reset = page.get_by_role("row", name="web_search").get_by_role("button", name="Reset to")
    await expect(reset).to_be_visible()
    changed = others | {"tools": {"pdf_parse": 7, "web_search": 12.5}}
    assert await backend(tabs, dev, "GET", "/v1/admin/timeouts") == changed
    await reset.click()
    await expect(reset).to_be_hidden()
    assert await backend(tabs, dev, "GET", "/v1/admin/timeouts") == others


async def test_a_failed_delivery_is_resent(tabs, dev, user):
    page = await open_console(tabs, dev)
    address = f"{user}@example.com"
    dev.smtp.refuse(address, "550 No such mailbox")
    await backend(tabs, dev, "PUT", "/v1/contacts", user, email=address)
    await ask(tabs, dev, user, "Hello")
    row = page.locator("#deliveries tr", has_text=user)
    await expect(row.locator(".tag")).to_have_text("failed")
    await button(row, "Resend").click()
    await until(lambda: dev.smtp.to(address))
    await expect(row.locator(".tag")).to_have_text("sent")
