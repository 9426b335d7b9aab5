import orjson
import pytest

from afterword.core.rules import accepting, budget, calls
from afterword.core.runs.agent import Budget
from afterword.core.runs.journal import Write
from tests.rules.driver import Driver, refused


def test_queued_runs_start_one_at_a_time_and_in_order(chat):
    first, second, third = chat.start(), chat.submit(), chat.submit()
    assert not chat.begin(second)
    chat.finish(first)
    assert (chat.begin(third), chat.begin(second)) == (False, True)
    assert [run.parent for run in (first, second, third)] == [None, first.id, second.id]


def test_stopping_a_run_in_line_gives_nobody_a_turn(chat):
    first, second, third = chat.start(), chat.submit(), chat.submit()
    chat.cancel(second)
    assert not chat.begin(third)
    chat.cancel(first)
    assert chat.begin(third)


@pytest.mark.parametrize(
    "leave",
    [
        lambda chat, run: chat.advance(30),
        lambda chat, run: chat.do(budget.detach_by_hand, run),
        lambda chat, run: chat.ask(run),
    ],
    ids=["by the clock", "by hand", "with a question"],
)
def test_a_run_that_leaves_the_foreground_gives_up_its_turn(chat, leave):
    first, second = chat.start(), chat.submit()
    leave(chat, first)
    assert chat.begin(second)
    assert first.outcome is None


def test_a_turn_counts_from_the_start_and_not_from_the_submit(chat):
    first, second = chat.submit(), chat.submit()
    chat.advance(100)
    chat.begin(first)
    chat.advance(29)
    assert not chat.begin(second)
    chat.advance(1)
    assert chat.begin(second)


def test_a_foreground_run_keeps_its_turn_to_its_end(chat):
    first, second = chat.start(budget=Budget(detach_after=None)), chat.submit()
    with refused("conflict"):
        chat.do(budget.detach_by_hand, first)
    chat.advance(300)
    assert not chat.begin(second)


def test_a_busy_session_rejects_or_runs_in_parallel_and_a_job_keeps_nothing_busy(chat):
    chat.submit(is_job=True)
    chat.start(if_busy="reject")
    with refused("busy"):
        chat.submit(if_busy="reject")
    assert chat.begin(chat.submit(if_busy="parallel"))


def test_an_interruption_spares_background_runs_and_waits_for_the_last_words(chat):
    background = chat.start()
    chat.advance(30)
    working, queued = chat.start(), chat.submit()
    new = chat.submit(if_busy="interrupt")
    assert not chat.begin(new)
    chat.collect()
    assert [run.cause for run in (background, working, queued)] == [None, "superseded", "superseded"]
    assert chat.begin(new)


def test_replacing_a_run_cancels_its_branch_unless_it_has_begun_a_write(chat):
    root = chat.start()
    chat.finish(root)
    edited, follower = chat.start(), chat.submit()
    new = chat.submit(replaces=edited)
    chat.collect()
    assert (edited.cause, follower.cause, new.parent) == ("superseded", "superseded", root.id)
    chat.begin(new)
    chat.do(calls.begin_write, new, Write(key="k", call="c1", tool="pay"), None)
    with refused("conflict"):
        chat.submit(replaces=new)


def test_a_key_is_one_run_until_result_ttl_after_its_end(chat):
    run = chat.start(key="k")
    chat.finish(run)
    chat.advance(chat.config.result_ttl - 1)
    assert chat.submit(key="k") is run
    with refused("conflict"):
        chat.submit("Another.", key="k")
    chat.advance(1)
    assert chat.submit("Another.", key="k") is not run


def test_unread_messages_start_one_run_unless_the_user_stopped_it(chat):
    run = chat.start(steerable=True)
    for key in ("read", "one", "two"):
        chat.do(accepting.steer, run, key, key)
    run.messages_read = 1
    chat.finish(run)
    _, next_run = chat.runs.values()
    assert (chat.shown(run)["forwarded"], next_run.parent) == (2, run.id)
    assert orjson.loads(chat.items[next_run.id, "request"])["input"] == "one\n\ntwo"
    chat.do(accepting.steer, next_run, "three", "three")
    chat.cancel(next_run)
    assert len(chat.runs) == 2


def test_unread_messages_on_one_branch_do_not_pull_the_next_question_off_another(chat):
    old = chat.start(steerable=True)
    chat.do(accepting.steer, old, "And?", "k")
    other = chat.submit(parent="", if_busy="parallel")
    chat.finish(old)
    assert [run.parent for run in chat.runs.values()] == [None, None, old.id]
    assert chat.submit().parent == other.id


def test_a_users_limits_count_only_what_was_accepted():
    chat = Driver(max_active_runs=1, max_submits_per_minute=2, max_user_bytes=1000)
    run = chat.submit()
    with refused("rate_limited"):
        chat.submit()
    chat.cancel(run)
    with refused("too_large"):
        chat.submit("x" * 1000)
    chat.cancel(chat.submit())
    with refused("rate_limited"):
        chat.submit()
    chat.advance(60)
    assert chat.submit().state == "queued"
