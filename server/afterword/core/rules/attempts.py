"""Giving a run to a worker, and getting it back."""

from typing import Literal

from afterword.core.rules import budget, calls, line
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run, new_lease
from afterword.core.rules.stopping import revoke_lease, stop
from afterword.core.runs.ending import Ending
from afterword.core.runs.run import Cause, EndState

# A run that has lost this many workers seems to be what kills them.
STARTS, DURABLE_STARTS = 5, 10

Reason = Literal["lost", "leaving", "parking"]


def begin(change: Change, run: Run, token: str, process: str) -> bool:
    """False if there is nothing to do. A repeat with the same token gives the same attempt."""
    if run.ready_at is None:
        return run.is_held_by(token)
    if run.schedule and not run.attempt and run.deadline_at:
        run.deadline_at = min(run.deadline_at, change.now + run.terms["deadline"])
    budget.give_back_lost_time(change, run)
    if budget.remaining(change, run) <= 0:
        stop(change, run, "timed_out", "request_timeout")
        return False
    if run.attempt:
        budget.note_pause(change, run, "no_worker", run.orphaned_at or change.now)
        calls.close_calls(change, run, None if run.is_durable else "tool_failed")
    if not run.is_durable:
        run.summary, run.messages_read = None, 0
    run.attempt += 1
    run.starts_used += 1
    run.ready_at = run.orphaned_at = None
    run.started_at, run.quiet_since = run.started_at or change.now, change.now
    run.time_kept = budget.remaining(change, run)
    if run.turn_ends_at is None and run.detach_at is not None:
        run.turn_ends_at = change.now + run.terms["detach_after"]
    run.lease = new_lease(token, process, change.now)
    change.changes_writers = True
    line.hold_turn(change, run)
    return True


def finish(change: Change, run: Run, outcome: EndState, cause: Cause | None, ending: Ending) -> None:
    """The writer ends its run, with all its output saved. An earlier outcome stands."""
    run.lease = None
    if not run.outcome:
        run.error, run.exception, run.incomplete = ending.error, ending.exception, ending.incomplete
        stop(change, run, outcome, cause)


def lose(change: Change, run: Run, last_heard_at: float) -> None:
    """Its worker has gone silent. `release` follows, once its last words are collected."""
    run.orphaned_at = run.orphaned_at or last_heard_at
    revoke_lease(change, run)


def release(change: Change, run: Run, why: Reason) -> None:
    """The attempt is over, and all that is left of its output is saved. Only a lost one counts."""
    run.lease = None
    if run.outcome:
        return
    if why != "lost":
        run.starts_used -= 1
    if run.starts_used >= run.terms.get("attempts", DURABLE_STARTS if run.is_durable else STARTS):
        stop(change, run, "failed", "worker_lost")
        return
    budget.give_back_lost_time(change, run)
    if why != "parking" or not run.question:
        run.ready_at, run.orphaned_at = change.now, run.orphaned_at or change.now
