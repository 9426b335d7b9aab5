"""A run's time: its tiers, what a lost attempt gets back, and when it is expected to end."""

from typing import Literal

from afterword.core.errors import Refused
from afterword.core.rules import line
from afterword.core.rules.change import Change
from afterword.core.rules.records import PauseKind, Run

_FEWEST_DURATIONS = 5
_MOST_PAUSES = 50


def remaining(change: Change, run: Run) -> float:
    """The clock stands still while a question is open."""
    return (run.deadline_at or 0) - _clock(change, run)


def time_worked(change: Change, run: Run) -> float:
    return _clock(change, run) - run.created_at - run.waited


def expected_at(change: Change, run: Run) -> float | None:
    """The median end of the agent's last runs that took longer than this one has so far."""
    worked = time_worked(change, run)
    longer = sorted(seconds for seconds in change.durations.get(run.agent, ()) if seconds > worked)
    if run.is_external or len(longer) < _FEWEST_DURATIONS:
        return None
    return change.now + longer[(len(longer) - 1) // 2] - worked


def give_back_lost_time(change: Change, run: Run) -> None:
    """All that has passed since the work that is kept, up to one whole deadline over the run's life."""
    if run.time_kept is not None and run.deadline_at is not None:
        lost = min(run.time_kept - remaining(change, run), run.terms["deadline"] - run.time_given_back)
        if lost > 0:
            run.deadline_at += lost
            run.time_given_back += lost


def resume(change: Change, run: Run, paused_at: float, kind: PauseKind = "waiting") -> None:
    pause = change.now - paused_at
    note_pause(change, run, kind, paused_at)
    run.waited += pause
    run.quiet_since = change.now
    run.deadline_at = run.deadline_at and run.deadline_at + pause
    run.turn_ends_at = run.turn_ends_at and run.turn_ends_at + pause
    if not run.detached:
        run.detach_at = run.detach_at and run.detach_at + pause


def note_pause(change: Change, run: Run, kind: PauseKind, since: float) -> None:
    if len(run.pauses) < _MOST_PAUSES:
        run.pauses.append({"kind": kind, "began_at": since, "ended_at": change.now})


def reassure(change: Change, run: Run) -> None:
    code = "still_queued" if run.state == "queued" else "still_working"
    message, expected = change.texts.get(code, run.locale), expected_at(change, run)
    run.quiet_since = change.now
    change.emit(
        run, {"type": "progress", "code": code, "message": message, "auto": True, "expected_at": expected}
    )


def detach(change: Change, run: Run, how: Literal["by_clock", "by_hand"]) -> None:
    """Once told that the run goes on in the background, the user may leave without canceling it."""
    was_told, run.detached = run.detached is not None, how
    if not was_told:
        run.detached_at = change.now
        code = "detached_by_hand" if how == "by_hand" else "detached"
        message, expected = change.texts.get(code, run.locale), expected_at(change, run)
        change.emit(run, {"type": "run.detached", "code": code, "message": message, "expected_at": expected})


def detach_by_hand(change: Change, run: Run) -> None:
    if run.outcome:
        return
    if "detach_after" not in run.terms and not run.is_external:
        raise Refused("conflict", "This run must stay in the foreground.")
    detach(change, run, "by_hand")
    if run.attempt:
        line.yield_turn(change, run)


def _clock(change: Change, run: Run) -> float:
    return run.question["asked_at"] if run.question else change.now
