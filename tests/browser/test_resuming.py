"""Whatever happens to the tab or its link, the page ends up with the stored text, once."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.browser.tabs import answer, button, frames_pass, say, set_attention
from tests.harness.agents import tokens
from tests.harness.processes import until
from tests.harness.relay import Relay
from tests.harness.stack import token

pytestmark = pytest.mark.asyncio(loop_scope="module")

# The last gate keeps the run live, so that the text checked is the client's own and not the hub's HTML.
HALVES = [["count", 0, 50, 0.005], ["gate", "half"], ["count", 50, 100, 0.005], ["gate", "end"]]


async def shows(page, run, stop):
    await expect(answer(page, run)).to_have_text(tokens(0, stop))


async def has_state(page, run, state):
    await expect(page.locator(f"[data-run={run}]")).to_have_attribute("data-state", state)


async def test_a_reload_mid_stream_loses_and_repeats_nothing(chat, hub, user, board):
    page = await chat()
    run = await hub.submit(user, "play", HALVES)
    await shows(page, run, 50)
    await page.get_by_label("Message").fill("half typed")
    board.open("half")
    await page.reload()
    await shows(page, run, 100)
    await expect(page.get_by_label("Message")).to_have_value("half typed")


async def test_two_tabs_stay_in_step_and_either_stops_the_run(chat, hub, other_hub, user, board):
    first = await chat()
    run = await hub.submit(user, "play", HALVES)
    await shows(first, run, 50)
    second = await chat(other_hub.url)
    board.open("half")
    await shows(second, run, 100)
    await button(second, "Stop").click()
    for page in (first, second):
        await expect(page.get_by_text("Stopped. The answer above is incomplete.")).to_be_visible()
        await shows(page, run, 100)


async def test_offline_and_back_with_a_question_asked_meanwhile(chat, tabs, hub, user, board):
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        run = await hub.submit(user, "parallel", HALVES)
        await shows(page, run, 50)
        await tabs.context.set_offline(True)
        relay.drop()
        await expect(page.locator("#connection")).to_have_text("Offline")
        await say(page, "asked offline")
        await expect(page.get_by_text("Will be sent when the connection is back")).to_be_visible()
        board.open("half")
        await tabs.context.set_offline(False)
        await shows(page, run, 100)
        board.open("end")
        await expect(page.locator(".text")).to_have_text([tokens(0, 100), "asked offline"])
        await expect(page.locator(".sending")).to_have_count(0)


async def test_a_submit_whose_reply_was_lost_is_one_run_even_across_a_reload(chat, hub, user):
    async def runs():
        return (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]

    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        await page.get_by_label("Agent").select_option("echo")
        relay.censor = lambda data: b""
        await say(page, "only once")
        await until(runs)
        relay.black_hole()
        relay.drop()
        relay.censor = lambda data: data
        await page.reload()
        await say(page, "and then")
        await expect(page.locator(".text")).to_have_text(["only once", "and then"])
    assert [run["input"] for run in await runs()] == ["only once", "and then"]


async def test_a_silent_link_and_then_a_hub_restart(chat, shared, user, board):
    hub = shared.hub(heartbeat=3)
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        run = await hub.submit(user, "play", [*HALVES, ["count", 100, 150, 0], ["gate", "last"]])
        await shows(page, run, 50)
        relay.black_hole()
        board.open("half")
        await shows(page, run, 100)
        hub.terminate()
        await expect(page.locator("#connection")).to_have_text("Reconnecting…")
        await hub.exited()
        relay.drop()  # or the browser first waits out its dark kept-alive connections
        board.open("end")
        hub.start(wait=False)
        await shows(page, run, 150)
    hub.kill()


async def test_a_frozen_tab_wakes_to_the_whole_answer(chat, tabs, hub, user, board):
    async with Relay(hub.port) as relay:
        page = await chat(relay.url)
        run = await hub.submit(user, "play", HALVES)
        await shows(page, run, 50)
        devtools = await tabs.context.new_cdp_session(page)
        await devtools.send("Debugger.enable")
        await devtools.send("Debugger.pause")
        relay.drop()
        board.open("half")
        board.open("end")
        assert not (await hub.ended(user, run))["seen"]
        await devtools.send("Debugger.disable")
        await has_state(page, run, "completed")
        await shows(page, run, 100)


async def test_seen_needs_a_visible_focused_tab_with_the_run_on_screen(chat, hub, user, board):
    async def is_seen(run):
        return (await hub.run(user, run))["seen"]

    page = await chat()
    await set_attention(page, hidden=True, focused=True)
    above = await hub.submit(user, "echo", "far above")
    run = await hub.submit(user, "play", ["line\n\n" * 200])
    await has_state(page, run, "completed")
    await expect(page).to_have_title(re.compile(r"^\(2\) "))
    await expect(answer(page, run).locator("p").last).to_be_in_viewport()
    await set_attention(page, hidden=False, focused=False)
    await frames_pass(page)
    # Requests take effect in order, so a `seen` sent by now would be stored before this run is.
    await say(page, "marker")
    await expect(page.locator(".text").last).to_have_text("marker")
    assert not await is_seen(run)

    await set_attention(page, hidden=False, focused=True)
    await until(lambda: is_seen(run))
    assert not await is_seen(above)
    await answer(page, above).scroll_into_view_if_needed()
    await until(lambda: is_seen(above))
    await expect(page.locator("#badge")).to_be_hidden()


async def test_a_blocked_upgrade_falls_back_to_sse(chat, hub, user, board):
    async with Relay(hub.port) as relay:
        relay.censor = lambda data: data.replace(b"101 Switching Protocols", b"403 Forbidden")
        page = await chat(relay.url)
        await expect(page.locator("#connection")).to_have_text("Connected over HTTP")
        run = await hub.submit(user, "play", HALVES)
        await shows(page, run, 50)
        relay.drop()
        board.open("half")
        await shows(page, run, 100)
        await button(page, "Stop").click()
        await say(page, "over HTTP")
        await expect(page.locator(".text").last).to_have_text("over HTTP")
        await has_state(page, run, "canceled")


async def test_an_expired_token_is_replaced_and_a_signed_out_user_is_sent_to_log_in(
    tabs, shared, user, board
):
    hub = shared.hub(token_url="/account/token")
    backend = {"state": "short tokens"}

    async def give_token(route):
        if backend["state"] == "down":
            await route.fulfill(status=503)
        elif backend["state"] == "signed out":
            await route.fulfill(status=401, json={"login": "/healthz?next={next}"})
        else:
            await route.fulfill(body=json.dumps({"token": token(user, ttl=3)}))

    page = await tabs.new()
    await page.route("**/account/token", give_token)
    await page.goto(f"{hub.url}/?session=s")
    run = await hub.submit(user, "play", HALVES)
    await shows(page, run, 50)
    backend["state"] = "down"
    await expect(page.locator("#connection")).to_have_text("Reconnecting…")
    board.open("half")
    backend["state"] = "short tokens"
    await shows(page, run, 100)

    backend["state"] = "signed out"
    await expect(page).to_have_url(re.compile(r"/healthz\?next=http.*session%3Ds$"))
    assert (await hub.run(user, run))["state"] == "running"
    hub.kill()
