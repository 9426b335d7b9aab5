"""The real `useChat` hook in Chromium, on a page from another origin than the hub's."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.harness.processes import PATIENCE, ROOT, until
from tests.harness.relay import Relay
from tests.interop.clients import HERE, is_seen

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]
expect.set_options(timeout=PATIENCE * 1000)


@pytest.mark.parametrize(
    ("version", "hook"), [(60, "ours"), (7, "ours"), (6, "own"), (7, "own"), (7, "socket")]
)
async def test_a_conversation_with_a_reload_a_restart_a_stop_and_a_failure(
    version, hook, page, visit, ask, hub, user, board
):
    answers, status = page.locator(".assistant"), page.locator("output")
    await visit(version, hook=hook)
    await ask(
        ["progress", "Reading", 0.5], "Old", ["gate", "restart"], ["reset"], "New", ["gate", "end"], " one"
    )
    await expect(answers).to_have_text(["Old"])
    await page.reload()
    await expect(answers).to_have_text(["Old"])
    await expect(page.locator("progress")).to_have_count(1)
    board.open("restart")
    await expect(answers).to_have_text(["New"])
    board.open("end")
    await expect(answers).to_have_text(["New one"])
    await expect(status).to_have_text("ready")

    await ask("Half", ["gate", "never"])
    await expect(answers).to_have_text(["New one", "Half"])
    await page.click("button")
    await until(lambda: len(board.notes("halts")) == 2)
    await expect(status).to_have_text("ready")

    await ask("Broken", ["raise", "no"])
    await expect(status).to_contain_text("Something went wrong")
    await expect(answers).to_have_text(["New one", "Half", "Broken"])
    runs = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
    assert [run["state"] for run in runs] == ["completed", "canceled", "failed"]


@pytest.mark.parametrize("version", [60, 7])
async def test_the_hook_outlasts_a_cut_sends_one_message_and_says_what_was_seen(
    version, page, visit, ask, hub, user, board
):
    answers = page.locator(".assistant")
    async with Relay(hub.port) as relay:
        await visit(version, url=f"http://127.0.0.1:{relay.port}")
        await ask("one ", ["gate", "1"], "two ", ["gate", "2"], "three")
        await expect(answers).to_have_text(["one "])
        relay.drop()
        board.open("1")
        await expect(answers).to_have_text(["one two "])
        await page.evaluate("document.hasFocus = () => false; null")
        board.open("2")
        await expect(page.locator("output")).to_have_text("ready")
        await expect(answers).to_have_text(["one two three"])
        first = await page.evaluate("chat.run.id")

        await ask(["show", "messages", "options"], "four")
        await expect(answers).to_have_text(["one two three", "four"])
        second = await hub.ended(user, await page.evaluate("chat.run.id"))
        assert second["data"]["shown"]["options"] == {"model": "large"}
        assert [message["role"] for message in second["data"]["shown"]["messages"]] == ["user"]
        assert not await is_seen(hub, user, first)

    await visit(version)
    await expect(answers).to_have_text(["one two three", "four"])
    await until(lambda: is_seen(hub, user, first))
    await ask("five")
    await expect(answers).to_have_text(["one two three", "four", "five"])
    third = await page.evaluate("chat.run.id")
    await until(lambda: is_seen(hub, user, third))


@pytest.mark.parametrize("version", [60, 7])
async def test_the_hook_approves_answers_and_stops_a_waiting_run(version, page, visit, ask):
    answers = page.locator(".assistant")
    yes_or_no = ["ask", "Sure?", {"choices": ["Yes", "No"]}]
    approval = "chat.status === 'ready' && chat.messages.at(-1)?.parts.find((it) => it.state === 'approval-requested')"
    await visit(version)
    await ask("Well: ", yes_or_no, ["ask", "Colour?", {}], yes_or_no)
    await page.wait_for_function(approval)
    await page.reload()
    await page.wait_for_function(approval)
    await page.evaluate(f"chat.addToolApprovalResponse({{ id: ({approval}).approval.id, approved: true }})")
    await page.wait_for_function("chat.run?.question?.prompt === 'Colour?'")
    await page.evaluate("chat.answer(', blue')")
    await page.wait_for_function(approval)
    await page.evaluate("states = []")
    await page.click("button")
    await page.wait_for_function(f"chat.run.state === 'canceled' && !({approval})")
    assert set(await page.evaluate("states")) <= {"waiting", "canceled"}
    await expect(answers).to_have_text(["Well: Yes, blue"])


async def test_the_hook_pages_back_shows_photos_and_stops_a_question_on_its_way(page, visit, hub, user):
    runs = [await hub.submit(user, "play", f'["{number}"]') for number in range(52)]
    await hub.ended(user, runs[-1])
    await visit(7)
    await page.wait_for_function("!chat.loading && chat.hasMore && chat.messages.length === 100")
    await page.evaluate("chat.loadEarlier()")
    await expect(page.locator(".assistant")).to_have_text([str(number) for number in range(52)])

    held = asyncio.get_running_loop().create_future()
    await page.route("**/ai-sdk/play", held.set_result, times=1)
    await page.evaluate(
        """() => {
          const photo = { type: "file", mediaType: "image/png", url: document.createElement("canvas").toDataURL() };
          chat.sendMessage({ text: '[["gate", "never"]]', files: [photo] });
        }"""
    )
    sending = await held
    await page.evaluate("chat.stop()")
    await sending.continue_()
    await page.wait_for_function("chat.run?.state === 'canceled'")
    await page.reload()
    await page.wait_for_function("document.querySelector('img[src^=http]')?.naturalWidth === 300")


async def test_the_hook_sends_its_messages_to_another_address_if_told_to(page, visit, ask, other_hub):
    await visit(7, sendTo=f"{other_hub.url}/ai-sdk/parrot")
    await ask(text="Hello")
    await expect(page.locator(".assistant")).to_have_text(["Hello"])


async def test_the_hook_says_why_a_conversation_cannot_be_loaded(page, visit):
    await visit(7, "nobody")
    await page.wait_for_function("chat.error?.code === 'unknown_agent' && !chat.loading")


async def test_assistant_ui_edits_regenerates_and_reloads(page, visit, ask, hub, user):
    texts = page.locator(".assistant .text")
    await visit("assistant", "parrot")
    for number, text in enumerate(["90k", "Q2"], 1):
        await ask(text=text)
        await expect(page.get_by_text("Again").nth(number - 1)).to_be_enabled()
    await page.get_by_text("Again").last.click()

    async def has_regenerated():
        runs = (await hub.http("GET", "/v1/sessions/parrot", user)).json["runs"]
        return [run["text"] for run in runs] == ["90k", "90k+Q2", "90k+Q2"]

    await until(has_regenerated)
    for position, text, expected in [(1, "Q3", ["90k", "90k+Q3"]), (0, "EDITED", ["EDITED"])]:
        await expect(page.get_by_text("Again").last).to_be_enabled()
        await page.get_by_text("Edit", exact=True).nth(position).click()
        await page.fill("[name=edit]", text)
        await page.press("[name=edit]", "Enter")
        await expect(texts).to_have_text(expected)
    await page.reload()
    await expect(texts).to_have_text(["EDITED"])


async def test_assistant_ui_shows_the_parts_stops_and_approves(page, visit, ask, hub, user):
    await visit("assistant", "rich")
    await ask(text="Weather?")
    for _ in range(2):
        await expect(page.locator(".assistant .text")).to_have_text(["Looking. ", "Mild. "])
        await expect(page.locator("i")).to_have_text(["Let me look.", "Found it."])
        await expect(page.locator(".tool")).to_have_text(
            'weather {"city":"Oslo"} {"city":"Oslo","degrees":21}'
        )
        await expect(page.locator("a")).to_have_attribute("href", "https://example.com/oslo")
        await page.reload()
    await page.get_by_text("Stop").click()
    [run] = (await hub.http("GET", "/v1/sessions/rich", user)).json["runs"]
    assert (await hub.ended(user, run["id"]))["cause"] == "user_canceled"

    await visit("assistant", "mailer")
    await ask(text="Mail Ann")
    await page.get_by_text("Approve").click()
    await expect(page.locator(".assistant .text")).to_have_text(["Writing. ", "Yes"])


async def test_the_manual_shows_the_runtime_that_is_tested():
    assert (HERE / "use-runtime.js").read_text() in (ROOT / "docs/ai-sdk.md").read_text()
