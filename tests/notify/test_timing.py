"""Who is told, and when."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from afterword.core.rules.stopping import stop
from afterword.store.retention import shrink_old_answers
from tests.harness.processes import until
from tests.notify.desk import settings


def quiet_now():
    now = datetime.now(UTC)
    return {"from": f"{now - timedelta(hours=1):%H:%M}", "to": f"{now + timedelta(hours=1):%H:%M}"}


async def reach_milestone(desk, run, number):
    await desk.write(run, {"type": "milestone", "message": f"Step {number}"})


@settings(notify_grace=0.6)
async def test_an_unseen_result_is_sent_after_the_grace(desk, smtp):
    await desk.reach_by("email")
    desk.start_notifier()
    run = await desk.result(locale="zh-CN")
    await desk.becomes(run, email="sent")
    [mail] = smtp.to(desk.address)
    assert mail.at >= (await desk.read(run))["ended_at"] + 0.6
    assert mail.subject == "已完成：Analyse Q3"
    assert f"/?session=q3&run={run}" in mail.text


async def test_failures_are_told_but_seen_and_canceled_runs_are_not(desk, smtp):
    await desk.reach_by("email")
    await desk.see(await desk.result())
    await desk.cancel(await desk.begin())
    await desk.end(await desk.begin("Slow"), "So far", "timed_out")
    await desk.change(await desk.begin("Lost"), lambda scope, run: stop(scope, run, "failed", "worker_lost"))
    desk.start_notifier()
    await desk.idle()
    mails = {mail.subject: mail.text for mail in smtp.to(desk.address)}
    assert mails.keys() == {"Ran out of time: Slow", "Couldn't finish: Lost"}
    assert "partial answer" in mails["Ran out of time: Slow"]
    assert "interrupted" in mails["Couldn't finish: Lost"]


@settings(notify_retry_after=600)
async def test_seeing_a_run_withdraws_a_delivery_that_waits_for_a_retry(desk, smtp):
    smtp.refuse(desk.address, "451 Later")
    await desk.reach_by("email", "slack")
    desk.start_notifier()
    run = await desk.result()
    await desk.becomes(run, email="pending", slack="sent")
    await until(lambda: smtp.tries[desk.address])
    await desk.see(run)
    await desk.becomes(run, email="skipped", slack="sent")


@pytest.mark.parametrize(
    ("preferences", "seen", "states"),
    [
        ({"when": "never"}, False, {}),
        ({"when": "always"}, True, {"email": "sent", "slack": "sent"}),
        ({"channels": ["slack"]}, False, {"slack": "sent"}),
        ({"channels": []}, False, {}),
    ],
)
async def test_preferences_choose_whether_and_where(desk, preferences, seen, states):
    await desk.reach_by("email", "slack")
    await desk.prefer(**preferences)
    run = await desk.result()
    if seen:
        await desk.see(run)
    desk.start_notifier()
    await desk.idle()
    assert await desk.states(run) == states


async def test_a_fixed_destination_is_only_for_a_contact_that_is_true(desk):
    await desk.reach_by(team="U123", email=True)
    run = await desk.result()
    desk.start_notifier()
    await desk.idle()
    assert await desk.states(run) == {}


async def test_link_only_keeps_the_question_and_the_answer_out(desk, smtp):
    await desk.reach_by("email")
    await desk.prefer(content="link", locale="en")
    run = await desk.result("Salaries", question="Payroll", locale="zh")
    desk.start_notifier()
    await desk.idle()
    [mail] = smtp.to(desk.address)
    assert mail.subject == "Ready: Afterword"
    assert run in mail.text
    assert not any(word in mail.text + mail.html for word in ("Salaries", "Payroll"))


async def test_quiet_hours_hold_a_message_until_they_end_or_are_lifted(desk, smtp):
    await desk.reach_by("email")
    await desk.prefer(quiet_hours=(hours := quiet_now()))
    run = await desk.result()
    desk.start_notifier()

    async def held_until():
        due_at = await desk.due_at(run, "email") or 0
        return due_at > time.time() + 600 and due_at

    assert f"{datetime.fromtimestamp(await until(held_until), UTC):%H:%M}" == hours["to"]
    assert not smtp.to(desk.address)
    await desk.prefer()
    await desk.becomes(run, email="sent")


async def test_a_digest_turns_a_burst_into_one_message(desk, smtp, slack):
    await desk.reach_by("email", "slack")
    await desk.prefer(digest=0.7)
    runs = [await desk.result(f"Answer {n}.", session=f"s{n}") for n in range(24)]
    await desk.see(runs.pop())
    started_at = time.time()
    desk.start_notifier()
    await desk.idle()
    [mail], [post] = smtp.to(desk.address), slack.to(desk.member)
    assert mail.at >= started_at + 0.69
    assert mail.subject == "23 results are waiting for you"
    for text in (mail.text, post["text"]):
        assert sum(run in text for run in runs) == text.count("Answer ") == 20
        assert "And 3 more" in text
    assert [await desk.states(run) for run in runs] == [{"email": "sent", "slack": "sent"}] * 23


async def test_a_shorter_digest_applies_to_what_waits_and_to_what_comes_next(desk):
    await desk.reach_by("email")
    await desk.prefer(digest=86400)
    desk.start_notifier()
    waiting = await desk.result()
    await desk.becomes(waiting, email="pending")
    await desk.prefer(digest=600)
    later = await desk.result()
    await desk.becomes(later, email="pending")
    assert await desk.due_at(waiting, "email") == await desk.due_at(later, "email") <= time.time() + 600
    await desk.prefer(digest=0.1)
    for run in (waiting, later):
        await desk.becomes(run, email="sent")


async def test_a_waiting_question_is_sent_and_an_answered_one_is_not(desk, smtp):
    await desk.reach_by("email")
    await desk.prefer(digest=3600)
    run = await desk.begin()
    await desk.answer(run, await desk.ask(run, "Go on?", ["yes"]), "yes")
    await desk.ask(run, "Which **region**?", ["North", "South"])
    desk.start_notifier()
    await desk.idle()
    [mail] = smtp.to(desk.address)
    assert mail.subject == "Needs your answer: Analyse Q3"
    assert "Which region?" in mail.text
    assert "Choices: North / South" in mail.text


@settings(notify_milestone_interval=3600)
async def test_milestones_are_sent_on_request_at_a_limited_rate(desk, smtp):
    await desk.reach_by("email")
    desk.start_notifier()
    run = await desk.begin()
    await reach_milestone(desk, run, 1)
    await desk.idle()
    await desk.prefer(milestones=True)
    await reach_milestone(desk, run, 2)
    await desk.idle()
    await reach_milestone(desk, run, 3)
    await desk.becomes(await desk.result(question="A later one"), email="sent")
    await desk.end(run, "Done.")
    await desk.idle()
    mails = smtp.to(desk.address)
    assert [mail.subject for mail in mails] == [
        "Update: Analyse Q3",
        "Ready: A later one",
        "Ready: Analyse Q3",
    ]
    assert "Step 2" in mails[0].text


async def test_a_result_waits_for_a_notifier_even_after_it_expires(desk, smtp):
    await desk.reach_by("email")
    run = await desk.result()
    await shrink_old_answers(desk.store, keep=-1)
    assert (await desk.read(run))["expired"]
    desk.start_notifier()
    await desk.idle()
    [mail] = smtp.to(desk.address)
    assert "Revenue rose." in mail.text
