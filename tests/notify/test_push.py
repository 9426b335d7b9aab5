"""Web Push against a push service that checks the signature and decrypts, and escalation from it."""

import time
from types import SimpleNamespace

import pytest
from aiohttp import web
from pydantic import ValidationError

from afterword.core.config import Config
from afterword.core.notify.push import VENDOR_HOSTS, Subscription
from afterword.core.rules import profiles as profile_rules
from afterword.notifier.channels import push as push_channel
from afterword.notifier.test_message import Report, try_channels
from afterword.store import profiles
from tests.harness.processes import until
from tests.harness.push import Browser
from tests.notify.desk import open_desk, settings


async def subscribe(desk, push):
    browser = push.subscribe()
    await profiles.add_device(desk.store, desk.user, Subscription(**browser.subscription))
    return browser


async def endpoints(desk):
    return [device["endpoint"] for device in await profiles.list_devices(desk.store, desk.user)]


async def test_each_device_gets_the_summary_and_the_link_once(desk, push):
    phone, laptop = await subscribe(desk, push), await subscribe(desk, push)
    laptop.refusals.append(503)
    desk.start_notifier()
    run = await desk.result("收入 **rose**.")
    await desk.becomes(run, push="sent")
    expected = {
        "title": "Ready: Analyse Q3",
        "body": "收入 rose.\nYour answer is ready.",
        "url": f"http://127.0.0.1:8700/?session=q3&run={run}",
        "tag": run,
        "lang": "en",
        "actions": [],
    }
    assert phone.messages == laptop.messages == [expected]


@pytest.mark.parametrize("status", [404, 410])
async def test_a_subscription_that_has_ended_is_removed(desk, push, status):
    gone, kept = await subscribe(desk, push), await subscribe(desk, push)
    gone.refusals.append(status)
    desk.start_notifier()
    await desk.becomes(await desk.result(), push="sent")
    assert await endpoints(desk) == [kept.endpoint]
    kept.refusals.append(status)
    await desk.becomes(await desk.result(), push="skipped")
    assert await endpoints(desk) == []


async def test_a_redirect_is_not_followed(desk, push):
    browser = await subscribe(desk, push)
    browser.refusals.append(307)
    desk.start_notifier()
    await desk.becomes(await desk.result(), push="failed")
    assert browser.messages == []


async def test_one_devices_rate_limit_holds_up_nobody_else(desk, push):
    (await subscribe(desk, push)).refusals.append(429)
    desk.start_notifier()
    limited = await desk.result()

    async def refused():
        return [it for it in await desk.records() if it["attempts"]]

    await until(refused)
    await desk.becomes(await desk.result(), push="sent")
    assert await desk.states(limited) == {"push": "pending"}


async def test_a_push_that_microsoft_throttles_goes_after_the_pause(desk, push):
    browser = await subscribe(desk, push)
    browser.refusals.append(web.Response(status=406, headers={"Retry-After": "1"}))
    desk.start_notifier()
    started_at = time.time()
    await desk.becomes(await desk.result(), push="sent")
    assert browser.times[0] >= started_at + 1


async def test_a_push_services_refusal_is_quoted_without_the_subscription(desk, push):
    browser = await subscribe(desk, push)
    text = f"BadJwtToken for {browser.endpoint.rpartition('/')[2]}"
    browser.refusals.append(web.Response(status=403, text=text))
    assert Report("push", "failed", "HTTP 403: BadJwtToken for …:…") in await try_channels(
        desk.store, desk.user
    )


async def test_a_vapid_token_is_used_for_an_hour(desk, push, monkeypatch):
    phone, laptop = await subscribe(desk, push), await subscribe(desk, push)
    desk.start_notifier()
    started_at = time.time()
    for later in (0, 3590, 3610):
        monkeypatch.setattr(
            push_channel, "time", SimpleNamespace(time=lambda later=later: started_at + later)
        )
        await desk.becomes(await desk.result(), push="sent")
    first, second, third = phone.tokens
    assert first == second != third
    assert laptop.tokens == phone.tokens


@settings(push_hosts="push.example.com")
async def test_a_host_that_was_taken_off_the_list_is_not_called(desk, push):
    browser = await subscribe(desk, push)
    desk.start_notifier()
    await desk.becomes(await desk.result(), push="failed")
    assert browser.messages == []


async def test_a_long_digest_fits_into_one_push(desk, push):
    browser = await subscribe(desk, push)
    await desk.prefer(digest=0.2)
    for number in range(20):
        await desk.result(question=f"{number}{'😀' * 70}")
    desk.start_notifier()
    await desk.idle()
    [message] = browser.messages
    assert message["title"] == "20 results are waiting for you"
    assert "😀" * 50 in message["body"]


async def test_a_new_device_turns_push_on_and_the_oldest_makes_room(desk, push, monkeypatch):
    monkeypatch.setattr(profile_rules, "MAX_DEVICES", 2)
    assert Report("push", "skipped", "the user has turned it on in no browser") in await try_channels(
        desk.store, desk.user
    )
    await desk.prefer(channels=["email"])
    browsers = []
    for _ in range(3):
        browsers.append(await subscribe(desk, push))
        added_at = time.time()
        await until(lambda added_at=added_at: time.time() > added_at + 0.002)
    assert await endpoints(desk) == [browser.endpoint for browser in browsers[1:]]
    assert (await profiles.read_profile(desk.store, desk.user)).preferences.channels == ["email", "push"]
    assert Report("push", "sent") in await try_channels(desk.store, desk.user)


async def test_unsubscribing_from_email_keeps_push(desk, push):
    await desk.reach_by("email")
    await subscribe(desk, push)
    await profiles.set_subscribed(desk.store, desk.user, "email", False)
    desk.start_notifier()
    await desk.becomes(await desk.result(), push="sent")


async def test_an_operators_channel_named_push_wins(redis, folder, push, smtp, capsys):
    async with open_desk(redis, folder, {"push": smtp.url}, **push.settings) as desk:
        browser = await subscribe(desk, push)
        await desk.reach_by(push=desk.address)
        desk.start_notifier()
        await desk.becomes(await desk.result(), push="sent")
    assert (len(smtp.to(desk.address)), browser.messages) == (1, [])
    assert "Web Push is off" in "".join(capsys.readouterr())


@settings(channel_delays={"slack": 0.5, "email": 600})
async def test_channels_take_their_turns_until_the_result_is_seen(desk, push, slack, smtp):
    browser = await subscribe(desk, push)
    await desk.reach_by("email", "slack")
    desk.start_notifier()
    started_at, run = time.time(), await desk.result()
    await desk.becomes(run, push="sent", slack="sent", email="pending")
    assert slack.tries(desk.member)[0].at >= started_at + 0.5
    assert started_at + 599.99 <= await desk.due_at(run, "email") <= time.time() + 600
    await desk.see(run)
    await desk.becomes(run, push="sent", slack="sent", email="skipped")
    assert (len(browser.messages), smtp.to(desk.address)) == (1, [])


@pytest.mark.parametrize(
    ("endpoint", "is_allowed"),
    [
        ("https://fcm.googleapis.com/fcm/send/abc:APA91b-_", True),
        ("https://updates.push.services.mozilla.com/wpush/v2/gAAAA", True),
        ("https://web.push.apple.com/QGuQ", True),
        ("https://wns2-par02p.notify.windows.com/w/?token=BQYA%2b%3d", True),
        ("http://fcm.googleapis.com/fcm/send/abc", False),
        ("https://fcm.googleapis.com:8443/fcm/send/abc", False),
        ("https://fcm.googleapis.com.example.com/abc", False),
        ("https://notpush.apple.com/abc", False),
        ("https://example.com/.push.apple.com/abc", False),
        ("https://example.com?.push.apple.com/abc", False),
        ("https://example.com\\.push.apple.com/abc", False),
        ("https://fcm.googleapis.com@example.com/abc", False),
        ("https://fcm.googleapis.com/abc\r\nHost: example.com", False),
    ],
)
def test_only_the_vendors_push_services_are_allowed(endpoint, is_allowed):
    try:
        found = Subscription(**Browser(endpoint).subscription).is_at(VENDOR_HOSTS)
    except ValidationError:
        found = False
    assert found is is_allowed


@pytest.mark.parametrize(
    ("setting", "value", "fault"),
    [
        ("push_key", "hunter2", "afterword push-key"),
        ("push_key", "A" * 43, "afterword push-key"),
        ("push_hosts", "*", "must be a host"),
        ("webhook_secret", "whsec_c2hvcnQ=", "at least 24 bytes"),
        ("webhook_url", "example.com/hook", "needs a scheme"),
    ],
)
def test_a_mistake_in_a_setting_is_named(setting, value, fault):
    with pytest.raises(ValidationError, match=fault):
        Config(**{setting: value})
