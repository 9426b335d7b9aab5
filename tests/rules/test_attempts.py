import pytest

from afterword.core.rules import attempts, calls, hooks, output, stopping
from afterword.core.runs.journal import Write, load_write
from tests.rules.driver import START


def begin_write(chat, run):
    chat.say(run, type="tool.started", call="c1", tool="pay", label=None, writes=True)
    chat.do(calls.begin_write, run, Write(key="k", call="c1", tool="pay"), None)


@pytest.mark.parametrize(("terms", "starts"), [({}, 5), ({"durable": True}, 10), ({"attempts": 1}, 1)])
def test_a_run_is_given_up_only_when_it_seems_to_kill_its_workers(chat, terms, starts):
    run = chat.start(**terms)
    chat.write(run, "Half")
    begin_write(chat, run)
    chat.crash(run)
    while chat.begin(run):
        chat.crash(run)
    assert (run.attempt, run.state, run.cause) == (starts, "failed", "worker_lost")
    assert chat.shown(run)["text"] == "Half"


def test_a_hand_over_uses_up_no_start(chat):
    run = chat.start(attempts=1)
    for _ in range(20):
        chat.do(attempts.release, run, "leaving")
        assert chat.begin(run)


def test_a_durable_run_that_gets_further_uses_up_no_start(chat):
    run = chat.start(durable=True)
    for number in range(20):
        chat.do(output.take_notes, run, output.Notes(records={number: b"call"}))
        chat.crash(run)
        assert chat.begin(run)


def test_one_worker_gets_a_run_and_may_ask_twice(chat):
    run = chat.submit()
    assert [chat.begin(run, token) for token in ("mine", "theirs", "mine")] == [True, False, True]
    assert run.attempt == 1
    chat.do(attempts.lose, run, chat.now)
    assert not chat.begin(run, "mine")


def test_lost_time_is_given_back_up_to_one_deadline(chat):
    run = chat.start()
    moved = []
    for _ in range(3):
        chat.advance(200)
        chat.crash(run)
        chat.begin(run)
        moved.append(run.deadline_at - START)
    assert moved == [530, 660, 660]


def test_a_durable_run_gets_back_only_the_time_since_its_last_record(chat):
    run = chat.start(durable=True)
    chat.advance(100)
    chat.do(output.take_notes, run, output.Notes(records={0: b"call"}))
    chat.advance(7)
    chat.crash(run)
    assert run.deadline_at - START == 337


def test_a_stop_keeps_the_last_words_and_its_outcome_stands(chat):
    run = chat.start()
    chat.do(stopping.cancel, run)
    assert not chat.told(run, "run.ended")
    chat.write(run, "Last words")
    chat.finish(run)
    assert (run.state, run.summary) == ("canceled", "Last words")


def test_a_run_that_is_cut_short_gets_its_longest_text_back(chat):
    run = chat.start()
    chat.do(output.take_notes, run, output.Notes(replaced=[{"type": "text", "text": "A long draft"}]))
    chat.write(run, "Short")
    chat.cancel(run)
    assert chat.shown(run)["text"] == "A long draft"


def test_a_write_that_was_cut_off_is_unknown_until_it_is_confirmed_once(chat):
    run = chat.start()
    begin_write(chat, run)
    chat.cancel(run)
    assert (chat.shown(run)["tools"][0]["state"], list(run.hooks)) == ("unknown", ["confirm"])
    for result in (b'"first"', b'"second"'):
        chat.do(calls.confirm_write, run, load_write(chat.items[run.id, "write:k"]), result, None, None)
    assert chat.shown(run)["tools"][0]["state"] == "ok"
    assert load_write(chat.items[run.id, "write:k"]).json == b'"first"'


def test_on_end_is_owed_until_the_worker_that_holds_it_is_done(chat):
    run = chat.submit(has_on_end=True)
    chat.cancel(run)
    assert [chat.do(hooks.take, run, "on_end", token) for token in ("a", "b")] == [True, False]
    chat.advance(chat.config.lease)
    assert chat.do(hooks.take, run, "on_end", "b")
    chat.do(hooks.report, run, "on_end", "a", done=True)
    chat.do(hooks.report, run, "on_end", "b", done=False)
    assert not chat.do(hooks.take, run, "on_end", "b")
    chat.advance(300)
    assert chat.do(hooks.take, run, "on_end", "b")
    assert run.keeps_items
    chat.do(hooks.report, run, "on_end", "b", done=True)
    assert (run.hooks, run.keeps_items) == ({}, False)


def test_a_hook_that_nobody_takes_is_given_up_after_result_ttl(chat):
    run = chat.submit(has_on_end=True)
    chat.cancel(run)
    chat.advance(chat.config.result_ttl)
    assert (run.hooks, run.keeps_items) == ({}, False)
