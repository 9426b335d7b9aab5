"""Two people in one conversation, as `afterword dev` lets a newcomer try it."""

import pytest
from playwright.async_api import expect

from tests.browser.tabs import button, serious_violations

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def ask(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def share(page, user, role):
    await page.get_by_label("User name").fill(user)
    await page.get_by_label("Role", exact=True).select_option(role)
    await button(page, "Share").click()
    await expect(page.get_by_label(f"Role of {user}")).to_have_value(role)


async def test_share_ask_read_be_removed_and_leave(tabs, dev, user):
    colleague, owner = f"<b>{user}", await tabs.new()
    await owner.goto(f"{dev.url}/?user={user}")
    await button(owner, "Order more of our best seller").click()
    await expect(button(owner, "Approve")).to_be_visible()
    await expect(owner.locator(".author")).to_be_hidden()
    await button(owner, "Members").click()
    await share(owner, colleague, "writer")
    assert await serious_violations(owner) == []
    member = await tabs.new()
    await member.goto(dev.url + await owner.get_by_role("link", name="View as").get_attribute("href"))
    await button(owner, "Close").click()

    await expect(member.locator(".question")).to_contain_text(f"Waiting for {user}")
    await expect(member.locator("#conversations li")).to_contain_text("Shared")
    await expect(member.locator("#aim")).to_be_hidden()
    await expect(button(member, "Stop")).to_be_visible()
    await button(owner, "Decline").click()
    await expect(member.locator("[data-state=completed]")).to_be_visible()
    await ask(member, "Hello")
    for page in (owner, member):
        await expect(page.locator(".request .author:visible")).to_have_text([user, colleague])
        await expect(page.locator("[data-state=completed]")).to_have_count(2)
        for own_only in ("Edit", "Ask again", "Good answer"):
            await expect(button(page, own_only)).to_have_count(1)

    await button(owner, "Members").click()
    await owner.get_by_label(f"Role of {colleague}").select_option("reader")
    await expect(member.locator("#read-only")).to_be_visible()
    for control in ("Send", "Edit", "Ask again", "Rename conversation", "Delete conversation"):
        await expect(button(member, control)).to_have_count(0)

    await button(owner, f"Remove {colleague}").click()
    await expect(member.locator("#toasts")).to_contain_text("no longer shared")
    await expect(member.locator("#missing")).to_be_visible()
    await expect(member.locator("article, #conversations li")).to_have_count(0)

    await share(owner, colleague, "reader")
    await expect(member.locator("article")).to_have_count(2)
    member.on("dialog", lambda dialog: dialog.accept())
    await button(member, "Members").click()
    await expect(member.locator("#invite")).to_be_hidden()
    await member.locator("#leave").click()
    await expect(member.locator("#welcome")).to_be_visible()
    await expect(member.get_by_label("Message")).to_be_editable()
    await expect(owner.locator("#member-list li")).to_have_count(1)


async def test_a_writer_is_made_a_reader_while_typing(tabs, hub, user):
    async def make(role):
        await hub.http("PUT", f"/v1/sessions/s/members/{colleague}", user, {"role": role}, backend=True)

    colleague = f"{user}-with-a-name-that-is-too-long-for-one-line@example.com"
    await hub.submit(user, "play", [["ask", "Which?", {"anyone": True}]])
    await make("writer")
    page = await tabs.chat(hub.url, colleague, viewport={"width": 375, "height": 600})
    await page.get_by_label("Message").fill("Half a thought")
    await make("reader")
    await expect(page.locator("#toasts")).to_contain_text("you can now only read")
    await expect(page.get_by_label("Message")).to_have_value("Half a thought")
    await expect(page.locator("#bottom :is(button, select):visible, .question input:visible")).to_have_count(
        0
    )
    await expect(page.locator("#dock .clip")).to_have_text("Waiting for an answer")
    await button(page, "Members").click()
    name = page.locator("#member-list").get_by_text(colleague)
    assert await name.evaluate("(it) => it.scrollWidth <= it.clientWidth")
