"""The chat page on a small touch screen."""

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button, frames_pass
from tests.harness.processes import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

PHONE = {"viewport": {"width": 375, "height": 600}, "has_touch": True, "is_mobile": True}


async def test_the_first_answer_is_followed_after_scrolling_the_welcome(tabs, dev, user):
    page = await tabs.new(**PHONE)
    await page.goto(f"{dev.url}/?user={user}")
    await button(page, "Order more of our best seller").scroll_into_view_if_needed()
    await frames_pass(page)
    assert await page.locator("#scroller").evaluate("(it) => it.scrollTop") > 0
    await button(page, "Order more of our best seller").tap()
    await expect(button(page, "Approve")).to_be_in_viewport(ratio=1)
    await button(page, "Decline").tap()


async def test_enter_starts_a_new_line(chat):
    page = await chat(**PHONE)
    await page.get_by_label("Agent").select_option("echo")
    await page.get_by_label("Message").press_sequentially("one\ntwo")
    await button(page, "Send").tap()
    await expect(page.locator("article .asked")).to_have_js_property("textContent", "one\ntwo")


async def test_quiet_hours_fit_and_need_two_different_times(chat):
    page = await chat(**PHONE | {"viewport": {"width": 320, "height": 600}})
    await button(page, "Notification preferences").tap()
    await page.get_by_label("Quiet hours").check()
    assert await page.get_by_role("dialog").evaluate("(it) => it.scrollWidth <= it.clientWidth")
    await page.get_by_label("To", exact=True).fill("22:00")
    await button(page, "Save").tap()
    await expect(page.locator("#preferences-problem")).to_contain_text("at the same time")


async def test_an_answer_behind_the_sidebar_is_not_seen(chat, hub, user):
    async def is_seen():
        return (await hub.run(user, run))["seen"]

    page = await chat(**PHONE)
    await page.locator("#menu").tap()
    run = await hub.submit(user, "echo", "hidden")
    await expect(page.locator("[data-state=completed]")).to_be_attached()
    await frames_pass(page, 20)
    assert not await is_seen()
    await page.keyboard.press("Escape")
    await expect(answer(page, run)).to_be_in_viewport()
    await until(is_seen)


async def test_a_question_reads_as_it_does_in_an_email(chat, hub, user):
    page = await chat(**PHONE, locale="zh-CN")
    options = {
        "choices": [True, False, {"id": 7, "label": "Later"}],
        "details": {"lines": [{"item": "Desk"}]},
    }
    run = await hub.submit(user, "play", [["ask", "Order?", options]])
    await expect(page.locator(".question button")).to_have_text(["是", "否", "Later"])
    await expect(page.locator(".question dl.details").first).to_have_text("linesitemDesk")
    await page.locator("#message").fill("later")
    assert (await page.locator("#message").bounding_box())["width"] > 300
    await page.locator("#send").tap()
    await expect(page.locator("[data-state=completed] .outcome b")).to_have_text("Later")
    assert (await hub.run(user, run))["parts"][0]["value"] == {"id": 7, "label": "Later"}
