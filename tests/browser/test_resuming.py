"""Whatever happens to the tab or its link, the page ends up with the stored text, once."""

import pytest

from tests.browser.tabs import cut_off, frames_pass, runs_of, set_attention, token_server
from tests.harness.agents import tokens
from tests.harness.processes import until
from tests.harness.relay import Relay
from tests.harness.stack import token

pytestmark = pytest.mark.asyncio(loop_scope="module")

# The last gate keeps the run live.
HALVES = [["count", 0, 50, 0.005], ["gate", "half"], ["count", 50, 100, 0.005], ["gate", "end"]]
# For what is up to the client's own code. The other tests run in all three engines.
in_chromium_alone = pytest.mark.parametrize("driver", ["chromium"], indirect=True)


async def shows(page, run, stop):
    await page.shows(f"[data-run={run}] .text", tokens(0, stop))


async def has_state(page, run, state):
    await page.mentions(f"[data-run={run}][data-state={state}]", "")


async def test_a_reload_mid_stream_loses_and_repeats_nothing(window, hub, user, board):
    page = await window()
    run = await hub.submit(user, "play", HALVES)
    await shows(page, run, 50)
    await page.type("#message", "half typed")
    board.open("half")
    await page.reload()
    await shows(page, run, 100)
    await page.shows("#message", "half typed")


@in_chromium_alone
async def test_two_tabs_stay_in_step_and_either_stops_the_run(window, hub, other_hub, user, board):
    first = await window()
    run = await hub.submit(user, "play", HALVES)
    await shows(first, run, 50)
    second = await window(other_hub.url)
    board.open("half")
    await shows(second, run, 100)
    await second.press("Stop")
    for page in (first, second):
        await page.mentions(".note", "Stopped. The answer above is incomplete.")
        await shows(page, run, 100)


async def test_offline_and_back_with_a_question_asked_meanwhile(window, hub, user, board):
    async with Relay(hub.port) as relay:
        page = await window(relay.url)
        run = await hub.submit(user, "parallel", HALVES)
        await shows(page, run, 50)
        await page.choose("echo")
        await page.set_offline(True)
        relay.censor = cut_off
        relay.drop()
        await page.shows("#connection", "Offline")
        await page.say("asked offline")
        await page.shows(".sending", "Will be sent when the connection is back")
        board.open("half")
        relay.censor = lambda data: data
        await page.set_offline(False)
        await shows(page, run, 100)
        board.open("end")
        await page.shows(".text", tokens(0, 100), "asked offline")
        await page.shows(".sending")


@in_chromium_alone
async def test_a_submit_whose_reply_was_lost_is_one_run_even_across_a_reload(window, hub, user):
    async with Relay(hub.port) as relay:
        page = await window(relay.url)
        await page.choose("echo")
        relay.censor = lambda data: b""
        await page.say("only once")
        await until(lambda: runs_of(hub, user))
        relay.black_hole()
        relay.drop()
        relay.censor = lambda data: data
        await page.reload()
        await page.say("and then")
        await page.shows(".text", "only once", "and then")
    assert [run["input"] for run in await runs_of(hub, user)] == ["only once", "and then"]


@in_chromium_alone
async def test_a_silent_link_and_then_a_hub_restart(window, shared, user, board):
    hub = shared.hub(heartbeat=3)
    async with Relay(hub.port) as relay:
        page = await window(relay.url)
        run = await hub.submit(user, "play", [*HALVES, ["count", 100, 150, 0], ["gate", "last"]])
        await shows(page, run, 50)
        relay.black_hole()
        board.open("half")
        await shows(page, run, 100)
        hub.terminate()
        await page.shows("#connection", "Reconnecting…")
        await hub.exited()
        relay.drop()  # or the browser first waits out its dark kept-alive connections
        board.open("end")
        hub.start(wait=False)
        await shows(page, run, 150)
    hub.kill()


async def test_a_frozen_tab_wakes_to_the_whole_answer(window, hub, user, board):
    async with Relay(hub.port) as relay:
        page = await window(relay.url)
        run = await hub.submit(user, "play", HALVES)
        await shows(page, run, 50)
        async with page.frozen():
            relay.drop()
            board.open("half")
            board.open("end")
            assert not (await hub.ended(user, run))["seen"]
        await has_state(page, run, "completed")
        await shows(page, run, 100)


async def test_seen_needs_a_visible_focused_tab_with_the_run_on_screen(window, hub, user, board):
    async def is_seen(run):
        return (await hub.run(user, run))["seen"]

    page = await window()
    await set_attention(page, hidden=True, focused=True)
    above = await hub.submit(user, "echo", "far above")
    run = await hub.submit(user, "play", ["line\n\n" * 200])
    await has_state(page, run, "completed")
    await until(lambda: page.evaluate("() => document.title.startsWith('(2) ')"))
    await page.has_on_screen(f"[data-run={run}] .text > :last-child")
    await set_attention(page, hidden=False, focused=False)
    await frames_pass(page)
    # Requests take effect in order, so a `seen` sent by now would be stored before this run is.
    await page.say("marker")
    await page.mentions(".text", "marker")
    assert not await is_seen(run)

    await set_attention(page, hidden=False, focused=True)
    await until(lambda: is_seen(run))
    assert not await is_seen(above)
    await page.evaluate("() => document.querySelector('article').scrollIntoView()")
    await until(lambda: is_seen(above))
    await page.shows("#badge")


async def test_a_blocked_upgrade_falls_back_to_sse(window, hub, user, board):
    async with Relay(hub.port) as relay:
        relay.censor = lambda data: data.replace(b"101 Switching Protocols", b"403 Forbidden")
        page = await window(relay.url)
        await page.shows("#connection", "Connected over HTTP")
        run = await hub.submit(user, "play", HALVES)
        await shows(page, run, 50)
        relay.drop()
        board.open("half")
        await shows(page, run, 100)
        await page.press("Stop")
        await page.say("over HTTP")
        await page.shows(".text", tokens(0, 100), "over HTTP")
        await has_state(page, run, "canceled")


@in_chromium_alone
async def test_an_expired_token_is_replaced_and_a_signed_out_user_is_sent_to_log_in(
    browse, shared, user, board
):
    refusal = None
    async with token_server(lambda: refusal or (200, {"token": token(user, ttl=3)})) as token_url:
        hub = shared.hub(token_url=token_url)
        page = await browse(f"{hub.url}/?session=s")
        run = await hub.submit(user, "play", HALVES)
        await shows(page, run, 50)
        refusal = 503, "down"
        await page.shows("#connection", "Reconnecting…")
        board.open("half")
        refusal = None
        await shows(page, run, 100)

        refusal = 401, {"login": f"{token_url}/login?next={{next}}"}
        await page.reaches(r"/login\?next=http.*session%3Ds$")
        assert (await hub.run(user, run))["state"] == "running"
    hub.kill()
