"""The page tells the truth: about what is gone, what is unread, what waits, and what went wrong."""

import math
import re
import time

import pytest
from playwright.async_api import expect

from tests.browser.tabs import amend_snapshots, answer, button, frames_pass, say
from tests.harness.processes import until

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_a_link_to_what_is_gone_or_is_anothers_says_so(chat, hub, user):
    theirs = await hub.submit(f"not-{user}", "echo", "theirs", session="theirs")
    page = await chat(session="theirs", query=f"&run={theirs}")
    await expect(page.get_by_role("heading", name="This conversation isn't here")).to_be_visible()
    await expect(page.locator("#welcome")).to_be_hidden()

    await hub.submit(user, "echo", "mine")
    page = await chat(query=f"&run={theirs}")
    await expect(page.locator("#toasts")).to_contain_text("no longer in this conversation")
    await hub.http("DELETE", "/v1/sessions/s", user)
    await expect(page.locator("#missing")).to_be_visible()
    await expect(page.locator("#conversations li")).to_have_count(0)


async def test_an_unread_mark_reaches_past_the_newest_fifty(chat, hub, user):
    await hub.ended(user, await hub.submit(user, "echo", "old news", session="old"))
    for run in [await hub.submit(user, "parallel", ["new"], session="new") for _ in range(52)]:
        await hub.ended(user, run)
    page = await chat()
    await expect(page.locator("#conversations li", has_text="old news")).to_contain_text("New")


async def test_show_earlier_keeps_the_readers_place(chat, hub, user):
    runs = [await hub.submit(user, "parallel", [f"answer {number}"]) for number in range(56)]
    for run in runs:
        await hub.ended(user, run)
    page = await chat()
    await expect(page.locator("article")).to_have_count(50)
    await page.locator("#scroller").evaluate("(it) => it.scrollTo(0, 0)")
    await frames_pass(page)
    before = await answer(page, runs[6]).bounding_box()
    await button(page, "Show earlier messages").click()
    await expect(page.locator("article")).to_have_count(56)
    await frames_pass(page)
    assert (await answer(page, runs[6]).bounding_box())["y"] == pytest.approx(before["y"], abs=2)


async def test_a_chart_draws_many_bars_and_decimals(chat, hub, user):
    def chart(count):
        series = [{"name": name, "values": [f"{day}.50" for day in range(1, count + 1)]} for name in "ab"]
        return [["data", "chart", {"labels": [f"Day {day}" for day in range(count)], "series": series}]]

    await hub.submit(user, "play", chart(30))
    await hub.submit(user, "play", chart(201))
    page = await chat(viewport={"width": 360, "height": 700})
    bars = page.locator(".chart .column div")
    await expect(bars).to_have_count(60)
    boxes = await bars.evaluate_all("(bars) => bars.map((it) => [it.offsetWidth, it.offsetHeight])")
    assert min(min(box) for box in boxes) >= 2
    await expect(page.locator(".figures tr").last).to_have_text("Day 200201.5201.5")


async def test_a_stopped_preview_keeps_its_label(chat, hub, user):
    await hub.submit(user, "play", [["preview", "About 12%."], ["gate", "never"]])
    page = await chat()
    await expect(page.locator(".note")).to_contain_text("About 12%.")
    await button(page, "Stop").click()
    await expect(page.locator(".note").first).to_have_text(re.compile("^Only a quick answer.*About 12%.$"))


async def test_an_agents_own_failure_and_an_operators_stop_are_named(chat, hub, user):
    failed = await hub.submit(user, "play", ["Half. ", ["fail", "No <b>credit</b> is left."]])
    stopped = await hub.submit(user, "play", ["Begun. ", ["gate", "never"]])
    page = await chat()
    await expect(answer(page, stopped)).to_contain_text("Begun.")
    await hub.http("POST", f"/v1/admin/runs/{stopped}/cancel", backend=True)
    for _ in ("live", "reloaded"):
        await expect(page.locator(f"[data-run={failed}] .reply")).to_contain_text(
            re.compile(r"Half\..*No <b>credit</b> is left\.", re.S)
        )
        await expect(page.locator(f"[data-run={stopped}] .reply")).to_contain_text(
            re.compile(r"Begun\..*Stopped by an operator\.", re.S)
        )
        await page.reload()


async def test_errors_are_in_chinese_on_the_chinese_page(chat, tabs, hub, user):
    await hub.submit(user, "reject", [["gate", "never"]])
    page = await chat(locale="zh-CN")
    await expect(page.locator("#agent")).to_have_value("reject")
    await page.locator("#message").fill("再问")
    await page.locator("#send").click()
    await expect(page.locator("#toasts")).to_have_text("上一个问题还在回答中，请稍后再试。")
    await button(page, "停止").click()
    page = await tabs.new()
    await page.goto(f"{hub.url}/#token=wrong")
    await expect(page.locator("#sign-in-problem")).to_have_text("令牌无效或登录已过期，请重新登录。")


async def test_unsent_text_stays_with_its_conversation(chat):
    page = await chat()
    box = page.get_by_label("Message")
    await say(page, "first")
    await box.fill("for the first")
    await button(page, "New conversation").click()
    await expect(box).to_have_value("")
    await box.fill("for a new one")
    await page.locator("#conversations a").click()
    await expect(box).to_have_value("for the first")
    await button(page, "New conversation").click()
    await expect(box).to_have_value("for a new one")


async def test_preferences_leave_the_language_alone_and_quiet_hours_have_a_switch_and_a_zone(chat, hub, user):
    async def save():
        await button(page, "Save").click()
        await expect(page.get_by_role("dialog")).to_be_hidden()
        saved = (await hub.http("GET", "/v1/preferences", user)).json
        await button(page, "Notification preferences").click()
        return [saved[name] for name in ("locale", "quiet_hours", "timezone")]

    page = await chat()
    await button(page, "Notification preferences").click()
    await page.get_by_label("Quiet hours").check()
    await page.get_by_label("Time zone").select_option("Europe/Berlin")
    assert await save() == [None, {"from": "22:00", "to": "07:00"}, "Europe/Berlin"]
    await expect(page.get_by_label("Time zone")).to_have_value("Europe/Berlin")
    await page.get_by_label("Quiet hours").uncheck()
    await page.get_by_label("Language").select_option("zh-CN")
    assert await save() == ["zh-CN", None, "Europe/Berlin"]


async def test_a_preferences_form_left_open_saves_only_what_was_changed_in_it(chat, hub, user):
    contacts = {"email": "a@example.com", "slack": "U123", "team": True}
    await hub.http("PUT", "/v1/contacts", user, contacts, backend=True)
    stale, other = await chat(), await chat()
    for page in (stale, other):
        await button(page, "Notification preferences").click()
    await other.locator("[name=content]").select_option("link")
    await other.get_by_label("slack").uncheck()
    await other.get_by_label("Quiet hours").check()
    await other.get_by_label("Time zone").select_option("Europe/Berlin")
    await stale.get_by_label("Also tell me about milestones").check()
    await stale.get_by_role("checkbox", name="team").uncheck()
    await hub.http("PUT", "/v1/contacts", user, contacts | {"sms": "+15555550123"}, backend=True)
    for page in (other, stale):
        await button(page, "Save").click()
        await expect(page.get_by_role("dialog")).to_be_hidden()
    saved = (await hub.http("GET", "/v1/preferences", user)).json
    assert saved == saved | {
        "content": "link",
        "quiet_hours": {"from": "22:00", "to": "07:00"},
        "timezone": "Europe/Berlin",
        "milestones": True,
        "channels": ["email", "sms"],
    }


async def test_a_deleted_summary_leaves_other_tabs_and_the_rest_can_be_marked_read(chat, hub, user):
    for session in ("gone", "kept"):
        await hub.ended(user, await hub.submit(user, "echo", f"is {session}", session=session))
    page = await chat()
    await button(page, "Inbox: 2").click()
    await button(page, "Mark all read").click()
    await expect(page.locator("#badge")).to_be_hidden()
    await hub.http("DELETE", "/v1/sessions/gone", user)
    await expect(page.locator("#inbox .summary")).to_have_text(["is kept"])
    await expect(page.locator("#conversations .clip")).to_have_text(["is kept"])


async def test_a_waiting_question_is_marked_in_another_conversation_and_off_screen(chat, hub, user):
    await hub.submit(user, "parallel", [["ask", "Which region?", {}]], session="asks")
    long = await hub.submit(user, "parallel", ["line\n\n" * 100], session="asks")
    await hub.ended(user, long)
    await hub.http("POST", f"/v1/runs/{long}/seen", user)
    page = await chat(viewport={"width": 360, "height": 700})
    await expect(page.locator("#badge.warn")).to_have_text("1")
    await page.locator("#bell").click()
    await expect(page.locator("#inbox-questions")).to_contain_text("Which region?")
    await page.locator("#menu").click()
    await page.locator("#conversations a", has_text="Waiting for you").click()

    await expect(page.locator(".question")).to_be_in_viewport(ratio=1)
    await button(page, "Jump to the latest").click()
    await expect(page.locator(".text p").last).to_be_in_viewport()
    await expect(page.locator("#dock")).to_contain_text("Waiting for you")
    await button(page, "Show question").click()
    await expect(page.locator(".question")).to_be_in_viewport(ratio=1)
    await page.keyboard.type("EU\n")
    await expect(page.locator("#dock li")).to_have_count(0)
    await expect(page.locator("#badge.warn")).to_have_count(0)


async def test_an_answer_behind_a_dialog_is_not_seen(chat, hub, user):
    async def is_seen():
        return (await hub.run(user, run))["seen"]

    page = await chat()
    await button(page, "Notification preferences").click()
    await expect(page.get_by_role("dialog")).to_be_visible()
    run = await hub.submit(user, "echo", "hidden")
    await expect(page.locator("[data-state=completed]")).to_be_attached()
    await frames_pass(page, 20)
    assert not await is_seen()
    await page.keyboard.press("Escape")
    await until(is_seen)


async def test_a_long_run_says_when_it_usually_ends_and_when_that_has_passed(tabs, hub, user):
    """The hub needs a history of long runs to tell, so the time is put into the real snapshot."""

    async def has_begun():
        return (await hub.run(user, run))["text"]

    now = time.time()
    run = await hub.submit(user, "play", ["Working", ["gate", "never"]])
    await until(has_begun)
    page = await tabs.new(timezone_id="UTC")
    await page.clock.install()
    await amend_snapshots(tabs, lambda run: run.update(expected_at=now + 600))
    page = await tabs.chat(hub.url, user)
    minute = time.strftime("%-I:%M", time.gmtime(math.ceil(now / 60) * 60 + 600))
    await expect(page.locator(".expected")).to_contain_text(re.compile(f"^Usually done by .*{minute}"))
    await page.clock.fast_forward("11:00")
    await expect(page.locator(".expected")).to_have_text("This is taking longer than usual.")
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)
    await expect(page.locator(".expected")).to_be_hidden()
