"""What the chat page shows, and what a person can do on it."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.tabs import amend_snapshots, answer, button, say, serious_violations, set_attention
from tests.harness.processes import until
from tests.harness.stack import token

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = '<img src="x" class="injected"><b class="injected">&</b>'
CHART = {
    "title": "Revenue",
    "unit": "$",
    "labels": ["Q2", "Q3"],
    "series": [{"name": "EU", "values": [-5, 20]}],
}


async def test_the_tiers_of_an_answer(chat, hub, user, board):
    page = await chat()
    steps = [["preview", "About 12%."], ["progress", "Adding up", 0.4], ["milestone", "Data fetched"]]
    steps += [
        ["gate", "write"],
        "old",
        ["gate", "reset"],
        ["reset"],
        "It rose **12.4%**.",
        ["data", "chart", CHART],
    ]
    run = await hub.submit(user, "play", [*steps, ["ask", "Order more?", {"choices": ["Yes", "No"]}]])
    reply = page.locator(".reply")
    for text in ("On it.", "About 12%.", "Adding up", "Data fetched"):
        await expect(reply.get_by_text(text)).to_be_visible()
    await expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "40")

    await button(page, "Continue in background").click()
    await expect(reply.get_by_text("You can leave")).to_be_visible()
    board.open("write")
    await expect(answer(page, run)).to_have_text("old")
    await expect(reply.get_by_text("About 12%.")).to_have_count(0)
    board.open("reset")
    await expect(page.locator("#announcer")).to_have_text("Order more?")
    await expect(answer(page, run)).to_have_text("It rose 12.4%.")
    await button(page, "No").click()
    await expect(answer(page, run).locator("p")).to_have_text(["It rose 12.4%.", "No"])
    await expect(page.locator(".chart td")).to_have_text(["", "-5", "20"])
    await expect(button(page, "Stop")).to_have_count(0)

    await button(page, "Ask again").click()
    await expect(page.locator(".versions")).to_have_text("2 / 2")


async def test_tool_calls_in_plain_words(tabs, hub, user):
    calls = {
        "tool_timeout": ({"stale": True}, "Took too long.*From an earlier result"),
        "request_timeout": ({"partial": True}, "Ran out of time.*Partly done"),
        "unknown": ({}, "To be confirmed"),
        "user_canceled": ({}, "Stopped"),
        "upstream_error": ({"fallback": True}, "The service failed.*From a fallback"),
        "ok": (
            {"input": {"city": MARKUP}, "output": [1]},
            rf"Done.*Inputcity{re.escape(MARKUP)}Output\[\s+1",
        ),
    }

    def add_calls(run):
        """These agents have no tools, so the calls are put into the real snapshot."""
        blank = dict.fromkeys(["fraction", "message", "input", "output", "parent"])
        blank |= {"tool": "t", "label": MARKUP, "elapsed": 1}
        run["tools"] = [blank | {"call": it, "state": it} | calls[it][0] for it in calls]
        run["tools"] += [blank | {"call": it, "state": "ok"} for it in "abcd"]
        run["parts"] += [{"type": "tool", "call": it["call"]} for it in run["tools"]]

    await hub.ended(user, await hub.submit(user, "echo", "Hi"))
    await tabs.new()
    await amend_snapshots(tabs, add_calls)
    page = await tabs.chat(hub.url, user)
    expected = [re.compile(re.escape(MARKUP) + words) for _, words in calls.values()]
    expected.append(re.compile(" × 4Done"))
    await expect(page.get_by_label("Tool calls").last.get_by_role("listitem")).to_have_text(expected)


async def test_markup_stays_text_in_every_field(chat, hub, user, board):
    session = f"{MARKUP}/?#%+ 会话"
    chart = {"title": MARKUP, "unit": MARKUP, "labels": [MARKUP], "series": [{"name": MARKUP, "values": [1]}]}
    steps = [[method, MARKUP] for method in ("preview", "progress", "milestone", "summary")]
    steps += [["data", "chart", chart], ["ask", MARKUP, {"choices": [MARKUP]}], ["gate", "end"]]
    links = "\n\n[a](javascript:alert(1)) ![b](http://127.0.0.1:1/pixel.png)\n\n| x |\n|--:|\n| 1 |"
    page = await chat(session=session)
    await say(page, MARKUP)
    await expect(page.locator(".asked")).to_have_text(MARKUP)
    run = await hub.submit(user, "play", [*steps, links], session=session)
    for place in (
        ".note p",
        ".work li .grow",
        ".question p",
        ".chart .key",
        "#title",
        "#conversations .clip",
    ):
        await expect(page.locator(place)).to_contain_text(MARKUP[:20])
    assert await page.locator(".injected").count() == 0

    await button(page, MARKUP).click()
    await expect(answer(page, run)).to_have_text(MARKUP)
    await expect(page.locator(".work summary").last).to_have_text(MARKUP)
    board.open("end")
    await expect(answer(page, run).locator("td.right")).to_have_text("1")
    await expect(answer(page, run).locator("p").first).to_have_text(MARKUP)
    await expect(answer(page, run).locator("a")).to_have_text(["b"])
    await page.locator("#bell").click()
    await page.locator("#inbox").get_by_text(MARKUP).first.click()
    await expect(page).to_have_url(re.compile(f"run={run}$"))
    await expect(page.locator("article")).to_have_count(2)
    assert await page.locator(".injected, .text img").count() == 0


async def test_enter_sends_but_not_with_shift_or_while_composing(chat, tabs):
    page = await chat()
    await page.get_by_label("Agent").select_option("echo")
    box = page.get_by_label("Message")
    await box.press("Enter")
    devtools = await tabs.context.new_cdp_session(page)
    await devtools.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    await devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "code": "Enter"})
    await devtools.send("Input.insertText", {"text": "你"})
    await box.press("Shift+Enter")
    await box.press_sequentially("ok")
    await box.press("Enter")
    await expect(page.locator("article .asked")).to_have_text(["你\nok"])
    await expect(box).to_have_value("")


async def test_a_refused_message_goes_back_into_the_box(chat, hub, user):
    page = await chat()
    await hub.submit(user, "reject", [["gate", "never"]])
    await say(page, "me too", agent="reject")
    await expect(page.locator("#toasts")).to_contain_text("still answering")
    await expect(page.get_by_label("Message")).to_have_value("me too")
    await button(page, "Stop").click()


async def test_conversations_can_be_started_revisited_and_erased(chat):
    page = await chat()
    await say(page, "first")
    await expect(page.locator(".text")).to_have_text("first")
    await button(page, "New conversation").click()
    await say(page, "second")
    await expect(page.locator("#conversations .clip")).to_have_text(["second", "first"])
    await page.go_back()
    await expect(page.locator(".text")).to_have_text("first")
    page.on("dialog", lambda dialog: dialog.accept())
    await page.locator("#conversations li").last.hover()
    await button(page, "Delete conversation").last.click()
    await expect(page.locator("#conversations .clip")).to_have_text(["second"])
    await expect(page.locator("#welcome")).to_be_visible()


async def test_a_link_finds_a_run_beyond_the_first_page(chat, hub, user):
    runs = [await hub.submit(user, "parallel", [f"answer {number}"]) for number in range(54)]
    for run in runs:
        await hub.ended(user, run)
    page = await chat(query=f"&run={runs[2]}")
    await expect(page.locator(".text > p")).to_have_count(54)
    await expect(answer(page, runs[2])).to_be_in_viewport()


async def test_a_long_answer_streams_without_being_redrawn(chat, hub, user, board):
    page = await chat()
    line, unbroken = "A line of an answer that goes on for a good while.\n", "字" * 500
    first, second = ([piece, ["count", 0, 1, 0.01]] * 100 for piece in (line * 10, unbroken))
    steps = [
        "start\n",
        ["gate", "go"],
        *first,
        "halfway",
        ["gate", "on"],
        *second,
        "the end",
        ["gate", "end"],
    ]
    run = await hub.submit(user, "play", steps)
    await expect(answer(page, run)).to_have_text("start")
    await answer(page, run).evaluate("""(text) => {
      window.removed = [];
      new MutationObserver((changes) => removed.push(
        changes.flatMap((it) => [...it.removedNodes]).reduce((sum, node) => sum + node.textContent.length, 0),
      )).observe(text, { childList: true, subtree: true });
    }""")
    board.open("go")
    await expect(answer(page, run).locator("p").last).to_contain_text("halfway")
    board.open("on")
    await expect(answer(page, run).locator("p").last).to_contain_text("the end")
    await expect(page.locator("#latest")).to_be_hidden()
    assert await page.locator("#scroller").evaluate("(it) => it.scrollHeight - it.scrollTop < 1000")
    stored = (await hub.run(user, run))["text"]
    assert len(stored) > 100_000
    assert (await answer(page, run).text_content()).split() == stored.split()
    assert max(await page.evaluate("removed")) <= 2001


async def test_the_inbox_and_a_desktop_notification(chat, hub, user):
    page = await chat(permissions=["notifications"])
    await page.evaluate("""() => {
      window.shown = [];
      window.Notification = class extends Notification {
        constructor(title, options) { super(title, options); shown.push(options.body); }
      };
    }""")
    await set_attention(page, hidden=True, focused=False)
    await hub.submit(user, "echo", "before opting in", session="other")
    await button(page, "Inbox: 1").click()
    await page.get_by_label("Notify me on this device").check()
    await until(lambda: page.evaluate("localStorage['afterword.desktop']"))
    await hub.submit(user, "echo", "after opting in", session="other")
    await expect(page.locator("#badge")).to_have_text("2")
    assert await page.evaluate("shown") == ["after opting in"]

    await set_attention(page, hidden=False, focused=True)
    await page.locator("#inbox").get_by_text("before opting in").click()
    await expect(page.locator(".text")).to_have_text(["before opting in", "after opting in"])
    await expect(page.locator("#badge")).to_be_hidden()


async def test_preferences_are_saved(chat, hub, user):
    await hub.http("PUT", "/v1/contacts", user, {"email": "a@example.com", "slack": "U123"}, backend=True)
    page = await chat(timezone_id="Asia/Shanghai")
    await button(page, "Notification preferences").click()
    await page.get_by_label("Tell me about an answer").select_option("always")
    await page.get_by_label("slack").uncheck()
    await page.get_by_label("Quiet hours").check()
    await page.get_by_label("To", exact=True).fill("")
    await button(page, "Save").click()
    await expect(page.get_by_text("need both a start and an end")).to_be_visible()
    await page.get_by_label("To", exact=True).fill("07:00")
    assert await serious_violations(page) == []
    await button(page, "Save").click()
    await expect(page.get_by_role("dialog")).to_be_hidden()
    saved = (await hub.http("GET", "/v1/preferences", user)).json
    assert [saved[name] for name in ("when", "channels", "quiet_hours", "timezone")] == [
        "always",
        ["email"],
        {"from": "22:00", "to": "07:00"},
        "Asia/Shanghai",
    ]


async def test_a_bad_token_is_named_and_a_pasted_one_leads_to_the_conversation(tabs, hub, user):
    await hub.submit(user, "echo", "kept for you")
    page = await tabs.new()
    await page.goto(f"{hub.url}/?session=s#token=wrong")
    await expect(page.locator("#sign-in-problem")).to_contain_text("token")
    assert page.url == f"{hub.url}/?session=s"
    await page.get_by_label("Token").fill(f" {token(user)} ")
    await button(page, "Sign in").click()
    await expect(page.locator(".text")).to_have_text("kept for you")


@pytest.mark.parametrize(
    ("options", "stop"),
    [
        ({"color_scheme": "light"}, "Stop"),
        ({"color_scheme": "dark", "locale": "zh-CN", "viewport": {"width": 340, "height": 700}}, "停止"),
    ],
    ids=["light desktop in English", "dark phone in Chinese"],
)
async def test_axe_finds_nothing_serious_and_nothing_overflows(chat, hub, user, options, stop):
    text = f"# Title\n\n[a link](https://example.com) {'w' * 200}\n\n| a |\n|-|\n| 1 |\n\n```\n{'code ' * 60}\n```"
    await hub.ended(user, await hub.submit(user, "play", [text, ["data", "chart", CHART], ["raise", "no"]]))
    live = [["preview", "Soon"], ["progress", "Busy", 0.5], ["milestone", "One"], ["ask", "Why?", {}]]
    await hub.submit(user, "play", live)
    page = await chat(**options)
    await expect(page.locator(".question input")).to_be_visible()
    await expect(page.locator(".text table")).to_be_attached()
    await expect(button(page, stop)).to_be_in_viewport(ratio=1)
    assert await page.locator("#scroller").evaluate("(it) => it.scrollWidth <= it.clientWidth")
    assert await serious_violations(page) == []
    await page.locator("#bell").click()
    assert await serious_violations(page) == []
