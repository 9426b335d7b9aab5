"""Nothing that is typed is lost, doubled, or sent to the wrong place."""

import json

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button, offline, runs_of, say
from tests.harness.processes import until
from tests.harness.relay import Relay

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def send(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def test_what_is_written_offline_is_a_new_question_on_the_version_shown(chat, hub, user, board):
    shown = await hub.submit(user, "listener", "wait")
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        await expect(page.locator("#aim")).to_contain_text("Goes to the answer")
        async with offline(page, relay):
            await send(page, "second")
            await send(page, "third")
            await hub.submit(user, "echo", "another version", replaces=shown)
        await expect(page.locator("article .asked")).to_have_text(["wait", "second", "third"])
    runs = {it["input"]: it for it in await runs_of(hub, user)}
    assert [runs["second"]["parent"], runs["third"]["parent"]] == [shown, runs["second"]["id"]]


@pytest.mark.parametrize("reopened", [False, True])
async def test_a_correction_that_comes_too_late_is_a_new_question(chat, hub, user, board, reopened):
    run = await hub.submit(user, "listener", "wait")
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        await expect(page.locator("#aim")).to_contain_text("Goes to the answer")
        await page.get_by_label("Message").fill("EU only")
        async with offline(page, relay):
            await page.keyboard.press("Enter")
            await expect(page.locator(".steered")).to_contain_text("Will be sent")
            board.open("go")
            await hub.ended(user, run)
            if reopened:
                await page.close()
        page = await chat(relay.url) if reopened else page
        await expect(page.locator("article .request .asked")).to_have_text(["wait", "EU only"])
        await expect(page.locator(".steered, .toast")).to_have_count(0)


async def test_the_target_never_changes_under_typed_text(chat, hub, user, board):
    run = await hub.submit(user, "parallel", ["…", ["gate", "ask"], ["ask", "Whose name?", {}]])
    page = await chat()
    box, aim = page.get_by_label("Message"), page.locator("#aim")
    await expect(answer(page, run)).to_be_visible()
    await page.get_by_label("Agent").select_option("echo")
    await box.fill("Also, what is the VAT rate?")
    board.open("ask")
    await expect(aim).to_contain_text("as a new question")
    await page.reload()
    await expect(aim).to_contain_text("as a new question")
    await button(page, "Reply instead").click()
    await expect(aim).to_contain_text("Replying to: Whose name?")

    question = (await hub.run(user, run))["question"]["question"]
    await hub.http("POST", f"/v1/runs/{run}/answer", user, {"question": question, "value": "Ann"})
    await expect(aim).to_contain_text("no longer open")
    await box.press("Enter")
    await expect(page.locator("#toasts")).to_contain_text("no longer open")
    await page.get_by_label("Agent").select_option("echo")
    await button(page, "New question instead").click()
    await box.press("Enter")
    await expect(page.locator(".text")).to_have_text(["…", "Ann", "Also, what is the VAT rate?"])


async def test_a_correction_reaches_an_earlier_run_and_shows_once_when_it_is_forwarded(
    chat, hub, user, board
):
    run = await hub.submit(user, "listener", "wait")
    await hub.http("POST", f"/v1/runs/{run}/detach", user)
    await hub.ended(user, await hub.submit(user, "echo", "later"))
    page = await chat()
    await button(page, "Add or correct something").click()
    await expect(page.locator("#aim")).to_contain_text("Goes to the answer to: wait")
    await send(page, "EU only")
    await expect(page.locator(f"[data-run={run}] .steered")).to_have_text("EU only")
    board.open("go")
    await expect(page.locator("article .request .asked")).to_have_text(["wait", "later", "EU only"])
    await expect(page.locator(".steered")).to_have_count(0)


async def test_asking_again_keeps_the_correction(chat, hub, user):
    await hub.submit(user, "listener", "wait")
    page = await chat()
    await expect(page.locator("#aim")).to_be_visible()
    await send(page, "EU only")
    await button(page, "Stop").click()
    await button(page, "Ask again").click()
    await expect(page.locator(".versions")).to_have_text("2 / 2")
    assert (await runs_of(hub, user))[-1]["input"] == "wait\n\nEU only"


async def test_an_edit_and_a_reply_outlast_a_reload_and_their_place(chat, hub, user):
    first = await hub.submit(user, "echo", "first")
    asking = await hub.submit(user, "play", [["ask", "Whose name?", {}]])
    page = await chat()
    box, editor, reply = (page.locator(it) for it in ("#message", ".editor textarea", ".question input"))
    await reply.fill("Ann Le")
    await button(page, "Edit").click()
    await editor.fill("first, but better")
    await page.reload()
    await expect(editor).to_have_value("first, but better")
    await expect(reply).to_have_value("Ann Le")

    await hub.http("POST", f"/v1/runs/{asking}/cancel", user)
    await expect(box).to_have_value("Ann Le")
    await hub.submit(user, "echo", "from another device", replaces=first)
    await expect(box).to_have_value("first, but better\nAnn Le")
    await expect(page.locator(".toast")).to_contain_text(["is in the message box"] * 2)


async def test_a_draft_that_is_sent_leaves_the_other_tab(chat):
    page, other = await chat(), await chat()
    await page.get_by_label("Message").fill("once")
    await expect(other.get_by_label("Message")).to_have_value("once")
    await say(page, "once")
    await expect(other.get_by_label("Message")).to_have_value("")


async def test_thumbs_renames_and_deletes_wait_for_the_connection(chat, hub, user):
    async def is_stored():
        listed = (await hub.http("GET", "/v1/sessions", user)).json["sessions"]
        return [it["title"] for it in listed] == ["Renamed"]

    await hub.ended(user, await hub.submit(user, "echo", "unwanted", session="other"))
    run = await hub.submit(user, "echo", "kept")
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        page.on("dialog", lambda dialog: dialog.accept())
        titles = page.locator("#conversations .clip")
        await expect(titles).to_have_count(2)
        await expect(button(page, "Good answer")).to_be_visible()
        async with offline(page, relay):
            await button(page, "Good answer").click()
            await button(page, "Rename conversation").first.press("Enter")
            await page.keyboard.type("Renamed\n")
            await expect(button(page, "Rename conversation").first).to_be_focused()
            await button(page, "Delete conversation").last.press("Enter")
            await expect(titles).to_have_text(["Renamed"])
            await expect(page.locator("#conversations a")).to_be_focused()
            await page.close()
        await chat(relay.url)
        await until(is_stored)
    assert (await hub.run(user, run))["feedback"]["rating"] == 1


async def test_a_question_is_notified_in_its_own_language(chat, hub, user):
    page = await chat()
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    await page.reload()
    for text in ("分析 Q3 的财务", "What does 财务 mean here?"):
        await say(page, text)
        await expect(page.locator(".text").last).to_have_text(text)
    assert [json.loads(it)["locale"] for it in sent if '"submit"' in it] == ["zh-CN", "en-US"]
