from afterword.core.rules import attempts, questions
from afterword.core.runs.journal import Asked
from tests.rules.driver import START, Driver, refused

WEEK = 7 * 86400


def sleep(chat, run):
    chat.do(questions.ask, run, Asked(question="q1", key="sleep", prompt="", sleep=True), WEEK, False)


def test_a_sleeping_run_tells_nobody_needs_no_worker_and_keeps_its_budget():
    chat = Driver(has_webhook=True)
    run, next_one = chat.start(durable=True), chat.submit()
    sleep(chat, run)
    chat.do(attempts.release, run, "parking")
    assert (run.news, run.deliveries, next_one.place) == ({}, {}, "turn")
    chat.advance(WEEK - 1)
    shown = chat.shown(run)
    assert (shown["state"], shown["wakes_at"], shown["question"]) == ("waiting", START + WEEK, None)
    assert not chat.begin(run)
    chat.advance(1)
    assert chat.begin(run)
    shown = chat.shown(run)
    assert (shown["wakes_at"], shown["parts"], shown["deadline_at"]) == (None, [], START + WEEK + 330)


def test_nobody_can_answer_a_sleep_but_a_stop_ends_it(chat):
    run = chat.start()
    sleep(chat, run)
    with refused("not_found"):
        chat.do(questions.answer, run, "q1", "Wake up")
    chat.cancel(run)
    assert (chat.shown(run)["state"], chat.shown(run)["wakes_at"]) == ("canceled", None)
