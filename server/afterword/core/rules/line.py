"""Whose turn it is in a session. Runs that have a turn keep it busy, and the others wait in line."""

from afterword.core.rules.change import Change
from afterword.core.rules.records import Run


def join(change: Change, run: Run) -> None:
    if run.terms.get("if_busy") != "parallel" and any(other.place for other in change.runs.values()):
        run.place = "line"
    else:
        run.place, run.ready_at = "turn", change.now


def hold_turn(change: Change, run: Run) -> None:
    """A working run keeps the session busy until `turn_ends_at`, or to its end if it has none."""
    is_over = run.turn_ends_at is not None and run.turn_ends_at <= change.now
    if run.is_idle or run.detached == "by_hand" or is_over:
        yield_turn(change, run)
    else:
        run.place = "turn"


def yield_turn(change: Change, run: Run) -> None:
    run.place, runs = None, change.unended()
    waiting = [other for other in runs if other.place == "line"]
    if waiting and not any(other.place == "turn" for other in runs):
        waiting[0].place, waiting[0].ready_at = "turn", change.now
