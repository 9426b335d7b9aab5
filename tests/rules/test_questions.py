from afterword.core.rules import attempts, questions
from tests.rules.driver import START, refused


def test_the_budget_stands_still_while_a_question_is_open(chat):
    run = chat.start()
    chat.advance(10)
    chat.ask(run, timeout=5000)
    chat.advance(4000)
    assert (run.state, chat.told(run)[-1]["type"]) == ("waiting", "question")
    chat.do(questions.answer, run, "q1", "yes")
    shown = chat.shown(run)
    assert (shown["state"], shown["detach_at"] - START, shown["deadline_at"] - START) == (
        "running",
        4030,
        4330,
    )


def test_the_first_answer_among_the_choices_wins(chat):
    run = chat.start()
    chat.ask(run, choices=["yes", "no"])
    with refused("not_found"):
        chat.do(questions.answer, run, "q2", "yes")
    with refused("bad_request"):
        chat.do(questions.answer, run, "q1", "maybe")
    for _ in range(2):
        chat.do(questions.answer, run, "q1", "yes")
    with refused("conflict"):
        chat.do(questions.answer, run, "q1", "no")
    assert [it["value"] for it in chat.told(run, "question.closed")] == ["yes"]


def test_a_question_that_has_timed_out_takes_no_answer(chat):
    run = chat.start()
    chat.ask(run, timeout=60)
    chat.advance(60)
    assert (run.state, chat.told(run)[-1]["answered"]) == ("running", False)
    with refused("conflict"):
        chat.do(questions.answer, run, "q1", None)


def test_a_later_attempt_asks_nothing_again(chat):
    run = chat.start()
    chat.ask(run, "q1")
    chat.do(questions.answer, run, "q1", "yes")
    chat.ask(run, "q2")
    chat.crash(run)
    chat.begin(run)
    chat.ask(run, "q1")
    chat.ask(run, "q2")
    assert [it["question"] for it in chat.told(run, "question")] == ["q1", "q2"]
    assert chat.shown(run)["state"] == "waiting"


def test_a_parked_run_needs_no_worker_until_it_is_answered(chat):
    run = chat.start(durable=True)
    chat.ask(run, timeout=10**6)
    chat.do(attempts.release, run, "parking")
    chat.advance(10**5)
    assert not chat.begin(run)
    chat.do(questions.answer, run, "q1", "yes")
    assert chat.begin(run)


def test_an_answer_that_comes_just_before_the_parking_is_not_lost(chat):
    run = chat.start(durable=True)
    chat.ask(run)
    chat.do(questions.answer, run, "q1", "yes")
    chat.do(attempts.release, run, "parking")
    assert chat.begin(run)


def test_a_stop_closes_the_question_before_the_end(chat):
    run = chat.start()
    chat.ask(run)
    chat.cancel(run)
    assert [it["type"] for it in chat.told(run)[-2:]] == ["question.closed", "run.ended"]
    with refused("conflict"):
        chat.do(questions.answer, run, "q1", "yes")
