from afterword.core.rules import budget
from afterword.core.runs.agent import Budget
from tests.rules.driver import START


def test_the_tiers_come_in_order_with_no_worker(chat):
    run = chat.submit(budget=Budget(reassure_after=15, detach_after=20, deadline=40))
    chat.advance(1000)
    assert [(it["at"] - START, it.get("code") or it["cause"]) for it in chat.told(run)] == [
        (0, "accepted"),
        (2.5, "still_queued"),
        (17.5, "still_queued"),
        (20, "detached"),
        (32.5, "still_queued"),
        (40, "request_timeout"),
    ]


def test_a_hub_that_comes_late_fires_each_timer_once(chat):
    run = chat.submit()
    chat.now += 1000
    chat.fire(run)
    assert [it["type"] for it in chat.told(run)] == ["run.accepted", "progress", "run.detached", "run.ended"]


def test_a_tier_beyond_the_deadline_never_comes(chat):
    run = chat.submit(budget=Budget(reassure_after=10, detach_after=10, deadline=10))
    chat.advance(1000)
    assert [it["type"] for it in chat.told(run)] == ["run.accepted", "run.ended"]


def test_only_silence_is_reassured(chat):
    run = chat.start()
    chat.advance(14)
    chat.write(run, "Well")
    chat.advance(15)
    assert [(it["at"] - START, it["code"]) for it in chat.told(run, "progress")] == [(29, "still_working")]


def test_the_deadline_keeps_the_text_so_far(chat):
    run = chat.start()
    chat.write(run, "Half")
    chat.advance(330)
    assert [chat.shown(run)[it] for it in ("state", "text", "partial")] == ["timed_out", "Half", True]


def test_a_run_is_not_begun_after_its_deadline(chat):
    run = chat.submit()
    chat.now += 330
    assert not chat.begin(run)
    assert (run.state, run.attempt) == ("timed_out", 0)


def test_the_user_is_told_of_the_background_once(chat):
    run = chat.start()
    chat.do(budget.detach_by_hand, run)
    chat.advance(60)
    assert [it["code"] for it in chat.told(run, "run.detached")] == ["detached_by_hand"]


def test_the_expected_end_is_the_median_of_the_runs_that_got_this_far(chat):
    chat.durations = {"a": [1, 2, 3, 4, 20, 21, 22, 23, 100]}
    run = chat.start()
    chat.advance(30)
    told = [it["expected_at"] and it["expected_at"] - START for it in chat.told(run) if "expected_at" in it]
    assert told[:3] == [20, 22, None]
