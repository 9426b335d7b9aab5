from tests.rules.driver import refused

END = {"type": "run.ended"}


def text(words):
    return {"type": "draft.delta", "text": words}


def test_each_batch_is_written_once_and_in_order(chat):
    job = chat.submit(is_job=True)
    chat.post(job, 1, text("One. "))
    chat.post(job, 1, text("One. "))
    with refused("conflict"):
        chat.post(job, 3, text("Three."))
    receipt = chat.post(job, 2, text("Two."), END)
    assert chat.post(job, 2, text("Two."), END) == receipt
    assert receipt == {"canceled": False, "state": "completed", "lease": None}
    assert chat.shown(job)["text"] == "One. Two."


def test_a_heartbeats_number_may_be_used_again_or_passed(chat):
    job = chat.submit(is_job=True)
    for number, *events in [(1,), (1, text("One. ")), (2,), (3, text("Two."))]:
        chat.post(job, number, *events)
    assert chat.shown(job)["text"] == "One. Two."


def test_a_silent_job_is_lost_and_keeps_its_summary(chat):
    job = chat.submit(is_job=True)
    for number in (1, 2, 3):
        chat.advance(14)
        chat.post(job, number, summary=f"Step {number}.")
    chat.advance(15)
    assert (job.cause, job.summary) == ("worker_lost", "Step 3.")
    assert chat.post(job)["canceled"]


def test_silence_does_not_count_while_the_job_could_not_be_heard(chat):
    job = chat.submit(is_job=True)
    chat.now += 100
    chat.fire(job, reachable_since=chat.now - 14)
    assert job.state == "running"
    chat.advance(1)
    assert job.state == "failed"


def test_a_claim_shuts_the_earlier_writer_out(chat):
    job = chat.submit(is_job=True)
    chat.post(job, 1, text("Old. "))
    chat.post(job, writer="new", claim=True)
    assert chat.post(job, 2, text("Old. "))["canceled"]
    chat.post(job, 1, text("New."), writer="new")
    assert chat.shown(job)["text"] == "Old. New."


def test_a_stop_or_a_deadline_ends_a_job_at_once(chat):
    stopped, late = chat.submit(is_job=True), chat.submit(is_job=True, deadline=5)
    chat.cancel(stopped)
    chat.advance(5)
    receipts = [chat.post(job, 1, text("More."), END) for job in (stopped, late)]
    assert [(it["canceled"], it["state"]) for it in receipts] == [(True, "canceled"), (True, "timed_out")]
    assert chat.shown(stopped)["text"] == chat.shown(late)["text"] == ""


def test_only_a_job_takes_batches_and_only_an_agents_run_is_replaced(chat):
    with refused("forbidden"):
        chat.post(chat.start(), 1, END)
    with refused("conflict"):
        chat.submit(replaces=chat.submit(is_job=True))
