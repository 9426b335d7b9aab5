"""Being reached and answering from there, with each role in its own process and a real browser."""

import asyncio
import json
import re

import pytest
from playwright.async_api import async_playwright, expect

from afterword.core.notify.push import public_push_key
from tests.browser.tabs import launch, serious_violations
from tests.harness.postgres import Postgres
from tests.harness.processes import PATIENCE, until
from tests.harness.stack import AFTERWORD, Stack, token
from tests.harness.webhooks import Receiver

DETAILS = {"order": "<A-17>", "line_items": [{"sku": "chair", "count": 0}], "is_urgent": False, "note": None}
APPROVAL = {"choices": ["Approve", "Reject"], "details": DETAILS, "by_link": True}
# Chromium subscribes only through Google's servers. All else here is its own.
_SUBSCRIBE_LOCALLY = """(fresh) => {
  let held = null;
  PushManager.prototype.getSubscription = async () => held;
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    const json = fresh.shift();
    const key = Uint8Array.fromBase64(applicationServerKey, { alphabet: "base64url" });
    const unsubscribe = async () => (held = null);
    return (held = { ...json, options: { applicationServerKey: key.buffer }, toJSON: () => json, unsubscribe });
  };
}"""
_SIGN_IN = """async (token) => {
  window.client = (await import("/static/src/index.js")).connect(location.origin, token);
}"""
# Chromium drops a notification if it is asked for the list while it is still putting it up.
_EXPECT_A_NOTIFICATION = """() => {
  const show = ServiceWorkerRegistration.prototype.showNotification.bind(registration);
  self.shown = new Promise((resolve) => (registration.showNotification = (...all) => resolve(show(...all))))
    .then(() => registration.getNotifications())
    .then((all) => all.map((it) => it.body));
}"""
# A script can't tap a notification, and only a tap may open a window.
_TAP = """async (action) => {
  const [notification] = await registration.getNotifications();
  const event = new NotificationEvent("notificationclick", { notification, action });
  event.waitUntil = () => {};
  return new Promise((resolve) => {
    clients.openWindow = resolve;
    dispatchEvent(event);
  });
}"""


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture(scope="module")
def site(redis, folder, smtp, push, receiver):
    team = smtp.url.replace("{address}", "team@example.com")
    channels = {"channels__email": smtp.url, "channels__team": team, "channel_delays__email": 1}
    with Stack(redis, folder, notify_grace=0.2, **channels, **push.settings, **receiver.settings) as stack:
        stack.front = stack.hub(wait=False)
        stack.worker(wait=False)
        stack.sender = stack.notifier(wait=False, public_url=stack.front.url)
        yield stack.ready()


@pytest.fixture
def hub(site):
    return site.front


@pytest.fixture
async def address(hub, user):
    await hub.http("PUT", "/v1/contacts", user, {"email": f"{user}@example.com"}, backend=True)
    return f"{user}@example.com"


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        context = await browser.new_context(permissions=["notifications"], locale="en-US")
        context.set_default_timeout(PATIENCE * 1000)
        yield await context.new_page()
        await browser.close()


async def ask(hub, user, *questions, **fields):
    steps = [["ask", prompt, options] for prompt, options in questions]
    return await hub.submit(user, "play", steps, backend=True, **fields)


async def link_in_mail(hub, smtp, address, number=1):
    await until(lambda: len(smtp.to(address)) >= number)
    return re.search(r"/v1/answer/[\w.]+", smtp.to(address)[number - 1].text)[0]


async def test_an_approval_goes_by_push_then_email_and_is_given_without_signing_in(
    site, hub, user, address, push, smtp, receiver, page
):
    phone = push.subscribe()
    assert (await hub.http("POST", "/v1/devices", user, phone.subscription)).status == 200
    run = await ask(hub, user, ("Refund **40 €**?", APPROVAL), context={"ticket": 2**60 + 1})
    [mail] = await until(lambda: smtp.to(address))
    assert phone.times[0] < mail.at
    assert phone.messages[0]["body"].startswith("Refund 40 €?")

    await page.set_content(mail.html)
    await page.get_by_role("link", name="Approve").click()
    await expect(page.get_by_role("radio", name="Approve")).to_be_checked()
    await expect(page.locator("dt")).to_have_text(
        ["order", "line items", "sku", "count", "is urgent", "note"]
    )
    await expect(page.locator("dd:not(:has(dl))")).to_have_text(["<A-17>", "chair", "0", "No", "–"])
    assert await serious_violations(page) == []
    assert (await hub.run(user, run))["state"] == "waiting"
    await page.get_by_role("button", name="Send answer").click()
    await expect(page.get_by_role("heading")).to_have_text("Thank you. You answered: Approve")
    await page.reload()
    await expect(page.get_by_role("heading")).to_have_text("Thank you. You answered: Approve")
    link = page.get_by_role("link", name="Open in Afterword")
    assert await link.evaluate("link => link.href") == f"{hub.url}/?session=s&run={run}"

    async def all_sent():
        listed = (await hub.http("GET", "/v1/admin/deliveries", backend=True)).json["deliveries"]
        return [it["state"] for it in listed if it["run"] == run] == ["sent"] * 6

    await until(all_sent)
    titles = ["Needs your answer: play", "Ready: play"]
    assert [it["title"] for it in phone.messages] == [it.subject for it in smtp.to(address)] == titles
    waited, ended = (attempt.payload for attempt in receiver.tries(run))
    assert (waited["type"], waited["data"]["question"]["prompt"]) == ("run.waiting", "Refund **40 €**?")
    assert (ended["type"], ended["data"]["text"], ended["data"]["user"]) == ("run.ended", "Approve", user)
    assert waited["data"]["context"] == ended["data"]["context"] == {"ticket": 2**60 + 1}
    assert not any(secret in site.sender.log for secret in ("hooksecret", phone.endpoint, push.key))


async def test_a_link_answers_its_own_question_once_and_no_other(hub, user, address, smtp):
    run = await ask(hub, user, ("Refund?", APPROVAL), ("Why?", {"by_link": True}))
    first = await link_in_mail(hub, smtp, address)
    assert (await hub.http("POST", first[:-1] + "é", data={"choice": "0"})).status == 404
    for wrong in ({}, {"choice": "2"}, {"choice": "-1"}, {"text": "Approve"}):
        assert (await hub.http("POST", first, data=wrong)).status == 400
    for tap in await asyncio.gather(*(hub.http("POST", first, data={"choice": "1"}) for _ in range(2))):
        assert (tap.status, "You answered: Reject" in tap.text) == (200, True)

    second = await link_in_mail(hub, smtp, address, 2)
    for method, form, status in [
        ("GET", {}, 200),
        ("POST", {"choice": 0}, 409),
        ("POST", {"text": "Hi"}, 409),
    ]:
        closed = await hub.http(method, first, data=form)
        assert (closed.status, "Why?" in closed.text, "<form" in closed.text) == (status, False, False)
        assert "already been answered: Reject" in closed.text
    too_long = await hub.http("POST", second, data={"text": "x" * 9_000_000})
    assert (too_long.status, "That answer is too long." in too_long.text) == (413, True)
    done = await hub.http("POST", second, data={"text": " <b>太贵</b>\r\nsorry "})
    assert "&lt;b&gt;太贵" in done.text
    assert (await hub.ended(user, run))["text"] == "Reject<b>太贵</b>\nsorry"
    assert "already been answered: Reject" in (await hub.http("GET", first)).text


async def test_a_link_ends_with_its_run(hub, user, address, smtp):
    run = await ask(hub, user, ("Refund?", APPROVAL))
    link = await link_in_mail(hub, smtp, address)
    assert (await hub.http("GET", link)).status == 200
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)
    assert "closed without an answer" in (await hub.http("GET", link)).text
    assert (await hub.http("POST", link, data={"choice": "0"})).status == 409
    await hub.http("DELETE", "/v1/sessions/s", user)
    assert (await hub.http("GET", link)).status == 404


async def test_subscribing_again_promises_no_mail_under_never(hub, user, address, smtp, page):
    await hub.submit(user, "echo", "Hi")
    [mail] = await until(lambda: smtp.to(address))
    await page.goto(mail.message["List-Unsubscribe"].strip("<>"))
    await page.get_by_role("button", name="Unsubscribe").click()
    await expect(page.get_by_role("heading")).to_contain_text("You are unsubscribed")
    await hub.http("PUT", "/v1/preferences", user, {"when": "never", "channels": []})
    await page.get_by_role("button", name="Subscribe again").click()
    await expect(page.get_by_role("heading")).to_contain_text("set to Never, so you get none")
    await page.get_by_role("button", name="Unsubscribe").click()
    await expect(page.get_by_role("heading")).to_contain_text("You are unsubscribed")
    await expect(page.get_by_role("main")).to_contain_text("set to Never")
    await expect(page.get_by_role("button")).to_have_count(0)


async def test_in_an_outage_a_links_page_says_so_and_keeps_what_was_typed(redis, folder, user, smtp, page):
    address = f"{user}@example.com"
    with Postgres(folder) as postgres, Stack(redis, folder, database_url=postgres.new_database()) as stack:
        stack.settings |= {"notify_grace": 0, "channels__email": smtp.url, "database_timeout": 2}
        hub, _ = stack.hub(wait=False), stack.worker(wait=False)
        stack.notifier(wait=False, public_url=hub.url)
        stack.ready()
        await hub.http("PUT", "/v1/contacts", user, {"email": address}, backend=True)
        run = await ask(hub, user, ("Why?", {"by_link": True}))
        await page.goto(hub.url + await link_in_mail(hub, smtp, address))
        await page.get_by_label("Your answer").fill('Too "dear"\n<太贵>')
        postgres.kill()
        await page.get_by_role("button", name="Send answer").click()
        leaving = await page.context.new_page()
        await leaving.goto(smtp.to(address)[0].message["List-Unsubscribe"].strip("<>"))
        for tab in (page, leaving):
            await expect(tab.get_by_role("heading")).to_have_text("Afterword isn't available right now.")
        postgres.start()
        await leaving.get_by_role("button", name="Unsubscribe").wait_for()
        await page.get_by_role("button", name="Try again").click()
        assert (await hub.ended(user, run))["text"] == 'Too "dear"\n<太贵>'


@pytest.mark.parametrize(
    ("to", "by_link", "content"),
    [("team", True, "summary"), ("email", False, "summary"), ("email", True, "link")],
)
async def test_no_link_is_sent_to_a_shared_destination_or_unasked(hub, user, smtp, to, by_link, content):
    address = f"{'team' if to == 'team' else user}@example.com"
    await hub.http("PUT", "/v1/contacts", user, {to: to == "team" or address}, backend=True)
    await hub.http("PUT", "/v1/preferences", user, {"content": content})
    run = await ask(hub, user, ("Refund?", APPROVAL | {"by_link": by_link}))
    [mail] = await until(lambda: smtp.to(address))
    assert run in mail.text
    assert "/v1/answer" not in mail.text + mail.html


async def test_waiting_questions_are_in_the_inbox_and_not_counted(hub, user):
    def lists():
        return [[it["run"] for it in frame["questions"]] for frame in client.frames if "questions" in frame]

    async with hub.client(user) as client:
        first = await ask(hub, user, ("Refund?", APPROVAL), session="退款")
        await until(lambda: [first] in lists())
        second = await ask(hub, user, ("Why?", {}), session="other")
        await until(lambda: [first, second] in lists())
        inbox = (await hub.http("GET", "/v1/inbox", user)).json
        assert (inbox["items"], inbox["unread"]) == ([], 0)
        asked = inbox["questions"][0]
        assert (asked["session"], asked["agent"], asked["prompt"]) == ("退款", "play", "Refund?")
        await client.ok("answer", run=first, question=asked["question"], value="Approve")
        await until(lambda: lists()[-1] == [second])
        await hub.http("DELETE", "/v1/sessions/other", user)
        await until(lambda: lists()[-1] == [])


async def test_marking_all_read_spares_what_came_later(hub, user):
    for session in "ab":
        await hub.ended(user, await hub.submit(user, "echo", "Hi", session=session))
    version = (await hub.http("GET", "/v1/inbox", user)).json["version"]
    await hub.ended(user, later := await hub.submit(user, "echo", "Hi"))
    assert (await hub.http("POST", "/v1/inbox/seen", user, {"version": version})).status == 200
    inbox = (await hub.http("GET", "/v1/inbox", user)).json
    assert (inbox["unread"], [it["run"] for it in inbox["items"] if not it["seen"]]) == (1, [later])


async def test_the_summary_is_the_answer_and_not_what_came_before_it(hub, user, address, smtp):
    await hub.submit(user, "echo", "<think>" + "Hmm. " * 1000 + "</think>\nIt is $$a*b*c$$, in `__x__`.")
    [mail] = await until(lambda: smtp.to(address))
    assert "It is $$a*b*c$$, in __x__." in mail.text.splitlines()


@pytest.mark.parametrize(
    ("flags", "format", "said"), [((), "plain", "*a* `b`"), (("--format", "markdown"), "markdown", "a b")]
)
async def test_a_jobs_output_is_plain_unless_it_says_otherwise(
    site, user, address, smtp, receiver, flags, format, said
):
    command = [*AFTERWORD, "job", "--user", user, "--session", "s", *flags, "echo", "/data/*/in/*/ *a* `b`"]
    process = await asyncio.create_subprocess_exec(
        *command, env=site.environment(webhook_url=None), cwd=site.folder
    )
    assert await process.wait() == 0
    [mail] = await until(lambda: smtp.to(address))
    assert f"echo finished: /data/*/in/*/ {said}" in mail.text.splitlines()
    [job] = await until(lambda: [it["data"] for it in receiver.events() if it["data"]["user"] == user])
    assert job["format"] == format


async def test_each_change_of_feedback_is_a_webhook(hub, user, receiver):
    await hub.ended(user, run := await hub.submit(user, "echo", "Hi"))
    for count, rating in ((1, 1), (1, 1), (2, -1)):
        await hub.http("PUT", f"/v1/runs/{run}/feedback", user, {"rating": rating})
        await until(lambda count=count: len(receiver.events(run, "run.feedback")) >= count)
    assert [it["data"]["feedback"]["rating"] for it in receiver.events(run, "run.feedback")] == [1, -1]


async def test_an_operators_cancel_is_told(hub, user, address, smtp):
    run = await hub.submit(user, "play", [["gate", "never"]])
    assert (await hub.http("POST", f"/v1/admin/runs/{run}/cancel", backend=True)).status == 200
    [mail] = await until(lambda: smtp.to(address))
    assert mail.subject == "Stopped: play"
    assert "stopped the work before it was finished" in mail.text


async def test_an_unsubscribe_outlasts_an_open_form_and_has_a_way_back(hub, user, address, smtp, page):
    async def save(form):
        return (await hub.http("PUT", "/v1/preferences", user, form)).json

    await hub.submit(user, "echo", "One")
    [mail] = await until(lambda: smtp.to(address))
    form = (await hub.http("GET", "/v1/preferences", user)).json
    await page.goto(mail.message["List-Unsubscribe"].strip("<>"))
    await expect(page.get_by_text(f"They go to {address}.")).to_be_visible()
    await page.get_by_role("button", name="Unsubscribe").click()
    await expect(page.get_by_text(f"Nothing more goes to {address}.")).to_be_visible()
    for channels, kept in ((None, []), (["email", "team"], ["team"])):
        saved = await save(form | {"milestones": True, "channels": channels})
        assert (saved["milestones"], saved["channels"]) == (True, kept)
    assert (await save(saved | {"channels": None}))["channels"] is None

    await save(saved)
    await page.get_by_role("button", name="Subscribe again").click()
    await expect(page.get_by_role("heading")).to_contain_text("again")
    assert (await hub.http("GET", "/v1/preferences", user)).json["channels"] == ["team", "email"]


async def test_devices_are_checked_listed_and_removed_by_their_own_user(hub, user, push):
    subscription = push.subscribe().subscription
    for field, wrong in (
        ("endpoint", {"endpoint": "https://push.example.com/1"}),
        ("p256dh", {"keys": subscription["keys"] | {"p256dh": "B" * 87}}),
        ("auth", {"keys": subscription["keys"] | {"auth": "short"}}),
    ):
        refusal = await hub.http("POST", "/v1/devices", user, subscription | wrong)
        assert (refusal.status, field in refusal.text) == (400, True)
    added, again = [(await hub.http("POST", "/v1/devices", user, subscription)).json for _ in range(2)]
    await hub.http("DELETE", f"/v1/devices/{added['device']}", f"other {user}")
    listed = (await hub.http("GET", "/v1/devices", user)).json
    assert listed == {"public_key": public_push_key(push.key), "devices": [added]}
    assert again == added
    await hub.http("DELETE", f"/v1/devices/{added['device']}", user)
    assert (await hub.http("GET", "/v1/devices", user)).json["devices"] == []


async def test_the_service_worker_shows_a_push_with_the_tab_closed_and_a_tap_opens_the_run(
    hub, user, push, page
):
    async def endpoints(whose):
        return [it["endpoint"] for it in (await hub.http("GET", "/v1/devices", whose)).json["devices"]]

    earlier, browser, context = push.subscribe(), push.subscribe(), page.context
    await page.goto(f"{hub.url}/console")
    await page.evaluate(_SUBSCRIBE_LOCALLY, [earlier.subscription, browser.subscription])
    for whose in (f"earlier {user}", user):
        await page.evaluate(_SIGN_IN, token(whose))
        assert await page.evaluate("client.pushState()") == "off"
        await page.evaluate("client.enablePush().then(() => client.enablePush())")
        assert await page.evaluate("client.pushState()") == "on"
    assert await endpoints(user) == [browser.endpoint]

    blank, registrations = await context.new_page(), []
    tools = await context.new_cdp_session(blank)
    tools.on("ServiceWorker.workerRegistrationUpdated", lambda it: registrations.extend(it["registrations"]))
    await tools.send("ServiceWorker.enable")
    await page.close()
    run = await ask(hub, user, ("Refund <b>40</b>?", APPROVAL))
    [data], [worker] = await until(lambda: registrations and browser.received), context.service_workers

    opened = []
    for action in ("", "1"):
        pushed = {
            "origin": hub.url,
            "registrationId": registrations[0]["registrationId"],
            "data": data.decode(),
        }
        await worker.evaluate(_EXPECT_A_NOTIFICATION)
        await tools.send("ServiceWorker.deliverPushMessage", pushed)
        assert [body.splitlines()[0] for body in await worker.evaluate("shown")] == ["Refund <b>40</b>?"]
        opened.append(await worker.evaluate(_TAP, action))
    assert opened[0] == f"{hub.url}/?session=s&run={run}"
    await blank.goto(opened[1])
    await expect(blank.get_by_role("radio", name="Reject")).to_be_checked()


async def test_signing_out_removes_this_device_only(hub, user, push, page):
    phone = push.subscribe()
    await hub.http("POST", "/v1/devices", user, phone.subscription)
    await page.goto(f"{hub.url}/console")
    await page.evaluate(_SUBSCRIBE_LOCALLY, [push.subscribe().subscription])
    await page.evaluate(_SIGN_IN, token(user))
    await page.evaluate("client.enablePush().then(() => client.disablePush())")
    assert await page.evaluate("client.pushState()") == "off"
    assert [it["endpoint"] for it in (await hub.http("GET", "/v1/devices", user)).json["devices"]] == [
        phone.endpoint
    ]


async def test_the_chat_page_can_be_added_to_a_home_screen(hub, page):
    await page.goto(hub.url)
    found = await (await page.context.new_cdp_session(page)).send("Page.getAppManifest")
    manifest = json.loads(found["data"])
    assert (found["errors"], manifest["display"]) == ([], "standalone")
    icon = await page.request.get(f"{hub.url}/{manifest['icons'][0]['src']}")
    assert icon.headers["content-type"] == "image/png"
