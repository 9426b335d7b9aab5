"""How surely a message arrives, once."""

import asyncio
import sqlite3
import time
from contextlib import closing
from itertools import pairwise

import pytest

from afterword.core.errors import Refused
from afterword.core.rules.profiles import Route
from afterword.store import erasure, outbox, profiles
from afterword.store.backlog import Backlog
from afterword.store.console import deliveries
from tests.harness.clocked import set_time
from tests.harness.databases import new_database
from tests.harness.processes import until
from tests.notify.desk import open_desk, settings


async def plan(desk, *routes):
    """Gives what is then due on the first route."""
    await outbox.plan(desk.store, lambda _: asyncio.sleep(0, routes))
    await (backlog := Backlog(desk.store, "deliveries", routes[0].queue)).search()
    return [backlog.queue.take() for _ in range(len(backlog.queue))]


async def test_two_notifiers_send_one_message_on_each_channel(desk, smtp, slack):
    people = {f"u{n}": (f"{n}.{desk.address}", f"{desk.member}{n}") for n in range(6)}
    desk.start_notifier()
    desk.start_notifier()
    for user, (address, member) in people.items():
        await profiles.set_contacts(desk.store, user, {"email": address, "slack": member})
        await desk.result(f"For {user}.", user=user)
    await desk.idle()
    for user, (address, member) in people.items():
        [mail], [post] = smtp.to(address), slack.tries(member)
        assert f"For {user}." in mail.text
        assert f"For {user}." in post.payload["text"]


async def test_only_the_channel_that_failed_is_retried(desk, smtp, slack):
    smtp.refuse(desk.address, "451 Try later")
    await desk.reach_by("email", "slack")
    desk.start_notifier()
    await desk.becomes(await desk.result(), email="sent", slack="sent")
    assert (smtp.tries[desk.address], len(smtp.to(desk.address)), len(slack.tries(desk.member))) == (2, 1, 1)
    assert {it["channel"]: it["attempts"] for it in await desk.records("sent")} == {"email": 2, "slack": 1}


async def test_notifiers_together_keep_to_slacks_rate(desk, slack, hook):
    await desk.reach_by("team", "slack")
    for _ in range(3):
        await desk.result()
    desk.start_notifier()
    desk.start_notifier()
    await desk.idle()
    for place in (hook, desk.member):
        assert len(slack.to(place)) == 3
        # On a loaded machine two requests can still arrive closer together than they left.
        assert len(slack.tries(place)) <= 4


async def test_after_a_429_every_notifier_waits_as_long_as_slack_asked(desk, slack, hook):
    slack.refuse(hook, 429, "rate_limited", retry_after=2)
    await desk.reach_by("team")
    await desk.result()
    desk.start_notifier()

    async def refused():
        return [it for it in await desk.records() if it["attempts"]]

    await until(refused)
    await desk.result()
    desk.start_notifier()
    await desk.idle()
    tries = slack.tries(hook)
    assert [post.status for post in tries[:2]] == [429, 200]
    assert tries[1].at - tries[0].at >= 2
    assert len(slack.to(hook)) == 2


async def test_a_refusal_is_listed_with_its_reason_and_can_be_resent_to_a_new_address(desk, slack):
    slack.refuse(desk.member, 404, "channel_not_found")
    await desk.reach_by("slack")
    desk.start_notifier()
    run = await desk.result()
    await desk.becomes(run, slack="failed")
    [record] = await desk.records("failed")
    assert (record["run"], record["user"], record["reason"]) == (
        run,
        desk.user,
        "HTTP 200: channel_not_found",
    )

    await desk.reach_by(slack=f"{desk.member}2")
    await deliveries.resend(desk.store, run, record["delivery"])
    await desk.becomes(run, slack="sent")
    assert len(slack.tries(desk.member)) == len(slack.to(f"{desk.member}2")) == 1
    with pytest.raises(Refused, match="conflict"):
        await deliveries.resend(desk.store, run, record["delivery"])


async def test_records_are_paged_searched_and_resent_together(desk):
    async def pages(**filters):
        found, before = [], None
        while True:
            page = await deliveries.read_page(desk.store, [], 2, before=before, **filters)
            found += [(it["run"], it["delivery"]) for it in page["deliveries"]]
            if (before := page["next"]) is None:
                return found

    routes = [Route("email", "address"), Route("sms", "address")]
    for user in ("Änne", "bob", "cy"):
        await profiles.set_contacts(desk.store, user, {"email": "a@example.com", "sms": "+15555550123"})
        for _ in range(3):
            await desk.result(user=user)
    set_time(desk.store, desk.store.now())  # so that pages end among equal times
    for due in await plan(desk, *routes):
        claim = await outbox.claim(desk.store, routes[0], due, [])
        await outbox.record(desk.store, claim, "failed", "SMTP 535: Wrong password", 0, [])

    everything = await desk.records()
    assert await pages() == [(it["run"], it["delivery"]) for it in everything]
    assert [
        len(await pages(q=q)) for q in ("", "äNN", "SMS", "wrong pass", everything[0]["run"], "nobody")
    ] == [18, 6, 9, 9, 2, 0]
    assert await deliveries.resend_all(desk.store, "failed", "änne") == 3
    totals = (await deliveries.read_page(desk.store, ["sent"], 1))["totals"]
    assert totals == {"pending": 12, "sent": 0, "failed": 6, "unknown": 0, "skipped": 0}


@settings(notify_timeout=1.5)
async def test_a_send_that_timed_out_after_the_handover_is_unknown_and_not_repeated(desk, smtp):
    smtp.hang(desk.address, after_taking_it=True)
    await desk.reach_by("email")
    desk.start_notifier()
    await desk.becomes(await desk.result(), email="unknown")
    await desk.idle()
    assert len(smtp.to(desk.address)) == 1


@settings(notify_give_up_after=1.5, notify_retry_after=0.2)
async def test_a_service_that_stays_down_ends_in_failed(desk, smtp):
    smtp.refuse(desk.address, "451 Try later", times=100)
    await desk.reach_by("email")
    desk.start_notifier()
    await desk.becomes(await desk.result(), email="failed")
    assert smtp.tries[desk.address] <= 7


@settings(lease=1, notify_timeout=60)
async def test_a_slow_send_keeps_its_lease(desk, smtp):
    smtp.hang(desk.address, after_taking_it=True)
    await desk.reach_by("email")
    desk.start_notifier()
    run = await desk.result()
    await until(lambda: smtp.to(desk.address))
    leases = []

    async def outlasted_a_lease():
        leases.append(await desk.due_at(run, "email"))
        return leases[-1] > leases[0] + 1

    await until(outlasted_a_lease)
    assert all(earlier <= later for earlier, later in pairwise(leases))
    await desk.see(run)
    smtp.recover(desk.address)
    await desk.becomes(run, email="sent")
    assert len(smtp.to(desk.address)) == 1


async def test_a_send_that_outlasts_an_outage_of_the_database_is_not_taken_over(redis, folder, smtp):
    url = new_database(folder, "sqlite")
    settings = {"database_url": url, "database_timeout": 0.5, "lease": 2, "notify_timeout": 60}
    async with open_desk(redis, folder, {"email": smtp.url}, **settings) as desk:
        smtp.hang(desk.address, after_taking_it=True)
        await desk.reach_by("email")
        for _ in range(3):
            desk.start_notifier()
        run = await desk.result()
        await until(lambda: smtp.to(desk.address))
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=30)) as blocker:
            blocker.execute("BEGIN IMMEDIATE")
            lapses_at = await desk.due_at(run, "email")
            smtp.recover(desk.address)
            await until(lambda: time.time() > lapses_at + 0.5)
        await desk.becomes(run, email="sent")
    assert smtp.tries[desk.address] == 1


async def test_whoever_typed_is_not_kept_behind_the_results_of_many_schedules(desk):
    for user in "abcde":
        await profiles.set_contacts(desk.store, user, {"email": desk.address})
        run = await desk.begin(user=user)
        await desk.store.change_run(
            run, desk.store.user_key(user), lambda _, it: setattr(it, "schedule", "daily")
        )
        await desk.end(run)
    assert len(await plan(desk, route := Route("email", "address"))) == 5
    await desk.reach_by("email")
    typed = await desk.result()
    assert typed in [it.run for it in (await plan(desk, route))[:2]]


async def test_a_damaged_run_holds_up_no_other_message(desk, smtp):
    await desk.reach_by("email")
    damaged = await desk.result(session="damaged")
    await plan(desk, Route("email", "address"))
    desk.stack.sql(f"UPDATE afterword_run SET record = 'not JSON' WHERE id = '{damaged}'")
    desk.start_notifier()
    await desk.becomes(await desk.result(), email="sent")
    assert len(smtp.to(desk.address)) == 1


@settings(lease=0.05)
async def test_a_notifier_that_lost_its_lease_can_only_report_success(desk):
    await desk.reach_by("email")
    run = await desk.result()
    route = Route("email", "address")
    [due] = await plan(desk, route)

    async def claim():
        return await outbox.claim(desk.store, route, due, [])

    frozen, successor = await until(claim), await until(claim)
    await outbox.record(desk.store, frozen, "failed", "late", 0, [])
    assert await desk.states(run) == {"email": "pending"}
    await outbox.record(desk.store, frozen, "sent", None, 0, [])
    await outbox.record(desk.store, successor, "pending", "refused", 0, [])
    assert await desk.states(run) == {"email": "sent"}


@settings(drain_timeout=60, notify_timeout=60)
async def test_a_notifier_that_is_stopped_finishes_its_send(desk, smtp):
    smtp.hang(desk.address, after_taking_it=False)
    await desk.reach_by("email")
    stop = desk.start_notifier()
    run = await desk.result()
    await until(lambda: smtp.tries[desk.address])
    stopping = asyncio.create_task(stop())
    assert not (await asyncio.wait([stopping], timeout=0.2))[0]
    smtp.recover(desk.address)
    await stopping
    assert await desk.states(run) == {"email": "sent"}


@settings(notify_timeout=60)
async def test_erasing_a_user_leaves_nothing(desk, smtp, slack):
    slack.refuse(desk.member, 404, "channel_not_found")
    smtp.hang(desk.address, after_taking_it=True)
    await desk.reach_by("email", "slack", "team")
    stop = desk.start_notifier()
    await desk.becomes(await desk.result(), email="pending", slack="failed", team="sent")
    await until(lambda: smtp.to(desk.address))
    await erasure.erase_session(desk.store, desk.user, "q3")
    smtp.recover(desk.address)

    await desk.prefer(digest=3600, milestones=True)
    await desk.result(session="held")
    await desk.planned()
    await stop()
    await desk.result(session="owed")
    await desk.ask(await desk.begin(session="asking"), "Go on?", ["yes"])
    await erasure.erase_user(desk.store, desk.user)
    for table in ("conversation", "run", "delivery", "item"):
        assert desk.stack.sql(f"SELECT * FROM afterword_{table}") == []
    assert not any(
        word in desk.stack.dump() for word in (desk.user, desk.address, desk.member, 'digest":3600')
    )
