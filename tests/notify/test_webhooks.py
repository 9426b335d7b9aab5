"""Webhooks, checked by the `standardwebhooks` package."""

import asyncio
from datetime import datetime

import pytest

from afterword.core.errors import SetupError
from afterword.core.runs.agent import AgentSpec
from afterword.core.runs.submission import Submission
from afterword.notifier.service import serve
from afterword.store import erasure, runs
from afterword.store.changes.committer import HAS_WEBHOOK
from afterword.store.console import deliveries
from afterword.store.opening import open_store
from afterword.store.settings import register
from tests.harness.processes import until
from tests.harness.webhooks import Receiver
from tests.notify.desk import Desk, open_desk, settings


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
    assert server.forged == []


@pytest.fixture
async def desk(request, redis, folder, receiver):
    async with open_desk(
        redis, folder, {}, **receiver.settings, **getattr(request.function, "settings", {})
    ) as opened:
        yield opened


async def test_every_ending_is_told_once_whatever_the_user_has_seen_or_chosen(desk, receiver):
    await desk.prefer(when="never")
    completed, canceled = await desk.result("收入 rose."), await desk.begin()
    await desk.see(completed)
    await desk.cancel(canceled)
    desk.start_notifier()
    desk.start_notifier()
    await desk.idle()
    for run in (completed, canceled):
        [attempt], stored = receiver.tries(run), await desk.read(run)
        assert attempt.payload["type"] == "run.ended"
        assert attempt.payload["data"] == {**stored, "user": desk.user, "tenant": None, "context": None}
        assert datetime.fromisoformat(attempt.payload["timestamp"]).timestamp() == pytest.approx(
            stored["ended_at"], abs=0.002
        )
        assert stored["deliveries"] == []


@settings(notify_timeout=1)
async def test_whatever_is_refused_or_in_doubt_is_retried_under_one_id(desk, receiver):
    receiver.refuse(500, 404, 307, None)
    desk.start_notifier()
    run = await desk.result()
    await desk.idle()
    assert [it.status for it in receiver.tries(run)][:5] == [500, 404, 307, None, 204]
    assert len({it.id for it in receiver.tries(run)}) == 1


async def test_a_failed_webhook_is_listed_and_resent_under_its_id(desk, receiver):
    receiver.refuse(410)
    desk.start_notifier()
    run = await desk.result()
    await desk.idle()
    [record] = await desk.records("failed")
    assert [record[name] for name in ("run", "delivery", "channel", "kind", "reason")] == [
        run,
        "w1",
        "webhook",
        "run.ended",
        "HTTP 410",
    ]
    await deliveries.resend(desk.store, run, "w1")
    await desk.idle()
    refused, accepted = receiver.tries(run)
    assert (accepted.id, accepted.payload, accepted.status) == (refused.id, refused.payload, 204)


async def test_the_context_is_kept_until_the_webhook_has_arrived(desk, receiver):
    receiver.refuse(410)
    await register(desk.store, [AgentSpec(name="job")], {})
    submission = Submission(user=desk.user, session="s", agent="job", input=None, context={"ticket": 7})
    run = (await runs.submit(desk.store, submission)).run
    await desk.cancel(run)
    desk.start_notifier()
    await desk.idle()
    await deliveries.resend(desk.store, run, "w1")
    await desk.idle()
    assert receiver.events(run)[0]["data"]["context"] == {"ticket": 7}
    assert "ticket" not in desk.stack.dump()


async def test_a_job_keeps_its_context_for_the_webhook(desk, receiver):
    run = await desk.result(context={"ticket": 7})
    desk.start_notifier()
    await desk.idle()
    assert receiver.events(run)[0]["data"]["context"] == {"ticket": 7}


async def test_a_question_is_told_even_if_it_has_been_answered_by_then(desk, receiver):
    run = await desk.begin()
    await desk.answer(run, await desk.ask(run, "Go on?", ["yes"]), "yes")
    await desk.ask(run, "Which region?", ["North"])
    desk.start_notifier()
    await desk.idle()
    asked = sorted(it["data"]["question"]["prompt"] for it in receiver.events(run, "run.waiting"))
    assert asked == ["Go on?", "Which region?"]


async def test_only_the_notifier_needs_the_setting_once_it_has_run(desk, receiver):
    desk.start_notifier()
    await until(lambda: desk.stack.sql(f"SELECT 1 FROM afterword_setting WHERE name = '{HAS_WEBHOOK}'"))
    async with open_store(desk.stack.config()) as unaware:
        run = await Desk(desk.stack, unaware, None).result()
    await until(lambda: receiver.events(run))


@pytest.mark.parametrize("has_ended", [False, True])
async def test_an_erased_run_is_told_without_its_content_and_then_leaves_nothing(desk, receiver, has_ended):
    run = await desk.begin("Payroll", context={"ticket": 7})
    await desk.write(
        run,
        {"type": "draft.delta", "text": "Salaries"},
        {"type": "metadata", "fields": {"usage": {"input_tokens": 3, "output_tokens": 4}}},
    )
    if has_ended:
        await desk.end(run, "")
    await erasure.erase_user(desk.store, desk.user)
    assert not any(word in desk.stack.dump() for word in ("Payroll", "Salaries"))
    desk.start_notifier()
    await desk.idle()
    [told] = [event["data"] for event in receiver.events(run)]
    assert (told["erased"], told["state"]) == (True, "completed" if has_ended else "canceled")
    assert (told["user"], told["context"]) == (desk.user, {"ticket": 7})
    assert told["metadata"] == {"usage": {"input_tokens": 3, "output_tokens": 4}}
    assert not any(word in str(told) for word in ("Payroll", "Salaries"))
    assert not any(word in desk.stack.dump() for word in (run, desk.user, "ticket"))


async def test_a_url_without_a_secret_stops_the_notifier(desk):
    with pytest.raises(SetupError, match="needs AFTERWORD_WEBHOOK_SECRET"):
        await serve(
            desk.store.config.model_copy(update={"webhook_secret": None}), desk.store, asyncio.Event()
        )
