"""The first half of an ending: the outcome is fixed, and the writer is shut out."""

from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.run import Cause, EndState


def stop(change: Change, run: Run, outcome: EndState, cause: Cause | None) -> None:
    """The first outcome wins. `ending.close` follows, as soon as the run has no lease."""
    if run.outcome:
        return
    run.outcome, run.cause, run.ready_at = outcome, cause, None
    if run.place == "line":
        run.place = None
    revoke_lease(change, run)


def cancel(change: Change, run: Run, *, by_operator: bool = False) -> None:
    if by_operator and not run.outcome:
        run.canceled_by = "operator"
    stop(change, run, "canceled", "user_canceled")


def revoke_lease(change: Change, run: Run) -> None:
    """A worker's last words may be only in the log, so its lease stays until `attempts.release`."""
    if run.is_external:
        run.lease = None
    elif run.lease and "revoked_at" not in run.lease:
        run.lease["revoked_at"] = change.now
        change.changes_writers = True
