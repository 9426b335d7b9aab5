from afterword.core.rules import ending, inbox, outbox, questions
from afterword.core.rules.profiles import WEBHOOKS
from tests.rules.driver import EMAIL, Driver, refused


def states(run):
    return [(it["kind"], it["state"]) for it in run.deliveries.values()]


def unseen(chat):
    """An ended run whose email is due."""
    run = chat.start(if_busy="parallel")
    chat.finish(run)
    chat.advance(chat.config.notify_grace)
    chat.plan(run)
    return run


def report(chat, run, token, state, name="d1", retry_after=0):
    chat.do(outbox.record_try, run, name, token, state, None, retry_after, [])


def test_a_result_is_sent_only_if_it_is_still_unseen_after_the_grace(chat):
    seen = chat.start()
    chat.finish(seen)
    chat.plan(seen)
    chat.do(inbox.mark_seen, seen)
    missed = unseen(chat)
    chat.plan(seen)
    assert (states(seen), states(missed), chat.user.unread) == ([], [("result", "pending")], 1)
    chat.do(inbox.mark_seen, missed)
    assert (states(missed), chat.user.unread) == ([("result", "skipped")], 0)


def test_a_user_hears_of_a_stop_only_if_it_was_the_operators(chat):
    own, operators = chat.submit(), chat.submit()
    chat.cancel(own)
    chat.cancel(operators, by_operator=True)
    assert (list(own.news), list(operators.news), chat.user.unread) == ([], ["result"], 1)


def test_one_notifier_has_a_delivery_until_its_lease_is_over(chat):
    run = unseen(chat)
    assert [chat.do(outbox.take, run, "d1", EMAIL, token) for token in "aba"] == [True, False, True]
    chat.advance(chat.config.lease)
    assert chat.do(outbox.take, run, "d1", EMAIL, "b")
    report(chat, run, "a", "failed")
    assert states(run) == [("result", "pending")]
    report(chat, run, "a", "sent")
    report(chat, run, "b", "failed")
    assert states(run) == [("result", "sent")]


def test_a_retry_waits_and_only_a_failure_can_be_resent(chat):
    run = unseen(chat)
    chat.do(outbox.take, run, "d1", EMAIL, "a")
    report(chat, run, "a", "pending", retry_after=60)
    assert not chat.do(outbox.take, run, "d1", EMAIL, "a")
    chat.advance(61 + chat.config.notify_give_up_after)
    assert not chat.do(outbox.take, run, "d1", EMAIL, "a")
    assert states(run) == [("result", "failed")]
    chat.do(outbox.resend, run, "d1")
    assert chat.do(outbox.take, run, "d1", EMAIL, "a")
    report(chat, run, "a", "sent")
    with refused("conflict"):
        chat.do(outbox.resend, run, "d1")


def test_an_answer_withdraws_the_message_about_its_question(chat):
    run = chat.start()
    chat.ask(run)
    chat.advance(chat.config.notify_grace)
    chat.plan(run)
    chat.do(questions.answer, run, "q1", "yes")
    assert states(run) == [("question", "skipped")]


def test_milestones_are_spaced_and_told_only_to_a_user_who_has_left():
    chat = Driver(notify_grace=1, notify_milestone_interval=60)
    chat.user.preferences["milestones"] = True
    run = chat.start()
    for is_watched in (True, False, False):
        chat.say(run, type="milestone", message="Further.")
        chat.advance(1)
        chat.plan(run, is_watched=is_watched)
    assert states(run) == [("milestone", "pending")]
    chat.advance(60)
    chat.plan(run)
    assert states(run) == [("milestone", "skipped"), ("milestone", "pending")]


def test_results_within_a_digests_window_come_due_together(chat):
    chat.user.preferences["digest"] = 600
    first, second = unseen(chat), unseen(chat)
    assert first.deliveries["d1"]["due_at"] == second.deliveries["d1"]["due_at"] > chat.now


def test_webhooks_are_owed_whatever_the_user_has_seen_and_never_shown_to_them():
    chat = Driver(has_webhook=True)
    run = chat.start()
    chat.ask(run)
    chat.cancel(run)
    chat.do(inbox.mark_seen, run)
    for _ in range(2):
        chat.do(inbox.give_feedback, run, {"rating": 1, "comment": None})
    assert [kind for kind, _ in states(run)] == ["run.waiting", "run.ended", "run.feedback"]
    for name in run.deliveries:
        assert run.keeps_items
        assert chat.do(outbox.take, run, name, WEBHOOKS, "a")
        report(chat, run, "a", "sent", name)
    assert (run.keeps_items, chat.told(run, "delivery")) == (False, [])


def test_an_erased_run_keeps_only_what_bills_it():
    chat = Driver(has_webhook=True)
    run = chat.start("A secret", has_on_end=True)
    chat.write(run, "A secret")
    chat.say(run, type="metadata", fields={"usage": {"input_tokens": 7, "output_tokens": 2}})
    chat.ask(run)
    chat.finish(run)
    rest = chat.do(ending.erase, run)
    assert (rest.usage["input_tokens"], list(rest.hooks)) == (7, ["on_end"])
    assert states(rest) == [("run.ended", "pending")]
    assert "secret" not in repr(rest)
    assert (chat.user.unread, chat.user.bytes) == (0, 0)


def test_an_erased_run_that_is_owed_nothing_leaves_nothing(chat):
    assert chat.do(ending.erase, unseen(chat)) is None
