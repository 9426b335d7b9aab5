"""Files, titles, search and feedback, on a hub with a database and a file store."""

import base64
import re

import pytest
from playwright.async_api import expect

from tests.browser.tabs import button, runs_of, say, serious_violations
from tests.harness.processes import until
from tests.harness.stack import Stack

pytestmark = pytest.mark.asyncio(loop_scope="module")

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAP///yH5BAAAAAAALAAAAAABAAEAAAICRAEAOw==")
HAND_OVER = """(box, [kind, name]) => {
  const data = new DataTransfer();
  data.items.add(new File([name], name, { type: "text/plain" }));
  const how = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, how) : new DragEvent(kind, how));
}"""


@pytest.fixture(scope="module")
def hub(redis, folder, tmp_path_factory):
    kept = tmp_path_factory.mktemp("history")
    settings = {"database_url": f"sqlite:///{kept}/history.db", "files_url": (kept / "files").as_uri()}
    with Stack(redis, folder, **settings, max_file_bytes=10_000) as stack:
        started = stack.hub()
        stack.worker()
        yield started


async def test_files_come_by_button_paste_and_drop_and_can_be_downloaded(chat, hub, user):
    page = await chat()
    box, attached = page.get_by_label("Message"), page.locator("#attachments .clip")
    async with page.expect_file_chooser() as chooser:
        await button(page, "Attach files").click()
    await (await chooser.value).set_files({"name": "<b>图.gif", "mimeType": "image/gif", "buffer": PIXEL})
    for handed in (["paste", "pasted.txt"], ["drop", "dropped.txt"], ["drop", "unwanted.txt"]):
        await box.evaluate(HAND_OVER, handed)
    await button(page, "Remove unwanted.txt").click()
    await expect(page.locator("#attachments .icon-file")).to_have_count(3)
    await page.reload()
    await expect(attached).to_have_text(["<b>图.gif", "pasted.txt", "dropped.txt"])
    assert await serious_violations(page) == []

    await say(page, "Look")
    await expect(page.locator("article .files .clip")).to_have_text(
        ["<b>图.gif", "pasted.txt", "dropped.txt"]
    )
    await expect(attached).to_have_count(0)
    await expect(page.locator("article canvas")).to_be_attached()
    async with page.expect_download() as download:
        await page.get_by_text("pasted.txt").click()
    assert (await (await download.value).path()).read_text() == "pasted.txt"


async def test_an_agents_file_stands_in_its_place_and_can_be_downloaded(chat, hub, user):
    page = await chat()
    await hub.submit(user, "play", ["Before.\n\n", ["attach", "<i>报告.csv", "day,sales"], "After."])
    for _ in ("live", "reloaded"):
        await expect(page.locator("article .parts")).to_contain_text(
            re.compile(r"Before\.\s*<i>报告\.csv.*After\.", re.S)
        )
        async with page.expect_download() as download:
            await page.locator("article .clip").click()
        assert (await (await download.value).path()).read_text() == "day,sales"
        await page.reload()


async def test_a_refused_file_says_why_and_is_not_sent(chat):
    page = await chat()
    await page.locator("#picker").set_input_files({"name": "big", "mimeType": "a/b", "buffer": bytes(10_001)})
    await expect(page.locator("#toasts")).to_contain_text("at most")
    await expect(page.locator("#attachments li")).to_have_count(0)
    await expect(button(page, "Send")).to_be_disabled()


async def test_rename_and_search(chat, hub, user):
    await hub.ended(user, await hub.submit(user, "echo", "本季度的利润", session="other"))
    await hub.ended(user, await hub.submit(user, "echo", "first"))
    page = await chat()
    titles = page.locator("#conversations .clip")
    await titles.first.hover()
    await button(page, "Rename conversation").first.click()
    await page.get_by_role("textbox", name="Rename conversation").fill(" ")
    await page.keyboard.press("Enter")
    await expect(page.locator("#prompt-problem")).to_contain_text("title")
    await page.get_by_role("textbox", name="Rename conversation").fill("Q3 <plan>")
    await page.keyboard.press("Enter")
    await expect(page.locator("#title")).to_have_text("Q3 <plan>")

    async def finds(words):
        return (await hub.http("GET", f"/v1/sessions?q={words}", user)).json["sessions"]

    await until(lambda: finds("利润"))
    await page.get_by_label("Search conversations").fill("利润")
    await expect(titles).to_have_text(["本季度的利润"])
    await expect(page.locator(".snippet")).to_contain_text("利润")
    await expect(page.locator("#title")).to_have_text("Q3 <plan>")
    await page.get_by_label("Search conversations").fill("a&b #nothing")
    await expect(page.get_by_text("No conversation matches.")).to_be_visible()


async def test_thumbs_are_kept_with_a_comment_and_taken_back_when_they_are_refused(chat, hub, user):
    async def has_feedback(expected):
        return (await runs_of(hub, user))[0]["feedback"] == expected

    page = await chat()
    await say(page, "rate me")
    await button(page, "Bad answer").click()
    await until(lambda: has_feedback({"rating": -1, "comment": None}))
    await button(page, "Say why").click()
    await page.keyboard.type("Too short\n")
    await until(lambda: has_feedback({"rating": -1, "comment": "Too short"}))
    await page.reload()
    await expect(button(page, "Bad answer")).to_have_attribute("aria-pressed", "true")

    await page.route("**/feedback", lambda route: route.fulfill(status=403, body="A firewall"), times=1)
    await button(page, "Good answer").click()
    await expect(page.locator("#toasts")).to_contain_text("wasn't accepted")
    await expect(button(page, "Good answer")).to_have_attribute("aria-pressed", "false")
    await button(page, "Bad answer").click()
    await until(lambda: has_feedback(None))


async def test_an_upload_that_ends_in_another_conversation_is_kept(chat):
    page, held = await chat(), []
    await say(page, "first")
    await page.route("**/v1/files?*", lambda route: held.append(route))
    await page.get_by_label("Message").evaluate(HAND_OVER, ["drop", "slow.txt"])
    await until(lambda: held)
    await button(page, "New conversation").click()
    await held[0].continue_()
    await until(lambda: page.evaluate("JSON.stringify(localStorage).includes('slow.txt')"))
    await expect(page.locator("#attachments li")).to_have_count(0)
    await page.goto(f"{page.url}?session=s")
    await expect(page.locator("#attachments .clip")).to_have_text(["slow.txt"])


async def test_a_snippet_has_no_marks(hub, user):
    text = "## Sales\n\nThey **rose**, says [the report](https://example.com/q3).\n\n| A | B |\n|-|-:|\n| 1 | `2` |"
    await hub.ended(user, await hub.submit(user, "echo", "Padding. " * 99 + f"\n\n{text}"))

    async def snippet(word):
        return (await hub.http("GET", f"/v1/sessions?q={word}", user)).json["sessions"][0]["match"]["snippet"]

    assert "Sales They rose, says the report. A B 1 2" in await snippet("rose")
    assert "example.com" in await snippet("example")
