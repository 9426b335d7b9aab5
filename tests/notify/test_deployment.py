"""Notifications as users and operators meet them, with each role in its own process."""

import asyncio
import os
import subprocess
import time

import pytest

from tests.harness.client import Client
from tests.harness.processes import until
from tests.harness.servers import start_redis
from tests.harness.stack import AFTERWORD, Stack, token


@pytest.fixture(scope="module")
def site(redis, folder, smtp, slack, tmp_path_factory):
    slack.redirect_processes(redirect := tmp_path_factory.mktemp("slack"))
    channels = {"channels__email": smtp.url, "channels__slack": slack.bot_url}
    with Stack(redis, folder, notify_grace=0.3, notify_timeout=100, log_level="debug") as stack:
        stack.front = stack.hub(wait=False)
        stack.worker(wait=False)
        stack.sending = stack.environment(public_url=stack.front.url, **channels) | {
            "PYTHONPATH": str(redirect)
        }
        stack.sender = stack.notifier(wait=False, env=stack.sending)
        yield stack.ready()


@pytest.fixture
def hub(site):
    return site.front


@pytest.fixture
def address(user):
    return f"{user}@example.com"


@pytest.fixture
def member():
    return f"U1{os.urandom(4).hex().upper()}"


async def set_contacts(hub, user, **contacts):
    reply = (await hub.http("PUT", "/v1/contacts", user, contacts, backend=True)).json
    assert {name: it for name, it in reply.items() if name != "ignored"} == contacts


async def delivered(hub, user, run, **states):
    async def is_so():
        return {it["channel"]: it["state"] for it in (await hub.run(user, run))["deliveries"]} == states

    await until(is_so, f"the deliveries to be {states}")


async def command(site, *arguments):
    options = {"env": site.sending, "cwd": site.folder, "capture_output": True, "text": True}
    return await asyncio.to_thread(subprocess.run, [*AFTERWORD, *arguments], **options)


async def test_an_open_socket_is_not_taken_for_a_person(site, hub, user, address, member, smtp, slack):
    claimed = token(user, contacts={"email": address, "slack": member, "sms": "1,2"})
    async with Client(hub.url, claimed) as hidden_tab:
        view = await hidden_tab.subscribe()
        run = await hidden_tab.submit("echo", "Revenue **rose**.")
        await view.sees(run, lambda it: [each["state"] for each in it["deliveries"]] == ["sent", "sent"])
    [mail], [post] = smtp.to(address), slack.to(member)
    assert "Revenue rose." in mail.text.splitlines()
    assert "Revenue rose." in post["text"].splitlines()
    await until(lambda: run in site.sender.log)
    assert "botsecret" not in site.sender.log


async def test_a_hung_mail_server_delays_neither_slack_nor_text(hub, user, address, member, smtp):
    smtp.hang(address, after_taking_it=False)
    await set_contacts(hub, user, email=address, slack=member)
    first = await hub.submit(user, "echo", "One")
    await until(lambda: smtp.tries[address])
    async with hub.client(user) as client:
        view = await client.subscribe()
        second = await client.submit("play", [["count", 0, 3, 0]])
        assert (await view.ended(second))["text"] == "0 1 2 "
    for run in (first, second):
        await delivered(hub, user, run, email="pending", slack="sent")
    smtp.recover(address)
    await delivered(hub, user, first, email="sent", slack="sent")


async def test_a_milestone_is_not_sent_to_someone_watching(site, hub, user, address, board, smtp):
    await set_contacts(hub, user, email=address)
    await hub.http("PUT", "/v1/preferences", user, {"milestones": True})
    async with hub.client(user) as client:
        view = await client.subscribe("watched")
        steps = [["progress", "Busy"], ["milestone", "Data fetched"], ["gate", "end"]]
        watched = await client.submit("play", steps, session="watched")
        await view.sees(watched, lambda it: it["milestones"])
        left = await hub.submit(user, "play", steps, session="left")
        await delivered(hub, user, left, email="sent")
        assert (await hub.run(user, watched))["deliveries"] == []
    [mail] = smtp.to(address)
    assert "Data fetched" in mail.text
    board.open("end")


async def test_the_inbox_pages_counts_and_reaches_every_socket(hub, user):
    async def inbox(query=""):
        return (await hub.http("GET", f"/v1/inbox{query}", user)).json

    async with hub.client(user) as phone, hub.client(user, packed=True) as laptop:
        runs = []
        for number in range(3):
            runs.append(await hub.submit(user, "echo", f"答案/{number}", session=f"会话 {number}"))
            await hub.ended(user, runs[-1])
        await phone.ok("cancel", run=await hub.submit(user, "play", [["gate", "never"]]))
        await phone.ok("seen", run=runs[0])
        await phone.ok("seen", run=runs[0])

        first = await inbox("?limit=2")
        rest = await inbox(f"?limit=2&before={first['next']}")
        assert (first["unread"], rest["next"]) == (2, None)
        assert [
            (it["run"], it["session"], it["summary"], it["seen"]) for it in first["items"] + rest["items"]
        ] == [(runs[number], f"会话 {number}", f"答案/{number}", number == 0) for number in (2, 1, 0)]
        await hub.http("DELETE", "/v1/sessions/会话 2", user)
        for client in (phone, laptop):
            await until(lambda client=client: any(it.get("item", {}).get("erased") for it in client.frames))
            frames = [frame for frame in client.frames if frame.get("type") == "inbox"]
            assert [frame["unread"] for frame in frames] == [1, 2, 3, 2, 1]
            assert [it["version"] for it in frames] == sorted({it["version"] for it in frames})
            assert frames[3] == {
                "type": "inbox",
                "item": rest["items"][0],
                "unread": 2,
                "version": first["version"],
            }
    assert [it["run"] for it in (await inbox())["items"]] == [runs[1], runs[0]]
    assert (await hub.http("GET", "/v1/inbox", f"other {user}")).json["items"] == []
    assert (await hub.http("GET", "/v1/inbox?before=nonsense", user)).code == "bad_request"


async def test_preferences_are_replaced_whole_and_mistakes_are_named(hub, user):
    defaults = (await hub.http("GET", "/v1/preferences", user)).json
    chosen = {"channels": [], "digest": 60, "quiet_hours": {"from": "22:00", "to": "07:00"}}
    assert (await hub.http("PUT", "/v1/preferences", user, chosen)).json == defaults | chosen
    for field, value in (
        ("when", "sometimes"),
        ("timezone", "../etc/passwd"),
        ("quiet_hours", {"from": "25:00", "to": "07:00"}),
        ("digest", -1),
        ("digest", False),
        ("quiet_hour", None),
    ):
        refusal = await hub.http("PUT", "/v1/preferences", user, {field: value})
        assert (refusal.status, field in refusal.json["error"]["message"]) == (400, True)
    assert (await hub.http("GET", "/v1/preferences", user)).json == defaults | chosen
    await hub.http("PUT", "/v1/preferences", user, {"when": "never"})
    assert (await hub.http("GET", "/v1/preferences", user)).json == defaults | {"when": "never"}


async def test_contacts_come_from_the_backend_or_a_later_token(hub, user):
    async def after_token(iat, name):
        bearer = token(user, iat=iat, contacts={"email": f"{name}@example.com"})
        return (await hub.http("GET", "/v1/contacts", headers={"Authorization": f"Bearer {bearer}"})).json

    now = time.time()
    assert (
        await after_token(now - 20, "first")
        == await after_token(now - 30, "older")
        == {"email": "first@example.com"}
    )
    await set_contacts(hub, user, team=True)
    assert await after_token(now - 10, "stale") == {"team": True}
    assert await after_token(time.time() + 1, "later") == {"email": "later@example.com"}
    assert (await hub.http("PUT", "/v1/contacts", user, {"team": True})).code == "forbidden"
    two = {"email": "a@example.com,b@example.com"}
    assert (
        "email must be one address" in (await hub.http("PUT", "/v1/contacts", user, two, backend=True)).text
    )


async def test_one_click_unsubscribes_from_that_channel_and_a_get_does_not(hub, user, address, member, smtp):
    await set_contacts(hub, user, email=address, slack=member)
    await hub.submit(user, "echo", "One")
    [mail] = await until(lambda: smtp.to(address))
    path = mail.message["List-Unsubscribe"].strip("<>").removeprefix(hub.url)
    assert '<form method="post">' in (await hub.http("GET", path)).text
    for wrong in (path.replace(".email.", ".slack."), path[:-1], "/v1/unsubscribe/é.x.y"):
        assert (await hub.http("POST", wrong)).status == 404
    assert (await hub.http("GET", "/v1/preferences", user)).json["channels"] is None

    for _ in range(2):
        assert (await hub.http("POST", path, data={"List-Unsubscribe": "One-Click"})).status == 200
    assert (await hub.http("GET", "/v1/preferences", user)).json["channels"] == ["slack"]
    await delivered(hub, user, await hub.submit(user, "echo", "Two"), slack="sent")


async def test_an_operator_lists_and_resends_what_failed(site, hub, user, address, smtp):
    smtp.refuse(address, "550 No such user", times=3)
    await set_contacts(hub, user, email=address)
    run = await hub.submit(user, "echo", "One")
    await delivered(hub, user, run, email="failed")
    assert (await hub.http("GET", "/v1/admin/deliveries", user)).code == "forbidden"
    [record] = (await hub.http("GET", "/v1/admin/deliveries?state=failed", backend=True)).json["deliveries"]
    assert record == {
        "run": run,
        "delivery": "d1",
        "user": user,
        "tenant": None,
        "kind": "result",
        "channel": "email",
        "state": "failed",
        "reason": "SMTP 550: No such user",
        "attempts": 1,
        "at": record["at"],
    }
    assert f"{run}  d1  failed  email  {user}  SMTP 550" in (await command(site, "deliveries")).stdout

    assert (await hub.http("POST", f"/v1/admin/deliveries/{run}/d9/resend", backend=True)).code == "not_found"
    assert (await hub.http("POST", f"/v1/admin/deliveries/{run}/d1/resend", backend=True)).status == 200
    await delivered(hub, user, run, email="failed")
    listed = (await hub.http("GET", f"/v1/admin/deliveries?q={user.upper()}", backend=True)).json
    assert (len(listed["deliveries"]), listed["next"], listed["totals"]["failed"]) == (1, None, 1)
    assert (await hub.http("GET", "/v1/admin/deliveries?before=x", backend=True)).code == "bad_request"
    again = await hub.http(
        "POST", "/v1/admin/deliveries/resend", None, {"state": "failed", "q": run}, backend=True
    )
    assert again.json == {"resent": 1}
    await delivered(hub, user, run, email="failed")
    assert (await command(site, "resend", "--all-failed")).stdout == "Queued again: 1\n"
    await delivered(hub, user, run, email="sent")


async def test_notify_test_reports_on_each_channel(site, hub, user, address, member, smtp, slack):
    slack.refuse(member, 404, "channel_not_found")
    await set_contacts(hub, user, email=address, slack=member, sms="+15555550123")
    done = await command(site, "notify-test", user)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines() == [
        "email: sent",
        "slack: failed (HTTP 200: channel_not_found)",
        "sms: skipped (AFTERWORD_CHANNELS__SMS is not set)",
    ]
    assert [mail.subject for mail in smtp.to(address)] == ["Test message from Afterword"]


@pytest.fixture
def fragile(folder, smtp):
    redis = start_redis(folder, "single")
    with Stack(redis, folder, channels__email=smtp.url, notify_grace=0, lease=1, notify_timeout=100) as stack:
        yield stack
    redis.close()


async def owe_a_result(hub, user, address):
    """With no worker: an outside job that never speaks ends as lost."""
    await set_contacts(hub, user, email=address)
    return await hub.submit(user, "report", backend=True, external=True)


async def test_a_killed_notifiers_message_is_taken_over(fragile, user, address, smtp):
    smtp.hang(address, after_taking_it=False)
    hub, doomed = fragile.hub(wait=False), fragile.notifier(wait=False)
    fragile.ready()
    run = await owe_a_result(hub, user, address)
    await until(lambda: smtp.tries[address])
    doomed.kill()
    smtp.recover(address)
    fragile.notifier(wait=False)
    await delivered(hub, user, run, email="sent")
    assert [mail.subject for mail in smtp.to(address)] == ["Couldn't finish: report"]


async def test_messages_are_sent_and_recorded_once_while_redis_is_down(fragile, user, address, smtp):
    smtp.hang(address, after_taking_it=False)
    hub, notifier = fragile.hub(wait=False), fragile.notifier(wait=False)
    fragile.ready()
    first = await owe_a_result(hub, user, address)
    await until(lambda: smtp.tries[address])
    fragile.redis.servers[0].kill()
    smtp.recover(address)
    await delivered(hub, user, first, email="sent")
    second = await hub.submit(user, "report", backend=True, external=True)
    end = {"batch": 1, "events": [{"type": "run.ended"}]}
    assert (await hub.http("POST", f"/v1/runs/{second}/events", user, end, backend=True)).status == 200
    await delivered(hub, user, second, email="sent")
    fragile.redis.servers[0].start()
    await delivered(hub, user, await owe_a_result(hub, user, address), email="sent")
    notifier.terminate()
    assert await notifier.exited() == 0
    assert len(smtp.to(address)) == 3
    assert "Traceback" not in notifier.log
