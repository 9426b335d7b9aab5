"""Signing out signs out, and nothing of one user's is shown to the next."""

import json

import pytest
from playwright.async_api import async_playwright, expect

from tests.browser.tabs import Tabs, button, launch, say, token_server
from tests.harness.processes import until
from tests.harness.push import PushService
from tests.harness.stack import token

pytestmark = pytest.mark.asyncio(loop_scope="module")

# Chromium would turn to Google's push service.
SUBSCRIBE_LOCALLY = """(json) => {
  let held = null;
  PushManager.prototype.getSubscription = async () => held;
  PushManager.prototype.subscribe = async ({ applicationServerKey: key }) => (held = {
    endpoint: json.endpoint,
    options: { applicationServerKey: Uint8Array.fromBase64(key, { alphabet: "base64url" }) },
    toJSON: () => json,
    unsubscribe: async () => (held = null),
  });
}"""
HOLD_FETCHES_UNTIL_A_CLICK = """() => {
  const plain = fetch;
  window.fetch = () => new Promise(() => {});
  addEventListener("click", () => (window.fetch = plain), true);
}"""


async def is_signed_out(page):
    await expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
    assert "private" not in await page.content()


async def test_back_does_not_bring_the_account_back(hub, user):
    await hub.submit(user, "echo", "private words")
    async with async_playwright() as playwright:
        tabs = Tabs(await launch(playwright, ignore_default_args=["--disable-back-forward-cache"]))
        page = await tabs.new()
        devtools = await tabs.context.new_cdp_session(page)
        await devtools.send("Page.enable")
        kinds = []
        devtools.on("Page.frameNavigated", lambda event: kinds.append(event["type"]))

        async def signs_out_a_kept_page():
            """Chromium drops a kept page if a frame comes for it, so this may take another go."""
            await page.goto(f"{hub.url}/?session=s#token={token(user)}")
            await expect(page.locator(".text")).to_have_text("private words")
            await page.goto(f"{hub.url}/?session=another")
            await button(page, "Sign out").click()
            await is_signed_out(page)
            kinds.clear()
            await page.evaluate("history.back()")
            await until(lambda: "Navigation" in kinds, "the page to be loaded afresh")
            await is_signed_out(page)
            was_kept = kinds[0] == "BackForwardCacheRestore"
            await page.goto(f"{hub.url}/healthz")
            return was_kept

        await until(signs_out_a_kept_page, "Back to restore a kept page")


async def test_every_tab_signs_out_and_the_next_user_finds_nothing(chat, hub, user):
    await hub.submit(user, "echo", "private words")
    first, second = await chat(), await chat()
    await expect(second.locator("#user")).to_have_text(user)
    await second.get_by_label("Message").fill("private and unsent")
    await button(first, "Sign out").click()
    for page in (first, second):
        await is_signed_out(page)
    assert await second.evaluate("Object.keys({ ...localStorage, ...sessionStorage })") == [
        "afterword.signedOut"
    ]

    await second.get_by_label("Token").fill(token("next", name="José 李"))
    await button(second, "Sign in").click()
    await expect(second.locator("#user")).to_have_text("José 李")
    await expect(second.get_by_label("Message")).to_have_value("")


async def test_another_users_link_replaces_the_account_in_every_tab(chat, tabs, hub, user):
    await hub.submit(user, "echo", "private words")
    first = await chat()
    await first.get_by_label("Message").fill("private and unsent")
    second = await tabs.chat(hub.url, f"after-{user}")
    for page in (first, second):
        await expect(page.locator("#user")).to_have_text(f"after-{user}")
        await expect(page.get_by_label("Message")).to_have_value("")
        assert "private" not in await page.content()


async def test_an_ended_sign_in_empties_the_page_and_keeps_the_users_own_text(tabs, shared, user):
    refusal = None
    async with token_server(lambda: refusal or (200, {"token": token(user, ttl=3)})) as token_url:
        hub = shared.hub(token_url=token_url)
        page = await tabs.new()
        await page.goto(f"{hub.url}/?session=s")
        await say(page, "private words")
        await page.get_by_label("Message").fill("unsent")
        refusal = 401, {}
        await is_signed_out(page)
        refusal = None
        await button(page, "Sign in").click()
        await expect(page.locator(".text")).to_have_text("private words")
        await expect(page.get_by_label("Message")).to_have_value("unsent")
    hub.kill()


async def test_with_a_token_url_sign_out_leads_to_the_applications_own(tabs, shared, user):
    async with token_server(lambda: (200, {"token": token(user), "logout": f"{token_url}/out"})) as token_url:
        hub = shared.hub(token_url=token_url, product_name="Acme <b>{token_url}")
        first, second = await tabs.new(), await tabs.new()
        for page in (first, second):
            await page.goto(hub.url)
            await expect(page.locator("#connection.good")).to_be_attached()
        await expect(first).to_have_title("Acme <b>{token_url}")
        await expect(first.locator(".brand")).to_have_text("Acme <b>{token_url}")
        await button(first, "Sign out").click()
        await expect(first).to_have_url(f"{token_url}/out")
        await is_signed_out(second)
        await first.goto(hub.url)
        await is_signed_out(first)
        await button(first, "Sign in").click()
        await expect(first.locator("#user")).to_have_text(user)
    hub.kill()


@pytest.mark.parametrize("failing", ["at load", "at load and sign-out", "at sign-out"])
async def test_sign_out_reaches_the_application_although_its_token_address_failed(
    tabs, shared, user, failing
):
    is_up, logouts = failing == "at sign-out", []

    def reply():
        return (200, {"token": token(user), "logout": f"{token_url}/out"}) if is_up else (502, "Bad Gateway")

    async with token_server(reply) as token_url:
        hub, page = shared.hub(token_url=token_url), await tabs.new()
        tabs.context.on("request", lambda it: it.url.endswith("/out") and logouts.append(it))
        async with page.expect_response(token_url):
            await page.goto(hub.url)
        if not is_up:
            # Or the page's next try could learn of the logout before the click.
            await page.evaluate(HOLD_FETCHES_UNTIL_A_CLICK)
        is_up = failing == "at load"
        await button(page, "Sign out").click()
        if failing == "at load and sign-out":
            await is_signed_out(page)
        else:
            await expect(page).to_have_url(f"{token_url}/out")
        if not is_up:
            await page.close()
            page = await tabs.new()
            await page.goto(hub.url)
            await expect(page.get_by_role("dialog")).to_contain_text("may still be signed in")
            await expect(button(page, "Sign in")).to_be_disabled()
            is_up = True
            await expect(page).to_have_url(f"{token_url}/out")
        await page.goto(hub.url)
        await button(page, "Sign in").click()
        await expect(page.locator("#user")).to_have_text(user)
        assert len(logouts) == (2 if failing == "at sign-out" else 1)
    hub.kill()


async def test_a_sign_out_is_done_once_the_application_has_no_session(tabs, shared):
    status = 502
    async with token_server(lambda: (status, {"login": f"{token_url}/in"})) as token_url:
        hub, page = shared.hub(token_url=token_url), await tabs.new()
        await page.goto(hub.url)
        await button(page, "Sign out").click()
        await expect(button(page, "Sign in")).to_be_disabled()
        status = 401
        await button(page, "Sign in").click()
        await expect(page).to_have_url(f"{token_url}/in")
    hub.kill()


async def test_push_is_turned_on_under_the_bell_and_off_by_signing_out(tabs, shared, user):
    async def devices():
        return [it["endpoint"] for it in (await hub.http("GET", "/v1/devices", user)).json["devices"]]

    with PushService() as push:
        hub, subscription = shared.hub(**push.settings), push.subscribe().subscription
        page = await tabs.new(permissions=["notifications"], is_mobile=True, has_touch=True)
        await tabs.context.add_init_script(f"({SUBSCRIBE_LOCALLY})({json.dumps(subscription)})")
        page = await tabs.chat(hub.url, user)
        await button(page, "Inbox").click()
        await page.get_by_label("Notify me on this device").check()
        assert await until(devices) == [subscription["endpoint"]]
        await button(page, "Notification preferences").click()
        await expect(page.get_by_label("Push", exact=True)).to_be_checked()
        await button(page, "Cancel").click()
        await button(page, "Sign out").click()
        await is_signed_out(page)
        assert await devices() == []
    hub.kill()
