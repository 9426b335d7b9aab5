"""The second half of an ending: the draft can no longer change, so the end is announced, with all that it owes."""

from afterword.core.rules import calls, hooks, inbox, line, outbox, questions, timers
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.ending import opening_of, restoration
from afterword.core.runs.events import RunEnded
from afterword.core.runs.fold import fold
from afterword.core.runs.run import CUT_SHORT, RunObject


def is_ready_to_close(run: Run) -> bool:
    return run.outcome is not None and run.lease is None and run.ended_at is None


def unread_messages(run: Run) -> range:
    """The numbers of those that start another run."""
    return range(0) if run.outcome == "canceled" else range(run.messages_read, len(run.messages))


def close(change: Change, run: Run, draft: RunObject, longest: bytes | None) -> None:
    """`longest` is the item of that name. The caller forwards the unread messages afterwards."""
    assert run.outcome
    for restored in restoration(draft, longest) if run.outcome != "completed" else ():
        change.emit(run, restored)
        draft = fold({run.id: draft}, [restored])[run.id]
    calls.close_calls(change, run, CUT_SHORT[run.outcome])
    questions.close(change, run)
    run.ended_at, run.summary = change.now, run.summary or opening_of(draft)
    event: RunEnded = {
        "type": "run.ended",
        "state": run.outcome,
        "cause": run.cause,
        "summary": run.summary,
        "partial": (bool(draft["text"]) and run.outcome != "completed") or run.incomplete,
    }
    if run.error:
        event["error"] = run.error
    if run.canceled_by:
        event["canceled_by"] = run.canceled_by
    if unread := unread_messages(run):
        event["forwarded"] = len(unread)
    change.emit(run, event)
    change.author(run).unended -= 1
    line.yield_turn(change, run)
    if run.outcome != "canceled" or run.canceled_by:
        inbox.add(change, run)
        outbox.owe_news(change, run, "result")
    outbox.withdraw_unwanted(change, run)
    outbox.owe_webhook(change, run, "run.ended")
    if run.terms.get("on_end"):
        hooks.owe(change, run, "on_end")


def needs_items(change: Change, run: Run) -> bool:
    """Of an ended run. Its request holds `context` and `claims`, which stay only while something needs them."""
    is_owed = needs_request(run) or run.writes_begun > run.writes_confirmed
    return is_owed and change.now < timers.forgotten_at(run, change.config)


def needs_request(run: Run) -> bool:
    return "on_end" in run.hooks or outbox.owes_webhook(run)


def erase(change: Change, run: Run) -> Run | None:
    """What must stay of an ended run, so that it can be billed: no content, and only until it has been."""
    inbox.remove(change, run)
    change.author(run).bytes -= run.bytes
    owed = {
        name: it for name, it in run.deliveries.items() if it["kind"] == "run.ended" and it["state"] != "sent"
    }
    if not owed and "on_end" not in run.hooks:
        return None
    kept = "id user tenant conversation session position parent agent created_at traceparent attempt outcome cause"
    kept += " canceled_by usage ended_at hook_tokens"
    return Run(
        **{name: getattr(run, name) for name in kept.split()},
        terms={},
        deliveries=owed,
        hooks={hook: at for hook, at in run.hooks.items() if hook == "on_end"},
        erased=True,
    )
