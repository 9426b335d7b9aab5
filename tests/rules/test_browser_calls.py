from afterword.core.rules import questions
from afterword.core.runs.journal import Asked
from tests.rules.driver import Driver, refused


def call(chat, run, timeout=60):
    details = {"tool": "zoom", "input": {}, "call": "c1"}
    asked = Asked(question="q1", key="k", prompt="zoom", details=details, browser=True)
    chat.do(questions.ask, run, asked, timeout, False)


def test_one_page_has_the_call_until_it_stops_claiming_it(chat):
    run = chat.start()
    call(chat, run)
    for _ in range(3):
        chat.do(questions.claim, run, "q1", "first")
        chat.advance(9)
        with refused("conflict"):
            chat.do(questions.claim, run, "q1", "second")
    chat.advance(1)
    chat.do(questions.claim, run, "q1", "second")
    with refused("conflict"):
        chat.do(questions.claim, run, "q1", "first")
    chat.do(questions.answer, run, "q1", "late, but the first")
    with refused("conflict"):
        chat.do(questions.claim, run, "q1", "second")


def test_a_call_tells_nobody_and_keeps_its_turn_through_a_crash():
    chat = Driver(has_webhook=True)
    run, next_one = chat.start(), chat.submit()
    call(chat, run)
    chat.crash(run)
    assert chat.begin(run)
    assert (run.news, run.deliveries, next_one.place) == ({}, {}, "line")


def test_a_question_to_the_user_takes_no_claim_and_no_error(chat):
    run = chat.start()
    chat.ask(run)
    with refused("bad_request"):
        chat.do(questions.claim, run, "q1", "page")
    with refused("bad_request"):
        chat.do(questions.answer, run, "q1", None, "It broke.")
    with refused("not_found"):
        chat.do(questions.claim, run, "q2", "page")


def test_a_result_has_a_limit_and_clients_get_only_the_beginning_of_a_large_one():
    chat = Driver(max_body_bytes=200_000)
    run = chat.start()
    call(chat, run)
    with refused("too_large"):
        chat.do(questions.answer, run, "q1", "x" * 200_000)
    for _ in range(2):
        chat.do(questions.answer, run, "q1", "x" * 100_000)
    assert [it["value"]["truncated"] for it in chat.told(run, "question.closed")] == [True]
